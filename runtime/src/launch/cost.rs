//! How long a launch is likely to take, going by the kernel's last one.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};

/// What a kernel's last launch cost. It only steers scheduling, so a torn reading does no harm.
#[derive(Default)]
pub struct Cost {
    /// The bits of an `f32`, or 0 before the first launch.
    item_nanoseconds: AtomicU32,
    /// A hash of the sizes and integer arguments of that launch, if the kernel has loops.
    conditions: AtomicU64,
}

impl Cost {
    /// The nanoseconds of CPU time that these items will take, if the last launch was a like one.
    pub fn expect(&self, conditions: u64, items: u64) -> Option<f32> {
        let bits = self.item_nanoseconds.load(Relaxed);
        (bits != 0 && self.conditions.load(Relaxed) == conditions)
            .then(|| f32::from_bits(bits) * items as f32)
    }

    pub fn record(&self, conditions: u64, mut item_nanoseconds: f32, has_loops: bool) {
        // Without loops the work is bounded, so a leap only means that the thread was interrupted.
        let last = f32::from_bits(self.item_nanoseconds.load(Relaxed));
        if !has_loops && last > 0.0 {
            item_nanoseconds = item_nanoseconds.min(2.0 * last);
        }
        self.item_nanoseconds.store(item_nanoseconds.to_bits(), Relaxed);
        self.conditions.store(conditions, Relaxed);
    }
}
