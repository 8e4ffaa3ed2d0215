//! The shadow of an operation's result, from the shadows of its operands.
//!
//! The rules are exact for operations that only move or mask bits, which keeps bit-fields and the
//! lanes of vectors apart. For the others, one unset bit makes the whole lane unset. A float or a
//! pointer is only ever unset as a whole.

use std::ops::Range;

use ferrocl_ir::{BinaryOp, Builder, Conversion, Inst, Op, Predicate, Scalar, Type, Value};

/// An integer has a bit for each of its bits, and anything else a condition for each lane.
pub fn shadow_type(ty: Type) -> Type {
    if ty.scalar.is_integer() { ty } else { ty.with_scalar(Scalar::Bool) }
}

/// The type of a shadow in memory, which has the size of the value.
pub fn bits_type(ty: Type) -> Type {
    ty.with_scalar(Scalar::integer(ty.scalar.bits()).expect("each size has an integer"))
}

/// The shadow of a value of this type, with a bit for each bit.
pub fn to_bits(builder: &mut Builder, shadow: Value, ty: Type) -> Value {
    builder.convert(Conversion::SignExtend, shadow, bits_type(ty))
}

/// The opposite of [`to_bits`].
pub fn from_bits(builder: &mut Builder, bits: Value, ty: Type) -> Value {
    if builder.ty(bits) == shadow_type(ty) { bits } else { is_unset(builder, bits) }
}

/// A shadow of this type for lanes of `size` bytes, from a word with a bit for each unset byte.
pub fn from_byte_mask(builder: &mut Builder, mask: Value, size: u32, ty: Type) -> Value {
    let mask = builder.convert(Conversion::Truncate, mask, Type::I32);
    if ty.scalar == Scalar::Bool {
        let own = builder.binary_constant(BinaryOp::And, mask, (1 << size) - 1);
        return is_unset(builder, own);
    }
    let mut shadow = builder.constant(ty, 0);
    for first in (0..u64::from(size)).step_by(4) {
        // The first product moves each of four bits to the foot of a byte, and the second fills it.
        use BinaryOp::{And, LShr, Mul};
        let steps = [(LShr, first), (And, 0xf), (Mul, 0x20_4081), (And, 0x0101_0101), (Mul, 0xff)];
        let part =
            steps.into_iter().fold(mask, |it, (op, bits)| builder.binary_constant(op, it, bits));
        let part = builder.resize(Conversion::ZeroExtend, part, ty.scalar);
        let part = builder.binary_constant(BinaryOp::Shl, part, 8 * first);
        shadow = builder.binary(BinaryOp::Or, shadow, part);
    }
    shadow
}

fn is_unset(builder: &mut Builder, shadow: Value) -> Value {
    match builder.ty(shadow).scalar {
        Scalar::Bool => shadow,
        _ => builder.compare_constant(Predicate::Ne, shadow, 0),
    }
}

/// Whether any of some lanes is unset.
pub fn has_unset(builder: &mut Builder, shadow: Value, lanes: Range<u16>) -> Value {
    let none = builder.constant(Type::BOOL, 0);
    (lanes.start..lanes.end.min(builder.ty(shadow).lanes)).fold(none, |all, lane| {
        let lane = builder.extract(shadow, lane);
        let lane = is_unset(builder, lane);
        builder.binary(BinaryOp::Or, all, lane)
    })
}

/// Makes the lanes of a shadow wholly unset where one of some others has any unset bit.
pub fn spoil(builder: &mut Builder, shadow: Value, others: &[Value]) -> Value {
    let (ty, mut any) = (builder.ty(shadow), None);
    for (position, &other) in others.iter().enumerate() {
        if builder.function.bits(other) == Some(0) || others[..position].contains(&other) {
            continue;
        }
        let lanes = if builder.ty(other).lanes == ty.lanes {
            is_unset(builder, other)
        } else {
            let whole = has_unset(builder, other, 0..u16::MAX);
            builder.splat(whole, ty.lanes)
        };
        any = Some(any.map_or(lanes, |any| builder.binary(BinaryOp::Or, any, lanes)));
    }
    let Some(any) = any else { return shadow };
    let any = builder.convert(Conversion::SignExtend, any, ty);
    if builder.function.bits(shadow) == Some(0) {
        any
    } else {
        builder.binary(BinaryOp::Or, shadow, any)
    }
}

pub fn result_shadow(builder: &mut Builder, inst: &Inst, shadows: &[Value], ty: Type) -> Value {
    use BinaryOp::{AShr, And, LShr, Or, RotateLeft, Shl, Xor};
    let (exact, rest) = match (&inst.op, shadows) {
        (&Op::Binary(op @ (And | Or), _), &[a, b]) => {
            // An unset bit does not matter where the other operand's bit decides the result.
            let open =
                [inst.args[0], inst.args[1]].map(|it| if op == Or { builder.not(it) } else { it });
            let terms =
                [(a, b), (a, open[1]), (b, open[0])].map(|(x, y)| builder.binary(And, x, y));
            let two = builder.binary(Or, terms[0], terms[1]);
            return builder.binary(Or, two, terms[2]);
        }
        (Op::Binary(Xor, _), &[a, b]) => return builder.binary(Or, a, b),
        (Op::Convert(Conversion::Bitcast, _), &[a]) => {
            let [from, to] = [inst.args[0], inst.result()].map(|it| builder.ty(it));
            let bits = to_bits(builder, a, from);
            let bits = builder.convert(Conversion::Bitcast, bits, bits_type(to));
            return from_bits(builder, bits, to);
        }
        (
            &Op::Convert(
                how @ (Conversion::Truncate | Conversion::ZeroExtend | Conversion::SignExtend),
                _,
            ),
            &[a],
        ) => {
            return builder.convert(how, a, ty);
        }
        (Op::Splat | Op::Build | Op::Extract(_) | Op::Insert(_) | Op::Shuffle(_), _) => {
            return builder.value(inst.op.clone(), shadows, ty);
        }
        (&Op::Binary(op @ (Shl | LShr | AShr | RotateLeft), _), &[a, _]) => {
            (builder.binary(op, a, inst.args[1]), &shadows[1..])
        }
        (Op::Select, &[_, a, b]) => (builder.select(inst.args[0], a, b), &shadows[..1]),
        _ => (builder.constant(ty, 0), shadows),
    };
    spoil(builder, exact, rest)
}
