//! 64-bit Arm.

pub mod code;
pub mod escape;
pub mod host;
pub mod linking;
pub mod stubs;
