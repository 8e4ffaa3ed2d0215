//! Operations on integers and addresses, comparisons, and the choice among conversions.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::{InstBuilder, MemFlagsData, Value, types};
use ferrocl_ir::{BinaryOp, Conversion, Inst, Predicate, Scalar, UnaryOp};

use crate::function::{Translator, clif_type};

impl Translator<'_> {
    pub fn integer_unary(&mut self, op: UnaryOp, a: Value) -> Value {
        match op {
            UnaryOp::Clz => self.builder.ins().clz(a),
            UnaryOp::Ctz => self.builder.ins().ctz(a),
            UnaryOp::Popcount => self.builder.ins().popcnt(a),
            _ => unreachable!("{op:?} on an integer"),
        }
    }

    fn dot(&mut self, operands: [Value; 2], signs: [bool; 2]) -> Value {
        let zero = self.constant(Scalar::I32, 0);
        [0, 8, 16, 24].into_iter().fold(zero, |sum, shift| {
            let [a, b] = [0, 1].map(|at| {
                let lowered = self.builder.ins().ushr_imm_u(operands[at], shift);
                let byte = self.builder.ins().ireduce(types::I8, lowered);
                self.resize(signs[at], byte, Scalar::I8, Scalar::I32)
            });
            let product = self.builder.ins().imul(a, b);
            self.builder.ins().iadd(sum, product)
        })
    }

    pub fn integer_binary(&mut self, op: BinaryOp, inst: &Inst, a: Value, b: Value) -> Value {
        if let Some(signs) = op.dot_signs() {
            return self.dot([a, b], signs);
        }
        let b = match op {
            BinaryOp::SDiv | BinaryOp::SRem => self.safe_divisor(true, inst, a, b),
            BinaryOp::UDiv | BinaryOp::URem => self.safe_divisor(false, inst, a, b),
            _ => b,
        };
        let ins = self.builder.ins();
        match op {
            BinaryOp::Add => ins.iadd(a, b),
            BinaryOp::Sub => ins.isub(a, b),
            BinaryOp::Mul => ins.imul(a, b),
            BinaryOp::SMulHigh => ins.smulhi(a, b),
            BinaryOp::UMulHigh => ins.umulhi(a, b),
            BinaryOp::SDiv => ins.sdiv(a, b),
            BinaryOp::UDiv => ins.udiv(a, b),
            BinaryOp::SRem => ins.srem(a, b),
            BinaryOp::URem => ins.urem(a, b),
            BinaryOp::And => ins.band(a, b),
            BinaryOp::Or => ins.bor(a, b),
            BinaryOp::Xor => ins.bxor(a, b),
            BinaryOp::Shl => ins.ishl(a, b),
            BinaryOp::LShr => ins.ushr(a, b),
            BinaryOp::AShr => ins.sshr(a, b),
            BinaryOp::RotateLeft => ins.rotl(a, b),
            BinaryOp::SMin => ins.smin(a, b),
            BinaryOp::SMax => ins.smax(a, b),
            BinaryOp::UMin => ins.umin(a, b),
            BinaryOp::UMax => ins.umax(a, b),
            _ => unreachable!("{op:?} on integers"),
        }
    }

    /// The divisor, or 1 where the division would trap. Flags are not trusted: the division may
    /// have been moved to where their promise does not hold.
    fn safe_divisor(&mut self, is_signed: bool, inst: &Inst, a: Value, b: Value) -> Value {
        let scalar = self.scalar(inst.result());
        if self.function.signed(inst.args[1]).is_some_and(|divisor| !matches!(divisor, 0 | -1)) {
            return b;
        }
        let mut traps = self.equals(scalar, b, 0);
        if is_signed {
            let is_lowest = self.equals(scalar, a, 1 << (scalar.bits() - 1));
            let negates = self.equals(scalar, b, u64::MAX);
            let overflows = self.builder.ins().band(is_lowest, negates);
            traps = self.builder.ins().bor(traps, overflows);
        }
        let one = self.constant(scalar, 1);
        self.builder.ins().select(traps, one, b)
    }

    fn equals(&mut self, scalar: Scalar, value: Value, bits: u64) -> Value {
        let constant = self.constant(scalar, bits);
        self.builder.ins().icmp(IntCC::Equal, value, constant)
    }

    pub fn compare(&mut self, predicate: Predicate, scalar: Scalar, a: Value, b: Value) -> Value {
        let condition = match predicate {
            Predicate::Eq => IntCC::Equal,
            Predicate::Ne => IntCC::NotEqual,
            Predicate::SLt => IntCC::SignedLessThan,
            Predicate::SLe => IntCC::SignedLessThanOrEqual,
            Predicate::ULt => IntCC::UnsignedLessThan,
            Predicate::ULe => IntCC::UnsignedLessThanOrEqual,
            Predicate::FEq => return self.compare_floats(FloatCC::Equal, scalar, a, b),
            Predicate::FNe => return self.compare_floats(FloatCC::NotEqual, scalar, a, b),
            Predicate::FLt => return self.compare_floats(FloatCC::LessThan, scalar, a, b),
            Predicate::FLe => return self.compare_floats(FloatCC::LessThanOrEqual, scalar, a, b),
            Predicate::FUnordered => return self.compare_floats(FloatCC::Unordered, scalar, a, b),
        };
        self.builder.ins().icmp(condition, a, b)
    }

    pub fn convert(
        &mut self,
        conversion: Conversion,
        value: Value,
        from: Scalar,
        to: Scalar,
    ) -> Value {
        match conversion {
            Conversion::Truncate | Conversion::ZeroExtend => self.resize(false, value, from, to),
            Conversion::SignExtend => self.resize(true, value, from, to),
            Conversion::FloatResize => self.resize_float(value, from, to),
            Conversion::FloatToSigned => self.float_to_integer(true, value, from, to),
            Conversion::FloatToUnsigned => self.float_to_integer(false, value, from, to),
            Conversion::SignedToFloat => self.integer_to_float(true, value, from, to),
            Conversion::UnsignedToFloat => self.integer_to_float(false, value, from, to),
            Conversion::Bitcast if clif_type(from) == clif_type(to) => value,
            Conversion::Bitcast => {
                self.builder.ins().bitcast(clif_type(to), MemFlagsData::new(), value)
            }
        }
    }

    /// Truncates or extends an integer or `Bool`.
    pub fn resize(&mut self, is_signed: bool, mut value: Value, from: Scalar, to: Scalar) -> Value {
        if is_signed && from == Scalar::Bool {
            value = self.builder.ins().ineg(value);
        }
        let (ins, ty) = (self.builder.ins(), clif_type(to));
        match to.bytes().cmp(&from.bytes()) {
            std::cmp::Ordering::Less => ins.ireduce(ty, value),
            std::cmp::Ordering::Equal => value,
            std::cmp::Ordering::Greater if is_signed => ins.sextend(ty, value),
            std::cmp::Ordering::Greater => ins.uextend(ty, value),
        }
    }

    /// `source` is the index in our IR. The shapes are those that fold into an address.
    pub fn offset(
        &mut self,
        base: Value,
        index: Value,
        source: ferrocl_ir::Value,
        scale: i64,
    ) -> Value {
        let bytes = if let Some(index) = self.function.signed(source) {
            self.builder.ins().iconst(types::I64, index.wrapping_mul(scale))
        } else {
            let index = self.resize(true, index, self.scalar(source), Scalar::I64);
            match scale {
                1 => index,
                2.. if scale.count_ones() == 1 => {
                    self.builder.ins().ishl_imm_u(index, i64::from(scale.ilog2()))
                }
                _ => self.builder.ins().imul_imm_s(index, scale),
            }
        };
        self.builder.ins().iadd(base, bytes)
    }
}
