//! Kernels that are likely to need LLVM's code soon.
//!
//! While a launch waits for LLVM, the other cores have nothing to do, so they compile these. A
//! kernel with a launch in a queue comes first. For one that only has a kernel object, the launch
//! is a guess, and guessing stops where too few guesses come true.

use std::collections::VecDeque;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};
use std::time::Duration;

use ferrocl_system::fork::PerProcess;
use ferrocl_system::sync::{Mutex, MutexGuard};

use super::variants::Variant;
use super::{Tiers, background};
use crate::launch::facts::{Assumptions, Observed};

/// The most kernels of either kind that are remembered. The oldest make room.
const CAPACITY: usize = 64;

/// A guess may cost this multiple of the code that is being waited for. It goes on after the wait,
/// and then takes a core from the launch.
const DEAREST_GUESS: u32 = 4;

/// A kernel, and what its first launch is likely to show.
type Guessed = Option<(Arc<Tiers>, Assumptions)>;

/// It is given the local size of the launch that waits, which a program's kernels often share.
type Guess = Box<dyn FnOnce(Option<[u64; 3]>) -> Guessed + Send>;

#[derive(Default)]
struct Prospects {
    queued: VecDeque<(Weak<Tiers>, Assumptions)>,
    created: VecDeque<Guess>,
    /// The launches that are waiting for LLVM.
    waits: usize,
    /// The guesses that have been made, less two for each that has come true.
    misses: usize,
}

fn prospects() -> MutexGuard<'static, Prospects> {
    static PROSPECTS: PerProcess<Mutex<Prospects>> = PerProcess::new();
    PROSPECTS.get_or_init(Mutex::default).lock()
}

fn push<T>(list: &mut VecDeque<T>, item: T) {
    list.drain(..list.len().saturating_sub(CAPACITY - 1));
    list.push_back(item);
}

/// What the work of idle cores depends on.
#[derive(Clone, Copy)]
struct Wait {
    cores: usize,
    price: Duration,
    local_size: Option<[u64; 3]>,
}

impl Wait {
    /// Compiles one prospect, and more for as long as some launch waits.
    fn fill(self) {
        loop {
            let mut all = prospects();
            if let Some((tiers, assumed)) = all.queued.pop_front() {
                drop(all);
                let tiers = tiers.upgrade().filter(|it| it.baseline_time.load(Relaxed) == 0);
                tiers.inspect(|it| it.make_first(assumed));
            } else if all.misses < self.cores
                && let Some(guess) = all.created.pop_front()
            {
                drop(all);
                self.try_guess(guess);
            } else {
                return;
            }
            if prospects().waits == 0 {
                return;
            }
        }
    }

    fn try_guess(self, guess: Guess) {
        if let Some((tiers, assumed)) = guess(self.local_size)
            && !tiers.has_launched.load(Relaxed)
            && tiers.price() <= self.price * DEAREST_GUESS
            && !tiers.history().earlier.has_variants()
            && !tiers.is_guessed.swap(true, Relaxed)
        {
            prospects().misses += 1;
            tiers.make_first(assumed);
        }
    }
}

impl Tiers {
    /// Notes that the application has an object for this kernel.
    pub fn expect_launch(&self, guess: impl FnOnce(Option<[u64; 3]>) -> Guessed + Send + 'static) {
        if !self.has_launched.load(Relaxed) {
            push(&mut prospects().created, Box::new(guess));
        }
    }

    /// Notes the kernel's first launch, which is on its way into a queue.
    pub(super) fn note_first_launch(self: &Arc<Self>, launch: Observed, is_tiny: bool) {
        if self.variants.ordered_for(launch).is_some() {
            if self.is_guessed.load(Relaxed) {
                let mut all = prospects();
                all.misses = all.misses.saturating_sub(2);
            }
        } else if !is_tiny {
            push(&mut prospects().queued, (Arc::downgrade(self), launch.assumptions()));
        }
    }

    /// Compiles a variant on this thread, unless the kernel has one that was no guess.
    fn make_first(&self, assumed: Assumptions) {
        if self.variants.iter().count() <= usize::from(self.is_guessed.load(Relaxed))
            && let Some(variant) = self.variants.add(assumed)
        {
            self.make(variant);
        }
    }

    /// Waits for a variant until its order has this age, and has idle cores compile meanwhile.
    pub(super) fn wait_for(&self, variant: &Variant, age: Duration, cores: usize) {
        if !variant.is_pending() || variant.age() >= age {
            return;
        }
        let local_size = variant.assumed.facts.local_size().map(|size| size.map(u64::from));
        let wait = Wait { cores, price: self.price(), local_size };
        let mut all = prospects();
        all.waits += 1;
        let jobs = all.queued.len() + all.created.len();
        drop(all);
        for _ in (background::running()..cores).take(jobs) {
            // Without the thread, a prospect is compiled when it is needed.
            _ = background::start(move || wait.fill());
        }
        variant.wait_until_age(age);
        prospects().waits -= 1;
    }
}
