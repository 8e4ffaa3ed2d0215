//! What the passes write code with: rewriting that may split blocks, marks, and calls of the host.

use std::ops::Range;

use ferrocl_ir::abi::PROBE_PREFIX;
use ferrocl_ir::{
    BinaryOp, Builder, Conversion, Edge, Function, Inst, Op, Query, Scalar, Type, Value,
};

use crate::protocol::{Hidden, Hook};

/// Calls that one pass leaves for another. None outlives instrumentation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    /// `(value)`: keeps a load alive until it is checked.
    Keep,
    /// `(order)`: the next atomic operation has this memory order.
    Order,
    /// `(destination, source, bytes)`: a part of an async copy.
    AsyncCopy,
    /// `(counter)`
    Count,
    /// `(is within bounds) -> may go ahead`
    Check,
    /// `(address)`: a private variable is unset from here on. It also keeps the variable in memory.
    Unset,
    /// `(condition, fault, bytes, a, b)`: a fault is to be reported if the condition holds.
    Fault,
    /// `(loaded value) -> shadow`: which of the value's bits come from unwritten memory.
    Shadow,
    /// `(shadow, variables, reads, is global)`: the last operands of [`Hook::Copy`] for the copy that
    /// follows, and whether its bytes can be unset only if they stem from global memory.
    Beside,
    /// `(condition, fate, bits, variables, reads)`, and for a store `(address, shadow)`: a value with
    /// lanes of so many bits is unset if the condition holds.
    Use,
}

impl Mark {
    fn name(self) -> &'static str {
        match self {
            Self::Keep => "mark keep",
            Self::Order => "mark order",
            Self::AsyncCopy => "mark copy",
            Self::Count => "mark count",
            Self::Check => "mark check",
            Self::Unset => "mark unset",
            Self::Fault => "mark fault",
            Self::Shadow => "mark shadow",
            Self::Beside => "mark beside",
            Self::Use => "mark use",
        }
    }

    pub fn op(self) -> Op {
        Op::Call(self.name().into())
    }

    /// Whether an instruction is a mark or a probe that only looks on, so that the program does not
    /// use its operands.
    pub fn only_watches(inst: &Inst) -> bool {
        [Self::Keep, Self::Fault, Self::Shadow, Self::Use].iter().any(|mark| mark.is(inst))
            || is_probe(inst)
    }

    pub fn is(self, inst: &Inst) -> bool {
        matches!(&inst.op, Op::Call(name) if **name == *self.name())
    }
}

/// Builds each block anew, definitions before their uses. `each` appends what stands for an
/// instruction, and may go on in another block.
pub fn rewrite(function: &mut Function, mut each: impl FnMut(&mut Builder, Inst)) {
    for &block in ferrocl_passes::remove_unreachable_blocks(function).order() {
        let data = &mut function.blocks[block];
        let (insts, location) = (std::mem::take(&mut data.insts), data.location);
        let terminator = std::mem::take(&mut data.terminator);
        let mut builder = Builder::new(function, block);
        for inst in insts {
            builder.location = inst.location;
            each(&mut builder, inst);
        }
        builder.location = location;
        builder.terminate(terminator);
    }
}

/// Puts what `write` appends before the instructions of a block.
pub fn prepend<R>(
    function: &mut Function,
    block: ferrocl_ir::Block,
    write: impl FnOnce(&mut Builder) -> R,
) -> R {
    let data = &mut function.blocks[block];
    let (insts, location) = (std::mem::take(&mut data.insts), data.location);
    let terminator = std::mem::take(&mut data.terminator);
    let mut builder = Builder::new(function, block);
    let result = write(&mut builder);
    insts.into_iter().for_each(|inst| builder.push(inst));
    builder.location = location;
    builder.terminate(terminator);
    result
}

/// Writes `if condition { write(true) } else { write(false) }`, and merges what the two give.
pub fn either(
    builder: &mut Builder,
    condition: Value,
    mut write: impl FnMut(&mut Builder, bool) -> Vec<Value>,
) -> Vec<Value> {
    if let Some(bit) = builder.function.bits(condition) {
        return write(builder, bit == 1);
    }
    let [yes, no, merge] = [(); 3].map(|()| builder.function.add_block());
    // With a location, the vectoriser would take both sides for special cases of a built-in.
    let location = std::mem::take(&mut builder.location);
    builder.branch(condition, yes, no);
    let mut results = Vec::new();
    for (block, holds) in [(yes, true), (no, false)] {
        (builder.block, builder.location) = (block, location);
        results = write(builder, holds);
        builder.jump(Edge::new(merge, results.clone()));
    }
    builder.block = merge;
    results.iter().map(|&result| builder.function.add_param(merge, builder.ty(result))).collect()
}

/// Writes `if condition { write() }`.
pub fn when(builder: &mut Builder, condition: Value, mut write: impl FnMut(&mut Builder)) {
    either(builder, condition, |builder, holds| {
        if holds {
            write(builder);
        }
        Vec::new()
    });
}

pub fn word(builder: &mut Builder, bits: u64) -> Value {
    builder.constant(Type::I64, bits)
}

/// Some lanes of a value, as two little-endian words.
pub fn words(builder: &mut Builder, value: Value, lanes: Range<u16>) -> [Value; 2] {
    let bits = builder.ty(value).scalar.bits().max(8);
    let mut words = [word(builder, 0); 2];
    for (position, lane) in (0..).step_by(bits as usize).zip(lanes) {
        let mut part = builder.extract(value, lane);
        if let Some(integer) = Scalar::integer(bits).filter(|_| builder.ty(part) != Type::BOOL) {
            part = builder.convert(Conversion::Bitcast, part, Type::new(integer, 1));
        }
        let part = builder.resize(Conversion::ZeroExtend, part, Scalar::I64);
        let part = builder.binary_constant(BinaryOp::Shl, part, position % 64);
        let whole = &mut words[position as usize / 64];
        *whole = builder.binary(BinaryOp::Or, *whole, part);
    }
    words
}

pub fn query(builder: &mut Builder, query: Query) -> Value {
    builder.value(Op::Query(query), &[], Type::I64)
}

pub fn call(builder: &mut Builder, hook: Hook, args: &[Value]) {
    builder.call(hook.symbol(), args, &[]);
}

/// The name of the built-in that an instruction calls, without its parameter types.
pub fn callee(inst: &Inst) -> Option<&str> {
    if let Op::Call(key) = &inst.op { key.split('.').next() } else { None }
}

/// Whether an instruction only tells a debugger of its operands, which is no use of them.
pub fn is_probe(inst: &Inst) -> bool {
    callee(inst).is_some_and(|name| name.starts_with(PROBE_PREFIX))
}

/// The parameters of the hidden arguments.
pub struct Parameters(pub Vec<(Hidden, Value)>);

impl Parameters {
    pub fn get(&self, hidden: Hidden) -> Value {
        self.0.iter().find(|row| row.0 == hidden).expect("the kernel has this argument").1
    }
}
