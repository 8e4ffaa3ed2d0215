//! Widens the instructions that have no effect.

use ferrocl_ir::{Conversion, Inst, Op, Scalar, Value};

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
        let op = if keeps_promises { inst.op.clone() } else { inst.op.without_promises() };
        self.builder.value(op, args, self.source.ty(inst.result()))
    }

    fn vector_op(&mut self, inst: &Inst, row: usize) -> Value {
        if !inst.op.is_elementwise(1, 1) {
            return self.rearrange(inst, row);
        }
        let ty = self.source.ty(inst.result());
        let all_flat = inst.args.iter().all(|&arg| self.shape(arg).is_flat());
        let mut args = Vec::new();
        for (position, &arg) in inst.args.iter().enumerate() {
            let may_be_scalar =
                matches!((&inst.op, position), (Op::Offset { .. }, _) | (Op::Select, 0))
                    && !self.source.ty(arg).is_vector();
            args.push(match may_be_scalar {
                true if self.shape(arg).is_flat() && !all_flat => self.scalar(arg, row),
                true => {
                    let lanes = self.vector(arg, row);
                    self.for_each_component(lanes, ty.lanes)
                }
                false => self.vector(arg, row),
            });
        }
        // A conversion gives a lane outside the mask an unspecified number, which does no harm.
        let op = if matches!(inst.op, Op::Convert(..)) {
            inst.op.clone()
        } else {
            inst.op.without_promises()
        };
        self.builder.value(op, &args, self.whole(ty))
    }
}
