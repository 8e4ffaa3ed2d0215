//! Tells the code that usually runs from that for rare cases.

use ferrocl_llvm::{BasicBlock, Val};
use rustc_hash::FxHashSet;

/// The blocks of these instructions that are reached without taking an unlikely edge.
pub fn blocks(instructions: &[Val]) -> FxHashSet<BasicBlock> {
    let mut usual: FxHashSet<_> = instructions.iter().map(|it| it.block().entry()).collect();
    let mut pending = Vec::from_iter(usual.iter().copied());
    while let Some(branch) = pending.pop().map(BasicBlock::terminator) {
        let rare = branch.rare_successor();
        pending.extend(branch.successors().filter(|&it| Some(it) != rare && usual.insert(it)));
    }
    usual
}
