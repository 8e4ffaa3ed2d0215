//! Turns a kernel into a function that runs work-groups: barriers and vectorisation.
//!
//! There is one method for every kernel and both tiers. The kernel becomes an item function of
//! explicit inputs, barriers cut that into regions, each region is widened where that pays, and an
//! entry function wraps the regions in loops over the work-items of a tile.
//!
//! Each step is one of the [`passes`] over a [`Lowering`]. Their order is in `ferrocl_pipeline`.
//! Every function here takes a module with exactly one kernel, whose built-ins are linked.
#![forbid(unsafe_code)]

mod assumptions;
mod atomics;
mod barrier;
mod buffer_uses;
mod candidates;
mod counter;
mod definitions;
mod dependence;
mod entry;
mod finish;
mod grid_stride;
mod inlining;
mod inner;
mod inspect;
mod interleaved;
mod item;
mod lock_step;
mod lowering;
pub mod members;
mod merging;
mod needed;
mod observations;
mod prepare;
mod private;
mod reach;
mod regions;
mod registers;
mod remark;
pub mod report;
pub mod size;
mod specialise;
mod streams;
mod tallies;
mod traits;
mod trip_counts;
mod vector;
mod versions;
mod waiting;

pub use assumptions::{Goal, Packing, Rival, Specialisation, Target};
pub use barrier::may_part;
pub use definitions::Definitions;
pub use entry::apart::{LEAST_PART, weight};
pub use finish::is_part_of_caller;
pub use inspect::inspect;
pub use lock_step::{keep_in_step, mark_step};
pub use lowering::{Layout, Lowered, Lowering};
pub use merging::suits_merging;
pub use registers::live_words;
pub use remark::{Remark, RemarkKind, SourceLine};
pub use traits::{Traits, uses_sub_groups};
pub use waiting::may_wait;

/// The steps from a kernel to its entry function.
pub mod passes {
    pub use crate::candidates::{choose_candidate, make_inputs_explicit, propose_candidates};
    pub use crate::finish::{build_entry, inline_regions, unlock_local_atomics, widen};
    pub use crate::grid_stride::end_grid_strides;
    pub use crate::inlining::{inline_by_cost, inline_calls, outline_pieces};
    pub use crate::inner::widen_inner_loops;
    pub use crate::prepare::{apply_facts, settle};
    pub use crate::regions::{
        canonicalise, choose_geometry, choose_packets, coalesce, cut_at_barriers,
        expand_memory_ops, find_reach, outline_retries, plan_calls, prefetch, relocate_private,
        split_vectors, unroll_walks, yield_in_waiting_loops,
    };
    pub use crate::specialise::specialise_calls;
    pub use crate::streams::stream_outputs;
    pub use crate::waiting::{mark_polls, unmark_polls};
}
