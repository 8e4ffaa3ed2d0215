//! The shadow of an operation's result, from the shadows of its operands.
//!
//! The rules are exact for operations that only move or mask bits, which keeps bit-fields and the
//! lanes of vectors apart. For the others, one unset bit makes the whole lane unset.

use std::ops::Range;

use ferrocl_ir::{BinaryOp, Builder, Conversion, Inst, Op, Predicate, Scalar, Type, Value};

/// Integers or conditions of the same size as a type's lanes.
pub fn shadow_type(ty: Type) -> Type {
    ty.with_scalar(Scalar::integer(ty.scalar.bits()).expect("each size has an integer"))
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

/// A shadow of another type whose lanes are wholly unset where this one's have any unset bit.
fn spread(builder: &mut Builder, shadow: Value, ty: Type) -> Value {
    let lanes = if builder.ty(shadow).lanes == ty.lanes {
        is_unset(builder, shadow)
    } else {
        let any = has_unset(builder, shadow, 0..u16::MAX);
        builder.splat(any, ty.lanes)
    };
    builder.convert(Conversion::SignExtend, lanes, ty)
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
        (
            &Op::Convert(
                how @ (Conversion::Bitcast
                | Conversion::Truncate
                | Conversion::ZeroExtend
                | Conversion::SignExtend),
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
    rest.iter().fold(exact, |all, &shadow| {
        if builder.function.bits(shadow) == Some(0) {
            return all;
        }
        let shadow = spread(builder, shadow, ty);
        builder.binary(Or, all, shadow)
    })
}
