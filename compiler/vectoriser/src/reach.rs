//! Finds how many work-items of a group have anything to do in a region.
//!
//! Reductions, scans and wavefronts guard their work by a test such as `id < active`. A small
//! function works out from the group's shared values where the last work-item lies that can pass
//! such tests, and the loop over the work-items ends there.

use ferrocl_ir::abi::MAX_TILE_LENGTH;
use ferrocl_ir::{
    BinaryOp, Block, Builder, Cfg, Conversion, Function, Inst, Op, Predicate, Scalar, Terminator,
    Type, Value,
};
use rustc_hash::FxHashMap;

use crate::definitions::Definitions;
use crate::item::{Input, ItemFunction};
use crate::vector::{self, Analysis};

/// The most instructions that are looked at, and so about the most that the function has.
const BUDGET: u32 = 200;

/// Numbers that start below the first and rise by less than the second stay positive in 32 bits
/// across any tile, so that no conversion or comparison sees them wrap.
const LARGEST_START: u64 = 1 << 30;
const LARGEST_STEP: u64 = (1 << 30) / MAX_TILE_LENGTH;

/// An integer or a condition of the region, as the new function has it.
#[derive(Clone, Copy)]
struct Line {
    /// Its value at position 0.
    start: Value,
    /// What each position adds, unless the group shares the value.
    step: Option<Value>,
    /// Whether those two give its value at every position.
    is_valid: Value,
}

/// A position from which on no work-item gets somewhere, and whether it follows from an id.
#[derive(Clone, Copy)]
struct Bound {
    count: Value,
    is_by_id: bool,
}

/// A function that gives how many positions along a dimension must run, from 1 to the tile's
/// `extent`, or to the longest tile's if that is not known. There is none if all would.
pub fn of(region: &ItemFunction, dimension: u8, extent: Option<u32>) -> Option<ItemFunction> {
    if !region.inputs.contains(&Input::Position(dimension)) {
        return None;
    }
    let mut region = region.clone();
    vector::canonicalise(&mut region.function);
    let source = &region.function;
    let types = Vec::from_iter(source.params().iter().map(|&param| source.ty(param)));
    let mut function = Function::new(&types, &[Type::I64]);
    let entry = function.entry();
    let mut writer = Writer {
        region: &region,
        definitions: Definitions::new(source),
        builder: Builder::new(&mut function, entry),
        lines: FxHashMap::default(),
        dimension,
        extent: extent.map_or(MAX_TILE_LENGTH, u64::from),
        follows_range: extent.is_none() && is_light_grid(&region),
        budget: BUDGET,
    };
    let count = writer.busy_positions()?;
    writer.builder.terminate(Terminator::Return(vec![count]));
    ferrocl_passes::simplify(&mut function);
    let mut item = ItemFunction::new(function, region.inputs.clone());
    item.drop_unused_inputs();
    Some(item)
}

/// Whether a region is like a step of an elimination, whose tests of the global id may leave much of
/// a grid idle, and whose busy work-items do little more than its idle ones.
fn is_light_grid(region: &ItemFunction) -> bool {
    let dimensions = region.inputs.iter().filter(|it| matches!(it, Input::Position(_))).count();
    dimensions > 1 && !crate::traits::has_cycle(&region.function)
}

/// The number that a function from [`of`] gives, if that is always the same.
pub fn constant(reach: &ItemFunction) -> Option<u32> {
    let function = &reach.function;
    let &count = function.blocks[function.entry()].terminator.operands().first()?;
    Some(function.bits(count)? as u32)
}

struct Writer<'a> {
    region: &'a ItemFunction,
    definitions: Definitions<'a>,
    builder: Builder<'a>,
    lines: FxHashMap<Value, Option<Line>>,
    dimension: u8,
    extent: u64,
    /// Whether tests of the global id count too.
    follows_range: bool,
    budget: u32,
}

