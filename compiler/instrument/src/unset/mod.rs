//! Follows the values of private variables that nothing has set, and marks where one decides a
//! branch, an address or a result. Copying such a value or computing with it is no fault yet.
//!
//! The method is MemorySanitizer's (Stepanov and Serebryany 2015). A value's *shadow* has a bit set
//! for each of its bits that is unset, and a slot has a shadow slot. Only what an unset variable can
//! reach gets one, and most shadows fold to zero once the slots are promoted.

mod flow;
mod rules;

use cranelift_entity::SecondaryMap;
use ferrocl_ir::{Access, Builder, Function, Inst, Op, Slot, Space, Type, Value};
use ferrocl_vectoriser::Definitions;
use flow::{CallKind, Flow, call_kind};
use rules::{has_unset, result_shadow, shadow_type};
use rustc_hash::FxHashMap;

use crate::emit::{Mark, prepend, rewrite, word};
use crate::variables::SlotNames;
use crate::{Fault, faults};

const ALL_LANES: std::ops::Range<u16> = 0..u16::MAX;

struct Shadows {
    flow: Flow,
    slots: SecondaryMap<Slot, Option<Slot>>,
    values: SecondaryMap<Value, Option<Value>>,
    /// For a pointer into a slot, the pointer to the same byte of its shadow.
    pointers: SecondaryMap<Value, Option<Value>>,
    /// Where each address that is stored to leads, if that is surely not private memory.
    spaces: FxHashMap<Value, Space>,
}

/// Replaces the marks of unset slots, and gives [`Plan::unset`](crate::Plan::unset). `space` tells
/// the address space of a parameter, or of the result of an operation that makes an address.
pub fn follow(
    function: &mut Function,
    names: &mut SlotNames,
    space: impl Fn(Value, Option<&Op>) -> Option<Space>,
) -> Vec<String> {
    if !function.insts().any(|inst| Mark::Unset.is(inst)) {
        return Vec::new();
    }
    let cfg = ferrocl_passes::remove_unreachable_blocks(function);
    let definitions = Definitions::new(function);
    let flow = Flow::new(function, &definitions, names);
    let stores =
        function.insts().filter(|it| matches!(it.op, Op::Store(_)) && flow.values[it.args[1]] != 0);
    let spaces = stores.filter_map(|store| {
        let roots = definitions.roots(store.args[0]);
        let mut spaces =
            roots.iter().map(|&it| space(it, definitions.inst(it).map(|inst| &inst.op)));
        let first = spaces.next()??;
        spaces.all(|other| other == Some(first)).then_some((store.args[0], first))
    });
    let spaces = spaces.collect();
    let (slots, values, pointers) = (SecondaryMap::new(), SecondaryMap::new(), SecondaryMap::new());
    let mut shadows = Shadows { flow, slots, values, pointers, spaces };

    for slot in function.slots.keys().filter(|&slot| shadows.flow.slots[slot] != 0) {
        let shadow = function.slots.push(function.slots[slot]);
        (shadows.slots[slot], names[shadow]) = (Some(shadow), names[slot].clone());
    }
    let params =
        SecondaryMap::from_iter(function.blocks.iter().map(|(at, it)| (at, it.params.clone())));
    for &block in &cfg.order()[1..] {
        for &param in &params[block] {
            let ty = shadow_type(function.ty(param));
            shadows.values[param] =
                (shadows.flow.values[param] != 0).then(|| function.add_param(block, ty));
            shadows.pointers[param] =
                shadows.flow.homes[param].map(|_| function.add_param(block, Type::PTR));
        }
    }
    rewrite(function, |builder, inst| shadows.follow(builder, inst));
    for &block in cfg.order() {
        let mut terminator = std::mem::take(&mut function.blocks[block].terminator);
        let location = function.blocks[block].location;
        let builder = &mut Builder { function, block, location };
        for &decider in terminator.operands() {
            shadows.require(builder, decider, ALL_LANES, Fault::UnsetBranch);
        }
        for edge in terminator.edges_mut() {
            for (position, &param) in params[edge.target].iter().enumerate() {
                let arg = edge.args[position];
                edge.args.extend(shadows.values[param].map(|_| shadows.of(builder, arg)));
                edge.args.extend(shadows.pointers[param].and(shadows.pointers[arg]));
            }
        }
        builder.terminate(terminator);
    }
    prepend(function, function.entry(), |builder| {
        shadows.slots.values().flatten().for_each(|&shadow| fill(builder, shadow, 0));
    });
    shadows.flow.names
}

/// Gives every byte of a slot one value. A slot of a scalar's size gets a plain store, so that it
/// can still be promoted.
fn fill(builder: &mut Builder, slot: Slot, byte: u8) {
    let (data, address) = (builder.function.slots[slot], builder.slot_address(slot));
    let access = Access::aligned(data.align);
    match [Type::I8, Type::I16, Type::I32, Type::I64]
        .into_iter()
        .find(|ty| u64::from(ty.bytes()) == data.size)
    {
        Some(ty) => {
            let bits = builder.constant(ty, u64::from_le_bytes([byte; 8]));
            builder.effect(Op::Store(access), &[address, bits]);
        }
        None => {
            let (byte, bytes) = (builder.constant(Type::I8, byte.into()), word(builder, data.size));
            builder.effect(Op::Fill(access), &[address, byte, bytes]);
        }
    }
}

