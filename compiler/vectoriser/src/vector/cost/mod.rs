//! Estimates the cycles that a function takes, for one work-item at a time or for a packet.
//!
//! A loop's body, or the code outside all loops, takes as long as the slower of two things: issuing
//! its instructions, and waiting for its chains of dependent results. A wider packet fills the
//! waits and shares scalar work, until its values no longer fit the registers. The figures for
//! each CPU are in [`table`].

mod access;
mod data;
mod instructions;
mod pressure;
mod table;

use std::collections::VecDeque;

use data::ends_by_data;
pub use data::rests_on_data;
use ferrocl_ir::{Block, Function, Scalar, Terminator, Value};
use ferrocl_passes::Loop;
use rustc_hash::FxHashMap;
pub use table::Costs;

use super::{Analysis, Packet};
use crate::Target;
use crate::counter::Step;
use crate::definitions::Definitions;
use crate::item::ItemFunction;

/// The cycles for one packet, or without a packet for one work-item.
pub fn estimate(
    item: &ItemFunction,
    analysis: &Analysis,
    packet: Option<Packet>,
    target: &Target,
) -> f64 {
    let (function, costs) = (&item.function, Costs::of(target));
    let definitions = Definitions::new(function);
    let model = Model { item, function, definitions, analysis, packet, target, costs };
    let loops = &analysis.flow.loops;
    let mut bodies = FxHashMap::<Option<Loop>, Vec<Block>>::default();
    for &block in &analysis.flow.order {
        bodies.entry(loops.of(block)).or_default().push(block);
    }
    let mut passes = FxHashMap::from_iter([(None, 1.0)]);
    let mut total = model.body(&bodies[&None], false);
    for cycle in loops.all() {
        let body = &bodies[&Some(cycle)];
        let count = passes[&loops.parent(cycle)] * costs.trips * model.waste(cycle);
        passes.insert(Some(cycle), count);
        total += count * model.body(body, true);
    }
    let rows = packet.map_or(1.0, |packet| f64::from(packet.rows));
    total + analysis.guards.len() as f64 * rows * costs.guard
}

/// The CPU's out-of-order window. Chains that lie further apart than this do not overlap.
#[derive(Default)]
struct Window {
    /// The cycles of issue before each instruction in it, and the depth at which that one ends.
    pending: VecDeque<(f64, f64)>,
    opening: f64,
}

impl Window {
    /// The depth at which an instruction ends, if its operands are `ready` at this one.
    fn run(&mut self, size: f64, issue: f64, ready: f64, latency: f64) -> f64 {
        while let Some((_, end)) = self.pending.pop_front_if(|first| first.0 + size < issue) {
            self.opening = self.opening.max(end);
        }
        let end = ready.max(self.opening) + latency;
        self.pending.push_back((issue, end));
        end
    }
}

struct Model<'a> {
    item: &'a ItemFunction,
    function: &'a Function,
    definitions: Definitions<'a>,
    analysis: &'a Analysis,
    packet: Option<Packet>,
    target: &'a Target,
    costs: &'static Costs,
}

