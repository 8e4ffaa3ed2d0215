//! Shapes that nearly every packet has, and that a few scalar tests can confirm before it starts.
//!
//! `gid < n` is the same in all lanes of every packet but one, and `gid % width` rises by one
//! within a row. With that confirmed, the branch is uniform and the access contiguous. A packet
//! that fails a test runs in the general code instead, so only values that can be computed from
//! the inputs alone, before any effect, are guarded.

use cranelift_entity::SecondaryMap;
use ferrocl_ir::{BinaryOp, Conversion, Function, Inst, Op, Predicate, Scalar, Value};
use ferrocl_passes::Cfg;

use super::PacketConfig;
use super::linear::Linear;
use super::shape::{Shape, lowest_bit};
use crate::definitions::Definitions;
use crate::item::{Input, ItemFunction};

/// With a longer stride, a row is too likely to straddle whatever a guard tests.
const LONGEST_STRIDE: u64 = 16;

#[derive(Clone, Copy, Debug)]
pub struct Guard {
    /// The result whose shape rests on the test.
    pub value: Value,
    pub test: Test,
    /// Whether the outcome follows the local id, so that some packet of every group may fail.
    pub is_local: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Test {
    /// The results in the first and last lane fit the stride.
    Ends,
    /// `Ends`, for an operation that is monotonic as long as no operand wraps within the row.
    Monotonic { signed: bool },
    /// The two operands are equal in no lane.
    NeverEqual,
    /// `Ends`, and this operand is a run of low bits.
    LowMask(usize),
    /// The other operand varies only below the lowest set bit of this one.
    BelowBits(usize),
    /// No work-item of the packet has returned before the barrier, so this flag is set in all.
    Alive,
}

/// Proposes guards for the instructions of one function.
pub struct Speculator<'f> {
    function: &'f Function,
    definitions: Definitions<'f>,
    /// The values that can be computed before the packet starts.
    early: SecondaryMap<Value, bool>,
    /// The values that depend on where the tile lies in the range.
    global: SecondaryMap<Value, bool>,
    /// The values on which more than an address depends.
    decisive: SecondaryMap<Value, bool>,
    lanes: u64,
    /// Whether a row of the tile has enough packets to spare one for the general code.
    has_spare_packets: bool,
    small_objects: bool,
    /// The result of the load with which a region asks whether its work-item has returned.
    pub alive: Option<Value>,
}

impl<'f> Speculator<'f> {
    pub fn new(item: &'f ItemFunction, config: &PacketConfig) -> Self {
        let function = &item.function;
        let (mut early, mut global) = (SecondaryMap::new(), SecondaryMap::new());
        let mut invariant = SecondaryMap::new();
        for (input, param) in item.params() {
            early[param] = true;
            global[param] = matches!(input, Input::Origin(_));
            invariant[param] = !matches!(input, Input::Position(_) | Input::Item | Input::Copy);
        }
        let cfg = Cfg::new(function);
        let insts = || cfg.order().iter().flat_map(|&block| &function.blocks[block].insts);
        // Every work-item runs the loads at the very start, so they may be repeated earlier.
        let opening = function.blocks[function.entry()].insts.iter();
        let opening = opening.take_while(|inst| !inst.op.has_effect()).count();
        for (index, inst) in insts().enumerate() {
            let &[result] = &inst.results[..] else { continue };
            let all = |table: &SecondaryMap<Value, bool>| {
                inst.args.iter().all(|&arg| table[arg] || function.is_constant(arg))
            };
            let is_load = matches!(inst.op, Op::Load(_));
            let can_move = inst.op.is_pure() || (is_load && index < opening && all(&invariant));
            early[result] = can_move && all(&early) && !function.ty(result).is_vector();
            invariant[result] = all(&invariant);
            global[result] = inst.args.iter().any(|&arg| global[arg]);
        }
        let mut decisive = SecondaryMap::new();
        for inst in insts().rev().filter(|inst| inst.op.is_elementwise(1, 1)) {
            let is_linear = match inst.op {
                Op::Binary(op, _) => {
                    matches!(op, BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul | BinaryOp::Shl)
                }
                _ => matches!(inst.op, Op::Convert(..) | Op::Offset { .. }),
            };
            if decisive[inst.result()] || !is_linear {
                inst.args.iter().for_each(|&arg| decisive[arg] = true);
            }
        }

        let lanes = u64::from(config.packet.lanes);
        let wanted = if crate::traits::has_cycle(function) { 8 } else { 4 };
        let packets = config.geometry.extent(0).map(|extent| u64::from(extent) / lanes);
        let definitions = Definitions::new(function);
        let reads_alive = |inst: &&Inst| {
            let sum = Linear::of(function, &definitions, inst.args[0]);
            let copies = sum.terms.iter().find(|it| item.input_of(*it.0) == Some(Input::Copies));
            item.input_of(sum.root) == Some(Input::Kept)
                && item.alive == Some(copies.map_or(0, |it| *it.1 as u64))
        };
        let first = function.blocks[function.entry()].insts[..opening].iter();
        let mut loads = first.filter(|inst| item.alive.is_some() && matches!(inst.op, Op::Load(_)));
        Self {
            alive: loads.find(reads_alive).map(Inst::result),
            function,
            definitions,
            early,
            global,
            decisive,
            lanes,
            has_spare_packets: packets.is_some_and(|packets| packets >= wanted),
            small_objects: config.small_objects,
        }
    }

