//! Finds the loops that may wait for another work-item, another group or the host.
//!
//! A loop can wait only if the number of its passes depends on an
//! [observation](crate::observations), or on memory that it reads beside one. Every such loop is
//! taken to wait, whatever else may end it, unless it provably [retries](retry) a compare-exchange.
//! What a loop seems to be for decides only its [`Patience`], which is a matter of speed.

mod polls;
mod retry;

use ferrocl_ir::{AtomicOp, Block, Inst, Module, Op, Value};
use ferrocl_passes::Loop;
pub use polls::{mark_polls, unmark_polls};
use retry::LoopNest;
pub use retry::outline_retries;
use rustc_hash::FxHashSet;

use crate::assumptions::Specialisation;
use crate::counter::Step;
use crate::dependence::{Criterion, Dependences};
use crate::item::ItemFunction;
use crate::observations::{is_observation, may_observe, synchronises, used_observations};
use crate::traits::has_cycle;
use crate::vector::{self, Analysis};

/// Starts the names of the functions that hold a retry loop.
pub const RETRY_PREFIX: &str = "__ferrocl_retry_";

/// How long a loop had better go round before it lets others run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Patience {
    /// It tries a lock or polls a flag, so a second pass is likely to fail as the first did.
    None,
    /// It does work in each pass, as a hash table's probe or a queue's consumer does.
    Some,
    /// It does work, and neighbours leave it together, as when all look at one flag that cancels it.
    Much,
}

pub struct WaitingLoop {
    pub header: Block,
    pub patience: Patience,
    /// Whether work-items that run it in lock-step are likely to hold each other up.
    pub is_contended: bool,
    /// Whether it does nothing but wait, and lanes leave it one by one, as with a lock or a ticket. Those
    /// that stay then wait for what the others do after it.
    pub is_queue: bool,
}

/// Whether the kernel of a linked module has a loop that may wait.
pub fn may_wait(module: &Module) -> bool {
    let functions = || module.functions.values();
    if !functions().any(synchronises) || !functions().any(has_cycle) {
        return false;
    }
    let mut module = module.clone();
    crate::inlining::expose_observations(&mut module);
    let mut item = ItemFunction::take_kernel(&mut module, &Specialisation::default(), false);
    ferrocl_passes::promote(&mut item.function);
    ferrocl_passes::simplify(&mut item.function);
    has_waiting_loop(&item)
}

pub fn has_waiting_loop(item: &ItemFunction) -> bool {
    in_canonical_form(item).is_some_and(|(_, loops)| !loops.is_empty())
}

/// A copy of a function in canonical form, with its waiting loops, unless it plainly has none.
pub fn in_canonical_form(item: &ItemFunction) -> Option<(ItemFunction, Vec<WaitingLoop>)> {
    (synchronises(&item.function) && has_cycle(&item.function)).then(|| {
        let mut item = item.clone();
        vector::canonicalise(&mut item.function);
        let loops = waiting_loops(&item);
        (item, loops)
    })
}

fn waiting_loops(item: &ItemFunction) -> Vec<WaitingLoop> {
    let (nest, dependences) = (LoopNest::new(&item.function), Dependences::new(&item.function));
    let (loops, definitions) = (&nest.loops, &dependences.definitions);
    let retries: FxHashSet<Loop> = loops.all().filter(|&cycle| nest.is_retry(cycle)).collect();
    let sealed: FxHashSet<&Loop> = retries.iter().filter(|&&it| nest.is_sealed(it)).collect();
    let is_retry = |block| loops.of(block).is_some_and(|cycle| sealed.contains(&cycle));
    let used = used_observations(item, definitions, is_retry);
    let lock_step = std::cell::LazyCell::new(|| Analysis::in_lock_step(item));

    let examine = |cycle: Loop| {
        let (header, is_used) = (loops.header(cycle), |inst: &&Inst| results_in(inst, &used));
        let observations: Vec<&Inst> = nest.insts(cycle).filter(is_used).collect();
        if !nest.insts(cycle).any(|inst| inst.op == Op::Fence || may_observe(inst)) {
            return None;
        }
        let inside = |block| loops.contains(cycle, block);
        let steering = dependences.slice(vec![Criterion::Block(header)], inside);
        let acquires =
            !observations.is_empty() || nest.insts(cycle).any(|inst| inst.op == Op::Fence);
        let may_change = |inst: &Inst| match inst.op {
            _ if inst.op.is_pure() || item.reads_constant_memory(definitions, inst) => false,
            _ => acquires || is_observation(item, definitions, inst),
        };
        let is_steered = steering.iter().filter_map(|&it| definitions.inst(it)).any(may_change);
        if !(is_steered || acquires && dependences.is_endless(header)) {
            return None;
        }

        let is_invariant = nest.invariants(cycle);
        let is_work = |inst: &Inst| match inst.op {
            Op::Store(access) if !access.volatile => true,
            Op::Load(_) | Op::Store(_) | Op::Atomic(..) => !is_invariant(inst.args[0]),
            _ => false,
        };
        let accumulates = |param: &Value| {
            !steering.contains(param) && Step::of(&item.function, definitions, *param).is_none()
        };
        let works = nest.insts(cycle).any(is_work)
            || item.function.blocks[header].params.iter().any(accumulates);
        let tries_lock = |inst: &&Inst| claims(inst) && is_invariant(inst.args[0]);
        let parts_lanes = |&block: &Block| {
            let mut targets = item.function.blocks[block].terminator.successors();
            targets.any(|target| !inside(target)) && lock_step.flow.is_divergent(block)
        };
        let parts_lanes = || loops.blocks(cycle).iter().any(parts_lanes);
        let patience = match () {
            () if !works || observations.iter().any(tries_lock) => Patience::None,
            () if parts_lanes() => Patience::Some,
            () => Patience::Much,
        };
        // A lock that is released within the loop needs a second write.
        let is_write = |inst: &Inst| match inst.op {
            Op::Atomic(op, _) => op != AtomicOp::Load && !observations.contains(&inst),
            Op::Store(access) => access.volatile,
            _ => false,
        };
        // An attempt that differs from the last, as in a float sum, can succeed with nobody's help.
        let is_repeated = |inst: &&Inst| inst.args.iter().all(|&arg| is_invariant(arg));
        let is_queue = patience == Patience::None
            && observations.iter().all(is_repeated)
            && !nest.insts(cycle).any(is_write)
            && parts_lanes();
        let is_contended = patience == Patience::None || observations.into_iter().any(claims);
        Some(WaitingLoop { header, patience, is_contended, is_queue })
    };
    loops.all().filter(|cycle| !retries.contains(cycle)).filter_map(examine).collect()
}

fn results_in(inst: &Inst, values: &FxHashSet<Value>) -> bool {
    inst.results.iter().any(|result| values.contains(result))
}

/// Whether an instruction is one of the atomics with which locks are taken.
fn claims(inst: &Inst) -> bool {
    use AtomicOp::{And, CompareExchange, Exchange, Or};
    matches!(inst.op, Op::Atomic(CompareExchange | Exchange | Or | And, _))
}
