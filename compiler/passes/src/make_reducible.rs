//! Gives every cycle a single entry, without copying code.
//!
//! A strongly connected component with several entries gets a new header. Every edge to an entry
//! goes there instead, with a number that says which entry it meant. What is left of the component
//! without its entries is then treated in the same way.

use cranelift_entity::SecondaryMap;
use ferrocl_ir::{Block, Cfg, Dominators, Edge, Function, Type};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::edges::{Incoming, incoming};
use crate::lower_switches::decide;
use crate::remove_unreachable_blocks;

/// Whether every cycle has one block through which all paths enter it.
pub fn is_reducible(cfg: &Cfg, dominators: &Dominators) -> bool {
    cfg.order().iter().all(|&block| {
        let is_forward = |source| cfg.position(source) < cfg.position(block);
        cfg.predecessors(block).iter().all(|&at| is_forward(at) || dominators.dominates(block, at))
    })
}

/// Makes the flow reducible. It adds two-way branches and no switch.
pub fn make_reducible(function: &mut Function) {
    let cfg = remove_unreachable_blocks(function);
    if is_reducible(&cfg, &Dominators::new(&cfg)) {
        return;
    }
    // Neither goes out of date for a block that is still in a region.
    let incoming = incoming(function, &cfg);
    let mut regions = vec![cfg.order().to_vec()];
    while let Some(region) = regions.pop() {
        for component in components(function, &cfg, &region).into_iter().filter(|c| c.len() > 1) {
            let members: FxHashSet<_> = component.iter().copied().collect();
            let is_entry = |&b: &Block| cfg.predecessors(b).iter().any(|at| !members.contains(at));
            let (entries, rest): (Vec<_>, _) = component.into_iter().partition(is_entry);
            if entries.len() > 1 {
                add_header(function, &incoming, &entries);
            }
            regions.push(rest);
        }
    }
}

/// The strongly connected components of the graph among these blocks, by Kosaraju's method.
fn components(function: &Function, cfg: &Cfg, region: &[Block]) -> Vec<Vec<Block>> {
    let mut unassigned: FxHashSet<_> = region.iter().copied().collect();
    let mut unseen = unassigned.clone();
    let mut postorder = Vec::new();
    let mut stack: Vec<_> = region.iter().map(|&block| (block, false)).collect();
    while let Some((block, is_finished)) = stack.pop() {
        if is_finished {
            postorder.push(block);
        } else if unseen.remove(&block) {
            stack.push((block, true));
            stack.extend(function.blocks[block].terminator.successors().map(|next| (next, false)));
        }
    }
    let collect = |root| {
        let (mut component, mut pending) = (Vec::new(), vec![root]);
        while let Some(block) = pending.pop() {
            if unassigned.remove(&block) {
                component.push(block);
                pending.extend(cfg.predecessors(block));
            }
        }
        component
    };
    postorder.into_iter().rev().map(collect).collect()
}

fn add_header(function: &mut Function, incoming: &Incoming, entries: &[Block]) {
    let header = function.add_block();
    let selector = function.add_param(header, Type::I32);
    // Entries share the header's parameters: the nth of a type is the same one for all of them.
    let mut shared = FxHashMap::default();
    let mut positions = SecondaryMap::<Block, Vec<usize>>::new();
    for &entry in entries {
        let mut counts = FxHashMap::<Type, usize>::default();
        for param in function.blocks[entry].params.clone() {
            let ty = function.ty(param);
            let count = counts.entry(ty).and_modify(|count| *count += 1).or_default();
            positions[entry].push(*shared.entry((ty, *count)).or_insert_with(|| {
                function.add_param(header, ty);
                function.blocks[header].params.len() - 1
            }));
        }
    }
    let params = function.blocks[header].params.clone();
    let mut zeros: Vec<_> = params.iter().map(|&p| function.constant(function.ty(p), 0)).collect();
    let mut cases = Vec::new();
    for (number, &entry) in (0..).zip(entries) {
        zeros[0] = function.constant(Type::I32, number);
        for at in &incoming[entry] {
            let edge = at.get_mut(function);
            let old = std::mem::replace(edge, Edge::new(header, zeros.clone()));
            positions[entry].iter().zip(old.args).for_each(|(&at, arg)| edge.args[at] = arg);
        }
        let args = positions[entry].iter().map(|&at| params[at]).collect();
        cases.push((number, Edge { target: entry, args }));
    }
    if let Some((_, last)) = cases.pop() {
        decide(function, header, selector, cases, &last);
    }
}
