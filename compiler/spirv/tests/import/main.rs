//! What the importer accepts and refuses. The API tests run the same modules.

mod assembler;
mod debug;
mod omissions;

use assembler::assemble;
use ferrocl_ir::{ArgumentKind, Module, Op};
use ferrocl_spirv::ErrorKind;

const MODULES: [&str; 5] = [
    include_str!("modules/loops.spvasm"),
    include_str!("modules/groups.spvasm"),
    include_str!("modules/values.spvasm"),
    include_str!("modules/children.spvasm"),
    include_str!("modules/extensions.spvasm"),
];

fn import(bytes: &[u8]) -> Result<Module, String> {
    ferrocl_spirv::import(bytes, &Default::default())
        .map(|it| it.module)
        .map_err(|error| error.to_string())
}

#[track_caller]
fn assert_refused(text: &str, message: &str) {
    let error = import(&assemble(text)).unwrap_err();
    assert!(error.contains(message), "{error}");
}

#[test]
fn entry_points_are_described() {
    let [loops, groups, values, ..] =
        MODULES.map(|text| import(&assemble(text)).unwrap().kernels.remove(0));
    assert_eq!((&*loops.arguments[0].name, &*loops.arguments[0].type_name), ("out", "int*"));
    assert_eq!(groups.required_group_size, Some([4, 1, 1]));
    assert_eq!(values.arguments[1].kind, ArgumentKind::Aggregate { size: 5, align: 1 });
    assert_eq!(ferrocl_spirv::specialisation_sizes(&assemble(MODULES[0])), Ok([(7, 4)].into()));
}

#[test]
fn an_initializer_is_a_constructor_and_takes_nothing() {
    let module = |types: &str, parameters: &str| {
        format!(
            "OpEntryPoint Kernel %main \"start\"
             OpExecutionMode %main Initializer
             %void = OpTypeVoid
             %float = OpTypeFloat 32
             %signature = OpTypeFunction %void {types}
             %main = OpFunction %void None %signature
             {parameters}
             %entry = OpLabel
             OpReturn
             OpFunctionEnd"
        )
    };
    let kernels = import(&assemble(&module("", ""))).unwrap().kernels;
    assert!(kernels[0].name.starts_with(ferrocl_idioms::CONSTRUCTOR_PREFIX));
    assert_refused(&module("%float", "%x = OpFunctionParameter %float"), "Initializer");
}

#[test]
fn either_byte_order_is_read() {
    let bytes = assemble(MODULES[0]);
    let swapped: Vec<u8> = bytes.chunks(4).flat_map(|word| word.iter().rev()).copied().collect();
    assert_eq!(import(&swapped), Ok(import(&bytes).unwrap()));
}

#[test]
fn products_are_fused_unless_that_is_forbidden() {
    for (mode, fuses) in [("", true), ("OpExecutionMode %main ContractionOff", false)] {
        let module = import(&assemble(&format!(
            "OpEntryPoint Kernel %main \"k\"
             {mode}
             %void = OpTypeVoid
             %float = OpTypeFloat 32
             %signature = OpTypeFunction %void %float
             %main = OpFunction %void None %signature
             %x = OpFunctionParameter %float
             %entry = OpLabel
             %product = OpFMul %float %x %x
             %difference = OpFSub %float %x %product
             OpReturn
             OpFunctionEnd"
        )));
        assert_eq!(module.unwrap().functions["k"].insts().any(|inst| inst.op == Op::MulAdd), fuses);
    }
}

/// A kernel with an argument `%x` of 16 floats.
fn kernel_with(decorations: &str, body: &str) -> ferrocl_ir::Function {
    let module = import(&assemble(&format!(
        "OpEntryPoint Kernel %main \"k\"
         {decorations}
         %void = OpTypeVoid
         %int = OpTypeInt 32 0
         %256 = OpConstant %int 256
         %float = OpTypeFloat 32
         %float16 = OpTypeVector %float 16
         %private = OpTypePointer Function %float
         %signature = OpTypeFunction %void %float16
         %main = OpFunction %void None %signature
         %x = OpFunctionParameter %float16
         %entry = OpLabel
         {body}
         OpReturn
         OpFunctionEnd"
    )));
    module.unwrap().functions.remove("k").unwrap()
}

