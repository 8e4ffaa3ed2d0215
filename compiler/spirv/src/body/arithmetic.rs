//! Arithmetic and comparisons.

use ferrocl_idioms::{negate, overflowing};
use ferrocl_ir::Conversion::*;
use ferrocl_ir::{self as ir, BinaryOp, Flags, Predicate, Scalar, Type, UnaryOp, Value};
use rspirv::spirv::{Decoration, Op};

use super::library::{SIGNED, UNSIGNED};
use super::{Body, Parts};
use crate::binary::Instruction;
use crate::error::{Error, Result};

pub fn binary_op(op: Op) -> Option<BinaryOp> {
    Some(match op {
        Op::IAdd => BinaryOp::Add,
        Op::ISub => BinaryOp::Sub,
        Op::IMul => BinaryOp::Mul,
        Op::SDiv => BinaryOp::SDiv,
        Op::UDiv => BinaryOp::UDiv,
        Op::SRem => BinaryOp::SRem,
        Op::UMod => BinaryOp::URem,
        Op::BitwiseAnd | Op::LogicalAnd => BinaryOp::And,
        Op::BitwiseOr | Op::LogicalOr => BinaryOp::Or,
        Op::BitwiseXor | Op::LogicalNotEqual => BinaryOp::Xor,
        Op::ShiftLeftLogical => BinaryOp::Shl,
        Op::ShiftRightLogical => BinaryOp::LShr,
        Op::ShiftRightArithmetic => BinaryOp::AShr,
        Op::FAdd => BinaryOp::FAdd,
        Op::FSub => BinaryOp::FSub,
        Op::FMul | Op::VectorTimesScalar => BinaryOp::FMul,
        Op::FDiv => BinaryOp::FDiv,
        _ => return None,
    })
}

/// A predicate, whether the operands change places, and whether the answer is inverted.
pub fn comparison(op: Op) -> Option<(Predicate, bool, bool)> {
    use Predicate::*;
    Some(match op {
        Op::IEqual | Op::PtrEqual => (Eq, false, false),
        Op::INotEqual | Op::PtrNotEqual => (Ne, false, false),
        Op::ULessThan => (ULt, false, false),
        Op::ULessThanEqual => (ULe, false, false),
        Op::UGreaterThan => (ULt, true, false),
        Op::UGreaterThanEqual => (ULe, true, false),
        Op::SLessThan => (SLt, false, false),
        Op::SLessThanEqual => (SLe, false, false),
        Op::SGreaterThan => (SLt, true, false),
        Op::SGreaterThanEqual => (SLe, true, false),
        Op::FOrdEqual => (FEq, false, false),
        Op::FUnordNotEqual => (FNe, false, false),
        Op::FOrdLessThan => (FLt, false, false),
        Op::FOrdLessThanEqual => (FLe, false, false),
        Op::FOrdGreaterThan => (FLt, true, false),
        Op::FOrdGreaterThanEqual => (FLe, true, false),
        Op::FUnordLessThan => (FLe, true, true),
        Op::FUnordLessThanEqual => (FLt, true, true),
        Op::FUnordGreaterThan => (FLe, false, true),
        Op::FUnordGreaterThanEqual => (FLt, false, true),
        Op::Unordered => (FUnordered, false, false),
        Op::Ordered => (FUnordered, false, true),
        _ => return None,
    })
}

