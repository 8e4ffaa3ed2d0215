//! The entry points, one module for each kind of object or command.

mod buffer;
mod buffer_commands;
mod command_buffer;
mod context;
mod device;
mod device_info;
mod event;
mod global_variable;
mod image;
mod image_commands;
mod kernel;
mod kernel_info;
mod launch;
mod mapping;
mod memory;
mod memory_info;
mod mutable_dispatch;
mod native;
mod pipe;
mod platform;
mod prelude;
mod program;
mod program_info;
mod queue;
mod recording;
mod sampler;
mod svm;
mod unified;
mod unsupported;

use crate::dispatch::Entry;

/// Every entry point.
pub fn entries() -> impl Iterator<Item = &'static Entry> {
    ENTRIES.iter().copied().flatten()
}

const ENTRIES: &[&[Entry]] = &[
    buffer::ENTRIES,
    buffer_commands::ENTRIES,
    command_buffer::EXTENSION_ENTRIES,
    context::ENTRIES,
    device::ENTRIES,
    device_info::ENTRIES,
    event::ENTRIES,
    global_variable::EXTENSION_ENTRIES,
    image::ENTRIES,
    image_commands::ENTRIES,
    kernel::ENTRIES,
    kernel_info::ENTRIES,
    launch::ENTRIES,
    launch::EXTENSION_ENTRIES,
    mapping::ENTRIES,
    memory::ENTRIES,
    memory_info::ENTRIES,
    mutable_dispatch::EXTENSION_ENTRIES,
    native::ENTRIES,
    pipe::ENTRIES,
    platform::ENTRIES,
    platform::EXTENSION_ENTRIES,
    program::ENTRIES,
    program::EXTENSION_ENTRIES,
    program_info::ENTRIES,
    queue::ENTRIES,
    queue::EXTENSION_ENTRIES,
    recording::EXTENSION_ENTRIES,
    sampler::ENTRIES,
    svm::ENTRIES,
    unified::EXTENSION_ENTRIES,
    unsupported::ENTRIES,
];
