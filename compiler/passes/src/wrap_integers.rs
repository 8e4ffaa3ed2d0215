//! Makes a program's integer arithmetic wrap.
//!
//! SPIR-V and program binaries may promise that a sum does not overflow, and real kernels break
//! that promise, in hashes above all. LLVM would act on it and Cranelift would not.

use ferrocl_ir::{BinaryOp, Flags, Function, Op};

pub fn wrap_integers(function: &mut Function) {
    use BinaryOp::{Add, Mul, Shl, Sub};
    for inst in function.blocks.values_mut().flat_map(|block| &mut block.insts) {
        if let Op::Binary(Add | Sub | Mul | Shl, flags) = &mut inst.op {
            *flags = Flags::NONE;
        }
    }
}
