//! Runs of lanes of a value, and of the work of an instruction.

use std::ops::Range;

use llvm_sys::LLVMOpcode::*;

use crate::sys::{Unit, Value};

/// The masked accesses: their names, and the positions of their addresses.
const ACCESSES: [(&str, u32); 4] = [
    ("llvm.masked.load", 0),
    ("llvm.masked.gather", 0),
    ("llvm.masked.store", 1),
    ("llvm.masked.scatter", 1),
];

fn access(instruction: Value) -> Option<(&'static str, u32)> {
    let callee = (instruction.opcode()? == LLVMCall).then(|| instruction.callee_name())?;
    ACCESSES.into_iter().find(|(name, _)| callee.starts_with(name))
}

/// Computes the addresses of each gather and scatter again beside it. Hoisted out of its block,
/// they would be 64-bit lanes, where the instruction could have taken a base and 32-bit indices.
pub fn localise_addresses(unit: &Unit) {
    for instruction in unit.instructions() {
        if let Some((_, position)) = access(instruction)
            && let Some((lanes, _)) = instruction.operand(position).ty().shape()
        {
            unit.position_before(instruction);
            instruction.set_operand(position, slice(unit, instruction.operand(position), 0..lanes));
        }
    }
}

/// Some lanes of a vector; of a scalar, the scalar. Addresses and extensions are made anew.
pub fn slice(unit: &Unit, value: Value, lanes: Range<u16>) -> Value {
    let Some((all, bits)) = value.ty().shape() else { return value };
    let operand = |position| slice(unit, value.operand(position), lanes.clone());
    match value.opcode() {
        Some(LLVMGetElementPtr)
            if value.operands().count() == 2 && value.operand(0).ty().shape().is_none() =>
        {
            unit.offset(value.indexed_type(), value.operand(0), operand(1))
        }
        Some(opcode @ (LLVMSExt | LLVMZExt))
            if value.operand(0).ty().shape() == Some((all, 32)) =>
        {
            let opcode =
                if opcode == LLVMZExt && value.is_not_negative() { LLVMSExt } else { opcode };
            unit.cast(opcode, operand(0), unit.integer_type(bits).lanes(lanes.len() as u16))
        }
        _ if lanes == (0..all) => value,
        _ => unit.shuffle(value, value, lanes),
    }
}

/// Some lanes of a comparison.
pub fn slice_comparison(unit: &Unit, comparison: Value, lanes: Range<u16>) -> Value {
    let [a, b] = [0, 1].map(|position| slice(unit, comparison.operand(position), lanes.clone()));
    match comparison.opcode() {
        Some(LLVMICmp) => unit.compare(comparison.predicate(), a, b),
        _ => unit.compare_floats(comparison.float_predicate(), a, b),
    }
}

/// Whether [`slice_user`] can do this instruction's work.
pub fn can_slice(user: Value) -> bool {
    matches!(user.opcode(), Some(LLVMSelect | LLVMSExt | LLVMZExt)) || access(user).is_some()
}

/// Does some lanes of an instruction's work, under their own mask.
pub fn slice_user(unit: &Unit, user: Value, lanes: Range<u16>, mask: Value) -> Value {
    let operand = |position| slice(unit, user.operand(position), lanes.clone());
    match (user.opcode(), access(user)) {
        (_, Some((name, position))) => {
            // A read has the values of its other lanes last, and a write has its values first.
            let last = if ferrocl_clang::IS_LLVM_19 { 3 } else { 2 };
            let (data, mut address) =
                (operand(if position == 0 { last } else { 0 }), operand(position));
            if address.ty().shape().is_none() {
                let start = unit.integer_type(64).integer(lanes.start.into());
                address = unit.offset(data.ty().lane(), address, start);
            }
            let args = if position == 0 { [address, mask, data] } else { [data, address, mask] };
            unit.masked(name, args, position, 1)
        }
        (Some(opcode @ (LLVMSExt | LLVMZExt)), _) => {
            unit.cast(opcode, mask, user.ty().lane().lanes(lanes.len() as u16))
        }
        _ => unit.select(mask, operand(1), operand(2)),
    }
}

/// The vector of a power of two of equal slices.
pub fn join(unit: &Unit, mut slices: Vec<Value>) -> Value {
    while let [first, _, ..] = slices[..]
        && let Some((lanes, _)) = first.ty().shape()
    {
        slices =
            slices.chunks(2).map(|pair| unit.shuffle(pair[0], pair[1], 0..2 * lanes)).collect();
    }
    slices[0]
}
