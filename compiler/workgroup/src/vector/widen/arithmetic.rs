//! Widens the instructions that have no effect.

use ferrocl_ir::{BinaryOp, Conversion, Flags, Inst, Op, Predicate, Scalar, Value};

use super::{Form, Widener};
use crate::vector::shape::Certainty;

impl Widener<'_> {
    pub(super) fn arithmetic(&mut self, inst: &Inst) {
        let shape = self.shape(inst.result());
        // Lane 0 may be outside the mask, where the source promises nothing.
        let keeps_promises = self.mask.is_none() || shape.is_uniform();
        let mut form = Form::default();
        for row in 0..self.rows_of(shape) {
            if shape.has_scalar() {
                let args: Vec<Value> = inst.args.iter().map(|&arg| self.scalar(arg, row)).collect();
                form.scalars.push(self.scalar_op(inst, &args, keeps_promises));
            }
            if !shape.is_exact() {
                form.vectors.push(self.vector_op(inst, row));
            }
        }
        self.forms[inst.result()] = form;
    }

    /// The instruction for one lane.
    pub(super) fn scalar_op(&mut self, inst: &Inst, args: &[Value], keeps_promises: bool) -> Value {
        if let Op::Offset { scale } = inst.op
            && self.shape(inst.args[1]).certainty == Certainty::Low32
        {
            // From the low bits alone, the pointer is in step with every lane that has a valid one.
            let index = self.builder.resize(Conversion::Truncate, args[1], Scalar::I32);
            return self.builder.offset(args[0], index, scale);
        }
        let op = if keeps_promises { inst.op.clone() } else { without_promises(&inst.op) };
        self.builder.value(op, args, self.source.ty(inst.result()))
    }

    fn vector_op(&mut self, inst: &Inst, row: usize) -> Value {
        let ty = self.wide(self.source.ty(inst.result()).scalar);
        let mut args = Vec::new();
        let all_flat = inst.args.iter().all(|&arg| self.shape(arg).is_flat());
        for (position, &arg) in inst.args.iter().enumerate() {
            let takes_scalar =
                matches!((&inst.op, position), (Op::Offset { .. }, _) | (Op::Select, 0));
            let is_scalar = takes_scalar && self.shape(arg).is_flat() && !all_flat;
            args.push(if is_scalar { self.scalar(arg, row) } else { self.vector(arg, row) });
        }
        match inst.op {
            Op::Binary(
                op @ (BinaryOp::SDiv | BinaryOp::UDiv | BinaryOp::SRem | BinaryOp::URem),
                _,
            ) if !self.source.is_constant(inst.args[1]) => self.divide(op, args[0], args[1]),
            // A lane outside the mask gets an unspecified number, which does no harm.
            Op::Convert(..) => self.builder.value(inst.op.clone(), &args, ty),
            _ => self.builder.value(without_promises(&inst.op), &args, ty),
        }
    }

    /// CPUs divide vectors of floats alone. A float with over twice the digits of the quotient's
    /// fraction to spare gives the exact whole part.
    fn divide(&mut self, op: BinaryOp, dividend: Value, divisor: Value) -> Value {
        let ty = self.builder.ty(dividend);
        if ty.scalar != Scalar::I64 {
            return self.divide_in_floats(op, dividend, divisor);
        }
        let mut bits = self.builder.binary(BinaryOp::Or, dividend, divisor);
        if let Some(mask) = self.row_mask(0, 1) {
            let zero = self.builder.constant(ty, 0);
            bits = self.builder.select(mask, bits, zero);
        }
        let small = self.builder.compare_constant(Predicate::ULt, bits, 1 << 31);
        let all_small = self.all(small);
        self.either(all_small, |this, all_small| {
            if !all_small {
                return vec![this.builder.binary(op, dividend, divisor)];
            }
            let [a, b] = [dividend, divisor]
                .map(|x| this.builder.resize(Conversion::Truncate, x, Scalar::I32));
            let is_quotient = matches!(op, BinaryOp::SDiv | BinaryOp::UDiv);
            let op = if is_quotient { BinaryOp::SDiv } else { BinaryOp::SRem };
            let result = this.divide_in_floats(op, a, b);
            vec![this.builder.convert(Conversion::ZeroExtend, result, ty)]
        })[0]
    }

    fn divide_in_floats(&mut self, op: BinaryOp, dividend: Value, divisor: Value) -> Value {
        let builder = &mut self.builder;
        let ty = builder.ty(dividend);
        let signed = matches!(op, BinaryOp::SDiv | BinaryOp::SRem);
        let mut invalid = builder.compare_constant(Predicate::Eq, divisor, 0);
        if signed {
            let lowest =
                builder.compare_constant(Predicate::Eq, dividend, 1 << (ty.scalar.bits() - 1));
            let minus_one = builder.compare_constant(Predicate::Eq, divisor, u64::MAX);
            let overflows = builder.binary(BinaryOp::And, lowest, minus_one);
            invalid = builder.binary(BinaryOp::Or, invalid, overflows);
        }
        let one = builder.constant(ty, 1);
        let divisor = builder.select(invalid, one, divisor);

        let is_narrow = ty.scalar != Scalar::I32;
        let float = ty.with_scalar(if is_narrow { Scalar::F32 } else { Scalar::F64 });
        let extension = if signed { Conversion::SignExtend } else { Conversion::ZeroExtend };
        let (to_float, from_float) = match signed || is_narrow {
            true => (Conversion::SignedToFloat, Conversion::FloatToSigned),
            false => (Conversion::UnsignedToFloat, Conversion::FloatToUnsigned),
        };
        let [a, b] = [dividend, divisor].map(|operand| {
            let operand = builder.resize(extension, operand, Scalar::I32);
            builder.convert(to_float, operand, float)
        });
        let quotient = builder.binary(BinaryOp::FDiv, a, b);
        let in_range = Op::Convert(from_float, Flags::NO_WRAP);
        let quotient = builder.value(in_range, &[quotient], ty.with_scalar(Scalar::I32));
        let quotient = builder.resize(extension, quotient, ty.scalar);
        if matches!(op, BinaryOp::SDiv | BinaryOp::UDiv) {
            return quotient;
        }
        let multiple = builder.binary(BinaryOp::Mul, quotient, divisor);
        builder.binary(BinaryOp::Sub, dividend, multiple)
    }
}

pub(super) fn without_promises(op: &Op) -> Op {
    match *op {
        Op::Binary(op, _) => Op::Binary(op, Flags::NONE),
        Op::Convert(conversion, _) => Op::Convert(conversion, Flags::NONE),
        _ => op.clone(),
    }
}
