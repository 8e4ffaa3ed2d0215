//! Lets the loops of a region yield, so that the rest of the group runs while a work-item waits.
//!
//! The region becomes two functions. The first starts as the region did. When a waiting loop has
//! used up its passes, the work-item saves its live values and the number of the
//! [point](super::suspension) where it stopped, and returns. The *resumer* takes up each suspended
//! work-item from its point, and may suspend it again. The entry function repeats the resumer until
//! no work-item is suspended, and only then goes on to the next region.
//!
//! The resumer reaches a point through the headers of the loops around it. That keeps the loops as
//! they were, so the lanes of a packet reconverge where they would have without the pause.

use std::collections::BTreeMap;

use cranelift_entity::SecondaryMap;
use ferrocl_ir::{
    BinaryOp, Block, Builder, Conversion, Edge, Function, Predicate, Slot, Terminator, Type, Value,
};
use ferrocl_passes::{Cfg, Dominators, Loops};
use rustc_hash::{FxHashMap, FxHashSet};

use super::live::{is_everywhere, live_values, recompute_costs};
use super::parting::Parting;
use super::storage::{Memory, demote, detach_entry, drop_doubtful_restricts, reserve};
use super::suspension::{Bond, Point, add_points};
use crate::definitions::Definitions;
use crate::item::{Input, ItemFunction};
use crate::traits::is_sub_group_op;
use crate::waiting::{self, Patience};

/// The passes that a working loop makes before it first yields. Most loops end sooner, and then no
/// work-item leaves the first function, in which strides and shared values are known.
const SOME_PASSES: u64 = 1 << 10;

/// The same for a loop that is unlikely to wait for a work-item of its own group.
const MANY_PASSES: u64 = 1 << 16;

/// The passes of a working loop in each later round: enough to outweigh saving and restoring.
const RESUMED_PASSES: u64 = 32;

pub struct Yielding {
    pub first: ItemFunction,
    pub resumer: ItemFunction,
    /// Whether the resumer had better run one work-item at a time, so that each can take a lock
    /// and release it before the next one tries.
    pub takes_turns: bool,
    /// The offset in the shared memory of an `I32` that a work-item sets when it is suspended.
    pub pending: i64,
    /// That of an `I32` which must be 0 when the region starts, if its warps can part.
    pub has_parted: Option<i64>,
    /// The sizes of the memory for crossing values, with what yielding adds.
    pub kept_bytes: u64,
    pub shared_bytes: u64,
}

/// The points of a region, and what is kept for a work-item that is suspended at each.
struct Suspensions {
    points: Vec<Point>,
    /// For each point, the live values with the offsets of their arrays.
    saved: Vec<Vec<(Value, u64)>>,
    /// The live values that follow from the inputs alone, and their operands.
    recomputed: FxHashSet<Value>,
    /// The array with each work-item's point, counted from 1, or 0 if it is not suspended.
    state: u64,
    pending: i64,
    /// If the region has sub-group functions: the size of a sub-group, and the offset in the shared
    /// memory of an `I32` that is set while some of the running sub-group are suspended.
    sub_group: Option<(u16, i64)>,
    /// If some point keeps a warp in lock-step.
    parting: Option<Parting>,
}

/// Splits a region if it has a loop that may wait. The sizes are those of the memory that its
/// kernel's barriers use. Private variables must be in the arena.
pub fn add_yields(
    region: &ItemFunction,
    sub_group: Option<u16>,
    mut kept_bytes: u64,
    mut shared_bytes: u64,
) -> Option<Yielding> {
    let (mut item, loops) = waiting::in_canonical_form(region).filter(|it| !it.1.is_empty())?;
    let points = add_points(&mut item.function, &loops);
    let state = reserve(&mut kept_bytes, Type::I32);
    let [pending, blocked] = [(); 2].map(|()| reserve(&mut shared_bytes, Type::I32) as i64);
    let has_ops = item.function.insts().any(|inst| is_sub_group_op(&inst.op));
    let sub_group = sub_group.filter(|_| has_ops).map(|size| (size, blocked));
    let (saved, recomputed) = live_state(&item.function, &points, &mut kept_bytes);
    let parting = (points.iter().any(|point| point.bond == Bond::LockStep))
        .then(|| Parting::new(&mut item, &loops, &mut kept_bytes, &mut shared_bytes));
    let takes_turns = !has_ops && points.iter().any(|point| point.is_contended);
    let suspensions = Suspensions { points, saved, recomputed, state, pending, sub_group, parting };
    Some(Yielding {
        first: suspensions.first(item.clone()),
        resumer: suspensions.resumer(item),
        takes_turns,
        pending,
        has_parted: suspensions.parting.map(|parting| parting.has_parted),
        kept_bytes: kept_bytes.next_multiple_of(8),
        shared_bytes,
    })
}

