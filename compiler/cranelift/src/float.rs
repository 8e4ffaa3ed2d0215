//! Operations on floats.
//!
//! Halves are computed as floats and rounded again. A float has more than twice their precision,
//! so that gives the result of one rounding for everything but a fused multiply-add.

use cranelift_codegen::ir::condcodes::FloatCC;
use cranelift_codegen::ir::{InstBuilder, MemFlagsData, Value, types};
use ferrocl_ir::{BinaryOp, Scalar, UnaryOp};
use ferrocl_loader::libcall;

use crate::function::{Translator, clif_type};

const HALF_SIGN: i64 = 0x8000;
const HALF_MAGNITUDE: i64 = HALF_SIGN - 1;

/// The type that arithmetic is done in.
fn working(scalar: Scalar) -> Scalar {
    scalar.max(Scalar::F32)
}

impl Translator<'_> {
    pub fn float_unary(&mut self, op: UnaryOp, scalar: Scalar, a: Value) -> Value {
        match (op, scalar) {
            (UnaryOp::FNeg, Scalar::F16) => return self.builder.ins().bxor_imm_u(a, HALF_SIGN),
            (UnaryOp::FAbs, Scalar::F16) => {
                return self.builder.ins().band_imm_u(a, HALF_MAGNITUDE);
            }
            _ => {}
        }
        let a = self.resize_float(a, scalar, working(scalar));
        let ins = self.builder.ins();
        let result = match op {
            UnaryOp::FNeg => ins.fneg(a),
            UnaryOp::FAbs => ins.fabs(a),
            UnaryOp::Sqrt => ins.sqrt(a),
            UnaryOp::Floor => ins.floor(a),
            UnaryOp::Ceil => ins.ceil(a),
            UnaryOp::Trunc => ins.trunc(a),
            UnaryOp::Rint => ins.nearest(a),
            _ => unreachable!("{op:?} on a float"),
        };
        self.resize_float(result, working(scalar), scalar)
    }

    pub fn float_binary(&mut self, op: BinaryOp, scalar: Scalar, a: Value, b: Value) -> Value {
        if (op, scalar) == (BinaryOp::CopySign, Scalar::F16) {
            let sign = self.builder.ins().iconst(types::I16, HALF_SIGN);
            return self.builder.ins().bitselect(sign, b, a);
        }
        let [a, b] = [a, b].map(|value| self.resize_float(value, scalar, working(scalar)));
        let ins = self.builder.ins();
        let result = match op {
            BinaryOp::FAdd => ins.fadd(a, b),
            BinaryOp::FSub => ins.fsub(a, b),
            BinaryOp::FMul => ins.fmul(a, b),
            BinaryOp::FDiv => ins.fdiv(a, b),
            BinaryOp::CopySign => ins.fcopysign(a, b),
            _ => unreachable!("{op:?} on floats"),
        };
        self.resize_float(result, working(scalar), scalar)
    }

    pub fn fma(&mut self, scalar: Scalar, args: [Value; 3]) -> Value {
        match scalar {
            // In doubles the product is exact, and the sum is wherever it lies near a tie.
            Scalar::F16 => {
                let [a, b, c] = args.map(|value| self.resize_float(value, scalar, Scalar::F64));
                let product = self.builder.ins().fmul(a, b);
                let sum = self.builder.ins().fadd(product, c);
                self.resize_float(sum, Scalar::F64, scalar)
            }
            _ if self.scope.has_fma => self.builder.ins().fma(args[0], args[1], args[2]),
            Scalar::F32 => self.libcall(libcall::FMA_F32, &args, types::F32),
            _ => self.libcall(libcall::FMA_F64, &args, types::F64),
        }
    }

    pub fn compare_floats(
        &mut self,
        condition: FloatCC,
        scalar: Scalar,
        a: Value,
        b: Value,
    ) -> Value {
        let [a, b] = [a, b].map(|value| self.resize_float(value, scalar, working(scalar)));
        self.builder.ins().fcmp(condition, a, b)
    }

    pub fn resize_float(&mut self, value: Value, from: Scalar, to: Scalar) -> Value {
        match (from, to) {
            _ if from == to => value,
            (Scalar::F16, _) => {
                let word = self.builder.ins().uextend(types::I32, value);
                let register = self.builder.ins().bitcast(types::F32, MemFlagsData::new(), word);
                let float = self.libcall(libcall::HALF_TO_F32, &[register], types::F32);
                self.resize_float(float, Scalar::F32, to)
            }
            (_, Scalar::F16) => {
                let name =
                    if from == Scalar::F32 { libcall::F32_TO_HALF } else { libcall::F64_TO_HALF };
                let register = self.libcall(name, &[value], types::F32);
                let word = self.builder.ins().bitcast(types::I32, MemFlagsData::new(), register);
                self.builder.ins().ireduce(types::I16, word)
            }
            (_, Scalar::F32) => self.builder.ins().fdemote(types::F32, value),
            _ => self.builder.ins().fpromote(types::F64, value),
        }
    }

    pub fn float_to_integer(
        &mut self,
        is_signed: bool,
        value: Value,
        from: Scalar,
        to: Scalar,
    ) -> Value {
        let value = self.resize_float(value, from, working(from));
        match to {
            Scalar::I8 | Scalar::I16 => {
                let highest = to.mask() >> u32::from(is_signed);
                let lowest = self.constant(Scalar::I32, if is_signed { !highest } else { 0 });
                let highest = self.constant(Scalar::I32, highest);
                let wide = self.builder.ins().fcvt_to_sint_sat(types::I32, value);
                let raised = self.builder.ins().smax(wide, lowest);
                let clamped = self.builder.ins().smin(raised, highest);
                self.builder.ins().ireduce(clif_type(to), clamped)
            }
            _ if is_signed => self.builder.ins().fcvt_to_sint_sat(clif_type(to), value),
            _ => self.builder.ins().fcvt_to_uint_sat(clif_type(to), value),
        }
    }

    /// An integer that a float must round is far beyond the largest half.
    pub fn integer_to_float(
        &mut self,
        is_signed: bool,
        value: Value,
        from: Scalar,
        to: Scalar,
    ) -> Value {
        let (wide, ty) = (self.resize(is_signed, value, from, Scalar::I64), clif_type(working(to)));
        let float = if is_signed || from != Scalar::I64 {
            self.builder.ins().fcvt_from_sint(ty, wide)
        } else {
            self.builder.ins().fcvt_from_uint(ty, wide)
        };
        self.resize_float(float, working(to), to)
    }
}
