//! Picks the values of a huge function that are kept in memory from the start.
//!
//! The register allocator's time and memory grow with the live values times the blocks. A value that
//! lives through hundreds of blocks among thousands like it would be spilled in any case.

use ferrocl_ir::{Block, Function, Value};

/// A value is distant if a use comes this many blocks after its definition.
const DISTANCE: usize = 256;

/// The allocator takes milliseconds over this many pairs of a value and a block that it lives in.
const HARMLESS_PAIRS: usize = 1 << 20;

/// Each distant value with the block that defines it, or none if they would do no harm.
pub(crate) fn find(function: &Function, order: &[Block]) -> Vec<(Value, Block)> {
    if order.len() <= DISTANCE {
        return Vec::new();
    }
    // The positions of each value's definition and last use.
    let mut spans = vec![None; function.values().len()];
    for (position, &block) in order.iter().enumerate() {
        let data = &function.blocks[block];
        data.definitions().for_each(|it| spans[it.as_u32() as usize] = Some((position, position)));
        for value in data.uses() {
            spans[value.as_u32() as usize].iter_mut().for_each(|span| span.1 = position);
        }
    }
    let spans = (0..).map(Value::from_u32).zip(spans).filter_map(|(it, span)| Some((it, span?)));
    let distant = spans.filter(|(_, (first, last))| last - first >= DISTANCE);
    if distant.clone().map(|(_, (first, last))| last - first).sum::<usize>() <= HARMLESS_PAIRS {
        return Vec::new();
    }
    distant.map(|(value, (first, _))| (value, order[first])).collect()
}
