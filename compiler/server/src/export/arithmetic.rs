//! Instructions without effects: arithmetic, comparisons, addresses and lanes.

use ferrocl_ir::{BinaryOp, Flags, Inst, Op, Predicate, Scalar, Type, UnaryOp};
use llvm_sys::LLVMIntPredicate::*;
use llvm_sys::LLVMOpcode::*;
use llvm_sys::LLVMRealPredicate::*;

use super::Purpose;
use super::function::{Array, Body};
use crate::sys::Value;

impl Body<'_, '_> {
    pub(super) fn pure(&mut self, inst: &Inst, args: &[Value]) -> Value {
        let unit = self.unit;
        let ty = self.function.ty(inst.result());
        let operand_type = |position: usize| self.function.ty(inst.args[position]);
        match inst.op {
            Op::Unary(op) => self.unary(op, args[0]),
            Op::Binary(BinaryOp::SDiv | BinaryOp::UDiv | BinaryOp::SRem | BinaryOp::URem, _) => {
                self.divide(inst, args[0], args[1])
            }
            Op::Binary(op, flags) => self.binary(op, flags, ty, args[0], args[1]),
            Op::Fma if ty.scalar == Scalar::F16 && self.exporter.purpose == Purpose::Code => {
                self.half_fma(ty, args)
            }
            Op::Fma => unit.simple("llvm.fma", args),
            Op::Compare(predicate) => self.compare(predicate, args[0], args[1]),
            Op::Select => unit.select(args[0], args[1], args[2]),
            Op::Convert(conversion, flags) => {
                self.convert(conversion, flags, args[0], operand_type(0), ty)
            }
            Op::Offset { scale } => {
                let (base, index) = (operand_type(0), operand_type(1));
                if !base.is_vector() && index.is_vector() && index.scalar == Scalar::I32 {
                    self.arrays
                        .insert(inst.result(), Array { base: args[0], indices: args[1], scale });
                }
                self.offset(args[0], args[1], index, scale)
            }
            Op::Splat => unit.splat(args[0], ty.lanes),
            Op::Build => (0..)
                .zip(args)
                .fold(unit.ty(ty).poison(), |vector, (lane, &arg)| unit.insert(vector, arg, lane)),
            Op::Extract(lane) => self.extract(inst.args[0], args[0], lane),
            Op::Insert(lane) => unit.insert(args[0], args[1], lane),
            Op::Shuffle(ref lanes) => unit.shuffle(args[0], args[1], lanes.iter().copied()),
            Op::Reduce(op) => unit.simple(reduction(op), args),
            Op::MaskBits => {
                let bits = unit.integer_type(operand_type(0).lanes.into());
                unit.cast(LLVMZExt, unit.cast(LLVMBitCast, args[0], bits), unit.ty(ty))
            }
            Op::SlotAddress(slot) => self.slots[slot.as_u32() as usize],
            Op::Address(ref name) => self.exporter.variable(name),
            ref op => unreachable!("{op:?} in a lowered module"),
        }
    }

    fn unary(&self, op: UnaryOp, value: Value) -> Value {
        let unit = self.unit;
        let zero_is_poison = unit.scalar(Scalar::Bool, 0);
        match op {
            UnaryOp::FNeg => unit.negate_float(value),
            UnaryOp::FAbs => unit.simple("llvm.fabs", &[value]),
            UnaryOp::Sqrt => unit.simple("llvm.sqrt", &[value]),
            UnaryOp::Floor => unit.simple("llvm.floor", &[value]),
            UnaryOp::Ceil => unit.simple("llvm.ceil", &[value]),
            UnaryOp::Trunc => unit.simple("llvm.trunc", &[value]),
            UnaryOp::Rint => unit.simple("llvm.roundeven", &[value]),
            UnaryOp::Clz => unit.simple("llvm.ctlz", &[value, zero_is_poison]),
            UnaryOp::Ctz => unit.simple("llvm.cttz", &[value, zero_is_poison]),
            UnaryOp::Popcount => unit.simple("llvm.ctpop", &[value]),
        }
    }

