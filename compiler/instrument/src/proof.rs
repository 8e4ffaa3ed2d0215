//! Proves, from the sizes and arguments of a launch, that some bounds checks cannot fail.
//!
//! The kernel's integer arithmetic is evaluated on intervals (Cousot and Cousot 1977). An
//! expression is evaluated anew under the branches that lead to its use, so an index that is
//! computed before `if (x < width)` still gains from the test. Code can then be specialised for
//! the launches that have the same proofs, and runs without those checks.

mod interval;

use cranelift_entity::SecondaryMap;
use ferrocl_ir::abi::Launch;
use ferrocl_ir::{
    BinaryOp, Block, Builder, Cfg, Conversion, Dominators, Function, Inst, Op, Predicate, Query,
    Terminator, Type, Value,
};
use ferrocl_vectoriser::Definitions;
use interval::{Interval, Relation};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::emit::{Mark, Parameters, rewrite, word};
use crate::protocol::Hidden;

/// The most evaluations for one launch. Past them nothing is proven.
const BUDGET: u32 = 100_000;

/// The deepest expression that is followed.
const MAX_DEPTH: u32 = 48;

/// What of a kernel decides its bounds checks. Each check is a [`Mark::Check`] of its condition and
/// its bit, and each way out of a branch has a block of its own.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Proof(Option<Function>);

/// Takes the proof's share of the function, and lets each check pass if its bit is set.
pub fn extract(function: &mut Function, hidden: &Parameters) -> Proof {
    let (mut slice, mut checks) = (function.clone(), 0);
    let mut bits = FxHashMap::default();
    rewrite(function, |builder, inst| {
        if !Mark::Check.is(&inst) {
            return builder.push(inst);
        }
        let mut is_proven = inst.args[0];
        if !builder.function.is_constant(is_proven) {
            let bit = 1 << (checks % 64);
            checks += 1;
            bits.insert(inst.result(), bit);
            let flag = builder.binary_constant(BinaryOp::And, hidden.get(Hidden::Proven), bit);
            is_proven = builder.compare_constant(Predicate::Ne, flag, 0);
        }
        let either = Op::Binary(BinaryOp::Or, Default::default());
        builder.define(inst.result(), either, &[inst.args[0], is_proven]);
    });
    if checks == 0 {
        return Proof(None);
    }

    let mut passed = FxHashMap::default();
    rewrite(&mut slice, |builder, inst| {
        if Mark::Check.is(&inst) {
            // A read that fails gives zero, which nothing that is known of a read rules out.
            passed.insert(inst.result(), builder.constant(Type::BOOL, 1));
            if let Some(&bit) = bits.get(&inst.result()) {
                let bit = word(builder, bit);
                builder.effect(inst.op, &[inst.args[0], bit]);
            }
        } else if inst.results.iter().any(|&it| builder.ty(it).scalar.is_float())
            || !inst.op.is_pure()
        {
            // Anything may come of these, as of a load.
            for result in inst.results {
                let nowhere = builder.constant(Type::PTR, 0);
                builder.define(result, Op::Load(ferrocl_ir::Access::aligned(1)), &[nowhere]);
            }
        } else {
            builder.push(inst);
        }
    });
    slice.replace_uses(|value| *passed.get(&value).unwrap_or(&value));
    ferrocl_passes::simplify(&mut slice);
    for block in slice.blocks.keys() {
        let mut terminator = std::mem::take(&mut slice.blocks[block].terminator);
        if let Terminator::Branch(_, edges) = &mut terminator {
            for edge in edges {
                let way = slice.add_block();
                Builder::new(&mut slice, way).jump(std::mem::replace(edge, way.into()));
            }
        }
        slice.blocks[block].terminator = terminator;
    }
    Proof(Some(slice))
}

impl Proof {
    /// The value of [`Hidden::Proven`] for a launch. `argument` gives the bits of the integer
    /// argument at a position, whose size in bytes it is told.
    pub fn proven(&self, launch: &Launch, argument: impl Fn(usize, usize) -> u64) -> u64 {
        let Some(function) = &self.0 else { return 0 };
        let cfg = Cfg::new(function);
        let mut solver = Solver::new(function, &cfg, launch);
        for (position, &param) in function.params().iter().enumerate() {
            let ty = function.ty(param);
            solver.params[param] = match ty.scalar.is_integer() && !ty.is_vector() {
                true => Interval::constant(ty, argument(position, ty.bytes() as usize)),
                false => Interval::full(ty),
            };
        }
        while solver.sweep(true) && solver.budget > 0 {}
        solver.sweep(false);
        solver.known.clear();
        let mut proven = u64::MAX;
        for &block in cfg.order() {
            for check in &function.blocks[block].insts {
                if Mark::Check.is(check) && solver.at(check.args[0], block, 0).contains(0) {
                    proven &= !function.bits(check.args[1]).unwrap_or(u64::MAX);
                }
            }
        }
        if solver.budget > 0 { proven } else { 0 }
    }
}

