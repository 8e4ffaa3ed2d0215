//! Large mappings that have been freed, and that the same context may use again.
//!
//! Array libraries free and make temporaries of one size all the time, and fresh pages cost as much
//! as the kernel that fills them. A spare mapping still holds its data, so no other context gets it.

use std::sync::atomic::{AtomicU64, Ordering};

use ferrocl_system::sync::Mutex;
use memmap2::MmapRaw;

/// The most that is kept, for all contexts together.
const SPARE_BYTES: usize = 80 << 20;

// A mapping that holds pages of a file is not worth keeping.
const _: () = assert!(SPARE_BYTES / 2 <= ferrocl_system::pattern::WRITTEN_BYTES);

/// The oldest comes first. The lock is only ever tried: a fork may leave it held.
static SPARE: Mutex<Vec<(HeapId, MmapRaw)>> = Mutex::new(Vec::new());

/// Names the heap of one context. No two ever have the same.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct HeapId(u64);

impl Default for HeapId {
    fn default() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

pub(super) fn take(heap: HeapId, length: usize) -> Option<MmapRaw> {
    let mut spare = SPARE.try_lock()?;
    let index = spare.iter().rposition(|(owner, pages)| *owner == heap && pages.len() == length)?;
    Some(spare.remove(index).1)
}

pub(super) fn keep(heap: HeapId, pages: MmapRaw) {
    if let Some(mut spare) = SPARE.try_lock().filter(|_| pages.len() <= SPARE_BYTES / 2) {
        spare.push((heap, pages));
        while spare.iter().map(|(_, pages)| pages.len()).sum::<usize>() > SPARE_BYTES {
            spare.remove(0);
        }
    }
}

/// Gives a heap's spare mappings back to the system.
pub(super) fn release(heap: HeapId) {
    if let Some(mut spare) = SPARE.try_lock() {
        spare.retain(|(owner, _)| *owner != heap);
    }
}
