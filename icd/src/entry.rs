//! The frame around every entry point, and the reading and writing of its pointer arguments.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use ferrocl_runtime::process::NeutralFloatMode;

use crate::prelude::*;

/// Runs `body` in the neutral floating-point mode, and turns a panic into an error.
#[inline]
pub fn guarded<T>(body: impl FnOnce() -> Result<T>) -> Result<T> {
    let _mode = NeutralFloatMode::enter();
    panic::catch_unwind(AssertUnwindSafe(body)).unwrap_or(Err(Error::OutOfHostMemory))
}

/// Keeps panics off the application's terminal, unless it asked for our log.
///
/// The hook belongs to this library's copy of the standard library, so a Rust host keeps its own.
pub fn silence_panics() {
    static SILENCE: Once = Once::new();
    SILENCE.call_once(|| {
        if !ferrocl_driver::settings::get().log {
            panic::set_hook(Box::new(|_| ()));
        }
    });
}

/// The body of an entry point that returns an error code.
#[inline]
pub fn status(body: impl FnOnce() -> Result<()>) -> cl_int {
    guarded(body).map_or_else(Error::code, |()| CL_SUCCESS)
}

/// The body of an entry point that returns a pointer, and its error code through an argument.
pub unsafe fn with_error_code(
    error_code: *mut cl_int,
    body: impl FnOnce() -> Result<*mut c_void>,
) -> *mut c_void {
    let pointer = Cell::new(std::ptr::null_mut());
    store(error_code, status(|| body().map(|made| pointer.set(made))));
    pointer.get()
}

/// The body of an entry point that gives the application a new object.
pub unsafe fn create<T: Object>(
    error_code: *mut cl_int,
    body: impl FnOnce() -> Result<Arc<T>>,
) -> RawHandle {
    with_error_code(error_code, || body().map(Object::into_handle))
}

/// Writes an optional result.
pub unsafe fn store<T>(place: *mut T, value: T) {
    if !place.is_null() {
        place.write_unaligned(value);
    }
}

/// An array argument that may be empty. `None` if only one of the count and the pointer is zero.
pub unsafe fn list<'a, T>(count: cl_uint, items: *const T) -> Option<&'a [T]> {
    match (count, items.is_null()) {
        (0, true) => Some(&[]),
        (1.., false) => Some(std::slice::from_raw_parts(items, count as usize)),
        _ => None,
    }
}

/// The application's argument to its own callback.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct UserData(*mut c_void);

impl UserData {
    pub fn is_null(self) -> bool {
        self.0.is_null()
    }
}

// SAFETY: we only hand it back, and the specification lets any thread call a callback.
unsafe impl Send for UserData {}
// SAFETY: as above.
unsafe impl Sync for UserData {}

/// Gives the application as many `items` as it has room for, and their number.
pub unsafe fn store_list<T>(
    items: impl ExactSizeIterator<Item = T>,
    capacity: cl_uint,
    first: *mut T,
    count: *mut cl_uint,
) {
    store(count, items.len() as cl_uint);
    if !first.is_null() {
        items
            .take(capacity as usize)
            .enumerate()
            .for_each(|(index, item)| first.add(index).write(item));
    }
}