    fn binary(&self, op: BinaryOp, flags: Flags, ty: Type, a: Value, b: Value) -> Value {
        let unit = self.unit;
        // A lane outside the mask may break a promise, and its poison would spread into masks.
        let flags = if ty.is_vector() { Flags::NONE } else { flags };
        let amount = || unit.binary(LLVMAnd, b, self.constant(ty, (ty.scalar.bits() - 1).into()));
        match op {
            BinaryOp::Add => unit.wrapping(LLVMAdd, flags, a, b),
            BinaryOp::Sub => unit.wrapping(LLVMSub, flags, a, b),
            BinaryOp::Mul => unit.wrapping(LLVMMul, flags, a, b),
            BinaryOp::Shl => unit.wrapping(LLVMShl, flags, a, amount()),
            BinaryOp::LShr => unit.binary(LLVMLShr, a, amount()),
            BinaryOp::AShr => unit.binary(LLVMAShr, a, amount()),
            BinaryOp::RotateLeft => unit.simple("llvm.fshl", &[a, a, b]),
            BinaryOp::SMulHigh => self.multiply_high(true, ty, a, b),
            BinaryOp::UMulHigh => self.multiply_high(false, ty, a, b),
            BinaryOp::And => unit.binary(LLVMAnd, a, b),
            BinaryOp::Or => unit.binary(LLVMOr, a, b),
            BinaryOp::Xor => unit.binary(LLVMXor, a, b),
            BinaryOp::SMin => unit.simple("llvm.smin", &[a, b]),
            BinaryOp::SMax => unit.simple("llvm.smax", &[a, b]),
            BinaryOp::UMin => unit.simple("llvm.umin", &[a, b]),
            BinaryOp::UMax => unit.simple("llvm.umax", &[a, b]),
            BinaryOp::FAdd => unit.binary(LLVMFAdd, a, b),
            BinaryOp::FSub => unit.binary(LLVMFSub, a, b),
            BinaryOp::FMul => unit.binary(LLVMFMul, a, b),
            BinaryOp::FDiv => unit.binary(LLVMFDiv, a, b),
            BinaryOp::CopySign => unit.simple("llvm.copysign", &[a, b]),
            BinaryOp::SDiv | BinaryOp::UDiv | BinaryOp::SRem | BinaryOp::URem => {
                unreachable!("divisions are guarded apart")
            }
        }
    }

    fn multiply_high(&self, is_signed: bool, ty: Type, a: Value, b: Value) -> Value {
        let unit = self.unit;
        if ty.is_vector() && ty.scalar == Scalar::I64 {
            return self.multiply_high_by_halves(is_signed, ty, a, b);
        }
        let wide = unit.integer_type(2 * ty.scalar.bits());
        let extend = if is_signed { LLVMSExt } else { LLVMZExt };
        let [a, b] = [a, b].map(|value| unit.cast(extend, value, wide.lanes(ty.lanes)));
        let width = unit.splat(wide.integer(ty.scalar.bits().into()), ty.lanes);
        unit.cast(LLVMTrunc, unit.binary(LLVMLShr, unit.binary(LLVMMul, a, b), width), unit.ty(ty))
    }

