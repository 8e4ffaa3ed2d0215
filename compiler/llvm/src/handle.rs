//! Handles for LLVM's objects, which know when they may no longer be used.

use std::cell::Cell;
use std::ffi::{CStr, CString, c_char};

use llvm_sys::core::LLVMDisposeMessage;
use llvm_sys::prelude::*;

pub(crate) const UNNAMED: *const c_char = c"".as_ptr();

/// A period in which nothing of LLVM's is freed on this thread.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Epoch(u64);

thread_local!(static CURRENT: Cell<Epoch> = const { Cell::new(Epoch(0)) });

impl Epoch {
    #[inline]
    pub fn current() -> Self {
        CURRENT.get()
    }

    /// Makes every handle of this thread expire.
    pub fn advance() {
        CURRENT.set(Self(CURRENT.get().0 + 1));
    }
}

macro_rules! handle {
    ($(#[$doc:meta])* $name:ident($raw:ty)) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash)]
        pub struct $name($raw, Epoch);

        impl $name {
            /// # Safety
            /// The pointer is null, or to a live object of this thread's context.
            #[inline]
            pub(crate) unsafe fn optional(raw: $raw) -> Option<Self> {
                (!raw.is_null()).then(|| Self(raw, Epoch::current()))
            }

            /// # Safety
            /// As for [`Self::optional`].
            #[inline]
            #[track_caller]
            pub(crate) unsafe fn new(raw: $raw) -> Self {
                // SAFETY: the caller's promise.
                unsafe { Self::optional(raw) }.expect("LLVM has such an object")
            }

            #[inline]
            #[track_caller]
            pub(crate) fn raw(self) -> $raw {
                assert!(self.1 == Epoch::current(), "a handle of LLVM's has expired");
                self.0
            }
        }
    };
}

handle! {
    /// A value of LLVM: an instruction, a constant, a parameter, a function or a variable.
    Val(LLVMValueRef)
}
handle! {
    /// A type of LLVM.
    Ty(LLVMTypeRef)
}
handle! {
    /// A block of a function of LLVM.
    BasicBlock(LLVMBasicBlockRef)
}

pub(crate) fn raw_values(values: &[Val]) -> Vec<LLVMValueRef> {
    values.iter().map(|value| value.raw()).collect()
}

pub(crate) fn raw_types(types: &[Ty]) -> Vec<LLVMTypeRef> {
    types.iter().map(|ty| ty.raw()).collect()
}

pub(crate) fn c_string(text: &str) -> CString {
    CString::new(text).expect("names of passes, features and functions have no NUL")
}

/// # Safety
/// Unless `size` is 0, `start` points to so many bytes.
pub(crate) unsafe fn copy_text(start: *const c_char, size: usize) -> String {
    if size == 0 {
        return String::new();
    }
    // SAFETY: the caller's promise.
    String::from_utf8_lossy(unsafe { std::slice::from_raw_parts(start.cast(), size) }).into_owned()
}

/// Copies and frees a string.
///
/// # Safety
/// `message` is a string that LLVM has handed over.
pub(crate) unsafe fn take_message(message: *mut c_char) -> String {
    // SAFETY: the caller's promise.
    unsafe {
        let copy = CStr::from_ptr(message).to_string_lossy().into_owned();
        LLVMDisposeMessage(message);
        copy
    }
}
