//! Integers of other widths than 8, 16, 32 and 64 bits, which optimisers make from ordinary code.
//!
//! Such an integer is a list of 64-bit limbs, the least significant first. The bits of the last
//! limb that lie beyond the width are zero.

use ferrocl_idioms::overflowing;
use ferrocl_ir::BinaryOp::{self, *};
use ferrocl_ir::Conversion::*;
use ferrocl_ir::{Builder, Edge, Predicate, Scalar, Type, Value};
use rspirv::spirv::{Decoration, Op};

use super::arithmetic::{binary_op, comparison};
use super::{Body, Parts};
use crate::binary::{Id, Instruction};
use crate::error::{Error, Result};
use crate::types::{Shape, TypeData};

impl Body<'_> {
    /// Translates arithmetic and conversions whose result or first operand has an unusual width.
    pub fn wide(&mut self, source: &Instruction) -> Result<Option<Parts>> {
        let is_conversion =
            (Op::ConvertFToU as u32..=Op::Bitcast as u32).contains(&(source.op as u32));
        let is_arithmetic = binary_op(source.op).is_some()
            || comparison(source.op).is_some()
            || matches!(source.op, Op::Not | Op::SNegate);
        if !is_conversion && !is_arithmetic {
            return Ok(None);
        }
        let [first] = source.take()?;
        let (from, to) = (self.typed(first)?.0, self.declarations.ty(source.result_type)?);
        if !matches!(from.shape, Shape::Wide(_)) && !matches!(to.shape, Shape::Wide(_)) {
            return Ok(None);
        }
        let count = from.parts.max(to.parts).min(u16::MAX.into());
        self.declarations.spend(16 * count * count)?;
        let parts = if is_conversion {
            self.wide_conversion(source, &from, &to)?
        } else {
            self.wide_arithmetic(source, &to)?
        };
        parts
            .map(Some)
            .ok_or_else(|| Error::unsupported("this operation on integers of this width"))
    }

    /// The limbs of a scalar integer of any width, with the last one extended to 64 bits.
    pub fn limbs(&mut self, id: Id, signed: bool) -> Result<Parts> {
        let (ty, mut limbs) = self.typed(id)?;
        match ty.shape {
            Shape::Wide(bits) if signed && !bits.is_multiple_of(64) => {
                let (top, unused) = (limbs.len() - 1, u64::from(64 - bits % 64));
                let raised = self.builder.binary_constant(Shl, limbs[top], unused);
                limbs[top] = self.builder.binary_constant(AShr, raised, unused);
            }
            Shape::Wide(_) => {}
            Shape::Plain(ty) if ty.scalar.is_integer() && !ty.is_vector() => {
                let extension = if signed { SignExtend } else { ZeroExtend };
                limbs[0] = self.builder.resize(extension, limbs[0], Scalar::I64);
            }
            _ => return Err(Error::mistyped()),
        }
        Ok(limbs)
    }

    /// Extends or truncates limbs to the parts of an integer type of any width.
    fn fit(&mut self, mut limbs: Parts, signed: bool, ty: &TypeData) -> Result<Parts> {
        let Shape::Wide(bits) = ty.shape else {
            return Ok(vec![self.builder.resize(ZeroExtend, limbs[0], ty.plain()?.scalar)]);
        };
        let fill = filler(&mut self.builder, &limbs, signed);
        limbs.resize(ty.parts as usize, fill);
        if !bits.is_multiple_of(64) {
            let top = limbs.len() - 1;
            limbs[top] = self.builder.binary_constant(And, limbs[top], (1 << (bits % 64)) - 1);
        }
        Ok(limbs)
    }

    fn wide_arithmetic(&mut self, source: &Instruction, to: &TypeData) -> Result<Option<Parts>> {
        let (op, test) = (binary_op(source.op), comparison(source.op));
        let signed = matches!(op, Some(SDiv | SRem | AShr))
            || matches!(test, Some((Predicate::SLt | Predicate::SLe, ..)));
        let a = self.limbs(source.operands[0], signed)?;
        if matches!(source.op, Op::Not | Op::SNegate) {
            let limbs = match source.op {
                Op::Not => a.iter().map(|&limb| self.builder.not(limb)).collect(),
                _ => negate(&mut self.builder, &a),
            };
            return self.fit(limbs, false, to).map(Some);
        }
        let is_shift = matches!(op, Some(Shl | LShr | AShr));
        let b = self.limbs(source.take::<2>()?[1], signed && !is_shift)?;
        if !is_shift && a.len() != b.len() {
            return Err(Error::mistyped());
        }
        let builder = &mut self.builder;
        let limbs = match (op, test) {
            (_, Some((predicate, swaps, _))) => {
                let (a, b) = if swaps { (b, a) } else { (a, b) };
                return Ok(Some(vec![compare(builder, predicate, &a, &b)]));
            }
            (Some(op @ (Add | Sub)), _) => add(builder, op, &a, &b),
            (Some(Mul), _) => multiply(builder, &a, &b),
            (Some(op @ (Shl | LShr | AShr)), _) => shift(builder, op, &a, b[0]),
            (Some(op @ (SDiv | UDiv | SRem | URem)), _) => divide(builder, op, &a, &b),
            (Some(op @ (And | Or | Xor)), _) => {
                a.iter().zip(b).map(|(&a, b)| builder.binary(op, a, b)).collect()
            }
            _ => return Err(Error::mistyped()),
        };
        self.fit(limbs, false, to).map(Some)
    }

    fn wide_conversion(
        &mut self,
        source: &Instruction,
        from: &TypeData,
        to: &TypeData,
    ) -> Result<Option<Parts>> {
        let decorated = |decoration| self.declarations.decorated(source.result, decoration);
        if decorated(Decoration::SaturatedConversion) || decorated(Decoration::FPRoundingMode) {
            return Ok(None);
        }
        let signed = matches!(source.op, Op::SConvert | Op::ConvertSToF | Op::ConvertFToS);
        let operand = source.operands[0];
        let limbs = match source.op {
            Op::SConvert | Op::UConvert => self.limbs(operand, signed)?,
            Op::ConvertSToF | Op::ConvertUToF if from.parts == 1 => {
                let conversion = if signed { SignedToFloat } else { UnsignedToFloat };
                let integer = self.limbs(operand, signed)?[0];
                return Ok(Some(vec![self.builder.convert(conversion, integer, to.plain()?)]));
            }
            Op::ConvertFToS | Op::ConvertFToU if to.parts == 1 => {
                let conversion = if signed { FloatToSigned } else { FloatToUnsigned };
                let float = self.single(operand)?;
                vec![self.builder.convert(conversion, float, Type::I64)]
            }
            Op::Bitcast => match (&from.shape, &to.shape) {
                (&Shape::Wide(a), &Shape::Wide(b)) if a == b => self.parts(operand)?,
                (&Shape::Plain(vector), &Shape::Wide(bits)) if bits == total_bits(vector) => {
                    let vector = self.single(operand)?;
                    pack(&mut self.builder, vector)
                }
                (&Shape::Wide(bits), &Shape::Plain(vector)) if bits == total_bits(vector) => {
                    let limbs = self.parts(operand)?;
                    return Ok(Some(vec![unpack(&mut self.builder, &limbs, vector)]));
                }
                _ => return Err(Error::mistyped()),
            },
            _ => return Ok(None),
        };
        self.fit(limbs, signed, to).map(Some)
    }
}

