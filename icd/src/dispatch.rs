//! The `cl_khr_icd` dispatch table and the look-up by name, both made from the modules' lists.

use opencl_sys::cl_icd::cl_icd_dispatch;

use ferrocl_runtime::process::Lazy;

use crate::prelude::*;
use crate::{api, availability, entry};

/// An entry point.
pub struct Entry {
    pub name: &'static str,
    pub address: *const (),
    /// Its offset in the dispatch table, if it has a place there.
    pub offset: Option<usize>,
}

/// Lists functions that have a place in the dispatch table.
macro_rules! entries {
    ($($name:ident),* $(,)?) => {
        &[$($crate::dispatch::Entry {
            name: stringify!($name),
            address: $name as *const (),
            offset: Some(std::mem::offset_of!(opencl_sys::cl_icd::cl_icd_dispatch, $name)),
        }),*]
    };
}
pub(crate) use entries;

/// Lists functions that are only found by name.
macro_rules! extension_entries {
    ($($name:ident),* $(,)?) => {
        &[$($crate::dispatch::Entry {
            name: stringify!($name),
            address: $name as *const (),
            offset: None,
        }),*]
    };
}
pub(crate) use extension_entries;

const SLOTS: usize = size_of::<cl_icd_dispatch>() / size_of::<usize>();

/// Fills the places of functions that exist on other systems only, such as Direct3D's.
extern "C" fn unavailable() -> cl_int {
    CL_INVALID_OPERATION
}

static TABLE: Lazy<[usize; SLOTS]> = Lazy::new(|| {
    entry::silence_panics();
    let mut table = [(unavailable as *const ()).expose_provenance(); SLOTS];
    for entry in api::ENTRIES.iter().copied().flatten() {
        if let Some(offset) = entry.offset {
            table[offset / size_of::<usize>()] = entry.address.expose_provenance();
        }
    }
    table
});

/// The address that every handle starts with.
#[inline]
pub fn table() -> *mut () {
    TABLE.as_ptr().cast_mut().cast()
}

/// The entry point of this name, or null if the device has none.
pub fn find(name: &[u8]) -> *mut c_void {
    let entry = api::ENTRIES.iter().copied().flatten().find(|entry| entry.name.as_bytes() == name);
    let entry = entry.filter(|entry| availability::check_function(entry.name).is_ok());
    entry.map_or(std::ptr::null_mut(), |entry| entry.address.cast_mut().cast())
}
