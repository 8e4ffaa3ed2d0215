//! Extensions that we do not offer, but whose functions a loader exports and dispatches.
//!
//! Programs link against these names, and each call fails as the extension says it must on objects
//! that were not made for sharing.

use super::prelude::*;

fn refusal(code: Code) -> Error {
    let error = Error::new(code, format_args!("the device lacks the extension of this function"));
    // Asking is how a program finds out whether an object is shared with OpenGL.
    if code == Code::InvalidGlObject { error.blameless() } else { error }
}

/// Each row is a function, its arguments and its error. For a function that makes an object, the
/// context and the error code are left out.
macro_rules! refuse {
    (makers { $($maker:ident($($argument:ty),*) => $maker_error:expr,)* } others { $($other:ident($($other_argument:ty),*) => $other_error:expr,)* }) => {
        pub const ENTRIES: &[Entry] = entries![$($maker,)* $($other,)*];

        $(#[unsafe(no_mangle)]
        pub unsafe extern "C" fn $maker(context: Handle<Context>, $(_: $argument,)* error_code: *mut cl_int) -> RawHandle {
            with_error_code(stringify!($maker), context, error_code, || Err(refusal($maker_error)))
        })*

        $(#[unsafe(no_mangle)]
        pub extern "C" fn $other($(_: $other_argument),*) -> cl_int {
            status(stringify!($other), Handle::<Context>::NULL, || Err(refusal($other_error)))
        })*
    };
}

type Handles = *mut RawHandle;

refuse! {
    makers {
        clCreateFromGLBuffer(cl_mem_flags, cl_uint) => Code::InvalidContext,
        clCreateFromGLRenderbuffer(cl_mem_flags, cl_uint) => Code::InvalidContext,
        clCreateFromGLTexture(cl_mem_flags, cl_uint, cl_int, cl_uint) => Code::InvalidContext,
        clCreateFromGLTexture2D(cl_mem_flags, cl_uint, cl_int, cl_uint) => Code::InvalidContext,
        clCreateFromGLTexture3D(cl_mem_flags, cl_uint, cl_int, cl_uint) => Code::InvalidContext,
        clCreateEventFromGLsyncKHR(RawHandle) => Code::InvalidContext,
        clCreateFromEGLImageKHR(RawHandle, RawHandle, cl_mem_flags, *const isize) => Code::InvalidOperation,
        clCreateEventFromEGLSyncKHR(RawHandle, RawHandle) => Code::InvalidOperation,
    }
    others {
        clGetGLObjectInfo(RawHandle, *mut cl_uint, *mut cl_uint) => Code::InvalidGlObject,
        clGetGLTextureInfo(RawHandle, cl_uint, usize, *mut c_void, *mut usize) => Code::InvalidGlObject,
        clGetGLContextInfoKHR(*const isize, cl_uint, usize, *mut c_void, *mut usize) => Code::InvalidOperation,
        clEnqueueAcquireGLObjects(RawHandle, cl_uint, Handles, cl_uint, Handles, Handles) => Code::InvalidContext,
        clEnqueueReleaseGLObjects(RawHandle, cl_uint, Handles, cl_uint, Handles, Handles) => Code::InvalidContext,
        clEnqueueAcquireEGLObjectsKHR(RawHandle, cl_uint, Handles, cl_uint, Handles, Handles) => Code::InvalidOperation,
        clEnqueueReleaseEGLObjectsKHR(RawHandle, cl_uint, Handles, cl_uint, Handles, Handles) => Code::InvalidOperation,
        clCreateSubDevicesEXT(RawHandle, *const cl_ulong, cl_uint, Handles, *mut cl_uint) => Code::InvalidOperation,
        clRetainDeviceEXT(RawHandle) => Code::InvalidOperation,
        clReleaseDeviceEXT(RawHandle) => Code::InvalidOperation,
    }
}
