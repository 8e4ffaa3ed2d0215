//! Makes wide loads and stores touch their cache lines in rising order.
//!
//! Instruction selection cuts them into registers in a scrambled order, in which a CPU's prefetcher
//! may see no stream: Zen 4 then moves memory at a third of its speed.

use ferrocl_llvm::{Builder, Val};
use llvm_sys::LLVMOpcode::*;

/// Two cache lines, which may change places without harm.
const PIECE_BITS: u32 = 1024;

/// Up to this many pieces still look like a stream, so they stay free to be scheduled.
const HARMLESS_PIECES: u16 = 2;

pub fn keep_rising(llvm: &Builder) {
    let mut replaced = Vec::new();
    for access in llvm.instructions() {
        let (data, address) = match access.instruction_opcode() {
            Some(LLVMLoad) if access.has_uses() => (access, access.operand(0)),
            Some(LLVMStore) => (access.operand(0), access.operand(1)),
            _ => continue,
        };
        let Some((lanes, bits @ (8 | 16 | 32 | 64))) = data.ty().vector_shape() else { continue };
        let step = (PIECE_BITS / bits) as u16;
        if lanes <= HARMLESS_PIECES * step || lanes % step != 0 || access.is_volatile() {
            continue;
        }
        llvm.position_before(access);
        let lane = data.ty().lane();
        let piece = |first: u16| {
            let place = llvm.offset(lane, address, llvm.integer_type(64).integer(first.into()));
            let piece = if data == access {
                llvm.load(lane.lanes(step), place)
            } else {
                llvm.store(place, llvm.shuffle(data, data, first..first + step))
            };
            piece.set_alignment(1);
            // Nothing else holds loads to an order.
            piece.set_volatile(true);
            piece
        };
        let pieces: Vec<Val> = (0..lanes).step_by(step.into()).map(piece).collect();
        if data == access {
            access.replace_uses(llvm.join(pieces, lanes));
        }
        replaced.push(access);
    }
    llvm.delete(replaced);
}
