//! Decides which calls are inlined.
//!
//! An ordinary kernel becomes one function in the LLVM tier. A large one keeps its larger functions,
//! so that it costs about what its source does. In both tiers, a work-item can be stopped only in the
//! kernel's own function, so the functions that [`Stops`] names always end up there.

use ferrocl_ir::{Cfg, Function, Inst, Module, Name, Op};
use ferrocl_passes::{CallGraph, InlinePlan};

use crate::assumptions::{Goal, Specialisation};
use crate::observations::synchronises;
use crate::prepare::apply_facts;
use crate::traits::{is_sub_group_op, uses_sub_groups};

/// A function this small costs less to compile in place than to call.
const TINY_FUNCTION: u64 = 24;

/// A kernel is ordinary if it has at most this [`weight`] once all calls are inlined and constants
/// are folded.
pub(crate) const ORDINARY_KERNEL: u64 = 12_000;

/// Past this many instructions before folding, that is not tried.
const LARGEST_TRIAL: u64 = 200_000;

/// In a large kernel, a function with one call is inlined while its caller stays within this size.
const LARGEST_CALLER: u64 = 6000;

/// The other functions are inlined up to one of these sizes: the largest that adds no more than
/// [`GROWTH`] instructions, or a quarter if that is more.
const COPIED_SIZES: [u64; 6] = [1600, 800, 400, 200, 100, 50];
const GROWTH: u64 = 4000;

/// If copies of the functions that stop would add more instructions than this, they are merged.
const MOST_ADDED_BY_STOPS: u64 = 30_000;

/// A function is long if it outweighs an ordinary kernel. Blocks slow LLVM's register allocator most,
/// so each counts for this many instructions.
const BLOCK_WEIGHT: usize = 8;

/// The instructions in each of the pieces that a long function is cut into.
const PIECE: usize = 1500;

/// What may stop a work-item, or decides what it keeps while stopped, besides a barrier.
#[derive(Clone, Copy)]
struct Stops {
    at_observations: bool,
    at_sub_group_ops: bool,
    /// Whether calls may [share a copy](ferrocl_passes::merge). The work-items of a sub-group would
    /// then not come together again where the source has them do so.
    may_merge: bool,
}

impl Stops {
    fn of(module: &Module, never_waits: bool) -> Self {
        let ops = || module.functions.values().flat_map(Function::insts).map(|inst| &inst.op);
        Self {
            at_observations: !never_waits || ops().any(|op| *op == Op::Barrier),
            at_sub_group_ops: !never_waits,
            may_merge: !uses_sub_groups(module),
        }
    }

    /// For each function of a graph, whether it or one that it reaches has such a place.
    fn functions(self, module: &Module, graph: &CallGraph) -> Vec<bool> {
        let stops = |op: &Op| *op == Op::Barrier || (self.at_sub_group_ops && is_sub_group_op(op));
        graph.reaches(module, |function| {
            function.insts().any(|inst| stops(&inst.op))
                || (self.at_observations && synchronises(function))
        })
    }
}

/// Inlines all calls of an ordinary kernel for speed. Otherwise it inlines the tiny functions and those
/// that stop.
pub fn inline_calls(module: &mut Module, goal: Goal, facts: &Specialisation) {
    if goal == Goal::Speed {
        let size = expanded_size(module);
        if is_ordinary(module) {
            return inline_all(module);
        }
        if size <= LARGEST_TRIAL {
            let mut trial = module.clone();
            inline_all(&mut trial);
            fold(&mut trial, facts);
            if is_ordinary(&trial) {
                return *module = trial;
            }
        }
    }
    inline_needed(module, Stops::of(module, facts.never_waits), MOST_ADDED_BY_STOPS);
}

/// Brings all observations and barriers into the kernel's function, for an analysis of a copy.
pub(crate) fn expose_observations(module: &mut Module) {
    if expanded_size(module) <= ORDINARY_KERNEL {
        return inline_all(module);
    }
    // Merging makes cycles, which may look like loops that wait, so it is put off for longer.
    let stops = Stops { at_observations: true, at_sub_group_ops: false, may_merge: true };
    inline_needed(module, stops, LARGEST_TRIAL);
}

/// Puts as much of a kernel as fits into one function in SSA form, for an analysis of a copy.
pub(crate) fn flatten(module: &mut Module) {
    match expanded_size(module) <= LARGEST_TRIAL {
        true => inline_all(module),
        false => expose_observations(module),
    }
    fold(module, &Specialisation::default());
}

/// The fewest instructions that a kernel can come to.
pub(crate) fn least_size(module: &Module, never_waits: bool) -> u64 {
    let (graph, stops) = (CallGraph::of_kernel(module), Stops::of(module, never_waits));
    let is_stopping = stops.functions(module, &graph);
    graph.plan(|at, _| is_stopping[at] && !stops.may_merge).total
}

