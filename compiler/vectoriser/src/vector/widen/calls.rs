//! Both sides of a call that a whole row makes at once.
//!
//! An argument is passed in the [`Form`] that its shape has in the callee's signature. The mask comes
//! last, and every result is a vector. Conditions travel in 32-bit lanes, as the CPU makes them.

use ferrocl_ir::{Builder, Conversion, Inst, Name, Op, Predicate, Scalar, Type, Value};

use super::{Form, Widener};
use crate::vector::Signature;

/// The type in which the lanes of a scalar are passed or returned.
pub fn passed_type(scalar: Scalar, lanes: u16) -> Type {
    Type::new(if scalar == Scalar::Bool { Scalar::I32 } else { scalar }, lanes)
}

pub fn encode(builder: &mut Builder, vector: Value) -> Value {
    let ty = builder.ty(vector);
    builder.convert(Conversion::SignExtend, vector, passed_type(ty.scalar, ty.lanes))
}

pub fn decode(builder: &mut Builder, passed: Value, scalar: Scalar) -> Value {
    match scalar {
        Scalar::Bool => builder.compare_constant(Predicate::SLt, passed, 0),
        _ => passed,
    }
}

/// Adds a parameter for the lanes of a scalar, and gives the vector that it stands for.
pub fn receive(builder: &mut Builder, scalar: Scalar, lanes: u16) -> Value {
    let param = builder.function.add_param(builder.block, passed_type(scalar, lanes));
    decode(builder, param, scalar)
}

impl Widener<'_> {
    pub(super) fn call(&mut self, inst: &Inst, callee: &Name) {
        match self.item.callees.get(callee).and_then(|summary| summary.packet_cycles) {
            Some(_) => self.call_version(inst, callee),
            None => self.call_for_lanes(inst),
        }
        // Where the analysis knows that the lanes agree on a result, any of them stands for all.
        for &result in &inst.results {
            if self.shape(result).is_exact() {
                let (vector, mask) = (self.forms[result].vectors[0], self.row_mask(0, 1));
                let scalars = [self.last_active(vector, mask)][..].into();
                self.forms[result] = Form { scalars, ..Form::default() };
            }
        }
    }

    fn call_version(&mut self, inst: &Inst, callee: &Name) {
        let wanted = Signature::of(inst, self.analysis, self.mask.is_some());
        let (name, signature) = wanted.best_of(&self.versions[callee]).expect("it was planned");
        let mut args = Vec::new();
        for (&arg, shape) in inst.args.iter().zip(&signature.shapes) {
            if shape.has_scalar() {
                args.push(self.scalar(arg, 0));
            }
            if !shape.is_exact() {
                let vector = self.vector(arg, 0);
                args.push(encode(&mut self.builder, vector));
            }
        }
        if signature.is_masked {
            let mask = self.row_mask(0, 1);
            let mask = self.mask_or_all(mask);
            args.push(encode(&mut self.builder, mask));
        }
        let scalars = Vec::from_iter(inst.results.iter().map(|&it| self.source.ty(it).scalar));
        let types = Vec::from_iter(scalars.iter().map(|&it| passed_type(it, self.lanes)));
        let returned = self.builder.inst(Op::Call(name.clone()), &args, &types);
        for ((&result, passed), scalar) in inst.results.iter().zip(returned).zip(scalars) {
            let vectors = [decode(&mut self.builder, passed, scalar)][..].into();
            self.forms[result] = Form { vectors, ..Form::default() };
        }
    }
}
