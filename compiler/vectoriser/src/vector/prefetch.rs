//! Prefetches for accesses that take a few cache lines here and a few there, which the CPU's own
//! prefetcher follows badly.
//!
//! One kind is a loop that leaps through memory, as a grid-stride loop or a walk down columns does.
//! The other is a group that is a patch of a plane; a thread runs such groups in the order of
//! dimension 0. Either way the address is worked out again, for a later pass or a later group.

use ferrocl_ir::{Block, Builder, Function, Inst, Op, Query, Type, Value};
use ferrocl_passes::Loop;
use rustc_hash::{FxHashMap, FxHashSet};

use super::linear::Linear;
use super::pattern::Pattern;
use super::{Analysis, Geometry};
use crate::counter::{self, Step};
use crate::definitions::{Definitions, rewrite_insts};
use crate::item::{Input, ItemFunction};

const GROUPS_AHEAD: i64 = 2;
const PASSES_AHEAD: i64 = 6;

/// The most instructions that one address may take.
const LONGEST_SLICE: usize = 32;

/// Accesses that lie closer than this share a prefetch.
pub const LINE_BYTES: u32 = 64;

/// A loop that moves an address by less than this needs no help.
const LEAP_BYTES: u64 = 1024;

/// A value that takes some steps until the access that is prefetched.
#[derive(Clone, Copy)]
struct Advance {
    step: Step,
    times: i64,
}

/// How to compute a later address: the instructions, and the operands that have moved on by then.
struct Forecast {
    slice: Vec<Inst>,
    advances: Vec<Advance>,
}

pub fn look_ahead(item: &mut ItemFunction, analysis: &Analysis, geometry: &Geometry) {
    let one = item.function.constant(Type::I64, 1);
    let patch_width = geometry.patch_width().map(i64::from);
    let by_group = item.params().filter_map(|(input, from)| {
        let factor = match input {
            Input::Origin(0) => patch_width?,
            Input::Query(Query::GroupId(0)) => patch_width.map(|_| 1)?,
            _ => return None,
        };
        Some(Advance { step: Step { from, by: one, factor }, times: GROUPS_AHEAD })
    });
    let by_group: Vec<Advance> = by_group.collect();

    let finder = Finder { item, definitions: Definitions::new(&item.function), analysis };
    let mut forecasts = FxHashMap::default();
    let mut covered = Vec::new();
    // An inner loop most often goes over the same memory again and again.
    for &block in analysis.flow.order.iter().filter(|&&block| analysis.flow.loops.depth(block) <= 1)
    {
        let cycle = analysis.flow.loops.of(block);
        let advances = cycle.map_or_else(|| by_group.clone(), |cycle| finder.counters(cycle));
        for inst in item.function.blocks[block].insts.iter().filter(|_| !advances.is_empty()) {
            forecasts.extend(
                finder.forecast(inst, block, &advances, &mut covered).map(|it| (inst.args[0], it)),
            );
        }
    }

    rewrite_insts(&mut item.function, |builder, inst| {
        if matches!(inst.op, Op::Load(_) | Op::Store(_))
            && let Some(forecast) = forecasts.remove(&inst.args[0])
        {
            forecast.write(builder, inst.args[0]);
        }
        builder.push(inst);
    });
}

struct Finder<'a> {
    item: &'a ItemFunction,
    definitions: Definitions<'a>,
    analysis: &'a Analysis,
}

impl Finder<'_> {
    fn function(&self) -> &Function {
        &self.item.function
    }

    /// Whether a value stays the same throughout a loop, or else throughout the function.
    fn is_fixed(&self, value: Value, cycle: Option<Loop>) -> bool {
        self.definitions.block(value).is_none_or(|block| match cycle {
            Some(cycle) => !self.analysis.flow.loops.contains(cycle, block),
            None => self.item.input_of(value).is_some(),
        })
    }

    /// The variables that a loop adds a fixed step to.
    fn counters(&self, cycle: Loop) -> Vec<Advance> {
        let header = &self.function().blocks[self.analysis.flow.loops.header(cycle)];
        let counter = |&value: &Value| {
            let (step, _) = Step::of(self.function(), &self.definitions, value)?;
            self.is_fixed(step.by, Some(cycle)).then_some(Advance { step, times: PASSES_AHEAD })
        };
        header.params.iter().filter_map(counter).collect()
    }

    fn forecast(
        &self,
        inst: &Inst,
        block: Block,
        advances: &[Advance],
        covered: &mut Vec<(Block, Linear)>,
    ) -> Option<Forecast> {
        let (Op::Load(_) | Op::Store(_)) = inst.op else { return None };
        let (function, address) = (self.function(), inst.args[0]);
        let (shape, cycle) = (self.analysis.shape(address), self.analysis.flow.loops.of(block));
        let sum = Linear::of(function, &self.definitions, address);
        let is_buffer =
            matches!(self.item.input_of(sum.root), Some(Input::Argument { local: false, .. }));
        let is_dense =
            matches!(Pattern::of(shape, function.ty(inst.accessed())), Pattern::Dense { .. });
        let is_covered = covered.iter().rev().take(LONGEST_SLICE).any(|(home, other)| {
            self.analysis.flow.loops.of(*home) == cycle
                && other.is_relative(&sum)
                && other.constant.abs_diff(sum.constant) < LINE_BYTES
        });
        let creeps = |advance: &Advance| {
            let factor = sum.terms.get(&advance.step.from).copied();
            cycle.is_some()
                && factor.zip(advance.step.constant(function)).is_some_and(|(factor, step)| {
                    step.saturating_mul(factor.into()).unsigned_abs() < LEAP_BYTES
                })
        };
        if !is_buffer || !is_dense || !shape.is_exact() || is_covered || advances.iter().any(creeps)
        {
            return None;
        }

        let mut forecast = Forecast { slice: Vec::new(), advances: Vec::new() };
        let mut seen = FxHashSet::default();
        let mut work = vec![(address, false)];
        while let Some((value, operands_done)) = work.pop() {
            let inst = || self.definitions.inst(value).filter(|inst| inst.op.is_pure());
            if operands_done {
                forecast.slice.push(inst()?.clone());
            } else if !seen.insert(value) {
                continue;
            } else if let Some(advance) = advances.iter().find(|advance| advance.step.from == value)
            {
                forecast.advances.push(*advance);
            } else if !self.is_fixed(value, cycle) {
                work.push((value, true));
                work.extend(
                    inst()
                        .filter(|_| seen.len() <= LONGEST_SLICE)?
                        .args
                        .iter()
                        .map(|&arg| (arg, false)),
                );
            }
        }
        covered.push((block, sum));
        (!forecast.advances.is_empty()).then_some(forecast)
    }
}

impl Forecast {
    fn write(&self, builder: &mut Builder, address: Value) {
        let mut ahead = FxHashMap::default();
        for &Advance { step, times } in &self.advances {
            let (distance, ty) = (step.distance(builder, times), builder.ty(step.from));
            ahead.insert(
                step.from,
                builder.value(counter::addition(ty), &[step.from, distance], ty),
            );
        }
        for inst in &self.slice {
            let args: Vec<Value> =
                inst.args.iter().map(|arg| *ahead.get(arg).unwrap_or(arg)).collect();
            let result =
                builder.value(inst.op.without_promises(), &args, builder.ty(inst.result()));
            ahead.insert(inst.result(), result);
        }
        builder.effect(Op::Prefetch, &[ahead[&address]]);
    }
}
