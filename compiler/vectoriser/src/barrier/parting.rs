//! Ends a warp's lock-step where its work-items wait for each other.
//!
//! A work-item that has left a waiting loop is held back before its next mark, so that the warp goes on
//! as one. If those in the loop wait for what that work-item does next, nobody could go on. The warps of
//! the group then *part* until the next barrier, as they do on a GPU that schedules work-items apart.

use ferrocl_ir::{BinaryOp, Op, Predicate, Type, UnaryOp, Value};

use super::storage::{Memory, reserve};
use crate::item::ItemFunction;
use crate::waiting::WaitingLoop;

/// A work-item that is held back for this many rounds in a row is taken to be waited for.
const MOST_ROUNDS: u64 = 1 << 16;

pub struct Parting {
    /// The offset in the shared memory of an `I32` that is set once the warps have parted.
    pub has_parted: i64,
    /// The array that counts the rounds for which each work-item has been held back.
    rounds: u64,
}

impl Parting {
    /// Has the warps part as soon as several work-items of one stand in a queue.
    pub fn new(
        item: &mut ItemFunction,
        loops: &[WaitingLoop],
        kept_bytes: &mut u64,
        shared_bytes: &mut u64,
    ) -> Self {
        let has_parted = reserve(shared_bytes, Type::I32) as i64;
        let parting = Self { has_parted, rounds: reserve(kept_bytes, Type::I32) };
        for header in loops.iter().filter(|it| it.is_queue).map(|it| it.header) {
            let body = std::mem::take(&mut item.function.blocks[header].insts);
            let mut memory = Memory::at(item, header);
            let builder = &mut memory.builder;
            let [always, one] = [Type::BOOL, Type::I64].map(|ty| builder.constant(ty, 1));
            let present = builder.value(Op::SubGroupBallot, &[always], Type::I64);
            let present = builder.value(Op::Unary(UnaryOp::Popcount), &[present], Type::I64);
            let are_several = builder.compare(Predicate::ULt, one, present);
            parting.part_if(&mut memory, are_several);
            item.function.blocks[header].insts.extend(body);
        }
        parting
    }

    /// Returns whether the warps have parted. The condition is the same for the whole packet.
    fn part_if(&self, memory: &mut Memory, condition: Value) -> Value {
        let had_parted = memory.flag(self.has_parted);
        let has_parted = memory.builder.binary(BinaryOp::Or, had_parted, condition);
        memory.set_flag(self.has_parted, has_parted);
        has_parted
    }

    /// At the start of a region no work-item is held back.
    pub fn start(&self, memory: &mut Memory) {
        let none = memory.builder.constant(Type::I32, 0);
        memory.store_kept(self.rounds, none);
    }

    /// Whether a warp still keeps together, at a point where others of it may be suspended.
    pub fn is_together(&self, memory: &mut Memory, is_held_back: Value) -> Value {
        let rounds = memory.load_kept(self.rounds, Type::I32);
        let builder = &mut memory.builder;
        let is_late = builder.compare_constant(Predicate::Eq, rounds, MOST_ROUNDS);
        let (more, none) =
            (builder.binary_constant(BinaryOp::Add, rounds, 1), builder.constant(Type::I32, 0));
        let rounds = builder.select(is_held_back, more, none);
        memory.store_kept(self.rounds, rounds);
        let any_is_late = memory.vote(is_late);
        let has_parted = self.part_if(memory, any_is_late);
        memory.builder.not(has_parted)
    }
}
