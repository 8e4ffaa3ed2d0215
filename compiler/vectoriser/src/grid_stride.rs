//! Removes the repetition from grid-stride loops, for launches with a work-item for each element.
//!
//! Such a loop adds the global size to its index, and goes on while that is below a bound. DPC++
//! puts one round every kernel whose range it rounds up. If the bound is at most the global size,
//! the loop ends after its first round, and without it the packets need no masks.

use std::collections::BTreeMap;

use ferrocl_ir::{
    BinaryOp, Conversion, Function, Inst, Module, Op, Predicate, Query, Scalar, Type, Value,
};
use ferrocl_passes::{Replacements, simplify};
use rustc_hash::FxHashSet;

use crate::assumptions::Specialisation;
use crate::definitions::{Definitions, rewrite_insts};
use crate::traits::has_cycle;
use crate::vector::Linear;

/// A call with this name keeps an index alive while a trial is simplified.
const WITNESS: &str = "__ferrocl_grid_stride_index";

/// A comparison of `index + global size` with a bound.
#[derive(Clone, Copy)]
struct Exit {
    condition: Value,
    /// The value of the condition if the sum is not below the bound.
    when_done: bool,
    index: Value,
    dimension: u8,
    bound: Value,
}

/// Looks through the changes of width that keep every number below 2^31 as it is.
fn narrowed(function: &Function, definitions: &Definitions, mut value: Value) -> Value {
    let is_long = |value| matches!(function.ty(value).scalar, Scalar::I32 | Scalar::I64);
    let with_constant = |value, wanted: BinaryOp, bits| {
        let inst: &Inst = definitions.inst(value)?;
        let fits = matches!(inst.op, Op::Binary(op, _) if op == wanted)
            && function.ty(value) == Type::I64
            && function.bits(inst.args[1]) == Some(bits);
        fits.then(|| inst.args[0])
    };
    loop {
        let resized = definitions.inst(value).and_then(|inst| {
            use Conversion::*;
            let resizes = matches!(inst.op, Op::Convert(Truncate | ZeroExtend | SignExtend, _));
            (resizes && is_long(value) && is_long(inst.args[0])).then(|| inst.args[0])
        });
        let masked = || with_constant(value, BinaryOp::And, u32::MAX.into());
        let shifted =
            || with_constant(with_constant(value, BinaryOp::AShr, 32)?, BinaryOp::Shl, 32);
        match resized.or_else(masked).or_else(shifted) {
            Some(operand) => value = operand,
            None => return value,
        }
    }
}

fn exits(function: &Function) -> Vec<Exit> {
    let definitions = Definitions::new(function);
    let narrowed = |value| narrowed(function, &definitions, value);
    let exit = |inst: &Inst| {
        let (sum, bound, when_done) = match (&inst.op, &inst.args[..]) {
            (Op::Compare(Predicate::ULt | Predicate::SLt), &[sum, bound]) => (sum, bound, false),
            (Op::Compare(Predicate::ULe | Predicate::SLe), &[bound, sum]) => (sum, bound, true),
            _ => return None,
        };
        let (bound, sum) = (narrowed(bound), definitions.inst(narrowed(sum))?);
        let (Op::Binary(BinaryOp::Add, _), &[a, b]) = (&sum.op, &sum.args[..]) else { return None };
        [(a, b), (b, a)].into_iter().find_map(|(index, step)| {
            let Op::Query(Query::GlobalSize(dimension)) = definitions.inst(narrowed(step))?.op
            else {
                return None;
            };
            Some(Exit { condition: inst.result(), when_done, index, dimension, bound })
        })
    };
    function.insts().filter_map(exit).collect()
}

/// Pairs the global sizes that a private variable is given with the arguments that it is given, in
/// the order of their addresses. In several dimensions DPC++ keeps both in arrays, which only LLVM
/// takes apart.
fn stored_together(function: &Function) -> Vec<(u8, Value)> {
    let definitions = Definitions::new(function);
    let (mut sizes, mut arguments) = (BTreeMap::new(), BTreeMap::new());
    for inst in function.insts().filter(|inst| matches!(inst.op, Op::Store(_))) {
        let (Linear { root, constant, .. }, value) =
            (Linear::of(function, &definitions, inst.args[0]), inst.args[1]);
        let op = |value| definitions.inst(value).map(|inst| &inst.op);
        match (op(root), op(value)) {
            (Some(Op::SlotAddress(_)), Some(&Op::Query(Query::GlobalSize(dimension)))) => {
                sizes.entry(root).or_insert_with(BTreeMap::new).insert(constant, dimension);
            }
            (_, None) if function.params().contains(&value) => {
                arguments.entry(root).or_insert_with(BTreeMap::new).insert(constant, value);
            }
            _ => {}
        }
    }
    let pairs = sizes.into_iter().flat_map(|(root, sizes)| {
        sizes.into_values().zip(arguments.remove(&root).unwrap_or_default().into_values())
    });
    pairs.collect()
}

