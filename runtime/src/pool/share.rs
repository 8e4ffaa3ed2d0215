//! One thread's contiguous share of a command's tiles, which other threads may take from.

use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

/// The tiles that nobody has taken yet, with both ends in one word.
pub struct Share(AtomicU64);

fn pack(range: Range<u32>) -> u64 {
    u64::from(range.end) << 32 | u64::from(range.start)
}

fn unpack(word: u64) -> Range<u32> {
    word as u32..(word >> 32) as u32
}

impl Share {
    pub fn new(range: Range<u32>) -> Self {
        Self(pack(range).into())
    }

    pub fn left(&self) -> u32 {
        unpack(self.0.load(Relaxed)).len() as u32
    }

    /// Takes from the front as many tiles as `size` asks for, given how many are left.
    pub fn take_front(&self, size: impl Fn(u32) -> u32) -> Option<Range<u32>> {
        let middle =
            |left: &Range<u32>| left.start + size(left.len() as u32).min(left.len() as u32);
        let rest = |word| {
            let left = unpack(word);
            (!left.is_empty()).then(|| pack(middle(&left)..left.end))
        };
        let left = unpack(self.0.fetch_update(Relaxed, Relaxed, rest).ok()?);
        Some(left.start..middle(&left))
    }

    /// Takes the back half, rounded up, but `least` tiles if there are that many.
    pub fn take_back(&self, least: u32) -> Option<Range<u32>> {
        let middle = |left: &Range<u32>| {
            let count = left.len() as u32;
            left.end - count.div_ceil(2).max(least).min(count)
        };
        let rest = |word| {
            let left = unpack(word);
            (!left.is_empty()).then(|| pack(left.start..middle(&left)))
        };
        let left = unpack(self.0.fetch_update(Relaxed, Relaxed, rest).ok()?);
        Some(middle(&left)..left.end)
    }

    /// Only the share's own thread may do this, and only when the share is empty.
    pub fn refill(&self, range: Range<u32>) {
        self.0.store(pack(range), Relaxed);
    }
}
