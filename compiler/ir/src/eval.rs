//! The result of each arithmetic operation on one lane.
//!
//! Lanes are zero-extended bits, in and out. The calling thread must be in the default
//! floating-point mode: round to nearest, with subnormals.

use half::f16;

use crate::{BinaryOp, Conversion, Op, Predicate, Scalar, UnaryOp};

/// Evaluates an elementwise operation. `operand` is the type of the last operand.
///
/// There is no answer for `MulAdd`, whose meaning depends on the CPU, or for any other operation.
pub fn lane(op: &Op, operand: Scalar, result: Scalar, args: &[u64]) -> Option<u64> {
    let bits = match (op, args) {
        (Op::Unary(op), &[a]) => unary(*op, result, a),
        (Op::Binary(op, _), &[a, b]) => binary(*op, result, a, b),
        (Op::Fma, &[a, b, c]) => fma(result, a, b, c),
        (Op::Compare(predicate), &[a, b]) => compare(*predicate, operand, a, b).into(),
        (Op::Select, &[condition, a, b]) => [b, a][usize::from(condition != 0)],
        (Op::Convert(conversion, _), &[a]) => convert(*conversion, operand, result, a),
        (Op::Offset { scale }, &[base, index]) => {
            base.wrapping_add_signed(operand.signed(index).wrapping_mul(*scale))
        }
        _ => return None,
    };
    Some(bits & result.mask())
}

/// The exact value of a float.
fn widen(scalar: Scalar, bits: u64) -> f64 {
    match scalar {
        Scalar::F16 => f16::from_bits(bits as u16).to_f64(),
        Scalar::F32 => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits),
    }
}

/// Rounds once. A double holds over twice the digits of the narrower floats, so a sum, product,
/// quotient or root that was computed in double and is then narrowed is correctly rounded.
fn narrow(scalar: Scalar, number: f64) -> u64 {
    match scalar {
        Scalar::F16 => {
            // `half` rounds a double twice, so give it one that needs no rounding.
            let exponent = (number.to_bits() >> 52 & 0x7ff).clamp(1023 - 14, 1023 + 16);
            let unit = f64::from_bits((exponent - 10) << 52);
            f16::from_f64((number / unit).round_ties_even() * unit).to_bits().into()
        }
        Scalar::F32 => (number as f32).to_bits().into(),
        _ => number.to_bits(),
    }
}

/// The NaN that arithmetic gives, whatever its operands were.
pub fn quiet_nan(scalar: Scalar) -> u64 {
    match scalar {
        Scalar::F16 => 0x7e00,
        Scalar::F32 => 0x7fc0 << 16,
        _ => 0x7ff8 << 48,
    }
}

pub fn is_nan(scalar: Scalar, bits: u64) -> bool {
    widen(scalar, bits).is_nan()
}

/// The result of arithmetic, from its value as a double.
fn computed(scalar: Scalar, number: f64) -> u64 {
    if number.is_nan() { quiet_nan(scalar) } else { narrow(scalar, number) }
}

fn sign_bit(scalar: Scalar) -> u64 {
    1 << (scalar.bits() - 1)
}

pub fn unary(op: UnaryOp, scalar: Scalar, a: u64) -> u64 {
    let float = |function: fn(f64) -> f64| computed(scalar, function(widen(scalar, a)));
    match op {
        UnaryOp::FNeg => a ^ sign_bit(scalar),
        UnaryOp::FAbs => a & !sign_bit(scalar),
        UnaryOp::Sqrt => float(f64::sqrt),
        UnaryOp::Floor => float(f64::floor),
        UnaryOp::Ceil => float(f64::ceil),
        UnaryOp::Trunc => float(f64::trunc),
        UnaryOp::Rint => float(f64::round_ties_even),
        UnaryOp::Clz => (a.leading_zeros() - (64 - scalar.bits())).into(),
        UnaryOp::Ctz => a.trailing_zeros().min(scalar.bits()).into(),
        UnaryOp::Popcount => a.count_ones().into(),
    }
}

