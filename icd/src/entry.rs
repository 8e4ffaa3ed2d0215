//! The frame around every entry point, and the reading and writing of its pointer arguments.

use std::any::type_name_of_val;
use std::cell::Cell;
use std::fmt::Display;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use ferrocl_runtime::process::NeutralFloatMode;

use crate::prelude::*;
use crate::{availability, diagnosis};

/// The entry point that a closure is written in, from the name of the closure's type.
fn function_of(closure: &str) -> &str {
    closure.rsplit("::").find(|part| part.starts_with("cl")).unwrap_or(closure)
}

/// Runs `body` in the neutral floating-point mode, turns a panic into an error, and has an error
/// explained.
#[inline]
fn framed<S: Object>(
    subject: Handle<S>,
    closure: &str,
    body: impl FnOnce() -> Result<()>,
) -> cl_int {
    let _mode = NeutralFloatMode::enter();
    let checked = || {
        if profile::get().imitates() {
            availability::check_function(function_of(closure))?;
        }
        body()
    };
    match panic::catch_unwind(AssertUnwindSafe(checked)) {
        Ok(Ok(())) => CL_SUCCESS,
        Ok(Err(error)) => failure(subject.cast(), closure, Some(error)),
        Err(_) => failure(subject.cast(), closure, None),
    }
}

/// Explains an error, or with none a panic, and gives its code.
#[cold]
fn failure(subject: Handle<Context>, closure: &str, error: Option<Error>) -> cl_int {
    let error = error.unwrap_or_else(|| {
        error!(OutOfHostMemory, "a fault in Ferrocl itself; FERROCL_LOG=1 shows where")
    });
    diagnosis::explain(function_of(closure), &error, || subject.owner());
    error.code as cl_int
}

/// Keeps panics off the application's terminal, unless it asked for our log.
///
/// The hook belongs to this library's copy of the standard library, so a Rust host keeps its own.
pub fn silence_panics() {
    static SILENCE: Once = Once::new();
    SILENCE.call_once(|| {
        if !ferrocl_system::settings::get().log {
            panic::set_hook(Box::new(|_| ()));
        }
    });
}

/// The body of an entry point that returns an error code. `subject` is the object that it acts on,
/// whose context hears of an error. Write the closure in the entry point, which gives it its name.
#[inline]
pub fn status<S: Object>(subject: Handle<S>, body: impl FnOnce() -> Result<()>) -> cl_int {
    framed(subject, type_name_of_val(&body), body)
}

unsafe fn framed_pointer<S: Object>(
    subject: Handle<S>,
    closure: &str,
    error_code: *mut cl_int,
    body: impl FnOnce() -> Result<*mut c_void>,
) -> *mut c_void {
    let pointer = Cell::new(std::ptr::null_mut());
    store(error_code, framed(subject, closure, || body().map(|made| pointer.set(made))));
    pointer.get()
}

/// The body of an entry point that returns a pointer, and its error code through an argument.
pub unsafe fn with_error_code<S: Object>(
    subject: Handle<S>,
    error_code: *mut cl_int,
    body: impl FnOnce() -> Result<*mut c_void>,
) -> *mut c_void {
    framed_pointer(subject, type_name_of_val(&body), error_code, body)
}

/// The body of an entry point that gives the application a new object.
pub unsafe fn create<S: Object, T: Object>(
    subject: Handle<S>,
    error_code: *mut cl_int,
    body: impl FnOnce() -> Result<Arc<T>>,
) -> RawHandle {
    framed_pointer(subject, type_name_of_val(&body), error_code, || body().map(Object::into_handle))
}

pub trait About {
    /// Names the arguments that an error is about.
    fn about(self, arguments: impl Display) -> Self;
}

impl<T> About for Result<T> {
    #[inline]
    fn about(self, arguments: impl Display) -> Self {
        self.map_err(|error| error.about(arguments))
    }
}

/// Writes an optional result.
pub unsafe fn store<T>(place: *mut T, value: T) {
    if !place.is_null() {
        place.write_unaligned(value);
    }
}

/// An array argument that may be empty. It is an error if only one of count and pointer is zero.
pub unsafe fn list<'a, T>(name: &str, count: cl_uint, items: *const T) -> Result<&'a [T]> {
    ensure!(
        count == 0 || !items.is_null(),
        InvalidValue,
        "{name} is NULL, and its count is {count}"
    );
    ensure!(count > 0 || items.is_null(), InvalidValue, "{name} is not NULL, and its count is 0");
    Ok(optional_list(count, items).unwrap_or_default())
}

/// An array argument that has at least one item.
pub unsafe fn required_list<'a, T>(name: &str, count: cl_uint, items: *const T) -> Result<&'a [T]> {
    ensure!(count > 0, InvalidValue, "the count of {name} is 0");
    list(name, count, items)
}

/// An array argument that may be left out.
pub unsafe fn optional_list<'a, T>(count: cl_uint, items: *const T) -> Option<&'a [T]> {
    (!items.is_null()).then(|| std::slice::from_raw_parts(items, count as usize))
}

/// Checks the arguments of a function that lists objects: it must be asked for them or their count.
pub fn check_room<T>(
    name: &str,
    capacity: cl_uint,
    first: *mut T,
    count: *mut cl_uint,
) -> Result<()> {
    ensure!(
        first.is_null() || capacity > 0,
        InvalidValue,
        "{name} is not NULL, and num_entries is 0"
    );
    ensure!(
        !first.is_null() || !count.is_null(),
        InvalidValue,
        "{name} and num_{name} are both NULL"
    );
    Ok(())
}

/// The application's argument to its own callback.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct UserData(*mut c_void);

impl UserData {
    /// Checks that it is null unless there is a callback to take it.
    pub fn check<F>(self, callback: Option<F>) -> Result<()> {
        let is_taken = callback.is_some() || self.0.is_null();
        ensure!(is_taken, InvalidValue, "pfn_notify is NULL, and user_data is not");
        Ok(())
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