/// Decides how the values that are live at each point survive a suspension.
fn live_state(
    function: &Function,
    points: &[Point],
    kept_bytes: &mut u64,
) -> (Vec<Vec<(Value, u64)>>, FxHashSet<Value>) {
    let (cfg, definitions) = (Cfg::new(function), Definitions::new(function));
    let costs = recompute_costs(function, &cfg, |_| false);
    let blocks: Vec<Block> = points.iter().map(|point| point.block).collect();
    let (mut saved, mut work) = (Vec::new(), Vec::new());
    // Work-items wait at different points at one time, so points share only arrays of one type.
    let mut arrays = FxHashMap::<(Type, u32), u64>::default();
    for mut live in live_values(function, &cfg, &definitions, &blocks) {
        work.extend(live.extract_if(.., |value| costs[*value].is_some()));
        let mut taken = FxHashMap::<Type, u32>::default();
        let with_array = |value: Value| {
            let ty = function.ty(value);
            let number = *taken.entry(ty).and_modify(|count| *count += 1).or_default();
            (value, *arrays.entry((ty, number)).or_insert_with(|| reserve(kept_bytes, ty)))
        };
        saved.push(live.into_iter().map(with_array).collect());
    }
    let mut recomputed = FxHashSet::default();
    while let Some(value) = work.pop() {
        if !is_everywhere(function, value) && recomputed.insert(value) {
            work.extend(definitions.inst(value).into_iter().flat_map(|inst| &inst.args));
        }
    }
    (saved, recomputed)
}

fn first_passes(patience: Patience) -> u64 {
    match patience {
        Patience::None => 1,
        Patience::Some => SOME_PASSES,
        Patience::Much => MANY_PASSES,
    }
}

fn resumed_passes(patience: Patience) -> u64 {
    first_passes(patience).min(RESUMED_PASSES)
}

impl Suspensions {
    fn first(&self, mut item: ItemFunction) -> ItemFunction {
        self.write_points(&mut item, first_passes, true);
        let (start, entry) = (detach_entry(&mut item.function), item.function.entry());
        let mut memory = Memory::at(&mut item, entry);
        self.reset(&mut memory);
        self.parting.iter().for_each(|parting| parting.start(&mut memory));
        memory.builder.jump(start);
        ferrocl_passes::simplify(&mut item.function);
        item
    }

