//! Finds the buffers that a kernel only adds to, such as a histogram's bins.
//!
//! Nothing in the launch can see when such a sum arrives, and integer sums are the same in any order.
//! So if the buffer is small, the runtime gives each thread a table in its place, which needs no locks.

use ferrocl_ir::{ArgumentKind, Function, Module, Op, Space, Type};

use crate::buffer_uses::{self, Use, is_addition};
use crate::inlining;
use crate::item::{Input, ItemFunction};

/// A bit for each of a linked kernel's arguments that is a tally, and one for each that has 64-bit elements.
pub fn arguments(module: &Module) -> (u64, u64) {
    let insts = || module.functions.values().flat_map(Function::insts);
    // A fence says that someone else may look at the sums so far.
    if !insts().any(is_addition)
        || insts().any(|inst| inst.op == Op::Fence)
        || !inlining::is_ordinary(module)
    {
        return (0, 0);
    }
    let mut module = module.clone();
    inlining::flatten(&mut module);
    let kernel = &module.kernels[0];
    let uses = buffer_uses::of(&module.functions[&kernel.name]);
    let of_type = |ty| {
        let arguments = (0..u64::BITS).zip(&kernel.arguments).zip(&uses);
        let tallies = arguments.filter(|&((_, argument), &used)| {
            argument.kind == ArgumentKind::Pointer(Space::Global) && used == Some(Use::Sums(ty))
        });
        tallies.fold(0, |bits, ((position, _), _)| bits | 1 << position)
    };
    let wide = of_type(Type::I64);
    (of_type(Type::I32) | wide, wide)
}

/// Marks those of the arguments that hold a thread's table, and that this form of the kernel only adds to.
pub fn mark(kernel: &mut ItemFunction, tables: &[u32]) {
    let uses = if tables.is_empty() { Vec::new() } else { buffer_uses::of(&kernel.function) };
    for position in tables.iter().map(|&position| position as usize) {
        if matches!(uses[position], Some(Use::Sums(_))) {
            kernel.inputs[position] = Input::Tally(position);
        }
    }
}
