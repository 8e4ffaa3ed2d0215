//! Computes `int` indices in 64 bits, where the access itself proves that they do not wrap.
//!
//! Signed overflow wraps, so a back end must take `a[i + 1]` as a sum of 32 bits that is then
//! extended. That keeps the constant out of the addressing mode, and a loop from advancing a
//! pointer. This pass is for kernels that reach no object of 2 GiB. The index of a valid access
//! then lies well within the range of an `int`, which gives two rules:
//!
//! - An index that is `i + c`, for a small constant, did not wrap in that sum.
//! - If an access runs in every iteration of a loop and its index grows by a fixed step, two
//!   successive indices are so close that the step did not wrap either.
//!
//! Only the address of the access changes. Any other use of the index still sees it wrap.

use cranelift_entity::SecondaryMap;
use ferrocl_ir::BinaryOp::{Add, Mul, Shl, Sub};
use ferrocl_ir::{
    BinaryOp, Block, Builder, Cfg, Conversion, Dominators, Flags, Function, Inst, Op, Scalar, Type,
    Value,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::{Loop, Loops};

/// How many instructions deep an index or an address is followed.
const MAX_DEPTH: u32 = 8;

/// Byte offsets stay this far inside the range of an `int`, even that of a packet's first lane
/// when only its last lane is active.
const SPARE_BYTES: u64 = 1 << 18;

/// An `I32` that is `start + step * n` in iteration `n` of a loop. No step stands for zero.
#[derive(Clone, Copy)]
struct Progression {
    start: Value,
    step: Option<Value>,
}

/// A loop with one way in and one way back.
#[derive(Clone, Copy)]
struct SimpleLoop {
    id: Loop,
    header: Block,
    entry: Block,
    latch: Block,
}

/// An operation and its operands.
type Definition = (Op, SmallVec<[Value; 4]>);

struct Widening<'f> {
    builder: Builder<'f>,
    cfg: Cfg,
    dominators: Dominators,
    loops: Loops,
    /// The scalar sums, products, conversions and offsets, by their results.
    definitions: SecondaryMap<Value, Option<Definition>>,
    homes: SecondaryMap<Value, Option<Block>>,
    progressions: FxHashMap<(Loop, Value), Option<Progression>>,
    /// The `I64` number of the iteration, for each loop that needs it.
    counters: FxHashMap<Loop, Value>,
}

pub fn widen_indices(function: &mut Function) {
    let cfg = Cfg::new(function);
    let dominators = Dominators::new(&cfg);
    let loops = Loops::new(function, &cfg, &dominators);
    let (mut definitions, mut homes) = (SecondaryMap::new(), SecondaryMap::new());
    for (block, data) in &function.blocks {
        data.definitions().for_each(|value| homes[value] = Some(block));
        for inst in &data.insts {
            let is_followed = matches!(
                inst.op,
                Op::Binary(Add | Sub | Mul | Shl, _) | Op::Convert(..) | Op::Offset { .. }
            );
            if is_followed && !function.ty(inst.result()).is_vector() {
                definitions[inst.result()] = Some((inst.op.clone(), inst.args.clone()));
            }
        }
    }
    let (order, entry) = (cfg.order().to_vec(), function.entry());
    let (builder, progressions, counters) =
        (Builder::new(function, entry), FxHashMap::default(), FxHashMap::default());
    let mut widening =
        Widening { builder, cfg, dominators, loops, definitions, homes, progressions, counters };
    for block in order {
        widening.builder.block = block;
        for mut inst in std::mem::take(&mut widening.builder.function.blocks[block].insts) {
            widening.builder.location = inst.location;
            if matches!(
                inst.op,
                Op::Load(_) | Op::Store(_) | Op::MaskedLoad(_) | Op::MaskedStore(_)
            ) {
                let repeating = widening.loop_that_repeats(&inst, block);
                inst.args[0] = widening.address(inst.args[0], repeating, MAX_DEPTH);
            }
            widening.builder.push(inst);
        }
    }
}

