//! Finds the loads that sweep through a buffer, each packet going on where the last one ended.
//!
//! A packet asks for many cache lines at once and then computes for longer than the CPU looks ahead,
//! so memory would lie idle meanwhile. Its fast version therefore prefetches for a later packet.

use cranelift_entity::EntitySet;
use ferrocl_ir::{Op, Query, Value};
use rustc_hash::FxHashSet;

use super::linear::Linear;
use super::prefetch::LINE_BYTES;
use super::shape::Certainty;
use super::{Analysis, PacketConfig};
use crate::definitions::Definitions;
use crate::item::{Input, ItemFunction};

/// A prefetch is for the work-item that is this much later, unless that makes it too near or too far.
const ITEMS_AHEAD: i64 = 512;
const BYTES_AHEAD: (i64, i64) = (1024, 4096);

/// Loads that lie closer than this, as in a stencil's row, are one sweep.
const NEAR_BYTES: u32 = 256;

/// What more sweeps than these prefetch would leave the nearest cache before its use.
const MOST_SWEEPS: usize = 16;

/// How many bytes ahead of a load with this stride the prefetch goes.
pub fn distance(stride: i64) -> i64 {
    (stride.abs() * ITEMS_AHEAD).clamp(BYTES_AHEAD.0, BYTES_AHEAD.1)
}

/// The addresses that are worth a prefetch. Of those that lie close together, it is the first.
pub fn find(
    item: &ItemFunction,
    definitions: &Definitions,
    analysis: &Analysis,
    config: &PacketConfig,
) -> FxHashSet<Value> {
    let mut sweeps: Vec<(Value, Linear)> = Vec::new();
    let geometry = config.geometry;
    // Groups that are patches of a plane have [prefetches](super::prefetch) of their own.
    if !config.speculate || geometry.is_merged || geometry.patch_width().is_some() {
        return FxHashSet::default();
    }
    // The values that depend on where the tile is.
    let mut moving = EntitySet::<Value>::new();
    for (input, param) in item.params() {
        if matches!(input, Input::Origin(_) | Input::Query(Query::GroupId(_))) {
            moving.insert(param);
        }
    }
    let is_in_arena = |&root: &Value| item.input_of(root).is_some_and(Input::is_in_arena);
    for &block in analysis.flow.order.iter().filter(|&&it| analysis.flow.loops.depth(it) == 0) {
        let data = &item.function.blocks[block];
        for &param in &data.params {
            if definitions.incoming(param).iter().any(|&it| moving.contains(it)) {
                moving.insert(param);
            }
        }
        for inst in &data.insts {
            if inst.args.iter().any(|&arg| moving.contains(arg)) {
                inst.results.iter().for_each(|&result| _ = moving.insert(result));
            }
            let Op::Load(_) = inst.op else { continue };
            let (address, shape) = (inst.args[0], analysis.shape(inst.args[0]));
            if moving.contains(address)
                && shape.certainty != Certainty::Varying
                && (1..=LINE_BYTES.into()).contains(&shape.stride.unsigned_abs())
                && !analysis.rare.contains(&block)
                && sweeps.len() < MOST_SWEEPS
                && !definitions.roots(address).iter().any(is_in_arena)
            {
                let sum = Linear::of(&item.function, definitions, address);
                let is_near = |(_, other): &(Value, Linear)| {
                    other.is_relative(&sum) && other.constant.abs_diff(sum.constant) < NEAR_BYTES
                };
                if !sweeps.iter().any(is_near) {
                    sweeps.push((address, sum));
                }
            }
        }
    }
    sweeps.into_iter().map(|(address, _)| address).collect()
}
