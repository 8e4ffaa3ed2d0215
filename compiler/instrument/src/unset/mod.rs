//! Follows the values that come from unset private variables or from unwritten memory, and marks
//! where one decides a branch, an address or a result. Copying such a value or computing with it is no
//! fault yet.
//!
//! The method is MemorySanitizer's (Stepanov and Serebryany 2015). A value's *shadow* says which of its
//! bits are unset, and a slot has a shadow slot. For local and global memory the host keeps that state.
//! Only what an unset value can reach gets a shadow.

mod flow;
mod rules;
mod uses;

use std::ops::Range;

use cranelift_entity::SecondaryMap;
use ferrocl_ir::{
    Access, AtomicOp, BinaryOp, Builder, Conversion, Function, Inst, Op, Slot, Space, Type, Value,
};
use ferrocl_vectoriser::Definitions;
use flow::{CallKind, Flow, Origins, call_kind};
use rules::{bits_type, from_bits, result_shadow, spoil, to_bits};
pub use rules::{from_byte_mask, shadow_type};
use rustc_hash::FxHashSet;
use uses::Suspect;
pub use uses::lower;

use crate::Fate;
use crate::emit::{Mark, prepend, rewrite, word};
use crate::variables::SlotNames;

const ALL_LANES: Range<u16> = 0..u16::MAX;

struct Shadows {
    flow: Flow,
    slots: SecondaryMap<Slot, Option<Slot>>,
    values: SecondaryMap<Value, Option<Value>>,
    /// For a pointer into a slot, the pointer to the same byte of its shadow.
    pointers: SecondaryMap<Value, Option<Value>>,
    /// The values that are loaded from global memory, and are as they were there.
    loaded: FxHashSet<Value>,
}

