//! Holds a math function to the error that `FPMaxErrorDecorationINTEL` allows it.
//!
//! The arithmetic instructions are correctly rounded, and so meet every bound.

use ferrocl_ir::Conversion::FloatResize;
use ferrocl_ir::Scalar;
use rspirv::spirv::{Decoration, OpenclStd100Op as Extended};

use super::library::SIGNED;
use super::{Body, Parts};
use crate::binary::Instruction;
use crate::error::{Error, Result};

/// The most ulps by which the library's function is off. The manual's page on math has the figures.
fn largest_error(op: Extended, scalar: Scalar) -> f32 {
    use Extended::*;
    match op {
        sqrt | fma => 0.0,
        _ if scalar == Scalar::F16 => 1.0,
        pow | powr | pown | rootn | erf | erfc | tgamma | lgamma | lgamma_r => 16.0,
        _ => 4.0,
    }
}

impl Body<'_> {
    /// Computes a `float` function in `double`, if only that is as accurate as the module asks.
    /// The instruction's operands are those of the function.
    pub fn more_accurate(&mut self, op: Extended, source: &Instruction) -> Result<Option<Parts>> {
        let decoration = Decoration::FPMaxErrorDecorationINTEL;
        let Some(bound) = self.declarations.decoration_word(source.result, decoration) else {
            return Ok(None);
        };
        let (bound, ty) = (f32::from_bits(bound), self.result_type(source)?);
        if bound >= largest_error(op, ty.scalar) {
            return Ok(None);
        }
        let (name, mut operands) = (format!("{op:?}"), self.all_parts(source.operands)?);
        let has_double = !name.starts_with("native_") && !name.starts_with("half_");
        let has_pointer = operands.iter().any(|&it| self.builder.ty(it).scalar == Scalar::Ptr);
        if !(ty.scalar == Scalar::F32 && bound >= 1.0 && has_double && !has_pointer) {
            return Err(Error::unsupported(format_args!("{name} to within {bound} ulps")));
        }
        let double = ty.with_scalar(Scalar::F64);
        for operand in &mut operands {
            if self.builder.ty(*operand) == ty {
                *operand = self.builder.convert(FloatResize, *operand, double);
            }
        }
        let result = self.call(&name, SIGNED, &operands, double);
        Ok(Some(vec![self.builder.convert(FloatResize, result, ty)]))
    }
}
