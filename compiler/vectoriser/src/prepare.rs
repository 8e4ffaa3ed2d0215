//! The first passes of either tier: they settle `MulAdd` and apply a launch's facts.

use ferrocl_ir::{
    ArgumentKind, BinaryOp, Conversion, Flags, Function, Module, Op, Predicate, Query, Scalar,
    Type, Value,
};
use ferrocl_passes::Replacements;
use rustc_hash::FxHashMap;

use crate::assumptions::{Specialisation, Target};
use crate::definitions::rewrite_insts;
use crate::traits::sub_group_size;

/// Fixes what the tiers might each do their own way: whether `MulAdd` is fused, and that a `Bool`
/// in memory is a byte.
pub fn settle(module: &mut Module, target: &Target) {
    module.functions.values_mut().for_each(|function| settle_function(function, target));
}

fn settle_function(function: &mut Function, target: &Target) {
    rewrite_insts(function, |builder, mut inst| {
        match inst.op {
            Op::MulAdd if target.has_fma => inst.op = Op::Fma,
            Op::MulAdd => {
                let product = builder.binary(BinaryOp::FMul, inst.args[0], inst.args[1]);
                inst.op = Op::Binary(BinaryOp::FAdd, Flags::NONE);
                inst.args = [product, inst.args[2]][..].into();
            }
            Op::Store(_) if builder.ty(inst.args[1]).scalar == Scalar::Bool => {
                inst.args[1] = builder.resize(Conversion::ZeroExtend, inst.args[1], Scalar::I8);
            }
            Op::Load(_) if builder.ty(inst.result()).scalar == Scalar::Bool => {
                let ty = builder.ty(inst.result()).with_scalar(Scalar::I8);
                inst.args =
                    [builder.value(inst.op, &inst.args, ty), builder.constant(ty, 0)][..].into();
                inst.op = Op::Compare(Predicate::Ne);
            }
            _ => {}
        }
        builder.push(inst);
    });
}

/// Replaces the arguments and queries that the launch's facts answer by constants.
pub fn apply_facts(module: &mut Module, facts: &Specialisation) {
    let (kernel, sub_group) = (&module.kernels[0], sub_group_size(module));
    let function = module.functions.get_mut(&kernel.name).expect("a kernel has a function");
    let mut known = Replacements::default();
    let mut layouts = FxHashMap::default();
    for &(position, bits) in &facts.constants {
        let param = function.params()[position as usize];
        if kernel.arguments[position as usize].kind == ArgumentKind::Image {
            layouts.insert(param, bits);
        } else {
            known.insert(param, function.constant(function.ty(param), bits));
        }
    }
    function.restrict.extend(&facts.disjoint);
    function.restrict.sort_unstable();
    function.restrict.dedup();
    known.apply(function);

    let (none, uniform_groups) = (FxHashMap::default(), kernel.uniform_groups);
    for (name, function) in &mut module.functions {
        let layouts = if *name == kernel.name { &layouts } else { &none };
        answer_queries(function, facts, layouts, (uniform_groups, sub_group));
    }
}

/// `layouts` has the parameters that are images of a known layout.
fn answer_queries(
    function: &mut Function,
    facts: &Specialisation,
    layouts: &FxHashMap<Value, u64>,
    (uniform_groups, sub_group): (bool, u32),
) {
    let mut known = Replacements::default();
    let local_size =
        |dimension: u8| facts.local_size.map(|size| u64::from(size[usize::from(dimension)]));
    rewrite_insts(function, |builder, mut inst| {
        let answer = match inst.op {
            Op::Query(Query::LocalSize(dimension) | Query::EnqueuedLocalSize(dimension)) => {
                if uniform_groups {
                    inst.op = Op::Query(Query::EnqueuedLocalSize(dimension));
                }
                local_size(dimension)
            }
            Op::Load(_) if builder.ty(inst.result()) == Type::I64 => {
                layouts.get(&inst.args[0]).copied()
            }
            Op::Query(Query::LocalId(dimension)) if local_size(dimension) == Some(1) => Some(0),
            Op::Query(Query::GlobalOffset(_)) if facts.zero_offset => Some(0),
            Op::Query(Query::MaxSubGroupSize) => Some(sub_group.into()),
            _ => None,
        };
        match answer {
            Some(answer) => {
                let result = inst.result();
                known.insert(result, builder.constant(builder.ty(result), answer));
            }
            None => builder.push(inst),
        }
    });
    known.apply(function);
}
