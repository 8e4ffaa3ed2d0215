//! Writes the entry function: a loop over tiles, in which regions take turns.

pub mod apart;
mod inputs;
mod loops;
mod packets;

use std::mem::offset_of;

use ferrocl_ir::abi::{Frame, Launch, MERGED_GROUPS};
use ferrocl_ir::{
    BinaryOp, Block, Builder, Edge, Flags, Function, Kernel, Module, Name, Op, Predicate,
    Terminator, Type, Value,
};
use inputs::Inputs;

use crate::assumptions::Specialisation;
use crate::barrier::NEXT_REGION;
use crate::item::Input;
use crate::vector::Geometry;

/// Arrays with an element for each work-item get this many more, so that a run of arrays whose
/// size is a power of two does not crowd one set of the cache.
const PADDING_ITEMS: u64 = Frame::ITEM_GRANULE;

/// A function that runs a packet, or one work-item.
pub struct Callee {
    pub name: Name,
    /// The input behind each parameter, for the first work-item of the given row.
    pub inputs: Vec<(Input, u16)>,
    pub lanes: u64,
    pub rows: u64,
    /// Whether it may refuse a packet, and returns if it ran.
    pub guarded: bool,
    /// Whether a last parameter counts the lanes that have a work-item.
    pub partial: bool,
}

/// The versions of a region. There is a general one unless the fast one takes every packet.
pub struct RegionCode {
    pub fast: Option<Callee>,
    pub general: Option<Callee>,
    /// For each axis, what gives the number of positions that must run, if not all do.
    pub reach: [Option<Callee>; 3],
}

impl RegionCode {
    /// The version that runs most packets.
    fn main(&self) -> &Callee {
        self.fast.as_ref().or(self.general.as_ref()).expect("a region has a version")
    }
}

/// How the suspended work-items of a region go on.
#[derive(Clone, Copy)]
pub struct Resumption {
    /// The region whose code resumes them. No barrier leads to it.
    pub resumer: usize,
    /// The offset in the shared memory of the `I32` that says whether any is suspended.
    pub pending: i64,
    /// That of the `I32` that says whether the warps have left lock-step, if they can.
    pub has_parted: Option<i64>,
}

pub struct RegionPlan {
    pub code: RegionCode,
    /// The regions that may follow; 0 stands for the end.
    pub successors: Vec<u32>,
    pub resumption: Option<Resumption>,
    /// The name of the function for its loops, if those are kept [`apart`].
    pub apart: Option<Name>,
}

pub struct EntryPlan {
    pub regions: Vec<RegionPlan>,
    pub geometry: Geometry,
    pub small_range: bool,
    pub is_shaken: bool,
    pub has_streams: bool,
    /// How many copies of private variables a packet needs, if the whole group needs no more.
    pub packet_copies: Option<u64>,
    pub private_bytes: u64,
    pub kept_bytes: u64,
    pub shared_bytes: u64,
}

impl EntryPlan {
    /// Shows the back end a bound that a small range keeps, so that it can drop the narrowing of
    /// ids to `int` and back.
    fn bounded(&self, builder: &mut Builder, value: Value, most: u64) -> Value {
        if self.small_range { builder.binary_constant(BinaryOp::UMin, value, most) } else { value }
    }

    pub fn frame(&self) -> Frame {
        let bytes = self.private_bytes + self.kept_bytes;
        let groups = if self.geometry.is_merged { MERGED_GROUPS.into() } else { 1 };
        match self.packet_copies {
            Some(copies) => Frame { fixed_bytes: copies * bytes, item_bytes: 0 },
            None => Frame { fixed_bytes: PADDING_ITEMS * bytes, item_bytes: groups * bytes },
        }
    }
}

/// The tile that is being run, by dimension.
#[derive(Clone, Copy)]
struct Tile {
    index: [Value; 3],
    /// Where it starts in the range, without the global offset.
    start: [Value; 3],
    extent: [Value; 3],
}

