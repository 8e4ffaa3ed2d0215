//! The reads by which a work-item can learn what others have done without a barrier.
//!
//! These *observations* are atomic operations, volatile loads and operations on pipes. Only after
//! one of them, or a fence, may a plain load see a value that has changed since the last barrier.

use ferrocl_ir::{AtomicOp, Block, Function, Inst, Op, Value};
use rustc_hash::FxHashSet;

use crate::definitions::Definitions;
use crate::item::{Input, ItemFunction};
use crate::traits::is_alarm;

const PIPE_PREFIX: &str = "__ferrocl_host_pipe_";

/// Whether an instruction is an observation, unless it reads private memory.
pub fn may_observe(inst: &Inst) -> bool {
    match &inst.op {
        Op::Load(access) => access.volatile,
        Op::Call(name) => name.starts_with(PIPE_PREFIX) && !inst.results.is_empty(),
        op => matches!(op, Op::Atomic(..)) && !inst.results.is_empty(),
    }
}

/// Whether all that an instruction can reach through its first operand is private memory.
fn is_private(definitions: &Definitions, inst: &Inst, is_arena: impl Fn(Value) -> bool) -> bool {
    let is_own = |&root: &Value| match definitions.inst(root) {
        Some(inst) => matches!(inst.op, Op::SlotAddress(_)),
        None => is_arena(root),
    };
    matches!(inst.op, Op::Load(_)) && definitions.roots(inst.args[0]).iter().all(is_own)
}

pub fn is_observation(item: &ItemFunction, definitions: &Definitions, inst: &Inst) -> bool {
    let is_arena = |root| item.input_of(root) == Some(Input::Private);
    may_observe(inst) && !is_private(definitions, inst, is_arena)
}

/// Whether a function itself has an observation or a fence. Where work-items may be stopped, such a
/// function is inlined, so that the analyses of the kernel's own function see them all.
pub fn synchronises(function: &Function) -> bool {
    let definitions = std::cell::LazyCell::new(|| Definitions::new(function));
    function.insts().any(|inst| {
        inst.op == Op::Fence || (may_observe(inst) && !is_private(&definitions, inst, |_| false))
    })
}

/// The results of the observations that make a difference to what the work-item does.
///
/// That leaves out an atomic whose result is dropped, and checked mode's look at whether the kernel
/// must stop. In the blocks for which `is_retry` holds, branches and compare-exchanges do not count either.
pub fn used_observations(
    item: &ItemFunction,
    definitions: &Definitions,
    is_retry: impl Fn(Block) -> bool,
) -> FxHashSet<Value> {
    let (function, mut work) = (&item.function, Vec::<Value>::new());
    if !function.insts().any(may_observe) {
        return FxHashSet::default();
    }
    for (block, data) in &function.blocks {
        let is_retry = is_retry(block);
        let acts = |inst: &&Inst| match inst.op {
            Op::Atomic(AtomicOp::CompareExchange, _) => !is_retry,
            _ => !inst.op.is_pure(),
        };
        work.extend(data.insts.iter().filter(acts).flat_map(|inst| &inst.args));
        if !is_retry && !data.terminator.successors().any(|it| is_alarm(&function.blocks[it])) {
            work.extend(data.terminator.operands());
        }
    }
    let (mut seen, mut used) = (FxHashSet::default(), FxHashSet::default());
    while let Some(value) = work.pop() {
        match definitions.inst(value) {
            _ if !seen.insert(value) => {}
            Some(inst) if is_observation(item, definitions, inst) => {
                used.insert(value);
            }
            Some(inst) => work.extend(&inst.args),
            None => work.extend(definitions.incoming(value)),
        }
    }
    used
}
