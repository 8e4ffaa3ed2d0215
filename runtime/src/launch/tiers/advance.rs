//! Waiting for LLVM's code when a kernel object is created, before any launch has asked for it.
//!
//! Programs expect compiling to be over by then, and many start their timers next. Such a wait is
//! a loan, which the kernel repays with the time that the code saves it. The loans of a process are
//! capped, so wrong guesses cost a bounded time however many kernels there are.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use ferrocl_system::settings::{self, TierChoice};

use super::Tiers;
use super::outlook::is_worth_ordering;
use crate::launch::facts::Assumptions;

const LARGEST_DEBT: Duration = Duration::from_millis(300);

/// How many times as long a launch takes on Cranelift's code as on LLVM's, roughly.
const SPEED_UP: u32 = 12;

/// The nanoseconds that all kernels owe.
static DEBT: AtomicU64 = AtomicU64::new(0);

fn credit() -> Duration {
    LARGEST_DEBT.saturating_sub(Duration::from_nanos(DEBT.load(Relaxed)))
}

impl Tiers {
    /// Whether the kernel may get code in advance, if a launch is likely to take this long.
    pub fn deserves_advance(&self, nanoseconds: impl FnOnce() -> f32) -> bool {
        settings::get().tier == TierChoice::Auto
            && !self.has_launched.load(Relaxed)
            && !credit().is_zero()
            && is_worth_ordering(nanoseconds(), self.price())
            && self.price() <= credit()
            && !self.history().earlier.has_variants()
    }

    /// Orders a guessed variant unless an idle core has, and waits for it while the credit lasts.
    pub fn advance(self: &Arc<Self>, guessed: Assumptions, cores: usize) {
        if !self.is_guessed.swap(true, Relaxed)
            && let Some(variant) = self.variants.add(guessed)
        {
            self.make_in_background(variant);
        }
        let Some(variant) = self.variants.iter().next() else { return };
        let start = Instant::now();
        self.wait_for(variant, variant.age() + credit(), cores);
        let waited = start.elapsed().as_nanos() as u64;
        DEBT.fetch_add(waited, Relaxed);
        self.debt.fetch_add(waited, Relaxed);
    }

    /// Counts the time of a launch on LLVM's code against the kernel's debt.
    pub(super) fn repay(&self, spent: Duration) {
        let saved = || (spent * (SPEED_UP - 1)).as_nanos() as u64;
        let less = |debt: u64| (debt != 0).then(|| debt.saturating_sub(saved()));
        if let Ok(debt) = self.debt.fetch_update(Relaxed, Relaxed, less) {
            DEBT.fetch_sub(debt.min(saved()), Relaxed);
        }
    }
}
