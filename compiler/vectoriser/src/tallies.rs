//! Finds the buffers that a kernel only adds to, such as a histogram's bins.
//!
//! Nothing in the launch can see when such a sum arrives, and integer sums are the same in any order.
//! So if the buffer is small, each thread adds to a table of its own without locks, and adds that
//! table to the buffer when it leaves the kernel's code.

use ferrocl_ir::{ArgumentKind, Function, Module, Op, Space, Type};

use crate::buffer_uses::{self, Use, is_addition};
use crate::inlining;
use crate::item::{Input, ItemFunction};

/// The most buffers of one kernel that get tables, since those are on the stack.
const MOST_TALLIES: usize = 4;

/// An argument that is only added to, in elements of one type.
#[derive(Clone, Copy)]
pub struct Tally {
    pub position: usize,
    pub ty: Type,
}

/// A bit for each of a linked kernel's arguments that is a tally.
pub fn arguments(module: &Module) -> u64 {
    let insts = || module.functions.values().flat_map(Function::insts);
    // A fence says that someone else may look at the sums so far.
    if !insts().any(is_addition)
        || insts().any(|inst| inst.op == Op::Fence)
        || !inlining::is_ordinary(module)
    {
        return 0;
    }
    let mut module = module.clone();
    inlining::flatten(&mut module);
    let kernel = &module.kernels[0];
    let is_global = |it: &Tally| {
        it.position < 64
            && kernel.arguments[it.position].kind == ArgumentKind::Pointer(Space::Global)
    };
    let tallies = find(&module.functions[&kernel.name]).into_iter().filter(is_global);
    tallies.take(MOST_TALLIES).fold(0, |bits, it| bits | 1 << it.position)
}

/// Gives the kernel a table in place of each of the `allowed` arguments that is a tally.
pub fn redirect(kernel: &mut ItemFunction, allowed: &[u32]) -> Vec<Tally> {
    let mut tallies = if allowed.is_empty() { Vec::new() } else { find(&kernel.function) };
    tallies.retain(|it| allowed.contains(&(it.position as u32)));
    tallies.iter().for_each(|it| kernel.inputs[it.position] = Input::Tally(it.position));
    tallies
}

fn find(function: &Function) -> Vec<Tally> {
    let tally = |(position, used)| match used {
        Some(Use::Sums(ty @ (Type::I32 | Type::I64))) => Some(Tally { position, ty }),
        _ => None,
    };
    buffer_uses::of(function).into_iter().enumerate().filter_map(tally).collect()
}
