//! Turns slots into SSA values.

use cranelift_entity::SecondaryMap;
use ferrocl_ir::{Block, Cfg, Dominators, Function, Inst, Op, Scalar, Slot, SlotData, Type, Value};

use crate::ssa::{Router, Variable};
use crate::{Replacements, remove_unreachable_blocks};

#[derive(Clone, Copy, Default, PartialEq)]
enum Usage {
    #[default]
    None,
    Whole(Type),
    Escapes,
}

/// Replaces each slot whose address is only loaded and stored, with one type, by values. A load
/// that no store reaches gives zero. The slots keep their indices, with size zero.
pub fn promote(function: &mut Function) {
    if function.slots.is_empty() {
        return;
    }
    let cfg = remove_unreachable_blocks(function);
    // A promoted pointer may have been all that made another slot escape.
    while promote_once(function, &cfg).iter().any(|ty| ty.scalar == Scalar::Ptr) {}
}

/// The type that an instruction plainly loads from, or stores to, its first operand.
fn accessed_type(function: &Function, inst: &Inst) -> Option<Type> {
    match inst.op {
        Op::Load(access) if !access.volatile => Some(function.ty(inst.result())),
        Op::Store(access) if !access.volatile => Some(function.ty(inst.args[1])),
        _ => None,
    }
}

fn usages(
    function: &Function,
    slot_of: &SecondaryMap<Value, Option<Slot>>,
) -> SecondaryMap<Slot, Usage> {
    let mut usages = SecondaryMap::new();
    let mut note = |value: Value, ty: Option<Type>| {
        let Some(slot) = slot_of[value] else { return };
        let fitting = ty.filter(|ty| u64::from(ty.bytes()) <= function.slots[slot].size);
        let usage = fitting.map_or(Usage::Escapes, Usage::Whole);
        usages[slot] =
            if [Usage::None, usage].contains(&usages[slot]) { usage } else { Usage::Escapes };
    };
    for data in function.blocks.values() {
        for inst in &data.insts {
            let mut ty = accessed_type(function, inst);
            inst.args.iter().for_each(|&arg| note(arg, ty.take()));
        }
        data.terminator.uses().for_each(|value| note(value, None));
    }
    usages
}

/// Returns the types of the slots that it promoted.
fn promote_once(function: &mut Function, cfg: &Cfg) -> Vec<Type> {
    let mut slot_of = SecondaryMap::new();
    for inst in function.insts() {
        if let Op::SlotAddress(slot) = inst.op {
            slot_of[inst.result()] = Some(slot);
        }
    }
    let usages = usages(function, &slot_of);
    let promoted =
        |address| slot_of[address].filter(|&slot| matches!(usages[slot], Usage::Whole(_)));

    let mut stores = SecondaryMap::<Slot, Vec<(Block, Value)>>::new();
    let mut open_loads = SecondaryMap::<Slot, Vec<(Block, Value)>>::new();
    let mut replacements = Replacements::default();
    for (block, data) in &mut function.blocks {
        data.insts.retain(|inst| {
            let slot = match inst.op {
                Op::SlotAddress(_) => return promoted(inst.result()).is_none(),
                Op::Load(_) | Op::Store(_) => promoted(inst.args[0]),
                _ => None,
            };
            let Some(slot) = slot else { return true };
            let earlier = stores[slot].last_mut().filter(|(at, _)| *at == block);
            match (&inst.op, earlier) {
                (Op::Load(_), Some((_, value))) => replacements.insert(inst.result(), *value),
                (Op::Load(_), None) => open_loads[slot].push((block, inst.result())),
                (_, Some((_, value))) => *value = inst.args[1],
                (_, None) => stores[slot].push((block, inst.args[1])),
            }
            false
        });
    }

    let dominators = std::cell::LazyCell::new(|| Dominators::new(cfg));
    let mut router = None;
    let mut types = Vec::new();
    for (slot, &usage) in usages.iter() {
        let Usage::Whole(ty) = usage else { continue };
        types.push(ty);
        function.slots[slot] = SlotData { size: 0, align: 1 };
        let loads = &open_loads[slot];
        if !loads.is_empty() {
            let router = router.get_or_insert_with(|| Router::new(function, cfg, &dominators));
            let definitions = std::mem::take(&mut stores[slot]);
            let variable = Variable { ty, definitions, gates: Vec::new() };
            let values = router.route(function, &variable, loads.iter().map(|&(block, _)| block));
            loads.iter().zip(values).for_each(|(&(_, old), new)| replacements.insert(old, new));
        }
    }
    replacements.apply(function);
    types
}
