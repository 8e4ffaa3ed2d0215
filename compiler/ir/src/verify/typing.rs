//! The operand and result types that each operation accepts.

use super::{Check, alignment, require};
use crate::abi::HOST_PREFIX;
use crate::{AtomicOp, BinaryOp, Conversion, Op, Predicate, Query, Scalar, Type, UnaryOp};

pub(super) fn check(op: &Op, args: &[Type], results: &[Type]) -> Check {
    use Op::{Copy, Fill, Gather, Load, MaskedLoad, MaskedStore, Scatter, Store};
    if let Load(access) | Store(access) | MaskedLoad(access) | MaskedStore(access)
    | Gather(access) | Scatter(access) | Copy(access) | Fill(access) = op
    {
        alignment(access.align)?;
    }
    let is_valid = match (op, results) {
        (Op::Call(name), _) if name.starts_with(HOST_PREFIX) => {
            results.len() <= 1 && !args.iter().chain(results).any(|ty| ty.is_vector())
        }
        (Op::Call(_), _) => true,
        (_, []) => is_effect(op, args),
        (_, &[result]) => gives(op, args, result),
        _ => false,
    };
    require(is_valid, "the operation does not take or give these types")
}

fn mask_of(ty: Type) -> Type {
    ty.with_scalar(Scalar::Bool)
}

fn is_plain(ty: Type) -> bool {
    !ty.is_vector() && ty != Type::BOOL
}

fn is_maskable(ty: Type, mask: Type) -> bool {
    ty.scalar != Scalar::Bool && mask == mask_of(ty)
}

fn is_effect(op: &Op, args: &[Type]) -> bool {
    match (op, args) {
        (Op::Store(_), [Type::PTR, _])
        | (Op::Copy(_), [Type::PTR, Type::PTR, Type::I64])
        | (Op::Fill(_), [Type::PTR, Type::I8, Type::I64])
        | (Op::Prefetch, [Type::PTR])
        | (Op::Fence | Op::Barrier, []) => true,
        (Op::MaskedStore(_), &[Type::PTR, value, mask]) => is_maskable(value, mask),
        (Op::Scatter(_), &[addresses, value, mask]) => {
            addresses == value.with_scalar(Scalar::Ptr) && is_maskable(value, mask)
        }
        (Op::Stream, &[Type::PTR, value]) => {
            value.bytes().is_multiple_of(crate::abi::STREAMED_BYTES)
        }
        (Op::Atomic(AtomicOp::Store, _), &[Type::PTR, value]) => is_plain(value),
        _ => false,
    }
}

