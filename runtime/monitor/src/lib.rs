//! The host's side of an instrumented kernel: shadow memory, reports, the time limit and coverage.
//!
//! [`follow`] runs one launch. Each thread that runs tiles has a worker of its own, which answers
//! the kernel's calls and collects what it finds. [`allocations`] outlives launches, and knows
//! which bytes of each buffer have been written. `docs/internals/checks.md` has the methods.

pub mod allocations;
mod arguments;
mod barriers;
pub mod coverage;
mod findings;
mod footprint;
mod hooks;
pub mod host_writes;
mod launch;
mod monitor;
mod objects;
mod order;
mod record;
mod regions;
mod releases;
mod report;
mod reporter;
mod rows;
mod runs;
mod setup;
mod shadow;
mod sources;
mod told;
mod tracer;
mod unwritten;
mod watchdog;
mod worker;
mod zeroed;

pub use footprint::{Footprint, Tracing};
pub use hooks::lookup;
pub use launch::{ArgumentMemory, Enter, Failure, MonitoredLaunch, Prepared, follow};
pub use report::{describe, locate};
pub use reporter::{Report, Reporter};
