//! Shadow memory, which starts as zeros and costs only the pages that are touched.

use std::sync::atomic::AtomicU64;

use memmap2::{Advice, MmapOptions, MmapRaw};

/// Less than this comes from the heap.
const MAPPED_BYTES: usize = 256 << 10;

/// Memory that several threads use at once, aligned for words.
pub enum Zeroed {
    Heap(Box<[AtomicU64]>),
    Mapping(MmapRaw),
}

impl Zeroed {
    pub fn new(bytes: usize) -> Option<Self> {
        if bytes < MAPPED_BYTES {
            return Some(Self::Heap((0..bytes.div_ceil(8)).map(|_| AtomicU64::new(0)).collect()));
        }
        let pages = MmapRaw::from(MmapOptions::new().len(bytes).no_reserve_swap().map_anon().ok()?);
        // Page faults would otherwise take most of a checked launch's time. It is mere advice.
        _ = pages.advise(Advice::HugePage);
        Some(Self::Mapping(pages))
    }

    pub fn start<T>(&self) -> *mut T {
        match self {
            Self::Heap(words) => words.as_ptr().cast_mut().cast(),
            Self::Mapping(pages) => pages.as_mut_ptr().cast(),
        }
    }
}
