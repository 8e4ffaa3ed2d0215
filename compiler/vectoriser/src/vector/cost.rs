//! Estimates the cycles that a function takes, for one work-item at a time or for a packet.
//!
//! A loop's body, or the code outside all loops, takes as long as the slower of two things: issuing
//! its instructions, and waiting for its chains of dependent results. A wider packet fills the
//! waits and shares scalar work, until its values no longer fit the registers.

use std::collections::VecDeque;

use ferrocl_ir::{
    BinaryOp, Block, Conversion, Function, Inst, Op, Scalar, Terminator, UnaryOp, Value,
};
use ferrocl_passes::Loop;
use rustc_hash::{FxHashMap, FxHashSet};

use super::shape::Certainty;
use super::widen::{Pattern, block_components, in_words};
use super::{Analysis, Packet};
use crate::Target;
use crate::counter::Step;
use crate::definitions::Definitions;
use crate::item::ItemFunction;

/// How often a loop is taken to go round.
const TRIPS: f64 = 24.0;

/// How many cycles' worth of instructions the CPU looks ahead of one that is not finished.
const WINDOW: f64 = 43.0;

const SCALAR_OP: f64 = 0.3;
const VECTOR_OP: f64 = 0.5;
/// Most CPUs have more ports for integer vectors than for floats.
const INTEGER_VECTOR_OP: f64 = 0.4;
/// With recent microcode, a short gather costs nearly as much as a long one.
const LEAST_GATHER: f64 = 20.0;
/// A gather whose addresses come from the loop's last pass chases pointers, and some lane's is
/// likely to lead out of the nearest cache.
const CHASE_LATENCY: f64 = 40.0;
const SCALAR_REGISTERS: f64 = 13.0;

/// The cycles for one packet, or without a packet for one work-item.
pub fn estimate(
    item: &ItemFunction,
    analysis: &Analysis,
    packet: Option<Packet>,
    target: &Target,
) -> f64 {
    let (function, frequencies) = (&item.function, &item.frequencies);
    let definitions = Definitions::new(function);
    let model = Model { function, definitions, analysis, packet, target, frequencies };
    let loops = &analysis.flow.loops;
    let mut bodies = FxHashMap::<Option<Loop>, Vec<Block>>::default();
    for &block in &analysis.flow.order {
        bodies.entry(loops.of(block)).or_default().push(block);
    }
    let mut passes = FxHashMap::from_iter([(None, 1.0)]);
    let mut total = model.body(&bodies[&None], false);
    for cycle in loops.all() {
        let body = &bodies[&Some(cycle)];
        let count = passes[&loops.parent(cycle)] * TRIPS * model.waste(cycle);
        passes.insert(Some(cycle), count);
        total += count * model.body(body, true);
    }
    let rows = packet.map_or(1.0, |packet| f64::from(packet.rows));
    total + analysis.guards.len() as f64 * rows * 2.0 * SCALAR_OP
}

/// Whether a packet's time depends on the data or on the CPU's gathers, which no estimate knows.
pub fn rests_on_data(item: &ItemFunction, analysis: &Analysis) -> bool {
    let (function, flow) = (&item.function, &analysis.flow);
    let definitions = Definitions::new(function);
    let is_by_lane = |inst: &Inst| match inst.op {
        Op::Load(_) | Op::Store(_) => {
            let (shape, ty) = (analysis.shape(inst.args[0]), function.ty(inst.accessed()));
            Pattern::of(shape, ty) == Pattern::Scattered
        }
        Op::Atomic(_) => !analysis.shape(inst.args[0]).is_flat(),
        _ => matches!(inst.op, Op::Call(_)) && !crate::traits::tells_of_access(inst),
    };
    let usual = flow.order.iter().filter(|block| !analysis.rare.contains(block));
    usual.flat_map(|&block| &function.blocks[block].insts).any(is_by_lane)
        || flow.loops.all().any(|cycle| {
            !analysis.rare.contains(&flow.loops.header(cycle))
                && ends_by_data(function, &definitions, analysis, cycle)
        })
}

