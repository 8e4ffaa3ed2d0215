//! Makes one function of the kernel, in which every access and loop of the program can be seen.
//!
//! A built-in that takes a pointer is inlined, and so gets the location of its call. Image and
//! synchronisation functions stay calls, which later passes know by name.

use std::collections::BTreeSet;

use ferrocl_ir::abi::VARIABLE_PREFIX;
use ferrocl_ir::{Access, ArgumentKind, AtomicOp, Function, Module, Name, Op, Space, Type, Value};
use ferrocl_passes::CallGraph;

use crate::emit::{Mark, callee, rewrite};
use crate::variables::{self, SlotNames};
use crate::{Options, alignment, ordering, undefined, unset};

/// A built-in this small is inlined, so that what it does to an index can be followed.
const TINY_FUNCTION: usize = 24;

const MAX_INSTRUCTIONS: u64 = 2_000_000;

/// `memory_order_seq_cst`.
const SEQUENTIAL: u64 = 5;

/// The functions that may release, and where their explicit forms take the order. OpenCL 1's
/// exchange promises no order, but it is how locks are commonly released.
const ORDERED: [(&str, usize); 7] = [
    ("atomic_xchg", 2),
    ("atom_xchg", 2),
    ("atomic_store", 2),
    ("atomic_exchange", 2),
    ("atomic_fetch_", 2),
    ("atomic_compare_exchange_", 3),
    ("atomic_flag_", 1),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the kernel is too large to be checked: over {MAX_INSTRUCTIONS} instructions once inlined")]
pub struct TooLarge;

pub struct Names {
    pub slots: SlotNames,
    /// As [`Plan::unset`](crate::Plan::unset).
    pub unset: Vec<String>,
}

pub fn flatten(
    module: &mut Module,
    own: &BTreeSet<Name>,
    options: Options,
    in_lock_step: bool,
) -> Result<Names, TooLarge> {
    // Only a program that clang has not optimised keeps its text.
    let is_as_written = (0..=u16::MAX).map_while(|at| module.file(at)).any(|it| it.text.is_some());
    for (name, function) in &mut module.functions {
        if own.contains(name) {
            let names = variables::take_names(function);
            if options.alignment && is_as_written {
                alignment::restore_vector_alignment(function);
            }
            if options.uninitialized && is_as_written {
                variables::mark_unset(function);
            }
            ferrocl_passes::promote(function);
            if options.undefined {
                undefined::mark(function, is_as_written);
            }
            variables::put_names(function, &names);
            if options.race {
                mark_orders(function, own);
            }
        } else if name.starts_with("__ferrocl_async_") {
            let insts = function.blocks.values_mut().flat_map(|data| &mut data.insts);
            let copies = insts.filter(|inst| matches!(inst.op, Op::Copy(_)));
            copies.for_each(|inst| inst.op = Mark::AsyncCopy.op());
        }
    }
    let inlined =
        module.functions.iter().filter(|(name, it)| own.contains(*name) || opens(name, it));
    let inlined: BTreeSet<Name> = inlined.map(|(name, _)| name.clone()).collect();
    let root = module.kernels[0].name.clone();
    let graph = CallGraph::of_kernel(module);
    let plan = graph.plan(|at, _| inlined.contains(&graph.names[at]));
    if plan.sizes.last().is_some_and(|&size| size <= MAX_INSTRUCTIONS) {
        ferrocl_passes::inline(module, &root, |name| inlined.contains(name));
    } else if in_lock_step || ferrocl_vectoriser::uses_sub_groups(module) {
        return Err(TooLarge);
    } else {
        ferrocl_passes::merge(module, &root, |name| inlined.contains(name));
    }

    let function = module.functions.get_mut(&root).expect("a kernel has a function");
    let mut names = variables::take_names(function);
    ferrocl_passes::promote(function);
    let params = function.params().to_vec();
    let space = |root, op: Option<&Op>| match (op, params.iter().position(|&it| it == root)) {
        (Some(Op::Address(name)), _) => Some(module.variables.get(name)?.space),
        (Some(Op::SlotAddress(_) | Op::Query(_)), _) | (None, None) => Some(Space::Private),
        (Some(_), _) => None,
        (None, Some(position)) => match module.kernels[0].arguments[position].kind {
            // A constant argument is a buffer like any other.
            ArgumentKind::Pointer(Space::Constant) => Some(Space::Global),
            ArgumentKind::Pointer(space) => Some(space),
            _ => Some(Space::Private),
        },
    };
    let unset =
        if options.uninitialized { unset::follow(function, &mut names, space) } else { Vec::new() };
    ferrocl_passes::promote(function);
    variables::put_names(function, &names);
    if options.checks_accesses() {
        // Neither a load that nothing uses nor an index that overflows may be optimised away.
        rewrite(function, |builder, mut inst| {
            inst.op = inst.op.without_promises();
            let loaded = matches!(inst.op, Op::Load(_)).then(|| inst.result());
            builder.push(inst);
            loaded.into_iter().for_each(|value| builder.effect(Mark::Keep.op(), &[value]));
        });
    }
    ferrocl_passes::simplify(function);
    let slots = variables::take_names(function);
    ferrocl_passes::prune(module, &[root]);
    Ok(Names { slots, unset })
}

/// Whether a built-in is inlined.
fn opens(key: &str, function: &Function) -> bool {
    let name = key.split('.').next().unwrap_or(key);
    let is_known = key.contains(".image") || ordering::is_known(name);
    let has_pointer = |&param: &Value| function.ty(param) == Type::PTR;
    !is_known
        && !name.starts_with(VARIABLE_PREFIX)
        && (function.params().iter().any(has_pointer)
            || function.insts().count() <= TINY_FUNCTION
            || name.starts_with("get_"))
}

/// Notes the memory orders that inlining would lose. An atomic instruction in the program itself
/// comes from SPIR-V or a compiler's built-in, and is taken to have the strongest.
fn mark_orders(function: &mut Function, own: &BTreeSet<Name>) {
    rewrite(function, |builder, inst| {
        let is_own = matches!(&inst.op, Op::Call(name) if own.contains(name));
        let name = callee(&inst).filter(|_| !is_own).unwrap_or_default();
        let position = ORDERED.iter().find(|row| name.starts_with(row.0)).map(|row| row.1);
        if position.is_some() || matches!(inst.op, Op::Atomic(op, _) if op != AtomicOp::Load) {
            let given = position.and_then(|position| inst.args.get(position).copied());
            let order = given.unwrap_or_else(|| builder.constant(Type::I32, SEQUENTIAL));
            builder.effect(Mark::Order.op(), &[order]);
        }
        builder.push(inst);
    });
}

/// Undoes the marks of this module that are left.
pub fn remove_marks(function: &mut Function) {
    for data in function.blocks.values_mut() {
        data.insts.retain(|inst| !Mark::Keep.is(inst) && !Mark::Order.is(inst));
        for inst in data.insts.iter_mut().filter(|inst| Mark::AsyncCopy.is(inst)) {
            inst.op = Op::Copy(Access::aligned(1));
        }
    }
    ferrocl_passes::promote(function);
}
