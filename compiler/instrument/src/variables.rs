//! A function's private variables, as the source has them: their names, and which start unset.

use cranelift_entity::SecondaryMap;
use ferrocl_ir::abi::VARIABLE_PREFIX;
use ferrocl_ir::{Block, Dominators, Function, Inst, Op, Slot, Value};

use crate::emit::{Mark, rewrite};

pub type SlotNames = SecondaryMap<Slot, String>;

/// The slot of each value that is a slot's address.
fn slots(function: &Function) -> SecondaryMap<Value, Option<Slot>> {
    let mut slots = SecondaryMap::new();
    for inst in function.insts() {
        if let Op::SlotAddress(slot) = inst.op {
            slots[inst.result()] = Some(slot);
        }
    }
    slots
}

/// Removes the calls that name slots, which would keep those in memory.
pub fn take_names(function: &mut Function) -> SlotNames {
    let (mut names, slots) = (SlotNames::new(), slots(function));
    for data in function.blocks.values_mut() {
        data.insts.retain(|inst| {
            let Op::Call(key) = &inst.op else { return true };
            let Some(name) = key.strip_prefix(VARIABLE_PREFIX) else { return true };
            if let Some(slot) = inst.args.first().and_then(|&address| slots[address]) {
                names[slot] = name.to_owned();
            }
            false
        });
    }
    names
}

/// Puts a call after the address of each slot that `call` gives one for.
fn mark_slots(function: &mut Function, call: impl Fn(Slot) -> Option<Op>) {
    rewrite(function, |builder, inst| {
        let slot = if let Op::SlotAddress(slot) = inst.op { Some(slot) } else { None };
        let marked = slot.and_then(&call).map(|op| (op, inst.result()));
        builder.push(inst);
        marked.into_iter().for_each(|(op, address)| builder.effect(op, &[address]));
    });
}

/// Names the slots that are left by calls again, which follow them through inlining and renumbering.
pub fn put_names(function: &mut Function, names: &SlotNames) {
    mark_slots(function, |slot| {
        (!names[slot].is_empty())
            .then(|| Op::Call(format!("{VARIABLE_PREFIX}{}", names[slot]).into()))
    });
}

/// How many bytes an instruction writes at its first operand. Three lanes count with their padding.
fn written_bytes(function: &Function, inst: &Inst) -> u64 {
    match inst.op {
        Op::Store(_) => function.ty(inst.args[1]).bytes().next_power_of_two().into(),
        Op::Copy(_) | Op::Fill(_) => function.bits(inst.args[2]).unwrap_or(0),
        _ => 0,
    }
}

/// Marks each slot as unset, unless it is written whole before anything else is done with it.
/// The function is as clang wrote it, so it takes the address of each slot once, at its start.
pub fn mark_unset(function: &mut Function) {
    let cfg = ferrocl_passes::remove_unreachable_blocks(function);
    let (dominators, slots) = (Dominators::new(&cfg), slots(function));
    let mut initialised = SecondaryMap::<Slot, Option<Block>>::new();
    let mut is_unset = SecondaryMap::<Slot, bool>::new();
    for &block in cfg.order() {
        for inst in &function.blocks[block].insts {
            for (position, &arg) in inst.args.iter().enumerate() {
                let Some(slot) = slots[arg] else { continue };
                if position == 0 && written_bytes(function, inst) >= function.slots[slot].size {
                    initialised[slot].get_or_insert(block);
                } else if !initialised[slot].is_some_and(|first| dominators.dominates(first, block))
                {
                    is_unset[slot] = true;
                }
            }
        }
    }
    mark_slots(function, |slot| is_unset[slot].then(|| Mark::Unset.op()));
}