impl Body<'_> {
    pub fn arithmetic(&mut self, source: &Instruction) -> Result<Option<Parts>> {
        use BinaryOp::*;
        let value = match source.op {
            op if let Some(op) = binary_op(op) => self.binary(op, source)?,
            op if let Some((predicate, swaps, inverts)) = comparison(op) => {
                let [a, b] = self.singles(source)?;
                let (a, b) = if swaps { (b, a) } else { (a, b) };
                let holds = self.builder.compare(predicate, a, b);
                if inverts { self.builder.not(holds) } else { holds }
            }
            Op::FOrdNotEqual | Op::LessOrGreater | Op::FUnordEqual => {
                let [a, b] = self.singles(source)?;
                let less = self.builder.compare(Predicate::FLt, a, b);
                let greater = self.builder.compare(Predicate::FLt, b, a);
                let differ = self.builder.binary(Or, less, greater);
                if source.op == Op::FUnordEqual { self.builder.not(differ) } else { differ }
            }
            Op::LogicalEqual => {
                let differ = self.binary(Xor, source)?;
                self.builder.not(differ)
            }
            Op::Not
            | Op::LogicalNot
            | Op::SNegate
            | Op::FNegate
            | Op::BitCount
            | Op::Any
            | Op::All => {
                let [operand] = self.singles(source)?;
                let ty = self.result_type(source)?;
                match source.op {
                    Op::SNegate => negate(&mut self.builder, operand),
                    Op::FNegate => self.unary(UnaryOp::FNeg, operand),
                    Op::BitCount => {
                        let count = self.unary(UnaryOp::Popcount, operand);
                        self.builder.resize(ZeroExtend, count, ty.scalar)
                    }
                    Op::Any => self.builder.value(ir::Op::Reduce(Or), &[operand], ty),
                    Op::All => self.builder.value(ir::Op::Reduce(And), &[operand], ty),
                    _ => self.builder.not(operand),
                }
            }
            Op::FmaKHR => {
                let operands = self.singles::<3>(source)?;
                self.builder.value(ir::Op::Fma, &operands, self.result_type(source)?)
            }
            Op::FRem => {
                let [a, b] = self.singles(source)?;
                self.float_remainder(a, b)
            }
            Op::SMod | Op::FMod => self.modulo(source)?,
            Op::IAddCarry | Op::ISubBorrow => {
                let [a, b] = self.singles(source)?;
                let op = if source.op == Op::IAddCarry { Add } else { Sub };
                let (result, wraps) = overflowing(&mut self.builder, op, false, a, b);
                return Ok(Some(vec![
                    result,
                    self.builder.convert(ZeroExtend, wraps, self.builder.ty(a)),
                ]));
            }
            Op::UMulExtended | Op::SMulExtended => {
                let high = if source.op == Op::UMulExtended { UMulHigh } else { SMulHigh };
                return Ok(Some(vec![self.binary(Mul, source)?, self.binary(high, source)?]));
            }
            Op::Dot => self.dot(source)?,
            Op::SDot | Op::UDot | Op::SUDot | Op::SDotAccSat | Op::UDotAccSat | Op::SUDotAccSat => {
                self.integer_dot(source)?
            }
            Op::BitFieldInsert | Op::BitFieldSExtract | Op::BitFieldUExtract => {
                self.bit_field(source)?
            }
            op => {
                let name = match op {
                    Op::BitReverse => "bit_reverse",
                    Op::IsNan => "isnan",
                    Op::IsInf => "isinf",
                    Op::IsFinite => "isfinite",
                    Op::IsNormal => "isnormal",
                    Op::SignBitSet => "signbit",
                    _ => return Ok(None),
                };
                return self.forward(name, SIGNED, source).map(Some);
            }
        };
        Ok(Some(vec![value]))
    }

    fn unary(&mut self, op: UnaryOp, operand: Value) -> Value {
        self.builder.value(ir::Op::Unary(op), &[operand], self.builder.ty(operand))
    }

    fn binary(&mut self, op: BinaryOp, source: &Instruction) -> Result<Value> {
        use BinaryOp::*;
        let [a, mut b] = self.singles(source)?;
        let ty = self.builder.ty(a);
        if source.op == Op::VectorTimesScalar && !self.builder.ty(b).is_vector() {
            b = self.builder.splat(b, ty.lanes);
        } else if matches!(op, Shl | LShr | AShr) {
            b = self.builder.resize(ZeroExtend, b, ty.scalar);
        }
        if self.builder.ty(b) != ty {
            return Err(Error::mistyped());
        }
        let decorated = |decoration| self.declarations.decorated(source.result, decoration);
        let contracts = self.declarations.contracts && !decorated(Decoration::NoContraction);
        let flags = match op {
            Add | Sub | Mul | Shl => Flags::new(
                decorated(Decoration::NoSignedWrap),
                decorated(Decoration::NoUnsignedWrap),
            ),
            FMul if contracts && self.mentions.get(&source.result) == Some(&1) => {
                self.products.insert(source.result, [a, b]);
                Flags::NONE
            }
            FAdd | FSub if contracts => return self.fused(op, source, a, b),
            _ => Flags::NONE,
        };
        Ok(self.builder.binary_with(op, flags, a, b))
    }

    /// A sum or difference, which takes in a product as clang would.
    fn fused(&mut self, op: BinaryOp, source: &Instruction, a: Value, b: Value) -> Result<Value> {
        let products = source.take::<2>()?.map(|id| self.products.get(&id).copied());
        let (mut operands, subtrahend) = match products {
            [Some([x, y]), _] => ([x, y, b], 2),
            [_, Some([x, y])] => ([x, y, a], 0),
            _ => return Ok(self.builder.binary(op, a, b)),
        };
        if op == BinaryOp::FSub {
            operands[subtrahend] = self.unary(UnaryOp::FNeg, operands[subtrahend]);
        }
        Ok(self.builder.value(ir::Op::MulAdd, &operands, self.builder.ty(a)))
    }

    /// The remainder that has the sign of the dividend. That of two constants is a constant, since
    /// `OpSpecConstantOp` may ask for it. It is exact, so computing it in `f64` rounds nothing.
    fn float_remainder(&mut self, a: Value, b: Value) -> Value {
        let (function, ty) = (&self.builder.function, self.builder.ty(a));
        let resize = |from, to, bits| match from == to {
            true => Some(bits),
            false => ir::eval::lane(&ir::Op::Convert(FloatResize, Flags::NONE), from, to, &[bits]),
        };
        let lane = |lane| {
            let number = |value| resize(ty.scalar, Scalar::F64, function.lane_bits(value, lane)?);
            let rest = libm::fmod(f64::from_bits(number(a)?), f64::from_bits(number(b)?));
            resize(Scalar::F64, ty.scalar, rest.to_bits())
        };
        let is_well_typed = ty.scalar.is_float() && ty == self.builder.ty(b);
        match is_well_typed.then(|| (0..ty.lanes).map(lane).collect::<Option<Vec<_>>>()) {
            Some(Some(lanes)) => self.builder.function.constant_lanes(ty, &lanes),
            _ => self.call("fmod", SIGNED, &[a, b], ty),
        }
    }

    /// The remainder that has the sign of the divisor.
    fn modulo(&mut self, source: &Instruction) -> Result<Value> {
        use BinaryOp::*;
        let [a, b] = self.singles(source)?;
        let (rest, add, less, differs) = match source.op {
            Op::SMod => (self.builder.binary(SRem, a, b), Add, Predicate::SLt, Predicate::Ne),
            _ => (self.float_remainder(a, b), FAdd, Predicate::FLt, Predicate::FNe),
        };
        let builder = &mut self.builder;
        let [rest_sign, divisor_sign] =
            [rest, b].map(|value| builder.compare_constant(less, value, 0));
        let opposed = builder.binary(Xor, rest_sign, divisor_sign);
        let remains = builder.compare_constant(differs, rest, 0);
        let wraps = builder.binary(And, opposed, remains);
        let wrapped = builder.binary(add, rest, b);
        let result = builder.select(wraps, wrapped, rest);
        Ok(if add == FAdd { builder.binary(CopySign, result, b) } else { result })
    }

    /// OpenCL C's `dot` stops at four lanes, so wider vectors go to it in pieces.
    fn dot(&mut self, source: &Instruction) -> Result<Value> {
        let (operands, ty) = (self.singles::<2>(source)?, self.result_type(source)?);
        let lanes = self.builder.ty(operands[0]).lanes;
        if operands.iter().any(|&operand| self.builder.ty(operand) != ty.with_lanes(lanes)) {
            return Err(Error::mistyped());
        }
        if lanes <= 4 {
            return Ok(self.call("dot", SIGNED, &operands, ty));
        }
        let pieces = (0..lanes).step_by(4).map(|start| {
            let piece = operands.map(|whole| self.builder.shuffle(whole, whole, start..start + 4));
            self.call("dot", SIGNED, &piece, ty)
        });
        let pieces: Vec<_> = pieces.collect();
        let add = |sum, &piece| self.builder.binary(BinaryOp::FAdd, sum, piece);
        Ok(pieces[1..].iter().fold(pieces[0], add))
    }

    fn integer_dot(&mut self, source: &Instruction) -> Result<Value> {
        let (signs, accumulates) = match source.op {
            Op::SDot | Op::SDotAccSat => ([SignExtend; 2], source.op != Op::SDot),
            Op::UDot | Op::UDotAccSat => ([ZeroExtend; 2], source.op != Op::UDot),
            _ => ([SignExtend, ZeroExtend], source.op != Op::SUDot),
        };
        let ty = self.result_type(source)?;
        let [a, b] = self.singles(source)?;
        let bytes = Type::I8.with_lanes(4);
        let is_word = |operand| [Type::I32, bytes].contains(&self.builder.ty(operand));
        let sum = if ty == Type::I32 && is_word(a) && is_word(b) {
            let [a, b] = [a, b].map(|operand| self.builder.convert(Bitcast, operand, ty));
            match signs {
                [SignExtend, SignExtend] => self.builder.binary(BinaryOp::SDot, a, b),
                [SignExtend, _] => self.builder.binary(BinaryOp::USDot, b, a),
                _ => self.builder.binary(BinaryOp::UDot, a, b),
            }
        } else {
            let [a, b] = [(a, signs[0]), (b, signs[1])].map(|(mut vector, extension)| {
                if self.builder.ty(vector) == Type::I32 {
                    vector = self.builder.convert(Bitcast, vector, bytes);
                }
                self.builder.resize(extension, vector, ty.scalar)
            });
            let products = self.builder.binary(BinaryOp::Mul, a, b);
            self.builder.value(ir::Op::Reduce(BinaryOp::Add), &[products], ty)
        };
        if !accumulates {
            return Ok(sum);
        }
        let [start] = self.singles(&source.skip(2))?;
        Ok(self.call("add_sat", signs[0] == SignExtend, &[sum, start], ty))
    }

    fn bit_field(&mut self, source: &Instruction) -> Result<Value> {
        let name = match source.op {
            Op::BitFieldInsert => "bitfield_insert",
            Op::BitFieldSExtract => "bitfield_extract_signed",
            _ => "bitfield_extract_unsigned",
        };
        let mut operands = self.all_parts(source.operands)?;
        for bound in operands.iter_mut().rev().take(2) {
            *bound = self.builder.resize(ZeroExtend, *bound, Scalar::I32);
        }
        Ok(self.call(name, UNSIGNED, &operands, self.result_type(source)?))
    }
}
