//! All that decides how a launch runs: arguments, geometry, tiers, rivals and children.

mod admission;
pub mod ahead;
mod arguments;
mod children;
mod code;
mod command;
mod constructors;
mod contest;
mod dispatch;
mod executable;
mod facts;
mod geometry;
mod kernel;
mod run;
mod tiers;
mod variables;

pub use admission::Refusal;
pub use arguments::{Arguments, Reach};
pub use code::Code;
pub use command::Launch;
pub use dispatch::{Dispatch, LaunchError};
pub use executable::Executable;
pub use geometry::Range;
pub use kernel::Kernel;
pub use run::{Body, Threads, Work};
pub use variables::Variables;
