//! The entry points, one module for each kind of object or command.

mod buffer;
mod context;
mod device;
mod device_info;
mod event;
mod image;
mod image_commands;
mod kernel;
mod launch;
mod memory;
mod native;
mod pipe;
mod platform;
mod program;
mod queue;
mod sampler;
mod svm;
mod unsupported;

use crate::dispatch::Entry;

/// Every entry point.
pub const ENTRIES: &[&[Entry]] = &[
    buffer::ENTRIES,
    context::ENTRIES,
    device::ENTRIES,
    device_info::ENTRIES,
    event::ENTRIES,
    image::ENTRIES,
    image_commands::ENTRIES,
    kernel::ENTRIES,
    kernel::EXTENSION_ENTRIES,
    launch::ENTRIES,
    launch::EXTENSION_ENTRIES,
    memory::ENTRIES,
    native::ENTRIES,
    pipe::ENTRIES,
    platform::ENTRIES,
    platform::EXTENSION_ENTRIES,
    program::ENTRIES,
    program::EXTENSION_ENTRIES,
    queue::ENTRIES,
    queue::EXTENSION_ENTRIES,
    sampler::ENTRIES,
    svm::ENTRIES,
    unsupported::ENTRIES,
];
