//! Tells the host which pixels a kernel reads and writes, for the `order` check.

use ferrocl_ir::{BinaryOp, Builder, Conversion, Inst, Op, Scalar, Type, Value};

use crate::Action;
use crate::emit::{call, when, word};
use crate::emitter::Emitter;
use crate::protocol::{FLOAT_COORDINATES, Hook};

/// A call that reads or writes an image, which is its first operand.
pub struct PixelAccess {
    action: Action,
    /// The number of coordinates, without an array's layer.
    dimensions: u16,
    is_array: bool,
    has_sampler: bool,
}

impl PixelAccess {
    pub fn of(inst: &Inst) -> Option<Self> {
        let Op::Call(key) = &inst.op else { return None };
        let mut parts = key.split('.');
        let action = match parts.next()?.split_once("_image")?.0 {
            "read" => Action::Read,
            "write" => Action::Write,
            _ => return None,
        };
        let image = parts.next()?;
        let dimensions = image.strip_prefix("image")?.get(..1)?.parse().ok()?;
        let has_sampler = parts.next()? == "sampler";
        Some(Self { action, dimensions, is_array: image.contains("array"), has_sampler })
    }

    /// Appends the call of the host, for the launches that watch the image's object.
    pub fn tell(&self, builder: &mut Builder, emitter: &mut Emitter, inst: &Inst, object: Value) {
        let is_watched = emitter.is_watched(builder, object);
        when(builder, is_watched, |builder| {
            let position = inst.args[1 + usize::from(self.has_sampler)];
            let mut coordinates = [word(builder, 0); 3];
            let axes = (0..usize::from(self.dimensions)).chain(self.is_array.then_some(2));
            for (lane, axis) in (0..).zip(axes) {
                let coordinate = builder.extract(position, lane);
                let bits = builder.convert(Conversion::Bitcast, coordinate, Type::I32);
                coordinates[axis] = builder.resize(Conversion::ZeroExtend, bits, Scalar::I64);
            }
            let [x, y, z] = coordinates;
            let y = builder.binary_constant(BinaryOp::Shl, y, 32);
            let both = builder.binary(BinaryOp::Or, x, y);
            let is_float = builder.ty(position).scalar == Scalar::F32;
            let form = u64::from(self.dimensions) | if is_float { FLOAT_COORDINATES } else { 0 };
            let (form, tag) = (word(builder, form), emitter.tag(builder, self.action, 0, object));
            let sampler =
                if self.has_sampler { inst.args[1] } else { builder.constant(Type::PTR, 0) };
            call(builder, Hook::Pixel, &[tag, inst.args[0], sampler, form, both, z]);
        });
    }
}
