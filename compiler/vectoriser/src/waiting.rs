//! Loops that go round until an atomic or volatile read says otherwise.
//!
//! Such a loop may wait for another work-item, as a spin lock does. In lock-step the holder would
//! never get to release the lock, so the function must run one work-item at a time. Two kinds are
//! known not to wait: a loop that counts, and one that retries a compare-exchange with the value
//! that it saw. Lanes would make each other's retries fail, so that loop becomes a call.

use ferrocl_ir::{
    AtomicOp, BinaryOp, Block, Builder, Conversion, Edge, Function, Name, Op, Predicate,
    Terminator, Type, Value,
};
use ferrocl_passes::{Cfg, Dominators, Loop, Loops};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::atomics;
use crate::counter::Step;
use crate::definitions::Definitions;
use crate::item::ItemFunction;

/// Whether a function in canonical form has a loop that may wait for another work-item.
pub fn may_wait(function: &Function) -> bool {
    Survey::of(function).is_some_and(|survey| {
        survey.loops.all().any(|cycle| survey.is_steered_by_memory(cycle) && !survey.counts(cycle))
    })
}

/// Moves each retry loop of a function in canonical form to a function of its own, and returns
/// those. Their names start with the prefix.
pub fn outline_retries(item: &mut ItemFunction, prefix: &str) -> Vec<(Name, Function)> {
    let (local, function) = (atomics::local_addresses(item), &mut item.function);
    let Some(survey) = Survey::of(function) else { return Vec::new() };
    let retries: Vec<Retry> = survey.loops.all().filter_map(|cycle| survey.retry(cycle)).collect();
    let names = (0..).map(|index| Name::from(format!("{prefix}{index}")));
    names
        .zip(retries)
        .map(|(name, retry)| (name.clone(), retry.outline(function, name, &local)))
        .collect()
}

fn observes(op: &Op) -> bool {
    match op {
        Op::Load(access) => access.volatile,
        op => matches!(op, Op::Atomic(_)),
    }
}

struct Survey<'f> {
    function: &'f Function,
    definitions: Definitions<'f>,
    cfg: Cfg,
    dominators: Dominators,
    loops: Loops,
}

impl<'f> Survey<'f> {
    fn of(function: &'f Function) -> Option<Self> {
        function.insts().any(|inst| observes(&inst.op)).then(|| {
            let cfg = Cfg::new(function);
            let dominators = Dominators::new(&cfg);
            let loops = Loops::new(function, &cfg, &dominators);
            Self { function, definitions: Definitions::new(function), cfg, dominators, loops }
        })
    }

    fn is_inside(&self, cycle: Loop, value: Value) -> bool {
        self.definitions.block(value).is_some_and(|block| self.loops.contains(cycle, block))
    }

    fn is_steered_by_memory(&self, cycle: Loop) -> bool {
        let terminators =
            self.loops.blocks(cycle).iter().map(|&b| &self.function.blocks[b].terminator);
        let is_alarm = |block| crate::traits::is_alarm(&self.function.blocks[block]);
        let terminators = terminators.filter(|terminator| !terminator.successors().any(is_alarm));
        let mut work: Vec<Value> = terminators.flat_map(Terminator::operands).copied().collect();
        let mut seen = FxHashSet::default();
        while let Some(value) = work.pop() {
            if self.is_inside(cycle, value) && seen.insert(value) {
                match self.definitions.inst(value) {
                    Some(inst) if observes(&inst.op) => return true,
                    Some(inst) => work.extend(&inst.args),
                    None => work.extend(self.definitions.incoming(value)),
                }
            }
        }
        false
    }

