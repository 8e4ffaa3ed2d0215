//! The entry points, one module for each kind of object or command.

mod event;
mod kernel;
mod launch;
mod program;

use crate::dispatch::Entry;

/// Every entry point.
pub const ENTRIES: &[&[Entry]] = &[
    event::ENTRIES,
    kernel::ENTRIES,
    kernel::EXTENSION_ENTRIES,
    launch::ENTRIES,
    launch::EXTENSION_ENTRIES,
    program::ENTRIES,
    program::EXTENSION_ENTRIES,
];
