//! Removes the writes to slots that nothing reads.
//!
//! When LLVM takes a struct apart, its padding is left over as small slots. Each copy of the struct
//! then fills one of those byte by byte.

use cranelift_entity::SecondaryMap;
use ferrocl_ir::{Cfg, Function, Inst, Op, Slot, SlotData, Value};

use crate::{remove_dead_code, remove_unreachable_blocks};

/// The slots keep their indices, with size zero.
pub fn drop_unread_slots(function: &mut Function) {
    if function.slots.is_empty() {
        return;
    }
    let cfg = remove_unreachable_blocks(function);
    let slot_of = pointers_into_slots(function, &cfg);
    let is_read = read_slots(function, &slot_of);
    let is_idle =
        |inst: &Inst| is_write(inst) && slot_of[inst.args[0]].is_some_and(|it| !is_read[it]);
    function.blocks.values_mut().for_each(|data| data.insts.retain(|inst| !is_idle(inst)));
    for (_, data) in function.slots.iter_mut().filter(|&(slot, _)| !is_read[slot]) {
        *data = SlotData { size: 0, align: 1 };
    }
    remove_dead_code(function);
}

/// Whether all that an instruction does with its first operand is to write there.
fn is_write(inst: &Inst) -> bool {
    matches!(inst.op, Op::Store(access) | Op::Copy(access) | Op::Fill(access) if !access.volatile)
}

fn pointers_into_slots(function: &Function, cfg: &Cfg) -> SecondaryMap<Value, Option<Slot>> {
    let mut slot_of = SecondaryMap::new();
    for inst in cfg.order().iter().flat_map(|&block| &function.blocks[block].insts) {
        match inst.op {
            Op::SlotAddress(slot) => slot_of[inst.result()] = Some(slot),
            Op::Offset { .. } => slot_of[inst.result()] = slot_of[inst.args[0]],
            _ => {}
        }
    }
    slot_of
}

/// A slot whose address goes anywhere counts as read. One that is only copied to other slots is read
/// if one of those is.
fn read_slots(
    function: &Function,
    slot_of: &SecondaryMap<Value, Option<Slot>>,
) -> SecondaryMap<Slot, bool> {
    let (mut pending, mut sources) = (Vec::new(), SecondaryMap::<Slot, Vec<Slot>>::new());
    for data in function.blocks.values() {
        for inst in data.insts.iter().filter(|inst| !matches!(inst.op, Op::Offset { .. })) {
            let used = inst.args[is_write(inst).into()..].iter().filter_map(|&arg| slot_of[arg]);
            match inst.op {
                Op::Copy(_)
                    if is_write(inst)
                        && let Some(to) = slot_of[inst.args[0]] =>
                {
                    sources[to].extend(used)
                }
                _ => pending.extend(used),
            }
        }
        pending.extend(data.terminator.uses().filter_map(|value| slot_of[value]));
    }
    let mut is_read = SecondaryMap::<Slot, bool>::new();
    while let Some(slot) = pending.pop() {
        if !std::mem::replace(&mut is_read[slot], true) {
            pending.extend(&sources[slot]);
        }
    }
    is_read
}