fn gives(op: &Op, args: &[Type], result: Type) -> bool {
    let scalar = result.scalar;
    let keeps_type = args.iter().all(|&arg| arg == result);
    match (op, args) {
        (Op::Unary(UnaryOp::Clz | UnaryOp::Ctz | UnaryOp::Popcount), [_]) => {
            keeps_type && scalar.is_integer()
        }
        (Op::Unary(_), [_]) | (Op::Fma | Op::MulAdd, [_, _, _]) => keeps_type && scalar.is_float(),
        (Op::Binary(op, _), [_, _]) => keeps_type && combines(*op, scalar),
        (Op::Compare(predicate), &[a, b]) => {
            a == b && result == mask_of(a) && compares(*predicate, a.scalar)
        }
        (Op::Select, &[condition, a, b]) => {
            a == result && b == result && [Type::BOOL, mask_of(result)].contains(&condition)
        }
        (Op::Convert(conversion, _), &[from]) => converts(*conversion, from, result),
        (Op::Offset { .. }, &[base, index]) => {
            result == Type::PTR.with_lanes(base.lanes.max(index.lanes))
                && [Type::PTR, result].contains(&base)
                && matches!(index.scalar, Scalar::I32 | Scalar::I64)
                && [1, result.lanes].contains(&index.lanes)
        }
        (Op::Splat, &[lane]) => result.is_vector() && lane == result.element(),
        (Op::Build, [_, _, ..]) => {
            args.len() == usize::from(result.lanes) && args.iter().all(|&a| a == result.element())
        }
        (Op::Extract(lane), &[vector]) => {
            vector.is_vector() && *lane < vector.lanes && result == vector.element()
        }
        (Op::Insert(lane), &[vector, new]) => {
            vector.is_vector()
                && *lane < vector.lanes
                && result == vector
                && new == vector.element()
        }
        (Op::Shuffle(lanes), &[a, b]) => {
            (a == b && a.is_vector() && result.is_vector() && a.scalar == scalar)
                && lanes.len() == usize::from(result.lanes)
                && lanes.iter().all(|&lane| lane / 2 < a.lanes)
        }
        (Op::Reduce(op), &[vector]) => {
            use BinaryOp::{Add, And, Or, SMax, SMin, UMax, UMin, Xor};
            matches!(op, Add | And | Or | Xor | SMin | SMax | UMin | UMax)
                && combines(*op, scalar)
                && (vector.is_vector() && result == vector.element())
        }
        (Op::MaskBits, [mask]) => {
            mask.scalar == Scalar::Bool && mask.lanes <= 64 && result == Type::I64
        }
        (Op::SlotAddress(_) | Op::Address(_), []) => result == Type::PTR,
        (Op::Load(_), [Type::PTR]) => true,
        (Op::MaskedLoad(_), &[Type::PTR, mask]) => is_maskable(result, mask),
        (Op::Gather(_), &[addresses, mask]) => {
            addresses == result.with_scalar(Scalar::Ptr) && is_maskable(result, mask)
        }
        (Op::Atomic(op, _), [Type::PTR, values @ ..]) => {
            let takes = |count| values.len() == count && values.iter().all(|&ty| ty == result);
            is_plain(result)
                && match op {
                    AtomicOp::Load => takes(0),
                    AtomicOp::Store => false,
                    AtomicOp::CompareExchange => takes(2) && scalar.is_integer(),
                    _ => takes(1) && scalar.is_integer(),
                }
        }
        (Op::Query(query), []) => answer(*query) == Some(result),
        (Op::SubGroupBallot, [Type::BOOL]) => result == Type::I64,
        (Op::SubGroupShuffle, &[value, Type::I32]) => value == result && !result.is_vector(),
        _ => false,
    }
}

fn combines(op: BinaryOp, scalar: Scalar) -> bool {
    use BinaryOp::{And, CopySign, FAdd, FDiv, FMul, FSub, Or, Xor};
    match op {
        FAdd | FSub | FMul | FDiv | CopySign => scalar.is_float(),
        And | Or | Xor => scalar.is_integer() || scalar == Scalar::Bool,
        _ if op.dot_signs().is_some() => scalar == Scalar::I32,
        _ => scalar.is_integer(),
    }
}

fn compares(predicate: Predicate, scalar: Scalar) -> bool {
    use Predicate::{FEq, FLe, FLt, FNe, FUnordered};
    match predicate {
        FEq | FNe | FLt | FLe | FUnordered => scalar.is_float(),
        _ => scalar.is_integer() || scalar == Scalar::Ptr,
    }
}

fn converts(conversion: Conversion, from: Type, to: Type) -> bool {
    let (a, b) = (from.scalar, to.scalar);
    match conversion {
        Conversion::Bitcast => {
            let pairs = |a, b| a != Scalar::Bool && (a != Scalar::Ptr || b == Scalar::I64);
            from.bytes() == to.bytes() && pairs(a, b) && pairs(b, a)
        }
        _ if from.lanes != to.lanes => false,
        Conversion::Truncate => a.is_integer() && b.is_integer() && a.bits() > b.bits(),
        Conversion::ZeroExtend | Conversion::SignExtend => {
            !a.is_float() && b.is_integer() && a.bits() < b.bits()
        }
        Conversion::FloatResize => a.is_float() && b.is_float() && a != b,
        Conversion::FloatToSigned | Conversion::FloatToUnsigned => a.is_float() && b.is_integer(),
        Conversion::SignedToFloat | Conversion::UnsignedToFloat => a.is_integer() && b.is_float(),
    }
}

fn answer(query: Query) -> Option<Type> {
    match query {
        Query::GroupScratch | Query::Launch => Some(Type::PTR),
        Query::WorkDim | Query::LocalLinearId | Query::MaxSubGroupSize => Some(Type::I64),
        Query::GlobalId(dimension)
        | Query::GlobalSize(dimension)
        | Query::GlobalOffset(dimension)
        | Query::LocalId(dimension)
        | Query::LocalSize(dimension)
        | Query::EnqueuedLocalSize(dimension)
        | Query::GroupId(dimension)
        | Query::NumGroups(dimension) => (dimension < 3).then_some(Type::I64),
    }
}
