//! Unrolls the short scalar loops of a kernel whose work-items run one at a time.
//!
//! Each copy of the body keeps the loop's exit. LLVM's own unrolling adds a loop for the remainder,
//! so a loop whose length depends on data, as a sparse matrix's row does, is mispredicted twice.

use ferrocl_llvm::{BasicBlock, Builder, Val};
use llvm_sys::LLVMOpcode::{LLVMBr, LLVMPHI};
use rustc_hash::FxHashMap;

const COPIES: usize = 4;

/// A loop with more instructions spends little of its time on jumping back.
const LONGEST_BODY: usize = 24;

/// It needs LLVM's `lcssa` form, in which a loop's values leave it through phi nodes alone.
pub fn keeping_exits(llvm: &Builder) {
    let mut replaced = Vec::new();
    for function in llvm.functions() {
        for block in function.blocks().collect::<Vec<_>>() {
            if let Some(exit) = exit_of_short_loop(block) {
                replaced.extend(unroll(llvm, function, block, exit));
            }
        }
    }
    llvm.delete(replaced);
}

fn is_phi(instruction: &Val) -> bool {
    instruction.instruction_opcode() == Some(LLVMPHI)
}

fn exit_of_short_loop(block: BasicBlock) -> Option<BasicBlock> {
    let terminator = block.terminator();
    let exit = terminator.successors().find(|&it| it != block)?;
    let is_loop = terminator.instruction_opcode() == Some(LLVMBr)
        && terminator.successors().any(|it| it == block);
    let is_short = || block.instructions().nth(LONGEST_BODY).is_none();
    let is_scalar = || block.instructions().all(|it| it.ty().vector_shape().is_none());
    (is_loop && is_short() && is_scalar()).then_some(exit)
}

/// Puts the further copies before the block, and returns its phi nodes, which have no more use.
fn unroll(llvm: &Builder, function: Val, block: BasicBlock, exit: BasicBlock) -> Vec<Val> {
    let (phis, body): (Vec<_>, Vec<_>) = block.instructions().partition(is_phi);
    let entries: Vec<_> = block.predecessors().collect();
    let mut chain: Vec<_> = (1..COPIES).map(|_| llvm.add_block(function)).collect();
    chain.push(block);

    llvm.position_at_end(chain[0]);
    let mut copies = FxHashMap::default();
    for &phi in &phis {
        let first = llvm.phi(phi.ty());
        phi.incoming().for_each(|(from, value)| first.add_incoming(value, from));
        copies.insert(phi, first);
    }
    for pair in chain.windows(2) {
        llvm.position_at_end(pair[0]);
        for &instruction in &body {
            let copy = llvm.copy(instruction, |it| copies.get(&it).copied());
            copies.insert(instruction, copy);
        }
        pair[0].terminator().redirect(block, pair[1]);
        let passed = |phi: Val| {
            let (_, value) = phi.incoming().find(|it| it.0 == block).expect("the block leads here");
            copies.get(&value).copied().unwrap_or(value)
        };
        exit.instructions().take_while(is_phi).for_each(|it| it.add_incoming(passed(it), pair[0]));
        copies = phis.iter().map(|&phi| (phi, passed(phi))).collect();
    }
    entries.iter().for_each(|entry| entry.terminator().redirect(block, chain[0]));
    phis.iter().for_each(|phi| phi.replace_uses(copies[phi]));
    phis
}
