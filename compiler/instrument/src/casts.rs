//! Follows pointers through integers.
//!
//! Where a number that becomes a pointer was computed from one other pointer, the cast turns into
//! an offset from that one. The address stays the same, and so does the object.

use ferrocl_ir::{BinaryOp, Cfg, Conversion, Dominators, Function, Op, Type, Value};
use ferrocl_vectoriser::Definitions;
use rustc_hash::FxHashMap;

use crate::emit::rewrite;

/// The most values that are looked at for one cast.
const BUDGET: u32 = 200;

/// A mask below this leaves no address.
const SMALL_MASK: u64 = 1 << 32;

#[derive(Clone, Copy, PartialEq)]
enum Source {
    /// A plain number.
    None,
    /// A value that is being looked at, and so has whichever source the others give it.
    Same,
    /// The result of this cast of a pointer.
    Cast(Value),
    Unknown,
}

impl Source {
    fn sum(self, other: Self) -> Self {
        match (self, other) {
            (Self::None, only) | (only, Self::None) => only,
            _ => self.choice(other),
        }
    }

    fn choice(self, other: Self) -> Self {
        match (self, other) {
            (Self::Same, only) | (only, Self::Same) => only,
            _ if self == other => self,
            _ => Self::Unknown,
        }
    }
}

struct Search<'a> {
    function: &'a Function,
    definitions: &'a Definitions<'a>,
    path: Vec<Value>,
    budget: u32,
}

impl Search<'_> {
    fn source(&mut self, value: Value) -> Source {
        if self.path.contains(&value) {
            return Source::Same;
        }
        let Some(budget) = self.budget.checked_sub(1) else { return Source::Unknown };
        self.budget = budget;
        self.path.push(value);
        let source = self.of_definition(value);
        self.path.pop();
        source
    }

    fn of_definition(&mut self, value: Value) -> Source {
        use BinaryOp::*;
        let Some(inst) = self.definitions.inst(value) else {
            let sources = self.definitions.incoming(value).iter().map(|&from| self.source(from));
            return match sources.reduce(Source::choice).unwrap_or(Source::None) {
                // In a loop, the number may be older than the cast's latest result.
                Source::Cast(cast) if !self.has_one_object(cast) => Source::Unknown,
                source => source,
            };
        };
        let is_small = |value| self.function.bits(value).is_some_and(|bits| bits < SMALL_MASK);
        match (&inst.op, &inst.args[..]) {
            (Op::Convert(Conversion::Bitcast, _), &[from])
                if self.function.ty(from) == Type::PTR =>
            {
                Source::Cast(value)
            }
            (Op::Binary(And, _), &[a, b]) if is_small(a) || is_small(b) => Source::None,
            (Op::Binary(Add | And | Or | Xor | Mul, _), &[a, b]) => {
                self.source(a).sum(self.source(b))
            }
            (Op::Binary(Sub, _), &[a, b]) => match self.source(b) {
                Source::None => self.source(a),
                _ => Source::Unknown,
            },
            (Op::Binary(Shl | LShr | AShr | UDiv | SDiv, _), &[a, _]) => self.source(a),
            (Op::Select, &[_, a, b]) => self.source(a).choice(self.source(b)),
            _ => Source::None,
        }
    }

    fn has_one_object(&self, cast: Value) -> bool {
        let pointer = self.definitions.inst(cast).expect("a cast is an instruction").args[0];
        let is_fixed = |root| self.definitions.inst(root).is_none_or(|inst| inst.args.is_empty());
        matches!(self.definitions.roots(pointer)[..], [root] if is_fixed(root))
    }
}

pub fn restore_pointers(function: &mut Function) {
    let definitions = Definitions::new(function);
    let dominators = Dominators::new(&Cfg::new(function));
    let mut origins = FxHashMap::default();
    for (block, data) in &function.blocks {
        let casts =
            data.insts.iter().filter(|it| matches!(it.op, Op::Convert(Conversion::Bitcast, _)));
        for inst in casts.filter(|inst| function.ty(inst.result()) == Type::PTR) {
            let mut search =
                Search { function, definitions: &definitions, path: Vec::new(), budget: BUDGET };
            if let Source::Cast(cast) = search.source(inst.args[0])
                && let Some((home, made)) = definitions.block(cast).zip(definitions.inst(cast))
                && dominators.dominates(home, block)
            {
                origins.insert(inst.result(), (made.args[0], cast));
            }
        }
    }
    rewrite(function, |builder, inst| match inst.results.first().and_then(|it| origins.get(it)) {
        Some(&(pointer, number)) => {
            let distance = builder.binary(BinaryOp::Sub, inst.args[0], number);
            builder.define(inst.result(), Op::Offset { scale: 1 }, &[pointer, distance]);
        }
        None => builder.push(inst),
    });
}
