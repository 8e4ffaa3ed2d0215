//! What the CPU can do, for the vectoriser and both back ends, and all assembly code.
//!
//! Instructions are chosen from feature bits, never from the CPU's name. All that is particular to
//! an architecture is in its module, `x86` or `arm`, and both give the other modules the same names.

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
compile_error!("Ferrocl generates code for x86-64 and 64-bit Arm only");

#[cfg(target_arch = "aarch64")]
mod arm;
mod cpu;
pub mod escape;
mod facts;
mod float_mode;
mod level;
mod record;
pub mod stubs;
#[cfg(test)]
mod tests;
#[cfg(target_arch = "x86_64")]
mod x86;

pub use arch::code::{LEVELS, LLVM_OPTIONS};
pub use arch::host::{copy_streaming, identity, make_code_visible, with_wide_vectors};
pub use arch::linking;
#[cfg(target_arch = "aarch64")]
use arm as arch;
pub use cpu::{Cpu, UnsupportedCpu};
pub use facts::{DotProduct, Identity, MaskedAccesses, Patch, Permutation, Reference};
pub use float_mode::{FlushingFloatMode, NeutralFloatMode};
pub use level::{Level, Target};
#[cfg(target_arch = "x86_64")]
use x86 as arch;
