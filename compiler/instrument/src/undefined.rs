//! Operations whose result the specification leaves open for some operands, so that devices differ.
//!
//! Only the lanes of a result that the program uses are checked.

use std::mem::offset_of;

use ferrocl_device::image::sampler::{ADDRESSING, LINEAR, NORMALIZED, REPEAT};
use ferrocl_device::image::{Descriptor, SIGNED_TYPES, UNSIGNED_TYPES};
use ferrocl_ir::{
    BinaryOp, Builder, Conversion, Function, Inst, Op, Predicate, Scalar, Type, UnaryOp, Value,
};

use crate::emit::{rewrite, word};
use crate::lanes::{LaneSet, Lanes, bit};
use crate::{Fault, faults};

const ROUNDINGS: [(&str, UnaryOp); 3] =
    [("_rte", UnaryOp::Rint), ("_rtp", UnaryOp::Ceil), ("_rtn", UnaryOp::Floor)];

/// Marks the faults in a function of the program. Unless it `is_as_written`, an optimiser may have
/// moved a conversion out of the test that guards it, so plain conversions are left alone.
pub fn mark(function: &mut Function, is_as_written: bool) {
    use BinaryOp::{SDiv, SRem, UDiv, URem};
    let lanes = Lanes::new(function);
    rewrite(function, |builder, inst| {
        let used = inst.results.first().map_or(0, |&result| lanes.used(result));
        let mut operation = Operation { builder, inst: &inst, used, is_as_written };
        match &inst.op {
            Op::Call(key) if key.ends_with('.') && key.starts_with("write_image") => {
                operation.image_type(key.as_bytes()["write_image".len()]);
            }
            _ if used == 0 => {}
            Op::Binary(op @ (SDiv | SRem | UDiv | URem), _) => {
                operation.division(matches!(op, SDiv | SRem));
            }
            Op::Convert(Conversion::FloatToSigned, _) if is_as_written => {
                operation.conversion(true, UnaryOp::Trunc);
            }
            Op::Convert(Conversion::FloatToUnsigned, _) if is_as_written => {
                operation.conversion(false, UnaryOp::Trunc);
            }
            Op::Call(key) if key.ends_with('.') => operation.built_in(key),
            _ => {}
        }
        builder.push(inst);
    });
}

struct Operation<'a, 'f> {
    builder: &'a mut Builder<'f>,
    inst: &'a Inst,
    used: LaneSet,
    is_as_written: bool,
}

fn float(builder: &mut Builder, ty: Type, number: f64) -> Value {
    let bits = if ty == Type::F64 { number.to_bits() } else { (number as f32).to_bits().into() };
    builder.constant(ty, bits)
}

/// Whether `low <= number < high` fails to hold, as it does for a NaN.
fn is_outside(builder: &mut Builder, number: Value, [low, high]: [Value; 2]) -> Value {
    let is_above = builder.compare(Predicate::FLe, low, number);
    let is_below = builder.compare(Predicate::FLt, number, high);
    let is_inside = builder.binary(BinaryOp::And, is_above, is_below);
    builder.not(is_inside)
}

fn extended(builder: &mut Builder, value: Value, is_signed: bool) -> Value {
    let extension = if is_signed { Conversion::SignExtend } else { Conversion::ZeroExtend };
    builder.resize(extension, value, Scalar::I64)
}

impl Operation<'_, '_> {
    /// Whether `test` holds for a lane that is used, and the word that it gives for the first such.
    fn first_lane(&mut self, test: impl Fn(&mut Builder, u16) -> [Value; 2]) -> [Value; 2] {
        let builder = &mut *self.builder;
        let mut found = [builder.constant(Type::BOOL, 0), word(builder, 0)];
        for lane in (0..builder.ty(self.inst.result()).lanes).rev() {
            if self.used & bit(lane) != 0 {
                let [holds, shown] = test(builder, lane);
                found = [
                    builder.binary(BinaryOp::Or, found[0], holds),
                    builder.select(holds, shown, found[1]),
                ];
            }
        }
        found
    }

