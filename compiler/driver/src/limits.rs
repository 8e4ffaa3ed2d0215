//! The limits that the device reports and that builds and launches are held to.

use ferrocl_ir::abi;

/// The most work-items in a group, and in each of its dimensions.
pub const MAX_GROUP_SIZE: u64 = abi::MAX_GROUP_SIZE;

/// Group sizes that are a multiple of this fill whole vectors.
pub const PREFERRED_GROUP_MULTIPLE: u64 = 16;

/// The most sub-groups in a group.
pub const MAX_SUB_GROUPS: u64 = MAX_GROUP_SIZE / abi::SUB_GROUP_SIZE as u64;

/// The local memory of a group: its kernel's variables and arguments together.
pub const LOCAL_MEMORY_BYTES: u64 = 256 << 10;

/// The private memory of the work-items that one thread keeps alive at once.
pub const PRIVATE_MEMORY_BYTES: u64 = 64 << 20;

/// The size of a kernel's arguments together.
pub const MAX_PARAMETER_BYTES: u64 = 4096;

/// The size of one program-scope variable.
pub const MAX_GLOBAL_VARIABLE_BYTES: u64 = 64 << 20;

/// The size of a program's source text or SPIR-V module.
pub const MAX_PROGRAM_BYTES: u64 = 64 << 20;

/// The size of a program binary.
pub const MAX_BINARY_BYTES: u64 = 1 << 30;

/// The commands and events on the device that one launch and its descendants can have at a time.
pub const MAX_DEVICE_EVENTS: usize = 1 << 20;

/// The largest size of a queue on the device, and the preferred one. Nothing depends on it.
pub const DEVICE_QUEUE_BYTES: u32 = 1 << 20;
