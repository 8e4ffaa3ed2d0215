//! All that decides how a launch runs: arguments, geometry, tiers, rivals and children.
//!
//! A launch goes down through these modules in order: [`Arguments`] and a [`Range`] make a
//! [`Dispatch`]; `family` runs that with its constructors and children; `run` is what each thread
//! does with its tiles; and `tiers` says which code it calls.

mod admission;
pub mod ahead;
mod arena;
mod arguments;
mod code;
mod cost;
mod dispatch;
mod error;
mod executable;
mod facts;
mod family;
mod geometry;
mod host;
mod kernel;
mod layout;
mod run;
mod shaken;
mod stubs;
mod tables;
mod tiers;
mod variables;

pub use arguments::Arguments;
pub use code::Code;
pub use dispatch::Dispatch;
pub use error::{LaunchError, Refusal};
pub use executable::Executable;
pub use family::Footprints;
pub use geometry::Range;
pub use kernel::Kernel;
pub use layout::Reach;
pub use variables::Variables;
