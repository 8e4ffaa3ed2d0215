//! How large a kernel becomes, told without making it so: a few lines of source can ask for more
//! copies than memory holds.

use ferrocl_ir::{Block, Module, Op};
use ferrocl_passes::CallGraph;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{inlining, waiting};

/// For each kernel of a program, its instructions if every call to a function of it were inlined.
pub fn expanded(program: &Module) -> impl Iterator<Item = u64> {
    let names = program.kernels.iter().map(|kernel| &kernel.name);
    let graph = CallGraph::new(program, names.clone());
    let sizes = graph.plan(|_, _| true).sizes;
    names.map(move |name| graph.position(name).map_or(0, |at| sizes[at]))
}

/// Whether a kernel has at most `limit` instructions once the calls that cannot stay are inlined.
pub fn fits(module: &Module, limit: u64) -> bool {
    let fits = |never_waits| inlining::least_size(module, never_waits) <= limit;
    fits(false) || (fits(true) && !waiting::may_wait(module))
}

/// Whether the regions of a prepared kernel have at most `limit` instructions together. Each has a
/// copy of all that its barrier leads to, which is much where many barriers are conditional.
pub fn regions_fit(module: &Module, limit: u64) -> bool {
    let function = &module.functions[&module.kernels[0].name];
    let first_barrier =
        |block: Block| function.blocks[block].insts.iter().position(|it| it.op == Op::Barrier);
    let barriers: FxHashMap<_, _> =
        function.blocks.keys().filter_map(|block| Some((block, first_barrier(block)?))).collect();
    let mut size = 0;
    barriers.keys().all(|&start| {
        let mut seen = FxHashSet::default();
        let mut work: Vec<_> = function.blocks[start].terminator.successors().collect();
        while let Some(block) = work.pop() {
            let (data, barrier) = (&function.blocks[block], barriers.get(&block));
            if seen.insert(block) {
                size += 1 + barrier.map_or(data.insts.len(), |&position| position) as u64;
                work.extend(data.terminator.successors().filter(|_| barrier.is_none()));
            }
        }
        size <= limit
    })
}