/// The entry function, and the functions that it has set [`apart`].
pub fn build(
    module: &Module,
    kernel: &Kernel,
    plan: &EntryPlan,
) -> (Function, Vec<(Name, Function)>) {
    let mut function = Function::new(&[Type::PTR, Type::PTR, Type::PTR, Type::I64, Type::I64], &[]);
    let &[launch, local, private, first, end] = function.params() else { unreachable!() };
    let entry = function.entry();
    let mut builder = Builder::new(&mut function, entry);
    let mut inputs = Inputs::load(&mut builder, module, kernel, plan, [launch, local, private]);

    let mut field = |offset| triple(&mut builder, launch, offset);
    let counts = field(offset_of!(Launch, num_tiles));
    let range = field(offset_of!(Launch, global_size));
    let (mut sizes, one) = (inputs.tile_size, builder.constant(Type::I64, 1));
    let counting = plan.geometry.is_merged.then_some(usize::from(plan.geometry.axes[0]));
    counting.into_iter().for_each(|d| sizes[d] = one);
    let first_index = unflatten(&mut builder, first, counts);

    let [head, next, done] = [(); 3].map(|()| builder.function.add_block());
    let [number, x, y, z] = [(); 4].map(|()| builder.function.add_param(head, Type::I64));
    builder.jump(Edge::new(head, [&[first][..], &first_index].concat()));
    builder.block = head;
    let index = [x, y, z];
    let start = [0, 1, 2]
        .map(|d| builder.binary_with(BinaryOp::Mul, Flags::NO_UNSIGNED_WRAP, index[d], sizes[d]));
    // Merged groups are neighbours in one row of the range.
    let step = counting.map_or(one, |_| {
        let in_run = builder.binary(BinaryOp::Sub, end, number);
        let in_row = builder.binary(BinaryOp::Sub, counts[0], x);
        let left = builder.binary(BinaryOp::UMin, in_run, in_row);
        builder.binary_constant(BinaryOp::UMin, left, MERGED_GROUPS.into())
    });
    let extent = [0, 1, 2].map(|d| match plan.geometry.size {
        Some(_) if counting == Some(d) => step,
        Some(_) => sizes[d],
        None => {
            let rest = builder.binary(BinaryOp::Sub, range[d], start[d]);
            let extent = builder.binary(BinaryOp::UMin, sizes[d], rest);
            plan.bounded(&mut builder, extent, Specialisation::SMALL_RANGE)
        }
    });
    inputs.enter_tile(&mut builder, Tile { index, start, extent });
    let apart = run_regions(&mut builder, &mut inputs, plan, next);

    builder.block = next;
    let number = builder.binary(BinaryOp::Add, number, step);
    let index = advance(&mut builder, index, counts, step);
    let more = builder.compare(Predicate::ULt, number, end);
    builder.branch(more, Edge::new(head, [&[number][..], &index].concat()), done);
    builder.block = done;
    if plan.has_streams {
        builder.effect(Op::Fence, &[]);
    }
    builder.terminate(Terminator::Return(Vec::new()));
    ferrocl_passes::simplify(&mut function);
    (function, apart)
}

/// Loads a field of the launch that has a word for each dimension.
fn triple(builder: &mut Builder, launch: Value, offset: usize) -> [Value; 3] {
    [0, 1, 2].map(|dimension| {
        let address = builder.offset_bytes(launch, offset as i64 + 8 * dimension);
        builder.load(Type::I64, address)
    })
}

fn unflatten(builder: &mut Builder, number: Value, counts: [Value; 3]) -> [Value; 3] {
    let mut divide = |number, count| {
        let quotient = builder.binary_with(BinaryOp::UDiv, Flags::NO_UNSIGNED_WRAP, number, count);
        let whole = builder.binary(BinaryOp::Mul, quotient, count);
        (quotient, builder.binary(BinaryOp::Sub, number, whole))
    };
    let (rest, x) = divide(number, counts[0]);
    let (z, y) = divide(rest, counts[1]);
    [x, y, z]
}

