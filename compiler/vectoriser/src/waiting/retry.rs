//! Loops that retry a compare-exchange with the value that they last saw, as a float sum does.
//!
//! Such a loop goes round only when another work-item has just succeeded, so it never waits and
//! need not yield. The lanes of a packet would make each other's attempts fail, so a packet calls the
//! loop as a function, for one lane at a time.

use ferrocl_ir::{
    AtomicOp, BinaryOp, Block, Builder, Conversion, Edge, Function, Inst, Name, Op, Predicate,
    Terminator, Type, Value,
};
use ferrocl_passes::{Cfg, Dominators, Loop, Loops};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::atomics;
use crate::definitions::Definitions;
use crate::item::ItemFunction;

/// The most conditions of one loop that are taken apart.
const MAX_CONDITIONS: usize = 16;

/// Moves each retry loop of a function in canonical form to a function of its own, and returns
/// those. Their names start with the prefix.
pub fn outline_retries(item: &mut ItemFunction, prefix: &str) -> Vec<(Name, Function)> {
    if !item
        .function
        .insts()
        .any(|inst| matches!(inst.op, Op::Atomic(AtomicOp::CompareExchange, _)))
    {
        return Vec::new();
    }
    let (local, function) = (atomics::local_addresses(item), &mut item.function);
    let nest = LoopNest::new(function);
    let retries = nest.loops.all().filter(|&cycle| nest.is_retry(cycle));
    let retries: Vec<Retry> = retries.filter_map(|cycle| nest.separable(cycle)).collect();
    let names = (0..).map(|index| Name::from(format!("{prefix}{index}")));
    names
        .zip(retries)
        .map(|(name, retry)| (name.clone(), retry.outline(function, name, &local)))
        .collect()
}

/// The loops of a function in canonical form.
pub struct LoopNest<'f> {
    function: &'f Function,
    definitions: Definitions<'f>,
    cfg: Cfg,
    dominators: Dominators,
    pub loops: Loops,
}

impl<'f> LoopNest<'f> {
    pub fn new(function: &'f Function) -> Self {
        let cfg = Cfg::new(function);
        let dominators = Dominators::new(&cfg);
        let loops = Loops::new(function, &cfg, &dominators);
        Self { function, definitions: Definitions::new(function), cfg, dominators, loops }
    }

    fn is_inside(&self, cycle: Loop, value: Value) -> bool {
        self.definitions.block(value).is_some_and(|block| self.loops.contains(cycle, block))
    }