/// Inlines the functions of a large kernel that have one call, and the smallest of the others, since
/// the smaller a function is, the more of its time goes into the call.
pub fn inline_by_cost(module: &mut Module) {
    if module.functions.len() == 1 {
        return;
    }
    let graph = CallGraph::of_kernel(module);
    let mut callers = vec![0; graph.names.len()];
    for (caller, callees) in graph.callees.iter().enumerate() {
        callees.iter().for_each(|&callee| callers[callee] = caller);
    }
    let plan = |copied: u64| {
        let mut sizes = graph.sizes.clone();
        graph.plan(|at, size| {
            let grown = sizes[callers[at]].saturating_add(size);
            let is_moved = graph.calls[at] == 1 && grown <= LARGEST_CALLER;
            if is_moved {
                sizes[callers[at]] = grown;
            }
            is_moved || size <= copied
        })
    };
    let least = plan(TINY_FUNCTION);
    let most = least.total + GROWTH.max(least.total / 4);
    let best = match is_ordinary(module) {
        true => graph.plan(|_, _| true),
        false => COPIED_SIZES.into_iter().map(plan).find(|it| it.total <= most).unwrap_or(least),
    };
    apply(module, &graph, &best);
    tidy(module.functions.get_mut(&module.kernels[0].name).expect("a kernel has a function"));
    keep_order_of_memory(module);
}

/// LLVM moves accesses through a `restrict` pointer past any call that is not given the pointer. So
/// none is left if a callee may order memory for other work-items.
fn keep_order_of_memory(module: &mut Module) {
    let mut callees = module.functions.iter().filter(|it| *it.0 != module.kernels[0].name);
    if callees.any(|(_, function)| function.insts().any(orders_memory)) {
        module.functions.values_mut().for_each(|function| function.restrict.clear());
    }
}

/// Whether an instruction may take part in synchronisation with other work-items.
pub(crate) fn orders_memory(inst: &Inst) -> bool {
    match &inst.op {
        Op::Load(access) | Op::Store(access) => access.volatile,
        Op::Atomic(..) | Op::Fence | Op::Barrier => true,
        op => is_sub_group_op(op) || crate::observations::may_observe(inst),
    }
}

/// Cuts the long functions into pieces, since the time of the
/// vectoriser and of LLVM grows faster than a function does.
pub fn outline_pieces(module: &mut Module) {
    let mut pieces = Vec::new();
    for (name, function) in &mut module.functions {
        if weight(function) > ORDINARY_KERNEL {
            let name = |number| Name::from(format!("__ferrocl_piece_{number}_{name}"));
            pieces.extend(ferrocl_passes::outline_pieces(function, PIECE, orders_memory, name));
            ferrocl_passes::simplify(function);
        }
    }
    module.functions.extend(pieces);
}

fn weight(function: &Function) -> u64 {
    (function.insts().count() + BLOCK_WEIGHT * Cfg::new(function).order().len()) as u64
}

/// Whether the kernel stays in one piece if all its calls are inlined. Otherwise the copies would
/// only be cut into functions again.
pub(crate) fn is_ordinary(module: &Module) -> bool {
    let mut graph = CallGraph::of_kernel(module);
    graph.sizes = graph.names.iter().map(|name| weight(&module.functions[name])).collect();
    graph.plan(|_, _| true).total <= ORDINARY_KERNEL
}

fn expanded_size(module: &Module) -> u64 {
    CallGraph::of_kernel(module).plan(|_, _| true).total
}

fn inline_all(module: &mut Module) {
    let kernel = module.kernels[0].name.clone();
    ferrocl_passes::inline(module, &kernel, |_| true);
    ferrocl_passes::prune(module, &[kernel]);
}

fn inline_needed(module: &mut Module, stops: Stops, most_added: u64) {
    let mut graph = CallGraph::of_kernel(module);
    let mut is_stopping = stops.functions(module, &graph);
    let added = graph.plan(|at, _| is_stopping[at]).total - graph.sizes.iter().sum::<u64>();
    if stops.may_merge && added > most_added {
        let kernel = module.kernels[0].name.clone();
        let is_merged = |name: &Name| graph.position(name).is_some_and(|at| is_stopping[at]);
        ferrocl_passes::merge(module, &kernel, is_merged);
        graph = CallGraph::of_kernel(module);
        is_stopping = vec![false; graph.names.len()];
    }
    apply(module, &graph, &graph.plan(|at, size| is_stopping[at] || size <= TINY_FUNCTION));
}

/// Inlines as planned, and tidies the callees that have changed.
fn apply(module: &mut Module, graph: &CallGraph, plan: &InlinePlan) {
    let kernel = module.kernels[0].name.clone();
    let is_inlined = |name: &Name| graph.position(name).is_some_and(|at| plan.is_inlined[at]);
    for (at, name) in graph.names.iter().enumerate().filter(|&(at, _)| !plan.is_inlined[at]) {
        if graph.callees[at].iter().any(|&callee| plan.is_inlined[callee]) {
            ferrocl_passes::inline(module, name, is_inlined);
            module.functions.get_mut(name).into_iter().filter(|_| *name != kernel).for_each(tidy);
        }
    }
    ferrocl_passes::prune(module, &[kernel]);
}

pub(crate) fn tidy(function: &mut Function) {
    ferrocl_passes::promote(function);
    ferrocl_passes::simplify(function);
}

/// Applies facts to the kernel's function, and folds what follows from them.
fn fold(module: &mut Module, facts: &Specialisation) {
    let kernel = module.kernels[0].name.clone();
    module.functions.get_mut(&kernel).into_iter().for_each(ferrocl_passes::simplify);
    apply_facts(module, facts);
    module.functions.get_mut(&kernel).into_iter().for_each(tidy);
}
