//! Chooses the points at which a work-item may be suspended, and gives each a block of its own.
//!
//! A loop that may wait has a point on its back edge. In a region with sub-group functions, the
//! work-items that leave such a loop must not reach one of those functions while others of their
//! sub-group are suspended. So there are also points before the functions, and on the back edges of
//! the loops that hold both, which keeps a sub-group's work-items in the same pass.
//!
//! The marks of [lock-step](crate::lock_step) get the same points, but those only hold a work-item
//! back until its warp [parts](super::parting).

use std::cmp::Reverse;

use cranelift_entity::SecondaryMap;
use ferrocl_ir::{BinaryOp, Block, Builder, Edge, Function, Type};
use ferrocl_passes::{Cfg, Dominators, Loop, Loops};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::lock_step::is_mark;
use crate::traits::is_sub_group_op;
use crate::waiting::{Patience, WaitingLoop};

/// Why the work-items of a sub-group go on from a point together, the stronger reason last.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Bond {
    None,
    LockStep,
    SubGroupFunction,
}

pub struct Point {
    /// An empty block that jumps on. Its parameter counts the passes of the waiting loop.
    pub block: Block,
    /// The patience of the loop, if this is the back edge of one that may wait.
    pub patience: Option<Patience>,
    pub is_contended: bool,
    pub bond: Bond,
}

/// Adds the points to a function in canonical form.
pub fn add_points(function: &mut Function, waiting: &[WaitingLoop]) -> Vec<Point> {
    let cfg = Cfg::new(function);
    let loops = Loops::new(function, &cfg, &Dominators::new(&cfg));
    let first_op = |function: &Function, block: Block, bond: Bond| {
        function.blocks[block].insts.iter().position(|inst| {
            is_sub_group_op(&inst.op) && is_mark(function, inst) == (bond == Bond::LockStep)
        })
    };
    let bonds = |&block: &Block| [(block, Bond::LockStep), (block, Bond::SubGroupFunction)];
    let mut with_ops: Vec<(Block, Bond)> = cfg.order().iter().flat_map(bonds).collect();
    with_ops.retain(|&(block, bond)| first_op(function, block, bond).is_some());
    let mut joint = FxHashMap::<Loop, Bond>::default();
    for &(block, bond) in &with_ops {
        for cycle in loops.around(block) {
            joint.entry(cycle).and_modify(|known| *known = bond.max(*known)).or_insert(bond);
        }
    }
    let yielding: FxHashSet<Loop> = waiting.iter().flat_map(|it| loops.around(it.header)).collect();
    // The header's predecessor inside the loop, or the one outside.
    let source = |cycle: Loop, is_inside: bool| {
        let mut sources = cfg.predecessors(loops.header(cycle)).iter().copied();
        sources.find(|&it| loops.contains(cycle, it) == is_inside).expect("the loop is canonical")
    };

    let is_later = reached_from(function, waiting.iter().map(|it| it.header));
    let mut meetings = Vec::new();
    for (block, bond) in with_ops.into_iter().filter(|&(block, _)| is_later[block]) {
        // Nobody is suspended during a loop in which nothing waits, so one point before it serves.
        let calm = loops.around(block).take_while(|cycle| !yielding.contains(cycle)).last();
        let (block, bond) = calm.map_or((block, bond), |it| (source(it, false), joint[&it]));
        let end = function.blocks[block].insts.len();
        meetings.push((block, first_op(function, block, bond).unwrap_or(end), bond));
    }
    // A block is split from its end, which leaves the other positions in it valid.
    meetings.sort_unstable_by_key(|&(block, position, bond)| (block, Reverse(position), bond));
    meetings.dedup();

    let mut points = Vec::new();
    for cycle in loops.all().filter(|cycle| yielding.contains(cycle)) {
        let (header, bond) = (loops.header(cycle), *joint.get(&cycle).unwrap_or(&Bond::None));
        let own = waiting.iter().find(|it| it.header == header);
        if own.is_some() || bond != Bond::None {
            let block = count_passes(function, header, source(cycle, false), source(cycle, true));
            let (patience, is_contended) =
                (own.map(|it| it.patience), own.is_some_and(|it| it.is_contended));
            points.push(Point { block, patience, is_contended, bond });
        }
    }
    for (block, position, bond) in meetings {
        let block = point_before(function, block, position);
        points.push(Point { block, patience: None, is_contended: false, bond });
    }
    points
}

fn reached_from(
    function: &Function,
    starts: impl Iterator<Item = Block>,
) -> SecondaryMap<Block, bool> {
    let (mut is_reached, mut work) = (SecondaryMap::<Block, bool>::new(), Vec::from_iter(starts));
    while let Some(block) = work.pop() {
        if !std::mem::replace(&mut is_reached[block], true) {
            work.extend(function.blocks[block].terminator.successors());
        }
    }
    is_reached
}

/// Gives a loop a counter of its passes, and returns a new point on its back edge.
fn count_passes(function: &mut Function, header: Block, preheader: Block, latch: Block) -> Block {
    let (passes, zero) = (function.add_param(header, Type::I32), function.constant(Type::I32, 0));
    function.blocks[preheader].terminator.edges_mut()[0].args.push(zero);
    let point = function.add_block();
    let mut back = function.blocks[latch].terminator.edges()[0].clone();
    back.args.push(function.add_param(point, Type::I32));
    Builder::new(function, point).jump(back);
    let mut builder = Builder::new(function, latch);
    let passes = builder.binary_constant(BinaryOp::Add, passes, 1);
    builder.jump(Edge::new(point, [passes]));
    point
}

/// Splits a block before one of its instructions, and returns a new point between the parts.
fn point_before(function: &mut Function, block: Block, position: usize) -> Block {
    let [point, rest] = [(); 2].map(|()| function.add_block());
    let data = &mut function.blocks[block];
    let moved =
        (data.insts.split_off(position), std::mem::take(&mut data.terminator), data.location);
    let data = &mut function.blocks[rest];
    (data.insts, data.terminator, data.location) = moved;
    function.add_param(point, Type::I32);
    Builder::new(function, point).jump(rest);
    let zero = function.constant(Type::I32, 0);
    Builder::new(function, block).jump(Edge::new(point, [zero]));
    point
}
