//! Checks the structure of a function: definitions, dominance, edges and calls.

use cranelift_entity::{EntityRef, SecondaryMap};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::{Check, alignment, require, typing};
use crate::text::Printer;
use crate::{Block, Cfg, Dominators, Function, Inst, Module, Op, Terminator, Type, Value};

fn check_value(function: &Function, value: Value) -> Check {
    require(value.index() < function.values().len(), "a value belongs to another function")?;
    let lanes = usize::from(function.ty(value).lanes);
    require(lanes > 0, "a type has no lanes")?;
    let fits = function.lanes(value).is_none_or(|words| [1, lanes].contains(&words.len()));
    require(fits, "a constant has another number of lanes than its type")
}

pub(super) fn check_signature(function: &Function) -> Check {
    require(!function.blocks.is_empty(), "it has no entry block")?;
    require(function.results.iter().all(|ty| ty.lanes > 0), "a type has no lanes")?;
    function.params().iter().try_for_each(|&param| check_value(function, param))?;
    function.slots.values().try_for_each(|slot| alignment(slot.align))?;
    function.restrict.iter().try_for_each(|&position| {
        let ty = function.params().get(position as usize).map(|&param| function.ty(param));
        require(ty == Some(Type::PTR), "a restrict parameter is not a pointer")
    })
}

pub(super) fn check(module: &Module, function: &Function) -> Result<(), String> {
    let cfg = Cfg::new(function);
    let blocks = || cfg.order().iter().map(|&block| (block, &function.blocks[block]));
    for (_, data) in blocks() {
        data.definitions().chain(data.uses()).try_for_each(|value| check_value(function, value))?;
    }

    let printer = || Printer::new(function, &cfg, false);
    let mut homes = SecondaryMap::with_capacity(function.values().len());
    for (block, data) in blocks() {
        for value in data.definitions() {
            if function.is_constant(value) || Option::replace(&mut homes[value], block).is_some() {
                let printer = printer();
                let (block, value) = (printer.block(block), printer.value(value));
                return Err(format!("{block}: `{value}` is defined twice"));
            }
        }
    }

    let dominators = Dominators::new(&cfg);
    let mut checker = Checker { module, function, dominators, homes, seen: SecondaryMap::new() };
    for (block, data) in blocks() {
        checker.see(&data.params);
        for inst in &data.insts {
            if let Err(problem) = checker.inst(block, inst) {
                let printer = printer();
                let types: Vec<_> = checker.types(&inst.args).iter().map(Type::to_string).collect();
                let (block, text) = (printer.block(block), printer.inst(inst));
                return Err(format!("{block}: `{text}` on ({}): {problem}", types.join(", ")));
            }
            checker.see(&inst.results);
        }
        if let Err(problem) = checker.terminator(block, &data.terminator) {
            let printer = printer();
            let (block, text) = (printer.block(block), printer.terminator(&data.terminator));
            return Err(format!("{block}: `{text}`: {problem}"));
        }
    }
    Ok(())
}

struct Checker<'a> {
    module: &'a Module,
    function: &'a Function,
    dominators: Dominators,
    homes: SecondaryMap<Value, Option<Block>>,
    /// The values whose definitions the walk has passed.
    seen: SecondaryMap<Value, bool>,
}

impl Checker<'_> {
    fn see(&mut self, values: &[Value]) {
        values.iter().for_each(|&value| self.seen[value] = true);
    }

    fn types(&self, values: &[Value]) -> SmallVec<[Type; 4]> {
        types(self.function, values)
    }

    fn uses(&self, block: Block, values: impl Iterator<Item = Value>) -> Check {
        values.filter(|&value| !self.function.is_constant(value)).try_for_each(|value| {
            let home = self.homes[value].ok_or("an operand is never defined")?;
            let is_available = self.seen[value] && self.dominators.dominates(home, block);
            require(is_available, "the definition of an operand does not dominate it")
        })
    }

    fn inst(&self, block: Block, inst: &Inst) -> Check {
        self.uses(block, inst.args.iter().copied())?;
        let (args, results) = (self.types(&inst.args), self.types(&inst.results));
        match &inst.op {
            Op::SlotAddress(slot) => require(self.function.slots.is_valid(*slot), "no such slot")?,
            Op::Address(name) => {
                require(!self.module.functions.contains_key(name), "it names a function")?;
            }
            Op::Call(name) => {
                require(!self.module.variables.contains_key(name), "it calls a variable")?;
                if let Some(callee) = self.module.functions.get(name) {
                    require(
                        types(callee, callee.params()) == args,
                        "the callee takes other types",
                    )?;
                    require(callee.results == *results, "the callee returns other types")?;
                }
            }
            _ => {}
        }
        typing::check(&inst.op, &args, &results)
    }

    fn terminator(&self, block: Block, terminator: &Terminator) -> Check {
        self.uses(block, terminator.uses())?;
        for edge in terminator.edges() {
            require(edge.target != self.function.entry(), "an edge leads to the entry")?;
            let target = self.function.blocks.get(edge.target).ok_or("no such block")?;
            let fits = self.types(&edge.args) == self.types(&target.params);
            require(fits, "the arguments do not match the target's parameters")?;
        }
        match terminator {
            Terminator::Branch(condition, _) => {
                require(self.function.ty(*condition) == Type::BOOL, "the condition is not a bool")
            }
            Terminator::Switch { value, cases, edges } => {
                let ty = self.function.ty(*value);
                require(ty.scalar.is_integer() && !ty.is_vector(), "the value is not an integer")?;
                require(edges.len() == cases.len() + 1, "the edges do not match the cases")?;
                require(cases.iter().all(|&case| case <= ty.scalar.mask()), "a case is too wide")?;
                let distinct: FxHashSet<_> = cases.iter().collect();
                require(distinct.len() == cases.len(), "a case is repeated")
            }
            Terminator::Return(values) => {
                require(self.function.results == *self.types(values), "the result types differ")
            }
            Terminator::Jump(_) | Terminator::Unreachable => Ok(()),
        }
    }
}

fn types(function: &Function, values: &[Value]) -> SmallVec<[Type; 4]> {
    values.iter().map(|&value| function.ty(value)).collect()
}
