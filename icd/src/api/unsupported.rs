//! Extensions that we do not offer, but whose functions a loader exports and dispatches.
//!
//! Programs link against these names, and each call fails as the extension says it must on objects
//! that were not made for sharing.

use crate::prelude::*;

fn refusal(code: Code) -> Error {
    let error = Error::new(code, format_args!("the device lacks the extension of this function"));
    // Asking is how a program finds out whether an object is shared with OpenGL.
    if code == Code::InvalidGlObject { error.blameless() } else { error }
}

/// Each row is a function, the arguments between its context and its error code if it makes an
/// object, and its error.
macro_rules! refuse {
    (makers { $($maker:ident($($argument:ty),*) => $maker_error:expr,)* } others { $($other:ident => $other_error:expr,)* }) => {
        pub const ENTRIES: &[Entry] = entries![$($maker,)* $($other,)*];

        $(#[unsafe(no_mangle)]
        pub unsafe extern "C" fn $maker(context: Handle<Context>, $(_: $argument,)* error_code: *mut cl_int) -> RawHandle {
            with_error_code(context, error_code, || Err(refusal($maker_error)))
        })*

        // The C ABI lets a function ignore its arguments.
        $(#[unsafe(no_mangle)]
        pub extern "C" fn $other() -> cl_int {
            status(Handle::<Context>::NULL, || Err(refusal($other_error)))
        })*
    };
}

refuse! {
    makers {
        clCreateFromGLBuffer(cl_mem_flags, cl_uint) => Code::InvalidContext,
        clCreateFromGLRenderbuffer(cl_mem_flags, cl_uint) => Code::InvalidContext,
        clCreateFromGLTexture(cl_mem_flags, cl_uint, cl_int, cl_uint) => Code::InvalidContext,
        clCreateFromGLTexture2D(cl_mem_flags, cl_uint, cl_int, cl_uint) => Code::InvalidContext,
        clCreateFromGLTexture3D(cl_mem_flags, cl_uint, cl_int, cl_uint) => Code::InvalidContext,
        clCreateEventFromGLsyncKHR(RawHandle) => Code::InvalidContext,
        clCreateFromEGLImageKHR(RawHandle, RawHandle, cl_mem_flags, RawHandle) => Code::InvalidOperation,
        clCreateEventFromEGLSyncKHR(RawHandle, RawHandle) => Code::InvalidOperation,
    }
    others {
        clGetGLObjectInfo => Code::InvalidGlObject,
        clGetGLTextureInfo => Code::InvalidGlObject,
        clGetGLContextInfoKHR => Code::InvalidOperation,
        clEnqueueAcquireGLObjects => Code::InvalidContext,
        clEnqueueReleaseGLObjects => Code::InvalidContext,
        clEnqueueAcquireEGLObjectsKHR => Code::InvalidOperation,
        clEnqueueReleaseEGLObjectsKHR => Code::InvalidOperation,
        clCreateSubDevicesEXT => Code::InvalidOperation,
        clRetainDeviceEXT => Code::InvalidOperation,
        clReleaseDeviceEXT => Code::InvalidOperation,
    }
}
