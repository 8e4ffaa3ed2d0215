//! Memory that is known by its address: shared virtual memory and unified shared memory.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use ferrocl_device::profile;
use ferrocl_monitor::host_writes::Watch;
use ferrocl_system::settings;
use ferrocl_system::sync::Mutex;

use super::allocation::{Allocation, Heap};
use super::coarse::{Revealed, SharedBytes};
use crate::block::Block;
use crate::capacity::Share;
use crate::views::{MapMode, View};
use crate::{Device, Result, ensure, error};

/// What an allocation was made as.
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

/// An open map of coarse-grain memory.
pub(crate) struct SharedMap {
    pub block: Block,
    pub mode: MapMode,
    pub view: Option<View>,
    pub _revealed: Option<Revealed>,
}

pub struct SharedAllocation {
    /// This and the watch are declared first, so that they end before the bytes do.
    pub(crate) maps: Mutex<Vec<SharedMap>>,
    _watch: Option<Watch>,
    bytes: Arc<SharedBytes>,
    pub sharing: Sharing,
    /// Whether the host must map it.
    pub(crate) is_coarse: bool,
    pub device: Option<Arc<Device>>,
    pub flags: u64,
    _share: Option<Share>,
}

impl SharedAllocation {
    /// `flags` are only kept for queries.
    pub fn new(
        heap: &Heap,
        allocation: Allocation,
        sharing: Sharing,
        is_coarse: bool,
        device: Option<Arc<Device>>,
        flags: u64,
        share: Option<Share>,
    ) -> Result<Self> {
        let is_hidden = is_coarse && profile::get().has_separate_memory();
        let hidden = is_hidden.then(|| Allocation::new(heap, allocation.size(), 1)).transpose()?;
        // On a device with memory of its own, the host cannot write there.
        let is_watched = sharing == Sharing::UnifiedDevice
            && settings::get().checks.uninitialized
            && !profile::get().has_separate_memory();
        // SAFETY: the allocation is new. A large one is a mapping of its own, which is unmapped in
        // the end.
        let watch =
            is_watched.then(|| unsafe { Watch::new(allocation.address(), allocation.size()) });
        let _watch = watch.transpose().map_err(|fault| {
            error!(MemObjectAllocationFailure, "the system cannot fill the memory: {fault}")
        })?;
        let (maps, bytes) = (Mutex::default(), SharedBytes::new(allocation, hidden));
        Ok(Self { maps, _watch, bytes, sharing, is_coarse, device, flags, _share: share })
    }

    pub fn addresses(&self) -> Range<usize> {
        let start = self.bytes.visible.address().addr();
        start..start + self.bytes.visible.size()
    }

    /// Whether it has `CL_MEM_SVM_ATOMICS`.
    pub(crate) fn has_atomics(&self) -> bool {
        const ATOMICS: u64 = 1 << 11;
        self.sharing.is_virtual() && self.flags & ATOMICS != 0
    }

    /// Whether the host may use it without a map.
    pub(crate) fn is_open_to_host(&self) -> bool {
        !self.is_coarse && self.sharing != Sharing::UnifiedDevice
    }

    pub(crate) fn reveal(&self) -> Option<Revealed> {
        self.bytes.reveal()
    }
}

/// A context's allocations, which end with it at the latest.
#[derive(Default)]
pub struct SharedHeap(Mutex<BTreeMap<usize, Arc<SharedAllocation>>>);

impl SharedHeap {
    pub fn insert(&self, shared: SharedAllocation) -> *mut u8 {
        let address = shared.bytes.visible.address();
        if shared.sharing != Sharing::UnifiedDevice {
            super::assume_written(address, shared.addresses().len());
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
