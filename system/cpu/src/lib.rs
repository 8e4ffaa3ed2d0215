//! What the CPU can do, for the vectoriser and both back ends, and all assembly code.
//!
//! Instructions are chosen from feature bits, never from the CPU's name. Each architecture has one
//! module, and all of them give the same interface.

#[cfg(not(target_arch = "x86_64"))]
compile_error!("Ferrocl generates code for x86-64 only");

mod x86;

use serde::{Deserialize, Serialize};
pub use x86::{
    Cpu, FlushingFloatMode, Level, NeutralFloatMode, UnknownLevel, UnsupportedCpu, copy_streaming,
    escape, stubs,
};

/// For each kind of masked access that has instructions, the bits in the narrowest lane they take.
#[derive(Clone, Copy, Debug)]
pub struct MaskedAccesses {
    pub contiguous: Option<u32>,
    pub gather: Option<u32>,
    pub scatter: Option<u32>,
}

/// What the vectoriser needs to know about the CPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Target {
    pub vector_bits: u32,
    pub vector_registers: u32,
    pub has_fma: bool,
    /// Whether a mask makes loads, stores and arithmetic no slower.
    pub has_cheap_masks: bool,
}
