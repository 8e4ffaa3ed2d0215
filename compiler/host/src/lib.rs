//! The fixed table of host functions that kernels call, and the data that they share with the
//! runtime.

pub mod image;
mod launch;
mod math;

pub use launch::{LaunchState, PRINTF_BUFFER_BYTES};

/// The address of a host function, by its whole name.
pub fn lookup(name: &str) -> Option<usize> {
    let name = name.strip_prefix(ferrocl_ir::abi::HOST_PREFIX)?;
    math::lookup(name).map(|address| address as usize)
}
