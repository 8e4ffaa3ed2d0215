//! Makes a kernel debuggable, by the method in `docs/internals/debugging.md`.
//!
//! [`add_probes`] has a kernel tell the host of each line, call and variable, and gives the [`Plan`]
//! of the line stubs that those probes run. [`dwarf`] describes the stubs to a debugger as if they
//! were the kernel.
#![forbid(unsafe_code)]

mod dwarf;
mod homes;
mod plan;
mod probes;

pub use dwarf::{Surroundings, dwarf};
pub use homes::{Scalars, promote_variables};
pub use plan::{Plan, Probe};
pub use probes::add_probes;