    fn built_in(&mut self, key: &str) {
        let mut parts = key.split('.');
        let (name, first) = (parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
        if name == "mul24" || name == "mad24" {
            (0..2).for_each(|factor| self.factor(self.inst.args[factor], !first.starts_with('u')));
        } else if let Some(&[letter, ..]) = name.strip_prefix("read_image").map(str::as_bytes) {
            let dimensions =
                ["image1d", "image2d", "image3d"].iter().position(|it| first.starts_with(it));
            let sampler = (parts.next() == Some("sampler")).then(|| self.inst.args[1]);
            dimensions.into_iter().for_each(|last| self.image_read(sampler, last as u16 + 1));
            self.image_type(letter);
            sampler.into_iter().for_each(|sampler| self.sampler(sampler, letter));
        } else if let Some(target) = name.strip_prefix("convert_").filter(|it| !it.contains("_sat"))
            && self.builder.ty(self.inst.args[0]).scalar.is_float()
            && self.builder.ty(self.inst.result()).scalar.is_integer()
        {
            let rounding = ROUNDINGS.iter().find(|(ending, _)| target.ends_with(ending));
            self.conversion(!target.starts_with('u'), rounding.map_or(UnaryOp::Trunc, |it| it.1));
        }
    }

    fn division(&mut self, is_signed: bool) {
        let operands = [self.inst.args[0], self.inst.args[1]];
        let [is_wrong, divisor] = self.first_lane(|builder, lane| {
            let [dividend, divisor] = operands.map(|it| builder.extract(it, lane));
            let mut is_wrong = builder.compare_constant(Predicate::Eq, divisor, 0);
            if is_signed {
                let least = 1 << (builder.ty(dividend).scalar.bits() - 1);
                let is_least = builder.compare_constant(Predicate::Eq, dividend, least);
                let negates = builder.compare_constant(Predicate::Eq, divisor, u64::MAX);
                let overflows = builder.binary(BinaryOp::And, is_least, negates);
                is_wrong = builder.binary(BinaryOp::Or, is_wrong, overflows);
            }
            [is_wrong, extended(builder, divisor, true)]
        });
        faults::mark(self.builder, is_wrong, Fault::Division, 0, [divisor; 2]);
    }

    fn conversion(&mut self, is_signed: bool, rounding: UnaryOp) {
        let (source, bits) = (self.inst.args[0], self.builder.ty(self.inst.result()).scalar.bits());
        let is_double = self.builder.ty(source).scalar == Scalar::F64;
        let [ty, integer] = if is_double { [Type::F64, Type::I64] } else { [Type::F32, Type::I32] };
        // Both ends are powers of two or zero, and so exact in either type.
        let high = 2f64.powi(bits as i32 - i32::from(is_signed));
        let ends =
            [if is_signed { -high } else { 0.0 }, high].map(|it| float(self.builder, ty, it));
        let [is_wrong, number] = self.first_lane(|builder, lane| {
            let number = builder.extract(source, lane);
            let number = builder.convert(Conversion::FloatResize, number, ty);
            let whole = builder.value(Op::Unary(rounding), &[number], ty);
            let bits = builder.convert(Conversion::Bitcast, number, integer);
            [is_outside(builder, whole, ends), extended(builder, bits, false)]
        });
        let fault = if is_signed { Fault::FloatToSigned } else { Fault::FloatToUnsigned };
        let width = word(self.builder, bits.into());
        faults::mark(self.builder, is_wrong, fault, ty.bytes(), [number, width]);
    }

    fn factor(&mut self, factor: Value, is_signed: bool) {
        let [is_wrong, factor] = self.first_lane(|builder, lane| {
            let factor = builder.extract(factor, lane);
            let moved = builder.binary_constant(BinaryOp::Add, factor, u64::from(is_signed) << 23);
            let fits = builder.compare_constant(Predicate::ULt, moved, 1 << 24);
            [builder.not(fits), extended(builder, factor, is_signed)]
        });
        faults::mark(self.builder, is_wrong, Fault::WideFactor, 0, [factor; 2]);
    }

    /// `letter` follows `image` in the function's name.
    fn image_type(&mut self, letter: u8) {
        let builder = &mut *self.builder;
        let layout = builder.offset_bytes(self.inst.args[0], offset_of!(Descriptor, layout) as i64);
        let layout = builder.load(Type::I64, layout);
        let low = builder.binary_constant(BinaryOp::And, layout, 0xFF);
        let code = builder.binary_constant(BinaryOp::Or, low, (SIGNED_TYPES.start & !0xFF).into());
        let [is_signed, is_unsigned] = [SIGNED_TYPES, UNSIGNED_TYPES].map(|types| {
            let index = builder.binary_constant(BinaryOp::Sub, code, types.start.into());
            builder.compare_constant(Predicate::ULt, index, types.len() as u64)
        });
        let is_integer = builder.binary(BinaryOp::Or, is_signed, is_unsigned);
        let is_wrong = match letter {
            // SPIR-V's integers have no sign, so its translation may pick either function.
            b'i' | b'u' if !self.is_as_written => builder.not(is_integer),
            b'i' => builder.not(is_signed),
            b'u' => builder.not(is_unsigned),
            _ => is_integer,
        };
        faults::mark(builder, is_wrong, Fault::ImageType, 0, [code; 2]);
    }

    /// Repeating needs normalized coordinates, which are never integers, and a filter needs floats.
    fn sampler(&mut self, sampler: Value, letter: u8) {
        let builder = &mut *self.builder;
        let sampler = builder.convert(Conversion::Bitcast, sampler, Type::I64);
        let takes_integers = builder.ty(self.inst.args[2]).scalar.is_integer();
        let barred = match letter {
            _ if takes_integers => NORMALIZED | LINEAR,
            b'i' | b'u' => LINEAR,
            _ => 0,
        };
        let [barred, normalized, mode] = [barred, NORMALIZED, ADDRESSING]
            .map(|mask| builder.binary_constant(BinaryOp::And, sampler, mask));
        let is_barred = builder.compare_constant(Predicate::Ne, barred, 0);
        let is_in_pixels = builder.compare_constant(Predicate::Eq, normalized, 0);
        let clamps = builder.compare_constant(Predicate::ULt, mode, REPEAT);
        let repeats = builder.not(clamps);
        let repeats_pixels = builder.binary(BinaryOp::And, repeats, is_in_pixels);
        let is_wrong = builder.binary(BinaryOp::Or, is_barred, repeats_pixels);
        let operands = [sampler, word(builder, takes_integers.into())];
        faults::mark(builder, is_wrong, Fault::Sampler, 0, operands);
    }

    /// A read without a sampler has no addressing either. The layer of an array is always clamped.
    fn image_read(&mut self, sampler: Option<Value>, dimensions: u16) {
        let (builder, image) = (&mut *self.builder, self.inst.args[0]);
        let position = self.inst.args[1 + usize::from(sampler.is_some())];
        let sampler = sampler.unwrap_or_else(|| word(builder, 0));
        let sampler = builder.convert(Conversion::Bitcast, sampler, Type::I64);
        let [is_unaddressed, is_in_pixels] = [ADDRESSING, NORMALIZED].map(|mask| {
            let bits = builder.binary_constant(BinaryOp::And, sampler, mask);
            builder.compare_constant(Predicate::Eq, bits, 0)
        });
        let sizes = [
            offset_of!(Descriptor, width),
            offset_of!(Descriptor, height),
            offset_of!(Descriptor, depth),
        ];
        let (mut strays, mut pixel) = (builder.constant(Type::BOOL, 0), [word(builder, 0); 3]);
        for (lane, field) in (0..dimensions).zip(sizes) {
            let (mut coordinate, size) =
                (builder.extract(position, lane), builder.offset_bytes(image, field as i64));
            let size = builder.load(Type::I32, size);
            if builder.ty(coordinate).scalar.is_float() {
                let extent = builder.convert(Conversion::SignedToFloat, size, Type::F32);
                let scaled = builder.binary(BinaryOp::FMul, coordinate, extent);
                let exact = builder.select(is_in_pixels, coordinate, scaled);
                let whole = builder.value(Op::Unary(UnaryOp::Floor), &[exact], Type::F32);
                coordinate = builder.convert(Conversion::FloatToSigned, whole, Type::I32);
            }
            let is_outside = builder.compare(Predicate::ULe, size, coordinate);
            strays = builder.binary(BinaryOp::Or, strays, is_outside);
            pixel[usize::from(lane)] = extended(builder, coordinate, false);
        }
        let is_wrong = builder.binary(BinaryOp::And, strays, is_unaddressed);
        let y = builder.binary_constant(BinaryOp::Shl, pixel[1], 32);
        let both = builder.binary(BinaryOp::Or, pixel[0], y);
        faults::mark(builder, is_wrong, Fault::ImageRead, dimensions.into(), [both, pixel[2]]);
    }
}
