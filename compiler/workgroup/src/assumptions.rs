//! What lowering may assume about the CPU and about a launch.

use serde::{Deserialize, Serialize};

/// What the vectoriser needs to know about the CPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Target {
    pub vector_bits: u32,
    pub vector_registers: u32,
    pub has_fma: bool,
    /// Whether a mask makes loads, stores and arithmetic no slower.
    pub has_cheap_masks: bool,
}

/// Facts that hold for every launch of one variant of a kernel. The default assumes nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Specialisation {
    /// The size of every group, so the range is uniform. Tiles are then groups, so it is
    /// best left out unless the kernel [observes groups](crate::Traits::observes_groups).
    pub local_size: Option<[u32; 3]>,
    /// The global offset is zero.
    pub zero_offset: bool,
    /// No object that the kernel can reach is larger than [`Specialisation::SMALL`] bytes.
    pub small_objects: bool,
    /// Positions of the buffer arguments whose memory no other argument reaches.
    pub disjoint: Vec<u32>,
    /// Positions and bits of scalar or sampler arguments. For an image, the bits are those of its
    /// layout, the first word of its descriptor.
    pub constants: Vec<(u32, u64)>,
}

impl Specialisation {
    /// The bound under which byte offsets fit 32 signed bits with room to spare.
    pub const SMALL: u64 = (1 << 31) - (1 << 24);
}

/// What lowering aims for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Goal {
    /// The least compile time: one work-item at a time, and calls are kept where they can be.
    Latency,
    /// The least run time.
    Speed,
}
