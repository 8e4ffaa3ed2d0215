//! What the runtime calls to build and run kernels: options, tiers, cache and binaries.
//!
//! Source, a binary or a link gives a [`Unit`]. An [`Executable`] adds the program's variables and
//! its [`Kernel`]s, which get machine code when first launched. [`Arguments`] and a [`Range`] make
//! a [`Launch`], which runs on whichever threads the runtime lends it.

mod admission;
pub mod ahead;
mod arguments;
mod binary;
pub mod cache;
pub mod capabilities;
mod check;
mod children;
mod code;
mod constructors;
mod contest;
pub mod entries;
mod executable;
mod facts;
mod geometry;
mod kernel;
mod launch;
pub mod limits;
pub mod monitored;
mod options;
pub mod process;
pub mod profile;
pub mod report;
mod run;
pub mod settings;
mod size;
mod tiers;
pub mod trace;
mod unit;
mod variables;

pub use admission::Refusal;
pub use arguments::{Arguments, Reach};
pub use binary::BinaryError;
pub use executable::Executable;
pub use ferrocl_cpu as cpu;
pub use ferrocl_host as host;
pub use ferrocl_ir as ir;
pub use ferrocl_monitor::allocations;
pub use ferrocl_spirv as spirv;
pub use geometry::Range;
pub use kernel::Kernel;
pub use launch::{Launch, LaunchError};
pub use options::{CompileOptions, InvalidOption, LinkOptions};
pub use run::{Body, Threads, Work};
pub use unit::{Built, Header, Unit, UnitKind};
