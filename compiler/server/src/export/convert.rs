//! Conversions, in forms that stay vectors in LLVM's back end.

use ferrocl_ir::{Conversion, Flags, Scalar, Type};
use ferrocl_llvm::Val;
use llvm_sys::LLVMOpcode::*;
use llvm_sys::LLVMRealPredicate::*;

use super::Purpose;
use super::function::Body;

impl Body<'_, '_> {
    pub(super) fn convert(
        &self,
        conversion: Conversion,
        flags: Flags,
        value: Val,
        from: Type,
        to: Type,
    ) -> Val {
        let opcode = match conversion {
            Conversion::Truncate => LLVMTrunc,
            Conversion::ZeroExtend => LLVMZExt,
            Conversion::SignExtend => LLVMSExt,
            Conversion::FloatResize => return self.resize_float(value, from, to),
            Conversion::FloatToSigned => {
                return self.float_to_integer(true, flags.no_signed_wrap, value, from, to);
            }
            Conversion::FloatToUnsigned => {
                return self.float_to_integer(false, flags.no_unsigned_wrap, value, from, to);
            }
            Conversion::SignedToFloat => LLVMSIToFP,
            Conversion::UnsignedToFloat => LLVMUIToFP,
            Conversion::Bitcast if from == to => return value,
            Conversion::Bitcast if from.scalar == Scalar::Ptr => LLVMPtrToInt,
            Conversion::Bitcast if to.scalar == Scalar::Ptr => LLVMIntToPtr,
            Conversion::Bitcast => LLVMBitCast,
        };
        self.llvm.cast(opcode, value, self.llvm.ty(to))
    }

    /// A constant of a float or double type, which must hold the number exactly.
    pub(super) fn float(&self, ty: Type, number: f64) -> Val {
        let is_double = ty.scalar == Scalar::F64;
        self.constant(
            ty,
            if is_double { number.to_bits() } else { (number as f32).to_bits().into() },
        )
    }

    pub(super) fn resize_float(&self, value: Val, from: Type, to: Type) -> Val {
        let llvm = self.llvm;
        match (from.scalar, to.scalar) {
            (Scalar::F64, Scalar::F16) if self.exporter.purpose == Purpose::Code => {
                llvm.cast(LLVMFPTrunc, self.round_to_odd(value, from), llvm.ty(to))
            }
            (from, narrow) if narrow < from => llvm.cast(LLVMFPTrunc, value, llvm.ty(to)),
            _ => llvm.cast(LLVMFPExt, value, llvm.ty(to)),
        }
    }

    /// A double as a float whose last bit is set if any were lost, so that it rounds to the same
    /// half. Floats that are subnormal or infinite are so far out that their rounding is harmless.
    fn round_to_odd(&self, value: Val, ty: Type) -> Val {
        const LOST: u64 = (1 << (f64::MANTISSA_DIGITS - f32::MANTISSA_DIGITS)) - 1;
        let llvm = self.llvm;
        let words = ty.with_scalar(Scalar::I64);
        let (bits, lost) =
            (llvm.cast(LLVMBitCast, value, llvm.ty(words)), self.constant(words, LOST));
        let carry = llvm.binary(LLVMAdd, llvm.binary(LLVMAnd, bits, lost), lost);
        let odd =
            llvm.binary(LLVMAnd, llvm.binary(LLVMOr, bits, carry), self.constant(words, !LOST));
        let odd = llvm.cast(LLVMBitCast, odd, llvm.ty(ty));
        llvm.cast(LLVMFPTrunc, odd, llvm.ty(ty.with_scalar(Scalar::F32)))
    }

    /// LLVM's own saturating conversions go one lane at a time.
    fn float_to_integer(
        &self,
        is_signed: bool,
        is_in_range: bool,
        value: Val,
        from: Type,
        to: Type,
    ) -> Val {
        let llvm = self.llvm;
        if from.scalar == Scalar::F16 {
            let wide = from.with_scalar(Scalar::F32);
            let value = self.resize_float(value, from, wide);
            return self.float_to_integer(is_signed, is_in_range, value, wide, to);
        }
        let opcode = if is_signed { LLVMFPToSI } else { LLVMFPToUI };
        if is_in_range {
            return llvm.freeze(llvm.cast(opcode, value, llvm.ty(to)));
        }
        let digits = to.scalar.bits() - u32::from(is_signed);
        let beyond = 2f64.powi(digits as i32);
        let lowest = self.float(from, if is_signed { -beyond } else { 0.0 });
        // This is the shape of the CPU's maximum, and takes a NaN to the lowest number.
        let raised = llvm.select(llvm.compare_floats(LLVMRealOGT, value, lowest), value, lowest);
        let precision =
            if from.scalar == Scalar::F64 { f64::MANTISSA_DIGITS } else { f32::MANTISSA_DIGITS };
        let saturated = if digits <= precision {
            let highest = self.float(from, beyond - 1.0);
            let fits = llvm.compare_floats(LLVMRealOLT, raised, highest);
            llvm.cast(opcode, llvm.select(fits, raised, highest), llvm.ty(to))
        } else {
            let overflows = llvm.compare_floats(LLVMRealOGE, value, self.float(from, beyond));
            let highest = self.constant(to, u64::MAX >> (64 - digits));
            llvm.select(overflows, highest, llvm.freeze(llvm.cast(opcode, raised, llvm.ty(to))))
        };
        if !is_signed {
            return saturated;
        }
        llvm.select(llvm.compare_floats(LLVMRealORD, value, value), saturated, llvm.ty(to).zero())
    }
}
