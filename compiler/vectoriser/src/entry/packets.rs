//! Writes the loops that run one region for every work-item of a tile.

use ferrocl_ir::{BinaryOp, Builder, Conversion, Edge, Predicate, Type, Value};

use super::inputs::Inputs;
use super::loops::{advance, repeat};
use super::{Callee, EntryPlan, RegionCode, unflatten};
use crate::vector::Geometry;

/// `(count) -> *const u32`: the numbers below the count, in the order that the host has chosen.
const TURNS: &str = "__ferrocl_host_turns";

pub fn run(builder: &mut Builder, inputs: &Inputs, code: &RegionCode, plan: &EntryPlan) {
    let main = code.main();
    let packet = |builder: &mut Builder, position| match (&code.fast, &code.general) {
        (Some(fast), Some(general)) => {
            fast_or_general(builder, inputs, [fast, general], &plan.geometry, position);
        }
        _ => drop(call(builder, inputs, main, position)),
    };
    if plan.is_shaken {
        return in_turns(builder, inputs.extents, [main.lanes, main.rows, 1], packet);
    }
    let zero = builder.constant(Type::I64, 0);
    let [width, height, depth] = [0, 1, 2].map(|axis| match &code.reach[axis] {
        Some(reach) => {
            let arguments = inputs.arguments(builder, reach, [zero; 3]);
            let count = builder.call(reach.name.clone(), &arguments, &[Type::I64])[0];
            builder.binary(BinaryOp::UMin, count, inputs.extents[axis])
        }
        None => inputs.extents[axis],
    });
    repeat(builder, zero, depth, 1, |builder, layer| {
        repeat(builder, zero, height, main.rows, |builder, row| {
            if let (Some(fast), Some(general)) = (&code.fast, &code.general)
                && fast.lanes > general.lanes
                && plan.geometry.size.is_none()
                && plan.packet_copies.is_some()
            {
                return free_rows(builder, inputs, [fast, general], [width, height], [row, layer]);
            }
            repeat(builder, zero, width, main.lanes, |builder, lane| {
                packet(builder, [lane, row, layer]);
            });
        });
    });
}

/// Writes a loop over the positions of a tile's packets, which have these sizes, in the host's order.
fn in_turns(
    builder: &mut Builder,
    extents: [Value; 3],
    sizes: [u64; 3],
    packet: impl FnOnce(&mut Builder, [Value; 3]),
) {
    let counts = [0, 1, 2].map(|axis| {
        let padded = advance(builder, extents[axis], sizes[axis] - 1);
        builder.binary_constant(BinaryOp::UDiv, padded, sizes[axis])
    });
    let area = builder.binary(BinaryOp::Mul, counts[0], counts[1]);
    let count = builder.binary(BinaryOp::Mul, area, counts[2]);
    let order = builder.call(TURNS.into(), &[count], &[Type::PTR])[0];
    let zero = builder.constant(Type::I64, 0);
    repeat(builder, zero, count, 1, |builder, turn| {
        let address = builder.offset(order, turn, 4);
        let number = builder.load(Type::I32, address);
        let number = builder.convert(Conversion::ZeroExtend, number, Type::I64);
        let index = unflatten(builder, number, counts);
        let position =
            [0, 1, 2].map(|axis| builder.binary_constant(BinaryOp::Mul, index[axis], sizes[axis]));
        packet(builder, position);
    });
}

