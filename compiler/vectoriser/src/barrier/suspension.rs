//! Chooses the points at which a work-item may be suspended, and gives each a block of its own.
//!
//! A loop that may wait has a point on its back edge. In a region with sub-group functions, the
//! work-items that leave such a loop must not reach one of those functions while others of their
//! sub-group are suspended. So there are also points before the functions, and on the back edges of
//! the loops that hold both, which keeps a sub-group's work-items in the same pass.

use cranelift_entity::SecondaryMap;
use ferrocl_ir::{BinaryOp, Block, Builder, Edge, Function, Type};
use ferrocl_passes::{Cfg, Dominators, Loop, Loops};
use rustc_hash::FxHashSet;

use crate::traits::is_sub_group_op;
use crate::waiting::{Patience, WaitingLoop};

pub struct Point {
    /// An empty block that jumps on. Its parameter counts the passes of the waiting loop.
    pub block: Block,
    /// The patience of the loop, if this is the back edge of one that may wait.
    pub patience: Option<Patience>,
    pub is_contended: bool,
    /// Whether the work-items of a sub-group must go on from here together.
    pub is_joint: bool,
}

/// Adds the points to a function in canonical form.
pub fn add_points(function: &mut Function, waiting: &[WaitingLoop]) -> Vec<Point> {
    let cfg = Cfg::new(function);
    let loops = Loops::new(function, &cfg, &Dominators::new(&cfg));
    let first_op = |function: &Function, block: Block| {
        function.blocks[block].insts.iter().position(|inst| is_sub_group_op(&inst.op))
    };
    let with_ops: Vec<Block> =
        cfg.order().iter().copied().filter(|&it| first_op(function, it).is_some()).collect();
    let joint: FxHashSet<Loop> = with_ops.iter().flat_map(|&block| loops.around(block)).collect();
    let yielding: FxHashSet<Loop> = waiting.iter().flat_map(|it| loops.around(it.header)).collect();
    // The header's predecessor inside the loop, or the one outside.
    let source = |cycle: Loop, is_inside: bool| {
        let mut sources = cfg.predecessors(loops.header(cycle)).iter().copied();
        sources.find(|&it| loops.contains(cycle, it) == is_inside).expect("the loop is canonical")
    };

    let is_later = reached_from(function, waiting.iter().map(|it| it.header));
    let mut meetings = Vec::new();
    for block in with_ops.into_iter().filter(|&block| is_later[block]) {
        // Nobody is suspended during a loop in which nothing waits, so one point before it serves.
        let calm = loops.around(block).take_while(|cycle| !yielding.contains(cycle)).last();
        meetings.push(calm.map_or(block, |cycle| source(cycle, false)));
    }
    meetings.sort_unstable();
    meetings.dedup();

    let mut points = Vec::new();
    for cycle in loops.all().filter(|cycle| yielding.contains(cycle)) {
        let (header, is_joint) = (loops.header(cycle), joint.contains(&cycle));
        let own = waiting.iter().find(|it| it.header == header);
        if own.is_some() || is_joint {
            let block = count_passes(function, header, source(cycle, false), source(cycle, true));
            let (patience, is_contended) =
                (own.map(|it| it.patience), own.is_some_and(|it| it.is_contended));
            points.push(Point { block, patience, is_contended, is_joint });
        }
    }
    for block in meetings {
        let block = point_before(function, block, first_op(function, block).unwrap_or(0));
        points.push(Point { block, patience: None, is_contended: false, is_joint: true });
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
