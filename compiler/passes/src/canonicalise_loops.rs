//! Puts reducible flow into the form that loop transformations expect.

use cranelift_entity::SecondaryMap;
use ferrocl_ir::{Block, Cfg, Dominators, Edge, Function, Terminator};

use crate::edges::{EdgeAt, incoming, interpose, returned};
use crate::ssa::{Router, StrayUses, Variable, homes, reroute};
use crate::{Loop, Loops, remove_unreachable_blocks};

/// Afterwards:
///
/// - one block returns (none, if the function never ends), and no reachable one is `Unreachable`;
/// - a loop's header has two predecessors, a preheader and a latch, which do nothing but jump there;
/// - no terminator has two edges to one block;
/// - outside its innermost loop, a value is used only as an argument of an edge that leaves the loop.
pub fn canonicalise_loops(function: &mut Function) {
    let cfg = remove_unreachable_blocks(function);
    let dominators = Dominators::new(&cfg);
    let incoming = incoming(function, &cfg);
    for &header in cfg.order() {
        let is_back = |edge: &&EdgeAt| dominators.dominates(header, edge.source);
        let (back, forward): (Vec<_>, Vec<_>) = incoming[header].iter().partition(is_back);
        if !back.is_empty() {
            interpose(function, &forward);
            interpose(function, &back);
        }
    }
    unify_returns(function, &cfg);
    separate_parallel_edges(function, &cfg);
    close_loops(function);
}

fn unify_returns(function: &mut Function, cfg: &Cfg) {
    let is_final = |&block: &Block| function.blocks[block].terminator.edges().is_empty();
    let finals: Vec<_> = cfg.order().iter().copied().filter(is_final).collect();
    let types = function.results.clone();
    let exit = (finals.len() > 1).then(|| {
        let exit = function.add_block();
        let results = types.iter().map(|&ty| function.add_param(exit, ty)).collect();
        function.blocks[exit].terminator = Terminator::Return(results);
        exit
    });
    for block in finals {
        let mut terminator = std::mem::take(&mut function.blocks[block].terminator);
        let args = returned(function, &types, &mut terminator).unwrap_or_default();
        function.blocks[block].terminator = match exit {
            Some(target) => Terminator::Jump(Edge { target, args }),
            None => Terminator::Return(args),
        };
    }
}

fn separate_parallel_edges(function: &mut Function, cfg: &Cfg) {
    let mut last_source = SecondaryMap::<Block, Option<Block>>::new();
    for &source in cfg.order() {
        for index in 0..function.blocks[source].terminator.edges().len() as u32 {
            let edge = EdgeAt { source, index };
            if last_source[edge.get(function).target].replace(source) == Some(source) {
                interpose(function, &[edge]);
            }
        }
    }
}

fn close_loops(function: &mut Function) {
    let cfg = Cfg::new(function);
    let dominators = Dominators::new(&cfg);
    let loops = Loops::new(function, &cfg, &dominators);
    let homes = homes(function);
    let mut strays = StrayUses::new();
    let mut exits = SecondaryMap::<Loop, Vec<Block>>::new();
    for &block in cfg.order() {
        let data = &function.blocks[block];
        for value in data.uses() {
            let own_loop = homes[value].and_then(|home| loops.of(home));
            if own_loop.is_some_and(|own| !loops.contains(own, block)) {
                strays.entry(value).or_default().push(block);
            }
        }
        for target in data.terminator.successors() {
            let left = loops.around(block).take_while(|&left| !loops.contains(left, target));
            left.for_each(|left| exits[left].push(target));
        }
    }
    if strays.is_empty() {
        return;
    }
    let router = Router::new(function, &cfg, &dominators);
    reroute(function, &router, strays, |function, value| {
        let home = homes[value].unwrap_or(function.entry());
        let exits = loops.around(home).flat_map(|left| &exits[left]).copied();
        Variable {
            ty: function.ty(value),
            definitions: vec![(home, value)],
            gates: exits.filter(|&exit| exit != home && dominators.dominates(home, exit)).collect(),
        }
    });
}
