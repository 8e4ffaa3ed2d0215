//! Arithmetic on integers that are lists of 64-bit limbs, the least significant first.

use ferrocl_idioms::{overflowing, reverse_bits};
use ferrocl_ir::BinaryOp::{self, *};
use ferrocl_ir::Conversion::*;
use ferrocl_ir::{Builder, Edge, Op, Predicate, Scalar, Type, UnaryOp, Value};

use super::Parts;

const DOUBLE_BIAS: u64 = 1023;
const DOUBLE_FRACTION_BITS: u64 = 52;

pub fn total_bits(ty: Type) -> u32 {
    ty.scalar.bits() * u32::from(ty.lanes)
}

/// The integer type that is as wide as a lane.
fn lane_integer(ty: Type) -> Type {
    Type::new(Scalar::integer(ty.scalar.bits()).unwrap_or(Scalar::I64), 1)
}

pub fn pack(builder: &mut Builder, vector: Value) -> Parts {
    let ty = builder.ty(vector);
    let mut limbs = vec![builder.constant(Type::I64, 0); total_bits(ty).div_ceil(64) as usize];
    for lane in 0..ty.lanes {
        let start = u32::from(lane) * ty.scalar.bits();
        let value = builder.extract(vector, lane);
        let value = builder.convert(Bitcast, value, lane_integer(ty));
        let value = builder.resize(ZeroExtend, value, Scalar::I64);
        let value = builder.binary_constant(Shl, value, (start % 64).into());
        let limb = &mut limbs[start as usize / 64];
        *limb = builder.binary(Or, *limb, value);
    }
    limbs
}

pub fn unpack(builder: &mut Builder, limbs: &[Value], ty: Type) -> Value {
    let lanes = (0..u32::from(ty.lanes)).map(|lane| {
        let start = lane * ty.scalar.bits();
        let value = builder.binary_constant(LShr, limbs[start as usize / 64], (start % 64).into());
        if ty.scalar == Scalar::Bool {
            let bit = builder.binary_constant(And, value, 1);
            return builder.compare_constant(Predicate::Ne, bit, 0);
        }
        let value = builder.resize(ZeroExtend, value, lane_integer(ty).scalar);
        builder.convert(Bitcast, value, ty.element())
    });
    let lanes: Parts = lanes.collect();
    builder.build(&lanes)
}

/// The limb that extends a number: zero, or copies of its sign.
pub fn filler(builder: &mut Builder, limbs: &[Value], signed: bool) -> Value {
    match limbs.last() {
        Some(&top) if signed => builder.binary_constant(AShr, top, 63),
        _ => builder.constant(Type::I64, 0),
    }
}

pub fn choose(builder: &mut Builder, condition: Value, a: &[Value], b: &[Value]) -> Parts {
    a.iter().zip(b).map(|(&a, &b)| builder.select(condition, a, b)).collect()
}

/// `Add` or `Sub`.
pub fn add(builder: &mut Builder, op: BinaryOp, a: &[Value], b: &[Value]) -> Parts {
    let mut carry = builder.constant(Type::I64, 0);
    let limbs = a.iter().zip(b).map(|(&a, &b)| {
        let (partial, first) = overflowing(builder, op, false, a, b);
        let (limb, second) = overflowing(builder, op, false, partial, carry);
        let either = builder.binary(Or, first, second);
        carry = builder.resize(ZeroExtend, either, Scalar::I64);
        limb
    });
    limbs.collect()
}

pub fn negate(builder: &mut Builder, a: &[Value]) -> Parts {
    let zero = vec![builder.constant(Type::I64, 0); a.len()];
    add(builder, Sub, &zero, a)
}

