//! Reorders sums of integer vectors, so that the term that is ready last is added last.
//!
//! LLVM moves a constant to the end of a sum. There it lengthens the chain of results that each round
//! of a hash function waits on.

use ferrocl_ir::{Scalar, Type};
use ferrocl_llvm::{Builder, Val};
use llvm_sys::LLVMOpcode::*;
use rustc_hash::FxHashMap;

/// The CPU overlaps shorter chains with other work.
const LONG_CHAIN: u32 = 8;

pub fn shorten(llvm: &Builder) {
    // How many instructions of its block lead up to each value.
    let (mut depths, mut replaced) = (FxHashMap::<Val, u32>::default(), Vec::new());
    for instruction in llvm.instructions() {
        if instruction.instruction_opcode() == Some(LLVMPHI) {
            continue;
        }
        let depth = |value: Val| {
            let known = depths.get(&value).filter(|_| value.block() == instruction.block());
            known.copied().unwrap_or(0)
        };
        let own = 1 + instruction.operands().map(depth).max().unwrap_or(0);
        let mut result = (instruction, own);
        if own >= LONG_CHAIN && is_addition(instruction) && !is_partial(instruction) {
            let (additions, mut terms) = take_apart(instruction);
            terms.sort_by_key(|&term| (depth(term), term.is_constant()));
            let sorted = terms.iter().map(|&term| depth(term)).reduce(|a, b| a.max(b) + 1);
            let has_spare_constant = terms.len() > 2 && terms.iter().any(|term| term.is_constant());
            let gains = |&sorted: &u32| {
                sorted < own || has_spare_constant && sorted == depth(terms[terms.len() - 1]) + 1
            };
            if let Some(sorted) = sorted.filter(gains) {
                llvm.position_before(instruction);
                result = (add_in_order(llvm, &terms), sorted);
                instruction.replace_uses(result.0);
                replaced.extend(additions);
            }
        }
        depths.insert(result.0, result.1);
    }
    llvm.delete(replaced);
}

fn is_addition(value: Val) -> bool {
    let fits = |(lanes, bits): (u16, u32)| {
        lanes >= 4 && lanes.is_power_of_two() && matches!(bits, 32 | 64)
    };
    value.instruction_opcode() == Some(LLVMAdd) && value.ty().vector_shape().is_some_and(fits)
}

/// Whether an addition only leads to a further one.
fn is_partial(value: Val) -> bool {
    let goes_on = |user: Val| is_addition(user) && user.block() == value.block();
    is_addition(value) && value.users().count() == 1 && value.users().all(goes_on)
}

/// The additions of a sum, and its terms.
fn take_apart(sum: Val) -> (Vec<Val>, Vec<Val>) {
    let (mut additions, mut terms, mut pending) = (Vec::new(), Vec::new(), vec![sum]);
    while let Some(addition) = pending.pop() {
        additions.push(addition);
        for operand in addition.operands() {
            if is_partial(operand) { pending.push(operand) } else { terms.push(operand) }
        }
    }
    (additions, terms)
}

fn add_in_order(llvm: &Builder, terms: &[Val]) -> Val {
    let (&last, earlier) = terms.split_last().expect("a sum has terms");
    let sum = earlier[1..].iter().fold(earlier[0], |sum, &it| llvm.binary(LLVMAdd, sum, it));
    let (lanes, bits) = sum.ty().vector_shape().expect("the terms are vectors");
    let floats = llvm.ty(Type::new(if bits == 32 { Scalar::F32 } else { Scalar::F64 }, lanes));
    // Instruction selection would move a constant again. The fence costs no instruction.
    let fenced = llvm.simple("llvm.arithmetic.fence", &[llvm.cast(LLVMBitCast, sum, floats)]);
    let sum = llvm.cast(LLVMBitCast, fenced, last.ty());
    llvm.binary(LLVMAdd, sum, last)
}
