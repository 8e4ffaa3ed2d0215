//! Avoids the forms for which LLVM 22 makes wrong NEON code, or none.

use ferrocl_ir::{Scalar, Type};
use ferrocl_llvm::{Builder, Val};
use ferrocl_vectoriser::Target;
use llvm_sys::LLVMOpcode::*;

pub fn take(llvm: &Builder, target: &Target) {
    if target.level != ferrocl_cpu::Level::Neon {
        return;
    }
    let is_bytes = |value: Val, lanes| value.ty().vector_shape() == Some((lanes, 8));
    let mut replaced = Vec::new();
    for it in llvm.instructions() {
        match it.instruction_opcode() {
            Some(LLVMBitCast) if is_bytes(it.operand(0), 2) && it.ty() == llvm.ty(HALF) => {
                it.replace_uses(half_of_bytes(llvm, it));
                replaced.push(it);
            }
            // A plain store is merged with a truncation, and takes the wrong bytes of 64-bit lanes.
            Some(LLVMStore) if is_bytes(it.operand(0), 3) => it.set_volatile(true),
            Some(LLVMSelect) if it.operand(0).instruction_opcode() == Some(LLVMFCmp) => {
                conceal_extreme(llvm, it);
            }
            _ => {}
        }
    }
    llvm.delete(replaced);
}

const HALF: Type = Type::new(Scalar::F16, 1);

/// Goes by way of a whole register, since instruction selection aborts on the plain cast.
fn half_of_bytes(llvm: &Builder, cast: Val) -> Val {
    llvm.position_before(cast);
    let bytes = llvm.shuffle(cast.operand(0), cast.operand(0), (0..8).map(|lane| lane % 2));
    llvm.extract(llvm.cast(LLVMBitCast, bytes, llvm.ty(HALF.with_lanes(4))), 0)
}

/// `x > 0 ? x : 0` would become `fmaxnm`, which gives a NaN where `x` is a signalling one.
fn conceal_extreme(llvm: &Builder, select: Val) {
    for position in [1, 2] {
        let arm = select.operand(position);
        if !arm.is_constant() && select.operand(0).operands().any(|compared| compared == arm) {
            llvm.position_before(select);
            select.set_operand(position, llvm.simple("llvm.arithmetic.fence", &[arm]));
        }
    }
}
