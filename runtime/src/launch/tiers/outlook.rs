//! Whether a launch on Cranelift's code should order LLVM's, and whether it should wait for it.

use std::time::Duration;

use ferrocl_vectoriser::Traits;

use super::contest::Work;

/// A wait for LLVM is given up at this multiple of the time that it was to save, as the
/// compilation's time is only a guess.
pub const PATIENCE: u32 = 2;

/// LLVM's code is ordered once the time on Cranelift's is the price divided by this.
const ORDER_DIVISOR: u32 = 10;

/// A launch that takes less is mostly the cost of any launch, whichever code it runs on.
const MEASURABLE_NANOSECONDS: f32 = 50_000.0;

/// The instructions that Cranelift's code runs in a nanosecond, roughly.
const INSTRUCTIONS_PER_NANOSECOND: f32 = 4.0;

/// How often a kernel's loops are guessed to go round: the least, and the most.
pub const GUESSED_TRIPS: (u64, u64) = (32, 1 << 12);

/// The nanoseconds of CPU time that these work-items take on Cranelift's code, if each runs every
/// instruction once.
pub fn one_pass(traits: &Traits, items: u64) -> f32 {
    traits.instructions as f32 / INSTRUCTIONS_PER_NANOSECOND * items as f32
}

/// Whether this CPU time on Cranelift's code makes LLVM's due.
pub fn is_worth_ordering(nanoseconds: f32, price: Duration) -> bool {
    nanoseconds >= (price / ORDER_DIVISOR).as_nanos() as f32
}

/// How a launch looks at its enqueue.
#[derive(Clone, Copy)]
pub struct Forecast {
    /// What [`one_pass`] gives for it.
    pub one_pass: f32,
    /// The same with a generous guess for its loops, if the application times it.
    pub timed: Option<f32>,
    /// Whether it is sure to be over before another thread could join it.
    pub is_tiny: bool,
    pub cores: usize,
}

impl Forecast {
    /// Whether the application would see the difference between the tiers in the launch's time.
    pub fn is_measured(&self) -> bool {
        self.timed.is_some_and(|nanoseconds| nanoseconds >= MEASURABLE_NANOSECONDS)
    }
}

/// How a launch on Cranelift's code looks to one of its threads.
pub struct Outlook {
    /// The thread's latest stretch.
    pub last: Work,
    /// The wall time that it has run, and about how much is left.
    pub spent: Duration,
    pub ahead: Duration,
    pub threads: u32,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Decision {
    GoOn,
    Order,
    OrderAndWait,
}

impl Outlook {
    /// Decides from the CPU time of `earlier` launches, the `price` of LLVM's code, and how long
    /// ago that was ordered.
    pub fn decide(&self, earlier: Duration, price: Duration, age: Duration) -> Decision {
        let own = self.spent.saturating_add(self.ahead).saturating_mul(self.threads);
        // A compilation that is overdue is likely to need a good part of its age again.
        if self.ahead >= price.saturating_sub(age).max(age / PATIENCE) {
            Decision::OrderAndWait
        } else if is_worth_ordering(own.saturating_add(earlier).as_nanos() as f32, price) {
            Decision::Order
        } else {
            Decision::GoOn
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The decision on a launch with this many milliseconds of CPU time left, for a price of 100.
    fn decide(cpu_ahead: u64, threads: u32, age: u64) -> Decision {
        let [ahead, price, age] = [cpu_ahead, 100, age].map(Duration::from_millis);
        let last = Work { time: Duration::ZERO, items: 0 };
        let outlook = Outlook { last, spent: Duration::ZERO, ahead: ahead / threads, threads };
        outlook.decide(Duration::ZERO, price, age)
    }

    #[test]
    fn threads_wait_for_llvm_only_if_their_wall_time_is_longer_than_its() {
        assert_eq!(decide(5, 2, 0), Decision::GoOn);
        assert_eq!(decide(1000, 2, 0), Decision::OrderAndWait);
        assert_eq!(decide(1000, 64, 0), Decision::Order);
        assert_eq!(decide(140, 2, 0), Decision::Order);
        assert_eq!(decide(140, 2, 60), Decision::OrderAndWait);
        assert_eq!(decide(1000, 2, 2000), Decision::Order);
    }
}