/// What a branch has shown about a value, from a block on.
#[derive(Clone, Copy)]
struct Fact {
    block: Block,
    relation: Relation,
    other: Value,
    /// The extension of the value that was compared, if it was not the value itself.
    extension: Option<(Conversion, Type)>,
}

struct Solver<'a> {
    function: &'a Function,
    cfg: &'a Cfg,
    launch: &'a Launch,
    definitions: Definitions<'a>,
    dominators: Dominators,
    facts: FxHashMap<Value, Vec<Fact>>,
    /// For each block, the nearest one at or above it where facts begin.
    contexts: SecondaryMap<Block, Option<Block>>,
    params: SecondaryMap<Value, Interval>,
    known: FxHashMap<(Value, Block), Interval>,
    budget: u32,
}

impl<'a> Solver<'a> {
    fn new(function: &'a Function, cfg: &'a Cfg, launch: &'a Launch) -> Self {
        let (definitions, dominators) = (Definitions::new(function), Dominators::new(cfg));
        let (facts, contexts, params, known) = Default::default();
        let mut solver = Self {
            function,
            cfg,
            launch,
            definitions,
            dominators,
            facts,
            contexts,
            params,
            known,
            budget: BUDGET,
        };
        for &block in cfg.order() {
            if solver.contexts[block].is_none() {
                solver.contexts[block] =
                    solver.dominators.parent(block).and_then(|it| solver.contexts[it]);
            }
            if let Terminator::Branch(condition, [yes, no]) = &function.blocks[block].terminator {
                solver.learn(*condition, true, yes.target, 0);
                solver.learn(*condition, false, no.target, 0);
            }
        }
        solver
    }

    fn learn(&mut self, condition: Value, holds: bool, block: Block, depth: u32) {
        let Some(inst) = self.definitions.inst(condition).filter(|_| depth < 4) else { return };
        match (&inst.op, &inst.args[..], holds) {
            (&Op::Compare(predicate), &[a, b], _) => {
                let Some(relation) = Relation::of(predicate, holds) else { return };
                self.contexts[block] = Some(block);
                for (value, relation, other) in [(a, relation, b), (b, relation.reversed(), a)] {
                    let fact = Fact { block, relation, other, extension: None };
                    self.facts.entry(value).or_default().push(fact);
                    if let Some(Inst { op: Op::Convert(conversion, _), args, .. }) =
                        self.definitions.inst(value)
                        && matches!(conversion, Conversion::SignExtend | Conversion::ZeroExtend)
                    {
                        let extension = Some((*conversion, self.function.ty(value)));
                        self.facts.entry(args[0]).or_default().push(Fact { extension, ..fact });
                    }
                }
            }
            (Op::Binary(BinaryOp::And, _), args, true)
            | (Op::Binary(BinaryOp::Or, _), args, false) => {
                args.iter().for_each(|&part| self.learn(part, holds, block, depth + 1));
            }
            _ => {}
        }
    }

    /// Gives each block parameter what its edges pass, and tells whether any changed. While
    /// `widens`, parameters only grow, and those of loops grow in leaps.
    fn sweep(&mut self, widens: bool) -> bool {
        let (function, mut changed) = (self.function, false);
        for &block in &self.cfg.order()[1..] {
            let sources = self.cfg.predecessors(block);
            let is_header =
                sources.iter().any(|&it| self.cfg.position(it) >= self.cfg.position(block));
            for (position, &param) in function.blocks[block].params.iter().enumerate() {
                let mut new = Interval::EMPTY;
                for &source in sources {
                    for edge in function.blocks[source].terminator.edges() {
                        if edge.target == block {
                            new = new.join(self.at(edge.args[position], source, 0));
                        }
                    }
                }
                let old = self.params[param];
                if widens {
                    new =
                        if is_header { old.widen(new, function.ty(param)) } else { old.join(new) };
                }
                if new != old {
                    (self.params[param], changed) = (new, true);
                    self.known.clear();
                }
            }
        }
        changed
    }

