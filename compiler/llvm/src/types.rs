//! Types, and the simplest constants of each.

use std::ffi::CStr;

use ferrocl_ir::Scalar;
use llvm_sys::LLVMTypeKind::{self, *};
use llvm_sys::core::*;
use llvm_sys::prelude::LLVMTypeRef;

use crate::handle::{Ty, Val, raw_types, take_message};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    Void,
    Integer(u32),
    Float(Scalar),
    /// A pointer, or an opaque type of OpenCL.
    Pointer,
    Vector(Ty, u32),
    Array(Ty, u64),
    Struct(u32),
    Other,
}

impl Ty {
    fn kind(self) -> LLVMTypeKind {
        llvm!(LLVMGetTypeKind(self.raw()))
    }

    /// The pointer of a type whose values can be in memory.
    #[track_caller]
    pub(crate) fn sized(self) -> LLVMTypeRef {
        assert!(llvm!(LLVMTypeIsSized(self.raw())) != 0, "`{}` has no size", self.print());
        self.raw()
    }

    pub fn shape(self) -> Shape {
        let raw = self.raw();
        llvm! {
            let element = || Self::new(LLVMGetElementType(raw));
            match LLVMGetTypeKind(raw) {
                LLVMVoidTypeKind => Shape::Void,
                LLVMIntegerTypeKind => Shape::Integer(LLVMGetIntTypeWidth(raw)),
                LLVMHalfTypeKind => Shape::Float(Scalar::F16),
                LLVMFloatTypeKind => Shape::Float(Scalar::F32),
                LLVMDoubleTypeKind => Shape::Float(Scalar::F64),
                LLVMPointerTypeKind | LLVMTargetExtTypeKind => Shape::Pointer,
                LLVMVectorTypeKind => Shape::Vector(element(), LLVMGetVectorSize(raw)),
                LLVMArrayTypeKind => Shape::Array(element(), LLVMGetArrayLength2(raw)),
                LLVMStructTypeKind => Shape::Struct(LLVMCountStructElementTypes(raw)),
                _ => Shape::Other,
            }
        }
    }

    /// The number of lanes of a vector, and the bits in each.
    pub fn vector_shape(self) -> Option<(u16, u32)> {
        let Shape::Vector(lane, lanes) = self.shape() else { return None };
        Some((lanes.try_into().ok()?, lane.scalar_bits().unwrap_or(64)))
    }

    /// The bits of an integer or a float.
    pub(crate) fn scalar_bits(self) -> Option<u32> {
        match self.shape() {
            Shape::Integer(bits) => Some(bits),
            Shape::Float(scalar) => Some(scalar.bits()),
            _ => None,
        }
    }

    /// The number of lanes of a vector.
    pub(crate) fn lane_count(self) -> Option<u32> {
        if let Shape::Vector(_, lanes) = self.shape() { Some(lanes) } else { None }
    }

    /// The type of a vector's lanes; of any other type, itself.
    pub fn lane(self) -> Self {
        if let Shape::Vector(lane, _) = self.shape() { lane } else { self }
    }

    /// Whether this is a scalar integer.
    pub fn is_integer(self) -> bool {
        self.kind() == LLVMIntegerTypeKind
    }

    pub fn holds_integers(self) -> bool {
        self.lane().is_integer()
    }

    pub fn holds_floats(self) -> bool {
        matches!(self.lane().shape(), Shape::Float(_))
    }

    pub fn holds_pointers(self) -> bool {
        self.lane().kind() == LLVMPointerTypeKind
    }

    /// The name of an opaque type of OpenCL, such as `spirv.Image`.
    pub fn opaque_name(self) -> Option<String> {
        (self.kind() == LLVMTargetExtTypeKind).then(|| {
            llvm!(CStr::from_ptr(LLVMGetTargetExtTypeName(self.raw()))).to_string_lossy().into()
        })
    }

    pub fn address_space(self) -> Option<u32> {
        (self.kind() == LLVMPointerTypeKind).then(|| llvm!(LLVMGetPointerAddressSpace(self.raw())))
    }

    /// The type of a struct's field.
    pub fn field(self, index: u32) -> Self {
        let has_field = matches!(self.shape(), Shape::Struct(count) if index < count);
        assert!(has_field, "`{}` has no field {index}", self.print());
        llvm!(Self::new(LLVMStructGetTypeAtIndex(self.raw(), index)))
    }

    pub fn print(self) -> String {
        llvm!(take_message(LLVMPrintTypeToString(self.raw())))
    }

    /// A vector of this scalar type; of one lane, the type itself.
    pub fn lanes(self, lanes: u16) -> Self {
        if lanes == 1 {
            return self;
        }
        let is_scalar = self.scalar_bits().is_some() || self.kind() == LLVMPointerTypeKind;
        assert!(is_scalar && lanes > 0, "there is no vector of {lanes} x `{}`", self.print());
        llvm!(Self::new(LLVMVectorType(self.raw(), lanes.into())))
    }

    pub fn array(self, length: u64) -> Self {
        llvm!(Self::new(LLVMArrayType2(self.sized(), length)))
    }

    /// The type of functions that return this type.
    pub fn function(self, params: &[Self]) -> Self {
        let mut params = raw_types(params);
        llvm!(Self::new(LLVMFunctionType(self.raw(), params.as_mut_ptr(), params.len() as u32, 0)))
    }

    pub(crate) fn is_function(self) -> bool {
        self.kind() == LLVMFunctionTypeKind
    }

    pub fn zero(self) -> Val {
        llvm!(Val::new(LLVMConstNull(self.sized())))
    }

    pub fn poison(self) -> Val {
        llvm!(Val::new(LLVMGetPoison(self.raw())))
    }

    /// The integer, or the vector of integers, that has every bit set.
    pub fn all_ones(self) -> Val {
        assert!(self.holds_integers(), "`{}` holds no integers", self.print());
        llvm!(Val::new(LLVMConstAllOnes(self.raw())))
    }

    /// A constant of this scalar integer type. Bits that do not fit are dropped.
    pub fn integer(self, bits: u64) -> Val {
        let Shape::Integer(width) = self.shape() else {
            panic!("`{}` is no integer", self.print())
        };
        let kept = u64::MAX >> 64_u32.saturating_sub(width);
        llvm!(Val::new(LLVMConstInt(self.raw(), bits & kept, 0)))
    }
}
