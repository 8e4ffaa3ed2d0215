//! What is unsupported fails only the kernels that reach it.

use ferrocl_spirv::{ErrorKind, Imported};

use crate::assembler::assemble;

/// The kernel `plain`, and the kernel `odd`, which calls an exported function with this body.
fn import(head: &str, declarations: &str, body: &str) -> Result<Imported, ferrocl_spirv::Error> {
    let text = format!(
        "OpCapability Shader
         OpExtension \"SPV_none\"
         OpEntryPoint Kernel %odd \"odd\"
         OpEntryPoint Kernel %plain \"plain\"
         OpDecorate %helper LinkageAttributes \"helper\" Export
         {head}
         %void = OpTypeVoid
         %float = OpTypeFloat 32
         %one = OpConstant %float 1.0
         %signature = OpTypeFunction %void
         {declarations}
         %odd = OpFunction %void None %signature
         %odd_entry = OpLabel
         %call = OpFunctionCall %void %helper
         OpReturn
         OpFunctionEnd
         %helper = OpFunction %void None %signature
         %helper_entry = OpLabel
         {body}
         OpReturn
         OpFunctionEnd
         %plain = OpFunction %void None %signature
         %plain_entry = OpLabel
         OpReturn
         OpFunctionEnd"
    );
    let mut bytes = assemble(&text);
    // `OpNop` stands for an opcode from the future.
    for word in bytes.as_chunks_mut().0[5..].iter_mut().filter(|word| **word == [0, 0, 1, 0]) {
        *word = [0xff, 0xff, 1, 0];
    }
    ferrocl_spirv::import(&bytes, &[].into())
}

#[test]
fn a_kernel_that_reaches_something_unsupported_is_left_out_with_the_reason() {
    let matrix = "%pair = OpTypeVector %float 2
                  %matrix = OpTypeMatrix %pair 2
                  %both = OpTypeStruct %matrix %float
                  %zero = OpConstantNull %both";
    let negation = "%x = OpFNegate %float %one";
    for (head, declarations, body, name) in [
        ("", "", "%x = OpDPdx %float %one", "OpDPdx"),
        ("", "", "OpNop", "the opcode 65535"),
        ("", matrix, "%x = OpCompositeExtract %float %zero 1", "OpTypeMatrix"),
        ("OpDecorate %x FunctionRoundingModeINTEL 32 RTZ", "", negation, "FunctionRoundingMode"),
        ("OpExecutionMode %odd RoundingModeRTZ 32", "", negation, "RoundingModeRTZ"),
        ("%set = OpExtInstImport \"GLSL\"", "", "%x = OpExtInst %float %set 4 %one", "GLSL"),
    ] {
        let Imported { module, omissions } = import(head, declarations, body).unwrap();
        assert!(module.kernels.iter().map(|kernel| &*kernel.name).eq(["plain"]), "{name}");
        let text = omissions[0].to_string();
        assert!(text.starts_with("the kernel 'odd'") && text.contains(name), "{text}");
        let is_named = omissions.iter().any(|omission| &*omission.name == "helper");
        assert_ne!(is_named, module.functions.contains_key("helper"), "{name}");
    }
    assert_eq!(import("", matrix, negation).unwrap().omissions, []);
}

#[test]
fn an_invalid_function_or_an_unsupported_initializer_fails_the_module() {
    let invalid = import("", "", "%x = OpFNegate %float %nothing");
    assert_eq!(invalid.unwrap_err().kind, ErrorKind::Invalid);
    let unsupported = import("OpExecutionMode %odd Initializer", "", "%x = OpDPdx %float %one");
    assert_eq!(unsupported.unwrap_err().kind, ErrorKind::Unsupported);
}

#[test]
fn a_struct_by_value_without_a_type_fails_only_its_callers() {
    let declarations = "%untyped = OpTypeUntypedPointerKHR Function
                        %null = OpConstantNull %untyped
                        %takes = OpTypeFunction %void %untyped
                        %taker = OpFunction %void None %takes
                        %struct = OpFunctionParameter %untyped
                        %taker_entry = OpLabel
                        OpReturn
                        OpFunctionEnd";
    let (head, body) =
        ("OpDecorate %struct FuncParamAttr ByVal", "%x = OpFunctionCall %void %taker %null");
    let Imported { module, omissions } = import(head, declarations, body).unwrap();
    assert!(module.kernel("plain").is_some() && omissions[0].to_string().contains("ByVal"));
}
