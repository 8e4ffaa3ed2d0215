//! OpenCL's extended instructions, which are mostly built-in functions by the same names.

use ferrocl_ir::Conversion::ZeroExtend;
use ferrocl_ir::Scalar;
use rspirv::spirv::OpenclStd100Op as Extended;

use crate::binary::Instruction;
use crate::body::{Body, Parts};
use crate::library::{SIGNED, UNSIGNED, rounding_suffix};
use crate::{Error, Result};

impl Body<'_> {
    pub fn extended(&mut self, source: &Instruction) -> Result<Parts> {
        let [set, number] = source.take()?;
        match self.declarations.instruction_sets.get(&set) {
            Some(true) => {}
            Some(false) => return Ok(Vec::new()),
            None => return Err(Error::new(format!("%{set} is not an instruction set"))),
        }
        let op = Extended::from_u32(number);
        let op = op
            .ok_or_else(|| Error::unsupported(format_args!("the extended instruction {number}")))?;
        let (name, source) = (format!("{op:?}"), &source.skip(2));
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

    /// A load or store such as `vstorea_halfn_r`, where `n` and `_r` stand for a width and a mode.
    fn transfer(&mut self, name: &str, source: &Instruction) -> Result<Parts> {
        let mut arguments = Vec::new();
        let mut rest = *source;
        let lanes = if name.starts_with("vstore") {
            arguments.push(self.argument(source.take::<1>()?[0], SIGNED)?);
            rest = source.skip(1);
            self.builder.ty(arguments[0].0).lanes
        } else {
            self.result_type(source)?.lanes
        };
        let [offset, pointer] = rest.take()?;
        let offset = self.single(offset)?;
        arguments.push(self.resized_argument(offset, Scalar::I64, UNSIGNED));
        arguments.push(self.argument(pointer, SIGNED)?);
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