#[test]
fn an_alignment_may_be_a_number_or_a_constant() {
    for decoration in ["OpDecorate %v Alignment 256", "OpDecorateId %v AlignmentId %256"] {
        let function = kernel_with(decoration, "%v = OpVariable %private Function");
        assert!(function.slots.values().map(|slot| slot.align).eq([256]), "{decoration}");
    }
}

#[test]
fn a_wide_dot_product_is_a_sum_of_those_that_the_library_has() {
    let text = kernel_with("", "%dot = OpDot %float %x %x").to_string();
    assert_eq!(["dot.float4.float4.", "fadd"].map(|it| text.matches(it).count()), [4, 3], "{text}");
}

#[test]
fn errors_name_the_instruction() {
    let changed = |from, to| MODULES[0].replace(from, to);
    assert_refused(&changed("OpUMod %int %k %3", "OpDPdx %int %k"), "OpDPdx at word");
    assert_refused(&changed("OpUMod %int %k %3", "OpUMod %int %k %x"), "OpUMod at word");
    assert_refused(&changed("OpUMod %int %k %3", "OpUMod %int %k %nothing"), "not defined");
    assert_refused(&changed("OpBranch %head\n%head", "%head"), "no terminator");
}

#[test]
fn errors_tell_invalid_from_unsupported_from_too_large() {
    let kind = |text: &str| ferrocl_spirv::import(&assemble(text), &[].into()).unwrap_err().kind;
    let changed = |to| kind(&MODULES[0].replace("OpUMod %int %k %3", to));
    assert_eq!(changed("OpUMod %int %k %nothing"), ErrorKind::Invalid);
    assert_eq!(changed("OpDPdx %int %k"), ErrorKind::Unsupported);
    let huge = "%int = OpTypeInt 64 0\n%n = OpConstant %int 0 -1\n%all = OpTypeArray %int %n";
    assert_eq!(kind(huge), ErrorKind::Limit);
}

#[test]
fn versions_up_to_1_6_are_read() {
    let mut bytes = assemble(MODULES[0]);
    bytes[5] = 6;
    assert!(import(&bytes).is_ok());
    bytes[5] = 7;
    assert_eq!(import(&bytes).unwrap_err(), "SPIR-V 1.7 is not supported");
}

#[test]
fn values_too_large_to_go_through_are_refused() {
    let levels = (1..200).map(|level| format!("%t{level} = OpTypeStruct %t{0} %t{0}\n", level - 1));
    let types = format!("%t0 = OpTypeStruct\n{}", levels.collect::<String>());
    assert_refused(
        &format!("{types}%zero = OpConstantNull %t198\n%c = OpConstantComposite %t199 %zero %zero"),
        "too large",
    );
}

#[test]
fn damaged_modules_give_an_error_or_verified_code() {
    let mut rng = fastrand::Rng::with_seed(5);
    let (mut accepted, mut refused) = (0, 0);
    let rounds = std::env::var("SPIRV_ROUNDS").map_or(1500, |rounds| rounds.parse().unwrap());
    for original in MODULES.map(assemble) {
        for _ in 0..rounds {
            let mut words = original.as_chunks::<4>().0.to_vec();
            for _ in 0..rng.usize(1..4) {
                let at = rng.usize(..words.len());
                match rng.u8(..8) {
                    0 => words[at] = rng.u32(..).to_le_bytes(),
                    1 => words[at] = words[rng.usize(..words.len())],
                    2 => words[at][rng.usize(..4)] ^= 1 << rng.u8(..8),
                    3 | 4 => words[at][..2].copy_from_slice(&rng.u16(..410).to_le_bytes()),
                    _ => words[at][0] = rng.u8(..60),
                }
            }
            let length =
                if rng.u8(..20) == 0 { rng.usize(..original.len()) } else { original.len() };
            let bytes = &words.as_flattened()[..length];
            let is_framed = ferrocl_spirv::specialisation_sizes(bytes).is_ok();
            match import(bytes) {
                Ok(module) => {
                    assert!(is_framed && ferrocl_ir::verify(&module).is_ok());
                    accepted += 1;
                }
                Err(_) => refused += 1,
            }
        }
    }
    assert!(accepted > 50 && refused > 1000, "{accepted} were accepted and {refused} refused");
}