pub fn multiply(builder: &mut Builder, a: &[Value], b: &[Value]) -> Parts {
    let mut sum = vec![builder.constant(Type::I64, 0); a.len()];
    for (position, &factor) in b.iter().enumerate() {
        for (op, start) in [(Mul, position), (UMulHigh, position + 1)] {
            let used = &a[..a.len() - start];
            let row: Parts = used.iter().map(|&limb| builder.binary(op, limb, factor)).collect();
            let upper = add(builder, Add, &sum[start..], &row);
            sum[start..].copy_from_slice(&upper);
        }
    }
    sum
}

pub fn shift(builder: &mut Builder, op: BinaryOp, limbs: &[Value], amount: Value) -> Parts {
    let fill = filler(builder, limbs, op == AShr);
    // In this order, bits always move towards the start of the list.
    let mut limbs = limbs.to_vec();
    if op == Shl {
        limbs.reverse();
    }
    let after = |limbs: &[Value], step| -> Parts {
        (0..limbs.len()).map(|at| limbs.get(at + step).copied().unwrap_or(fill)).collect()
    };
    let count = limbs.len();
    for step in (0..).map(|power| 1 << power).take_while(|&step| step < count) {
        let bit = builder.binary_constant(And, amount, 64 * step as u64);
        let moves = builder.compare_constant(Predicate::Ne, bit, 0);
        limbs = choose(builder, moves, &after(&limbs, step), &limbs);
    }
    // Shifts take their amount modulo 64, so the neighbour's shift by `64 - amount` has two steps.
    let (along, against) = if op == Shl { (Shl, LShr) } else { (LShr, Shl) };
    let rest = builder.not(amount);
    let pairs = limbs.iter().zip(after(&limbs, 1)).map(|(&limb, neighbour)| {
        let own = builder.binary(along, limb, amount);
        let entering = builder.binary_constant(against, neighbour, 1);
        let entering = builder.binary(against, entering, rest);
        builder.binary(Or, own, entering)
    });
    let mut limbs: Parts = pairs.collect();
    if op == Shl {
        limbs.reverse();
    }
    limbs
}

/// The most significant limbs that differ decide, and only the last limb has a sign.
pub fn compare(builder: &mut Builder, predicate: Predicate, a: &[Value], b: &[Value]) -> Value {
    let unsigned = match predicate {
        Predicate::SLt => Predicate::ULt,
        Predicate::SLe => Predicate::ULe,
        other => other,
    };
    let at = |position| if position + 1 == a.len() { predicate } else { unsigned };
    (1..a.len()).fold(builder.compare(at(0), a[0], b[0]), |lower, position| {
        let equal = builder.compare(Predicate::Eq, a[position], b[position]);
        let own = builder.compare(at(position), a[position], b[position]);
        builder.select(equal, lower, own)
    })
}

pub fn divide(builder: &mut Builder, op: BinaryOp, a: &[Value], b: &[Value]) -> Parts {
    if let (&[a], &[b]) = (a, b) {
        return vec![builder.binary(op, a, b)];
    }
    let [a_sign, b_sign] = [a, b].map(|limbs| filler(builder, limbs, matches!(op, SDiv | SRem)));
    let (a, b) = (negated_if(builder, a_sign, a), negated_if(builder, b_sign, b));
    let (quotient, remainder) = long_division(builder, &a, &b);
    if matches!(op, SRem | URem) {
        return negated_if(builder, a_sign, &remainder);
    }
    let sign = builder.binary(Xor, a_sign, b_sign);
    negated_if(builder, sign, &quotient)
}

/// The remainder that has the sign of the divisor.
pub fn modulo(builder: &mut Builder, a: &[Value], b: &[Value]) -> Parts {
    let rest = divide(builder, SRem, a, b);
    let [rest_sign, divisor_sign] = [&rest[..], b].map(|limbs| filler(builder, limbs, true));
    let opposed = builder.compare(Predicate::Ne, rest_sign, divisor_sign);
    let zero = vec![builder.constant(Type::I64, 0); rest.len()];
    let remains = compare(builder, Predicate::Ne, &rest, &zero);
    let wraps = builder.binary(And, opposed, remains);
    let wrapped = add(builder, Add, &rest, b);
    choose(builder, wraps, &wrapped, &rest)
}