impl Writer<'_> {
    fn busy_positions(&mut self) -> Option<Value> {
        let (source, flow) = (&self.region.function, Analysis::across_group(self.region).flow);
        let cfg = Cfg::new(source);
        let mut bounds = FxHashMap::<Block, Bound>::from_iter([(source.entry(), self.all())]);
        let (mut count, mut has_work) = (self.builder.constant(Type::I64, 1), false);
        for &block in cfg.order() {
            let (data, bound) = (&source.blocks[block], bounds[&block]);
            // What all work-items store for the group, the first stores as well as any.
            let is_own = |inst: &Inst| match inst.op {
                Op::Store(_) if flow.is_converged(block) => !self.is_for_group(inst.args[0]),
                _ => inst.op.has_effect() && inst.op != Op::Prefetch,
            };
            if data.insts.iter().any(is_own) {
                if self.is_all(bound) {
                    return None;
                }
                has_work |= bound.is_by_id;
                count = self.builder.binary(BinaryOp::UMax, count, bound.count);
            }
            for (index, target) in data.terminator.successors().enumerate() {
                let passing = match data.terminator {
                    Terminator::Branch(condition, _) => self.passing(condition, index == 0),
                    _ => self.all(),
                };
                let arriving = self.combine(BinaryOp::UMin, bound, passing);
                let earlier = bounds.get(&target).copied();
                let all = earlier.map_or(arriving, |it| self.combine(BinaryOp::UMax, it, arriving));
                bounds.insert(target, all);
            }
        }
        has_work.then_some(count)
    }

    fn is_for_group(&self, address: Value) -> bool {
        let roots = self.definitions.roots(address);
        roots.iter().all(|&root| self.region.input_of(root) == Some(Input::Shared))
    }

    fn all(&mut self) -> Bound {
        Bound { count: self.builder.constant(Type::I64, self.extent), is_by_id: false }
    }

    fn is_all(&self, bound: Bound) -> bool {
        self.builder.function.bits(bound.count) == Some(self.extent)
    }

    /// The lower or the higher of two bounds.
    fn combine(&mut self, op: BinaryOp, a: Bound, b: Bound) -> Bound {
        match [a, b].iter().position(|&bound| self.is_all(bound)) {
            Some(position) if op == BinaryOp::UMax => [a, b][position],
            Some(position) => [b, a][position],
            None => Bound {
                count: self.builder.binary(op, a.count, b.count),
                is_by_id: a.is_by_id || b.is_by_id,
            },
        }
    }

    /// The bound on the work-items for which a condition has the wanted value.
    fn passing(&mut self, condition: Value, wanted: bool) -> Bound {
        let (source, all) = (&self.region.function, self.all());
        if let Some(Line { start, step: None, .. }) = self.line(condition) {
            let none = self.builder.constant(Type::I64, 0);
            let [yes, no] = if wanted { [all.count, none] } else { [none, all.count] };
            return Bound { count: self.builder.select(start, yes, no), is_by_id: false };
        }
        let Some(inst) = self.definitions.inst(condition).filter(|_| self.spend()) else {
            return all;
        };
        let (is_and, a, b) = match (&inst.op, &inst.args[..]) {
            (&Op::Compare(predicate), &[a, b]) => {
                return self.passing_comparison(predicate, [a, b], wanted).unwrap_or(all);
            }
            (Op::Binary(BinaryOp::Xor, _), &[a, b]) if source.bits(b) == Some(1) => {
                return self.passing(a, !wanted);
            }
            (Op::Binary(BinaryOp::And, _), &[a, b]) => (true, a, b),
            (Op::Binary(BinaryOp::Or, _), &[a, b]) => (false, a, b),
            (Op::Select, &[a, b, otherwise]) if source.bits(otherwise) == Some(0) => (true, a, b),
            (Op::Select, &[a, then, b]) if source.bits(then) == Some(1) => (false, a, b),
            _ => return all,
        };
        let (a, b) = (self.passing(a, wanted), self.passing(b, wanted));
        self.combine(if is_and == wanted { BinaryOp::UMin } else { BinaryOp::UMax }, a, b)
    }

    fn passing_comparison(
        &mut self,
        predicate: Predicate,
        [a, b]: [Value; 2],
        wanted: bool,
    ) -> Option<Bound> {
        use Predicate::*;
        let (mut id, mut limit) = (self.line(a)?, self.line(b)?);
        let is_equality = matches!((predicate, wanted), (Eq, true) | (Ne, false));
        if if is_equality { id.step.is_none() } else { !wanted } {
            (id, limit) = (limit, id);
        }
        let order = match (predicate, wanted) {
            _ if is_equality => ULe,
            (SLt | SLe | ULt | ULe, true) => predicate,
            (SLt, false) => SLe,
            (SLe, false) => SLt,
            (ULt, false) => ULe,
            (ULe, false) => ULt,
            _ => return None,
        };
        let step = id.step.filter(|_| limit.step.is_none())?;
        let (all, is_valid) = (self.all().count, self.stays_positive(id));
        let builder = &mut self.builder;
        let rises = builder.compare_constant(Ne, step, 0);
        let is_valid = builder.binary(BinaryOp::And, is_valid, rises);
        let first_passes = builder.compare(order, id.start, limit.start);
        let gap = builder.binary(BinaryOp::Sub, limit.start, id.start);
        let gap = builder.binary_constant(BinaryOp::Sub, gap, matches!(order, SLt | ULt).into());
        let last = builder.binary(BinaryOp::UDiv, gap, step);
        let last = builder.resize(Conversion::ZeroExtend, last, Scalar::I64);
        let last = builder.binary_constant(BinaryOp::UMin, last, self.extent - 1);
        let (some, none) =
            (builder.binary_constant(BinaryOp::Add, last, 1), builder.constant(Type::I64, 0));
        let count = builder.select(first_passes, some, none);
        Some(Bound { count: builder.select(is_valid, count, all), is_by_id: true })
    }

    fn stays_positive(&mut self, line: Line) -> Value {
        let Some(step) = line.step else { return line.is_valid };
        let limits = [(line.start, LARGEST_START), (step, LARGEST_STEP)];
        limits.into_iter().fold(line.is_valid, |all, (value, limit)| {
            let is_below = self.builder.compare_constant(Predicate::ULt, value, limit);
            self.builder.binary(BinaryOp::And, all, is_below)
        })
    }

    fn spend(&mut self) -> bool {
        self.budget = self.budget.saturating_sub(1);
        self.budget > 0
    }

    fn line(&mut self, value: Value) -> Option<Line> {
        if let Some(&known) = self.lines.get(&value) {
            return known;
        }
        let line = self.new_line(value);
        self.lines.insert(value, line);
        line
    }

    fn new_line(&mut self, value: Value) -> Option<Line> {
        let source = &self.region.function;
        let (ty, is_valid) = (source.ty(value), self.builder.constant(Type::BOOL, 1));
        if ty.is_vector() || !(ty == Type::BOOL || ty.scalar.is_integer()) {
            return None;
        }
        let shared = |start| Some(Line { start, step: None, is_valid });
        if let Some(bits) = source.bits(value) {
            return shared(self.builder.constant(ty, bits));
        }
        if let Some(position) = source.params().iter().position(|&param| param == value) {
            return match self.region.inputs[position] {
                Input::Position(dimension) if dimension == self.dimension => {
                    let [start, step] = [0, 1].map(|bits| self.builder.constant(ty, bits));
                    Some(Line { start, step: Some(step), is_valid })
                }
                Input::Argument { .. } | Input::Query(_) | Input::SharedValue(_) => {
                    shared(self.builder.function.params()[position])
                }
                Input::Origin(_) if self.follows_range => {
                    shared(self.builder.function.params()[position])
                }
                _ => None,
            };
        }
        let inst = self.definitions.inst(value).filter(|it| it.op.is_elementwise(1, 1))?;
        self.spend().then_some(())?;
        let args: Vec<Line> = inst.args.iter().map(|&it| self.line(it)).collect::<Option<_>>()?;
        let (op, starts) = (inst.op.without_promises(), args.iter().map(|arg| arg.start));
        let start = self.builder.value(op.clone(), &Vec::from_iter(starts), ty);
        let Some(varying) = args.iter().position(|arg| arg.step.is_some()) else {
            return shared(start);
        };
        let is_sum = matches!(op, Op::Binary(BinaryOp::Add | BinaryOp::Sub, _));
        let is_alone = args.iter().filter(|arg| arg.step.is_some()).count() == 1;
        let is_valid = match op {
            _ if !matches!(ty, Type::I32 | Type::I64) => return None,
            Op::Convert(Conversion::SignExtend | Conversion::ZeroExtend, _) => {
                self.stays_positive(args[0])
            }
            Op::Convert(Conversion::Truncate, _) => args[0].is_valid,
            Op::Binary(BinaryOp::Mul, _) if is_alone => args[varying].is_valid,
            Op::Binary(BinaryOp::Shl, _) if is_alone && varying == 0 => args[0].is_valid,
            _ if is_sum => self.builder.binary(BinaryOp::And, args[0].is_valid, args[1].is_valid),
            _ => return None,
        };
        let zero = self.builder.constant(ty, 0);
        let steps =
            args.iter().map(|arg| arg.step.unwrap_or(if is_sum { zero } else { arg.start }));
        let step = Some(self.builder.value(op, &Vec::from_iter(steps), ty));
        Some(Line { start, step, is_valid })
    }
}
