//! Memory that is known by its address: shared virtual memory and unified shared memory.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use ferrocl_system::sync::Mutex;

use super::Allocation;
use crate::capacity::Share;
use crate::{Device, Result, ensure, error};

/// What an allocation was made as. All kinds behave alike on this device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sharing {
    Virtual,
    UnifiedHost,
    UnifiedDevice,
    UnifiedShared,
}

impl Sharing {
    /// Whether it is memory of `clSVMAlloc`.
    pub fn is_virtual(self) -> bool {
        self == Self::Virtual
    }

    /// Whether it is memory of `cl_intel_unified_shared_memory`.
    pub fn is_unified(self) -> bool {
        self != Self::Virtual
    }
}

pub struct SharedAllocation {
    pub allocation: Allocation,
    pub sharing: Sharing,
    pub device: Option<Arc<Device>>,
    pub flags: u64,
    pub share: Option<Share>,
}

impl SharedAllocation {
    pub fn addresses(&self) -> Range<usize> {
        let start = self.allocation.address().addr();
        start..start + self.allocation.size()
    }
}

/// A context's allocations, which end with it at the latest.
#[derive(Default)]
pub struct SharedHeap(Mutex<BTreeMap<usize, Arc<SharedAllocation>>>);

impl SharedHeap {
    pub fn insert(&self, shared: SharedAllocation) -> *mut u8 {
        let address = shared.allocation.address();
        if shared.sharing != Sharing::UnifiedDevice {
            super::assume_written(address, shared.allocation.size());
        }
        self.0.lock().insert(address.addr(), Arc::new(shared));
        address
    }

    /// Frees the allocation that starts at `address`, if it is of a kind that `is_own`.
    pub fn free(&self, address: usize, is_own: fn(Sharing) -> bool) -> Result<()> {
        let mut allocations = self.0.lock();
        let found = allocations.get(&address).ok_or_else(|| {
            error!(InvalidValue, "{address:#x} is not the start of an allocation of the context")
        })?;
        ensure!(
            is_own(found.sharing),
            InvalidValue,
            "{address:#x} comes from another kind of allocator"
        );
        let removed = allocations.remove(&address);
        drop(allocations);
        drop(removed);
        Ok(())
    }

    /// The allocation that `address` lies in.
    pub fn find(&self, address: usize) -> Option<Arc<SharedAllocation>> {
        let allocations = self.0.lock();
        let (_, shared) = allocations.range(..=address).next_back()?;
        shared.addresses().contains(&address).then(|| shared.clone())
    }

    /// Whether `size` bytes at `address` start in an allocation and run past its end.
    pub fn is_overrun(&self, address: usize, size: usize) -> bool {
        self.find(address).is_some_and(|shared| size > shared.addresses().end - address)
    }
}
