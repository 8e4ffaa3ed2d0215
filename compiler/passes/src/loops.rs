//! The forest of natural loops. A cycle with several entries is not one of them.

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use ferrocl_ir::{Block, Cfg, Dominators, Function};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Loop(u32);
entity_impl!(Loop, "loop");

#[derive(Clone, Debug)]
struct LoopData {
    header: Block,
    parent: Option<Loop>,
    depth: u32,
    blocks: Vec<Block>,
}

/// A snapshot, which puts a block that was added later in no loop.
#[derive(Clone, Debug)]
pub struct Loops {
    loops: PrimaryMap<Loop, LoopData>,
    innermost: SecondaryMap<Block, Option<Loop>>,
}

impl Loops {
    pub fn new(function: &Function, cfg: &Cfg, dominators: &Dominators) -> Self {
        let latches = |header: Block| {
            let sources = cfg.predecessors(header).iter().copied();
            sources.filter(move |&source| dominators.dominates(header, source))
        };
        let headers = cfg.order().iter().filter(|&&block| latches(block).next().is_some());
        let loops =
            headers.map(|&header| LoopData { header, parent: None, depth: 1, blocks: Vec::new() });
        let innermost = SecondaryMap::with_capacity(function.blocks.len());
        let mut forest = Self { loops: loops.collect(), innermost };

        // Inner loops come first, and a walk that meets one steps over it to its header.
        for current in forest.all().rev() {
            let header = forest.header(current);
            forest.innermost[header] = Some(current);
            let mut pending: Vec<_> = latches(header).collect();
            while let Some(block) = pending.pop() {
                let outermost = forest.around(block).last();
                match outermost {
                    None => {
                        forest.innermost[block] = Some(current);
                        pending.extend(cfg.predecessors(block));
                    }
                    Some(inner) if inner != current => {
                        forest.loops[inner].parent = Some(current);
                        pending.extend(cfg.predecessors(forest.header(inner)));
                    }
                    Some(_) => {}
                }
            }
        }
        for current in forest.all() {
            if let Some(parent) = forest.parent(current) {
                forest.loops[current].depth = forest.loops[parent].depth + 1;
            }
        }
        for &block in cfg.order() {
            let mut next = forest.of(block);
            while let Some(current) = next {
                forest.loops[current].blocks.push(block);
                next = forest.parent(current);
            }
        }
        forest
    }

    /// Every loop, in reverse postorder of the headers, so an outer one before those inside it.
    pub fn all(&self) -> impl DoubleEndedIterator<Item = Loop> + ExactSizeIterator + use<> {
        self.loops.keys()
    }

    /// The innermost loop that holds a block.
    pub fn of(&self, block: Block) -> Option<Loop> {
        self.innermost[block]
    }

    /// The loops that hold a block, from the innermost outward.
    pub fn around(&self, block: Block) -> impl Iterator<Item = Loop> + '_ {
        std::iter::successors(self.of(block), |&inner| self.parent(inner))
    }

    pub fn header(&self, of: Loop) -> Block {
        self.loops[of].header
    }

    pub fn parent(&self, of: Loop) -> Option<Loop> {
        self.loops[of].parent
    }

    pub fn contains(&self, outer: Loop, block: Block) -> bool {
        self.around(block).find(|&inner| inner <= outer) == Some(outer)
    }

    /// A loop's blocks and those of its inner loops, in reverse postorder.
    pub fn blocks(&self, of: Loop) -> &[Block] {
        &self.loops[of].blocks
    }

    /// How many loops hold a block.
    pub fn depth(&self, block: Block) -> u32 {
        self.of(block).map_or(0, |inner| self.loops[inner].depth)
    }
}