/// The unsigned quotient and remainder, from a loop that finds one bit in each round.
/// The builder moves on to a new block.
fn long_division(builder: &mut Builder, dividend: &[Value], divisor: &[Value]) -> (Parts, Parts) {
    let count = dividend.len();
    let [zero, one, rounds] = [0, 1, 64 * count as u64].map(|it| builder.constant(Type::I64, it));
    let (round, done) = (builder.function.add_block(), builder.function.add_block());
    builder.jump(Edge::new(round, [&[rounds], dividend, &vec![zero; count]].concat()));
    builder.block = round;
    let state: Parts =
        (0..=2 * count).map(|_| builder.function.add_param(round, Type::I64)).collect();
    // The dividend's bits move into the remainder, and the quotient's follow them.
    let mut quotient = shift(builder, Shl, &state[1..], one);
    let remainder = quotient.split_off(count);
    let fits = compare(builder, Predicate::ULe, divisor, &remainder);
    let reduced = add(builder, Sub, &remainder, divisor);
    let remainder = choose(builder, fits, &reduced, &remainder);
    let bit = builder.resize(ZeroExtend, fits, Scalar::I64);
    quotient[0] = builder.binary(Or, quotient[0], bit);
    let left = builder.binary(Sub, state[0], one);
    let goes_on = builder.compare(Predicate::Ne, left, zero);
    builder.branch(goes_on, Edge::new(round, [&[left], &quotient[..], &remainder].concat()), done);
    builder.block = done;
    (quotient, remainder)
}

/// The limbs of the number in `count` bits from `start` on. Bits beyond the last limb are zero.
pub fn field(builder: &mut Builder, limbs: &[Value], start: u32, count: u32) -> Parts {
    let zero = builder.constant(Type::I64, 0);
    let limb = |at: u32| limbs.get(at as usize / 64).copied().unwrap_or(zero);
    let within = u64::from(start % 64);
    let pieces = (0..count).step_by(64).map(|done| {
        let mut piece = builder.binary_constant(LShr, limb(start + done), within);
        if within != 0 {
            let upper = builder.binary_constant(Shl, limb(start + done + 64), 64 - within);
            piece = builder.binary(Or, piece, upper);
        }
        builder.binary_constant(And, piece, u64::MAX >> (64 - (count - done).min(64)))
    });
    pieces.collect()
}

/// Joins numbers of so many bits each, the least significant first.
pub fn concatenate(builder: &mut Builder, numbers: &[Parts], bits: u32) -> Parts {
    let count = (numbers.len() * bits as usize).div_ceil(64);
    let mut whole = vec![builder.constant(Type::I64, 0); count];
    for (number, first) in numbers.iter().zip((0..).step_by(bits as usize)) {
        for (&limb, start) in number.iter().zip((first..).step_by(64)) {
            let (at, within): (usize, u64) = (start / 64, start as u64 % 64);
            let lower = builder.binary_constant(Shl, limb, within);
            whole[at] = builder.binary(Or, whole[at], lower);
            if within != 0 && at + 1 < count {
                let upper = builder.binary_constant(LShr, limb, 64 - within);
                whole[at + 1] = builder.binary(Or, whole[at + 1], upper);
            }
        }
    }
    whole
}

/// `Popcount`, `Clz` or `Ctz` of a number of so many bits.
pub fn count_bits(builder: &mut Builder, op: UnaryOp, limbs: &[Value], bits: u32) -> Value {
    // The limb at which the count starts comes last.
    let mut limbs = limbs.to_vec();
    if op == UnaryOp::Ctz {
        limbs.reverse();
    }
    let total = limbs.iter().fold(builder.constant(Type::I64, 0), |further, &limb| {
        let own = builder.value(Op::Unary(op), &[limb], Type::I64);
        let both = builder.binary(Add, own, further);
        if op == UnaryOp::Popcount {
            return both;
        }
        let is_zero = builder.compare_constant(Predicate::Eq, limb, 0);
        builder.select(is_zero, both, own)
    });
    match op {
        UnaryOp::Clz => {
            builder.binary_constant(Sub, total, (bits.next_multiple_of(64) - bits).into())
        }
        _ => builder.binary_constant(UMin, total, bits.into()),
    }
}

