//! Reading, writing and querying images.

use ferrocl_ir::Conversion::ZeroExtend;
use ferrocl_ir::{BinaryOp, Scalar, Type, Value};
use rspirv::spirv::{Dim, ImageOperands, Op};

use super::library::{Argument, SIGNED};
use super::{Body, Parts};
use crate::binary::{Id, Instruction};
use crate::error::{Error, Result};
use crate::types::{Image, Shape};

/// `CLK_SNORM_INT8` and `CLK_R`, where SPIR-V counts from 0.
const FIRST_CHANNEL_TYPE: u64 = 0x10d0;
const FIRST_CHANNEL_ORDER: u64 = 0x10b0;

/// The suffix of the function for pixels of a type, and whether they are signed.
fn pixel_kind(ty: Type, operands: &[u32]) -> (&'static str, bool) {
    let signed = operands.first().is_some_and(|mask| mask & ImageOperands::SIGN_EXTEND.bits() != 0);
    match ty.scalar {
        Scalar::F16 => ("h", true),
        Scalar::F32 => ("f", true),
        _ if signed => ("i", true),
        _ => ("ui", false),
    }
}

impl Body<'_> {
    pub fn image(&mut self, source: &Instruction) -> Result<Option<Parts>> {
        let value = match source.op {
            Op::SampledImage => return self.all_parts(source.operands).map(Some),
            Op::Image => self.image_arguments(source.take::<1>()?[0])?.1[0].0,
            Op::ImageRead | Op::ImageSampleExplicitLod => {
                let (image, arguments) = self.pixel_arguments(source)?;
                let ty = self.result_type(source)?;
                let name = format!("read_image{}", pixel_kind(ty, source.from(2)).0);
                let pixel = self.call_key(
                    &name,
                    &arguments,
                    if image.is_depth { ty.element() } else { ty },
                );
                if image.is_depth { self.builder.splat(pixel, ty.lanes) } else { pixel }
            }
            Op::ImageWrite => {
                let (_, mut arguments) = self.pixel_arguments(source)?;
                let [pixel] = self.singles(&source.skip(2))?;
                let (suffix, signed) = pixel_kind(self.builder.ty(pixel), source.from(3));
                arguments.push(self.plain_argument(pixel, signed));
                return self
                    .call_for(&format!("write_image{suffix}"), &arguments, source)
                    .map(Some);
            }
            Op::ImageQueryFormat | Op::ImageQueryOrder => {
                let (name, first) = match source.op {
                    Op::ImageQueryFormat => ("get_image_channel_data_type", FIRST_CHANNEL_TYPE),
                    _ => ("get_image_channel_order", FIRST_CHANNEL_ORDER),
                };
                let (_, arguments) = self.image_arguments(source.take::<1>()?[0])?;
                let answer = self.call_key(name, &arguments, Type::I32);
                self.builder.binary_constant(BinaryOp::Sub, answer, first)
            }
            Op::ImageQuerySize | Op::ImageQuerySizeLod => self.image_size(source)?,
            _ => return Ok(None),
        };
        Ok(Some(vec![value]))
    }

    /// An image, and its sampler if it has one.
    fn image_arguments(&mut self, id: Id) -> Result<(Image, Vec<Argument>)> {
        let (ty, parts) = self.typed(id)?;
        let (Shape::Image(image) | Shape::SampledImage(image)) = ty.shape else {
            return Err(Error::invalid(format!("%{id} is not an image")));
        };
        Ok((image, parts.into_iter().zip([image.name(), "sampler".into()]).collect()))
    }

    fn pixel_arguments(&mut self, source: &Instruction) -> Result<(Image, Vec<Argument>)> {
        let [image, coordinate] = source.take()?;
        let (image, mut arguments) = self.image_arguments(image)?;
        arguments.push(self.argument(coordinate, SIGNED)?);
        Ok((image, arguments))
    }

    fn image_size(&mut self, source: &Instruction) -> Result<Value> {
        let (image, arguments) = self.image_arguments(source.take::<1>()?[0])?;
        let queries = [
            ("get_image_width", Type::I32, true),
            ("get_image_height", Type::I32, matches!(image.dim, Dim::Dim2D | Dim::Dim3D)),
            ("get_image_depth", Type::I32, image.dim == Dim::Dim3D),
            ("get_image_array_size", Type::I64, image.is_array),
        ];
        let scalar = self.result_type(source)?.scalar;
        let sizes = queries.into_iter().filter(|query| query.2).map(|(name, ty, _)| {
            let size = self.call_key(name, &arguments, ty);
            self.builder.resize(ZeroExtend, size, scalar)
        });
        let sizes: Vec<_> = sizes.collect();
        self.vector(&sizes)
    }
}
