//! Combines scalar conditions as scalars, before they are spread over a mask.
//!
//! LLVM turns logic on two spread conditions into logic on vectors of which only lane 0 counts, and
//! then spends a dozen instructions on making each such vector.

use ferrocl_llvm::{Builder, Val};
use llvm_sys::LLVMOpcode::*;

/// How many levels of logic are followed.
const DEPTH: u32 = 8;

pub fn combine_as_scalars(llvm: &Builder) {
    let mut replaced = Vec::new();
    for splat in llvm.instructions() {
        if splat.instruction_opcode() == Some(LLVMShuffleVector)
            && let Some((lanes, 1)) = splat.ty().vector_shape()
            && splat.mask().all(|lane| lane == Some(0))
            && splat.splatted().is_none()
        {
            llvm.position_before(splat);
            splat.replace_uses(llvm.splat(first_lane(llvm, splat.operand(0), DEPTH), lanes));
            replaced.push(splat);
        }
    }
    llvm.delete(replaced);
}

fn first_lane(llvm: &Builder, vector: Val, depth: u32) -> Val {
    let operand = |position| first_lane(llvm, vector.operand(position), depth - 1);
    match vector.instruction_opcode().filter(|_| depth > 0) {
        Some(LLVMInsertElement) if vector.operand(2).is_zero() => vector.operand(1),
        Some(LLVMShuffleVector) if vector.mask().next() == Some(Some(0)) => operand(0),
        Some(opcode @ (LLVMAnd | LLVMOr | LLVMXor)) => llvm.binary(opcode, operand(0), operand(1)),
        Some(LLVMFreeze) => llvm.freeze(operand(0)),
        Some(LLVMICmp) => llvm.compare(vector.integer_predicate(), operand(0), operand(1)),
        _ => llvm.extract(vector, 0),
    }
}
