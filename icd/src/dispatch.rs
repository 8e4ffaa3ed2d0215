//! The `cl_khr_icd` dispatch table, through which a loader calls the entry points.

use std::sync::atomic::{AtomicPtr, Ordering};

use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::{CL_INVALID_OPERATION, cl_int};

/// An entry point.
pub struct Entry {
    pub name: &'static str,
    pub address: *const (),
    /// Its offset in the dispatch table, if the table has a field for it.
    pub offset: Option<usize>,
}

const SLOTS: usize = size_of::<cl_icd_dispatch>() / size_of::<usize>();

/// Stands for the functions that exist on other systems only, such as Direct3D's.
extern "C" fn unavailable() -> cl_int {
    CL_INVALID_OPERATION
}

static TABLE: [AtomicPtr<()>; SLOTS] = [const { AtomicPtr::new(unavailable as *mut ()) }; SLOTS];

/// Puts entry points into the table.
pub fn fill(entries: impl Iterator<Item = &'static Entry>) {
    for Entry { address, offset, .. } in entries {
        if let Some(offset) = offset {
            TABLE[offset / size_of::<usize>()].store(address.cast_mut(), Ordering::Release);
        }
    }
}

/// The address that every handle starts with.
#[inline]
pub fn table() -> *mut () {
    TABLE.as_ptr().cast_mut().cast()
}