/// Whether work-items leave a loop at quite different times. An exit that follows the ids, as in a
/// grid-stride loop, is taken by all at about one time.
fn ends_by_data(
    function: &Function,
    definitions: &Definitions,
    analysis: &Analysis,
    cycle: Loop,
) -> bool {
    let flow = &analysis.flow;
    let terminators = flow.loops.blocks(cycle).iter().filter(|&&block| flow.is_divergent(block));
    let exits = terminators.map(|&block| &function.blocks[block].terminator).filter(|terminator| {
        terminator.successors().any(|target| !flow.loops.contains(cycle, target))
    });
    let mut work: Vec<Value> = exits.map(|terminator| terminator.operands()[0]).collect();
    let mut seen = FxHashSet::default();
    while let Some(value) = work.pop() {
        let shape = analysis.shape(value);
        if shape.certainty == Certainty::Varying {
            return true;
        }
        let is_inside = definitions.block(value).is_some_and(|it| flow.loops.contains(cycle, it));
        if let Some(inst) = definitions.inst(value).filter(|_| is_inside && !shape.has_scalar()) {
            if matches!(inst.op, Op::Binary(BinaryOp::SRem | BinaryOp::URem, _)) {
                return true;
            }
            work.extend(inst.args.iter().filter(|&&arg| seen.insert(arg)));
        }
    }
    false
}

/// Keeps chains that lie far apart in long code from counting as overlapped.
#[derive(Default)]
struct Window {
    /// The cycles of issue before each instruction in it, and the depth at which that one ends.
    pending: VecDeque<(f64, f64)>,
    opening: f64,
}

impl Window {
    /// The depth at which an instruction ends, if its operands are `ready` at this one.
    fn run(&mut self, issue: f64, ready: f64, latency: f64) -> f64 {
        while let Some((_, end)) = self.pending.pop_front_if(|first| first.0 + WINDOW < issue) {
            self.opening = self.opening.max(end);
        }
        let end = ready.max(self.opening) + latency;
        self.pending.push_back((issue, end));
        end
    }
}

struct Model<'a> {
    function: &'a Function,
    definitions: Definitions<'a>,
    analysis: &'a Analysis,
    packet: Option<Packet>,
    target: &'a Target,
    frequencies: &'a FxHashMap<Block, f64>,
}

