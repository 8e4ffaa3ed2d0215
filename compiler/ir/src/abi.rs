//! How the runtime calls compiled kernels. Both tiers keep to it, so either may run any tile.

use std::ffi::c_void;

use serde::{Deserialize, Serialize};

use crate::{ArgumentKind, Kernel};

/// The name of the function that runs tiles, in a lowered module.
pub const ENTRY: &str = "__ferrocl_entry";

/// The names of host functions start with this. They take scalars and return at most one.
pub const HOST_PREFIX: &str = "__ferrocl_host_";

/// The host functions whose names start with this are called only when a kernel has a fault or
/// must stop. The branch that leads to one is no part of the program's own flow.
pub const RARE_PREFIX: &str = "__ferrocl_host_rare_";

/// The host functions whose names start with this are told of an access. They take at most
/// [`ROW_OPERANDS`] operands of 64 bits, and give at most one such result.
pub const ACCESS_PREFIX: &str = "__ferrocl_host_access_";

/// `(table, operands, lanes, mask, stride) -> results`: does the work of such a function for a row
/// of work-items.
/// The table holds the first operand of every lane, then the second, and so on. `stride` is how
/// the third operand, the address, rises from lane to lane. It is negative unless it is known, the
/// first operand rises by one and the second stays the same. The results are a word for each lane,
/// valid until the next call.
pub const ROW_FUNCTION: &str = "__ferrocl_host_row_of_accesses";

pub const ROW_OPERANDS: usize = 6;

/// The host functions whose names start with this tell a debugger about their operands, and do
/// nothing else with them.
pub const PROBE_PREFIX: &str = "__ferrocl_host_probe_";

/// A call of a function with this prefix does nothing. The rest of its name is the name in the
/// source of the private variable whose address it is given.
pub const VARIABLE_PREFIX: &str = "__ferrocl_variable_";

/// The most work-items in a group.
pub const MAX_GROUP_SIZE: u64 = 1024;

/// The size of a [stream](crate::Op::Stream) is a multiple of this.
pub const STREAMED_BYTES: u32 = 64;

/// The most work-items that a tile has along one dimension.
pub const MAX_TILE_LENGTH: u64 = 4096;

/// How many small or thin work-groups code may run side by side.
pub const MERGED_GROUPS: u32 = 16;

/// The size of a sub-group, unless the kernel requires another.
pub const SUB_GROUP_SIZE: u32 = 8;

/// The size of [`Query::GroupScratch`](crate::Query::GroupScratch): a word for each work-item, and some.
pub const GROUP_SCRATCH_BYTES: u64 = 8 * MAX_GROUP_SIZE + 128;

/// The alignment of buffers, the argument block, and the local and private arenas.
pub const ALIGN: u64 = 128;

/// The unused bytes after each object in the local arena. Code may write back what it read there.
pub const LOCAL_GAP: u64 = 5 * ALIGN;

/// The bytes before and after each arena that belong to its thread, and that code may read.
pub const ARENA_MARGIN: u64 = 16 << 10;

/// One launch, shared by all its tiles. Unused dimensions have size 1 and offset 0.
///
/// A tile is the unit of scheduling: a box of work-items, clipped at the end of the range, numbered
/// with dimension 0 running fastest. It is a work-group if the kernel can tell groups apart. If it
/// cannot, the runtime chooses any size.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Launch {
    pub work_dim: u64,
    pub global_offset: [u64; 3],
    pub global_size: [u64; 3],
    pub local_size: [u64; 3],
    pub num_groups: [u64; 3],
    pub tile_size: [u64; 3],
    pub num_tiles: [u64; 3],
    /// The argument block, as [`ArgumentLayout`] describes it.
    pub arguments: *const u8,
    /// The runtime's own state, for host functions.
    pub host: *mut c_void,
}

/// Runs the tiles `first..end`, which are at least one.
///
/// `local` starts with the kernel's own local variables, and the memory of its local arguments
/// follows. For code that may merge groups, it is [`MERGED_GROUPS`] times as large.
/// `private` has the size that the code's [`Frame`] asks for. Both are the worker's own.
pub type Entry = unsafe extern "C" fn(
    launch: *const Launch,
    local: *mut u8,
    private: *mut u8,
    first: u64,
    end: u64,
);

/// The private memory that compiled code needs from its worker.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Frame {
    pub fixed_bytes: u64,
    /// What each work-item keeps across barriers.
    pub item_bytes: u64,
}

impl Frame {
    /// Per-item arrays are padded to a multiple of this many items, which keeps each aligned.
    pub const ITEM_GRANULE: u64 = 16;

    /// The size of the private arena for tiles of this many work-items.
    pub fn bytes(self, items: u64) -> Option<u64> {
        let items = items.checked_next_multiple_of(Self::ITEM_GRANULE)?;
        self.item_bytes.checked_mul(items)?.checked_add(self.fixed_bytes)
    }
}

/// Where each argument lies in the argument block.
///
/// A value or aggregate is there itself. A pointer to local memory is a `u64` offset into the
/// local arena. Every other kind is the eight bytes of its parameter.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ArgumentLayout {
    pub offsets: Vec<u64>,
    pub size: u64,
}

impl ArgumentLayout {
    pub fn of(kernel: &Kernel) -> Self {
        let mut layout = Self::default();
        for argument in &kernel.arguments {
            let (size, align) = match argument.kind {
                ArgumentKind::Value { size } => (size, size),
                ArgumentKind::Aggregate { size, align } => (size, align),
                _ => (8, 8),
            };
            let offset = layout.size.next_multiple_of(u64::from(align).clamp(1, ALIGN));
            layout.offsets.push(offset);
            layout.size = offset + u64::from(size);
        }
        layout
    }
}
