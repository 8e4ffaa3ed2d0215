//! Turns switches into trees of two-way branches.

use ferrocl_ir::{Block, Builder, Edge, Function, Predicate, Terminator, Value};

/// Up to this many cases are tested one after the other.
const CHAIN_CASES: usize = 4;

pub fn lower_switches(function: &mut Function) {
    for block in function.blocks.keys() {
        match std::mem::take(&mut function.blocks[block].terminator) {
            Terminator::Switch { value, cases, edges } => {
                let default = edges[cases.len()].clone();
                let cases = cases.into_iter().zip(edges).filter(|(_, edge)| *edge != default);
                decide(function, block, value, cases.collect(), &default);
            }
            other => function.blocks[block].terminator = other,
        }
    }
}

/// Ends a block with a binary search for the edge whose case equals `value`.
pub(crate) fn decide(
    function: &mut Function,
    block: Block,
    value: Value,
    mut cases: Vec<(u64, Edge)>,
    default: &Edge,
) {
    cases.sort_by_key(|&(case, _)| case);
    let location = function.blocks[block].location;
    let mut pending = vec![(block, &cases[..])];
    while let Some((block, cases)) = pending.pop() {
        let mut builder = Builder { function, block, location };
        let mut edge_for = |function: &mut Function, cases| match <[_]>::is_empty(cases) {
            true => default.clone(),
            false => {
                let block = function.add_block();
                pending.push((block, cases));
                block.into()
            }
        };
        match cases {
            [] => builder.jump(default.clone()),
            [(case, edge), rest @ ..] if cases.len() <= CHAIN_CASES => {
                let is_equal = builder.compare_constant(Predicate::Eq, value, *case);
                let otherwise = edge_for(builder.function, rest);
                builder.branch(is_equal, edge.clone(), otherwise);
            }
            _ => {
                let (low, high) = cases.split_at(cases.len() / 2);
                let is_low = builder.compare_constant(Predicate::ULt, value, high[0].0);
                let [low, high] = [low, high].map(|half| edge_for(builder.function, half));
                builder.branch(is_low, low, high);
            }
        }
    }
}
