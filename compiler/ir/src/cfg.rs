//! The control-flow graph of a function, and its dominator tree.
//!
//! Both are snapshots. They treat a block that was added later as unreachable.

use cranelift_entity::EntityRef;

use crate::{Block, Function};

const UNREACHABLE: u32 = u32::MAX;

/// A list of blocks for each block, in one allocation.
#[derive(Clone, Debug)]
struct BlockLists {
    starts: Vec<u32>,
    items: Vec<Block>,
}

impl BlockLists {
    /// Groups `(owner, item)` pairs by owner, keeping their order.
    fn new(block_count: usize, pairs: &[(Block, Block)]) -> Self {
        let mut starts = vec![0; block_count + 1];
        for (owner, _) in pairs {
            starts[owner.index()] += 1;
        }
        for index in 0..block_count {
            starts[index + 1] += starts[index];
        }
        let mut items = vec![Block::new(0); pairs.len()];
        for &(owner, item) in pairs.iter().rev() {
            starts[owner.index()] -= 1;
            items[starts[owner.index()] as usize] = item;
        }
        Self { starts, items }
    }

    fn of(&self, owner: Block) -> &[Block] {
        match self.starts.get(owner.index()..owner.index() + 2) {
            Some(&[start, end]) => &self.items[start as usize..end as usize],
            _ => &[],
        }
    }
}

/// The blocks that the entry reaches, and the edges between them.
#[derive(Clone, Debug)]
pub struct Cfg {
    order: Vec<Block>,
    positions: Vec<u32>,
    predecessors: BlockLists,
}

impl Cfg {
    pub fn new(function: &Function) -> Self {
        let order = reverse_postorder(function);
        let mut positions = vec![UNREACHABLE; function.blocks.len()];
        let mut last_source = vec![None; function.blocks.len()];
        let mut edges = Vec::with_capacity(2 * order.len());
        for (position, &block) in order.iter().enumerate() {
            positions[block.index()] = position as u32;
            for target in function.blocks[block].terminator.successors() {
                if last_source
                    .get_mut(target.index())
                    .is_some_and(|s| s.replace(block) != Some(block))
                {
                    edges.push((target, block));
                }
            }
        }
        Self { order, positions, predecessors: BlockLists::new(function.blocks.len(), &edges) }
    }

    /// The reachable blocks in reverse postorder, a branch's first target before its second.
    pub fn order(&self) -> &[Block] {
        &self.order
    }

    /// The index of a block in [`Cfg::order`]; larger than any if it is unreachable.
    pub fn position(&self, block: Block) -> usize {
        self.positions.get(block.index()).copied().unwrap_or(UNREACHABLE) as usize
    }

    pub fn is_reachable(&self, block: Block) -> bool {
        self.position(block) < self.order.len()
    }

    /// The distinct reachable blocks with an edge to this one, in reverse postorder.
    pub fn predecessors(&self, block: Block) -> &[Block] {
        self.predecessors.of(block)
    }
}

/// Skips edges to blocks that do not exist, so that the verifier can report them.
fn reverse_postorder(function: &Function) -> Vec<Block> {
    let mut order = Vec::with_capacity(function.blocks.len());
    let mut seen = vec![false; function.blocks.len()];
    let mut stack = Vec::new();
    let mut visit = |block: Block, stack: &mut Vec<_>| {
        if seen.get_mut(block.index()).is_some_and(|seen| !std::mem::replace(seen, true)) {
            stack.push((block, function.blocks[block].terminator.edges().iter()));
        }
    };
    visit(function.entry(), &mut stack);
    while let Some((block, edges)) = stack.last_mut() {
        if let Some(edge) = edges.next_back() {
            visit(edge.target, &mut stack);
        } else {
            order.push(*block);
            stack.pop();
        }
    }
    order.reverse();
    order
}

#[derive(Clone, Copy, Debug, Default)]
struct Node {
    parent: Option<Block>,
    /// The subtree is the `size` blocks from `first` on in a preorder walk.
    first: u32,
    size: u32,
    depth: u32,
}

/// The dominator tree, by the method of Cooper, Harvey and Kennedy.
#[derive(Clone, Debug)]
pub struct Dominators {
    nodes: Vec<Node>,
    children: BlockLists,
    preorder: Vec<Block>,
}

impl Dominators {
    pub fn new(cfg: &Cfg) -> Self {
        let parents = immediate_dominators(cfg);
        let edges: Vec<_> =
            (1..parents.len()).map(|at| (cfg.order[parents[at]], cfg.order[at])).collect();
        let children = BlockLists::new(cfg.positions.len(), &edges);
        let mut nodes = vec![Node::default(); cfg.positions.len()];
        for &block in cfg.order.iter().rev() {
            let below: u32 = children.of(block).iter().map(|c| nodes[c.index()].size).sum();
            nodes[block.index()].size = below + 1;
        }
        let mut preorder = cfg.order.clone();
        for &block in &cfg.order {
            let Node { first, depth, .. } = nodes[block.index()];
            preorder[first as usize] = block;
            let mut next = first + 1;
            for child in children.of(block) {
                let node = &mut nodes[child.index()];
                *node =
                    Node { parent: Some(block), first: next, size: node.size, depth: depth + 1 };
                next += node.size;
            }
        }
        Self { nodes, children, preorder }
    }

    fn node(&self, block: Block) -> Node {
        self.nodes.get(block.index()).copied().unwrap_or_default()
    }

    /// The immediate dominator.
    pub fn parent(&self, block: Block) -> Option<Block> {
        self.node(block).parent
    }

    /// Whether `b` is reachable and every path to it passes `a`, which may be `b` itself.
    pub fn dominates(&self, a: Block, b: Block) -> bool {
        let (a, b) = (self.node(a), self.node(b));
        b.size > 0 && (a.first..a.first + a.size).contains(&b.first)
    }

    /// The blocks whose parent this is, in reverse postorder.
    pub fn children(&self, block: Block) -> &[Block] {
        self.children.of(block)
    }

    /// The distance from the entry in the tree.
    pub fn depth(&self, block: Block) -> u32 {
        self.node(block).depth
    }

    /// The reachable blocks, each directly followed by those it dominates.
    pub fn preorder(&self) -> &[Block] {
        &self.preorder
    }

    /// The index of a reachable block in [`Dominators::preorder`].
    pub fn position(&self, block: Block) -> usize {
        self.node(block).first as usize
    }
}

/// Works on positions in reverse postorder. The entry is its own parent.
fn immediate_dominators(cfg: &Cfg) -> Vec<usize> {
    const UNKNOWN: usize = usize::MAX;
    let mut parents = vec![UNKNOWN; cfg.order.len()];
    if let Some(entry) = parents.first_mut() {
        *entry = 0;
    }
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for (position, &block) in cfg.order.iter().enumerate().skip(1) {
            // Taking the deepest predecessor first climbs a long chain of early exits just once.
            let sources = cfg.predecessors(block).iter().rev().map(|&source| cfg.position(source));
            let common = sources.filter(|&at| parents[at] != UNKNOWN).reduce(|mut a, mut b| {
                while a != b {
                    (a, b) = (parents[a.max(b)], a.min(b));
                }
                a
            });
            let common = common.unwrap_or(0);
            changed |= std::mem::replace(&mut parents[position], common) != common;
        }
    }
    parents
}
