//! What lowering may assume about the CPU and about a launch.

pub use ferrocl_system::cpu::Target;
pub use ferrocl_system::settings::Packing;
use serde::{Deserialize, Serialize};

/// Facts that hold for every launch of one variant of a kernel. The default assumes nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Specialisation {
    /// The size of every group, so the range is uniform. Tiles are then groups, so it is
    /// best left out unless the kernel [observes groups](crate::Traits::observes_groups).
    pub local_size: Option<[u32; 3]>,
    /// The groups [suit merging](crate::suits_merging), and tiles come in long runs. The local arena
    /// has room for [`MERGED_GROUPS`](ferrocl_ir::abi::MERGED_GROUPS) groups.
    pub many_groups: bool,
    /// The global offset is zero.
    pub zero_offset: bool,
    /// In each dimension, offset plus size is at most [`Specialisation::SMALL_RANGE`].
    pub small_range: bool,
    /// No object that the kernel can reach is larger than [`Specialisation::SMALL`] bytes.
    pub small_objects: bool,
    /// Positions of the buffer arguments whose memory no other argument reaches.
    pub disjoint: Vec<u32>,
    /// Positions of the [tallies](crate::Traits::tallies) in whose place each thread is given a table,
    /// with the margins of an arena.
    pub small_tallies: Vec<u32>,
    /// Positions of the [outputs](crate::Traits::outputs) that are too large for the caches, in a
    /// launch that is large enough to fill them and that the host cannot watch.
    pub large_outputs: Vec<u32>,
    /// Positions and bits of scalar or sampler arguments. For an image, the bits are those of its
    /// layout, the first word of its descriptor.
    pub constants: Vec<(u32, u64)>,
    /// For each dimension, a bit for each integer argument that is at most the global size there,
    /// when it is read without a sign.
    pub covered: [u64; 3],
    /// The dimensions in which the range is too short to fill a vector. This is only a hint.
    pub thin: [bool; 3],
    pub packing: Packing,
    /// The kernel is [known not to wait](crate::Traits::may_wait), so no loop needs to yield. Its
    /// tiles may then be too large to keep every work-item's state.
    pub never_waits: bool,
    /// The code runs in the mode of the CPU that takes subnormal numbers for zero.
    pub flushes_denormals: bool,
    /// The host chooses the order of each tile's work-items, or of its sub-groups if it needs those.
    pub is_shaken: bool,
}

/// A packing that gives other code than the estimated one, and may prove faster.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rival {
    pub packing: Packing,
    /// Whether the estimate rests on what only a run shows: divergence, or the cost of gathers.
    pub is_promising: bool,
}

impl Specialisation {
    /// The bound under which byte offsets fit 32 signed bits with room to spare.
    pub const SMALL: u64 = (1 << 31) - (1 << 24);

    /// The bound under which ids fit 32 signed bits with room to spare: a power of two.
    pub const SMALL_RANGE: u64 = 1 << 30;
}

/// What lowering aims for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Goal {
    /// The least compile time: one work-item at a time, and calls are kept where they can be.
    Latency,
    /// The least run time.
    Speed,
}
