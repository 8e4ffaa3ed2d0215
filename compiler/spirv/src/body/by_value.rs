//! Lets a kernel read the structs among its arguments where they are.

use std::collections::BTreeMap;

use ferrocl_ir::{Function, Inst, Op, SlotData, Value};
use rustc_hash::FxHashMap;

/// Removes the private copies of `ByVal` parameters that the kernel only reads. The first
/// `prologue` instructions make the copies. The originals never change while the kernel runs.
pub fn drop_unchanged_copies(function: &mut Function, prologue: usize) {
    let entry = function.entry();
    let is_copy = |inst: &&Inst| matches!(inst.op, Op::Copy(_));
    let copies = function.blocks[entry].insts[..prologue].iter().filter(is_copy);
    let mut originals: FxHashMap<Value, Value> =
        copies.map(|inst| (inst.args[0], inst.args[1])).collect();
    if originals.is_empty() {
        return;
    }
    // A value is made after its operands, so the order of this map puts each base first.
    let offsets = function.insts().filter(|inst| matches!(inst.op, Op::Offset { .. }));
    let bases: BTreeMap<Value, Value> = offsets.map(|it| (it.result(), it.args[0])).collect();
    let mut copy_of: FxHashMap<Value, Value> = originals.keys().map(|&it| (it, it)).collect();
    for (address, base) in bases {
        copy_of.extend(copy_of.get(&base).map(|&copy| (address, copy)));
    }
    for (block, data) in &function.blocks {
        let code = data.insts.iter().skip(if block == entry { prologue } else { 0 });
        let other_uses = code.flat_map(|inst| {
            let reading = match inst.op {
                Op::Load(_) | Op::Offset { .. } => Some(0),
                Op::Copy(_) => Some(1),
                _ => None,
            };
            inst.args.iter().zip(0..).filter(move |&(_, at)| Some(at) != reading).map(|it| *it.0)
        });
        for copy in other_uses.chain(data.terminator.uses()).filter_map(|it| copy_of.get(&it)) {
            originals.remove(copy);
        }
    }
    function.blocks[entry].insts.retain(|inst| match inst.op {
        Op::SlotAddress(slot) if originals.contains_key(&inst.result()) => {
            function.slots[slot] = SlotData { size: 0, align: 1 };
            false
        }
        Op::Copy(_) => !originals.contains_key(&inst.args[0]),
        _ => true,
    });
    function.replace_uses(|value| originals.get(&value).copied().unwrap_or(value));
}
