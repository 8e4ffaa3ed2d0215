//! Conversions, and the reinterpretation of bits.

use ferrocl_ir::Conversion::*;
use ferrocl_ir::{BinaryOp, Flags, Op, Scalar, Type, Value};
use ferrocl_llvm::Val;
use llvm_sys::LLVMOpcode::{self, *};
use smallvec::smallvec;

use super::body::Body;
use super::types::{Parts, Plain, container, low_bits};
use super::{Result, arithmetic};

impl Body<'_> {
    pub fn cast(&mut self, opcode: LLVMOpcode, source: Val) -> Result<Parts> {
        let operand = source.operand(0);
        let (from, to) = (Plain::of(operand.ty())?, Plain::of(source.ty())?);
        let parts = self.parts(operand)?;
        let value = match opcode {
            LLVMTrunc | LLVMZExt | LLVMSExt => {
                // Where either extension is right, take the one that the operand's promise suits.
                let either = opcode == LLVMZExt && source.is_non_negative() && from.is_native();
                let signed = either && !arithmetic::flags(operand).no_unsigned_wrap;
                return Ok(self.resize(&parts, from.bits, to.bits, signed || opcode == LLVMSExt));
            }
            LLVMPtrToInt | LLVMPtrToAddr => {
                let address = self.as_bits(parts[0]);
                return Ok(self.resize(&[address], 64, to.bits, false));
            }
            LLVMIntToPtr => {
                let address = self.resize(&parts, from.bits, 64, false)[0];
                self.builder.convert(Bitcast, address, to.ty)
            }
            LLVMFPTrunc | LLVMFPExt => self.builder.convert(FloatResize, parts[0], to.ty),
            LLVMFPToSI => return self.float_to_integer(source, true, Flags::NO_SIGNED_WRAP),
            LLVMFPToUI => return self.float_to_integer(source, false, Flags::NONE),
            LLVMSIToFP | LLVMUIToFP if from.is_wide() => {
                self.wide_to_float(source, opcode == LLVMSIToFP)?
            }
            LLVMSIToFP | LLVMUIToFP => {
                // Signed conversions are the cheap ones.
                let signed = opcode == LLVMSIToFP || source.is_non_negative();
                let number = self.single(operand)?;
                let number = self.as_extended(number, from.bits, signed);
                let conversion = if signed { SignedToFloat } else { UnsignedToFloat };
                self.builder.convert(conversion, number, to.ty)
            }
            _ if from.is_native() && to.is_native() => {
                self.builder.convert(Bitcast, parts[0], to.ty)
            }
            _ => {
                let words = self.pack(&parts, from);
                return Ok(self.unpack(&words, to));
            }
        };
        Ok(smallvec![value])
    }

    /// Converts the first operand to the instruction's type, saturating unless `flags` excuse it.
    pub fn float_to_integer(&mut self, source: Val, signed: bool, flags: Flags) -> Result<Parts> {
        let to = Plain::of(source.ty())?;
        if to.is_wide() {
            return self.float_to_wide(source, signed);
        }
        let [number] = self.singles(source)?;
        let conversion = if signed { FloatToSigned } else { FloatToUnsigned };
        let ty = to.ty.with_scalar(container(to.bits.max(8)));
        let mut value = self.builder.value(Op::Convert(conversion, flags), &[number], ty);
        if !to.is_native() {
            let largest = low_bits(to.bits) >> u32::from(signed);
            if signed {
                value = self.builder.binary_constant(BinaryOp::SMax, value, !largest);
            }
            let minimum = if signed { BinaryOp::SMin } else { BinaryOp::UMin };
            value = self.builder.binary_constant(minimum, value, largest);
        }
        Ok(smallvec![self.wrap(value, to.bits)])
    }

    /// Floats and pointers as integers of their size.
    pub fn as_bits(&mut self, value: Value) -> Value {
        let ty = self.builder.ty(value);
        self.builder.convert(Bitcast, value, ty.with_scalar(container(ty.scalar.bits())))
    }

    /// The bits of a value as `I64` words: lanes lie side by side, and the rest is zero.
    pub fn pack(&mut self, parts: &[Value], from: Plain) -> Parts {
        let (count, lanes) = (from.total_bits().div_ceil(64) as u16, from.ty.lanes);
        if from.is_wide() {
            return parts.into();
        }
        if from.bits == 1 && (2..=64).contains(&lanes) {
            return self.builder.inst(Op::MaskBits, parts, &[Type::I64]);
        }
        let value = self.as_bits(parts[0]);
        if from.is_native() && from.total_bits().is_multiple_of(64) {
            let words = self.builder.convert(Bitcast, value, Type::I64.with_lanes(count));
            return (0..count).map(|word| self.builder.extract(words, word)).collect();
        }
        let mut words = Parts::new();
        for lane in 0..lanes {
            let start = u32::from(lane) * from.bits % 64;
            let bits = self.builder.extract(value, lane);
            let bits = self.builder.resize(ZeroExtend, bits, Scalar::I64);
            self.deposit(&mut words, bits, start);
            if start + from.bits > 64 {
                words.push(self.shift(BinaryOp::LShr, bits, 64 - start));
            }
        }
        words
    }

    /// Adds bits to the last word from bit `start` on, or as a new word if that is 0.
    pub fn deposit(&mut self, words: &mut Parts, bits: Value, start: u32) {
        let bits = self.shift(BinaryOp::Shl, bits, start);
        match words.last_mut().filter(|_| start > 0) {
            Some(last) => *last = self.builder.binary(BinaryOp::Or, *last, bits),
            None => words.push(bits),
        }
    }

    /// The reverse of `pack`. Spare bits are ignored.
    pub fn unpack(&mut self, words: &[Value], to: Plain) -> Parts {
        if to.is_wide() {
            return self.wrap_words(words, to.bits);
        }
        let bits = if to.is_native() && to.total_bits().is_multiple_of(64) {
            self.builder.build(words)
        } else {
            let lanes = (0..u32::from(to.ty.lanes)).map(|lane| {
                let (word, start) = ((lane * to.bits / 64) as usize, lane * to.bits % 64);
                let mut bits = self.shift(BinaryOp::LShr, words[word], start);
                if start + to.bits > 64 {
                    let high = self.shift(BinaryOp::Shl, words[word + 1], 64 - start);
                    bits = self.builder.binary(BinaryOp::Or, bits, high);
                }
                self.wrap(bits, to.bits)
            });
            let lanes: Vec<_> = lanes.collect();
            self.builder.build(&lanes)
        };
        smallvec![self.builder.convert(Bitcast, bits, to.ty)]
    }
}