/// Runs the rows of one packet from end to end, where packets may start at any work-item. After a
/// refusal the general version takes one step, and the fast one tries again from there. So the
/// border of a grid costs one register's worth of slow work-items, and not a whole packet's.
fn free_rows(
    builder: &mut Builder,
    inputs: &Inputs,
    [fast, general]: [&Callee; 2],
    [width, height]: [Value; 2],
    [row, layer]: [Value; 2],
) {
    let zero = builder.constant(Type::I64, 0);
    let last_row = advance(builder, row, fast.rows);
    let (rows_end, fast_width) = match fast.rows {
        1 => (last_row, width),
        _ => {
            let fits = builder.compare(Predicate::ULe, last_row, height);
            (builder.binary(BinaryOp::UMin, last_row, height), builder.select(fits, width, zero))
        }
    };
    let [restart, head, attempt, fall_back, step, done] =
        [(); 6].map(|()| builder.function.add_block());
    let [first, lane] = [restart, head].map(|block| builder.function.add_param(block, Type::I64));
    builder.jump(Edge::new(restart, [zero]));
    builder.block = restart;
    builder.jump(Edge::new(head, [first]));

    builder.block = head;
    let end = advance(builder, lane, fast.lanes);
    let is_whole = builder.compare(Predicate::ULe, end, fast_width);
    builder.branch(is_whole, attempt, fall_back);
    builder.block = attempt;
    match call(builder, inputs, fast, [lane, row, layer]) {
        Some(ran) => builder.branch(ran, Edge::new(head, [end]), fall_back),
        None => builder.jump(Edge::new(head, [end])),
    }

    builder.block = fall_back;
    let has_more = builder.compare(Predicate::ULt, lane, width);
    builder.branch(has_more, step, done);
    builder.block = step;
    match fast.rows {
        1 => drop(call(builder, inputs, general, [lane, row, layer])),
        _ => repeat(builder, row, rows_end, 1, |builder, row| {
            call(builder, inputs, general, [lane, row, layer]);
        }),
    }
    let next = advance(builder, lane, general.lanes);
    builder.jump(Edge::new(restart, [next]));
    builder.block = done;
}

/// Offers a packet to the fast version if it is whole, and otherwise, or if that refuses, runs its
/// work-items in the general version.
fn fast_or_general(
    builder: &mut Builder,
    inputs: &Inputs,
    [fast, general]: [&Callee; 2],
    geometry: &Geometry,
    position: [Value; 3],
) {
    let mut is_whole = builder.constant(Type::BOOL, 1);
    let ends = [(0, fast.lanes), (1, fast.rows)].map(|(axis, step)| {
        let end = advance(builder, position[axis], step);
        if step == 1 || geometry.extent(axis).is_some_and(|extent| u64::from(extent) % step == 0) {
            return end;
        }
        let fits = builder.compare(Predicate::ULe, end, inputs.extents[axis]);
        is_whole = builder.binary(BinaryOp::And, is_whole, fits);
        builder.binary(BinaryOp::UMin, end, inputs.extents[axis])
    });
    let [attempt, fall_back, done] = [(); 3].map(|()| builder.function.add_block());
    builder.branch(is_whole, attempt, fall_back);

    builder.block = attempt;
    match call(builder, inputs, fast, position) {
        Some(ran) => builder.branch(ran, done, fall_back),
        None => builder.jump(done),
    }

    builder.block = fall_back;
    repeat(builder, position[1], ends[1], 1, |builder, row| {
        repeat(builder, position[0], ends[0], general.lanes, |builder, lane| {
            call_until(builder, inputs, general, [lane, row, position[2]], ends[0]);
        });
    });
    builder.jump(done);
    builder.block = done;
}

fn call(
    builder: &mut Builder,
    inputs: &Inputs,
    callee: &Callee,
    position: [Value; 3],
) -> Option<Value> {
    call_until(builder, inputs, callee, position, inputs.extents[0])
}

/// Runs the packet at a position, with no lane from `end` on. Returns whether a guarded one ran.
fn call_until(
    builder: &mut Builder,
    inputs: &Inputs,
    callee: &Callee,
    position: [Value; 3],
    end: Value,
) -> Option<Value> {
    let mut arguments = inputs.arguments(builder, callee, position);
    if callee.partial {
        let rest = builder.binary(BinaryOp::Sub, end, position[0]);
        let count = builder.binary_constant(BinaryOp::UMin, rest, callee.lanes);
        arguments.push(builder.convert(Conversion::Truncate, count, Type::I32));
    }
    let results: &[Type] = if callee.guarded { &[Type::BOOL] } else { &[] };
    builder.call(callee.name.clone(), &arguments, results).first().copied()
}