fn total_bits(ty: Type) -> u32 {
    ty.scalar.bits() * u32::from(ty.lanes)
}

/// The integer type that is as wide as a lane.
fn lane_integer(ty: Type) -> Type {
    Type::new(Scalar::integer(ty.scalar.bits()).unwrap_or(Scalar::I64), 1)
}

fn pack(builder: &mut Builder, vector: Value) -> Parts {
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

fn unpack(builder: &mut Builder, limbs: &[Value], ty: Type) -> Value {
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
fn filler(builder: &mut Builder, limbs: &[Value], signed: bool) -> Value {
    match limbs.last() {
        Some(&top) if signed => builder.binary_constant(AShr, top, 63),
        _ => builder.constant(Type::I64, 0),
    }
}

fn choose(builder: &mut Builder, condition: Value, a: &[Value], b: &[Value]) -> Parts {
    a.iter().zip(b).map(|(&a, &b)| builder.select(condition, a, b)).collect()
}

/// `Add` or `Sub`.
fn add(builder: &mut Builder, op: BinaryOp, a: &[Value], b: &[Value]) -> Parts {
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

fn negate(builder: &mut Builder, a: &[Value]) -> Parts {
    let zero = vec![builder.constant(Type::I64, 0); a.len()];
    add(builder, Sub, &zero, a)
}

fn multiply(builder: &mut Builder, a: &[Value], b: &[Value]) -> Parts {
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

fn shift(builder: &mut Builder, op: BinaryOp, limbs: &[Value], amount: Value) -> Parts {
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
fn compare(builder: &mut Builder, predicate: Predicate, a: &[Value], b: &[Value]) -> Value {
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

fn divide(builder: &mut Builder, op: BinaryOp, a: &[Value], b: &[Value]) -> Parts {
    if let (&[a], &[b]) = (a, b) {
        return vec![builder.binary(op, a, b)];
    }
    let negated_if = |builder: &mut Builder, sign: Value, limbs: &[Value]| {
        let is_negative = builder.compare_constant(Predicate::Ne, sign, 0);
        let negated = negate(builder, limbs);
        choose(builder, is_negative, &negated, limbs)
    };
    let [a_sign, b_sign] = [a, b].map(|limbs| filler(builder, limbs, matches!(op, SDiv | SRem)));
    let (a, b) = (negated_if(builder, a_sign, a), negated_if(builder, b_sign, b));
    let (quotient, remainder) = long_division(builder, &a, &b);
    if matches!(op, SRem | URem) {
        return negated_if(builder, a_sign, &remainder);
    }
    let sign = builder.binary(Xor, a_sign, b_sign);
    negated_if(builder, sign, &quotient)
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
