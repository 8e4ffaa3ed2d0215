//! A kernel's variants: the LLVM tier's code for different assumptions about its launches.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use ferrocl_system::fork::PerProcess;
use ferrocl_system::sync::{Condvar, Mutex};

use super::contest::Contest;
use crate::launch::error::LaunchError;
use crate::launch::facts::{Assumptions, Observed};

/// The most variants of one kernel. The last assumes nothing.
pub const MAX_VARIANTS: usize = 10;

/// Past this many, a new variant assumes only what all before it do.
const EXACT_VARIANTS: usize = 6;

pub type Outcome = Result<Contest, LaunchError>;

/// A variant that has code.
pub type Selected<'a> = (&'a Arc<Variant>, &'a Contest);

pub struct Variant {
    pub assumed: Assumptions,
    strength: u32,
    /// A child of `fork` lacks the thread that was making the code, and orders it again.
    order: PerProcess<Order>,
    outcome: OnceLock<Outcome>,
}

struct Order {
    time: Instant,
    /// Held while the code is being made.
    making: Mutex<()>,
    sleepers: Mutex<()>,
    finished: Condvar,
}

impl Variant {
    fn order(&self) -> &Order {
        self.order.get_or_init(|| {
            let (making, sleepers, finished) = Default::default();
            Order { time: Instant::now(), making, sleepers, finished }
        })
    }

    /// Whether this process has ordered the code and has not got it yet.
    pub fn is_pending(&self) -> bool {
        self.outcome.get().is_none() && self.order.get().is_some()
    }

    fn is_orphan(&self) -> bool {
        self.outcome.get().is_none() && self.order.get().is_none()
    }

    /// The time since the code was ordered.
    pub fn age(&self) -> Duration {
        self.order().time.elapsed()
    }

    pub fn contest(&self) -> Option<&Contest> {
        self.outcome.get()?.as_ref().ok()
    }

    /// The outcome, for which `make` is called unless another thread has got it.
    pub fn get_or_make(&self, make: impl FnOnce() -> Outcome) -> &Outcome {
        let order = self.order();
        let making = order.making.lock();
        // Not made inside the cell, as a fork would leave that locked.
        let outcome = self.outcome.get().unwrap_or_else(|| {
            let made = make();
            self.outcome.get_or_init(|| made)
        });
        drop(making);
        // Taking the lock orders this after a sleeper's look at the outcome.
        drop(order.sleepers.lock());
        order.finished.notify_all();
        outcome
    }

    /// Sleeps until there is an outcome, or until the order has this age.
    pub fn wait_until_age(&self, age: Duration) {
        let (order, limit) = (self.order(), age.saturating_sub(self.age()));
        if !limit.is_zero() {
            order.finished.wait_while_for(
                &mut order.sleepers.lock(),
                |()| self.is_pending(),
                limit,
            );
        }
    }
}

#[derive(Default)]
pub struct Variants {
    /// Filled from the start under the lock of `adding`, and read without it.
    slots: [OnceLock<Arc<Variant>>; MAX_VARIANTS],
    adding: Mutex<()>,
}

impl Variants {
    pub fn iter(&self) -> impl Iterator<Item = &Arc<Variant>> {
        self.slots.iter().map_while(OnceLock::get)
    }

    /// The best variant that has code and suits the launch.
    pub fn select(&self, launch: Observed) -> Option<Selected<'_>> {
        let ready = self.iter().filter_map(|variant| Some((variant, variant.contest()?)));
        ready.filter(|(it, _)| launch.satisfies(&it.assumed)).max_by_key(|(it, _)| it.strength)
    }

    /// A variant that suits the launch and has been ordered, whatever came of that.
    pub fn ordered_for(&self, launch: Observed) -> Option<&Arc<Variant>> {
        self.iter().find(|variant| launch.satisfies(&variant.assumed) && !variant.is_orphan())
    }

    /// Takes the next free slot, unless the generic variant's is the only one left.
    fn push(&self, assumed: Assumptions) -> Option<&Arc<Variant>> {
        let count = self.iter().count();
        let slot = self.slots.get(count)?;
        (count + 1 < MAX_VARIANTS || assumed == Assumptions::default()).then(|| {
            let (strength, order, outcome) =
                (assumed.strength(), PerProcess::new(), OnceLock::new());
            let variant = Arc::new(Variant { assumed, strength, order, outcome });
            variant.order();
            slot.get_or_init(|| variant)
        })
    }

    /// Adds a variant, if it is a new one and there is room. The caller sees to its code.
    pub fn add(&self, assumed: Assumptions) -> Option<&Arc<Variant>> {
        let _lock = self.adding.lock();
        self.iter().all(|variant| variant.assumed != assumed).then(|| self.push(assumed))?
    }

    /// A variant that suits the launch, and whether the caller must see to its code.
    pub fn find_or_add(&self, launch: Observed) -> (&Arc<Variant>, bool) {
        let _lock = self.adding.lock();
        if let Some(variant) = self.iter().find(|variant| launch.satisfies(&variant.assumed)) {
            let is_orphan = variant.is_orphan();
            variant.order();
            return (variant, is_orphan);
        }
        let mut assumed = launch.assumptions();
        if self.iter().count() >= EXACT_VARIANTS {
            self.iter().for_each(|variant| assumed.keep_common(&variant.assumed));
        }
        let variant = self.push(assumed).or_else(|| self.push(Assumptions::default()));
        (variant.expect("a generic variant would have suited, so its slot is free"), true)
    }
}