impl Shadows {
    fn of(&self, builder: &mut Builder, value: Value) -> Value {
        self.values[value].unwrap_or_else(|| builder.constant(shadow_type(builder.ty(value)), 0))
    }

    /// Marks a fault for the case that one of some lanes of a value is unset.
    fn require(
        &self,
        builder: &mut Builder,
        value: Value,
        lanes: std::ops::Range<u16>,
        fault: Fault,
    ) {
        if let Some(shadow) = self.values[value] {
            let is_unset = has_unset(builder, shadow, lanes);
            let variables = word(builder, self.flow.values[value]);
            faults::mark(builder, is_unset, fault, 0, [variables; 2]);
        }
    }

    fn follow(&mut self, builder: &mut Builder, inst: Inst) {
        if Mark::Unset.is(&inst) {
            let shadow = self.flow.homes[inst.args[0]].and_then(|slot| self.slots[slot]);
            return shadow.into_iter().for_each(|shadow| fill(builder, shadow, u8::MAX));
        }
        self.check_operands(builder, &inst);
        builder.push(inst.clone());
        let pointer = |at: usize| self.pointers[inst.args[at]];
        let plain = |access: &Access| Access::aligned(access.align);
        match (&inst.op, inst.args.first().and_then(|_| pointer(0))) {
            (Op::Load(access), Some(from)) => {
                let ty = shadow_type(builder.ty(inst.result()));
                self.values[inst.result()] =
                    Some(builder.value(Op::Load(plain(access)), &[from], ty));
            }
            (Op::Store(access), Some(to)) => {
                let shadow = self.of(builder, inst.args[1]);
                builder.effect(Op::Store(plain(access)), &[to, shadow]);
            }
            (Op::Store(_), None) => self.store_elsewhere(builder, inst.args[0], inst.args[1]),
            (Op::Copy(access), Some(to)) if let Some(from) = pointer(1) => {
                builder.effect(Op::Copy(plain(access)), &[to, from, inst.args[2]]);
            }
            (Op::Copy(access) | Op::Fill(access), Some(to)) => {
                let byte = self.values[inst.args[1]].filter(|_| matches!(inst.op, Op::Fill(_)));
                let byte = byte.unwrap_or_else(|| builder.constant(Type::I8, 0));
                builder.effect(Op::Fill(plain(access)), &[to, byte, inst.args[2]]);
            }
            _ => inst.results.iter().for_each(|&result| self.compute(builder, &inst, result)),
        }
    }

    fn compute(&mut self, builder: &mut Builder, inst: &Inst, result: Value) {
        if self.flow.values[result] != 0 {
            let shadows = Vec::from_iter(inst.args.iter().map(|&arg| self.of(builder, arg)));
            let ty = shadow_type(builder.ty(result));
            self.values[result] = Some(result_shadow(builder, inst, &shadows, ty));
        }
        if let Some(shadow) = self.flow.homes[result].and_then(|slot| self.slots[slot]) {
            let args =
                Vec::from_iter(inst.args.iter().map(|&arg| self.pointers[arg].unwrap_or(arg)));
            let op = if args.is_empty() { Op::SlotAddress(shadow) } else { inst.op.clone() };
            self.pointers[result] = Some(builder.value(op, &args, Type::PTR));
        }
    }

    fn check_operands(&self, builder: &mut Builder, inst: &Inst) {
        let (addresses, results) = match (&inst.op, call_kind(inst)) {
            (Op::Load(_) | Op::Store(_), _) => (&inst.args[..1], &[][..]),
            (Op::Copy(_), _) => (&inst.args[..], &[][..]),
            (Op::Fill(_), _) => (&[inst.args[0], inst.args[2]][..], &[][..]),
            (Op::Atomic(_), _) => inst.args.split_at(1),
            (_, CallKind::Uses) => (&[][..], &inst.args[..]),
            (_, CallKind::Image) => {
                // A fourth coordinate is never used, and the image may have one channel alone.
                let (coordinates, colour) =
                    inst.args.split_at(inst.args.len() - usize::from(inst.results.is_empty()));
                coordinates
                    .iter()
                    .for_each(|&it| self.require(builder, it, 0..3, Fault::UnsetAddress));
                return colour
                    .iter()
                    .for_each(|&it| self.require(builder, it, 0..1, Fault::UnsetResult));
            }
            _ => return,
        };
        addresses.iter().for_each(|&it| self.require(builder, it, ALL_LANES, Fault::UnsetAddress));
        results.iter().for_each(|&it| self.require(builder, it, ALL_LANES, Fault::UnsetResult));
    }

    /// Global memory holds results. For local memory the host keeps track of what is unset.
    fn store_elsewhere(&self, builder: &mut Builder, address: Value, value: Value) {
        match self.spaces.get(&address).zip(self.values[value]) {
            Some((Space::Global, _)) => self.require(builder, value, ALL_LANES, Fault::UnsetResult),
            Some((Space::Local, shadow)) => {
                let (ty, variables) = (builder.ty(value), word(builder, self.flow.values[value]));
                for lane in 0..ty.lanes {
                    let (is_unset, bytes) =
                        (has_unset(builder, shadow, lane..lane + 1), ty.scalar.bytes());
                    let address = builder.offset_bytes(address, i64::from(lane) * i64::from(bytes));
                    faults::mark(
                        builder,
                        is_unset,
                        Fault::UnsetInLocalMemory,
                        bytes,
                        [variables, address],
                    );
                }
            }
            _ => {}
        }
    }
}
