//! The OpenCL C API: every `cl*` symbol, the dispatch table, handles and argument checks.
//!
//! # Safety
//! All entry points have one contract, the specification's: each pointer is null or valid for the
//! size that the other arguments give it, and each handle is null or a live object of any type.
//! Their bodies, and the `unsafe fn`s that they pass arguments on to, rely on just that.

#![allow(non_snake_case, unsafe_op_in_unsafe_fn, clippy::missing_safety_doc)]
#![allow(non_upper_case_globals, clippy::too_many_arguments)]

mod api;
mod arguments;
mod availability;
mod command_names;
mod diagnosis;
mod dispatch;
mod entry;
mod handle;
mod info;
mod properties;
mod signature;
mod submission;
mod testing;

/// The dynamic linker calls this as it loads the library, and so before any handle exists.
#[used]
#[unsafe(link_section = ".init_array")]
static ON_LOAD: extern "C" fn() = {
    extern "C" fn on_load() {
        entry::silence_panics();
        dispatch::fill(api::entries());
    }
    on_load
};
