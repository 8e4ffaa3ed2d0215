//! Types: their parts, and their layout in memory, which is that of OpenCL C.

use std::rc::Rc;

use ferrocl_ir::{AccessQualifier, Scalar, Type};
use rspirv::spirv::{Decoration, Dim, Op, StorageClass};

use crate::binary::{Id, Instruction};
use crate::declarations::Declarations;
use crate::{Error, Result};

/// The deepest nesting of structs and arrays, which is SPIR-V's own limit.
const MAX_DEPTH: u32 = 255;

/// The largest object.
const MAX_SIZE: u64 = 1 << 48;

pub type Ty = Rc<TypeData>;

pub struct TypeData {
    pub shape: Shape,
    pub size: u64,
    pub align: u32,
    /// The number of parts.
    pub parts: u64,
    /// The number of members at every level: the work of going through a value.
    pub weight: u64,
    depth: u32,
}

pub enum Shape {
    /// `void`, a function, or a struct with no definition.
    Void,
    /// A scalar or a vector.
    Plain(Type),
    /// The pointee is 0 while only a forward declaration is known.
    Pointer {
        storage: StorageClass,
        pointee: Id,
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

fn access(number: Option<&u32>) -> AccessQualifier {
    match number {
        Some(1) => AccessQualifier::WriteOnly,
        Some(2) => AccessQualifier::ReadWrite,
        _ => AccessQualifier::ReadOnly,
    }
}

impl TypeData {
    fn simple(shape: Shape) -> Self {
        let (size, parts) = match shape {
            Shape::Void => (0, 0),
            Shape::Plain(ty) => (ty.bytes().next_power_of_two(), 1),
            Shape::SampledImage(_) => (16, 2),
            _ => (8, 1),
        };
        Self { shape, size: size.into(), align: size.max(1), parts, weight: 2, depth: 0 }
    }

    fn array(element: Ty, count: u64) -> Self {
        Self {
            size: element.size.saturating_mul(count),
            align: element.align,
            parts: element.parts.saturating_mul(count),
            weight: element.weight.saturating_mul(count).saturating_add(1),
            depth: element.depth + 1,
            shape: Shape::Array(element, count),
        }
    }

    fn structure(types: Vec<Ty>, packed: bool) -> Self {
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
            Shape::Void | Shape::Array(..) | Shape::Struct(_) | Shape::SampledImage(_) => {
                Err(Error::mistyped())
            }
            _ => Ok(Type::PTR),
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
        member.ok_or_else(|| Error::new(format!("there is no member {index}")))
    }

    fn add_parts(&self, offset: u64, parts: &mut Vec<(Type, u64)>) {
        match &self.shape {
            Shape::Array(element, count) => {
                (0..*count).for_each(|at| element.add_parts(offset + at * element.size, parts));
            }
            Shape::Struct(members) => {
                members
                    .iter()
                    .for_each(|(member, start, _)| member.add_parts(offset + start, parts));
            }
            Shape::SampledImage(_) => parts.extend([(Type::PTR, offset), (Type::PTR, offset + 8)]),
            _ => parts.extend(self.plain().map(|ty| (ty, offset))),
        }
    }
}

impl Declarations<'_> {
    pub fn ty(&self, id: Id) -> Result<Ty> {
        self.types.get(&id).cloned().ok_or_else(|| Error::new(format!("%{id} is not a type")))
    }

    /// The type and the offset in bytes of each part.
    pub fn layout(&self, ty: &TypeData) -> Result<Vec<(Type, u64)>> {
        self.spend(ty.weight)?;
        let mut parts = Vec::new();
        ty.add_parts(0, &mut parts);
        Ok(parts)
    }

    pub fn part_types(&self, ty: &TypeData) -> Result<Vec<Type>> {
        Ok(self.layout(ty)?.into_iter().map(|(ty, _)| ty).collect())
    }

    pub fn pointee(&self, pointer: &TypeData) -> Result<Ty> {
        match pointer.shape {
            Shape::Pointer { pointee, .. } => self.ty(pointee),
            _ => Err(Error::new("an operand is not a pointer")),
        }
    }

    pub fn declare_type(&mut self, source: &Instruction) -> Result<()> {
        let id = if source.op == Op::TypeForwardPointer {
            source.take::<1>()?[0]
        } else {
            source.result
        };
        let data = match source.op {
            Op::TypeArray => {
                let [element, count] = source.take()?;
                TypeData::array(self.ty(element)?, self.number(count)?)
            }
            Op::TypeStruct => {
                let members = source.operands.iter().map(|&member| self.ty(member));
                let packed = self.decorated(id, Decoration::CPacked);
                TypeData::structure(members.collect::<Result<_>>()?, packed)
            }
            _ => TypeData::simple(self.simple_shape(source)?),
        };
        if data.depth > MAX_DEPTH || data.size >= MAX_SIZE {
            return Err(Error::new("the type is too large or nested too deeply"));
        }
        self.types.insert(id, Rc::new(data));
        Ok(())
    }

    fn simple_shape(&self, source: &Instruction) -> Result<Shape> {
        let scalar = |scalar: Option<Scalar>| match scalar {
            Some(scalar) => Ok(Shape::Plain(Type::new(scalar, 1))),
            None => Err(Error::unsupported("this width or encoding")),
        };
        let pointer = |storage, pointee| match StorageClass::from_u32(storage) {
            Some(storage) => Ok(Shape::Pointer { storage, pointee }),
            None => Err(Error::unsupported(format_args!("the storage class {storage}"))),
        };
        match (source.op, source.operands) {
            (Op::TypeVoid | Op::TypeFunction | Op::TypeOpaque, _) => Ok(Shape::Void),
            (Op::TypeBool, _) => scalar(Some(Scalar::Bool)),
            (Op::TypeInt, &[bits, _]) => scalar(Scalar::integer(bits).filter(|_| bits > 1)),
            (Op::TypeFloat, &[bits]) => scalar(
                [Scalar::F16, Scalar::F32, Scalar::F64]
                    .into_iter()
                    .find(|float| float.bits() == bits),
            ),
            (Op::TypeVector, &[element, lanes @ (2 | 3 | 4 | 8 | 16)]) => {
                match self.ty(element)?.shape {
                    Shape::Plain(ty) if !ty.is_vector() => {
                        Ok(Shape::Plain(ty.with_lanes(lanes as u16)))
                    }
                    _ => Err(Error::mistyped()),
                }
            }
            (Op::TypePointer, &[storage, pointee]) => pointer(storage, pointee),
            (Op::TypeForwardPointer, &[id, storage]) if !self.types.contains_key(&id) => {
                pointer(storage, 0)
            }
            (Op::TypeImage, &[_, dim, depth, array, 0, _, _, ref rest @ ..]) => {
                match Dim::from_u32(dim) {
                    Some(dim @ (Dim::Dim1D | Dim::Dim2D | Dim::Dim3D | Dim::DimBuffer)) => {
                        let access = access(rest.first());
                        Ok(Shape::Image(Image {
                            dim,
                            is_depth: depth == 1,
                            is_array: array == 1,
                            access,
                        }))
                    }
                    _ => Err(Error::unsupported("this kind of image")),
                }
            }
            (Op::TypeSampledImage, &[image]) => match self.ty(image)?.shape {
                Shape::Image(image) => Ok(Shape::SampledImage(image)),
                _ => Err(Error::mistyped()),
            },
            (Op::TypeSampler, _) => Ok(Shape::Sampler),
            (Op::TypePipe, operands) => Ok(Shape::Pipe(access(operands.first()))),
            (Op::TypeQueue, _) => Ok(Shape::Queue),
            (Op::TypeEvent | Op::TypeDeviceEvent | Op::TypeReserveId, _) => Ok(Shape::Handle),
            _ => Err(Error::unsupported("this type")),
        }
    }
}
