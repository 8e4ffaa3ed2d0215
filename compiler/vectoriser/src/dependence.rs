//! Finds the values that another value, or the number of times that a block runs, depends on.
//!
//! This is a backward slice over data and control dependences (Ferrante, Ottenstein and Warren
//! 1987). It does not follow memory: a load is where a slice ends, and the caller decides what it means.

use cranelift_entity::SecondaryMap;
use ferrocl_ir::{Block, Edge, Function, Terminator, Type, Value};
use ferrocl_passes::{Cfg, Dominators};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use crate::definitions::Definitions;

/// Where a slice starts.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Criterion {
    Value(Value),
    /// Whether, and how often, the block runs.
    Block(Block),
}

pub struct Dependences<'f> {
    function: &'f Function,
    pub definitions: Definitions<'f>,
    pub cfg: Cfg,
    /// The blocks whose branches decide whether each block runs.
    controllers: SecondaryMap<Block, SmallVec<[Block; 2]>>,
    /// The blocks from which no path leads to a return.
    endless: FxHashSet<Block>,
}

/// The counterpart of a block in the reversed graph, whose entry stands for leaving the function.
fn mirrored(block: Block) -> Block {
    Block::from_u32(block.as_u32() + 1)
}

/// The graph with every edge turned round, entered at these blocks.
fn reversed(function: &Function, cfg: &Cfg, finals: &[Block]) -> Cfg {
    let mut graph = Function::new(&[], &[]);
    let value = graph.constant(Type::I32, 0);
    let to = |blocks: &[Block]| {
        let edges = blocks.iter().map(|&block| Edge::from(mirrored(block))).collect();
        Terminator::Switch { value, cases: Vec::new(), edges }
    };
    let entry = graph.entry();
    graph.blocks[entry].terminator = to(finals);
    for block in function.blocks.keys() {
        let mirror = graph.add_block();
        graph.blocks[mirror].terminator = to(cfg.predecessors(block));
    }
    Cfg::new(&graph)
}

impl<'f> Dependences<'f> {
    pub fn new(function: &'f Function) -> Self {
        let cfg = Cfg::new(function);
        let blocks = || cfg.order().iter().copied();
        let edges = |block: Block| function.blocks[block].terminator.edges();
        let mut finals: Vec<Block> = blocks().filter(|&block| edges(block).is_empty()).collect();
        let mut graph = reversed(function, &cfg, &finals);
        let endless: FxHashSet<Block> =
            blocks().filter(|&block| !graph.is_reachable(mirrored(block))).collect();
        if !endless.is_empty() {
            finals.extend(blocks().filter(|block| endless.contains(block)));
            graph = reversed(function, &cfg, &finals);
        }

        let post_dominators = Dominators::new(&graph);
        let mut controllers = SecondaryMap::<Block, SmallVec<_>>::new();
        for branch in blocks().filter(|&block| edges(block).len() > 1) {
            let join = post_dominators.parent(mirrored(branch));
            for edge in edges(branch) {
                let mut next = Some(mirrored(edge.target));
                while let Some(mirror) = next.filter(|_| next != join) {
                    let list = &mut controllers[Block::from_u32(mirror.as_u32() - 1)];
                    if list.last() == Some(&branch) {
                        break;
                    }
                    list.push(branch);
                    next = post_dominators.parent(mirror);
                }
            }
        }
        Self { function, definitions: Definitions::new(function), cfg, controllers, endless }
    }

    pub fn is_endless(&self, block: Block) -> bool {
        self.endless.contains(&block)
    }

    /// Whether an edge that does not go forward leads to the block. Every cycle has such a block.
    pub fn starts_cycle(&self, block: Block) -> bool {
        self.cfg.predecessors(block).iter().any(|&source| self.goes_back(source, block))
    }

    fn goes_back(&self, source: Block, target: Block) -> bool {
        self.cfg.position(source) >= self.cfg.position(target)
    }

    /// The values that the criteria depend on, looking only at the code of the blocks in `scope`.
    pub fn slice(
        &self,
        mut work: Vec<Criterion>,
        scope: impl Fn(Block) -> bool,
    ) -> FxHashSet<Value> {
        let (mut seen, mut values) = (FxHashSet::default(), FxHashSet::default());
        while let Some(criterion) = work.pop() {
            match criterion {
                _ if !seen.insert(criterion) => {}
                Criterion::Block(block) => {
                    for &branch in self.controllers[block].iter().filter(|&&it| scope(it)) {
                        self.add_branch(branch, &mut work);
                    }
                    // A loop's header is not control dependent on an exit that leads back to it
                    // through an outer loop, yet that exit decides whether the back edge is taken.
                    let sources = self.cfg.predecessors(block).iter().copied();
                    for latch in sources.filter(|&it| self.goes_back(it, block) && scope(it)) {
                        self.add_branch(latch, &mut work);
                    }
                }
                Criterion::Value(value) => {
                    let Some(home) = self.definitions.block(value).filter(|&it| scope(it)) else {
                        continue;
                    };
                    values.insert(value);
                    match self.definitions.inst(value) {
                        Some(inst) => work.extend(inst.args.iter().map(|&it| Criterion::Value(it))),
                        None => self.add_incoming(home, value, &scope, &mut work),
                    }
                }
            }
        }
        values
    }

    fn add_branch(&self, block: Block, work: &mut Vec<Criterion>) {
        let conditions = self.function.blocks[block].terminator.operands();
        work.extend(conditions.iter().map(|&it| Criterion::Value(it)));
        work.push(Criterion::Block(block));
    }

    /// A block parameter depends on what the edges pass, and on which edge is taken if they differ.
    fn add_incoming(
        &self,
        block: Block,
        param: Value,
        scope: &impl Fn(Block) -> bool,
        work: &mut Vec<Criterion>,
    ) {
        let params = &self.function.blocks[block].params;
        let position = params.iter().position(|&it| it == param).expect("it is defined there");
        let passed = |source: &Block| {
            let edges = self.function.blocks[*source].terminator.edges().iter();
            edges.filter(|edge| edge.target == block).map(|edge| edge.args[position])
        };
        let sources = self.cfg.predecessors(block).iter().copied();
        let (back, forward): (Vec<_>, Vec<_>) = sources.partition(|&it| self.goes_back(it, block));
        if !back.is_empty() {
            work.push(Criterion::Block(block));
        }
        for sources in [back, forward] {
            let args: Vec<Value> = sources.iter().flat_map(passed).collect();
            work.extend(args.iter().map(|&it| Criterion::Value(it)));
            if args.iter().any(|&arg| arg != args[0]) {
                for source in sources.into_iter().filter(|&it| scope(it)) {
                    self.add_branch(source, work);
                }
            }
        }
    }
}
