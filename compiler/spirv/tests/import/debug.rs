//! Source locations from each kind of debug information.

use ferrocl_ir::Op;

use crate::assembler::assemble;

/// The location of the one negation in a kernel, which comes after the instructions `before`.
fn location(set: &str, declarations: &str, before: &str) -> String {
    let module = crate::import(&assemble(&format!(
        "%debug = OpExtInstImport \"{set}\"
         OpEntryPoint Kernel %main \"k\"
         %name = OpString \"sum.cpp\"
         %void = OpTypeVoid
         %int = OpTypeInt 32 0
         %7 = OpConstant %int 7
         %12 = OpConstant %int 12
         %float = OpTypeFloat 32
         %signature = OpTypeFunction %void %float
         {declarations}
         %source = OpExtInst %void %debug 35 %name
         %main = OpFunction %void None %signature
         %x = OpFunctionParameter %float
         %entry = OpLabel
         {before}
         %y = OpFNegate %float %x
         OpReturn
         OpFunctionEnd"
    )));
    let module = module.unwrap();
    let mut insts = module.functions["k"].insts();
    let at = insts.find(|inst| matches!(inst.op, Op::Unary(_))).unwrap().location;
    match module.file(at.file) {
        Some(file) if at.line != 0 => format!("{}:{}:{}", file.name, at.line, at.column),
        _ => "unknown".into(),
    }
}

#[test]
fn shader_debug_information_has_lines_as_constants() {
    let line = "%line = OpExtInst %void %debug 103 %source %12 %12 %7 %7";
    for set in ["NonSemantic.Shader.DebugInfo.100", "NonSemantic.Shader.DebugInfo.200"] {
        assert_eq!(location(set, "", line), "sum.cpp:12:7");
        assert_eq!(
            location(set, "", &format!("{line}\n%end = OpExtInst %void %debug 104")),
            "unknown"
        );
    }
    assert_eq!(location("NonSemantic.Other", "", line), "unknown");
}

#[test]
fn a_scope_gives_the_location_where_there_is_no_line() {
    let (set, scope) = ("OpenCL.DebugInfo.100", "%in = OpExtInst %void %debug 23 %scope");
    let block = "%scope = OpExtInst %void %debug 21 %source 30 5 %source";
    assert_eq!(location(set, block, scope), "sum.cpp:30:5");
    assert_eq!(location(set, block, &format!("OpLine %name 31 9\n{scope}")), "sum.cpp:31:9");
    let function = "%scope = OpExtInst %void %debug 20 %name %void %source 28 1 %source";
    assert_eq!(location(set, function, scope), "sum.cpp:28:1");
}
