//! A context's memory: the allocations behind its objects, and those known only by their address.

mod allocation;
mod coarse;
mod shared;
mod spare;

pub(crate) use allocation::PATTERN;
pub use allocation::{Allocation, Heap};
pub use coarse::Revealed;
pub(crate) use shared::SharedMap;
pub use shared::{SharedAllocation, SharedHeap, Sharing};

/// Notes that some bytes are written, or may be in ways that no check can see.
pub fn assume_written(address: *const u8, bytes: usize) {
    if ferrocl_system::settings::get().checks.uninitialized {
        ferrocl_monitor::allocations::write(address.addr(), bytes);
    }
}
