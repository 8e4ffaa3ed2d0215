//! Source locations from each kind of debug information.

use ferrocl_ir::Op;

use crate::assembler::assemble;

/// The location of the one negation in a kernel, which comes after the instructions `before`.
fn location(set: &str, declarations: &str, before: &str) -> String {
    let module = crate::import(&assemble(&format!(
        "%debug = OpExtInstImport \"{set}\"
         OpEntryPoint Kernel %main \"k\"
         %name = OpString \"sum.cpp\"
         %header_name = OpString \"/opt/include/sycl/vector.hpp\"
         %void = OpTypeVoid
         %int = OpTypeInt 32 0
         %7 = OpConstant %int 7
         %12 = OpConstant %int 12
         %float = OpTypeFloat 32
         %signature = OpTypeFunction %void %float
         {declarations}
         %source = OpExtInst %void %debug 35 %name
         %header = OpExtInst %void %debug 35 %header_name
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

#[test]
fn code_from_a_system_header_has_the_line_of_the_users_innermost_call() {
    // Each set with its words for the numbers 7 and 12, and its column of a call.
    for (set, [seven, twelve], column, expected) in [
        ("OpenCL.DebugInfo.100", ["7", "12"], "", "sum.cpp:12:0"),
        ("NonSemantic.Shader.DebugInfo.100", ["%7", "%12"], "", "sum.cpp:12:0"),
        ("NonSemantic.Shader.DebugInfo.200", ["%7", "%12"], "%7", "sum.cpp:12:7"),
    ] {
        let declarations = format!(
            "%own = OpExtInst %void %debug 21 %source {seven} {seven} %source
             %theirs = OpExtInst %void %debug 21 %header {twelve} {twelve} %header
             %launch = OpExtInst %void %debug 25 {seven} {column} %theirs
             %outer = OpExtInst %void %debug 25 {seven} {column} %own %launch
             %call = OpExtInst %void %debug 25 {twelve} {column} %own %outer
             %inner = OpExtInst %void %debug 25 {seven} {column} %theirs %call"
        );
        let at = |line, scope| {
            location(
                set,
                &declarations,
                &format!("{line}\n%in = OpExtInst %void %debug 23 {scope}"),
            )
        };
        assert_eq!(at("OpLine %header_name 700 3", "%theirs %inner"), expected);
        assert_eq!(at("OpLine %header_name 0 0", "%theirs %inner"), expected);
        assert_eq!(at("OpLine %name 20 3", "%own %inner"), "sum.cpp:20:3");
        let in_header = at("OpLine %header_name 700 3", "%theirs %launch");
        assert_eq!(in_header, "/opt/include/sycl/vector.hpp:700:3");
    }
}
