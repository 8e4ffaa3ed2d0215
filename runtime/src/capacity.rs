//! How much memory the device has, and how much of an imitated device's is in use.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use ferrocl_device::profile;

use crate::machine::MACHINE;
use crate::scheduler::late;
use crate::{Result, ensure, error};

static IN_USE: AtomicU64 = AtomicU64::new(0);

/// `CL_DEVICE_GLOBAL_MEM_SIZE`.
pub fn memory_bytes() -> u64 {
    profile::get().limits.memory_bytes.unwrap_or_else(|| MACHINE.memory_bytes)
}

/// `CL_DEVICE_MAX_MEM_ALLOC_SIZE`.
pub fn allocation_bytes() -> usize {
    let imitated = profile::get().limits.allocation_bytes;
    imitated.map_or_else(|| MACHINE.largest_allocation(), |bytes| bytes as usize)
}

/// A share of an imitated device's memory, which is given back on drop. All contexts draw on one.
pub struct Share(u64);

impl Share {
    /// Takes `bytes`, if the device's memory is counted.
    pub fn take(bytes: usize) -> Result<Option<Self>> {
        let Some(total) = profile::get().limits.memory_bytes else { return Ok(None) };
        let bytes = bytes as u64;
        ensure!(
            bytes <= MACHINE.memory_bytes,
            MemObjectAllocationFailure,
            "{bytes} bytes are more than this machine has, whatever the profile's device has"
        );
        let grow = |used: u64| used.checked_add(bytes).filter(|&sum| sum <= total);
        let take = || IN_USE.fetch_update(Relaxed, Relaxed, grow);
        let taken = take().or_else(|_| {
            // Commands that shaking holds back may be all that keeps released objects alive.
            late::release_all();
            take()
        });
        taken.map(|_| Some(Self(bytes))).map_err(|used| {
            error!(
                MemObjectAllocationFailure,
                "{bytes} bytes beside the {used} in use are more than CL_DEVICE_GLOBAL_MEM_SIZE ({total})"
            )
        })
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        IN_USE.fetch_sub(self.0, Relaxed);
    }
}
