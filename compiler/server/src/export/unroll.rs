//! Finds the loops whose complete unrolling could turn a private array into registers.

use std::collections::BTreeMap;

use ferrocl_ir::{Block, Function, Inst, Op, Slot, Value};
use ferrocl_passes::{Cfg, Dominators, Loop, Loops};
use rustc_hash::{FxHashMap, FxHashSet};

/// A larger array would be spilled for the most part.
const MAX_SLOT_BYTES: u64 = 512;

/// How a function uses its small slots.
#[derive(Default)]
struct Uses<'f> {
    pure: FxHashMap<Value, &'f Inst>,
    /// The slot that each address points into.
    addresses: FxHashMap<Value, Slot>,
    /// The slot that each value was loaded from.
    loaded: FxHashMap<Value, Slot>,
    indices: BTreeMap<Slot, Vec<Value>>,
    /// What the edges pass for each parameter of a block.
    incoming: FxHashMap<Value, Vec<Value>>,
}

impl<'f> Uses<'f> {
    fn of(function: &'f Function, order: &[Block]) -> Self {
        let mut uses = Self::default();
        for inst in order.iter().flat_map(|&block| &function.blocks[block].insts) {
            match (&inst.op, inst.args.first().and_then(|arg| uses.addresses.get(arg).copied())) {
                (&Op::SlotAddress(slot), _) if function.slots[slot].size <= MAX_SLOT_BYTES => {
                    uses.addresses.insert(inst.result(), slot);
                }
                (Op::Offset { .. }, Some(slot)) => {
                    uses.addresses.insert(inst.result(), slot);
                    uses.indices.entry(slot).or_default().push(inst.args[1]);
                }
                (Op::Load(_), Some(slot)) => _ = uses.loaded.insert(inst.result(), slot),
                (op, _) if op.is_pure() => _ = uses.pure.insert(inst.result(), inst),
                _ => {}
            }
        }
        // A pointer that walks along an array is an index too.
        for edge in order.iter().flat_map(|&block| function.blocks[block].terminator.edges()) {
            for (&param, arg) in function.blocks[edge.target].params.iter().zip(&edge.args) {
                uses.incoming.entry(param).or_default().push(*arg);
                if let Some(&slot) = uses.addresses.get(arg) {
                    uses.indices.entry(slot).or_default().push(param);
                }
            }
        }
        uses
    }

    /// Some values, and all that pure instructions compute them from.
    fn sources(&self, mut pending: Vec<Value>) -> FxHashSet<Value> {
        let mut sources = FxHashSet::default();
        while let Some(value) = pending.pop() {
            if sources.insert(value) {
                pending.extend(self.pure.get(&value).into_iter().flat_map(|inst| &inst.args));
            }
        }
        sources
    }

    /// Whether a loop goes on until it finds something in a slot, as an insertion sort does.
    fn searches(&self, function: &Function, loops: &Loops, cycle: Loop, slot: Slot) -> bool {
        let terminators = loops.blocks(cycle).iter().map(|&it| &function.blocks[it].terminator);
        let exits = terminators.filter(|it| it.successors().any(|to| !loops.contains(cycle, to)));
        let mut conditions: Vec<Value> = exits.flat_map(|it| it.operands()).copied().collect();
        // The operands of `&&` meet in a block's parameter, and a flag goes round the loop in one.
        let params = loops.blocks(cycle).iter().flat_map(|&it| &function.blocks[it].params);
        let mut params: FxHashSet<Value> = params.copied().collect();
        while !conditions.is_empty() {
            let sources = self.sources(std::mem::take(&mut conditions));
            if sources.iter().any(|value| self.loaded.get(value) == Some(&slot)) {
                return true;
            }
            let reached = sources.iter().filter(|value| params.remove(value));
            conditions.extend(reached.flat_map(|param| &self.incoming[param]));
        }
        false
    }

    /// Whether a loop moves its variable on in some passes only, as the end of a list. Unrolling
    /// then makes no constant of it.
    fn is_irregular(&self, variable: Value) -> bool {
        let (mut pending, mut seen) = (self.incoming[&variable].clone(), FxHashSet::default());
        while let Some(value) = pending.pop() {
            if value == variable {
                return true;
            }
            pending.extend(
                self.incoming.get(&value).filter(|_| seen.insert(value)).into_iter().flatten(),
            );
        }
        false
    }
}

/// The latches of each loop whose parameters lead to an index into a small slot. A slot that some
/// loop searches or appends to is left out: it would stay in memory, and the code would only grow.
pub(super) fn loops_that_index_slots(function: &Function, cfg: &Cfg) -> Vec<Vec<Block>> {
    let uses = Uses::of(function, cfg.order());
    if uses.indices.is_empty() {
        return Vec::new();
    }
    let loops = Loops::new(function, cfg, &Dominators::new(cfg));
    let owners: FxHashMap<Value, Loop> = loops
        .all()
        .flat_map(|cycle| {
            function.blocks[loops.header(cycle)].params.iter().map(move |&param| (param, cycle))
        })
        .collect();
    let mut wanted = FxHashSet::default();
    for (&slot, indices) in &uses.indices {
        let sources = uses.sources(indices.clone());
        let cycles: FxHashSet<Loop> =
            sources.iter().filter_map(|value| owners.get(value)).copied().collect();
        let is_list = sources.iter().any(|it| owners.contains_key(it) && uses.is_irregular(*it));
        if !is_list && !cycles.iter().any(|&cycle| uses.searches(function, &loops, cycle, slot)) {
            wanted.extend(cycles);
        }
    }
    let latches = |cycle: Loop| {
        let before = cfg.predecessors(loops.header(cycle)).iter().copied();
        before.filter(|&block| loops.contains(cycle, block)).collect()
    };
    // Each copy of a barrier would start a region of its own, and an array that lives across
    // barriers is in memory anyway.
    let has_barrier =
        |block: &Block| function.blocks[*block].insts.iter().any(|it| it.op == Op::Barrier);
    wanted.retain(|&cycle| !loops.blocks(cycle).iter().any(has_barrier));
    wanted.into_iter().map(latches).collect()
}