impl Widening<'_> {
    fn is_outside(&self, value: Value, around: SimpleLoop) -> bool {
        self.homes[value].is_none_or(|home| !self.loops.contains(around.id, home))
    }

    /// The loop around an access, if the access touches memory in all its iterations or in none.
    fn loop_that_repeats(&self, access: &Inst, block: Block) -> Option<SimpleLoop> {
        let id = self.loops.of(block)?;
        let header = self.loops.header(id);
        let &[first, second] = self.cfg.predecessors(header) else { return None };
        let (entry, latch) =
            if self.loops.contains(id, first) { (second, first) } else { (first, second) };
        let around = SimpleLoop { id, header, entry, latch };
        let has_one_edge = |from: Block| {
            let targets = self.builder.function.blocks[from].terminator.successors();
            targets.filter(|&target| target == header).count() == 1
        };
        let is_masked = matches!(access.op, Op::MaskedLoad(_) | Op::MaskedStore(_));
        let mask = access.args.last().filter(|_| is_masked);
        let repeats = self.dominators.dominates(block, latch)
            && mask.is_none_or(|&mask| self.is_outside(mask, around));
        (repeats && has_one_edge(entry) && has_one_edge(latch)).then_some(around)
    }

    /// The same address, with its indices in 64 bits where a rule allows.
    fn address(&mut self, address: Value, repeating: Option<SimpleLoop>, depth: u32) -> Value {
        let Some((Op::Offset { scale }, args)) = self.definitions[address].clone() else {
            return address;
        };
        let base = if depth > 0 { self.address(args[0], repeating, depth - 1) } else { args[0] };
        let mut index = self.narrow_source(args[1]);
        let (mut constant, mut wide) = (0, None);
        if let Some(whole) = index.filter(|_| scale != 0) {
            let reach = ((1 << 31) - SPARE_BYTES) / scale.unsigned_abs();
            let (rest, found) = self.without_constant(whole, MAX_DEPTH);
            if u64::from(found.unsigned_abs()) + reach < 1 << 31 {
                (index, constant) = (Some(rest), found);
            }
            // Indices of bytes can be 2^31 apart, unless they count from one pointer.
            let repeating =
                repeating.filter(|&it| scale.unsigned_abs() > 1 || self.is_outside(args[0], it));
            wide = repeating.zip(index).and_then(|(around, index)| self.advancing(index, around));
        }
        let index = wide.or(index.filter(|_| constant != 0)).unwrap_or(args[1]);
        if (base, index) == (args[0], args[1]) {
            return address;
        }
        let address = self.builder.offset(base, index, scale);
        self.builder.offset_bytes(address, i64::from(constant).wrapping_mul(scale))
    }

    /// The `I32` that an index is, or is the sign extension of.
    fn narrow_source(&self, index: Value) -> Option<Value> {
        let source = match &self.definitions[index] {
            Some((Op::Convert(Conversion::SignExtend, _), args)) => args[0],
            _ => index,
        };
        (self.builder.ty(source) == Type::I32).then_some(source)
    }

    /// Appends an operation that later steps can follow like the function's own.
    fn binary(&mut self, op: BinaryOp, a: Value, b: Value) -> Value {
        let result = self.builder.binary(op, a, b);
        self.definitions[result] = Some((Op::Binary(op, Flags::NONE), [a, b][..].into()));
        self.homes[result] = Some(self.builder.block);
        result
    }

    /// Splits an `I32` into a value and a constant whose wrapping sum it is.
    fn without_constant(&mut self, value: Value, depth: u32) -> (Value, i32) {
        let Some((op, args)) = self.definitions[value].clone().filter(|_| depth > 0) else {
            return (value, 0);
        };
        let (op, a, b) = match (op, &args[..]) {
            (Op::Binary(op, _), &[a, b]) => (op, a, b),
            (Op::Convert(Conversion::Truncate, _), &[wide]) => {
                let source = self.narrow_source(wide);
                return source.map_or((value, 0), |it| self.without_constant(it, depth - 1));
            }
            _ => return (value, 0),
        };
        let is_swapped = op != Sub && op != Shl && self.builder.function.is_constant(a);
        let (a, b) = if is_swapped { (b, a) } else { (a, b) };
        let known = self.builder.function.bits(b).map(|bits| bits as i32);
        if known.is_none() && matches!(op, Mul | Shl) {
            return (value, 0);
        }
        let (rest, first) = self.without_constant(a, depth - 1);
        let (other, constant) = match (op, known) {
            (Add, Some(known)) => return (rest, first.wrapping_add(known)),
            (Sub, Some(known)) => return (rest, first.wrapping_sub(known)),
            (Mul, Some(known)) => (b, first.wrapping_mul(known)),
            (_, Some(known)) => (b, first.wrapping_shl(known as u32)),
            (_, None) => match self.without_constant(b, depth - 1) {
                (other, second) if op == Add => (other, first.wrapping_add(second)),
                (other, second) => (other, first.wrapping_sub(second)),
            },
        };
        if constant == 0 { (value, 0) } else { (self.binary(op, rest, other), constant) }
    }

    /// An index that advances with its loop, as an `I64`.
    fn advancing(&mut self, index: Value, around: SimpleLoop) -> Option<Value> {
        let block = std::mem::replace(&mut self.builder.block, around.entry);
        let progression = self.progression(index, around, MAX_DEPTH);
        let wide = progression.and_then(|it| Some([it.start, it.step?])).map(|parts| {
            parts.map(|part| self.builder.resize(Conversion::SignExtend, part, Scalar::I64))
        });
        self.builder.block = block;
        let ([start, step], counter) = (wide?, self.counter(around));
        let distance = self.builder.binary(Mul, counter, step);
        Some(self.builder.binary(Add, start, distance))
    }

    fn counter(&mut self, around: SimpleLoop) -> Value {
        let SimpleLoop { id, header, entry, latch } = around;
        *self.counters.entry(id).or_insert_with(|| {
            let function = &mut *self.builder.function;
            let (counter, zero) =
                (function.add_param(header, Type::I64), function.constant(Type::I64, 0));
            let next = Builder::new(function, latch).binary_constant(Add, counter, 1);
            for (from, value) in [(entry, zero), (latch, next)] {
                let edges = function.blocks[from].terminator.edges_mut().iter_mut();
                edges.filter(|edge| edge.target == header).for_each(|edge| edge.args.push(value));
            }
            counter
        })
    }

    /// How the low 32 bits of an integer change in a loop. Its parts are computed before the loop.
    fn progression(&mut self, value: Value, around: SimpleLoop, depth: u32) -> Option<Progression> {
        if let Some(&known) = self.progressions.get(&(around.id, value)) {
            return known;
        }
        if depth == 0 || !matches!(self.builder.ty(value), Type::I32 | Type::I64) {
            return None;
        }
        let found = self.find_progression(value, around, depth - 1);
        self.progressions.insert((around.id, value), found);
        found
    }

    fn find_progression(
        &mut self,
        value: Value,
        around: SimpleLoop,
        depth: u32,
    ) -> Option<Progression> {
        use Conversion::{SignExtend, Truncate, ZeroExtend};
        if self.is_outside(value, around) {
            let start = self.builder.resize(Truncate, value, Scalar::I32);
            return Some(Progression { start, step: None });
        }
        let Some((op, args)) = self.definitions[value].clone() else {
            return self.induction_variable(value, around, depth);
        };
        let op = match op {
            Op::Convert(Truncate | SignExtend | ZeroExtend, _) => {
                return self.progression(args[0], around, depth);
            }
            Op::Binary(Shl, _) if self.builder.function.bits(args[1])? >= 32 => return None,
            Op::Binary(op, _) => op,
            _ => return None,
        };
        let a = self.progression(args[0], around, depth)?;
        let b = self.progression(args[1], around, depth)?;
        let builder = &mut self.builder;
        let step = match (op, a.step, b.step) {
            (_, None, None) => None,
            (Add | Sub, step, None) | (Add, None, step) => step,
            (Add | Sub, first, Some(second)) => {
                let first = first.unwrap_or_else(|| builder.constant(Type::I32, 0));
                Some(builder.binary(op, first, second))
            }
            (_, Some(step), None) => Some(builder.binary(op, step, b.start)),
            (Mul, None, Some(step)) => Some(builder.binary(op, step, a.start)),
            _ => return None,
        };
        Some(Progression { start: builder.binary(op, a.start, b.start), step })
    }

    /// A parameter of the loop's header that gains the same amount in each iteration.
    fn induction_variable(
        &mut self,
        value: Value,
        around: SimpleLoop,
        depth: u32,
    ) -> Option<Progression> {
        let blocks = &self.builder.function.blocks;
        let position = blocks[around.header].params.iter().position(|&param| param == value)?;
        let passed = |from: Block| {
            let edge = blocks[from].terminator.edges().iter().find(|it| it.target == around.header);
            edge.map(|edge| edge.args[position])
        };
        let (first, mut next) = (passed(around.entry)?, passed(around.latch)?);
        // An unrolled loop adds to its counter several times.
        let mut step = self.builder.constant(Type::I32, 0);
        while next != value {
            let Some((Op::Binary(op @ (Add | Sub), _), args)) = self.definitions[next].clone()
            else {
                return None;
            };
            let is_swapped = op == Add && self.is_outside(args[0], around);
            let gain = self.progression(args[usize::from(!is_swapped)], around, depth);
            step = self.builder.binary(op, step, gain.filter(|it| it.step.is_none())?.start);
            next = args[usize::from(is_swapped)];
        }
        let start = self.builder.resize(Conversion::Truncate, first, Scalar::I32);
        Some(Progression { start, step: Some(step) })
    }
}