    /// The conditions that every pass must meet to go round again, each with its needed outcome.
    fn conditions_to_repeat(&self, cycle: Loop) -> Vec<(Value, bool)> {
        let stays = |block: &Block| self.loops.contains(cycle, *block);
        let latch = self.cfg.predecessors(self.loops.header(cycle)).iter().copied().find(stays);
        let mut conditions = Vec::new();
        for block in
            std::iter::successors(latch, |&block| self.dominators.parent(block)).take_while(stays)
        {
            if let Terminator::Branch(condition, edges) = &self.function.blocks[block].terminator
                && stays(&edges[0].target) != stays(&edges[1].target)
            {
                conditions.push((*condition, stays(&edges[0].target)));
            }
        }
        let mut next = 0;
        while let Some(&(condition, outcome)) = conditions.get(next).filter(|_| next < 16) {
            next += 1;
            let Some(inst) = self.definitions.inst(condition) else { continue };
            let is = |value, bit: bool| self.function.bits(value) == Some(bit.into());
            match (&inst.op, &inst.args[..], outcome) {
                (Op::Binary(BinaryOp::Xor, _), &[a, b], _) if is(b, true) => {
                    conditions.push((a, !outcome))
                }
                (Op::Binary(BinaryOp::And, _), &[a, b], true)
                | (Op::Binary(BinaryOp::Or, _), &[a, b], false) => {
                    conditions.extend([(a, outcome), (b, outcome)]);
                }
                (Op::Select, &[a, b, no], true) | (Op::Select, &[a, no, b], false)
                    if is(no, !outcome) =>
                {
                    conditions.extend([(a, outcome), (b, outcome)]);
                }
                _ => {}
            }
        }
        conditions
    }

    /// The comparisons among [`Survey::conditions_to_repeat`], with their operands in both orders.
    fn comparisons(&self, cycle: Loop) -> impl Iterator<Item = (Predicate, [Value; 2], bool)> {
        let compare = |(condition, outcome)| match self.definitions.inst(condition) {
            Some(&ferrocl_ir::Inst { op: Op::Compare(predicate), ref args, .. }) => Some(
                [[args[0], args[1]], [args[1], args[0]]].map(|pair| (predicate, pair, outcome)),
            ),
            _ => None,
        };
        self.conditions_to_repeat(cycle).into_iter().filter_map(compare).flatten()
    }

    /// Whether the loop ends once a variable that moves in every pass reaches some bound.
    fn counts(&self, cycle: Loop) -> bool {
        let header = &self.function.blocks[self.loops.header(cycle)];
        let counters = header.params.iter().flat_map(|&param| {
            let step = Step::of(self.function, &self.definitions, param);
            let step = step.filter(|(step, _)| !self.is_inside(cycle, step.by));
            step.into_iter().flat_map(move |(_, next)| [param, next])
        });
        let counters: FxHashSet<Value> = counters.collect();
        let is_plain =
            |value| match self.definitions.inst(value).filter(|_| self.is_inside(cycle, value)) {
                Some(inst) => matches!(inst.op, Op::Load(access) if !access.volatile),
                None => !self.is_inside(cycle, value),
            };
        self.comparisons(cycle)
            .any(|(_, [a, b], _)| counters.contains(&self.unconverted(a)) && is_plain(b))
    }

    fn unconverted(&self, mut value: Value) -> Value {
        while let Some(inst) = self.definitions.inst(value)
            && let Op::Convert(
                Conversion::Bitcast | Conversion::SignExtend | Conversion::ZeroExtend,
                _,
            ) = inst.op
        {
            value = inst.args[0];
        }
        value
    }

    /// Whether a value is what this pass of the loop, or the one before, saw at an address.
    fn is_seen_at(&self, cycle: Loop, value: Value, address: Value) -> bool {
        let reads = |value| {
            let inst = self.definitions.inst(self.unconverted(value));
            inst.is_some_and(|inst| {
                matches!(inst.op, Op::Load(_) | Op::Atomic(_)) && inst.args[0] == address
            })
        };
        let value = self.unconverted(value);
        let carried =
            self.definitions.incoming(value).iter().filter(|&&from| self.is_inside(cycle, from));
        let is_carried = self.definitions.block(value) == Some(self.loops.header(cycle))
            && carried.copied().any(reads);
        self.is_inside(cycle, value) && (is_carried || reads(value))
    }

