//! Finds the buffers that a kernel only adds to, such as a histogram's bins.
//!
//! Nothing in the launch can see when such a sum arrives, and integer sums are the same in any order.
//! So if the buffer is small, each thread adds to a table of its own without locks, and adds that
//! table to the buffer when it leaves the kernel's code.

use cranelift_entity::SecondaryMap;
use ferrocl_ir::{ArgumentKind, AtomicOp, Cfg, Function, Inst, Module, Op, Space, Type, Value};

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

fn is_addition(inst: &Inst) -> bool {
    matches!(inst.op, Op::Atomic(AtomicOp::Add | AtomicOp::Sub, _))
}

fn find(function: &Function) -> Vec<Tally> {
    let mut is_used = SecondaryMap::<Value, bool>::new();
    function.blocks.values().flat_map(|data| data.uses()).for_each(|value| is_used[value] = true);
    // The parameter that each pointer is offset from.
    let mut roots = SecondaryMap::<Value, Option<usize>>::new();
    function
        .params()
        .iter()
        .enumerate()
        .for_each(|(position, &param)| roots[param] = Some(position));
    // For each parameter the type of its sums, and whether it has any other use.
    let mut uses = vec![(None, false); function.params().len()];
    for data in Cfg::new(function).order().iter().map(|&block| &function.blocks[block]) {
        for inst in &data.insts {
            let is_offset = matches!(inst.op, Op::Offset { .. });
            let is_sum = is_addition(inst) && !is_used[inst.result()];
            if is_offset {
                roots[inst.result()] = roots[inst.args[0]];
            } else if is_sum && let Some(root) = roots[inst.args[0]] {
                let ty = function.ty(inst.result());
                uses[root].1 |= *uses[root].0.get_or_insert(ty) != ty;
            }
            let others = &inst.args[(is_offset || is_sum).into()..];
            others.iter().filter_map(|&arg| roots[arg]).for_each(|root| uses[root].1 = true);
        }
        data.terminator.uses().filter_map(|arg| roots[arg]).for_each(|root| uses[root].1 = true);
    }
    let tally = |(position, (ty, is_seen)): (usize, (Option<Type>, bool))| {
        Some(Tally {
            position,
            ty: ty.filter(|ty| !is_seen && matches!(*ty, Type::I32 | Type::I64))?,
        })
    };
    uses.into_iter().enumerate().filter_map(tally).collect()
}
