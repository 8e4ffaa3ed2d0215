//! Analyses and transformations that know nothing of work-groups.
//!
//! No pass recurses over blocks or values, so the size of a kernel never threatens the stack.
#![forbid(unsafe_code)]

mod call_graph;
mod calls;
mod cancel_terms;
mod canonicalise_loops;
mod canonicalise_nans;
mod dead_code;
mod edges;
mod expand_memory_ops;
mod exposed_floats;
mod inline;
mod link;
mod loops;
mod lower_switches;
mod make_reducible;
mod merge;
mod narrow_flags;
mod outline;
mod promote;
mod replacements;
mod scalarise;
mod share_tables;
mod simplify;
mod ssa;
mod unread_slots;
mod widen_indices;
mod wrap_integers;

pub use call_graph::{CallGraph, InlinePlan, called};
pub use calls::{extract, prune, references};
pub use cancel_terms::cancel_terms;
pub use canonicalise_loops::canonicalise_loops;
pub use canonicalise_nans::{ObservedNans, canonicalise_nans, is_float_arithmetic};
pub use dead_code::{remove_dead_code, remove_unreachable_blocks};
pub use expand_memory_ops::expand_memory_ops;
pub use exposed_floats::{ExposedFloats, select_bits};
pub use ferrocl_ir::{Cfg, Dominators};
pub use inline::inline;
pub use link::{LinkError, link};
pub use loops::{Loop, Loops};
pub use lower_switches::lower_switches;
pub use make_reducible::{is_reducible, make_reducible};
pub use merge::merge;
pub use narrow_flags::narrow_flags;
pub use outline::outline_pieces;
pub use promote::promote;
pub use replacements::Replacements;
pub use scalarise::scalarise;
pub use share_tables::share_tables;
pub use simplify::simplify;
pub use ssa::repair_ssa;
pub use unread_slots::drop_unread_slots;
pub use widen_indices::widen_indices;
pub use wrap_integers::wrap_integers;
