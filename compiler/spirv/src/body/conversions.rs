//! Conversions between numbers, and between numbers and addresses.

use ferrocl_idioms::spell;
use ferrocl_ir::Conversion::*;
use ferrocl_ir::{BinaryOp, Predicate, Scalar, Type, Value};
use rspirv::spirv::{Decoration, Op};

use super::library::{SIGNED, UNSIGNED, rounding_suffix};
use super::{Body, Parts};
use crate::binary::Instruction;
use crate::error::Result;

impl Body<'_> {
    pub fn conversion(&mut self, source: &Instruction) -> Result<Option<Parts>> {
        let (conversion, from_signed, to_signed) = match source.op {
            Op::ConvertFToS => (FloatToSigned, SIGNED, SIGNED),
            Op::ConvertFToU => (FloatToUnsigned, SIGNED, UNSIGNED),
            Op::ConvertSToF => (SignedToFloat, SIGNED, SIGNED),
            Op::ConvertUToF => (UnsignedToFloat, UNSIGNED, SIGNED),
            Op::FConvert => (FloatResize, SIGNED, SIGNED),
            Op::SConvert => (SignExtend, SIGNED, SIGNED),
            Op::UConvert => (ZeroExtend, UNSIGNED, UNSIGNED),
            Op::SatConvertSToU => (SignExtend, SIGNED, UNSIGNED),
            Op::SatConvertUToS => (ZeroExtend, UNSIGNED, SIGNED),
            Op::Bitcast | Op::ConvertPtrToU | Op::ConvertUToPtr => (Bitcast, UNSIGNED, UNSIGNED),
            Op::ConvertFToBF16INTEL => {
                let [float] = self.singles(source)?;
                return Ok(Some(vec![self.round_to_bfloat16(float)]));
            }
            Op::ConvertBF16ToFINTEL => {
                let [short] = self.singles(source)?;
                return Ok(Some(vec![self.widen_bfloat16(short)]));
            }
            _ => return Ok(None),
        };
        let ([operand], to) = (self.singles(source)?, self.result_type(source)?);
        let mode = self.declarations.decoration_word(source.result, Decoration::FPRoundingMode);
        let rounding = mode.map(rounding_suffix).transpose()?;
        let saturates = self.declarations.decorated(source.result, Decoration::SaturatedConversion);
        let mut by_library = |saturation: &str, rounding: &str| {
            let name = format!("convert_{}{saturation}{rounding}", spell(to, to_signed));
            self.call(&name, from_signed, &[operand], to)
        };
        let value = match (conversion, rounding) {
            (Bitcast, _) => self.reinterpret(source.op, operand, to),
            (SignExtend | ZeroExtend, _) if saturates || from_signed != to_signed => {
                by_library("_sat", "")
            }
            (SignExtend | ZeroExtend, _) => self.builder.resize(conversion, operand, to.scalar),
            (FloatToSigned | FloatToUnsigned, Some(mode)) if mode != "_rtz" => {
                by_library("_sat", mode)
            }
            (SignedToFloat | UnsignedToFloat | FloatResize, Some(mode)) if mode != "_rte" => {
                by_library("", mode)
            }
            _ => self.builder.convert(conversion, operand, to),
        };
        Ok(Some(vec![value]))
    }

    pub fn widen_bfloat16(&mut self, short: Value) -> Value {
        let bits = self.builder.resize(ZeroExtend, short, Scalar::I32);
        let bits = self.builder.binary_constant(BinaryOp::Shl, bits, 16);
        self.builder.convert(Bitcast, bits, self.builder.ty(bits).with_scalar(Scalar::F32))
    }

    /// The upper half of a `float`, rounded to nearest even. A NaN stays a NaN, and becomes quiet.
    pub fn round_to_bfloat16(&mut self, float: Value) -> Value {
        use BinaryOp::*;
        let builder = &mut self.builder;
        let bits = builder.convert(Bitcast, float, builder.ty(float).with_scalar(Scalar::I32));
        let upper = builder.binary_constant(LShr, bits, 16);
        let odd = builder.binary_constant(And, upper, 1);
        let bias = builder.binary_constant(Add, odd, 0x7fff);
        let rounded = builder.binary(Add, bits, bias);
        let rounded = builder.binary_constant(LShr, rounded, 16);
        let quiet = builder.binary_constant(Or, upper, 0x40);
        let is_nan = builder.compare(Predicate::FUnordered, float, float);
        let result = builder.select(is_nan, quiet, rounded);
        builder.resize(ZeroExtend, result, Scalar::I16)
    }

    /// A bitcast or a conversion of an address. Our pointers pair with `I64` alone.
    fn reinterpret(&mut self, op: Op, mut value: Value, to: Type) -> Value {
        let from = self.builder.ty(value);
        if from != to && from == Type::PTR {
            value = self.builder.convert(Bitcast, value, Type::I64);
        }
        if op != Op::Bitcast {
            value = self.builder.resize(
                ZeroExtend,
                value,
                if to == Type::PTR { Scalar::I64 } else { to.scalar },
            );
        } else if from != to && to == Type::PTR {
            value = self.builder.convert(Bitcast, value, Type::I64);
        }
        self.builder.convert(Bitcast, value, to)
    }
}
