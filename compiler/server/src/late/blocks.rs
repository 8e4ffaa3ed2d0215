//! Cuts very long blocks, since selecting and scheduling instructions takes more than linear time.

use ferrocl_llvm::{Builder, Val};
use llvm_sys::LLVMOpcode::*;

/// Code that people write stays whole, even with its loops unrolled.
const LONGEST_WHOLE: usize = 2000;
const PIECE_LENGTH: usize = 400;

pub fn cut_long(llvm: &Builder) {
    let instructions = llvm.instructions();
    let blocks: Vec<_> = instructions.chunk_by(|a, b| a.block() == b.block()).collect();
    let mut heads = Vec::new();
    for mut rest in blocks.into_iter().filter(|block| block.len() > LONGEST_WHOLE) {
        let must_be_first = |instruction: &Val| {
            matches!(instruction.instruction_opcode(), Some(LLVMPHI | LLVMAlloca))
        };
        let mut length = rest.iter().rposition(must_be_first).unwrap_or(0) + PIECE_LENGTH;
        while length < rest.len() {
            let head;
            (head, rest) = rest.split_at(length);
            heads.push(head);
            length = PIECE_LENGTH;
        }
    }
    llvm.cut_off(&heads);
}