    /// A guard that gives the instruction a better shape than the proven one, and that shape.
    pub fn propose(
        &self,
        inst: &Inst,
        shape_of: impl Fn(Value) -> Shape,
        proven: Shape,
    ) -> Option<(Guard, Shape)> {
        let value = inst.result();
        let is_comparison = matches!(inst.op, Op::Compare(_));
        let is_settled = if is_comparison { proven.is_uniform() } else { proven.is_exact() };
        let suits = |&arg: &Value| {
            let (shape, scalar) = (shape_of(arg), self.function.ty(arg).scalar);
            let is_long = matches!(scalar, Scalar::I32 | Scalar::I64);
            shape.is_flat()
                || (shape.is_exact() && is_long && shape.stride.unsigned_abs() <= LONGEST_STRIDE)
        };
        if is_settled || !self.early[value] || !inst.args.iter().all(suits) {
            return None;
        }
        let strides: Vec<i64> = inst.args.iter().map(|&arg| shape_of(arg).stride).collect();
        let Proposal { test, stride, is_aligned } = self.rule(inst, &strides)?;
        let follows_range = |&arg: &Value| self.global[arg] && !shape_of(arg).is_uniform();
        let is_local = !is_aligned && !inst.args.iter().any(follows_range);
        if is_local && (!self.has_spare_packets || (is_comparison && proven.per_row)) {
            return None;
        }
        let shape = Shape::strided(stride).with_rows(proven.per_row && !is_comparison);
        Some((Guard { value, test, is_local }, shape))
    }

    fn rule(&self, inst: &Inst, strides: &[i64]) -> Option<Proposal> {
        let plain = |test, stride| Some(Proposal { test, stride, is_aligned: false });
        match (&inst.op, strides) {
            (Op::Compare(Predicate::Eq | Predicate::Ne), [a, b]) if a != b => {
                plain(Test::NeverEqual, 0)
            }
            (Op::Compare(Predicate::SLt | Predicate::SLe), _) => {
                plain(Test::Monotonic { signed: true }, 0)
            }
            (Op::Compare(Predicate::ULt | Predicate::ULe), _) => {
                plain(Test::Monotonic { signed: false }, 0)
            }
            (Op::Compare(Predicate::Eq | Predicate::Ne), _) => plain(Test::Ends, 0),
            (Op::Select, &[_, 0, stride] | &[_, stride, 0]) => plain(Test::Ends, stride),
            (Op::Convert(Conversion::ZeroExtend | Conversion::SignExtend, _), &[stride]) => {
                let is_needed = self.decisive[inst.result()] || !self.small_objects;
                is_needed.then_some(Proposal { test: Test::Ends, stride, is_aligned: true })
            }
            (&Op::Binary(op, _), &[stride, 0]) => self.binary_rule(op, stride, inst.args[1], 1),
            (&Op::Binary(op, _), &[0, stride]) if is_symmetric(op) => {
                self.binary_rule(op, stride, inst.args[0], 0)
            }
            _ => None,
        }
    }

    /// The rule for a strided operand and a flat one, `other`, which stands at `position`.
    fn binary_rule(
        &self,
        op: BinaryOp,
        stride: i64,
        other: Value,
        position: usize,
    ) -> Option<Proposal> {
        use BinaryOp::*;
        let constant = self.function.signed(other);
        let monotonic = Test::Monotonic { signed: matches!(op, SMin | SMax | SDiv | SRem | AShr) };
        // Most operations cut the numbers into blocks, and a row must lie within one.
        let (test, result_stride, block) = match op {
            SMin | SMax | UMin | UMax => (monotonic, stride, None),
            SDiv | UDiv => (monotonic, 0, constant),
            SRem | URem => (monotonic, stride, constant),
            LShr | AShr => (monotonic, 0, constant.map(|by| 1 << (by & 63))),
            And if self.is_low_mask(other) => {
                (Test::LowMask(position), stride, constant.map(|mask| lowest_bit(!mask)))
            }
            And => (Test::BelowBits(position), 0, constant.map(lowest_bit)),
            Or | Xor => (Test::BelowBits(position), stride, constant.map(lowest_bit)),
            _ => return None,
        };
        let span = self.lanes * stride.unsigned_abs();
        let block = block.map(i64::unsigned_abs);
        let is_aligned = block.is_some_and(|block| block % span == 0);
        let is_likely = is_aligned || block.is_none_or(|block| block >= 4 * span);
        is_likely.then_some(Proposal { test, stride: result_stride, is_aligned })
    }

    /// Whether a value looks like one less than a power of two.
    fn is_low_mask(&self, value: Value) -> bool {
        if let Some(bits) = self.function.bits(value) {
            return bits & bits.wrapping_add(1) == 0;
        }
        let Some(inst) = self.definitions.inst(value) else { return false };
        let constant = inst.args.last().and_then(|&arg| self.function.signed(arg));
        match (&inst.op, constant) {
            (Op::Binary(BinaryOp::Add, _), Some(-1)) | (Op::Binary(BinaryOp::Sub, _), Some(1)) => {
                true
            }
            (Op::Convert(..), None) => self.is_low_mask(inst.args[0]),
            _ => false,
        }
    }
}

struct Proposal {
    test: Test,
    /// The stride of the result.
    stride: i64,
    /// Whether the test holds for every row that starts at a multiple of its length.
    is_aligned: bool,
}

fn is_symmetric(op: BinaryOp) -> bool {
    use BinaryOp::*;
    matches!(op, SMin | SMax | UMin | UMax | And | Or | Xor)
}