impl Model<'_> {
    /// How often a block runs for each pass of its loop.
    fn frequency(&self, block: Block) -> f64 {
        if self.analysis.rare.contains(&block) {
            0.01
        } else {
            *self.frequencies.get(&block).unwrap_or(&1.0)
        }
    }

    /// A packet goes round a divergent loop until its slowest work-item is done.
    fn waste(&self, cycle: Loop) -> f64 {
        let diverges = ends_by_data(self.function, &self.definitions, self.analysis, cycle);
        match self.packet.filter(|_| diverges) {
            Some(packet) => f64::from(packet.items()).powf(0.2),
            None => 1.0,
        }
    }

    /// The cycles for one pass of the blocks that belong to one loop, or to none.
    fn body(&self, blocks: &[Block], is_loop: bool) -> f64 {
        let mut issue = if is_loop { 0.0 } else { 1.0 };
        // For each value, its distance from the start of the pass and from the previous pass.
        let mut depths = FxHashMap::<Value, (f64, Option<f64>)>::default();
        for &param in self.function.blocks[blocks[0]].params.iter().filter(|_| is_loop) {
            // A counter runs ahead of whatever is computed from it.
            depths.insert(param, (0.0, (!self.is_counter(param)).then_some(0.0)));
        }
        let (mut longest, mut recurrence, mut window) = (0.0_f64, 0.0_f64, Window::default());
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
                let latency = frequency * self.latency(inst);
                let (ready, carried) = latest(&depths, &inst.args);
                let end = window.run(issue, ready, latency);
                longest = longest.max(end);
                let miss = if self.is_gather(inst) { frequency * CHASE_LATENCY } else { 0.0 };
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
        let overlap = (WINDOW / (issue + SCALAR_OP)).max(1.0);
        let (issue, wait) = (issue * self.spill_factor(blocks), recurrence.max(longest / overlap));
        // Where the two are about even, neither hides the other wholly.
        (issue.powi(3) + wait.powi(3)).cbrt()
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
            return 0.5;
        }
        let blends = edges.iter().flat_map(|edge| &self.function.blocks[edge.target].params);
        let blends: f64 = blends.map(|&param| self.registers(param) * self.rows(param)).sum();
        match self.packet {
            Some(_) => {
                1.5 + VECTOR_OP
                    * (2.0 * self.registers(*condition) * self.rows(*condition) + blends)
            }
            // Now and then it is mispredicted.
            None => 1.2,
        }
    }

    fn issue(&self, inst: &Inst, block: Block) -> f64 {
        let values = || inst.args.iter().chain(&inst.results).copied();
        let rows = values().map(|value| self.rows(value)).fold(1.0, f64::max);
        let lanes = self.packet.map_or(1.0, |packet| f64::from(packet.lanes));
        let all_rows = self.packet.map_or(1.0, |packet| f64::from(packet.rows));
        let one_row = match inst.op {
            Op::Load(_) | Op::Store(_) => self.access(inst, block),
            Op::Extract(_)
            | Op::Build
            | Op::Splat
            | Op::Insert(_)
            | Op::Shuffle(_)
            | Op::Reduce(_)
                if self.packet.is_some() =>
            {
                self.rearrangement(inst)
            }
            Op::Build => inst.args.len() as f64,
            Op::Extract(_) | Op::Insert(_) | Op::Shuffle(_) => 1.0,
            // These become part of an access.
            Op::Offset { .. } | Op::Convert(Conversion::SignExtend | Conversion::ZeroExtend, _)
                if !self.is_vector(inst.result()) =>
            {
                0.1
            }
            Op::Atomic(_) if self.analysis.shape(inst.args[0]).is_flat() => return 12.0 * all_rows,
            Op::Atomic(_) => {
                return (if self.packet.is_some() { 6.5 } else { 6.0 }) * lanes * all_rows;
            }
            Op::Prefetch => 0.5,
            Op::Call(_) if crate::traits::tells_of_access(inst) => {
                return (30.0 + 10.0 * lanes) * all_rows;
            }
            Op::Call(_) => return 40.0 * lanes * all_rows,
            _ if inst.results.iter().any(|&result| self.is_vector(result)) => {
                let registers = values().map(|value| self.registers(value)).fold(1.0, f64::max);
                registers * self.vector_op(inst)
            }
            Op::Binary(BinaryOp::FDiv, _) | Op::Unary(UnaryOp::Sqrt) => 3.0,
            _ if self.divides(inst) => 8.0,
            _ if values().any(|value| self.function.ty(value).scalar.is_float()) => VECTOR_OP,
            _ => SCALAR_OP,
        };
        rows * one_row
    }

    /// The cycles that a packet takes to move components about.
    fn rearrangement(&self, inst: &Inst) -> f64 {
        let (from, to) = (inst.args[0], inst.result());
        let halvings = |vector| f64::from(self.function.ty(vector).lanes).log2();
        match inst.op {
            Op::Extract(_) if !self.analysis.is_whole(from) => 0.0,
            Op::Build | Op::Splat if !self.analysis.is_whole(to) => 0.0,
            _ if !self.is_vector(to) => 1.0,
            Op::Extract(_) => self.registers(to) * halvings(from) * 1.5,
            Op::Build => self.registers(to) * halvings(to),
            Op::Reduce(_) => self.registers(from) * halvings(from),
            Op::Insert(_) => self.registers(to) * 2.0,
            _ => self.registers(to).max(self.registers(from)),
        }
    }

    fn divides(&self, inst: &Inst) -> bool {
        use BinaryOp::*;
        matches!(inst.op, Op::Binary(SDiv | UDiv | SRem | URem, _))
            && !self.function.is_constant(inst.args[1])
    }

    /// How many shifts and additions a product or quotient comes to, if its constant allows that.
    fn reduced_steps(&self, inst: &Inst) -> Option<f64> {
        use BinaryOp::*;
        let Op::Binary(op @ (Mul | UDiv | URem | SDiv | SRem), _) = inst.op else { return None };
        let constant = self.function.bits(inst.args[1])?;
        let is_near = || [constant.wrapping_sub(1), constant.wrapping_add(1)].map(u64::count_ones);
        match (op, constant.is_power_of_two()) {
            (Mul | UDiv | URem, true) => Some(1.0),
            (_, true) => Some(4.0),
            (Mul, false) if is_near().contains(&1) => Some(2.0),
            _ => None,
        }
    }

    /// The cycles for one register.
    fn vector_op(&self, inst: &Inst) -> f64 {
        use BinaryOp::*;
        let bits = f64::from(self.target.vector_bits);
        let is_long = self.function.ty(inst.result()).scalar == Scalar::I64;
        match inst.op {
            _ if let Some(steps) = self.reduced_steps(inst) => steps * INTEGER_VECTOR_OP,
            Op::Binary(FDiv, _) | Op::Unary(UnaryOp::Sqrt) => bits / 45.0,
            _ if self.divides(inst) => bits / 14.0,
            Op::Binary(SDiv | UDiv | SRem | URem | SMulHigh | UMulHigh, _) if is_long => {
                bits / 40.0
            }
            Op::Binary(SDiv | UDiv | SRem | URem | SMulHigh | UMulHigh, _) => 4.0,
            Op::Binary(Mul, _) if is_long => 2.0,
            Op::Binary(Mul, _) => 1.0,
            Op::Unary(UnaryOp::Clz | UnaryOp::Ctz | UnaryOp::Popcount) => 4.0,
            _ if self.function.ty(inst.result()).scalar.is_integer() => INTEGER_VECTOR_OP,
            _ => VECTOR_OP,
        }
    }

    fn access(&self, inst: &Inst, block: Block) -> f64 {
        let is_store = matches!(inst.op, Op::Store(_));
        let unit = if is_store { 1.0 } else { 0.5 };
        let Some(packet) = self.packet else { return unit * self.registers(inst.accessed()) };
        let shape = self.analysis.shape(inst.args[0]);
        if self.analysis.is_whole(inst.accessed()) && !shape.is_flat() {
            let (registers, ty) =
                (self.registers(inst.accessed()), self.function.ty(inst.accessed()));
            let each = registers * unit
                + f64::from(packet.lanes) * if shape.is_exact() { 1.0 } else { 2.5 };
            return match Pattern::of(shape, ty) {
                Pattern::Dense { reversed: false } if shape.is_exact() => 1.5 * unit * registers,
                Pattern::Dense { reversed: false } => 1.5 * unit * registers + 2.0 + 0.3 * each,
                _ => each,
            };
        }
        let joint = self.analysis.record_of_rows(self.function, inst, block, packet.rows);
        let ty = joint.unwrap_or(self.function.ty(inst.accessed()));
        let ty = in_words(ty).unwrap_or(ty);
        let (lanes, components) = (f64::from(packet.lanes), f64::from(ty.lanes));
        let registers =
            (lanes * f64::from(ty.scalar.bits()) / f64::from(self.target.vector_bits)).ceil();
        let has_hardware = ty.scalar.bytes() >= 4 && (!is_store || self.target.has_cheap_masks);
        let scattered =
            match (block_components(ty, packet.lanes), self.analysis.flow.is_converged(block)) {
                (Some(side), _) => {
                    // Each record has its address to work out, and most likely a cache line of its own.
                    let address = if shape.is_exact() {
                        0.5
                    } else if joint.is_some() {
                        8.0
                    } else {
                        2.0
                    };
                    lanes * (address + unit * f64::from(ty.lanes.div_ceil(side)))
                        + 2.0 * components * registers
                }
                (None, _) if has_hardware => {
                    components * (lanes * (1.0 + unit)).max(LEAST_GATHER * registers)
                }
                (None, true) => lanes * components * (1.5 + unit),
                (None, false) => lanes * components * (2.5 + unit),
            };
        let is_in_loop = self.analysis.flow.loops.of(block).is_some();
        let near = match Pattern::of(shape, ty) {
            Pattern::Flat => unit * components,
            Pattern::Dense { .. } if ty.lanes == 1 => 1.5 * unit * registers,
            Pattern::Dense { .. } => registers * components * (unit + components.log2().min(3.0)),
            Pattern::Spaced(spacing) if !is_store || self.target.has_cheap_masks => {
                registers * f64::from(spacing) * (unit + components.log2().max(0.5))
            }
            Pattern::Spaced(_) => scattered,
            // Lanes far apart that each go their own way outrun the prefetcher and crowd the cache's sets.
            Pattern::Scattered if is_in_loop && !shape.is_exact() && ty.is_vector() => {
                scattered * (lanes / 8.0).max(1.0).sqrt()
            }
            Pattern::Scattered => scattered,
        };
        let is_tested = !shape.is_exact() && near < scattered;
        let cycles = if is_tested { near + 2.0 * registers + 0.3 * scattered } else { near };
        cycles / joint.map_or(1.0, |record| record.lanes.into())
    }

    fn is_gather(&self, inst: &Inst) -> bool {
        matches!(inst.op, Op::Load(_))
            && self.packet.is_some()
            && !self.analysis.shape(inst.args[0]).is_exact()
    }

    fn latency(&self, inst: &Inst) -> f64 {
        let Some(&result) = inst.results.first() else { return 0.0 };
        let is_float = self.function.ty(result).scalar.is_float();
        // The newest CPUs take two cycles for the simplest operations on vectors.
        let simple = if self.is_vector(result) { 2.0 } else { 1.0 };
        match inst.op {
            _ if self.is_gather(inst) => 35.0,
            Op::Load(_) => 6.0,
            Op::Binary(BinaryOp::FDiv, _) | Op::Unary(UnaryOp::Sqrt) => 16.0,
            _ if self.divides(inst) => 25.0,
            _ if let Some(steps) = self.reduced_steps(inst) => steps * simple,
            Op::Binary(BinaryOp::Mul, _) if self.is_vector(result) => 10.0,
            Op::Binary(BinaryOp::Mul, _) | Op::Compare(_) => 3.0,
            Op::Extract(_) | Op::Build | Op::Offset { .. } => 0.0,
            Op::Select | Op::Unary(UnaryOp::FAbs | UnaryOp::FNeg) => simple,
            _ if is_float => 4.0,
            _ => simple,
        }
    }

    /// How much slower the blocks get from moving values to the stack and back.
    fn spill_factor(&self, blocks: &[Block]) -> f64 {
        if self.packet.is_none() {
            return 1.0;
        }
        // The first and last step at which each value is needed; outside values have no first.
        let mut spans = FxHashMap::<Value, (Option<usize>, usize)>::default();
        let mut step = 0;
        let usual = blocks.iter().filter(|block| !self.analysis.rare.contains(block));
        for data in usual.map(|&block| &self.function.blocks[block]) {
            spans.extend(data.params.iter().map(|&param| (param, (Some(step), step))));
            for inst in &data.insts {
                step += 1;
                inst.args.iter().for_each(|&arg| spans.entry(arg).or_default().1 = step);
                spans.extend(inst.results.iter().map(|&result| (result, (Some(step), step))));
            }
            step += 1;
            data.terminator.uses().for_each(|value| spans.entry(value).or_default().1 = step);
        }
        let mut changes = vec![[0.0; 2]; step + 1];
        for (value, (first, last)) in
            spans.into_iter().filter(|(v, _)| !self.function.is_constant(*v))
        {
            let ty = self.function.ty(value);
            let (file, size) = match self.is_vector(value) {
                _ if (ty.is_vector() && !self.analysis.is_whole(value))
                    || (ty.scalar == Scalar::Bool && self.target.has_cheap_masks) =>
                {
                    continue;
                }
                true => (0, self.registers(value)),
                // A broadcast can come straight from memory.
                false if ty.scalar.is_float() => continue,
                false => (1, 1.0),
            };
            // So can a value that the blocks only read.
            let size = size * self.rows(value) * if first.is_some() { 1.0 } else { 0.5 };
            changes[first.unwrap_or(0)][file] += size;
            changes[if first.is_some() { last } else { step }][file] -= size;
        }
        // A short peak costs little, so this is the mean share of the values that do not fit.
        let excess = |file: usize, registers: f64| {
            let live = changes.iter().scan(0.0, |live, change| {
                *live += change[file];
                Some(*live)
            });
            live.map(|live| 1.0 - registers / live.max(registers)).sum::<f64>()
                / changes.len() as f64
        };
        1.0 + 2.0 * excess(0, f64::from(self.target.vector_registers) - 3.0)
            + 0.375 * excess(1, SCALAR_REGISTERS)
    }
}

fn max_known(a: Option<f64>, b: Option<f64>) -> Option<f64> {
    a.into_iter().chain(b).reduce(f64::max)
}
