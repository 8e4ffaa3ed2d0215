//! Extensions that we do not offer, but whose functions a loader exports and dispatches.
//!
//! Programs link against these names, and each call fails as the extension says it must on objects
//! that were not made for sharing.

use crate::prelude::*;

/// Each row is a function, the arguments before its error code if it makes an object, and its error.
macro_rules! refuse {
    (makers { $($maker:ident($($argument:ty),*) => $maker_error:expr,)* } others { $($other:ident => $other_error:expr,)* }) => {
        pub const ENTRIES: &[Entry] = entries![$($maker,)* $($other,)*];

        $(#[unsafe(no_mangle)]
        pub unsafe extern "C" fn $maker($(_: $argument,)* error_code: *mut cl_int) -> RawHandle {
            with_error_code(error_code, || Err($maker_error))
        })*

        // The C ABI lets a function ignore its arguments.
        $(#[unsafe(no_mangle)]
        pub extern "C" fn $other() -> cl_int {
            $other_error.code()
        })*
    };
}

refuse! {
    makers {
        clCreateFromGLBuffer(cl_context, cl_mem_flags, cl_uint) => Error::InvalidContext,
        clCreateFromGLRenderbuffer(cl_context, cl_mem_flags, cl_uint) => Error::InvalidContext,
        clCreateFromGLTexture(cl_context, cl_mem_flags, cl_uint, cl_int, cl_uint) => Error::InvalidContext,
        clCreateFromGLTexture2D(cl_context, cl_mem_flags, cl_uint, cl_int, cl_uint) => Error::InvalidContext,
        clCreateFromGLTexture3D(cl_context, cl_mem_flags, cl_uint, cl_int, cl_uint) => Error::InvalidContext,
        clCreateEventFromGLsyncKHR(cl_context, RawHandle) => Error::InvalidContext,
        clCreateFromEGLImageKHR(cl_context, RawHandle, RawHandle, cl_mem_flags, RawHandle) => Error::InvalidOperation,
        clCreateEventFromEGLSyncKHR(cl_context, RawHandle, RawHandle) => Error::InvalidOperation,
    }
    others {
        clGetGLObjectInfo => Error::InvalidGlObject,
        clGetGLTextureInfo => Error::InvalidGlObject,
        clGetGLContextInfoKHR => Error::InvalidOperation,
        clEnqueueAcquireGLObjects => Error::InvalidContext,
        clEnqueueReleaseGLObjects => Error::InvalidContext,
        clEnqueueAcquireEGLObjectsKHR => Error::InvalidOperation,
        clEnqueueReleaseEGLObjectsKHR => Error::InvalidOperation,
        clCreateSubDevicesEXT => Error::InvalidOperation,
        clRetainDeviceEXT => Error::InvalidOperation,
        clReleaseDeviceEXT => Error::InvalidOperation,
    }
}
