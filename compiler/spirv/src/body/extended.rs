//! OpenCL's extended instructions, which are mostly built-in functions by the same names.

use ferrocl_ir::Conversion::ZeroExtend;
use ferrocl_ir::{Scalar, Type};
use rspirv::spirv::OpenclStd100Op as Extended;

use super::library::{SIGNED, UNSIGNED, rounding_suffix};
use super::{Body, Parts};
use crate::binary::Instruction;
use crate::error::{Error, Result};

impl Body<'_> {
    /// The function of an `OpExtInst`.
    pub fn extended_op(&self, source: &Instruction) -> Result<Extended> {
        let [set, number] = source.take()?;
        if !self.declarations.instruction_sets.contains_key(&set) {
            return Err(self.declarations.missing(set, "is not an instruction set"));
        }
        let op = Extended::from_u32(number);
        op.ok_or_else(|| Error::unsupported(format_args!("the extended instruction {number}")))
    }

    pub fn extended(&mut self, source: &Instruction) -> Result<Parts> {
        let op = self.extended_op(source)?;
        let (name, source) = (format!("{op:?}"), &source.skip(2));
        if let Some(parts) = self.more_accurate(op, source)? {
            return Ok(parts);
        }
        match op {
            Extended::printf => {
                let [format] = self.singles(source)?;
                let mut arguments = self.all_parts(source.from(1))?;
                for argument in &mut arguments {
                    if self.builder.ty(*argument).scalar == Scalar::Bool {
                        *argument = self.builder.resize(ZeroExtend, *argument, Scalar::I32);
                    }
                }
                Ok(vec![ferrocl_idioms::printf(&mut self.builder, format, &arguments)])
            }
            Extended::prefetch => {
                let address = self.singles::<1>(source)?;
                Ok(self.builder.inst(ferrocl_ir::Op::Prefetch, &address, &[]).into_vec())
            }
            Extended::s_upsample => {
                let [high, low] = source.take()?;
                let arguments = [self.argument(high, SIGNED)?, self.argument(low, UNSIGNED)?];
                self.call_for("upsample", &arguments, source)
            }
            Extended::fract | Extended::modf | Extended::sincos => {
                self.with_output(&name, self.result_type(source)?, source)
            }
            Extended::frexp | Extended::lgamma_r | Extended::remquo => {
                self.with_output(&name, self.result_type(source)?.with_scalar(Scalar::I32), source)
            }
            Extended::fclamp => self.forward("clamp", SIGNED, source),
            Extended::fmax_common => self.forward("max", SIGNED, source),
            Extended::fmin_common => self.forward("min", SIGNED, source),
            Extended::nan => self.forward("nan", UNSIGNED, source),
            _ if name.starts_with("vload") || name.starts_with("vstore") => {
                self.transfer(&name, source)
            }
            _ => match name.strip_prefix("u_") {
                Some(name) => self.forward(name, UNSIGNED, source),
                None => self.forward(name.strip_prefix("s_").unwrap_or(&name), SIGNED, source),
            },
        }
    }

    /// A function whose last operand points to a second result.
    fn with_output(&mut self, name: &str, output: Type, source: &Instruction) -> Result<Parts> {
        let (&pointer, inputs) = source.operands.split_last().ok_or_else(Error::mistyped)?;
        let mut arguments = self.arguments(inputs, SIGNED)?;
        arguments.push(self.pointer_argument(pointer, output, SIGNED)?);
        self.call_for(name, &arguments, source)
    }

    /// A load or store such as `vstorea_halfn_r`, where `n` and `_r` stand for a width and a mode.
    fn transfer(&mut self, name: &str, source: &Instruction) -> Result<Parts> {
        let mut arguments = Vec::new();
        let mut rest = *source;
        let Type { scalar, lanes } = if name.starts_with("vstore") {
            arguments.push(self.argument(source.take::<1>()?[0], SIGNED)?);
            rest = source.skip(1);
            self.builder.ty(arguments[0].0)
        } else {
            self.result_type(source)?
        };
        let [offset, pointer] = rest.take()?;
        let offset = self.single(offset)?;
        arguments.push(self.resized_argument(offset, Scalar::I64, UNSIGNED));
        let stored = if name.contains("_half") { Type::F16 } else { Type::new(scalar, 1) };
        arguments.push(self.pointer_argument(pointer, stored, SIGNED)?);
        let (name, rounding) = match name.strip_suffix("_r") {
            Some(name) => (name, rounding_suffix(rest.take::<3>()?[2])?),
            None => (name, ""),
        };
        let lanes = if lanes > 1 { lanes.to_string() } else { String::new() };
        self.call_for(
            &format!("{}{lanes}{rounding}", name.trim_end_matches('n')),
            &arguments,
            source,
        )
    }
}
