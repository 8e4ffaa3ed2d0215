//! Partial linearisation: the order in which a packet visits blocks when its work-items part.
//!
//! Blocks are ranked so that forward edges rise and each loop is contiguous. The packet always
//! goes on to the lowest block at which a work-item may be waiting. A block's *deferred* set holds
//! the other blocks at which work-items may wait while it runs. Uniform branches stay branches,
//! and a block with nothing deferred runs with every work-item.

use cranelift_entity::SecondaryMap;
use ferrocl_ir::{Block, Function};
use ferrocl_passes::{Cfg, Dominators, Loops};

pub struct Flow {
    pub order: Vec<Block>,
    rank: SecondaryMap<Block, u32>,
    /// Sorted by rank.
    deferred: SecondaryMap<Block, Vec<Block>>,
    /// What back edges bring to the deferred set of a loop's header.
    carried: SecondaryMap<Block, Vec<Block>>,
    divergent: SecondaryMap<Block, bool>,
    pub loops: Loops,
}

impl Flow {
    /// The flow of a function in canonical form, before any branch is known to diverge.
    pub fn new(function: &Function) -> Self {
        let cfg = Cfg::new(function);
        let dominators = Dominators::new(&cfg);
        let loops = Loops::new(function, &cfg, &dominators);
        let order = compact_order(&cfg, &dominators, &loops);
        let mut rank = SecondaryMap::new();
        for (&block, index) in order.iter().zip(0..) {
            rank[block] = index;
        }
        let (deferred, carried) = (SecondaryMap::new(), SecondaryMap::new());
        Self { order, rank, deferred, carried, divergent: SecondaryMap::new(), loops }
    }

    /// Whether every work-item of the packet is at the block when it runs.
    pub fn is_converged(&self, block: Block) -> bool {
        self.deferred[block].is_empty()
    }

    pub fn is_divergent(&self, block: Block) -> bool {
        self.divergent[block]
    }

    /// Whether work-items may already wait at `target` while `block` runs.
    pub fn may_wait_at(&self, block: Block, target: Block) -> bool {
        self.deferred[block].contains(&target)
    }

    pub fn is_back_edge(&self, from: Block, to: Block) -> bool {
        self.rank[to] <= self.rank[from]
    }

    /// The block that runs after `block`, if its work-items go to these targets.
    pub fn next(&self, block: Block, targets: &[Block]) -> Option<Block> {
        let waiting = self.deferred[block].first();
        targets.iter().chain(waiting).copied().min_by_key(|&block| self.rank[block])
    }

    /// Forgets the deferred sets, but for what back edges carry, before a sweep in order.
    pub fn restart(&mut self) {
        self.deferred = self.carried.clone();
    }

    /// Passes a block's deferred set on, and says whether a loop's header learnt anything.
    pub fn advance(&mut self, block: Block, targets: &[Block], divergent: bool) -> bool {
        self.divergent[block] = divergent;
        let mut changed = self.defer(block, &[]);
        for group in targets.chunks(if divergent { 2 } else { 1 }) {
            changed |= self.defer(block, group);
        }
        changed
    }

    fn defer(&mut self, block: Block, targets: &[Block]) -> bool {
        let Some(next) = self.next(block, targets) else { return false };
        let waiting = self.deferred[block].iter().chain(targets).filter(|&&other| other != next);
        let waiting: Vec<Block> = waiting.copied().collect();
        let is_back_edge = self.is_back_edge(block, next);
        let set = if is_back_edge { &mut self.carried[next] } else { &mut self.deferred[next] };
        let before = set.len();
        set.extend(waiting);
        set.sort_by_key(|&block| self.rank[block]);
        set.dedup();
        is_back_edge && set.len() > before
    }
}

/// A topological order in which each loop, and the blocks that a block dominates within its loop,
/// are contiguous.
fn compact_order(cfg: &Cfg, dominators: &Dominators, loops: &Loops) -> Vec<Block> {
    let mut within = SecondaryMap::<Block, Vec<Block>>::new();
    let mut after_loop = SecondaryMap::<Block, Vec<Block>>::new();
    for &block in cfg.order() {
        let Some(parent) = dominators.parent(block) else { continue };
        let enclosing = std::iter::successors(loops.of(parent), |&cycle| loops.parent(cycle));
        match enclosing.take_while(|&cycle| !loops.contains(cycle, block)).last() {
            Some(left) => after_loop[loops.header(left)].push(block),
            None => within[parent].push(block),
        }
    }
    let mut order = Vec::with_capacity(cfg.order().len());
    let mut work = vec![cfg.order()[0]];
    while let Some(block) = work.pop() {
        order.push(block);
        work.extend(within[block].iter().chain(&after_loop[block]).rev());
    }
    order
}
