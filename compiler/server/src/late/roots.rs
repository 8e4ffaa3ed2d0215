//! Keeps the NaN that is selected in place of a square root.
//!
//! Instruction selection turns `x < 0 ? NaN : sqrt(x)` into `sqrt(x)`, whose NaN is negative on x86.

use ferrocl_llvm::{Builder, Val};
use llvm_sys::LLVMOpcode::*;

pub fn conceal(llvm: &Builder) {
    let is_root = |value: Val| {
        value.instruction_opcode() == Some(LLVMCall)
            && value.callee().name().starts_with("llvm.sqrt.")
    };
    let instructions = llvm.instructions().into_iter();
    for select in instructions.filter(|it| it.instruction_opcode() == Some(LLVMSelect)) {
        for position in [1, 2].into_iter().filter(|&position| is_root(select.operand(position))) {
            llvm.position_before(select);
            // The fence costs no instruction.
            let root = llvm.simple("llvm.arithmetic.fence", &[select.operand(position)]);
            select.set_operand(position, root);
        }
    }
}
