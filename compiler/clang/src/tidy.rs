//! Turns clang's raw output into compact SSA, without letting LLVM act on undefined behaviour
//! that OpenCL C defines or leaves merely unspecified.

use ferrocl_llvm::{Shape, Ty, Unit, Val};
use llvm_sys::{LLVMOpcode, LLVMValueKind};

use crate::{Error, components, intrinsics, recursion};

/// clang puts a kernel's body in a function with this prefix, which other kernels can call.
const KERNEL_BODY: &str = "__clang_ocl_kern_imp_";

const PASSES: &str = "lower-expect,sroa,early-cse,simplifycfg<no-switch-to-lookup;keep-loops>";

/// Gives kernels their form and every operation a result, and mends what clang gets wrong.
pub fn prepare(unit: Unit, is_as_written: bool) -> Result<(), Error> {
    name_blocks(unit);
    merge_kernels_with_bodies(unit);
    components::narrow(unit, is_as_written);
    let mut risky = Vec::new();
    for instruction in unit.functions().flat_map(Val::blocks).flat_map(|block| block.instructions())
    {
        remove_poison(instruction);
        risky.extend(total_form(instruction).map(|name| (instruction, name)));
    }
    unit.replace_by_calls(&risky);
    recursion::remove_tail_calls(unit).map_err(|error| Error::new(error.to_string()))
}

pub fn simplify(unit: Unit) -> Result<(), Error> {
    unit.functions().filter(|&function| is_too_large(function)).for_each(Val::keep_from_passes);
    let inlines = |function: Val| !function.is_kernel() && function.has("alwaysinline");
    let pipeline = match unit.functions().any(inlines) {
        true => {
            format!("function({PASSES}),always-inline,function({PASSES},early-cse,adce),globaldce")
        }
        false => format!("function({PASSES})"),
    };
    // SAFETY: clang's output is valid, and `prepare` keeps it so.
    unsafe { unit.run_passes(&pipeline) }.map_err(|error| Error::new(error.to_string()))
}

/// Whether a function with this many variables and blocks keeps its variables in slots, for the
/// caller to promote. LLVM may walk all blocks for each variable.
pub fn keeps_slots(variables: usize, blocks: usize) -> bool {
    variables.saturating_mul(blocks) > 1 << 20
}

fn is_too_large(function: Val) -> bool {
    let start = function.blocks().take(1).flat_map(|block| block.instructions());
    let variables = start.filter(|it| it.opcode() == Some(LLVMOpcode::LLVMAlloca)).count();
    keeps_slots(variables, function.blocks().count())
}

/// The kernels that clang makes for enqueued blocks are those without metadata.
fn name_blocks(unit: Unit) {
    let defined = || unit.functions().filter(|function| !function.is_declaration());
    let mut names = None;
    for kernel in defined().filter(|it| it.is_kernel() && it.metadata("kernel_arg_type").is_none())
    {
        let names: &Vec<_> = names.get_or_insert_with(|| defined().map(|it| it.name()).collect());
        kernel.set_name(&ferrocl_idioms::blocks::name((names, kernel.name())));
    }
}

/// Our kernels are ordinary functions, so the body, which has the same metadata, can be the kernel.
fn merge_kernels_with_bodies(unit: Unit) {
    let bodies = unit.functions().filter(|function| function.name().starts_with(KERNEL_BODY));
    let mut replacements = Vec::new();
    for body in bodies.collect::<Vec<_>>() {
        let name = body.name()[KERNEL_BODY.len()..].to_owned();
        if let Some(kernel) = unit.function(&name) {
            kernel.set_name("");
            replacements.push((kernel, body));
        }
        body.set_name(&name);
        body.make_kernel();
    }
    unit.replace_functions(&replacements);
}

/// clang folds a constant division by zero to poison, which would take branches away with it.
fn remove_poison(instruction: Val) {
    if instruction.opcode() == Some(LLVMOpcode::LLVMShuffleVector) {
        return;
    }
    for (index, operand) in (0..).zip(instruction.operands()) {
        if operand.kind() == LLVMValueKind::LLVMPoisonValueKind {
            instruction.set_operand(index, operand.ty().zero());
        }
    }
}

/// The function that does what an instruction does, for all operands, if the instruction does not.
fn total_form(instruction: Val) -> Option<String> {
    use LLVMOpcode::*;
    let result = || suffix(instruction.ty());
    let conversion =
        |name| format!("llvm.{name}.sat.{}.{}", result(), suffix(instruction.operand(0).ty()));
    let prefix = match instruction.opcode()? {
        LLVMFPToSI => return Some(conversion("fptosi")),
        LLVMFPToUI => return Some(conversion("fptoui")),
        LLVMSDiv => intrinsics::SDIV,
        LLVMUDiv => intrinsics::UDIV,
        LLVMSRem => intrinsics::SREM,
        LLVMURem => intrinsics::UREM,
        _ => return None,
    };
    let safe = instruction.operand(1).signed().is_some_and(|divisor| divisor > 0);
    (!safe).then(|| format!("{prefix}{}", result()))
}

/// A type as LLVM spells it in the name of an intrinsic.
fn suffix(ty: Ty) -> String {
    match ty.shape() {
        Shape::Vector(element, lanes) => format!("v{lanes}{}", suffix(element)),
        Shape::Float(scalar) => format!("f{}", scalar.bits()),
        _ => ty.print(),
    }
}