    fn resumer(&self, mut item: ItemFunction) -> ItemFunction {
        let cfg = Cfg::new(&item.function);
        let loops = Loops::new(&item.function, &cfg, &Dominators::new(&cfg));
        let mut recomputed = Vec::new();
        for &block in cfg.order() {
            let insts = &mut item.function.blocks[block].insts;
            let moved =
                insts.extract_if(.., |it| it.results.iter().any(|it| self.recomputed.contains(it)));
            recomputed.extend(moved);
        }
        // They now run for work-items that might never have come to them.
        recomputed.iter_mut().for_each(|inst| inst.op = inst.op.without_promises());

        self.write_points(&mut item, resumed_passes, false);
        detach_entry(&mut item.function);
        let blocks: Vec<Block> = item.function.blocks.keys().skip(1).collect();
        let mut values: Vec<Value> = self.saved.iter().flatten().map(|it| it.0).collect();
        values.sort_unstable();
        values.dedup();
        let slots = demote(&mut item.function, &blocks, values.into_iter());

        let entry = item.function.entry();
        let [dispatch, done] = [(); 2].map(|()| item.function.add_block());
        let mut memory = Memory::at(&mut item, entry);
        let state = memory.load_kept(self.state, Type::I32);
        let is_suspended = memory.builder.compare_constant(Predicate::Ne, state, 0);
        memory.builder.branch(is_suspended, dispatch, done);
        memory.builder.function.blocks[done].terminator = Terminator::Return(Vec::new());
        memory.builder.function.blocks[dispatch].insts = recomputed;
        memory.builder.block = dispatch;
        self.reset(&mut memory);

        let mut routes = Routes::default();
        for (number, (point, saved)) in (1..).zip(self.points.iter().zip(&self.saved)) {
            let restore = self.write_restore(&mut item, point, saved, &slots);
            let headers = loops.around(point.block).map(|cycle| loops.header(cycle));
            let mut next = restore;
            for block in headers.chain([dispatch]) {
                routes.0.entry(block).or_default().push((number, next));
                next = block;
            }
        }
        routes.write(&mut item.function, dispatch, state);
        ferrocl_passes::promote(&mut item.function);
        ferrocl_passes::simplify(&mut item.function);
        drop_doubtful_restricts(&mut item);
        item
    }

    /// Notes that the work-item, and so its sub-group, is running.
    fn reset(&self, memory: &mut Memory) {
        let none = memory.builder.constant(Type::I32, 0);
        memory.store_kept(self.state, none);
        if let Some((_, blocked)) = self.sub_group {
            memory.set_flag(blocked, none);
        }
    }

    /// Makes each point decide whether to go on, and otherwise save the work-item and return.
    fn write_points(&self, item: &mut ItemFunction, budget: fn(Patience) -> u64, is_first: bool) {
        for (number, (point, saved)) in (1..).zip(self.points.iter().zip(&self.saved)) {
            let [save, onward] = [(); 2].map(|()| item.function.add_block());
            let data = &mut item.function.blocks[point.block];
            let passes = data.params[0];
            item.function.blocks[onward].terminator = std::mem::take(&mut data.terminator);

            let mut memory = Memory::at(item, point.block);
            let builder = &mut memory.builder;
            let is_spent = match point.patience.map(budget) {
                None => builder.constant(Type::BOOL, 0),
                // Saying so outright leaves no loop.
                Some(1) if is_first => builder.constant(Type::BOOL, 1),
                Some(budget) => {
                    let budget = builder.constant(Type::I32, budget);
                    builder.compare(Predicate::ULe, budget, passes)
                }
            };
            let stops = self.agree(&mut memory, point, is_spent);
            memory.builder.branch(stops, save, onward);

            memory.builder.block = save;
            let number = memory.builder.constant(Type::I32, number);
            for &(value, offset) in saved.iter().chain([&(number, self.state)]) {
                memory.store_kept(offset, value);
            }
            let always = memory.builder.constant(Type::BOOL, 1);
            memory.set_flag(self.pending, always);
            memory.builder.terminate(Terminator::Return(Vec::new()));
        }
    }

    /// Whether a work-item stops at a point, given the rest of its sub-group.
    ///
    /// A packet runs a loop's blocks before any that follow the loop, but the blocks that save
    /// work-items may come last. So the flag is set here, within the loop. The vote also keeps the
    /// back edge from being folded away, which would lose that order.
    fn agree(&self, memory: &mut Memory, point: &Point, is_spent: Value) -> Value {
        let Some((_, blocked)) = self.sub_group else { return is_spent };
        let was_blocked = memory.flag(blocked);
        let is_bound = match self.parting.as_ref().filter(|_| point.bond == Bond::LockStep) {
            Some(parting) => parting.is_together(memory, was_blocked),
            None => memory.builder.constant(Type::BOOL, (point.bond != Bond::None).into()),
        };
        if point.patience.is_none() {
            return memory.builder.binary(BinaryOp::And, was_blocked, is_bound);
        }
        let any_is_spent = memory.vote(is_spent);
        let is_blocked = memory.builder.binary(BinaryOp::Or, was_blocked, any_is_spent);
        memory.set_flag(blocked, is_blocked);
        let stops_alone = memory.builder.binary(BinaryOp::And, is_spent, any_is_spent);
        memory.builder.select(is_bound, is_blocked, stops_alone)
    }

