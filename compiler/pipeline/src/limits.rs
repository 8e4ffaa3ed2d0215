//! Whether a kernel is small enough to compile, and how much stack its code may need.

use ferrocl_device::limits;
use ferrocl_ir::{CompileError, Function, Kernel, Module, abi};
use ferrocl_vectoriser::size;

/// A value takes an instruction to make and one to use, and up to 256 bytes when it is spilled.
const STACK_BYTES_PER_INSTRUCTION: u64 = 128;

/// The bound above grows with every call, though calls in a row share their stack.
const LARGEST_STACK_BYTES: u64 = 32 << 20;

/// The most values that Cranelift gets, each lane counted. One takes about a kilobyte to compile.
const MAX_LANES: u64 = 4_000_000;

/// What a frame may lose to variables that ask for unusual alignments.
fn alignment_bytes(module: &Module) -> u64 {
    let slots = module.functions.values().flat_map(|function| function.slots.values());
    slots.map(|slot| u64::from(slot.align)).filter(|&align| align > abi::ALIGN).sum()
}

fn excess(kernel: &Kernel, limit: u64, unit: &str) -> CompileError {
    CompileError::limit(format!("the kernel '{}' is over the limit of {limit} {unit}", kernel.name))
}

fn hold(kernel: &Kernel, size: u64, limit: u64, unit: &str) -> Result<(), CompileError> {
    if size <= limit { Ok(()) } else { Err(excess(kernel, limit, unit)) }
}

pub fn check_arguments(kernel: &Kernel) -> Result<(), CompileError> {
    let bytes = abi::ArgumentLayout::of(kernel).size;
    hold(kernel, bytes, limits::MAX_ARGUMENT_BYTES, "bytes of arguments")
}

/// Holds a kernel with its built-ins to the limits.
pub fn check_size(module: &Module) -> Result<(), CompileError> {
    let (kernel, alignment) = (&module.kernels[0], alignment_bytes(module));
    if !size::fits(module, limits::MAX_KERNEL_INSTRUCTIONS) {
        return Err(excess(kernel, limits::MAX_KERNEL_INSTRUCTIONS, "instructions"));
    }
    hold(kernel, alignment, limits::MAX_PRIVATE_ALIGNMENT_BYTES, "bytes of private alignment")
}

/// Holds a lowered module to what Cranelift can take, before its vectors are split.
pub fn check_lanes(module: &Module) -> Result<(), CompileError> {
    let lanes = |function: &Function| -> u64 {
        let values = function.blocks.values().flat_map(|data| data.definitions());
        values.map(|value| u64::from(function.ty(value).lanes)).sum()
    };
    match module.functions.values().map(lanes).sum::<u64>() <= MAX_LANES {
        true => Ok(()),
        false => Err(CompileError::limit("the kernel is too large for Cranelift")),
    }
}

/// A generous guess, which is below the stack of our own threads for a kernel within the limits.
pub fn stack_bytes(module: &Module) -> u64 {
    let values = size::expanded(module).sum::<u64>().saturating_mul(STACK_BYTES_PER_INSTRUCTION);
    values.min(LARGEST_STACK_BYTES) + 2 * alignment_bytes(module)
}