    /// Long multiplication on 32-bit digits, which vector units have.
    fn multiply_high_by_halves(&self, is_signed: bool, ty: Type, a: Value, b: Value) -> Value {
        let unit = self.unit;
        let low = |x| unit.binary(LLVMAnd, x, self.constant(ty, u32::MAX.into()));
        let high = |x| unit.binary(LLVMLShr, x, self.constant(ty, 32));
        let add = |x, y| unit.binary(LLVMAdd, x, y);
        let multiply = |x, y| unit.binary(LLVMMul, x, y);
        let first = add(multiply(high(a), low(b)), high(multiply(low(a), low(b))));
        let second = add(multiply(low(a), high(b)), low(first));
        let unsigned = add(add(multiply(high(a), high(b)), high(first)), high(second));
        if !is_signed {
            return unsigned;
        }
        let if_negative =
            |x, y| unit.binary(LLVMAnd, unit.binary(LLVMAShr, x, self.constant(ty, 63)), y);
        unit.binary(LLVMSub, unsigned, add(if_negative(a, b), if_negative(b, a)))
    }

    /// In doubles the product is exact, and the sum is wherever it lies near a tie between halves.
    fn half_fma(&self, ty: Type, args: &[Value]) -> Value {
        let unit = self.unit;
        let wide = ty.with_scalar(Scalar::F64);
        let [a, b, c] = [0, 1, 2].map(|position| self.resize_float(args[position], ty, wide));
        self.resize_float(unit.binary(LLVMFAdd, unit.binary(LLVMFMul, a, b), c), wide, ty)
    }

    fn compare(&self, predicate: Predicate, a: Value, b: Value) -> Value {
        let unit = self.unit;
        match predicate {
            Predicate::Eq => unit.compare(LLVMIntEQ, a, b),
            Predicate::Ne => unit.compare(LLVMIntNE, a, b),
            Predicate::SLt => unit.compare(LLVMIntSLT, a, b),
            Predicate::SLe => unit.compare(LLVMIntSLE, a, b),
            Predicate::ULt => unit.compare(LLVMIntULT, a, b),
            Predicate::ULe => unit.compare(LLVMIntULE, a, b),
            Predicate::FEq => unit.compare_floats(LLVMRealOEQ, a, b),
            Predicate::FNe => unit.compare_floats(LLVMRealUNE, a, b),
            Predicate::FLt => unit.compare_floats(LLVMRealOLT, a, b),
            Predicate::FLe => unit.compare_floats(LLVMRealOLE, a, b),
            Predicate::FUnordered => unit.compare_floats(LLVMRealUNO, a, b),
        }
    }

    /// `source` is the vector in our IR. An address is cheaper to make from a lane of its indices.
    pub(super) fn extract(&self, source: ferrocl_ir::Value, vector: Value, lane: u16) -> Value {
        match self.arrays.get(&source) {
            Some(array) => self.offset(
                array.base,
                self.unit.extract(array.indices, lane),
                Type::I32,
                array.scale,
            ),
            None => self.unit.extract(vector, lane),
        }
    }

    pub(super) fn offset(&self, base: Value, index: Value, index_type: Type, scale: i64) -> Value {
        let unit = self.unit;
        let byte = unit.ty(Type::I8);
        match u32::try_from(scale) {
            Ok(1) => unit.offset(byte, base, index),
            Ok(size) => unit.offset(byte.array(size.into()), base, index),
            Err(_) => {
                let wide = index_type.with_scalar(Scalar::I64);
                let index = unit.cast(LLVMSExt, index, unit.ty(wide));
                let bytes = unit.binary(LLVMMul, index, self.constant(wide, scale as u64));
                unit.offset(byte, base, bytes)
            }
        }
    }
}

fn reduction(op: BinaryOp) -> &'static str {
    match op {
        BinaryOp::Add => "llvm.vector.reduce.add",
        BinaryOp::And => "llvm.vector.reduce.and",
        BinaryOp::Or => "llvm.vector.reduce.or",
        BinaryOp::Xor => "llvm.vector.reduce.xor",
        BinaryOp::SMin => "llvm.vector.reduce.smin",
        BinaryOp::SMax => "llvm.vector.reduce.smax",
        BinaryOp::UMin => "llvm.vector.reduce.umin",
        BinaryOp::UMax => "llvm.vector.reduce.umax",
        _ => unreachable!("{op:?} is not a reduction"),
    }
}
