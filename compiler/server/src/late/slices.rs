//! Runs of lanes of a value, and of the work of an instruction.

use std::ops::Range;

use ferrocl_llvm::{Builder, Val};
use llvm_sys::LLVMOpcode::*;

/// The masked accesses: their names, and the positions of their addresses.
const ACCESSES: [(&str, u32); 4] = [
    ("llvm.masked.load", 0),
    ("llvm.masked.gather", 0),
    ("llvm.masked.store", 1),
    ("llvm.masked.scatter", 1),
];

fn access(instruction: Val) -> Option<(&'static str, u32)> {
    let callee =
        (instruction.instruction_opcode()? == LLVMCall).then(|| instruction.callee().name())?;
    ACCESSES.into_iter().find(|(name, _)| callee.starts_with(name))
}

/// Computes the addresses of each gather and scatter again beside it. Hoisted out of its block,
/// they would be 64-bit lanes, where the instruction could have taken a base and 32-bit indices.
pub fn localise_addresses(llvm: &Builder) {
    for instruction in llvm.instructions() {
        if let Some((_, position)) = access(instruction)
            && let Some((lanes, _)) = instruction.operand(position).ty().vector_shape()
        {
            llvm.position_before(instruction);
            instruction.set_operand(position, slice(llvm, instruction.operand(position), 0..lanes));
        }
    }
}

/// Some lanes of a vector; of a scalar, the scalar. Addresses and extensions are made anew.
pub fn slice(llvm: &Builder, value: Val, lanes: Range<u16>) -> Val {
    let Some((all, bits)) = value.ty().vector_shape() else { return value };
    let operand = |position| slice(llvm, value.operand(position), lanes.clone());
    match value.instruction_opcode() {
        Some(LLVMGetElementPtr)
            if value.operands().count() == 2 && value.operand(0).ty().vector_shape().is_none() =>
        {
            llvm.offset(value.indexed_type(), value.operand(0), operand(1))
        }
        Some(opcode @ (LLVMSExt | LLVMZExt))
            if value.operand(0).ty().vector_shape() == Some((all, 32)) =>
        {
            let opcode =
                if opcode == LLVMZExt && value.is_non_negative() { LLVMSExt } else { opcode };
            llvm.cast(opcode, operand(0), llvm.integer_type(bits).lanes(lanes.len() as u16))
        }
        _ if lanes == (0..all) => value,
        _ => llvm.shuffle(value, value, lanes),
    }
}

/// Some lanes of a comparison.
pub fn slice_comparison(llvm: &Builder, comparison: Val, lanes: Range<u16>) -> Val {
    let [a, b] = [0, 1].map(|position| slice(llvm, comparison.operand(position), lanes.clone()));
    match comparison.instruction_opcode() {
        Some(LLVMICmp) => llvm.compare(comparison.integer_predicate(), a, b),
        _ => llvm.compare_floats(comparison.float_predicate(), a, b),
    }
}

/// Whether [`slice_user`] can do this instruction's work.
pub fn can_slice(user: Val) -> bool {
    matches!(user.instruction_opcode(), Some(LLVMSelect | LLVMSExt | LLVMZExt))
        || access(user).is_some()
}

/// Does some lanes of an instruction's work, under their own mask.
pub fn slice_user(llvm: &Builder, user: Val, lanes: Range<u16>, mask: Val) -> Val {
    let operand = |position| slice(llvm, user.operand(position), lanes.clone());
    match (user.instruction_opcode(), access(user)) {
        (_, Some((name, position))) => {
            // A read has the values of its other lanes last, and a write has its values first.
            let (data, mut address) =
                (operand(if position == 0 { 2 } else { 0 }), operand(position));
            if address.ty().vector_shape().is_none() {
                let start = llvm.integer_type(64).integer(lanes.start.into());
                address = llvm.offset(data.ty().lane(), address, start);
            }
            let args = if position == 0 { [address, mask, data] } else { [data, address, mask] };
            llvm.masked(name, args, position, 1)
        }
        (Some(opcode @ (LLVMSExt | LLVMZExt)), _) => {
            llvm.cast(opcode, mask, user.ty().lane().lanes(lanes.len() as u16))
        }
        _ => llvm.select(mask, operand(1), operand(2)),
    }
}

/// The vector of some equal slices. Those of a store have no value, so any of them stands for all.
pub fn join(llvm: &Builder, slices: Vec<Val>) -> Val {
    let Some((lanes, _)) = slices[0].ty().vector_shape() else { return slices[0] };
    let all = lanes * slices.len() as u16;
    llvm.join(slices, all)
}