    pub fn insts(&self, cycle: Loop) -> impl Iterator<Item = &'f Inst> {
        self.loops.blocks(cycle).iter().flat_map(|&block| &self.function.blocks[block].insts)
    }

    /// A test for whether a value is the same in every pass of a loop.
    pub fn invariants(&self, cycle: Loop) -> impl Fn(Value) -> bool {
        let mut computed = FxHashSet::default();
        for inst in self.insts(cycle).filter(|inst| inst.op.is_pure()) {
            if inst.args.iter().all(|arg| computed.contains(arg) || !self.is_inside(cycle, *arg)) {
                computed.insert(inst.result());
            }
        }
        move |value| computed.contains(&value) || !self.is_inside(cycle, value)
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
        while let Some(&(condition, outcome)) =
            conditions.get(next).filter(|_| next < MAX_CONDITIONS)
        {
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

    /// The comparisons among [`Self::conditions_to_repeat`], with their operands in both orders.
    fn comparisons(&self, cycle: Loop) -> impl Iterator<Item = (Predicate, [Value; 2], bool)> {
        let compare = |(condition, outcome)| match self.definitions.inst(condition) {
            Some(&Inst { op: Op::Compare(predicate), ref args, .. }) => Some(
                [[args[0], args[1]], [args[1], args[0]]].map(|pair| (predicate, pair, outcome)),
            ),
            _ => None,
        };
        self.conditions_to_repeat(cycle).into_iter().filter_map(compare).flatten()
    }

    /// The value whose bits this one has. That looks through `a == b ? a : b`, which is how the
    /// library gets the result of a compare-exchange.
    fn uncast(&self, value: Value) -> Value {
        let source = |value: &Value| {
            let inst = self.definitions.inst(*value)?;
            match (&inst.op, &inst.args[..]) {
                (Op::Convert(Conversion::Bitcast, _), &[bits]) => Some(bits),
                (Op::Select, &[condition, yes, no]) => {
                    let test = self.definitions.inst(condition)?;
                    let compares_arms = test.args[..] == [yes, no] || test.args[..] == [no, yes];
                    (test.op == Op::Compare(Predicate::Eq) && compares_arms).then_some(no)
                }
                _ => None,
            }
        };
        std::iter::successors(Some(value), source).last().unwrap_or(value)
    }

    /// Whether a loop goes round only after a compare-exchange has failed whose expected value was
    /// read from its address, in that pass or the one before.
    pub fn is_retry(&self, cycle: Loop) -> bool {
        self.comparisons(cycle).any(|(predicate, operands, outcome)| {
            let [found, expected] = operands.map(|value| self.uncast(value));
            let differs = match predicate {
                Predicate::Ne | Predicate::FNe => outcome,
                Predicate::Eq | Predicate::FEq => !outcome,
                _ => false,
            };
            self.definitions.inst(found).is_some_and(|inst| {
                differs
                    && matches!(inst.op, Op::Atomic(AtomicOp::CompareExchange, _))
                    && self.uncast(inst.args[1]) == expected
                    && self.is_fresh(cycle, inst)
            })
        })
    }

    /// Whether a loop has one way out and stores nothing, so that only its results tell what it saw.
    pub fn is_sealed(&self, cycle: Loop) -> bool {
        let terminators =
            self.loops.blocks(cycle).iter().map(|&it| &self.function.blocks[it].terminator);
        let targets = terminators.flat_map(Terminator::successors);
        targets.filter(|&target| !self.loops.contains(cycle, target)).count() == 1
            && !self.insts(cycle).any(|inst| inst.results.is_empty())
    }

    fn is_fresh(&self, cycle: Loop, exchange: &Inst) -> bool {
        let (address, expected) = (exchange.args[0], self.uncast(exchange.args[1]));
        let is_read = |value: Value| {
            let inst = self.definitions.inst(value).filter(|_| self.is_inside(cycle, value));
            inst.is_some_and(|inst| {
                matches!(inst.op, Op::Load(_) | Op::Atomic(..)) && inst.args[0] == address
            })
        };
        let header = self.loops.header(cycle);
        let params = &self.function.blocks[header].params;
        let Some(position) = params.iter().position(|&param| param == expected) else {
            return is_read(expected);
        };
        let sources = self.cfg.predecessors(header).iter();
        let mut latches = sources.filter(|&&block| self.loops.contains(cycle, block));
        self.invariants(cycle)(address)
            && latches.all(|&latch| {
                let carried = self.function.blocks[latch].terminator.edges()[0].args[position];
                is_read(self.after_failure(carried, [exchange.result(), expected]))
            })
    }

    /// What a value is when the two operands of a compare-exchange's comparison differ. C11's
    /// functions overwrite the expected value only then.
    fn after_failure(&self, value: Value, compared: [Value; 2]) -> Value {
        let value = self.uncast(value);
        // The side that a branch or select takes, of its two.
        let side = |condition: Value| {
            let inst = self.definitions.inst(condition)?;
            let Op::Compare(predicate @ (Predicate::Eq | Predicate::Ne)) = inst.op else {
                return None;
            };
            let [a, b] = [0, 1].map(|at| self.uncast(inst.args[at]));
            (compared == [a, b] || compared == [b, a])
                .then_some(usize::from(predicate == Predicate::Eq))
        };
        let chosen = || match self.definitions.inst(value) {
            Some(Inst { op: Op::Select, args, .. }) => Some(args[1 + side(args[0])?]),
            Some(_) => None,
            None => {
                let join = self.definitions.block(value)?;
                let fork = &self.function.blocks[self.dominators.parent(join)?].terminator;
                let Terminator::Branch(condition, edges) = fork else { return None };
                let mut edge = &edges[side(*condition)?];
                if edge.target != join {
                    let Terminator::Jump(onward) = &self.function.blocks[edge.target].terminator
                    else {
                        return None;
                    };
                    edge = onward;
                }
                let position = self.function.blocks[join].params.iter().position(|&it| it == value);
                (edge.target == join).then_some(edge.args[..].get(position?).copied()?)
            }
        };
        chosen().map_or(value, |value| self.uncast(value))
    }

    /// The parts of a loop that can become a function of scalars with one way out.
    fn separable(&self, cycle: Loop) -> Option<Retry> {
        let blocks = self.loops.blocks(cycle);
        let data = || blocks.iter().map(|&block| &self.function.blocks[block]);
        let mut exits =
            data().flat_map(|data| data.terminator.successors()).filter(|b| !blocks.contains(b));
        let exit = exits.next()?;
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
