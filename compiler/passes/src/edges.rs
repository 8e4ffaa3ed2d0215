//! Finds and redirects the edges that lead to a block.

use cranelift_entity::SecondaryMap;
use ferrocl_ir::{Block, Cfg, Edge, Function, Terminator, Type, Value};
use smallvec::SmallVec;

/// The position of an edge in its function.
#[derive(Clone, Copy)]
pub(crate) struct EdgeAt {
    pub source: Block,
    pub index: u32,
}

impl EdgeAt {
    pub fn get(self, function: &Function) -> &Edge {
        &function.blocks[self.source].terminator.edges()[self.index as usize]
    }

    pub fn get_mut(self, function: &mut Function) -> &mut Edge {
        &mut function.blocks[self.source].terminator.edges_mut()[self.index as usize]
    }
}

pub(crate) type Incoming = SecondaryMap<Block, SmallVec<[EdgeAt; 2]>>;

/// For each block, the edges to it from reachable blocks.
pub(crate) fn incoming(function: &Function, cfg: &Cfg) -> Incoming {
    let mut incoming = Incoming::with_capacity(function.blocks.len());
    for &source in cfg.order() {
        for (index, target) in (0..).zip(function.blocks[source].terminator.successors()) {
            incoming[target].push(EdgeAt { source, index });
        }
    }
    incoming
}

/// Sends one or more edges with a common target through a new block that only jumps there.
pub(crate) fn interpose(function: &mut Function, edges: &[EdgeAt]) {
    let block = function.add_block();
    let mut onward = edges[0].get(function).clone();
    if let [only] = edges {
        only.get_mut(function).args.clear();
    } else {
        for arg in &mut onward.args {
            *arg = function.add_param(block, function.ty(*arg));
        }
    }
    for edge in edges {
        edge.get_mut(function).target = block;
    }
    function.blocks[block].location = function.blocks[edges[0].source].location;
    function.blocks[block].terminator = Terminator::Jump(onward);
}

/// Takes the results out of a terminator that leaves its function. `Unreachable` gives zeros.
pub(crate) fn returned(
    function: &mut Function,
    types: &[Type],
    terminator: &mut Terminator,
) -> Option<Vec<Value>> {
    match terminator {
        Terminator::Return(values) => Some(std::mem::take(values)),
        Terminator::Unreachable => Some(types.iter().map(|&ty| function.constant(ty, 0)).collect()),
        _ => None,
    }
}
