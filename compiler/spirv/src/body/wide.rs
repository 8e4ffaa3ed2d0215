//! Integers of other widths than 8, 16, 32 and 64 bits, which optimisers make from ordinary code.
//!
//! Such an integer is a list of 64-bit limbs, the least significant first. The bits of the last
//! limb that lie beyond the width are zero.

use std::ops::Range;

use ferrocl_ir::BinaryOp::*;
use ferrocl_ir::Conversion::*;
use ferrocl_ir::{Predicate, Scalar, Terminator, Type, UnaryOp};
use rspirv::spirv::{Decoration, Op, OpenclStd100Op as Extended};

use super::arithmetic::{binary_op, comparison};
use super::limbs::*;
use super::{Body, Parts};
use crate::binary::{Id, Instruction, number};
use crate::error::{Error, Result};
use crate::types::{Shape, TypeData};

/// The positions of the operands of an instruction that works on integers lane by lane.
pub fn integer_operands(source: &Instruction) -> Option<Range<usize>> {
    Some(match source.op {
        Op::Not | Op::SNegate | Op::BitCount | Op::BitReverse => 0..1,
        Op::ExtInst => 2..source.operands.len(),
        op if is_conversion(op) => 0..1,
        op if binary_op(op).is_some() || comparison(op).is_some() || op == Op::SMod => 0..2,
        _ => return None,
    })
}

fn is_conversion(op: Op) -> bool {
    (Op::ConvertFToU as u32..=Op::Bitcast as u32).contains(&(op as u32))
}

impl Body<'_> {
    /// Translates arithmetic and conversions whose result or first operand has an unusual width.
    pub fn wide(&mut self, source: &Instruction) -> Result<Option<Parts>> {
        let first = integer_operands(source).and_then(|range| source.operands.get(range.start));
        let Some(&first) = first else { return Ok(None) };
        if source.op == Op::ExtInst {
            // The operands of an unsupported set need not be values.
            self.extended_op(source)?;
        }
        let (from, to) = (self.typed(first)?.0, self.declarations.ty(source.result_type)?);
        if from.wide_bits().is_none() && to.wide_bits().is_none() {
            return Ok(None);
        }
        let count = from.parts.max(to.parts).min(u16::MAX.into());
        self.declarations.spend(16 * count * count)?;
        let parts = match source.op {
            op if is_conversion(op) => self.wide_conversion(source, &from, &to)?,
            Op::ExtInst | Op::BitCount | Op::BitReverse | Op::SMod => {
                self.wide_function(source, &from, &to)?
            }
            _ => self.wide_arithmetic(source, &to)?,
        };
        parts
            .map(Some)
            .ok_or_else(|| Error::unsupported("this operation on integers of this width"))
    }

    /// An `OpSwitch` on over 64 bits, which finds the position of its case by comparisons.
    pub fn wide_switch(&mut self, source: &Instruction, bits: u32) -> Result<Terminator> {
        let [selector, default] = source.take()?;
        let (selector, width) = (self.parts(selector)?, bits.div_ceil(32) as usize);
        let (mut value, mut edges) = (self.builder.constant(Type::I32, u64::MAX), Vec::new());
        for case in source.from(2).chunks_exact(width + 1) {
            let builder = &mut self.builder;
            let limbs = case[..width].chunks(2).map(|it| builder.constant(Type::I64, number(it)));
            let limbs: Parts = limbs.collect();
            let limbs = field(builder, &limbs, 0, bits);
            let is_equal = compare(builder, Predicate::Eq, &selector, &limbs);
            let position = builder.constant(Type::I32, edges.len() as u64);
            value = builder.select(is_equal, position, value);
            edges.push(self.edge(case[width])?);
        }
        let cases = (0..edges.len() as u64).collect();
        edges.push(self.edge(default)?);
        Ok(Terminator::Switch { value, cases, edges })
    }

    /// The functions that an optimiser makes out of plain arithmetic.
    fn wide_function(
        &mut self,
        source: &Instruction,
        from: &TypeData,
        to: &TypeData,
    ) -> Result<Option<Parts>> {
        use Extended::{clz, ctz, popcount, s_abs, s_max, s_min, u_abs, u_max, u_min};
        let Shape::Wide(bits) = from.shape else { return Ok(None) };
        let (function, operands) = match source.op {
            Op::ExtInst => (Some(self.extended_op(source)?), source.from(2)),
            op => ((op == Op::BitCount).then_some(popcount), source.operands),
        };
        let signed = source.op == Op::SMod || matches!(function, Some(s_abs | s_min | s_max));
        let operands = operands.iter().take(3).map(|&id| self.limbs(id, signed));
        let (operands, builder) = (operands.collect::<Result<Vec<_>>>()?, &mut self.builder);
        let limbs = match (function, &operands[..]) {
            (_, [a, b]) if a.len() != b.len() => return Err(Error::mistyped()),
            (Some(popcount), [a]) => vec![count_bits(builder, UnaryOp::Popcount, a, bits)],
            (Some(clz), [a]) => vec![count_bits(builder, UnaryOp::Clz, a, bits)],
            (Some(ctz), [a]) => vec![count_bits(builder, UnaryOp::Ctz, a, bits)],
            (Some(s_abs | u_abs), [a]) => {
                let sign = filler(builder, a, signed);
                negated_if(builder, sign, a)
            }
            (Some(function @ (s_min | s_max | u_min | u_max)), [a, b]) => {
                let less = if signed { Predicate::SLt } else { Predicate::ULt };
                let is_less = compare(builder, less, a, b);
                let (a, b) = if matches!(function, s_min | u_min) { (a, b) } else { (b, a) };
                choose(builder, is_less, a, b)
            }
            (None, [a]) if !signed => reverse(builder, a, bits),
            (None, [a, b]) if signed => modulo(builder, a, b),
            _ => return Ok(None),
        };
        self.fit(limbs, false, to).map(Some)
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
            Op::ConvertSToF | Op::ConvertUToF if to.plain()?.scalar.is_float() => {
                let (limbs, ty) = (self.limbs(operand, signed)?, to.plain()?.element());
                let builder = &mut self.builder;
                let sign = filler(builder, &limbs, signed);
                let size = negated_if(builder, sign, &limbs);
                let size = to_float(builder, &size, ty);
                let sign = builder.convert(SignedToFloat, sign, ty);
                return Ok(Some(vec![builder.binary(CopySign, size, sign)]));
            }
            Op::ConvertFToS | Op::ConvertFToU if from.plain()?.lanes == 1 => {
                let float = self.single(operand)?;
                from_float(&mut self.builder, float, to.parts as usize)
            }
            Op::Bitcast => {
                let parts = self.parts(operand)?;
                return Ok(Some(match (from.wide_bits(), to.wide_bits()) {
                    (a, b) if a == b => parts,
                    (None, bits) if bits == Some(total_bits(from.plain()?)) => {
                        pack(&mut self.builder, parts[0])
                    }
                    (bits, None) if bits == Some(total_bits(to.plain()?)) => {
                        vec![unpack(&mut self.builder, &parts, to.plain()?)]
                    }
                    _ => return Err(Error::mistyped()),
                }));
            }
            _ => return Ok(None),
        };
        self.fit(limbs, signed, to).map(Some)
    }
}
