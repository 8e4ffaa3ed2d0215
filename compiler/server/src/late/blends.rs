//! Keeps a load, a select and a store as they are where masked stores are slow.
//!
//! Instruction selection would merge the three into a masked store, unless the store is volatile.

use ferrocl_llvm::{Builder, Val};
use ferrocl_vectoriser::Target;
use llvm_sys::LLVMOpcode::*;

pub fn keep(llvm: &Builder, target: &Target) {
    if target.has_cheap_masks {
        return;
    }
    for store in llvm.instructions() {
        if store.instruction_opcode() == Some(LLVMStore) && is_blend(store.operand(0)) {
            store.set_volatile(true);
        }
    }
}

fn uncast(value: Val) -> Val {
    if value.instruction_opcode() == Some(LLVMBitCast) { value.operand(0) } else { value }
}

fn is_blend(stored: Val) -> bool {
    let select = uncast(stored);
    select.ty().vector_shape().is_some()
        && select.instruction_opcode() == Some(LLVMSelect)
        && select.operands().any(|operand| uncast(operand).instruction_opcode() == Some(LLVMLoad))
}