/// Replaces the marks of unset slots, and gives [`Plan::unset`](crate::Plan::unset). `space` tells
/// the address space of a parameter, a constant, or the result of an operation that makes an address.
pub fn follow(
    function: &mut Function,
    names: &mut SlotNames,
    space: impl Fn(Value, Option<&Op>) -> Option<Space>,
) -> Vec<String> {
    let cfg = ferrocl_passes::remove_unreachable_blocks(function);
    let flow = Flow::new(function, &Definitions::new(function), names, space);
    let (slots, values, pointers) = (SecondaryMap::new(), SecondaryMap::new(), SecondaryMap::new());
    let mut shadows = Shadows { flow, slots, values, pointers, loaded: FxHashSet::default() };

    for slot in function.slots.keys().filter(|&slot| !shadows.flow.slots[slot].is_empty()) {
        let shadow = function.slots.push(function.slots[slot]);
        (shadows.slots[slot], names[shadow]) = (Some(shadow), names[slot].clone());
    }
    let params =
        SecondaryMap::from_iter(function.blocks.iter().map(|(at, it)| (at, it.params.clone())));
    for &block in &cfg.order()[1..] {
        for &param in &params[block] {
            let ty = shadow_type(function.ty(param));
            shadows.values[param] =
                (!shadows.flow.values[param].is_empty()).then(|| function.add_param(block, ty));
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
            shadows.require(builder, decider, ALL_LANES, Fate::Branch);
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

    fn suspect(&self, builder: &Builder, value: Value) -> Option<Suspect> {
        let (ty, origins) = (builder.ty(value), self.flow.values[value]);
        Some(Suspect { ty, shadow: self.values[value]?, origins })
    }

    /// Has it reported if one of some lanes of a value is unset.
    fn require(&self, builder: &mut Builder, value: Value, lanes: Range<u16>, fate: Fate) {
        if let Some(suspect) = self.suspect(builder, value) {
            suspect.mark(builder, lanes, fate, None);
        }
    }

    fn follow(&mut self, builder: &mut Builder, mut inst: Inst) {
        if Mark::Unset.is(&inst) {
            let shadow = self.flow.homes[inst.args[0]].and_then(|slot| self.slots[slot]);
            return shadow.into_iter().for_each(|shadow| fill(builder, shadow, u8::MAX));
        }
        // An operation on an unset value is reported as that, and only if its result matters.
        if let Some(is_unset) = Mark::Fault.is(&inst).then(|| self.values[inst.args[0]]).flatten() {
            let is_set = builder.not(is_unset);
            inst.args[0] = builder.binary(BinaryOp::And, inst.args[0], is_set);
        }
        self.check_operands(builder, &inst);
        match inst.op {
            Op::Load(access) => self.load(builder, inst, access.align),
            Op::Atomic(AtomicOp::Load, _) => self.load(builder, inst, 1),
            Op::Store(access) => self.store(builder, inst, access.align),
            Op::Copy(access) => self.copy(builder, inst, access.align),
            Op::Fill(access) => {
                if let Some(to) = self.pointers[inst.args[0]] {
                    let byte = self.of(builder, inst.args[1]);
                    builder
                        .effect(Op::Fill(Access::aligned(access.align)), &[to, byte, inst.args[2]]);
                } else if self.flow.values[inst.args[1]].reads != 0 {
                    self.require(builder, inst.args[1], ALL_LANES, Fate::Result);
                }
                builder.push(inst);
            }
            _ => {
                builder.push(inst.clone());
                inst.results.iter().for_each(|&result| self.compute(builder, &inst, result));
            }
        }
    }

    fn load(&mut self, builder: &mut Builder, inst: Inst, align: u32) {
        let (address, result) = (inst.args[0], inst.result());
        builder.push(inst);
        let ty = builder.ty(result);
        if let Some(from) = self.pointers[address] {
            let bits = builder.value(Op::Load(Access::aligned(align)), &[from], bits_type(ty));
            self.values[result] = Some(from_bits(builder, bits, ty));
        } else if !self.flow.values[result].is_empty() {
            self.values[result] =
                Some(builder.value(Mark::Shadow.op(), &[result], shadow_type(ty)));
            if self.flow.spaces.get(&address) == Some(&Space::Global) {
                self.loaded.insert(result);
            }
        }
    }

    /// Global memory holds results, and local memory passes an unset value on.
    fn store(&self, builder: &mut Builder, inst: Inst, align: u32) {
        let (address, value) = (inst.args[0], inst.args[1]);
        if let Some(to) = self.pointers[address] {
            builder.push(inst);
            let shadow = self.of(builder, value);
            let bits = to_bits(builder, shadow, builder.ty(value));
            return builder.effect(Op::Store(Access::aligned(align)), &[to, bits]);
        }
        let Some(suspect) = self.suspect(builder, value) else { return builder.push(inst) };
        let (before, after) = match self.flow.spaces.get(&address) {
            Some(Space::Global) if self.loaded.contains(&value) => {
                (Some(Fate::AboutToBeCopied), Some(Fate::Copied))
            }
            Some(Space::Global) => (Some(Fate::Result), None),
            Some(Space::Private) if suspect.origins.reads == 0 => (None, None),
            _ => (None, Some(Fate::Stored)),
        };
        let mark = |builder: &mut Builder, fate| {
            suspect.mark(builder, ALL_LANES, fate, (fate != Fate::Result).then_some(address));
        };
        before.into_iter().for_each(|fate| mark(builder, fate));
        builder.push(inst);
        after.into_iter().for_each(|fate| mark(builder, fate));
    }

    /// Between a slot and shared memory, the host moves the state of the bytes.
    fn copy(&self, builder: &mut Builder, inst: Inst, align: u32) {
        let (access, bytes) = (Access::aligned(align), inst.args[2]);
        let source = self.flow.read(&inst, 1);
        let beside = |builder: &mut Builder, shadow, origins: Origins| {
            let [variables, reads] = origins.words(builder);
            let is_global = builder.constant(Type::BOOL, source.are_global_reads().into());
            builder.effect(Mark::Beside.op(), &[shadow, variables, reads, is_global]);
        };
        match [0, 1].map(|at| self.pointers[inst.args[at]]) {
            [Some(to), Some(from)] => builder.effect(Op::Copy(access), &[to, from, bytes]),
            [Some(to), None] => {
                let set = builder.constant(Type::I8, 0);
                builder.effect(Op::Fill(access), &[to, set, bytes]);
                beside(builder, to, Origins::default());
            }
            [None, Some(from)] => beside(builder, from, source),
            [None, None] => {}
        }
        builder.push(inst);
    }

    fn compute(&mut self, builder: &mut Builder, inst: &Inst, result: Value) {
        if !self.flow.values[result].is_empty() {
            let shadows = Vec::from_iter(inst.args.iter().map(|&arg| self.of(builder, arg)));
            let ty = builder.ty(result);
            self.values[result] = Some(match call_kind(inst) {
                CallKind::Picks(count) if inst.results.len() == 1 && count <= shadows.len() => {
                    picked_shadow(builder, inst, shadows.split_at(count))
                }
                _ => result_shadow(builder, inst, &shadows, shadow_type(ty)),
            });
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
            (Op::Atomic(..), _) => inst.args.split_at(1),
            (_, CallKind::Uses) => (&[][..], &inst.args[..]),
            (_, CallKind::Image) => {
                // A fourth coordinate is never used. The image may have one channel alone, so a
                // variable need not have the others.
                let (coordinates, colour) =
                    inst.args.split_at(inst.args.len() - usize::from(inst.results.is_empty()));
                coordinates.iter().for_each(|&it| self.require(builder, it, 0..3, Fate::Address));
                return colour.iter().for_each(|&it| {
                    let lanes = if self.flow.values[it].variables == 0 { ALL_LANES } else { 0..1 };
                    self.require(builder, it, lanes, Fate::Result);
                });
            }
            _ => return,
        };
        addresses.iter().for_each(|&it| self.require(builder, it, ALL_LANES, Fate::Address));
        results.iter().for_each(|&it| self.require(builder, it, ALL_LANES, Fate::Result));
    }
}

/// Picks among the shadows of some operands as an instruction does among the operands themselves.
fn picked_shadow(
    builder: &mut Builder,
    inst: &Inst,
    (picked, picking): (&[Value], &[Value]),
) -> Value {
    let (ty, mut args) = (builder.ty(inst.result()), inst.args.clone());
    for (arg, &shadow) in args.iter_mut().zip(picked) {
        let ty = builder.ty(*arg);
        let bits = to_bits(builder, shadow, ty);
        *arg = builder.convert(Conversion::Bitcast, bits, ty);
    }
    let bits = builder.value(inst.op.clone(), &args, ty);
    let bits = builder.convert(Conversion::Bitcast, bits, bits_type(ty));
    let shadow = from_bits(builder, bits, ty);
    spoil(builder, shadow, picking)
}
