//! The host's side of an instrumented kernel: shadow memory, reports and coverage.
//!
//! A [`Monitor`] follows one launch. Each thread that runs tiles borrows a worker from it, which
//! answers the kernel's calls and collects what it finds. [`allocations`] outlives launches, and
//! knows which bytes of each buffer have been written.

pub mod allocations;
mod barriers;
pub mod coverage;

mod findings;
mod hooks;
mod launch;
mod lcov;
mod monitor;
mod objects;
mod order;
mod regions;
mod report;
mod rows;
mod setup;
mod shadow;
pub mod sources;
mod worker;
mod zeroed;

pub use hooks::lookup;
pub use launch::{Enter, Outcome};
pub use monitor::Monitor;
pub use report::Reporter;
pub use setup::{Extent, Setup, Stop};
