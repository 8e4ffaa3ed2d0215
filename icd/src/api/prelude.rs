//! What every module of entry points needs.

pub use std::ffi::{c_char, c_void};
pub use std::sync::Arc;

pub use ferrocl_device::profile;
pub use ferrocl_runtime::{
    Code, Context, Device, Error, Event, Memory, Queue, Result, Sampler, ensure, error,
};
pub use opencl_sys::*;

pub use crate::arguments::{
    About, UserData, check_room, list, optional_list, required_list, store, store_list,
};
pub use crate::dispatch::Entry;
pub use crate::entry::{create, status, with_error_code};
pub use crate::handle::{Destructor, Handle, Item, Object, RawHandle, check_context, destructor};
pub use crate::info::Answer;
pub use crate::properties::Properties;
pub(crate) use crate::signature::{entries, extension_entries};
pub use crate::submission::Submission;
