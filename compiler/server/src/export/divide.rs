//! Integer division. It never traps, whatever its flags promise, since it may have been moved to
//! where the promise does not hold. Vectors are divided as floats, which the CPU does lane-wide.

use ferrocl_ir::{BinaryOp, Function, Inst, Op, Scalar, Type};
use ferrocl_llvm::Val;
use llvm_sys::LLVMIntPredicate::*;
use llvm_sys::LLVMOpcode::*;

use super::function::Body;

#[derive(Clone, Copy)]
struct Division {
    ty: Type,
    is_signed: bool,
    is_remainder: bool,
}

impl Division {
    fn of(function: &Function, inst: &Inst) -> Option<Self> {
        let (is_signed, is_remainder) = match inst.op {
            Op::Binary(BinaryOp::SDiv, _) => (true, false),
            Op::Binary(BinaryOp::UDiv, _) => (false, false),
            Op::Binary(BinaryOp::SRem, _) => (true, true),
            Op::Binary(BinaryOp::URem, _) => (false, true),
            _ => return None,
        };
        Some(Self { ty: function.ty(inst.result()), is_signed, is_remainder })
    }
}

/// Whether an instruction is a division that LLVM leaves undefined for some dividend.
pub(super) fn needs_guard(function: &Function, inst: &Inst) -> bool {
    Division::of(function, inst).is_some_and(|division| {
        let is_bad =
            |&bits: &u64| bits == 0 || division.is_signed && bits == division.ty.scalar.mask();
        function.lanes(inst.args[1]).is_none_or(|lanes| lanes.iter().any(is_bad))
    })
}

impl Body<'_, '_> {
    pub(super) fn divide(&self, inst: &Inst, a: Val, b: Val) -> Val {
        let llvm = self.llvm;
        let division = Division::of(self.function, inst).expect("the instruction is a division");
        let ty = division.ty;
        if !needs_guard(self.function, inst) {
            return self.divide_natively(division, a, b);
        }
        // A guard on poison guards nothing.
        let (a, b) = (
            llvm.freeze(a),
            self.once_if_splat(ty, b, |ty, b| {
                let b = llvm.freeze(b);
                llvm.select(
                    llvm.compare(LLVMIntEQ, b, self.constant(ty, 0)),
                    self.constant(ty, 1),
                    b,
                )
            }),
        );
        match ty.scalar {
            _ if !ty.is_vector() => self.divide_without_overflow(division, a, b),
            Scalar::I64 => self.divide_long_vectors(division, a, b),
            _ => self.divide_as_floats(division, a, b),
        }
    }

    /// Computes something from each lane, or from one scalar if that is in all lanes.
    fn once_if_splat(&self, ty: Type, value: Val, each: impl Fn(Type, Val) -> Val) -> Val {
        match value.splatted() {
            Some(scalar) => self.llvm.splat(each(ty.element(), scalar), ty.lanes),
            None => each(ty, value),
        }
    }

    fn divide_natively(&self, division: Division, a: Val, b: Val) -> Val {
        let opcode = match (division.is_signed, division.is_remainder) {
            (true, false) => LLVMSDiv,
            (false, false) => LLVMUDiv,
            (true, true) => LLVMSRem,
            (false, true) => LLVMURem,
        };
        self.llvm.binary(opcode, a, b)
    }

    /// Whether a signed quotient does not fit.
    fn overflows(&self, ty: Type, a: Val, b: Val) -> Val {
        let is = |value, bits| self.llvm.compare(LLVMIntEQ, value, self.constant(ty, bits));
        self.llvm.binary(LLVMAnd, is(a, 1 << (ty.scalar.bits() - 1)), is(b, u64::MAX))
    }

    fn divide_without_overflow(&self, division: Division, a: Val, mut b: Val) -> Val {
        if division.is_signed {
            b = self.llvm.select(
                self.overflows(division.ty, a, b),
                self.constant(division.ty, 1),
                b,
            );
        }
        self.divide_natively(division, a, b)
    }

    /// Divides lanes of at most 32 bits by a divisor that is not zero.
    ///
    /// Moving the dividend half a unit away from zero puts the quotient at least `1 / 2b` from any
    /// whole number, far more than two roundings lose. So a reciprocal serves, and it can be
    /// hoisted out of the loops in which the divisor stays the same.
    fn divide_as_floats(&self, division: Division, a: Val, b: Val) -> Val {
        let (llvm, ty) = (self.llvm, division.ty);
        let floats =
            ty.with_scalar(if ty.scalar == Scalar::I32 { Scalar::F64 } else { Scalar::F32 });
        let (to_float, to_integer) =
            if division.is_signed { (LLVMSIToFP, LLVMFPToSI) } else { (LLVMUIToFP, LLVMFPToUI) };
        let x = llvm.cast(to_float, a, llvm.ty(floats));
        let mut half = self.float(floats, 0.5);
        if division.is_signed {
            half = llvm.simple("llvm.copysign", &[half, x]);
        }
        let reciprocal = self.once_if_splat(floats, b, |floats, b| {
            llvm.binary(LLVMFDiv, self.float(floats, 1.0), llvm.cast(to_float, b, llvm.ty(floats)))
        });
        let quotient = llvm.binary(LLVMFMul, llvm.binary(LLVMFAdd, x, half), reciprocal);
        let mut quotient = llvm.freeze(llvm.cast(to_integer, quotient, llvm.ty(ty)));
        if division.is_signed {
            quotient = llvm.select(self.overflows(ty, a, b), a, quotient);
        }
        if !division.is_remainder {
            return quotient;
        }
        llvm.binary(LLVMSub, a, llvm.binary(LLVMMul, quotient, b))
    }

    /// 64-bit operands are mostly ids and sizes, so the case where all fit 31 bits gets a path.
    fn divide_long_vectors(&self, division: Division, a: Val, b: Val) -> Val {
        let (llvm, ty) = (self.llvm, division.ty);
        let limit = self.constant(ty, i32::MAX as u64);
        let fits = llvm.compare(LLVMIntULE, llvm.binary(LLVMOr, a, b), limit);
        let short = || {
            let narrow = Division { ty: ty.with_scalar(Scalar::I32), is_signed: true, ..division };
            let shorten = |ty, value| llvm.cast(LLVMTrunc, value, llvm.ty(ty));
            let [x, y] = [a, b].map(|value| self.once_if_splat(narrow.ty, value, shorten));
            llvm.cast(LLVMZExt, self.divide_as_floats(narrow, x, y), llvm.ty(ty))
        };
        let all_fit = llvm.reduce("llvm.vector.reduce.and", fits);
        self.either(all_fit, short, || self.divide_without_overflow(division, a, b))
    }
}