/// The bit of the argument that a value is, or else 0.
fn argument_bit(function: &Function, value: Value) -> u64 {
    let mut params = function.params().iter().take(u64::BITS as usize);
    params.position(|&param| param == value).map_or(0, |position| 1 << position)
}

/// For each dimension, a bit for each argument that seems to bound such a loop.
pub fn bounds(module: &Module) -> [u64; 3] {
    let mut bounds = [0; 3];
    let reads_size = |inst: &Inst| matches!(inst.op, Op::Query(Query::GlobalSize(_)));
    let functions = || module.functions.values();
    if functions().any(has_cycle) && functions().flat_map(Function::insts).any(reads_size) {
        let mut module = module.clone();
        crate::inlining::flatten(&mut module);
        let function = &module.functions[&module.kernels[0].name];
        let compared = exits(function).into_iter().map(|exit| (exit.dimension, exit.bound));
        for (dimension, bound) in compared.chain(stored_together(function)) {
            bounds[usize::from(dimension)] |= argument_bit(function, bound);
        }
    }
    bounds
}

/// Whether a bound is an argument that the range covers, or the constant that one has become.
fn is_covered(function: &Function, facts: &Specialisation, exit: &Exit) -> bool {
    let covered = facts.covered[usize::from(exit.dimension)];
    let is_above = |&(position, bits): &(u32, u64)| {
        covered.unbounded_shr(position) & 1 != 0
            && function.bits(exit.bound).is_some_and(|bound| bound <= bits)
    };
    covered & argument_bit(function, exit.bound) != 0 || facts.constants.iter().any(is_above)
}

/// Gives each of these comparisons its value for a loop that is done.
fn settle(function: &mut Function, exits: &[Exit], keeps_indices: bool) {
    let mut known = Replacements::default();
    rewrite_insts(function, |builder, inst| {
        let Some(exit) = exits.iter().find(|exit| inst.results[..] == [exit.condition]) else {
            return builder.push(inst);
        };
        known.insert(exit.condition, builder.constant(Type::BOOL, exit.when_done.into()));
        if keeps_indices {
            builder.call(WITNESS.into(), &[exit.index], &[]);
        }
    });
    known.apply(function);
    simplify(function);
}

/// Whether every index that a trial has kept is some global id.
fn has_only_ids(trial: &Function) -> bool {
    let definitions = Definitions::new(trial);
    let witnesses =
        trial.insts().filter(|it| matches!(&it.op, Op::Call(name) if &**name == WITNESS));
    let mut pending: Vec<Value> = witnesses.map(|inst| inst.args[0]).collect();
    let mut seen = FxHashSet::default();
    while let Some(value) = pending.pop() {
        let value = narrowed(trial, &definitions, value);
        match definitions.inst(value) {
            _ if !seen.insert(value) => {}
            Some(Inst { op: Op::Query(Query::GlobalId(_)), .. }) => {}
            None if !definitions.incoming(value).is_empty() => {
                pending.extend(definitions.incoming(value));
            }
            _ => return false,
        }
    }
    true
}

/// Ends the loops whose bounds the launch's range [covers](Specialisation::covered).
///
/// A comparison is settled only if its index is a global id provided that all comparisons before it
/// came out so. In a small range the sum then cannot wrap, and is at least the global size.
pub fn end_grid_strides(module: &mut Module, facts: &Specialisation) {
    if facts.covered == [0; 3] || !facts.small_range {
        return;
    }
    let function = module.functions.get_mut(&module.kernels[0].name);
    let function = function.expect("a kernel has a function");
    let mut exits = exits(function);
    exits.retain(|exit| is_covered(function, facts, exit));
    let mut trial = function.clone();
    settle(&mut trial, &exits, true);
    if has_only_ids(&trial) {
        settle(function, &exits, false);
    }
}
