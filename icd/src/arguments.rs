//! Reading and writing the pointer arguments of entry points.

use std::ffi::c_void;
use std::fmt::Display;

use ferrocl_runtime::{Result, ensure};
use opencl_sys::cl_uint;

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
pub unsafe fn store<T>(target: *mut T, value: T) {
    if !target.is_null() {
        target.write_unaligned(value);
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