    /// Returns a new block that restores a work-item's values and goes to its point.
    fn write_restore(
        &self,
        item: &mut ItemFunction,
        point: &Point,
        saved: &[(Value, u64)],
        slots: &SecondaryMap<Value, Option<Slot>>,
    ) -> Block {
        let block = item.function.add_block();
        let mut memory = Memory::at(item, block);
        for &(value, offset) in saved {
            let restored = memory.load_kept(offset, memory.builder.ty(value));
            let address = memory.builder.slot_address(slots[value].expect("it was demoted"));
            memory.builder.store(address, restored);
        }
        let mut passes = memory.builder.constant(Type::I32, 0);
        let takes_turns = point.is_contended && point.bond == Bond::None;
        if let Some((size, _)) = self.sub_group.filter(|_| takes_turns) {
            // A sub-group cannot leave lock-step, in which its lanes could undo each other's attempts
            // for ever. So one lane tries in each round, and the others have no passes left.
            let [item, round] = [Input::Item, Input::Round].map(|input| memory.input(input));
            let builder = &mut memory.builder;
            let apart = builder.binary(BinaryOp::Xor, item, round);
            let apart = builder.convert(Conversion::Truncate, apart, Type::I32);
            let apart = builder.binary_constant(BinaryOp::And, apart, (size - 1).into());
            passes = builder.binary_constant(BinaryOp::Mul, apart, RESUMED_PASSES);
        }
        memory.builder.jump(Edge::new(point.block, [passes]));
        block
    }
}

/// For the dispatching block and each loop header, the next block on the way to each point.
#[derive(Default)]
struct Routes(BTreeMap<Block, Vec<(u64, Block)>>);

impl Routes {
    /// Gives each header a parameter for the point that is wanted, or 0 for an ordinary pass.
    fn write(&self, function: &mut Function, dispatch: Block, state: Value) {
        let ordinary = function.constant(Type::I32, 0);
        let edges = function.blocks.values_mut().flat_map(|data| data.terminator.edges_mut());
        edges
            .filter(|edge| edge.target != dispatch && self.0.contains_key(&edge.target))
            .for_each(|it| it.args.push(ordinary));
        let wanted = |&block: &Block| match block == dispatch {
            true => (block, state),
            false => (block, function.add_param(block, Type::I32)),
        };
        let wanted: Vec<(Block, Value)> = self.0.keys().map(wanted).collect();

        for (block, value) in wanted {
            let mut hops = FxHashMap::default();
            let mut edge_to = |next: Block| {
                let hop = hops.entry(next).or_insert_with(|| hop(function, next, value));
                Edge::from(*hop)
            };
            let (mut cases, mut edges): (Vec<u64>, Vec<Edge>) =
                self.0[&block].iter().map(|&(number, next)| (number, edge_to(next))).unzip();
            if block == dispatch {
                cases.pop();
            } else {
                let (body, data) = (function.add_block(), &mut function.blocks[block]);
                let mut moved = std::mem::take(data);
                data.params = std::mem::take(&mut moved.params);
                function.blocks[body] = moved;
                edges.push(body.into());
            }
            function.blocks[block].terminator = Terminator::Switch { value, cases, edges };
        }
    }
}

/// Returns a new block that goes on to `next`. If that is a header, it passes the wanted point, and
/// zeros for the other parameters: the values that matter are restored further on.
fn hop(function: &mut Function, next: Block, wanted: Value) -> Block {
    let params = function.blocks[next].params.clone();
    let mut args: Vec<Value> =
        params.into_iter().map(|param| function.constant(function.ty(param), 0)).collect();
    if let Some(last) = args.last_mut() {
        *last = wanted;
    }
    let block = function.add_block();
    Builder::new(function, block).jump(Edge::new(next, args));
    block
}
