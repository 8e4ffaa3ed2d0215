//! Instructions without effects: arithmetic, comparisons, addresses and lanes.

use ferrocl_ir::{BinaryOp, Flags, Inst, Op, Predicate, Scalar, Type, UnaryOp};
use ferrocl_llvm::Val;
use llvm_sys::LLVMIntPredicate::*;
use llvm_sys::LLVMOpcode::*;
use llvm_sys::LLVMRealPredicate::*;

use super::Purpose;
use super::function::{Array, Body};

impl Body<'_, '_> {
    pub(super) fn pure(&mut self, inst: &Inst, args: &[Val]) -> Val {
        let llvm = self.llvm;
        let ty = self.function.ty(inst.result());
        let operand_type = |position: usize| self.function.ty(inst.args[position]);
        match inst.op {
            Op::Unary(op) => self.unary(op, args[0]),
            Op::Binary(BinaryOp::SDiv | BinaryOp::UDiv | BinaryOp::SRem | BinaryOp::URem, _) => {
                self.divide(inst, args[0], args[1])
            }
            Op::Binary(op, _) if let Some(signs) = op.dot_signs() => {
                self.dot(signs, ty, [args[0], args[1]])
            }
            Op::Binary(op, flags) => self.binary(op, flags, ty, args[0], args[1]),
            Op::Fma
                if ty.scalar == Scalar::F16
                    && self.exporter.purpose == Purpose::Code
                    && !self.exporter.cpu.has_half_arithmetic() =>
            {
                self.half_fma(ty, args)
            }
            Op::Fma => llvm.simple("llvm.fma", args),
            Op::Compare(predicate) => self.compare(predicate, args[0], args[1]),
            Op::Select => llvm.select(args[0], args[1], args[2]),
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
            Op::Splat => llvm.splat(args[0], ty.lanes),
            Op::Build => (0..)
                .zip(args)
                .fold(llvm.ty(ty).poison(), |vector, (lane, &arg)| llvm.insert(vector, arg, lane)),
            Op::Extract(lane) => self.extract(inst.args[0], args[0], lane),
            Op::Insert(lane) => llvm.insert(args[0], args[1], lane),
            Op::Shuffle(ref lanes) => llvm.shuffle(args[0], args[1], lanes.iter().copied()),
            Op::Reduce(op) => llvm.reduce(reduction(op), args[0]),
            Op::MaskBits => {
                let bits = llvm.integer_type(operand_type(0).lanes.into());
                llvm.cast(LLVMZExt, llvm.cast(LLVMBitCast, args[0], bits), llvm.ty(ty))
            }
            Op::SlotAddress(slot) => self.slots[slot.as_u32() as usize],
            Op::Address(ref name) => self.exporter.variable(name),
            ref op => unreachable!("{op:?} in a lowered module"),
        }
    }

    fn unary(&self, op: UnaryOp, value: Val) -> Val {
        let llvm = self.llvm;
        let zero_is_poison = llvm.scalar(Scalar::Bool, 0);
        match op {
            UnaryOp::FNeg => llvm.negate_float(value),
            UnaryOp::FAbs => llvm.simple("llvm.fabs", &[value]),
            UnaryOp::Sqrt => llvm.simple("llvm.sqrt", &[value]),
            UnaryOp::Floor => llvm.simple("llvm.floor", &[value]),
            UnaryOp::Ceil => llvm.simple("llvm.ceil", &[value]),
            UnaryOp::Trunc => llvm.simple("llvm.trunc", &[value]),
            UnaryOp::Rint => llvm.simple("llvm.roundeven", &[value]),
            UnaryOp::Clz => llvm.simple("llvm.ctlz", &[value, zero_is_poison]),
            UnaryOp::Ctz => llvm.simple("llvm.cttz", &[value, zero_is_poison]),
            UnaryOp::Popcount => llvm.simple("llvm.ctpop", &[value]),
        }
    }

    fn binary(&self, op: BinaryOp, flags: Flags, ty: Type, a: Val, b: Val) -> Val {
        let llvm = self.llvm;
        // A lane outside the mask may break a promise, and its poison would spread into masks.
        let flags = if ty.is_vector() { Flags::NONE } else { flags };
        let amount = || llvm.binary(LLVMAnd, b, self.constant(ty, (ty.scalar.bits() - 1).into()));
        match op {
            BinaryOp::Add => llvm.wrapping(LLVMAdd, flags, a, b),
            BinaryOp::Sub => llvm.wrapping(LLVMSub, flags, a, b),
            BinaryOp::Mul => llvm.wrapping(LLVMMul, flags, a, b),
            BinaryOp::Shl => llvm.wrapping(LLVMShl, flags, a, amount()),
            BinaryOp::LShr => llvm.binary(LLVMLShr, a, amount()),
            BinaryOp::AShr => llvm.binary(LLVMAShr, a, amount()),
            BinaryOp::RotateLeft => llvm.simple("llvm.fshl", &[a, a, b]),
            BinaryOp::SMulHigh => self.multiply_high(true, ty, a, b),
            BinaryOp::UMulHigh => self.multiply_high(false, ty, a, b),
            BinaryOp::And => llvm.binary(LLVMAnd, a, b),
            BinaryOp::Or => llvm.binary(LLVMOr, a, b),
            BinaryOp::Xor => llvm.binary(LLVMXor, a, b),
            BinaryOp::SMin => llvm.simple("llvm.smin", &[a, b]),
            BinaryOp::SMax => llvm.simple("llvm.smax", &[a, b]),
            BinaryOp::UMin => llvm.simple("llvm.umin", &[a, b]),
            BinaryOp::UMax => llvm.simple("llvm.umax", &[a, b]),
            BinaryOp::FAdd => llvm.binary(LLVMFAdd, a, b),
            BinaryOp::FSub => llvm.binary(LLVMFSub, a, b),
            BinaryOp::FMul => llvm.binary(LLVMFMul, a, b),
            BinaryOp::FDiv => llvm.binary(LLVMFDiv, a, b),
            BinaryOp::CopySign => llvm.simple("llvm.copysign", &[a, b]),
            _ => unreachable!("{op:?} is exported apart"),
        }
    }

