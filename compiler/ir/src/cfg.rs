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
    /// The blocks in the order in which the search for `order` found them, each with the index
    /// here of the block that it came from.
    found: Vec<(Block, usize)>,
}

impl Cfg {
    pub fn new(function: &Function) -> Self {
        let (order, found) = search(function);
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
        let predecessors = BlockLists::new(function.blocks.len(), &edges);
        Self { order, positions, predecessors, found }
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

/// A depth-first search, which gives [`Cfg::order`] and [`Cfg::found`]. It skips edges to blocks that
/// do not exist, so that the verifier can report them.
fn search(function: &Function) -> (Vec<Block>, Vec<(Block, usize)>) {
    let mut order = Vec::with_capacity(function.blocks.len());
    let mut found = Vec::with_capacity(function.blocks.len());
    let mut seen = vec![false; function.blocks.len()];
    let mut stack = Vec::new();
    let mut visit = |block: Block, from: usize, stack: &mut Vec<_>| {
        if seen.get_mut(block.index()).is_some_and(|seen| !std::mem::replace(seen, true)) {
            stack.push((block, found.len(), function.blocks[block].terminator.edges().iter()));
            found.push((block, from));
        }
    };
    visit(function.entry(), 0, &mut stack);
    while let Some((block, number, edges)) = stack.last_mut() {
        if let Some(edge) = edges.next_back() {
            visit(edge.target, *number, &mut stack);
        } else {
            order.push(*block);
            stack.pop();
        }
    }
    order.reverse();
    (order, found)
}

#[derive(Clone, Copy, Debug, Default)]
struct Node {
    parent: Option<Block>,
    /// The subtree is the `size` blocks from `first` on in a preorder walk.
    first: u32,
    size: u32,
    depth: u32,
}

/// The dominator tree, by the simple method of Lengauer and Tarjan.
#[derive(Clone, Debug)]
pub struct Dominators {
    nodes: Vec<Node>,
    children: BlockLists,
    preorder: Vec<Block>,
}

impl Dominators {
    pub fn new(cfg: &Cfg) -> Self {
        let parents = immediate_dominators(cfg);
        let edges: Vec<_> = cfg.order.iter().skip(1).map(|&it| (parents[it.index()], it)).collect();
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

/// The immediate dominator of each reachable block but the entry, by the block's index.
///
/// Within, a block is its index in [`Cfg::found`]. Simpler methods climb the tree for each block,
/// which takes quadratic time on a long chain of exits.
fn immediate_dominators(cfg: &Cfg) -> Vec<Block> {
    let count = cfg.found.len();
    let mut numbers = vec![0; cfg.positions.len()];
    cfg.found.iter().enumerate().for_each(|(number, (block, _))| numbers[block.index()] = number);
    let mut forest = Forest {
        ancestors: cfg.found.iter().map(|&(_, from)| from).collect(),
        semidominators: (0..count).collect(),
        least: (0..count).collect(),
        path: Vec::new(),
    };
    // For each block, a linked list of the blocks whose semidominator it is. 0 ends a list.
    let (mut first, mut next, mut parents) = (vec![0; count], vec![0; count], vec![0; count]);
    for at in (0..count).rev() {
        let mut waiting = first[at];
        while waiting != 0 {
            let least = forest.least_above(waiting, at);
            parents[waiting] = if forest.semidominators[least] < at { least } else { at };
            waiting = next[waiting];
        }
        for source in cfg.predecessors(cfg.found[at].0) {
            let least = forest.least_above(numbers[source.index()], at);
            forest.semidominators[at] = forest.semidominators[at].min(forest.semidominators[least]);
        }
        next[at] = std::mem::replace(&mut first[forest.semidominators[at]], at);
    }
    let mut blocks = vec![Block::new(0); cfg.positions.len()];
    for at in 1..count {
        if parents[at] != forest.semidominators[at] {
            parents[at] = parents[parents[at]];
        }
        blocks[cfg.found[at].0.index()] = cfg.found[parents[at]].0;
    }
    blocks
}

/// The tree of the search, whose paths are shortened as they are climbed.
struct Forest {
    ancestors: Vec<usize>,
    semidominators: Vec<usize>,
    /// The block with the least semidominator on the way up to the ancestor, which is left out.
    least: Vec<usize>,
    path: Vec<usize>,
}

impl Forest {
    /// Among a block and those of its ancestors that were found after `limit`, the one with the
    /// least semidominator.
    fn least_above(&mut self, block: usize, limit: usize) -> usize {
        let mut at = block;
        while self.ancestors[at] > limit {
            self.path.push(at);
            at = self.ancestors[at];
        }
        while let Some(below) = self.path.pop() {
            if self.semidominators[self.least[at]] < self.semidominators[self.least[below]] {
                self.least[below] = self.least[at];
            }
            (self.ancestors[below], at) = (self.ancestors[at], below);
        }
        self.least[block]
    }
}