pub fn reverse(builder: &mut Builder, limbs: &[Value], bits: u32) -> Parts {
    let reversed: Parts = limbs.iter().rev().map(|&limb| reverse_bits(builder, limb)).collect();
    field(builder, &reversed, bits.next_multiple_of(64) - bits, bits)
}

/// The number, negated unless `sign` is zero.
pub fn negated_if(builder: &mut Builder, sign: Value, limbs: &[Value]) -> Parts {
    let is_negative = builder.compare_constant(Predicate::Ne, sign, 0);
    let negated = negate(builder, limbs);
    choose(builder, is_negative, &negated, limbs)
}

/// The nearest float to an unsigned number.
pub fn to_float(builder: &mut Builder, limbs: &[Value], ty: Type) -> Value {
    let bits = 64 * limbs.len() as u32;
    let zeros = count_bits(builder, UnaryOp::Clz, limbs, bits);
    let zeros = builder.binary_constant(UMin, zeros, (bits - 64).into());
    let raised = shift(builder, Shl, limbs, zeros);
    // The top limb rounds as the whole does, once its lowest bit stands for all below it.
    let (&top, rest) = raised.split_last().expect("a number has a limb");
    let rest = rest.iter().fold(builder.constant(Type::I64, 0), |a, &b| builder.binary(Or, a, b));
    let sticky = builder.binary_constant(UMin, rest, 1);
    let top = builder.binary(Or, top, sticky);
    let rounded = builder.convert(UnsignedToFloat, top, ty);
    let rounded = builder.convert(FloatResize, rounded, Type::F64);
    let most = builder.constant(Type::I64, u64::from(bits - 64) + DOUBLE_BIAS);
    let exponent = builder.binary(Sub, most, zeros);
    let exponent = builder.binary_constant(UMin, exponent, 2 * DOUBLE_BIAS + 1);
    let scale = builder.binary_constant(Shl, exponent, DOUBLE_FRACTION_BITS);
    let scale = builder.convert(Bitcast, scale, Type::F64);
    let scaled = builder.binary(FMul, rounded, scale);
    builder.convert(FloatResize, scaled, ty)
}

/// So many limbs of a float, which is rounded toward zero.
pub fn from_float(builder: &mut Builder, float: Value, count: usize) -> Parts {
    let double = builder.convert(FloatResize, float, Type::F64);
    let size = builder.value(Op::Unary(UnaryOp::FAbs), &[double], Type::F64);
    let bits = builder.convert(Bitcast, size, Type::I64);
    // The exponent is lowered until the number fits one limb, which a shift then undoes.
    let exponent = builder.binary_constant(LShr, bits, DOUBLE_FRACTION_BITS);
    let excess = builder.binary_constant(Sub, exponent, DOUBLE_BIAS + 63);
    let excess = builder.binary_constant(SMax, excess, 0);
    let step = builder.binary_constant(Shl, excess, DOUBLE_FRACTION_BITS);
    let lowered = builder.binary(Sub, bits, step);
    let lowered = builder.convert(Bitcast, lowered, Type::F64);
    let mut limbs = vec![builder.constant(Type::I64, 0); count];
    limbs[0] = builder.convert(FloatToUnsigned, lowered, Type::I64);
    let limbs = shift(builder, Shl, &limbs, excess);
    let signed = builder.convert(Bitcast, double, Type::I64);
    let sign = builder.binary_constant(LShr, signed, 63);
    negated_if(builder, sign, &limbs)
}
