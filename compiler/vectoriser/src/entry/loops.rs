//! Writes counted loops.

use ferrocl_ir::{BinaryOp, Builder, Edge, Flags, Predicate, Type, Value};

pub fn advance(builder: &mut Builder, index: Value, step: u64) -> Value {
    let step = builder.constant(Type::I64, step);
    builder.binary_with(BinaryOp::Add, Flags::NO_WRAP, index, step)
}

/// Writes a loop over `start..end`, which is not empty.
pub fn repeat(
    builder: &mut Builder,
    start: Value,
    end: Value,
    step: u64,
    body: impl FnOnce(&mut Builder, Value),
) {
    let bounds = builder.function.bits(start).zip(builder.function.bits(end));
    if bounds.is_some_and(|(start, end)| end - start <= step) {
        return body(builder, start);
    }
    let [head, done] = [(); 2].map(|()| builder.function.add_block());
    let index = builder.function.add_param(head, Type::I64);
    builder.jump(Edge::new(head, [start]));
    builder.block = head;
    body(builder, index);
    let next = advance(builder, index, step);
    let more = builder.compare(Predicate::ULt, next, end);
    builder.branch(more, Edge::new(head, [next]), done);
    builder.block = done;
}
