//! Keeps LLVM from comparing or subtracting vectors of pointers.
//!
//! When LLVM 22's `instcombine` folds such an operation, it rewrites each `getelementptr` on the way
//! to the operands' common base, and gives a scalar one a vector of offsets. Loads and stores that
//! use it are then invalid. So this pass runs before `instcombine`, whenever such vectors may be
//! new, and does the arithmetic on integers.

use ferrocl_ir::Type;
use ferrocl_llvm::{Builder, Val};
use llvm_sys::LLVMOpcode::*;

/// How many offsets are followed back towards a base.
const DEPTH: u32 = 8;

pub fn compute_as_integers(llvm: &Builder) {
    let mut replaced = Vec::new();
    for instruction in llvm.instructions() {
        let Some(opcode @ (LLVMICmp | LLVMPtrToInt)) = instruction.instruction_opcode() else {
            continue;
        };
        let ty = instruction.operand(0).ty();
        let Some((lanes, _)) = ty.vector_shape().filter(|_| ty.holds_pointers()) else { continue };
        llvm.position_before(instruction);
        let operand = |position| address(llvm, instruction.operand(position), lanes, DEPTH);
        instruction.replace_uses(match instruction.ty().vector_shape() {
            _ if opcode == LLVMICmp => {
                llvm.compare(instruction.integer_predicate(), operand(0), operand(1))
            }
            Some((_, ..64)) => llvm.cast(LLVMTrunc, operand(0), instruction.ty()),
            _ => llvm.cast(LLVMZExt, operand(0), instruction.ty()),
        });
        replaced.push(instruction);
    }
    llvm.delete(replaced);
}

/// A pointer, or a vector of them, as a vector of integers.
fn address(llvm: &Builder, pointer: Val, lanes: u16, depth: u32) -> Val {
    let word = llvm.ty(Type::I64);
    let widen = |opcode, value: Val| match value.ty().vector_shape() {
        Some(_) => llvm.cast(opcode, value, llvm.ty(Type::I64.with_lanes(lanes))),
        None => llvm.splat(llvm.cast(opcode, value, word), lanes),
    };
    let pointer = pointer.splatted().unwrap_or(pointer);
    let is_offset = pointer.instruction_opcode() == Some(LLVMGetElementPtr);
    if is_offset && depth > 0 && pointer.operands().count() == 2 {
        let scale = llvm.splat(word.integer(llvm.size(pointer.indexed_type())), lanes);
        let bytes = llvm.binary(LLVMMul, widen(LLVMSExt, pointer.operand(1)), scale);
        return llvm.binary(LLVMAdd, address(llvm, pointer.operand(0), lanes, depth - 1), bytes);
    }
    let integers = widen(LLVMPtrToInt, pointer);
    if pointer.ty().vector_shape().is_none() {
        return integers;
    }
    // The fence costs no instruction, and hides where the integers came from.
    let floats = llvm.cast(LLVMBitCast, integers, llvm.ty(Type::F64.with_lanes(lanes)));
    llvm.cast(LLVMBitCast, llvm.simple("llvm.arithmetic.fence", &[floats]), integers.ty())
}
