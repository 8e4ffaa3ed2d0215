//! One walk down the dominator tree that folds, shares and forwards values.
//!
//! The walk meets a block after the sources of its forward edges, so it ignores edges that it has
//! just folded away. The tree may be out of date by then, which only hides some dominance.

use cranelift_entity::SecondaryMap;
use ferrocl_ir::{
    BinaryOp, Block, Builder, Cfg, Dominators, Edge, Flags, Function, Inst, Op, Terminator, Type,
    Value,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::identities::{Identities, Positions, Rewrite, commutes};
use crate::{Replacements, remove_unreachable_blocks};

/// What the edges seen so far pass to a block parameter.
#[derive(Clone, Copy, Default, PartialEq)]
enum Passed {
    #[default]
    Nothing,
    Always(Value),
    Several,
}

/// An operation without its flags, its operands, and the type of its result.
type Expression = (Op, SmallVec<[Value; 4]>, Type);

struct Numbering<'a> {
    function: &'a mut Function,
    cfg: &'a Cfg,
    dominators: &'a Dominators,
    replacements: Replacements,
    constants: FxHashMap<(Type, SmallVec<[u64; 1]>), Value>,
    positions: Positions,
    available: FxHashMap<Expression, (Block, u32)>,
    passed: SecondaryMap<Value, Passed>,
    is_entered: SecondaryMap<Block, bool>,
    changed: bool,
}

/// Returns whether anything changed.
pub(super) fn run(function: &mut Function) -> bool {
    let cfg = remove_unreachable_blocks(function);
    let dominators = Dominators::new(&cfg);
    let mut numbering = Numbering {
        cfg: &cfg,
        dominators: &dominators,
        replacements: Replacements::default(),
        constants: FxHashMap::default(),
        positions: SecondaryMap::with_capacity(function.values().len()),
        available: FxHashMap::with_capacity_and_hasher(
            function.insts().count(),
            Default::default(),
        ),
        passed: SecondaryMap::new(),
        is_entered: SecondaryMap::with_capacity(function.blocks.len()),
        changed: false,
        function,
    };
    for &block in dominators.preorder() {
        if numbering.enter(block) {
            let insts = &mut numbering.function.blocks[block].insts;
            for inst in std::mem::replace(insts, Vec::with_capacity(insts.len())) {
                numbering.inst(block, inst);
            }
            numbering.terminator(block);
        }
    }
    numbering.replacements.apply(numbering.function);
    numbering.changed
}

