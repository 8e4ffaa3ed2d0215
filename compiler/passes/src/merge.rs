//! Brings functions into their root with one copy of each, however many calls they have.
//!
//! A call becomes a jump that passes its own number, and a return becomes a switch on that number.
//! That is right because no function is recursive. But the graph gets cycles that no run follows, and
//! work-items from different calls meet in one copy, so it is a last resort where copies would not fit.

use ferrocl_ir::{Builder, Edge, Function, Module, Name, Op, Terminator, Type};

use crate::{CallGraph, inline, repair_ssa};

/// A function up to this size is copied for each call all the same.
const COPIED_SIZE: u64 = 64;

/// Leaves no call of a chosen function in `root`, as [`inline`] does, in about the size of the source.
pub fn merge(module: &mut Module, root: &Name, choose: impl Fn(&Name) -> bool) {
    let graph = CallGraph::new(module, [root]);
    let plan = graph
        .plan(|at, size| choose(&graph.names[at]) && (size <= COPIED_SIZE || graph.calls[at] == 1));
    let is_copied = |name: &Name| graph.position(name).is_some_and(|at| plan.is_inlined[at]);
    inline(module, root, is_copied);
    // Callers come first, so that all calls of a function are in the root when its turn comes.
    for shared in graph.names.iter().rev().filter(|&it| it != root && choose(it) && !is_copied(it))
    {
        let function = module.functions.get_mut(root).expect("the root reaches this function");
        gather_calls(function, shared);
        inline(module, root, |name| name == shared || is_copied(name));
    }
    if let Some(function) = module.functions.get_mut(root) {
        repair_ssa(function);
    }
}

/// Replaces all calls of a function by jumps to one. Definitions may no longer dominate their uses.
fn gather_calls(function: &mut Function, callee: &Name) {
    let (call, hub) = (Op::Call(callee.clone()), function.add_block());
    let (mut returns, mut last) = (Vec::new(), None);
    for block in function.blocks.keys() {
        while let Some(at) = function.blocks[block].insts.iter().rposition(|inst| inst.op == call) {
            let rest = function.add_block();
            let data = &mut function.blocks[block];
            let (insts, inst) = (data.insts.split_off(at + 1), data.insts.remove(at));
            let (terminator, location) = (std::mem::take(&mut data.terminator), data.location);
            let data = &mut function.blocks[rest];
            (data.params, data.insts) = (inst.results.to_vec(), insts);
            (data.terminator, data.location) = (terminator, location);

            let number = function.constant(Type::I32, returns.len() as u64);
            let mut builder = Builder { function, block, location: inst.location };
            builder.jump(Edge::new(hub, [&[number][..], &inst.args].concat()));
            returns.push(rest);
            last = Some(inst);
        }
    }
    let Some(inst) = last else { return };
    let value = function.add_param(hub, Type::I32);
    let args = Vec::from_iter(inst.args.iter().map(|&it| function.add_param(hub, function.ty(it))));
    let types = Vec::from_iter(inst.results.iter().map(|&it| function.ty(it)));
    let mut builder = Builder { function, block: hub, location: inst.location };
    let results = builder.call(callee.clone(), &args, &types);
    builder.terminate(Terminator::Switch {
        value,
        cases: (0..returns.len() as u64 - 1).collect(),
        edges: returns.into_iter().map(|rest| Edge::new(rest, &results[..])).collect(),
    });
}
