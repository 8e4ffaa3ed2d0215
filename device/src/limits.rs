//! The limits that the device reports and that builds and launches are held to.

use serde::Serialize;

/// The most work-items in a group, and in each of its dimensions.
pub const MAX_GROUP_SIZE: u64 = 1024;

/// The alignment of buffers, which is that of the largest type.
pub const BUFFER_ALIGNMENT_BYTES: u64 = 128;

/// The most that one launch prints.
pub const PRINTF_BUFFER_BYTES: usize = 16 << 20;

/// Group sizes that are a multiple of this fill whole vectors.
pub const PREFERRED_GROUP_MULTIPLE: u64 = 16;

/// The private memory of the work-items that one thread keeps alive at once.
pub const PRIVATE_MEMORY_BYTES: u64 = 64 << 20;

/// The size of one program-scope variable.
pub const MAX_GLOBAL_VARIABLE_BYTES: u64 = 64 << 20;

/// The size of a kernel's arguments together, which every kernel object holds a copy of.
pub const MAX_ARGUMENT_BYTES: u64 = 16 << 20;

/// The size of a program's source text or SPIR-V module.
pub const MAX_PROGRAM_BYTES: u64 = 64 << 20;

/// The instructions of a kernel once code is copied for its barriers, and for the calls that
/// cannot stay calls.
pub const MAX_KERNEL_INSTRUCTIONS: u64 = 2_000_000;

/// The alignments of a kernel's private variables together, where they exceed that of buffers.
pub const MAX_PRIVATE_ALIGNMENT_BYTES: u64 = 4 << 20;

/// The size of a program binary.
pub const MAX_BINARY_BYTES: u64 = 1 << 30;

/// The commands and events on the device that one launch and its descendants can have at a time.
pub const MAX_DEVICE_EVENTS: usize = 1 << 20;

/// The limits that a profile can change. Each has the meaning of its `CL_DEVICE_*` query.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Limits {
    pub group_size: u64,
    pub item_sizes: [u64; 3],
    pub group_multiple: u64,
    /// The width of the `size_t` that ranges must fit.
    pub address_bits: u64,
    /// With none, the machine decides.
    pub memory_bytes: Option<u64>,
    pub allocation_bytes: Option<u64>,
    /// Of buffers and sub-buffers. A power of two.
    pub alignment_bytes: u64,
    pub local_bytes: u64,
    pub constant_bytes: u64,
    pub constant_arguments: u64,
    pub parameter_bytes: u64,
    pub variable_bytes: u64,
    pub printf_bytes: u64,
    pub samplers: u64,
    pub read_images: u64,
    pub write_images: u64,
    pub read_write_images: u64,
    pub plane_pixels: [u64; 2],
    pub volume_pixels: [u64; 3],
    pub layers: u64,
    pub buffer_pixels: u64,
    /// Of a 2D image on a buffer: its rows, and its start.
    pub pitch_alignment_pixels: u64,
    pub image_alignment_pixels: u64,
    pub pipe_arguments: u64,
    pub packet_bytes: u64,
    pub device_queue_bytes: u64,
    pub device_queues: u64,
}

impl Limits {
    /// Ferrocl's own. It reports limits on constant memory and on the number and size of arguments
    /// only because clients fill all that they are offered, and lets a program pass them.
    pub const OWN: Self = Self {
        group_size: MAX_GROUP_SIZE,
        item_sizes: [MAX_GROUP_SIZE; 3],
        group_multiple: PREFERRED_GROUP_MULTIPLE,
        address_bits: 64,
        memory_bytes: None,
        allocation_bytes: None,
        alignment_bytes: BUFFER_ALIGNMENT_BYTES,
        local_bytes: 256 << 10,
        constant_bytes: 1 << 20,
        constant_arguments: 64,
        parameter_bytes: 4096,
        variable_bytes: MAX_GLOBAL_VARIABLE_BYTES,
        printf_bytes: PRINTF_BUFFER_BYTES as u64,
        samplers: 128,
        read_images: 128,
        write_images: 128,
        read_write_images: 128,
        plane_pixels: [16384; 2],
        volume_pixels: [2048; 3],
        layers: 2048,
        buffer_pixels: 1 << 27,
        pitch_alignment_pixels: 1,
        image_alignment_pixels: 1,
        pipe_arguments: 16,
        packet_bytes: 64 << 10,
        device_queue_bytes: 1 << 20,
        device_queues: 16,
    };
}
