//! The order that lock-step gives to the volatile and atomic accesses of one warp.
//!
//! A compiler keeps these accesses in the order of the source, and a warp finishes one before it starts
//! the next. Only the two sides of a branch run in an order that nobody promises.

use cranelift_entity::SecondaryMap;
use ferrocl_ir::{Block, Cfg, Dominators, Function, Inst, Op};
use ferrocl_passes::Loops;

use crate::Step;
use crate::emit::{call, prepend};
use crate::emitter::Emitter;
use crate::protocol::Hook;

fn is_volatile(inst: &Inst) -> bool {
    matches!(inst.op, Op::Load(access) | Op::Store(access) if access.volatile)
}

fn is_ordered(inst: &Inst) -> bool {
    is_volatile(inst) || matches!(inst.op, Op::Atomic(..))
}

/// The number of ordered accesses before each block, in reverse postorder.
fn counts(function: &Function) -> SecondaryMap<Block, u32> {
    let (mut counts, mut count) = (SecondaryMap::new(), 0);
    for &block in Cfg::new(function).order() {
        counts[block] = count;
        count += function.blocks[block].insts.iter().filter(|inst| is_ordered(inst)).count() as u32;
    }
    counts
}

/// Has each loop with ordered accesses tell the host of its passes. Returns the step of every
/// instruction, in the order in which [`rewrite`](crate::emit::rewrite) visits them, or nothing if
/// the kernel has no use for steps.
pub fn number(function: &mut Function, emitter: &Emitter) -> Vec<Option<Step>> {
    if !(emitter.options.race && emitter.in_lock_step && function.insts().any(is_volatile)) {
        return Vec::new();
    }
    let cfg = Cfg::new(function);
    let loops = Loops::new(function, &cfg, &Dominators::new(&cfg));
    for cycle in loops.all() {
        if loops.blocks(cycle).iter().any(|&it| function.blocks[it].insts.iter().any(is_ordered)) {
            prepend(function, loops.header(cycle), |it| call(it, Hook::Repeat, &[emitter.item]));
        }
    }
    let mut mirrored = function.clone();
    mirrored.blocks.values_mut().for_each(|data| data.terminator.edges_mut().reverse());
    let (counts, mut steps) = ([counts(function), counts(&mirrored)], Vec::new());
    for &block in cfg.order() {
        let mut next = counts.each_ref().map(|counts| counts[block]);
        for inst in &function.blocks[block].insts {
            steps.push(is_ordered(inst).then_some(Step(next)));
            next = next.map(|count| count + u32::from(is_ordered(inst)));
        }
    }
    steps
}
