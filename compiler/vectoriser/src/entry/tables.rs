//! Writes the code that clears a thread's tables of [tallies](crate::tallies), and that adds them to
//! their buffers.

use ferrocl_ir::{Access, AtomicOp, BinaryOp, Builder, Op, Order, Predicate, Type, Value};

use super::loops::repeat;
use crate::assumptions::Specialisation;

/// The bytes on either side of a table, so that an index just outside its buffer spares the stack.
const MARGIN: u64 = 256;

/// The bytes of a table that are tested at once. Most of a table stays zero.
const STRETCH: u64 = 128;

/// The address of a new table of zeros.
pub fn open(builder: &mut Builder) -> Value {
    let slot = builder.function.add_slot(Specialisation::TALLY_BYTES + 2 * MARGIN, 32);
    let start = builder.slot_address(slot);
    let table = builder.offset_bytes(start, MARGIN as i64);
    let zero = builder.constant(Type::I8, 0);
    let bytes = builder.constant(Type::I64, Specialisation::TALLY_BYTES);
    builder.effect(Op::Fill(Access::aligned(32)), &[table, zero, bytes]);
    table
}

/// Adds a table's elements to a buffer's. Only those that are not zero are known to be in the buffer.
pub fn close(builder: &mut Builder, table: Value, buffer: Value, ty: Type) {
    let [zero, stretch, bytes] =
        [0, STRETCH, Specialisation::TALLY_BYTES].map(|it| builder.constant(Type::I64, it));
    repeat(builder, zero, bytes, STRETCH, |builder, start| {
        let [sums, totals] = [table, buffer].map(|base| builder.offset(base, start, 1));
        let words = Type::I64.with_lanes((STRETCH / 8) as u16);
        let words = builder.value(Op::Load(Access::aligned(8)), &[sums], words);
        let any = builder.value(Op::Reduce(BinaryOp::Or), &[words], Type::I64);
        unless_zero(builder, any, |builder| {
            repeat(builder, zero, stretch, ty.bytes().into(), |builder, within| {
                let [sum, total] = [sums, totals].map(|base| builder.offset(base, within, 1));
                let sum = builder.load(ty, sum);
                unless_zero(builder, sum, |builder| {
                    builder.value(Op::Atomic(AtomicOp::Add, Order::Relaxed), &[total, sum], ty);
                });
            });
        });
    });
}

fn unless_zero(builder: &mut Builder, value: Value, body: impl FnOnce(&mut Builder)) {
    let [then, done] = [(); 2].map(|()| builder.function.add_block());
    let is_set = builder.compare_constant(Predicate::Ne, value, 0);
    builder.branch(is_set, then, done);
    builder.block = then;
    body(builder);
    builder.jump(done);
    builder.block = done;
}
