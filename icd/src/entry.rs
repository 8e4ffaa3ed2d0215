//! The frame around every entry point.

use std::cell::Cell;
use std::ffi::c_void;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;

use ferrocl_device::profile;
use ferrocl_runtime::process::NeutralFloatMode;
use ferrocl_runtime::{Context, Error, Result, error};
use opencl_sys::{CL_SUCCESS, cl_int};

use crate::arguments::store;
use crate::handle::{Handle, Object, RawHandle};
use crate::{availability, diagnosis};

/// The body of the entry point `function`, which returns an error code.
///
/// It runs in the neutral floating-point mode, and a panic becomes an error. `subject` is the
/// object that the function acts on, whose context hears of an error.
#[inline]
pub fn status<S: Object>(
    function: &str,
    subject: Handle<S>,
    body: impl FnOnce() -> Result<()>,
) -> cl_int {
    let _mode = NeutralFloatMode::enter();
    let checked = || {
        if profile::get().imitates() {
            availability::check_function(function)?;
        }
        body()
    };
    match panic::catch_unwind(AssertUnwindSafe(checked)) {
        Ok(Ok(())) => CL_SUCCESS,
        Ok(Err(error)) => failure(function, subject.cast(), Some(error)),
        Err(_) => failure(function, subject.cast(), None),
    }
}

/// Explains an error, or with none a panic, and gives its code.
#[cold]
fn failure(function: &str, subject: Handle<Context>, error: Option<Error>) -> cl_int {
    let error = error.unwrap_or_else(|| {
        error!(OutOfHostMemory, "a fault in Ferrocl itself; FERROCL_LOG=1 shows where")
    });
    diagnosis::explain(function, &error, || subject.owner());
    error.code as cl_int
}

/// The body of an entry point that returns a pointer, and its error code through an argument.
pub unsafe fn with_error_code<S: Object>(
    function: &str,
    subject: Handle<S>,
    error_code: *mut cl_int,
    body: impl FnOnce() -> Result<*mut c_void>,
) -> *mut c_void {
    let pointer = Cell::new(std::ptr::null_mut());
    store(error_code, status(function, subject, || body().map(|made| pointer.set(made))));
    pointer.get()
}

/// The body of an entry point that gives the application a new object.
pub unsafe fn create<S: Object, T: Object>(
    function: &str,
    subject: Handle<S>,
    error_code: *mut cl_int,
    body: impl FnOnce() -> Result<Arc<T>>,
) -> RawHandle {
    with_error_code(function, subject, error_code, || body().map(Object::into_handle))
}

/// Keeps panics off the application's terminal, unless it asked for our log.
///
/// The hook belongs to this library's copy of the standard library, so a Rust host keeps its own.
pub fn silence_panics() {
    let show = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        if ferrocl_system::settings::get().log {
            show(panic);
        }
    }));
}
