//! Cuts an item function at its barriers.
//!
//! A region is all that a work-item can run from the start, or from one barrier, up to the next
//! barrier or the end. The entry function runs a region for every work-item, and then the region
//! that they stopped before. Regions may share code, so any flow of control works, however
//! barriers sit in loops and branches.
//!
//! A value that lives across a barrier is computed again if that is cheap, kept once if the whole
//! group agrees on it, and otherwise kept in an array with an element for each work-item.
//!
//! Within a region, a loop that may wait for another work-item yields to the rest of the group.

mod excerpt;
mod induction;
mod live;
mod parting;
mod region;
mod storage;
mod suspension;
mod unsteady;
mod yielding;

use ferrocl_ir::{Block, Builder, Function, Module, Op};

pub use live::live_values;
pub use yielding::{Yielding, add_yields};

use crate::assumptions::Specialisation;
use crate::item::ItemFunction;
use crate::vector::Analysis;

/// The offset in the shared memory of the `I32` that names the next region; 0 ends the tile.
pub const NEXT_REGION: i64 = 0;

pub struct Region {
    pub item: ItemFunction,
    /// The regions that may follow; 0 stands for the end.
    pub successors: Vec<u32>,
}

pub struct Regions {
    /// The first is where the kernel starts.
    pub regions: Vec<Region>,
    /// What each work-item keeps across barriers.
    pub kept_bytes: u64,
    /// What the group keeps across barriers.
    pub shared_bytes: u64,
}

pub fn has_barriers(function: &Function) -> bool {
    function.insts().any(|inst| inst.op == Op::Barrier)
}

/// Whether it may be that only some work-items of a group reach a barrier of a module's kernel.
pub fn may_part(module: &Module) -> bool {
    if !module.functions.values().any(has_barriers) {
        return false;
    }
    let (mut module, facts) = (module.clone(), Specialisation::default());
    crate::inlining::flatten(&mut module);
    may_miss_barrier(ItemFunction::take_kernel(&mut module, &facts, false))
}

/// Whether it may be that only some work-items of a tile reach one of a function's barriers.
pub fn may_miss_barrier(mut item: ItemFunction) -> bool {
    crate::private::relocate(&mut item, &mut [], crate::private::Moved::Kernel);
    let unsteady = unsteady::unsteady_loads(&item);
    let resumes = cut_blocks(&mut item.function);
    crate::vector::canonicalise(&mut item.function);
    let analysis = Analysis::across_barriers(&item, &unsteady);
    resumes.iter().any(|&resume| !analysis.flow.is_converged(resume))
}

pub fn split(mut item: ItemFunction) -> Regions {
    if !has_barriers(&item.function) {
        let regions = vec![Region { item, successors: vec![0] }];
        return Regions { regions, kept_bytes: 0, shared_bytes: 0 };
    }
    let unsteady = unsteady::unsteady_loads(&item);
    let resumes = cut_blocks(&mut item.function);
    crate::vector::canonicalise(&mut item.function);
    live::forward_invariants(&mut item.function);
    let mut analysis = Analysis::across_barriers(&item, &unsteady);
    if induction::separate_uniform_steps(&mut item.function, &analysis) {
        analysis = Analysis::across_barriers(&item, &unsteady);
    }
    let live = live::CrossingPlan::new(&item, &analysis, &resumes);
    let regions = (0..=resumes.len()).map(|index| region::build(&item, &live, index)).collect();
    Regions { regions, kept_bytes: live.kept_bytes, shared_bytes: live.shared_bytes }
}

/// Replaces each barrier by a jump to a new block, and returns those blocks.
fn cut_blocks(function: &mut Function) -> Vec<Block> {
    let mut resumes = Vec::new();
    for block in function.blocks.keys() {
        let first = resumes.len();
        while let Some(at) = function.blocks[block].insts.iter().rposition(|i| i.op == Op::Barrier)
        {
            let resume = function.add_block();
            let data = &mut function.blocks[block];
            let (rest, location) = (data.insts.split_off(at + 1), data.location);
            let terminator = std::mem::take(&mut data.terminator);
            // Several barriers in a row need only one cut.
            while data.insts.pop_if(|inst| inst.op == Op::Barrier).is_some() {}
            let data = &mut function.blocks[resume];
            (data.insts, data.terminator, data.location) = (rest, terminator, location);
            Builder::new(function, block).jump(resume);
            resumes.push(resume);
        }
        resumes[first..].reverse();
    }
    resumes
}
