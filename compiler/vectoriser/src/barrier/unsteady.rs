//! Finds the plain loads that may give the work-items of a group different values from one address.
//!
//! Work-items run a region at different times. Between two barriers, a program without data races
//! still reads the same value in all of them, unless a work-item first synchronises by other means,
//! as when it takes a lock.

use cranelift_entity::SecondaryMap;
use ferrocl_ir::{Block, Function, Inst, Op, Value};
use ferrocl_passes::Cfg;
use rustc_hash::FxHashSet;

use crate::definitions::Definitions;
use crate::item::ItemFunction;
use crate::observations::{synchronises, used_observations};

#[derive(Clone, Copy)]
enum Direction {
    Forward,
    Backward,
}

/// The results of such loads, in a function that still has its barriers.
pub fn unsteady_loads(item: &ItemFunction) -> FxHashSet<Value> {
    let function = &item.function;
    if !synchronises(function) {
        return FxHashSet::default();
    }
    let (cfg, definitions) = (Cfg::new(function), Definitions::new(function));
    let used = used_observations(item, &definitions, |_| false);
    let acquires =
        |inst: &Inst| inst.op == Op::Fence || inst.results.iter().any(|it| used.contains(it));
    let mut loads = loads_beside(function, &cfg, Direction::Forward, acquires);
    loads.retain(|load| !item.reads_constant_memory(&definitions, load));

    // A plain load beside an atomic on the same address is a race. Programs do that all the same,
    // to get a first guess for a compare-exchange.
    let is_atomic = |inst: &Inst| matches!(inst.op, Op::Atomic(..));
    let addresses = function.insts().filter(|inst| is_atomic(inst)).map(|inst| inst.args[0]);
    let addresses: FxHashSet<Value> = addresses.collect();
    for direction in [Direction::Forward, Direction::Backward] {
        let near = loads_beside(function, &cfg, direction, is_atomic).into_iter();
        loads.extend(near.filter(|load| addresses.contains(&load.args[0])));
    }
    loads.into_iter().map(Inst::result).collect()
}

/// The loads that some path reaches from an instruction of a kind without passing a barrier.
fn loads_beside<'f>(
    function: &'f Function,
    cfg: &Cfg,
    direction: Direction,
    is_source: impl Fn(&Inst) -> bool,
) -> Vec<&'f Inst> {
    let (mut loads, mut is_entered) = (Vec::new(), SecondaryMap::<Block, bool>::new());
    let mut work: Vec<_> = cfg.order().iter().map(|&block| (block, false)).collect();
    while let Some((block, mut is_reached)) = work.pop() {
        let data = &function.blocks[block];
        let mut visit = |inst: &'f Inst| {
            if is_reached && matches!(inst.op, Op::Load(_)) {
                loads.push(inst);
            }
            is_reached = inst.op != Op::Barrier && (is_reached || is_source(inst));
        };
        let next: Vec<Block> = match direction {
            Direction::Forward => {
                data.insts.iter().for_each(&mut visit);
                data.terminator.successors().collect()
            }
            Direction::Backward => {
                data.insts.iter().rev().for_each(&mut visit);
                cfg.predecessors(block).to_vec()
            }
        };
        for block in next.into_iter().filter(|_| is_reached) {
            if !std::mem::replace(&mut is_entered[block], true) {
                work.push((block, true));
            }
        }
    }
    loads
}
