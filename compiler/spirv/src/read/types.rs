//! Reads the declarations of types.

use std::rc::Rc;

use ferrocl_ir::{AccessQualifier, Scalar, Type};
use rspirv::spirv::{Decoration, Dim, Op, StorageClass};

use crate::binary::Instruction;
use crate::declarations::Declarations;
use crate::error::{Error, Result};
use crate::types::{Image, MAX_SIZE, Shape, TypeData};

/// The deepest nesting of structs and arrays, which is SPIR-V's own limit.
const MAX_DEPTH: u32 = 255;

/// The widest integer. The code for a product grows with the square of the width.
const MAX_INTEGER_BITS: u32 = 4096;

fn access(number: Option<&u32>) -> AccessQualifier {
    match number {
        Some(1) => AccessQualifier::WriteOnly,
        Some(2) => AccessQualifier::ReadWrite,
        _ => AccessQualifier::ReadOnly,
    }
}

impl Declarations<'_> {
    pub(super) fn declare_type(&mut self, source: &Instruction) -> Result<()> {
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
            return Err(Error::limit("the type is too large or nested too deeply"));
        }
        if source.op == Op::TypeVector {
            self.lane_types.insert(id, source.operands[0]);
            self.has_wide_vectors |= data.wide_bits().is_some();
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
            // These are parts of global memory on an FPGA.
            Some(StorageClass::DeviceOnlyALTERA | StorageClass::HostOnlyALTERA) => {
                Ok(Shape::Pointer { storage: StorageClass::CrossWorkgroup, pointee })
            }
            Some(storage) => Ok(Shape::Pointer { storage, pointee }),
            None => Err(Error::unsupported(format_args!("the storage class {storage}"))),
        };
        match (source.op, source.operands) {
            (Op::TypeVoid | Op::TypeFunction | Op::TypeOpaque, _) => Ok(Shape::Void),
            (Op::TypeBool, _) => scalar(Some(Scalar::Bool)),
            (Op::TypeInt, &[bits @ (8 | 16 | 32 | 64), _]) => scalar(Scalar::integer(bits)),
            (Op::TypeInt, &[bits @ 1..=MAX_INTEGER_BITS, _]) => Ok(Shape::Wide(bits)),
            (Op::TypeInt, &[0, _]) => Err(Error::invalid("an integer has no bits")),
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
                    Shape::Wide(bits) => Ok(Shape::WideVector(bits, lanes as u16)),
                    Shape::Pointer { .. } => Err(Error::unsupported("a vector of pointers")),
                    _ => Err(Error::mistyped()),
                }
            }
            (Op::TypePointer, &[storage, pointee]) => pointer(storage, Some(pointee)),
            (Op::TypeUntypedPointerKHR, &[storage]) => pointer(storage, None),
            (Op::TypeForwardPointer, &[id, storage]) if !self.types.contains_key(&id) => {
                pointer(storage, None)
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