    /// All that a value can be when a work-item is in a block.
    fn at(&mut self, value: Value, block: Block, depth: u32) -> Interval {
        let ty = self.function.ty(value);
        if !Interval::is_tracked(ty) || depth > MAX_DEPTH || self.budget == 0 {
            return Interval::full(ty);
        }
        if let Some(bits) = self.function.bits(value) {
            return Interval::constant(ty, bits);
        }
        let block = self.contexts[block].unwrap_or(self.function.entry());
        if let Some(&known) = self.known.get(&(value, block)) {
            return known;
        }
        self.budget -= 1;
        let mut interval = match self.definitions.inst(value) {
            Some(inst) => self.evaluate(inst, block, depth + 1),
            None => self.params[value],
        };
        for fact in self.facts_at(value, block) {
            let before = self.dominators.parent(fact.block).expect("a branch leads there");
            let other = self.at(fact.other, before, depth + 1);
            interval = match fact.extension {
                None => interval.refine(fact.relation, other),
                Some((conversion, wide)) => {
                    let extended =
                        interval.convert(conversion, ty, wide).refine(fact.relation, other);
                    interval.meet(extended.convert(Conversion::Truncate, wide, ty))
                }
            };
        }
        self.known.insert((value, block), interval);
        interval
    }

    fn facts_at(&self, value: Value, block: Block) -> Vec<Fact> {
        let facts = self.facts.get(&value).into_iter().flatten().copied();
        facts.filter(|fact| self.dominators.dominates(fact.block, block)).collect()
    }

    fn evaluate(&mut self, inst: &Inst, block: Block, depth: u32) -> Interval {
        let ty = self.function.ty(inst.result());
        let mut operand = |at: usize| self.at(inst.args[at], block, depth);
        match inst.op {
            Op::Query(query) => self.answer(query),
            Op::Binary(op, _) => {
                let (a, b) = (operand(0), operand(1));
                let is_no_less = |fact: &Fact| {
                    fact.other == inst.args[1]
                        && fact.extension.is_none()
                        && fact.relation.is_at_least()
                };
                let result = a.binary(op, b, ty);
                let are_ordered = op == BinaryOp::Sub
                    && self.facts_at(inst.args[0], block).iter().any(is_no_less);
                if are_ordered && a.is_natural() && b.is_natural() {
                    result.naturals()
                } else {
                    result
                }
            }
            Op::Compare(predicate) => {
                let (a, b) = (operand(0), operand(1));
                let is_known = Interval::is_tracked(self.function.ty(inst.args[0]));
                let can_be = |holds| {
                    let relation = Relation::of(predicate, holds).filter(|_| is_known);
                    relation.is_none_or(|relation| a.refine(relation, b) != Interval::EMPTY)
                };
                Interval::new((!can_be(false)).into(), can_be(true).into())
            }
            Op::Select => {
                let condition = operand(0);
                let ways = [(1, 1), (0, 2)].into_iter().filter(|way| condition.contains(way.0));
                ways.fold(Interval::EMPTY, |all, way| all.join(operand(way.1)))
            }
            Op::Convert(conversion, _) => {
                operand(0).convert(conversion, self.function.ty(inst.args[0]), ty)
            }
            _ => Interval::full(ty),
        }
    }

    fn answer(&self, query: Query) -> Interval {
        let Launch { work_dim, global_offset, global_size, local_size, num_groups, .. } =
            *self.launch;
        let of = |values: [u64; 3], dimension: u8| i128::from(values[usize::from(dimension)]);
        let (low, high) = match query {
            Query::WorkDim => (work_dim.into(), work_dim.into()),
            Query::GlobalId(at) => {
                (of(global_offset, at), of(global_offset, at) + of(global_size, at) - 1)
            }
            Query::GlobalSize(at) => (of(global_size, at), of(global_size, at)),
            Query::GlobalOffset(at) => (of(global_offset, at), of(global_offset, at)),
            Query::LocalId(at) => (0, of(local_size, at) - 1),
            Query::LocalSize(at) => {
                ((of(global_size, at) - 1) % of(local_size, at) + 1, of(local_size, at))
            }
            Query::EnqueuedLocalSize(at) => (of(local_size, at), of(local_size, at)),
            Query::GroupId(at) => (0, of(num_groups, at) - 1),
            Query::NumGroups(at) => (of(num_groups, at), of(num_groups, at)),
            Query::LocalLinearId => (0, i128::from(local_size.iter().product::<u64>()) - 1),
            _ => return Interval::full(Type::I64),
        };
        Interval::new(low, high).within(Type::I64)
    }
}
