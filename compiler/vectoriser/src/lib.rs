//! Turns a kernel into a function that runs work-groups: barriers and vectorisation.
//!
//! There is one method for every kernel and both tiers. The kernel becomes an [`item`] function
//! of explicit inputs, [`barrier`]s cut that into regions, each region is widened by [`vector`]
//! where that pays, and [`entry`] wraps the regions in loops over the work-items of a tile.
//! Every function here takes a module with exactly one kernel, whose built-ins are linked.
#![forbid(unsafe_code)]

mod assumptions;
mod atomics;
mod barrier;
mod counter;
mod definitions;
mod entry;
mod item;
mod lower;
mod prepare;
mod private;
pub mod size;
mod traits;
mod vector;
mod versions;
mod waiting;

pub use assumptions::{Goal, Packing, Rival, Specialisation, Target};
pub use barrier::may_part;
pub use definitions::Definitions;
pub use lower::{Layout, Lowered, lower};
pub use prepare::prepare;
pub use traits::{Traits, inspect};
