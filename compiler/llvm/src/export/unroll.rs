//! Finds the loops whose complete unrolling could turn a private array into registers.

use ferrocl_ir::{Block, Function, Inst, Op, Value};
use rustc_hash::{FxHashMap, FxHashSet};

/// A larger array would be spilled for the most part.
const MAX_SLOT_BYTES: u64 = 512;

/// The latches of each loop whose parameters lead to an index into a small slot. `order` holds the
/// reachable blocks in reverse post-order.
pub(super) fn loops_that_index_slots(function: &Function, order: &[Block]) -> Vec<Vec<Block>> {
    if function.slots.is_empty() {
        return Vec::new();
    }
    let mut definitions: FxHashMap<Value, &Inst> = FxHashMap::default();
    let mut addresses = FxHashSet::default();
    let mut pending = Vec::new();
    for inst in order.iter().flat_map(|&block| &function.blocks[block].insts) {
        match inst.op {
            Op::SlotAddress(slot) if function.slots[slot].size <= MAX_SLOT_BYTES => {
                addresses.insert(inst.result());
            }
            Op::Offset { .. } if addresses.contains(&inst.args[0]) => {
                addresses.insert(inst.result());
                pending.push(inst.args[1]);
            }
            _ if inst.op.is_pure() => _ = definitions.insert(inst.result(), inst),
            _ => {}
        }
    }
    // A pointer that walks along an array is an index too.
    for edge in order.iter().flat_map(|&block| function.blocks[block].terminator.edges()) {
        let passed = function.blocks[edge.target].params.iter().zip(&edge.args);
        pending.extend(passed.filter(|(_, arg)| addresses.contains(arg)).map(|(param, _)| param));
    }
    let mut indices = FxHashSet::default();
    while let Some(value) = pending.pop() {
        if indices.insert(value) {
            pending.extend(definitions.get(&value).into_iter().flat_map(|inst| &inst.args));
        }
    }

    let mut latches: FxHashMap<Block, Vec<Block>> = FxHashMap::default();
    for &block in order {
        if function.blocks[block].params.iter().any(|param| indices.contains(param)) {
            latches.insert(block, Vec::new());
        }
        for header in function.blocks[block].terminator.successors() {
            latches.entry(header).and_modify(|latches| latches.push(block));
        }
    }
    latches.into_values().filter(|latches| !latches.is_empty()).collect()
}
