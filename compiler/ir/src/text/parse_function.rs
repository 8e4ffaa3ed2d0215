//! Reads a function from the text form.
//!
//! A name gets its index where it first appears, which may be before its definition. Values enter
//! the function's arena at the end, when all their types are known.

use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::lexer::{Lexer, Result};
use super::words::{self, Word, type_from_word};
use crate::{
    Access, BinaryOp, Block, Conversion, Edge, Flags, Function, Inst, Location, Op, Order,
    Predicate, Scalar, Slot, Terminator, Type, UnaryOp, Value,
};

enum Entry<'a> {
    Undefined(&'a str),
    Defined(Type),
    Constant(Type, SmallVec<[u64; 1]>),
}

struct Parser<'a> {
    function: Function,
    entries: PrimaryMap<Value, Entry<'a>>,
    values: FxHashMap<&'a str, Value>,
    /// Each block, and whether it has been defined.
    blocks: FxHashMap<&'a str, (Block, bool)>,
    slots: FxHashMap<&'a str, Slot>,
}

pub(super) fn function(lexer: &mut Lexer) -> Result<Function> {
    let mut parser = Parser {
        function: Function::new(&[], &[]),
        entries: PrimaryMap::new(),
        values: FxHashMap::default(),
        blocks: FxHashMap::default(),
        slots: FxHashMap::default(),
    };
    parser.header(lexer)?;
    parser.blocks.insert(lexer.peek(), (parser.function.entry(), false));
    parser.block(lexer)?;
    while !lexer.eat('}') {
        parser.block(lexer)?;
    }
    let undefined = |name| lexer.error(format!("the function never defines `{name}`"));
    if let Some((&name, _)) = parser.blocks.iter().find(|(_, (_, is_defined))| !is_defined) {
        return Err(undefined(name));
    }
    for entry in parser.entries.values() {
        match entry {
            Entry::Undefined(name) => return Err(undefined(name)),
            Entry::Defined(ty) => parser.function.add_value(*ty),
            Entry::Constant(ty, lanes) => parser.function.constant_lanes(*ty, lanes),
        };
    }
    Ok(parser.function)
}

impl<'a> Parser<'a> {
    fn header(&mut self, lexer: &mut Lexer<'a>) -> Result<()> {
        self.function.linkage = lexer.keyword("a linkage")?;
        if lexer.eat_word("restrict") {
            self.function.restrict = lexer.numbers()?;
        }
        if lexer.eat_word("returns") {
            self.function.results = lexer.list(Lexer::ty)?;
        }
        lexer.expect('{')?;
        lexer.end_line()?;
        while lexer.eat_word("slot") {
            let name = lexer.word("a slot")?;
            let slot = self.function.add_slot(lexer.labelled("size")?, lexer.labelled("align")?);
            if self.slots.insert(name, slot).is_some() {
                return Err(defined_twice(lexer, name));
            }
            lexer.end_line()?;
        }
        Ok(())
    }

    fn block_named(&mut self, name: &'a str) -> &mut (Block, bool) {
        self.blocks.entry(name).or_insert_with(|| (self.function.add_block(), false))
    }

    fn value_named(&mut self, name: &'a str) -> Value {
        *self.values.entry(name).or_insert_with(|| self.entries.push(Entry::Undefined(name)))
    }

    fn block(&mut self, lexer: &mut Lexer<'a>) -> Result<()> {
        let name = lexer.word("a block")?;
        let &mut (block, ref mut is_defined) = self.block_named(name);
        if std::mem::replace(is_defined, true) {
            return Err(defined_twice(lexer, name));
        }
        if lexer.eat('(') {
            self.function.blocks[block].params = lexer.list(|lexer| self.definition(lexer))?;
            lexer.expect(')')?;
        }
        lexer.expect(':')?;
        self.function.blocks[block].is_rare = lexer.eat_word("rare");
        lexer.end_line()?;
        loop {
            let mut results = SmallVec::new();
            let mut ahead = lexer.clone();
            if ahead.word("an instruction").is_ok() && ahead.sees(':') {
                results = lexer.list(|lexer| self.definition(lexer))?;
                lexer.expect('=')?;
            } else if let Some(terminator) = self.terminator(lexer)? {
                self.function.blocks[block].terminator = terminator;
                self.function.blocks[block].location = location(lexer)?;
                return lexer.end_line();
            }
            let op = self.op(lexer)?;
            let args = lexer.list(|lexer| self.operand(lexer))?;
            let inst = Inst { op, args, results, location: location(lexer)? };
            self.function.blocks[block].insts.push(inst);
            lexer.end_line()?;
        }
    }

    fn definition(&mut self, lexer: &mut Lexer<'a>) -> Result<Value> {
        let name = lexer.word("a value")?;
        lexer.expect(':')?;
        let value = self.value_named(name);
        match std::mem::replace(&mut self.entries[value], Entry::Defined(lexer.ty()?)) {
            Entry::Undefined(_) => Ok(value),
            _ => Err(defined_twice(lexer, name)),
        }
    }