impl Model<'_> {
    /// How often a block runs for each pass of its loop.
    fn frequency(&self, block: Block) -> f64 {
        if self.analysis.rare.contains(&block) {
            self.costs.rare_frequency
        } else {
            *self.item.frequencies.get(&block).unwrap_or(&1.0)
        }
    }

    /// A packet goes round a divergent loop until its slowest work-item is done.
    fn waste(&self, cycle: Loop) -> f64 {
        let diverges = ends_by_data(self.function, &self.definitions, self.analysis, cycle);
        match self.packet.filter(|_| diverges) {
            Some(packet) => f64::from(packet.items()).powf(self.costs.divergence_exponent),
            None => 1.0,
        }
    }

    /// The cycles for one pass of the blocks that belong to one loop, or to none.
    fn body(&self, blocks: &[Block], is_loop: bool) -> f64 {
        let (mut issue, mut in_callees) = (if is_loop { 0.0 } else { self.costs.start }, 0.0);
        // For each value, its distance from the start of the pass and from the previous pass.
        let mut depths = FxHashMap::<Value, (f64, Option<f64>)>::default();
        for &param in self.function.blocks[blocks[0]].params.iter().filter(|_| is_loop) {
            // A counter depends on nothing else in the loop, so it never holds the next pass up.
            depths.insert(param, (0.0, (!self.is_counter(param)).then_some(0.0)));
        }
        let (mut longest, mut recurrence, mut window) = (0.0_f64, 0.0_f64, Window::default());
        let reach = self.packet.map_or(self.costs.window, |_| self.costs.packet_window);
        let latest = |depths: &FxHashMap<_, (f64, Option<f64>)>, values: &[Value]| {
            let known = values.iter().filter_map(|value| depths.get(value));
            known.fold((0.0_f64, None), |(a, b): (f64, Option<f64>), &(c, d)| {
                (a.max(c), max_known(b, d))
            })
        };
        for &block in blocks {
            let (data, frequency) = (&self.function.blocks[block], self.frequency(block));
            for inst in &data.insts {
                issue += frequency * self.issue(inst, block);
                in_callees += frequency * self.in_callee(inst);
                let latency = frequency * self.latency(inst);
                let (ready, carried) = latest(&depths, &inst.args);
                let end = window.run(reach, issue, ready, latency);
                longest = longest.max(end);
                let miss =
                    if self.is_gather(inst) { frequency * self.costs.chase_latency } else { 0.0 };
                let carried = carried.map(|depth| depth + latency + miss);
                for &result in &inst.results {
                    depths.insert(result, (end, carried));
                }
            }
            issue += frequency * self.branch(block);
            for edge in data.terminator.edges() {
                for (&param, &arg) in
                    self.function.blocks[edge.target].params.iter().zip(&edge.args)
                {
                    if edge.target == blocks[0] {
                        recurrence = recurrence.max(latest(&depths, &[arg]).1.unwrap_or(0.0));
                    } else {
                        depths.insert(param, latest(&depths, &[param, arg]));
                    }
                }
            }
        }
        let overlap = (reach / (issue + self.costs.scalar_op)).max(1.0);
        let (issue, wait) = (issue * self.spill_factor(blocks), recurrence.max(longest / overlap));
        // This is a soft maximum: when the two are about equal, neither fully hides the other.
        (issue.powi(3) + wait.powi(3)).cbrt() + in_callees
    }

    /// Whether a loop only ever adds to its integer or pointer variable.
    fn is_counter(&self, param: Value) -> bool {
        let earlier = |&value: &Value| {
            Step::all(self.function, &self.definitions, value).first().map(|step| step.from)
        };
        let back = |&value: &Value| {
            std::iter::successors(earlier(&value), earlier).any(|source| source == param)
        };
        self.definitions.incoming(param).iter().any(back)
    }

    fn rows(&self, value: Value) -> f64 {
        let per_row = self.analysis.shape(value).per_row;
        self.packet.filter(|_| per_row).map_or(1.0, |packet| packet.rows.into())
    }

    /// The registers that a value fills in one row, or one component of it if it is split.
    fn registers(&self, value: Value) -> f64 {
        let bits = match self.function.ty(value).scalar {
            Scalar::Bool if self.target.has_cheap_masks => 8,
            Scalar::Bool | Scalar::Ptr => 32,
            scalar => scalar.bits(),
        };
        let lanes = u32::from(self.packet.map_or(1, |packet| packet.lanes))
            * if self.packet.is_none() || self.analysis.is_whole(value) {
                self.function.ty(value).lanes.into()
            } else {
                1
            };
        (lanes * bits).div_ceil(self.target.vector_bits).into()
    }

    fn is_vector(&self, value: Value) -> bool {
        match self.packet {
            Some(_) => !self.analysis.shape(value).has_scalar(),
            None => self.function.ty(value).is_vector(),
        }
    }

    fn branch(&self, block: Block) -> f64 {
        let data = &self.function.blocks[block];
        let Terminator::Branch(condition, edges) = &data.terminator else { return 0.0 };
        if !self.analysis.flow.is_divergent(block) {
            return self.costs.branch;
        }
        let blends = edges.iter().flat_map(|edge| &self.function.blocks[edge.target].params);
        let blends: f64 = blends.map(|&param| self.registers(param) * self.rows(param)).sum();
        match self.packet {
            Some(_) => {
                let masks = self.registers(*condition) * self.rows(*condition);
                // Each of the two edges gets a mask.
                self.costs.mask_test + self.costs.vector_op * (2.0 * masks + blends)
            }
            None => self.costs.unpredictable_branch,
        }
    }
}

fn max_known(a: Option<f64>, b: Option<f64>) -> Option<f64> {
    a.into_iter().chain(b).reduce(f64::max)
}
