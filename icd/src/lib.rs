//! The OpenCL C API: every `cl*` symbol, the dispatch table, handles and argument checks.
//!
//! # Safety
//! All entry points have one contract, the specification's: each pointer is null or valid for the
//! size that the other arguments give it, and each handle is null or a live object of any type.
//! Their bodies, and the `unsafe fn`s that they pass arguments on to, rely on just that.

#![allow(non_snake_case, unsafe_op_in_unsafe_fn, clippy::missing_safety_doc)]
#![allow(non_upper_case_globals, clippy::too_many_arguments)]

mod api;
mod availability;
mod diagnosis;
mod dispatch;
mod entry;
mod handle;
mod info;
mod properties;
mod submission;

/// What every module of entry points needs.
mod prelude {
    pub(crate) use std::ffi::{c_char, c_void};
    pub(crate) use std::sync::Arc;

    pub(crate) use ferrocl_device::profile;
    pub(crate) use ferrocl_runtime::{
        Code, Context, Device, Error, Event, Memory, Queue, Result, Sampler, ensure, error,
    };
    pub(crate) use opencl_sys::*;

    pub(crate) use crate::dispatch::{Entry, entries, extension_entries};
    pub(crate) use crate::entry::{
        About, UserData, check_room, create, list, optional_list, required_list, status, store,
        store_list, with_error_code,
    };
    pub(crate) use crate::handle::{
        Destructor, Handle, Item, Object, RawHandle, check_context, destructor,
    };
    pub(crate) use crate::info::Answer;
    pub(crate) use crate::properties::Properties;
    pub(crate) use crate::submission::Submission;
}
