//! Finds the pointer parameters that a function has only one use for.

use cranelift_entity::SecondaryMap;
use ferrocl_ir::{AtomicOp, Cfg, Function, Inst, Op, Type, Value};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Use {
    /// Atomic additions of this type, whose results are not used.
    Sums(Type),
    Stores,
    Other,
}

pub fn is_addition(inst: &Inst) -> bool {
    matches!(inst.op, Op::Atomic(AtomicOp::Add | AtomicOp::Sub, _))
}

/// For each parameter, what is done with it and with offsets from it, if anything.
pub fn of(function: &Function) -> Vec<Option<Use>> {
    let mut is_used = SecondaryMap::<Value, bool>::new();
    function.blocks.values().flat_map(|data| data.uses()).for_each(|value| is_used[value] = true);
    let mut roots = SecondaryMap::<Value, Option<usize>>::new();
    function.params().iter().enumerate().for_each(|(at, &param)| roots[param] = Some(at));
    let mut uses = vec![None; function.params().len()];
    let mut note = |root: Option<usize>, new| {
        if let Some(all) = root.map(|root| uses[root].get_or_insert(new))
            && *all != new
        {
            *all = Use::Other;
        }
    };
    for data in Cfg::new(function).order().iter().map(|&block| &function.blocks[block]) {
        for inst in data.insts.iter().filter(|inst| !inst.args.is_empty()) {
            let root = roots[inst.args[0]];
            match inst.op {
                Op::Offset { .. } => roots[inst.result()] = root,
                Op::Store(access) if !access.volatile => note(root, Use::Stores),
                _ if is_addition(inst) && !is_used[inst.result()] => {
                    note(root, Use::Sums(function.ty(inst.result())));
                }
                _ => note(root, Use::Other),
            }
            inst.args[1..].iter().for_each(|&arg| note(roots[arg], Use::Other));
        }
        data.terminator.uses().for_each(|value| note(roots[value], Use::Other));
    }
    uses
}