pub fn binary(op: BinaryOp, scalar: Scalar, a: u64, b: u64) -> u64 {
    let width = scalar.bits();
    let (x, y) = (scalar.signed(a), scalar.signed(b));
    let amount = (b % u64::from(width)) as u32;
    let signed_divisor = if y == 0 || (y == -1 && a == sign_bit(scalar)) { 1 } else { y };
    let float = |op: fn(f64, f64) -> f64| computed(scalar, op(widen(scalar, a), widen(scalar, b)));
    let bits = match op {
        BinaryOp::Add => a.wrapping_add(b),
        BinaryOp::Sub => a.wrapping_sub(b),
        BinaryOp::Mul => a.wrapping_mul(b),
        BinaryOp::SMulHigh => ((i128::from(x) * i128::from(y)) >> width) as u64,
        BinaryOp::UMulHigh => ((u128::from(a) * u128::from(b)) >> width) as u64,
        BinaryOp::SDot | BinaryOp::UDot | BinaryOp::USDot => {
            let [a_is_signed, b_is_signed] = op.dot_signs().unwrap_or_default();
            let byte = |bits: u64, is_signed| match is_signed {
                true => i64::from(bits as i8),
                false => i64::from(bits as u8),
            };
            let product = |shift| byte(a >> shift, a_is_signed) * byte(b >> shift, b_is_signed);
            [0, 8, 16, 24].map(product).iter().sum::<i64>() as u64
        }
        BinaryOp::SDiv => (x / signed_divisor) as u64,
        BinaryOp::UDiv => a / b.max(1),
        BinaryOp::SRem => (x % signed_divisor) as u64,
        BinaryOp::URem => a % b.max(1),
        BinaryOp::And => a & b,
        BinaryOp::Or => a | b,
        BinaryOp::Xor => a ^ b,
        BinaryOp::Shl => a << amount,
        BinaryOp::LShr => a >> amount,
        BinaryOp::AShr => (x >> amount) as u64,
        BinaryOp::RotateLeft => a << amount | a >> ((width - amount) % width),
        BinaryOp::SMin => x.min(y) as u64,
        BinaryOp::SMax => x.max(y) as u64,
        BinaryOp::UMin => a.min(b),
        BinaryOp::UMax => a.max(b),
        BinaryOp::FAdd => float(|a, b| a + b),
        BinaryOp::FSub => float(|a, b| a - b),
        BinaryOp::FMul => float(|a, b| a * b),
        BinaryOp::FDiv => float(|a, b| a / b),
        BinaryOp::CopySign => a & !sign_bit(scalar) | b & sign_bit(scalar),
    };
    bits & scalar.mask()
}

pub fn fma(scalar: Scalar, a: u64, b: u64, c: u64) -> u64 {
    if scalar == Scalar::F32 {
        let [a, b, c] = [a, b, c].map(|bits| f32::from_bits(bits as u32));
        return computed(scalar, a.mul_add(b, c).into());
    }
    // For halves, a sum that is inexact in double is too far from a tie to round differently.
    computed(scalar, widen(scalar, a).mul_add(widen(scalar, b), widen(scalar, c)))
}

pub fn compare(predicate: Predicate, scalar: Scalar, a: u64, b: u64) -> bool {
    let (x, y) = (widen(scalar, a), widen(scalar, b));
    match predicate {
        Predicate::Eq => a == b,
        Predicate::Ne => a != b,
        Predicate::SLt => scalar.signed(a) < scalar.signed(b),
        Predicate::SLe => scalar.signed(a) <= scalar.signed(b),
        Predicate::ULt => a < b,
        Predicate::ULe => a <= b,
        Predicate::FEq => x == y,
        Predicate::FNe => x != y,
        Predicate::FLt => x < y,
        Predicate::FLe => x <= y,
        Predicate::FUnordered => x.is_nan() || y.is_nan(),
    }
}

pub fn convert(conversion: Conversion, from: Scalar, to: Scalar, a: u64) -> u64 {
    let bits = match conversion {
        Conversion::Truncate | Conversion::ZeroExtend | Conversion::Bitcast => a,
        Conversion::SignExtend => from.signed(a) as u64,
        Conversion::FloatResize => narrow(to, widen(from, a)),
        Conversion::FloatToSigned => {
            let largest = (to.mask() >> 1) as i64;
            (widen(from, a) as i64).clamp(!largest, largest) as u64
        }
        Conversion::FloatToUnsigned => (widen(from, a) as u64).min(to.mask()),
        // An integer that is inexact as a double overflows a half, but would round a float twice.
        Conversion::SignedToFloat if to == Scalar::F32 => (from.signed(a) as f32).to_bits().into(),
        Conversion::UnsignedToFloat if to == Scalar::F32 => (a as f32).to_bits().into(),
        Conversion::SignedToFloat => narrow(to, from.signed(a) as f64),
        Conversion::UnsignedToFloat => narrow(to, a as f64),
    };
    bits & to.mask()
}
