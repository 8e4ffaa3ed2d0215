//! The fixed table of host functions that kernels call, and the data that they share with the
//! runtime.

pub mod image;
mod launch;
mod libcalls;
mod math;

pub use launch::{LaunchState, PRINTF_BUFFER_BYTES};

/// The address of a function that compiled code may refer to: a host function of the built-in
/// library, by its whole name, or a function of the C library that a back end calls.
pub fn lookup(name: &str) -> Option<*const u8> {
    match name.strip_prefix(ferrocl_ir::abi::HOST_PREFIX) {
        Some(name) => math::lookup(name),
        None => libcalls::lookup(name),
    }
}
