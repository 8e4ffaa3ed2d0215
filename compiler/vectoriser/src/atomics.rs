//! Turns atomics on local memory into plain accesses. One thread runs a whole group, so no other
//! thread can touch that memory.

use ferrocl_ir::{AtomicOp, BinaryOp, Builder, Function, Op, Predicate, Type, Value};
use ferrocl_passes::Replacements;
use rustc_hash::FxHashSet;

use crate::definitions::{Definitions, rewrite_insts};
use crate::item::{Input, ItemFunction};

/// The addresses of atomics that are known to lie in local memory.
pub fn local_addresses(item: &ItemFunction) -> FxHashSet<Value> {
    let mut atomics = item.function.insts().filter(|i| matches!(i.op, Op::Atomic(..))).peekable();
    if atomics.peek().is_none() {
        return FxHashSet::default();
    }
    let definitions = Definitions::new(&item.function);
    let is_local = |root: &Value| item.input_of(*root).is_some_and(Input::is_local_memory);
    let addresses = atomics.map(|inst| inst.args[0]);
    addresses.filter(|&address| definitions.roots(address).iter().all(is_local)).collect()
}

/// Turns the atomics at these [`local_addresses`] into plain accesses, in a function of one work-item.
pub fn unlock(function: &mut Function, local: &FxHashSet<Value>) {
    if local.is_empty() {
        return;
    }
    let mut results = Replacements::default();
    rewrite_insts(function, |builder, inst| match inst.op {
        Op::Atomic(op, _) if local.contains(&inst.args[0]) => {
            let ty = inst.results.first().map(|&result| builder.ty(result));
            if let Some(old) = unlocked(builder, op, &inst.args, ty) {
                results.insert(inst.result(), old);
            }
        }
        _ => builder.push(inst),
    });
    results.apply(function);
}

/// Appends an atomic operation as plain accesses; `ty` is the type of its result, if it has one.
pub fn unlocked(
    builder: &mut Builder,
    op: AtomicOp,
    args: &[Value],
    ty: Option<Type>,
) -> Option<Value> {
    let old = ty.map(|ty| builder.load(ty, args[0]));
    let new = match (op, old) {
        (AtomicOp::Load, _) => return old,
        (AtomicOp::CompareExchange, Some(old)) => {
            let expected = builder.compare(Predicate::Eq, old, args[1]);
            builder.select(expected, args[2], old)
        }
        _ => match (arithmetic(op), old) {
            (Some(op), Some(old)) => builder.binary(op, old, args[1]),
            _ => args[1],
        },
    };
    builder.store(args[0], new);
    old
}

/// The operation that gives the new value from the old one and the operand.
pub fn arithmetic(op: AtomicOp) -> Option<BinaryOp> {
    Some(match op {
        AtomicOp::Add => BinaryOp::Add,
        AtomicOp::Sub => BinaryOp::Sub,
        AtomicOp::And => BinaryOp::And,
        AtomicOp::Or => BinaryOp::Or,
        AtomicOp::Xor => BinaryOp::Xor,
        AtomicOp::SMin => BinaryOp::SMin,
        AtomicOp::SMax => BinaryOp::SMax,
        AtomicOp::UMin => BinaryOp::UMin,
        AtomicOp::UMax => BinaryOp::UMax,
        AtomicOp::Load | AtomicOp::Store | AtomicOp::CompareExchange | AtomicOp::Exchange => {
            return None;
        }
    })
}