/// The index of the tile that is `step` further on, which is at most the start of the next row.
fn advance(
    builder: &mut Builder,
    index: [Value; 3],
    counts: [Value; 3],
    step: Value,
) -> [Value; 3] {
    let (zero, mut carry) = (builder.constant(Type::I64, 0), step);
    [0, 1, 2].map(|dimension| {
        let next = builder.binary(BinaryOp::Add, index[dimension], carry);
        let wraps = builder.compare(Predicate::Eq, next, counts[dimension]);
        carry = builder.convert(ferrocl_ir::Conversion::ZeroExtend, wraps, Type::I64);
        builder.select(wraps, zero, next)
    })
}

/// Runs the first region, then whichever the work-items stopped before, until they return.
fn run_regions(
    builder: &mut Builder,
    inputs: &mut Inputs,
    plan: &EntryPlan,
    done: Block,
) -> Vec<(Name, Function)> {
    let mut apart = Vec::new();
    let starts: Vec<Block> = plan.regions.iter().map(|_| builder.function.add_block()).collect();
    let start_of = |region: u32| if region == 0 { done } else { starts[region as usize] };
    builder.jump(starts[0]);
    for (region, &start) in plan.regions.iter().zip(&starts) {
        let successors = &region.successors;
        builder.block = start;
        if successors.len() < 2 {
            apart.extend(run_region(builder, inputs, plan, region));
            builder.jump(start_of(successors.first().copied().unwrap_or(0)));
            continue;
        }
        let next = builder.offset_bytes(inputs.shared, NEXT_REGION);
        let none = builder.constant(Type::I32, 0);
        builder.store(next, none);
        apart.extend(run_region(builder, inputs, plan, region));
        let value = builder.load(Type::I32, next);
        // The lowest successor is the default, since a work-item that returns stores no number.
        let cases = successors[1..].iter().map(|&region| region.into()).collect();
        let targets = successors[1..].iter().chain(&successors[..1]);
        let edges = targets.map(|&region| start_of(region).into()).collect();
        builder.terminate(Terminator::Switch { value, cases, edges });
    }
    apart
}

/// Runs a region for every work-item, and then resumes those that yielded until none is left.
/// Returns the function that it has set apart, if any.
fn run_region(
    builder: &mut Builder,
    inputs: &mut Inputs,
    plan: &EntryPlan,
    region: &RegionPlan,
) -> Option<(Name, Function)> {
    inputs.enter_region(builder, &region.code);
    let Some(Resumption { resumer, pending, has_parted }) = region.resumption else {
        let Some(name) = &region.apart else {
            packets::run(builder, inputs, &region.code, plan);
            return None;
        };
        return Some((name.clone(), apart::run(builder, inputs, &region.code, plan, name)));
    };
    let resumer = &plan.regions[resumer].code;
    inputs.enter_region(builder, resumer);
    let (pending, none) =
        (builder.offset_bytes(inputs.shared, pending), builder.constant(Type::I32, 0));
    let [again, done] = [(); 2].map(|()| builder.function.add_block());
    let run = |builder: &mut Builder, inputs: &Inputs, code, next_round| {
        builder.store(pending, none);
        packets::run(builder, inputs, code, plan);
        let flag = builder.load(Type::I32, pending);
        let is_pending = builder.compare(Predicate::Ne, flag, none);
        builder.branch(is_pending, Edge::new(again, [next_round]), done);
    };
    if let Some(offset) = has_parted {
        let flag = builder.offset_bytes(inputs.shared, offset);
        builder.store(flag, none);
    }
    let first_round = builder.constant(Type::I64, 0);
    run(builder, inputs, &region.code, first_round);

    builder.block = again;
    let round = builder.function.add_param(again, Type::I64);
    inputs.enter_round(round);
    let next_round = builder.binary_constant(BinaryOp::Add, round, 1);
    run(builder, inputs, resumer, next_round);
    builder.block = done;
    None
}
