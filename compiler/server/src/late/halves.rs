//! Makes a `half` of two bytes by way of a whole register.
//!
//! LLVM 22's instruction selection for Arm aborts on the plain cast.

use ferrocl_ir::{Scalar, Type};
use ferrocl_llvm::Builder;
use llvm_sys::LLVMOpcode::*;

pub fn widen_casts(llvm: &Builder) {
    let half = Type::new(Scalar::F16, 1);
    let mut casts = llvm.instructions();
    casts.retain(|it| {
        it.instruction_opcode() == Some(LLVMBitCast)
            && it.ty() == llvm.ty(half)
            && it.operand(0).ty().vector_shape() == Some((2, 8))
    });
    for &cast in &casts {
        llvm.position_before(cast);
        let bytes = llvm.shuffle(cast.operand(0), cast.operand(0), (0..8).map(|lane| lane % 2));
        let halves = llvm.cast(LLVMBitCast, bytes, llvm.ty(half.with_lanes(4)));
        cast.replace_uses(llvm.extract(halves, 0));
    }
    llvm.delete(casts);
}
