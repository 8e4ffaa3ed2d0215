//! Types: their parts, and their layout in memory, which is that of OpenCL C.

use std::rc::Rc;

use ferrocl_ir::{AccessQualifier, Type};
use rspirv::spirv::{Dim, StorageClass};

use crate::binary::Id;
use crate::error::{Error, Result};

/// The largest object.
pub const MAX_SIZE: u64 = 1 << 48;

pub type Ty = Rc<TypeData>;

pub struct TypeData {
    pub shape: Shape,
    pub size: u64,
    pub align: u32,
    /// The number of parts.
    pub parts: u64,
    /// The number of members at every level: the work of going through a value.
    pub weight: u64,
    /// How deeply structs and arrays are nested.
    pub depth: u32,
}

/// Where a part of a value lies in memory.
#[derive(Clone, Copy)]
pub struct Part {
    pub ty: Type,
    pub offset: u64,
    /// For the last limb of a wide integer, its bits if they are fewer than 64.
    pub partial_bits: Option<u32>,
}

pub enum Shape {
    /// `void`, a function, or a struct with no definition.
    Void,
    /// A scalar or a vector.
    Plain(Type),
    /// An integer of this many bits, which is not 8, 16, 32 or 64. Its parts are 64-bit limbs.
    Wide(u32),
    /// So many lanes of such integers. As in LLVM they lie bit after bit, so the parts are those of
    /// one integer that holds them all.
    WideVector(u32, u16),
    /// An untyped pointer has no pointee, nor has one while only its forward declaration is known.
    Pointer {
        storage: StorageClass,
        pointee: Option<Id>,
    },
    Array(Ty, u64),
    /// The members, with their offsets in bytes and in parts.
    Struct(Vec<(Ty, u64, u64)>),
    Image(Image),
    /// An image and a sampler, in two parts.
    SampledImage(Image),
    Sampler,
    Pipe(AccessQualifier),
    Queue,
    /// An event or a reservation.
    Handle,
}

#[derive(Clone, Copy)]
pub struct Image {
    pub dim: Dim,
    pub is_depth: bool,
    pub is_array: bool,
    pub access: AccessQualifier,
}

impl Image {
    /// The name in OpenCL C, without `_t`.
    pub fn name(self) -> String {
        let dim = match self.dim {
            Dim::Dim1D => "1d",
            Dim::Dim2D => "2d",
            Dim::Dim3D => "3d",
            _ => "1d_buffer",
        };
        let array = if self.is_array { "_array" } else { "" };
        format!("image{dim}{array}{}", if self.is_depth { "_depth" } else { "" })
    }
}

impl TypeData {
    pub fn simple(shape: Shape) -> Self {
        let (size, parts) = match shape {
            Shape::Void => (0, 0),
            Shape::Plain(ty) => (ty.bytes().next_power_of_two(), 1),
            Shape::Wide(bits @ ..=64) => (bits.div_ceil(8).next_power_of_two(), 1),
            Shape::Wide(bits) => (8 * bits.div_ceil(64), bits.div_ceil(64).into()),
            Shape::WideVector(bits, lanes) => {
                let all = bits * u32::from(lanes);
                (all.div_ceil(8).next_power_of_two(), all.div_ceil(64).into())
            }
            Shape::SampledImage(_) => (16, 2),
            _ => (8, 1),
        };
        let align = if matches!(shape, Shape::Wide(_)) { size.min(8) } else { size.max(1) };
        Self { shape, size: size.into(), align, parts, weight: parts.max(2), depth: 0 }
    }

    pub fn array(element: Ty, count: u64) -> Self {
        Self {
            size: element.size.saturating_mul(count),
            align: element.align,
            parts: element.parts.saturating_mul(count),
            weight: element.weight.saturating_mul(count).saturating_add(1),
            depth: element.depth + 1,
            shape: Shape::Array(element, count),
        }
    }

    pub fn structure(types: Vec<Ty>, packed: bool) -> Self {
        let mut whole = Self::simple(Shape::Void);
        let mut members = Vec::new();
        for member in types {
            let align = if packed { 1 } else { member.align };
            let offset = whole.size.min(MAX_SIZE).next_multiple_of(align.into());
            members.push((member.clone(), offset, whole.parts));
            whole.size = offset + member.size;
            whole.align = whole.align.max(align);
            whole.parts = whole.parts.saturating_add(member.parts);
            whole.weight = whole.weight.saturating_add(member.weight);
            whole.depth = whole.depth.max(member.depth + 1);
        }
        whole.size = whole.size.next_multiple_of(whole.align.into());
        Self { shape: Shape::Struct(members), ..whole }
    }

    /// The type of the only part, unless this is an aggregate or has none.
    pub fn plain(&self) -> Result<Type> {
        match self.shape {
            Shape::Plain(ty) => Ok(ty),
            Shape::Wide(bits) | Shape::WideVector(bits, _) => {
                Err(Error::unsupported(format_args!("this use of an integer of {bits} bits")))
            }
            Shape::Void | Shape::Array(..) | Shape::Struct(_) | Shape::SampledImage(_) => {
                Err(Error::mistyped())
            }
            _ => Ok(Type::PTR),
        }
    }

    /// The bits of a value that is kept in limbs.
    pub fn wide_bits(&self) -> Option<u32> {
        match self.shape {
            Shape::Wide(bits) => Some(bits),
            Shape::WideVector(bits, lanes) => Some(bits * u32::from(lanes)),
            _ => None,
        }
    }

    pub fn is_aggregate(&self) -> bool {
        matches!(self.shape, Shape::Array(..) | Shape::Struct(_))
    }

    /// A member of a struct or array, with its offset in bytes and in parts.
    pub fn member(&self, index: u64) -> Result<(Ty, u64, u64)> {
        let member = match &self.shape {
            Shape::Array(element, count) if index < *count => {
                Some((element.clone(), index * element.size, index * element.parts))
            }
            Shape::Struct(members) => members.get(index as usize).cloned(),
            _ => None,
        };
        member.ok_or_else(|| Error::invalid(format!("there is no member {index}")))
    }

    pub fn add_parts(&self, offset: u64, parts: &mut Vec<Part>) {
        let whole = |ty, offset| Part { ty, offset, partial_bits: None };
        match &self.shape {
            Shape::Array(element, count) => {
                (0..*count).for_each(|at| element.add_parts(offset + at * element.size, parts));
            }
            Shape::Struct(members) => {
                members
                    .iter()
                    .for_each(|(member, start, _)| member.add_parts(offset + start, parts));
            }
            _ if let Some(bits) = self.wide_bits() => {
                parts.extend((0..bits).step_by(64).map(|start| Part {
                    partial_bits: Some(bits - start).filter(|&rest| rest < 64),
                    ..whole(Type::I64, offset + u64::from(start / 8))
                }));
            }
            Shape::SampledImage(_) => parts.extend([0, 8].map(|at| whole(Type::PTR, offset + at))),
            _ => parts.extend(self.plain().map(|ty| whole(ty, offset))),
        }
    }
}