    fn multiply_high(&self, is_signed: bool, ty: Type, a: Val, b: Val) -> Val {
        let llvm = self.llvm;
        if ty.is_vector() && ty.scalar == Scalar::I64 {
            return self.multiply_high_by_halves(is_signed, ty, a, b);
        }
        let wide = llvm.integer_type(2 * ty.scalar.bits());
        let extend = if is_signed { LLVMSExt } else { LLVMZExt };
        let [a, b] = [a, b].map(|value| llvm.cast(extend, value, wide.lanes(ty.lanes)));
        let width = llvm.splat(wide.integer(ty.scalar.bits().into()), ty.lanes);
        llvm.cast(LLVMTrunc, llvm.binary(LLVMLShr, llvm.binary(LLVMMul, a, b), width), llvm.ty(ty))
    }

    /// Long multiplication on 32-bit digits, which vector units have.
    fn multiply_high_by_halves(&self, is_signed: bool, ty: Type, a: Val, b: Val) -> Val {
        let llvm = self.llvm;
        let low = |x| llvm.binary(LLVMAnd, x, self.constant(ty, u32::MAX.into()));
        let high = |x| llvm.binary(LLVMLShr, x, self.constant(ty, 32));
        let add = |x, y| llvm.binary(LLVMAdd, x, y);
        let multiply = |x, y| llvm.binary(LLVMMul, x, y);
        let first = add(multiply(high(a), low(b)), high(multiply(low(a), low(b))));
        let second = add(multiply(low(a), high(b)), low(first));
        let unsigned = add(add(multiply(high(a), high(b)), high(first)), high(second));
        if !is_signed {
            return unsigned;
        }
        let if_negative =
            |x, y| llvm.binary(LLVMAnd, llvm.binary(LLVMAShr, x, self.constant(ty, 63)), y);
        llvm.binary(LLVMSub, unsigned, add(if_negative(a, b), if_negative(b, a)))
    }

    /// In doubles the product is exact, and the sum is wherever it lies near a tie between halves.
    fn half_fma(&self, ty: Type, args: &[Val]) -> Val {
        let llvm = self.llvm;
        let wide = ty.with_scalar(Scalar::F64);
        let [a, b, c] = [0, 1, 2].map(|position| self.resize_float(args[position], ty, wide));
        self.resize_float(llvm.binary(LLVMFAdd, llvm.binary(LLVMFMul, a, b), c), wide, ty)
    }

    fn compare(&self, predicate: Predicate, a: Val, b: Val) -> Val {
        let llvm = self.llvm;
        match predicate {
            Predicate::Eq => llvm.compare(LLVMIntEQ, a, b),
            Predicate::Ne => llvm.compare(LLVMIntNE, a, b),
            Predicate::SLt => llvm.compare(LLVMIntSLT, a, b),
            Predicate::SLe => llvm.compare(LLVMIntSLE, a, b),
            Predicate::ULt => llvm.compare(LLVMIntULT, a, b),
            Predicate::ULe => llvm.compare(LLVMIntULE, a, b),
            Predicate::FEq => llvm.compare_floats(LLVMRealOEQ, a, b),
            Predicate::FNe => llvm.compare_floats(LLVMRealUNE, a, b),
            Predicate::FLt => llvm.compare_floats(LLVMRealOLT, a, b),
            Predicate::FLe => llvm.compare_floats(LLVMRealOLE, a, b),
            Predicate::FUnordered => llvm.compare_floats(LLVMRealUNO, a, b),
        }
    }

    /// `source` is the vector in our IR. An address is cheaper to make from a lane of its indices.
    pub(super) fn extract(&self, source: ferrocl_ir::Value, vector: Val, lane: u16) -> Val {
        match self.arrays.get(&source) {
            Some(array) => self.offset(
                array.base,
                self.llvm.extract(array.indices, lane),
                Type::I32,
                array.scale,
            ),
            None => self.llvm.extract(vector, lane),
        }
    }

    pub(super) fn offset(&self, base: Val, index: Val, index_type: Type, scale: i64) -> Val {
        let llvm = self.llvm;
        let byte = llvm.ty(Type::I8);
        match u32::try_from(scale) {
            Ok(1) => llvm.offset(byte, base, index),
            Ok(size) => llvm.offset(byte.array(size.into()), base, index),
            Err(_) => {
                let wide = index_type.with_scalar(Scalar::I64);
                let index = llvm.cast(LLVMSExt, index, llvm.ty(wide));
                let bytes = llvm.binary(LLVMMul, index, self.constant(wide, scale as u64));
                llvm.offset(byte, base, bytes)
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