    fn retry(&self, cycle: Loop) -> Option<Retry> {
        let blocks = self.loops.blocks(cycle);
        let repeats_on_failure =
            self.comparisons(cycle).any(|(predicate, [result, expected], outcome)| {
                let differs = match predicate {
                    Predicate::Ne | Predicate::FNe => outcome,
                    Predicate::Eq | Predicate::FEq => !outcome,
                    _ => false,
                };
                self.definitions.inst(self.unconverted(result)).is_some_and(|inst| {
                    differs
                        && inst.op == Op::Atomic(AtomicOp::CompareExchange)
                        && self.unconverted(inst.args[1]) == self.unconverted(expected)
                        && self.is_seen_at(cycle, expected, inst.args[0])
                })
            });
        let data = || blocks.iter().map(|&block| &self.function.blocks[block]);
        let mut exits =
            data().flat_map(|data| data.terminator.successors()).filter(|b| !blocks.contains(b));
        let exit = exits.next().filter(|_| repeats_on_failure)?;
        let is_innermost = blocks.iter().all(|&block| self.loops.of(block) == Some(cycle));
        let is_scalar =
            data().flat_map(|data| data.uses()).all(|value| !self.function.ty(value).is_vector());
        let is_own = data()
            .flat_map(|data| &data.insts)
            .all(|inst| !crate::traits::is_sub_group_op(&inst.op));
        let is_outside =
            |value: &Value| !self.function.is_constant(*value) && !self.is_inside(cycle, *value);
        let mut inputs: Vec<Value> =
            data().flat_map(|data| data.uses()).filter(is_outside).collect();
        inputs.sort_unstable();
        inputs.dedup();
        (is_innermost && is_scalar && is_own && exits.all(|other| other == exit)).then(|| Retry {
            blocks: blocks.to_vec(),
            exit,
            inputs,
        })
    }
}

struct Retry {
    /// The header first.
    blocks: Vec<Block>,
    exit: Block,
    /// The values from outside that the loop uses.
    inputs: Vec<Value>,
}

impl Retry {
    /// Leaves a call in the loop's header, and returns the function that it calls.
    fn outline(&self, function: &mut Function, name: Name, local: &FxHashSet<Value>) -> Function {
        let header = self.blocks[0];
        let types = |values: &[Value]| {
            values.iter().map(|&value| function.ty(value)).collect::<Vec<Type>>()
        };
        let params = function.blocks[header].params.clone();
        let args = [&params[..], &self.inputs].concat();
        let results = types(&function.blocks[self.exit].params);
        let mut callee = Function::new(&types(&args), &results);

        let received = callee.params().to_vec();
        let mut values: FxHashMap<Value, Value> =
            self.inputs.iter().copied().zip(received[params.len()..].iter().copied()).collect();
        let blocks: FxHashMap<Block, Block> = self
            .blocks
            .iter()
            .chain([&self.exit])
            .map(|&block| (block, callee.add_block()))
            .collect();
        for block in &self.blocks {
            let mut data = std::mem::take(&mut function.blocks[*block]);
            let mut rename = |value: &mut Value| {
                *value = *values.entry(*value).or_insert_with(|| match function.lanes(*value) {
                    Some(lanes) => callee.constant_lanes(function.ty(*value), lanes),
                    None => callee.add_value(function.ty(*value)),
                });
            };
            data.uses_mut().for_each(&mut rename);
            data.params
                .iter_mut()
                .chain(data.insts.iter_mut().flat_map(|inst| &mut inst.results))
                .for_each(rename);
            data.terminator
                .edges_mut()
                .iter_mut()
                .for_each(|edge| edge.target = blocks[&edge.target]);
            callee.blocks[blocks[block]] = data;
        }
        let returned = results.iter().map(|&ty| callee.add_param(blocks[&self.exit], ty)).collect();
        callee.blocks[blocks[&self.exit]].terminator = Terminator::Return(returned);
        let entry = callee.entry();
        Builder::new(&mut callee, entry)
            .jump(Edge::new(blocks[&header], &received[..params.len()]));

        atomics::unlock(
            &mut callee,
            &local.iter().filter_map(|address| values.get(address)).copied().collect(),
        );

        function.blocks[header].params = params;
        let mut builder = Builder::new(function, header);
        let returned = builder.call(name, &args, &results);
        builder.jump(Edge::new(self.exit, &returned[..]));
        callee
    }
}
