//! Each thread's memory for the local and private variables of the work-group that it runs.

use std::cell::RefCell;

use ferrocl_ir::abi;
use memmap2::{MmapMut, MmapOptions};

/// A thread keeps an arena up to this size for its next launch.
const KEPT_BYTES: usize = 16 << 20;

const MARGIN_BYTES: usize = abi::ARENA_MARGIN as usize;

thread_local!(static KEPT: RefCell<Vec<MmapMut>> = const { RefCell::new(Vec::new()) });

/// Memory that is the running thread's own, aligned to [`abi::ALIGN`], with unspecified contents.
/// Only the pages that a kernel touches are ever allocated, and so on that thread's NUMA node.
pub struct Arenas {
    /// `None` only while dropping.
    map: Option<MmapMut>,
    private_start: usize,
}

fn mapping(private_start: usize, private_bytes: u64, kept: Option<MmapMut>) -> Option<MmapMut> {
    let private_end = private_start.checked_add(usize::try_from(private_bytes).ok()?)?;
    let size = private_end.checked_add(MARGIN_BYTES)?.checked_next_multiple_of(256 << 10)?;
    kept.filter(|map| map.len() >= size).or_else(|| MmapOptions::new().len(size).map_anon().ok())
}

impl Arenas {
    /// `None` if the system refuses the memory.
    pub fn new(local_bytes: u64, private_bytes: u64) -> Option<Self> {
        let local_bytes =
            usize::try_from(local_bytes.checked_next_multiple_of(abi::ALIGN)?).ok()?;
        let private_start = local_bytes.checked_add(2 * MARGIN_BYTES)?;
        let kept = KEPT.try_with(|kept| kept.borrow_mut().pop()).ok().flatten();
        Some(Self { map: Some(mapping(private_start, private_bytes, kept)?), private_start })
    }

    /// Makes the private arena this large, which may move both. Tells whether the system let it.
    pub fn make_room(&mut self, private_bytes: u64) -> bool {
        if private_bytes > self.private_bytes() as u64 {
            let Some(larger) = mapping(self.private_start, private_bytes, None) else {
                return false;
            };
            self.map = Some(larger);
        }
        true
    }

    fn at(&mut self, offset: usize) -> *mut u8 {
        self.map.as_mut().map_or(std::ptr::null_mut(), |map| map.as_mut_ptr().wrapping_add(offset))
    }

    pub fn local(&mut self) -> *mut u8 {
        self.at(MARGIN_BYTES)
    }

    pub fn private(&mut self) -> *mut u8 {
        self.at(self.private_start)
    }

    pub fn private_bytes(&self) -> usize {
        self.map.as_ref().map_or(0, |map| map.len() - self.private_start - MARGIN_BYTES)
    }
}

impl Drop for Arenas {
    fn drop(&mut self) {
        let map = self.map.take().filter(|map| map.len() <= KEPT_BYTES);
        _ = KEPT.try_with(|kept| kept.borrow_mut().extend(map));
    }
}
