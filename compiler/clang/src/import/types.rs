//! How values of LLVM's types are split into parts.
//!
//! A struct or array is the parts of its members, and a vector of one lane is a scalar. An integer
//! of up to 64 bits lies in the narrowest type that holds it, and a wider one in `I64` words,
//! lowest first. Either way the spare bits are zero.

use ferrocl_ir::{Scalar, Type, Value};
use ferrocl_llvm::{Shape, Ty, Unit};
use smallvec::SmallVec;

use super::{Error, Result};

pub type Parts = SmallVec<[Value; 2]>;

/// The most parts of one value.
const MAX_PARTS: usize = 1 << 16;

/// The type that holds an integer of at most 64 bits.
pub fn container(bits: u32) -> Scalar {
    match bits {
        1 => Scalar::Bool,
        ..=8 => Scalar::I8,
        9..=16 => Scalar::I16,
        17..=32 => Scalar::I32,
        _ => Scalar::I64,
    }
}

/// A word with the low `bits` set, for 1 to 64.
pub fn low_bits(bits: u32) -> u64 {
    u64::MAX >> (64 - bits)
}

/// A scalar or a vector, as LLVM sees it.
#[derive(Clone, Copy)]
pub struct Plain {
    /// The type of each part.
    pub ty: Type,
    /// The width of a lane.
    pub bits: u32,
}

impl Plain {
    pub fn of(ty: Ty) -> Result<Self> {
        let scalar = |scalar, bits| Ok(Self { ty: Type::new(scalar, 1), bits });
        match ty.shape() {
            Shape::Integer(bits) => scalar(container(bits), bits),
            Shape::Float(float) => scalar(float, float.bits()),
            Shape::Pointer => scalar(Scalar::Ptr, 64),
            Shape::Vector(element, lanes @ ..=0x7fff) => match Self::of(element)? {
                lane if lane.is_wide() && lanes > 1 => Err(unsupported(ty)),
                lane => Ok(Self { ty: lane.ty.with_lanes(lanes as u16), ..lane }),
            },
            _ => Err(unsupported(ty)),
        }
    }

    /// Whether this is an integer of several words.
    pub fn is_wide(self) -> bool {
        self.bits > 64
    }

    /// Whether our IR has this very type, and can keep it in memory.
    pub fn is_native(self) -> bool {
        self.bits == self.ty.scalar.bits() && self.bits > 1
    }

    pub fn total_bits(self) -> u32 {
        self.bits * u32::from(self.ty.lanes)
    }
}

pub fn unsupported(ty: Ty) -> Error {
    Error::unsupported(format_args!("the type '{}'", ty.print()))
}

/// The types and byte offsets of the members of a struct or array.
pub fn members(unit: Unit, ty: Ty) -> Option<impl Iterator<Item = (Ty, u64)>> {
    let (count, element) = match ty.shape() {
        Shape::Struct(count) => (count.into(), None),
        Shape::Array(element, count) => (count, Some((element, unit.size(element)))),
        _ => return None,
    };
    Some((0..count).map(move |index| match element {
        Some((element, size)) => (element, index * size),
        None => (ty.field(index as u32), unit.field_offset(ty, index as u32)),
    }))
}

pub fn part_types(unit: Unit, ty: Ty) -> Result<SmallVec<[Type; 2]>> {
    let mut types = SmallVec::new();
    if let Some(members) = members(unit, ty) {
        for (member, _) in members {
            types.extend(part_types(unit, member)?);
            if types.len() > MAX_PARTS {
                return Err(unsupported(ty));
            }
        }
    } else if ty.shape() != Shape::Void {
        let plain = Plain::of(ty)?;
        types.resize(plain.bits.div_ceil(64) as usize, plain.ty);
    }
    Ok(types)
}

/// The parts of an aggregate that belong to the member at a path of indices.
pub fn member_range(unit: Unit, mut ty: Ty, path: &[u32]) -> Result<std::ops::Range<usize>> {
    let mut start = 0;
    for &index in path {
        let mut members = members(unit, ty).ok_or_else(|| unsupported(ty))?;
        for (member, _) in members.by_ref().take(index as usize) {
            start += part_types(unit, member)?.len();
        }
        ty = members.next().ok_or_else(|| unsupported(ty))?.0;
    }
    Ok(start..start + part_types(unit, ty)?.len())
}
