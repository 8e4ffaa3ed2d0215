//! Finds the loops of one work-item whose passes can run side by side.

use ferrocl_ir::{Block, Edge, Function, Inst, Op, Predicate, Terminator, Type, Value};
use ferrocl_passes::{Loop, Loops};
use rustc_hash::FxHashMap;

use super::sums::Sum;
use crate::counter::Step;
use crate::definitions::Definitions;
use crate::vector::Linear;

/// The most instructions in a loop, and the most accesses, since each pair of those is examined.
const LONGEST_BODY: usize = 1000;
const MOST_ACCESSES: usize = 96;

/// What a loop does to one of its variables.
pub enum Variable {
    /// It adds this constant in each pass, in bytes for a pointer.
    Counter(i64),
    Sum(Sum),
}

/// A loop that ends when a counter which rises by one reaches a limit.
pub struct CountedLoop {
    /// In an order in which edges lead forward, without the latch. The last has the only exit.
    pub blocks: Vec<Block>,
    pub latch: Block,
    /// For each parameter of the header, what becomes of it and its value for the next pass.
    pub variables: Vec<(Variable, Value)>,
    /// The position of the counter, and how its next value must compare with the limit to go on.
    pub test: (usize, Predicate, Value),
    pub exit: Edge,
    /// The values from outside that it uses.
    pub inputs: Vec<Value>,
}

pub struct Surveyor<'f> {
    pub function: &'f Function,
    pub definitions: Definitions<'f>,
    pub loops: &'f Loops,
}

impl Surveyor<'_> {
    /// The function is in canonical form, and `order` has its blocks with edges leading forward.
    pub fn survey(&self, cycle: Loop, order: &[Block]) -> Option<CountedLoop> {
        let Self { function, loops, .. } = *self;
        let mut blocks =
            Vec::from_iter(order.iter().copied().filter(|&it| loops.contains(cycle, it)));
        let data = |block: &Block| &function.blocks[*block];
        let is_plain = |inst: &Inst| match inst.op {
            Op::Load(access) | Op::Store(access) => !access.volatile,
            _ => inst.op.is_pure() && !matches!(inst.op, Op::SlotAddress(_)),
        };
        let insts = || blocks.iter().flat_map(|block| &data(block).insts);
        let is_innermost = blocks.iter().all(|&block| loops.of(block) == Some(cycle));
        if !is_innermost || !insts().all(is_plain) || insts().count() > LONGEST_BODY {
            return None;
        }
        let latch = blocks.pop()?;
        let (last, earlier) = blocks.split_last()?;
        let mut onward = earlier.iter().flat_map(|block| data(block).terminator.successors());
        let Terminator::Branch(condition, edges) = &data(last).terminator else { return None };
        let stays = edges.iter().position(|edge| edge.target == latch)?;
        let exit = edges[1 - stays].clone();
        if !onward.all(|it| blocks.contains(&it)) || !data(&latch).insts.is_empty() {
            return None;
        }

        let is_inside =
            |value| self.definitions.block(value).is_some_and(|it| loops.contains(cycle, it));
        let through_latch = |&value: &Value| {
            let position = data(&latch).params.iter().position(|&param| param == value);
            position.map_or(value, |at| edges[stays].args[at])
        };
        let nexts =
            Vec::from_iter(data(&latch).terminator.edges()[0].args.iter().map(through_latch));
        let params = &data(&blocks[0]).params;
        let variable = |(&param, &next): (&Value, &Value)| {
            let step = Step::between(function, &self.definitions, param, next);
            let step = step.and_then(|step| step.constant(function)).map(Variable::Counter);
            let sum = || Sum::follow(function, &blocks, param, next).map(Variable::Sum);
            Some((step.or_else(sum)?, next))
        };
        let variables: Vec<_> = params.iter().zip(&nexts).map(variable).collect::<Option<_>>()?;

        let comparison = self.definitions.inst(*condition)?;
        let (Op::Compare(predicate), &[a, b]) = (&comparison.op, &comparison.args[..]) else {
            return None;
        };
        let (predicate, next, limit) = match (*predicate, stays) {
            (Predicate::SLt | Predicate::ULt | Predicate::SLe | Predicate::ULe, 0) => {
                (*predicate, a, b)
            }
            (Predicate::Ne, 0) | (Predicate::Eq, 1) => (Predicate::Ne, a, b),
            (Predicate::SLe, _) => (Predicate::SLt, b, a),
            (Predicate::ULe, _) => (Predicate::ULt, b, a),
            _ => return None,
        };
        let counts = |it: &(Variable, Value)| matches!(it.0, Variable::Counter(1)) && it.1 == next;
        let counter = variables.iter().position(counts)?;

        let used = blocks.iter().flat_map(|block| data(block).uses());
        let mut inputs =
            Vec::from_iter(used.filter(|&it| !is_inside(it) && !function.is_constant(it)));
        inputs.sort_unstable();
        inputs.dedup();
        let steps =
            params.iter().zip(&variables).filter_map(|(&param, variable)| match variable.0 {
                Variable::Counter(step) => Some((param, step)),
                Variable::Sum(_) => None,
            });
        let is_fit = matches!(function.ty(next), Type::I32 | Type::I64)
            && !is_inside(limit)
            // Two sums that end alike have been added to each other.
            && nexts.iter().enumerate().all(|(at, next)| !nexts[..at].contains(next))
            && exit.args.iter().all(|arg| !is_inside(*arg) || nexts.contains(arg))
            && inputs.iter().chain(params).all(|&input| !function.ty(input).is_vector())
            && self.are_independent(&blocks, &steps.collect(), is_inside);
        let test = (counter, predicate, limit);
        is_fit.then_some(CountedLoop { blocks, latch, variables, test, exit, inputs })
    }

    /// Whether no pass touches what another stores.
    fn are_independent(
        &self,
        blocks: &[Block],
        steps: &FxHashMap<Value, i64>,
        is_inside: impl Fn(Value) -> bool,
    ) -> bool {
        let insts = blocks.iter().flat_map(|&block| &self.function.blocks[block].insts);
        let accesses = insts.filter(|inst| matches!(inst.op, Op::Load(_) | Op::Store(_)));
        let accesses = Vec::from_iter(accesses.map(|inst| {
            let address = Linear::of(self.function, &self.definitions, inst.args[0]);
            let start = i64::from(address.constant);
            (inst, address, start..start + i64::from(self.function.ty(inst.accessed()).bytes()))
        }));
        let step_of = |value| steps.get(&value).copied().or((!is_inside(value)).then_some(0));
        // As an address is, this is modulo 2^32.
        let distance = |address: &Linear| {
            let add = |sum: i32, (&term, &factor): (&Value, &i32)| {
                Some(sum.wrapping_add((step_of(term)? as i32).wrapping_mul(factor)))
            };
            let step = address.terms.iter().try_fold(step_of(address.root)? as i32, add)?;
            Some(i64::from(step).abs()).filter(|&it| it < 1 << 24)
        };
        let mut stores = accesses.iter().filter(|it| matches!(it.0.op, Op::Store(_)));
        accesses.len() <= MOST_ACCESSES
            && stores.all(|(_, stored, own)| {
                accesses.iter().all(|(_, other, theirs)| match stored.is_relative(other) {
                    true => distance(stored).is_some_and(|it| {
                        own.end.max(theirs.end) - own.start.min(theirs.start) <= it
                    }),
                    false => !self.definitions.may_overlap(self.function, stored.root, other.root),
                })
            })
    }
}