impl Numbering<'_> {
    fn identities(&self) -> Identities<'_> {
        Identities { function: self.function, positions: &self.positions }
    }

    /// The value that stands for all those known to equal this one.
    fn canonical(&mut self, value: Value) -> Value {
        let value = self.replacements.resolve(value);
        match self.function.lanes(value) {
            Some(lanes) => {
                *self.constants.entry((self.function.ty(value), lanes.into())).or_insert(value)
            }
            None => value,
        }
    }

    fn replace(&mut self, old: Value, new: Value) {
        self.replacements.insert(old, new);
        self.changed = true;
    }

    fn pass(&mut self, edge: &Edge) {
        for (index, &arg) in edge.args.iter().enumerate() {
            let (param, arg) =
                (self.function.blocks[edge.target].params[index], self.canonical(arg));
            self.passed[param] = match self.passed[param] {
                same if arg == param || same == Passed::Always(arg) => same,
                Passed::Nothing => Passed::Always(arg),
                _ => Passed::Several,
            };
        }
    }

    /// Forwards the parameters that have one value, and returns whether the block may run.
    fn enter(&mut self, block: Block) -> bool {
        let dominators = self.dominators;
        let sources = self.cfg.predecessors(block).iter().copied();
        let mut later = sources.filter(|&at| dominators.position(at) >= dominators.position(block));
        if !self.is_entered[block] {
            return block == self.function.entry()
                || later.any(|at| !dominators.dominates(block, at));
        }
        for source in later {
            let terminator = std::mem::take(&mut self.function.blocks[source].terminator);
            terminator
                .edges()
                .iter()
                .filter(|e| e.target == block)
                .for_each(|edge| self.pass(edge));
            self.function.blocks[source].terminator = terminator;
        }
        for index in 0..self.function.blocks[block].params.len() {
            let param = self.function.blocks[block].params[index];
            if let Passed::Always(value) = self.passed[param] {
                self.replace(param, value);
            }
        }
        true
    }

    fn inst(&mut self, block: Block, mut inst: Inst) {
        loop {
            inst.args.iter_mut().for_each(|arg| *arg = self.canonical(*arg));
            match self.identities().rewrite(&inst) {
                None => break,
                Some(Rewrite::Value(value)) => return self.replace(inst.result(), value),
                Some(Rewrite::Constant(lanes)) => {
                    let ty = self.function.ty(inst.result());
                    let constant = self.function.constant_lanes(ty, &lanes);
                    return self.replace(inst.result(), constant);
                }
                Some(Rewrite::Nothing) => return self.changed = true,
                Some(Rewrite::Inst(op, args)) => (inst.op, inst.args) = (op, args),
            }
            self.changed = true;
        }
        if inst.op.is_pure() {
            let here = (block, self.function.blocks[block].insts.len() as u32);
            let (home, index) = self.first_equal(&inst, here);
            if (home, index) != here {
                let first = &mut self.function.blocks[home].insts[index as usize];
                if let (Some(kept), Some(own)) = (flags(&mut first.op), flags(&mut inst.op)) {
                    kept.no_signed_wrap &= own.no_signed_wrap;
                    kept.no_unsigned_wrap &= own.no_unsigned_wrap;
                    kept.any_nan &= own.any_nan;
                }
                let value = first.result();
                return self.replace(inst.result(), value);
            }
            self.positions[inst.result()] = Some(here);
        }
        self.function.blocks[block].insts.push(inst);
    }

    /// The position of a dominating instruction with the same result, or else `here`.
    fn first_equal(&mut self, inst: &Inst, here: (Block, u32)) -> (Block, u32) {
        let (op, mut args) = (inst.op.without_promises(), inst.args.clone());
        if commutes(&op) {
            args.sort_unstable();
        }
        let key = (op, args, self.function.ty(inst.result()));
        let first = self.available.entry(key).or_insert(here);
        // In preorder, a block that does not dominate this one dominates no later one either.
        if !self.dominators.dominates(first.0, here.0) {
            *first = here;
        }
        *first
    }

    fn terminator(&mut self, block: Block) {
        let mut terminator = std::mem::take(&mut self.function.blocks[block].terminator);
        terminator.uses_mut().for_each(|value| *value = self.canonical(*value));
        if let Terminator::Branch(condition, edges) = &mut terminator
            && let Some((Op::Binary(BinaryOp::Xor, _), &[negated, one])) =
                self.identities().definition(*condition)
            && self.function.bits(one) == Some(1)
        {
            *condition = negated;
            edges.reverse();
            self.changed = true;
        }
        if let Some(edge) = self.only_edge(block, &terminator) {
            terminator = Terminator::Jump(edge);
            self.changed = true;
        }
        for edge in terminator.edges() {
            self.is_entered[edge.target] = true;
            self.pass(edge);
        }
        self.function.blocks[block].terminator = terminator;
    }

    /// An edge that does the work of a whole branch or switch.
    fn only_edge(&mut self, block: Block, terminator: &Terminator) -> Option<Edge> {
        match terminator {
            Terminator::Branch(condition, [yes, no]) => match self.function.bits(*condition) {
                Some(bits) => Some(if bits == 1 { yes } else { no }.clone()),
                None if yes.target == no.target => {
                    let location = self.function.blocks[block].location;
                    let mut builder = Builder { function: self.function, block, location };
                    let choose =
                        |(&a, &b)| if a == b { a } else { builder.select(*condition, a, b) };
                    let args = yes.args.iter().zip(&no.args).map(choose).collect();
                    Some(Edge { target: yes.target, args })
                }
                None => None,
            },
            Terminator::Switch { value, cases, edges } => match self.function.bits(*value) {
                Some(bits) => Some(edges[cases.iter().take_while(|&&c| c != bits).count()].clone()),
                None => edges.iter().all(|edge| *edge == edges[0]).then(|| edges[0].clone()),
            },
            _ => None,
        }
    }
}

fn flags(op: &mut Op) -> Option<&mut Flags> {
    match op {
        Op::Binary(_, flags) | Op::Convert(_, flags) => Some(flags),
        _ => None,
    }
}
