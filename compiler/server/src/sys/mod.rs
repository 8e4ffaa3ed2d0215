//! The part of LLVM's C API that the back end uses.
//!
//! Every handle comes from the [`Unit`] that is being built, and is used on its thread while it
//! lives. That, and well-typed operands, which the verifier of our IR vouches for, is all that these
//! functions ask; they are private to this program so that it stays so.

/// Makes calls into LLVM whose only demand is valid handles and slices.
macro_rules! llvm {
    ($($body:tt)*) => {
        // SAFETY: handles are valid by this module's invariant, and every pointer with a length
        // comes from a slice that outlives the call.
        unsafe { $($body)* }
    };
}

mod build;
mod debug;
mod inspect;
mod machine;
mod unit;

use std::ffi::{CStr, c_char};

use llvm_sys::core::*;
use llvm_sys::prelude::*;

pub use debug::DebugInfo;
pub use machine::{Machine, initialise};
pub use unit::{Attribute, Unit};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Value(LLVMValueRef);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Type(LLVMTypeRef);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Block(LLVMBasicBlockRef);

const UNNAMED: *const c_char = c"".as_ptr();

impl Value {
    pub fn ty(self) -> Type {
        Type(llvm!(LLVMTypeOf(self.0)))
    }

    pub fn param(self, position: u32) -> Self {
        Self(llvm!(LLVMGetParam(self.0, position)))
    }

    pub fn add_incoming(self, mut value: Self, mut from: Block) {
        llvm!(LLVMAddIncoming(self.0, &raw mut value.0, &raw mut from.0, 1));
    }

    pub fn add_case(self, case: Self, target: Block) {
        llvm!(LLVMAddCase(self.0, case.0, target.0));
    }

    pub fn set_alignment(self, bytes: u32) {
        llvm!(LLVMSetAlignment(self.0, bytes.max(1)));
    }

    pub fn set_volatile(self, volatile: bool) {
        llvm!(LLVMSetVolatile(self.0, volatile.into()));
    }

    pub fn set_sequentially_consistent(self) {
        llvm!(LLVMSetOrdering(self.0, build::SEQUENTIAL));
    }

    /// Hides a function or variable from everything outside the unit.
    pub fn set_internal(self) {
        llvm!(LLVMSetLinkage(self.0, llvm_sys::LLVMLinkage::LLVMInternalLinkage));
    }
}

impl Type {
    /// A vector of this type; of one lane, the type itself.
    pub fn lanes(self, lanes: u16) -> Self {
        if lanes == 1 { self } else { Self(llvm!(LLVMVectorType(self.0, lanes.into()))) }
    }

    pub fn array(self, length: u64) -> Self {
        Self(llvm!(LLVMArrayType2(self.0, length)))
    }

    /// The type of functions that return this type.
    pub fn function(self, params: &[Self]) -> Self {
        Self(llvm!(LLVMFunctionType(self.0, raw(params), params.len() as u32, 0)))
    }

    pub fn zero(self) -> Value {
        Value(llvm!(LLVMConstNull(self.0)))
    }

    pub fn poison(self) -> Value {
        Value(llvm!(LLVMGetPoison(self.0)))
    }

    pub fn integer(self, bits: u64) -> Value {
        Value(llvm!(LLVMConstInt(self.0, bits, 0)))
    }
}

/// A vector of constants.
pub fn constant_vector(lanes: &[Value]) -> Value {
    Value(llvm!(LLVMConstVector(raw(lanes), lanes.len() as u32)))
}

/// A slice of handles as LLVM takes it: through a mutable pointer that it only reads.
fn raw<Handle, Raw>(handles: &[Handle]) -> *mut Raw {
    handles.as_ptr().cast_mut().cast()
}

/// Copies and frees a string that LLVM has allocated.
fn take_message(message: *mut c_char) -> String {
    let text = llvm!(CStr::from_ptr(message)).to_string_lossy().into_owned();
    llvm!(LLVMDisposeMessage(message));
    text
}
