//! Memory for buffers: aligned, and on huge pages when it is large.

use std::alloc::{self, Layout};
use std::sync::atomic::{AtomicUsize, Ordering};

use ferrocl_device::profile;
use ferrocl_ir::abi;
use ferrocl_monitor::allocations::Registration;
use ferrocl_system::{pattern, settings};
use memmap2::{Advice, MmapOptions, MmapRaw};

use super::spare::{self, HeapId};
use crate::{Result, error};

const HUGE_PAGE_BYTES: usize = 2 << 20;

/// Room after the end, so that a kernel that strays by an element or two spares the heap.
const MARGIN_BYTES: usize = 128;

/// Large allocations start at different multiples of this into their first page. Were they all
/// aligned alike, their elements of the same index would compete for one set of each cache.
const STAGGER_BYTES: usize = 4096 + 5 * abi::ALIGN as usize;
const STAGGERS: usize = 16;

/// Each byte of new memory on a device that has its own. As an integer or a float of any size it is
/// huge or NaN, so it shows in a sum or a maximum that was meant to start from zero.
pub(crate) const PATTERN: u8 = 0x7f;

/// Where one context's memory comes from. New memory holds zeros, [`PATTERN`], or what that context
/// left in it.
#[derive(Default)]
pub struct Heap(HeapId);

impl Drop for Heap {
    fn drop(&mut self) {
        spare::release(self.0);
    }
}

/// Memory that kernels and the host may use at the same time, and so is never borrowed as a slice.
pub struct Allocation {
    address: *mut u8,
    size: usize,
    /// `None` only while dropping.
    source: Option<Source>,
    /// Its entry among the allocations that checks know.
    registration: Option<Registration>,
}

enum Source {
    Heap(Layout),
    Mapping(HeapId, MmapRaw),
}

// SAFETY: this only owns the bytes; whoever uses the address orders the accesses.
unsafe impl Send for Allocation {}
// SAFETY: as above.
unsafe impl Sync for Allocation {}

impl Allocation {
    /// `size` bytes, aligned to [`abi::ALIGN`] and to `align`, a power of two.
    pub fn new(heap: &Heap, size: usize, align: usize) -> Result<Self> {
        let layout = Layout::from_size_align(
            size.saturating_add(MARGIN_BYTES),
            align.max(abi::ALIGN as usize),
        );
        let allocate = |layout: Layout| match layout.size() {
            ..HUGE_PAGE_BYTES => Self::on_heap(layout),
            _ => Self::on_huge_pages(heap.0, layout),
        };
        let (address, source) = layout.ok().and_then(allocate).ok_or_else(|| {
            error!(MemObjectAllocationFailure, "the system has no {size} bytes to give")
        })?;
        let (checks, start) = (settings::get().checks, address.addr());
        let registration = checks
            .in_kernels()
            .then(|| Registration::new(start..start + size, checks.uninitialized));
        let allocation = Self { address, size, source: Some(source), registration };
        if profile::get().has_separate_memory() {
            // SAFETY: the bytes are new, and a large allocation is a mapping that is never kept.
            unsafe { pattern::fill(address, size, PATTERN) }.map_err(|fault| {
                error!(MemObjectAllocationFailure, "the system cannot fill {size} bytes: {fault}")
            })?;
        }
        Ok(allocation)
    }

    fn on_heap(layout: Layout) -> Option<(*mut u8, Source)> {
        // SAFETY: the margin makes the size non-zero.
        let address = unsafe { alloc::alloc_zeroed(layout) };
        (!address.is_null()).then_some((address, Source::Heap(layout)))
    }

    fn on_huge_pages(heap: HeapId, layout: Layout) -> Option<(*mut u8, Source)> {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let stagger = COUNT.fetch_add(1, Ordering::Relaxed) % STAGGERS * STAGGER_BYTES;
        let stagger = stagger - stagger % layout.align();
        let align = layout.align().max(HUGE_PAGE_BYTES);
        let slack = STAGGERS * STAGGER_BYTES + HUGE_PAGE_BYTES / 2;
        let length = layout.size().checked_add(slack + align)?;
        let fresh = || MmapOptions::new().len(length).map_anon().ok().map(MmapRaw::from);
        let pages = spare::take(heap, length).or_else(fresh)?;
        let start = pages.as_mut_ptr().align_offset(align);
        // A tail under half a page does not cost a huge one. It is mere advice.
        let end = stagger + layout.size() + HUGE_PAGE_BYTES / 2;
        let whole = end / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES;
        _ = pages.advise_range(Advice::HugePage, start, whole);
        let address = pages.as_mut_ptr().wrapping_add(start + stagger);
        Some((address, Source::Mapping(heap, pages)))
    }

    pub fn address(&self) -> *mut u8 {
        self.address
    }

    pub fn size(&self) -> usize {
        self.size
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        // Another allocation may get the address as soon as it is free.
        self.registration = None;
        match self.source.take() {
            // SAFETY: allocated with this layout in `on_heap`.
            Some(Source::Heap(layout)) => unsafe { alloc::dealloc(self.address, layout) },
            Some(Source::Mapping(heap, pages)) => spare::keep(heap, pages),
            None => {}
        }
    }
}