    fn operand(&mut self, lexer: &mut Lexer<'a>) -> Result<Value> {
        let word = lexer.word("an operand")?;
        let Some(ty) = type_from_word(word) else { return Ok(self.value_named(word)) };
        let lane = |lexer: &mut Lexer| lexer.read("a constant", |word| bits(ty.scalar, word));
        if !lexer.eat('[') {
            return Ok(self.entries.push(Entry::Constant(ty, smallvec![lane(lexer)?])));
        }
        let lanes: SmallVec<_> = lexer.list(lane)?;
        if lanes.len() != usize::from(ty.lanes) {
            return Err(lexer.error(format!("{ty} does not have {} lanes", lanes.len())));
        }
        lexer.expect(']')?;
        Ok(self.entries.push(Entry::Constant(ty, lanes)))
    }

    fn edge(&mut self, lexer: &mut Lexer<'a>) -> Result<Edge> {
        let mut edge = Edge::from(self.block_named(lexer.word("a block")?).0);
        if lexer.eat('(') {
            edge.args = lexer.list(|lexer| self.operand(lexer))?;
            lexer.expect(')')?;
        }
        Ok(edge)
    }

    fn terminator(&mut self, lexer: &mut Lexer<'a>) -> Result<Option<Terminator>> {
        Ok(if lexer.eat_word("jump") {
            Some(Terminator::Jump(self.edge(lexer)?))
        } else if lexer.eat_word("branch") {
            let condition = self.operand(lexer)?;
            let mut edge = || lexer.expect(',').and_then(|()| self.edge(lexer));
            Some(Terminator::Branch(condition, [edge()?, edge()?]))
        } else if lexer.eat_word("switch") {
            let (value, cases) = (self.operand(lexer)?, lexer.numbers()?);
            Some(Terminator::Switch { value, cases, edges: lexer.list(|lexer| self.edge(lexer))? })
        } else if lexer.eat_word("return") {
            Some(Terminator::Return(lexer.list(|lexer| self.operand(lexer))?))
        } else {
            lexer.eat_word("unreachable").then_some(Terminator::Unreachable)
        })
    }

    fn op(&self, lexer: &mut Lexer) -> Result<Op> {
        let word = lexer.word("an instruction")?;
        if let Some(op) = BinaryOp::from_word(word) {
            return Ok(Op::Binary(op, flags(lexer)));
        }
        if let Some(conversion) = Conversion::from_word(word) {
            return Ok(Op::Convert(conversion, flags(lexer)));
        }
        if let Some(op) = words::op_with_access(word) {
            let volatile = lexer.eat_word("volatile");
            return Ok(op(Access { volatile, align: lexer.labelled("align")? }));
        }
        if let Some(query) = words::query_with_dimension(word) {
            return Ok(Op::Query(query(lexer.number()?)));
        }
        Ok(match word {
            "offset" => Op::Offset { scale: lexer.labelled("scale")? },
            "extract" => Op::Extract(lexer.labelled("lane")?),
            "insert" => Op::Insert(lexer.labelled("lane")?),
            "shuffle" => Op::Shuffle(lexer.numbers()?.into()),
            "reduce" => Op::Reduce(lexer.keyword("a binary operation")?),
            "atomic" => {
                let op = lexer.keyword("an atomic operation")?;
                let order = Order::from_word(lexer.peek()).filter(|it| lexer.eat_word(it.word()));
                Op::Atomic(op, order.unwrap_or(Order::Sequential))
            }
            "slot_address" => Op::SlotAddress(*lexer.read("a slot", |name| self.slots.get(name))?),
            "address" => Op::Address(lexer.name()?),
            "call" => Op::Call(lexer.name()?),
            _ => words::plain_op(word)
                .or_else(|| UnaryOp::from_word(word).map(Op::Unary))
                .or_else(|| Predicate::from_word(word).map(Op::Compare))
                .or_else(|| words::plain_query(word).map(Op::Query))
                .ok_or_else(|| lexer.error(format!("`{word}` is not an instruction")))?,
        })
    }
}

fn defined_twice(lexer: &Lexer, name: &str) -> super::ParseError {
    lexer.error(format!("`{name}` is defined twice"))
}

fn flags(lexer: &mut Lexer) -> Flags {
    let [no_signed_wrap, no_unsigned_wrap, any_nan] =
        ["nsw", "nuw", "anynan"].map(|word| lexer.eat_word(word));
    Flags { no_signed_wrap, no_unsigned_wrap, any_nan }
}

fn location(lexer: &mut Lexer) -> Result<Location> {
    if !lexer.eat('!') {
        return Ok(Location::default());
    }
    let file = lexer.number()?;
    lexer.expect(':')?;
    let line = lexer.number()?;
    lexer.expect(':')?;
    Ok(Location { file, line, column: lexer.number()? })
}

fn bits(scalar: Scalar, word: &str) -> Option<u64> {
    let bits = match word.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok()?,
        None if scalar.is_float() => return None,
        None if word.starts_with('-') => {
            let number: i64 = word.parse().ok()?;
            return (scalar.signed(number as u64) == number).then_some(number as u64);
        }
        None => word.parse().ok()?,
    };
    (bits <= scalar.mask()).then_some(bits)
}
