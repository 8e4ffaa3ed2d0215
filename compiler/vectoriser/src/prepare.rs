//! The first passes of either tier: they settle `MulAdd`, inline calls and apply a launch's facts.

use ferrocl_ir::{
    ArgumentKind, BinaryOp, Conversion, Flags, Function, Module, Name, Op, Predicate, Query,
    Scalar, Space, Type,
};
use ferrocl_passes::Replacements;
use rustc_hash::FxHashMap;

use crate::assumptions::{Goal, Specialisation, Target};
use crate::definitions::rewrite_insts;
use crate::observations::synchronises;
use crate::traits::{is_sub_group_op, sub_group_size};

/// A function with more private memory than this is inlined, which moves it off the stack.
const STACK_BYTES: u64 = 512;

/// A function this small costs less to compile in place than to call.
const TINY_FUNCTION: u64 = 24;

/// Past this many instructions after inlining, a kernel keeps its calls.
const INLINED_LIMIT: u64 = 200_000;

/// Fixes what the tiers might each do their own way: whether `MulAdd` is fused, and that a `Bool`
/// in memory is a byte.
pub fn settle(module: &mut Module, target: &Target) {
    module.functions.values_mut().for_each(|function| settle_function(function, target));
}

/// Inlines into the kernel what must be, and for speed everything else too unless that is huge.
pub fn inline_calls(module: &mut Module, goal: Goal) {
    let kernel = module.kernels[0].name.clone();
    let mut summaries = FxHashMap::default();
    let size = summarise(module, &kernel, &mut summaries).size;
    let everything = goal == Goal::Speed && size <= INLINED_LIMIT;
    ferrocl_passes::inline(module, &kernel, |name| {
        everything || summaries.get(name).is_some_and(Summary::is_always_inlined)
    });
    ferrocl_passes::prune(module, &[kernel]);
}

/// Puts the whole kernel into one function in SSA form, for an analysis that works on a copy.
pub(crate) fn flatten(module: &mut Module) {
    inline_calls(module, Goal::Speed);
    apply_facts(module, &Specialisation::default());
    let function = module.functions.get_mut(&module.kernels[0].name);
    let function = function.expect("a kernel has a function");
    ferrocl_passes::simplify(function);
    ferrocl_passes::promote(function);
    ferrocl_passes::simplify(function);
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

/// A function together with all that it calls.
#[derive(Clone, Copy, Default)]
pub(crate) struct Summary {
    /// Whether it works only as a part of the kernel's own function.
    needs_context: bool,
    pub size: u64,
    /// The size with only the calls inlined that always are.
    pub least_size: u64,
}

impl Summary {
    fn is_always_inlined(&self) -> bool {
        self.needs_context || self.size <= TINY_FUNCTION
    }
}

/// Gives the summary of `root`, having added those that it rests on.
pub(crate) fn summarise(
    module: &Module,
    root: &Name,
    summaries: &mut FxHashMap<Name, Summary>,
) -> Summary {
    let mut work = vec![(root, false)];
    while let Some((name, callees_done)) = work.pop() {
        let Some(function) = module.functions.get(name) else { continue };
        let callees = function.insts().filter_map(|inst| match &inst.op {
            Op::Call(callee) => Some(callee),
            _ => None,
        });
        if callees_done {
            let mut summary = summarise_body(module, function);
            for callee in callees.filter_map(|callee| summaries.get(callee)) {
                summary.needs_context |= callee.needs_context;
                summary.size = summary.size.saturating_add(callee.size);
                if callee.is_always_inlined() {
                    summary.least_size = summary.least_size.saturating_add(callee.least_size);
                }
            }
            summaries.insert(name.clone(), summary);
        } else if !summaries.contains_key(name) {
            summaries.insert(name.clone(), Summary::default());
            work.push((name, true));
            work.extend(callees.map(|callee| (callee, false)));
        }
    }
    summaries[root]
}

fn summarise_body(module: &Module, function: &Function) -> Summary {
    let is_local =
        |name: &Name| module.variables.get(name).is_some_and(|v| v.space == Space::Local);
    let uses_context = function.insts().any(|inst| match &inst.op {
        Op::Query(_) | Op::Barrier => true,
        Op::Address(name) => is_local(name),
        op => is_sub_group_op(op),
    });
    let stack = function.slots.values().map(|slot| slot.size).fold(0, u64::saturating_add);
    let size = function.insts().count() as u64;
    let needs_context = uses_context || stack > STACK_BYTES || synchronises(function);
    Summary { needs_context, size, least_size: size }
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

    let local_size =
        |dimension: u8| facts.local_size.map(|size| u64::from(size[usize::from(dimension)]));
    rewrite_insts(function, |builder, mut inst| {
        let answer = match inst.op {
            Op::Query(Query::LocalSize(dimension) | Query::EnqueuedLocalSize(dimension)) => {
                if kernel.uniform_groups {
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
