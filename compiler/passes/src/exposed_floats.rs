//! Makes both back ends agree on subnormal numbers in a kernel that flushes them.
//!
//! In that mode all arithmetic flushes, `x * 1` too, and a select never does. A back end that drops
//! the product, or makes a `min` instruction of a comparison and a select, changes a subnormal result.
//! That matters only where the result is *exposed*: where its bits reach more than further arithmetic.

use cranelift_entity::{EntitySet, SecondaryMap};
use ferrocl_ir::{Builder, Conversion, Flags, Function, Inst, Op, Scalar, Value};

use crate::is_float_arithmetic;

pub struct ExposedFloats(EntitySet<Value>);

/// Whether an instruction takes subnormal operands for zero.
fn flushes(inst: &Inst) -> bool {
    use Conversion::{FloatResize, FloatToSigned, FloatToUnsigned};
    is_float_arithmetic(&inst.op)
        || matches!(
            inst.op,
            Op::Compare(_) | Op::Convert(FloatResize | FloatToSigned | FloatToUnsigned, _)
        )
}

/// Halves keep their subnormal numbers.
fn may_be_flushed(function: &Function, value: Value) -> bool {
    matches!(function.ty(value).scalar, Scalar::F32 | Scalar::F64)
}

impl ExposedFloats {
    pub fn of(function: &Function) -> Self {
        let (mut sources, mut pending) = (SecondaryMap::<Value, Vec<Value>>::new(), Vec::new());
        for data in function.blocks.values() {
            for inst in data.insts.iter().filter(|inst| !flushes(inst)) {
                let is_moved = inst.op.is_pure()
                    && !matches!(inst.op, Op::Convert(..))
                    && may_be_flushed(function, inst.result());
                if is_moved { &mut sources[inst.result()] } else { &mut pending }
                    .extend(&inst.args);
            }
            for edge in data.terminator.edges() {
                let pairs = function.blocks[edge.target].params.iter().zip(&edge.args);
                pairs.for_each(|(&param, &arg)| sources[param].push(arg));
            }
            pending.extend(data.terminator.operands());
        }
        let mut exposed = EntitySet::new();
        while let Some(value) = pending.pop() {
            if may_be_flushed(function, value) && exposed.insert(value) {
                pending.extend(&sources[value]);
            }
        }
        Self(exposed)
    }

    /// Whether an optimiser must not know where an operand of an instruction comes from.
    pub fn must_hide(&self, function: &Function, inst: &Inst, operand: Value) -> bool {
        match inst.op {
            _ if !flushes(inst) || !may_be_flushed(function, operand) => false,
            Op::Compare(_) => self.0.contains(operand) && !function.is_constant(operand),
            _ => self.0.contains(inst.result()),
        }
    }
}

/// Selects exposed floats as integers, in which Cranelift finds no `min` or `max`.
pub fn select_bits(function: &mut Function) {
    let ExposedFloats(exposed) = ExposedFloats::of(function);
    for block in function.blocks.keys() {
        for inst in std::mem::take(&mut function.blocks[block].insts) {
            let mut builder = Builder { function, block, location: inst.location };
            if inst.op != Op::Select || !exposed.contains(inst.result()) {
                builder.push(inst);
                continue;
            }
            let ty = builder.ty(inst.result());
            let bits =
                ty.with_scalar(if ty.scalar == Scalar::F32 { Scalar::I32 } else { Scalar::I64 });
            let [a, b] = [1, 2].map(|at| builder.convert(Conversion::Bitcast, inst.args[at], bits));
            let chosen = builder.select(inst.args[0], a, b);
            builder.define(inst.result(), Op::Convert(Conversion::Bitcast, Flags::NONE), &[chosen]);
        }
    }
}
