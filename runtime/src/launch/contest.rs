//! Lets the packings of one variant compete on real tiles, and keeps the fastest.
//!
//! No cost model knows how far a kernel's loops diverge, or what a gather costs on this CPU. All
//! packings give the same bits, so a launch can run some tiles with each and time them. Rivals are
//! made and tried one at a time, each once the kernel has run long enough to repay it.

use std::sync::OnceLock;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, AtomicUsize};
use std::time::Duration;

use ferrocl_system::sync::Mutex;
use ferrocl_vectoriser::{Packing, Rival};

use crate::launch::code::Code;

/// LLVM's code of width 1 is seldom this many times as fast as Cranelift's.
const MOST_GAIN_OVER_BASELINE: f32 = 3.0;

/// The timings of each side before a verdict may fall, and at which it must.
const FEWEST_TIMINGS: usize = 10;
const MOST_TIMINGS: usize = 400;

/// The share of the time that a rival must save.
const LEAST_GAIN: f32 = 0.05;

/// How many standard errors apart two means must lie.
const CERTAINTY: f32 = 3.0;

/// The code of a variant's first packing, and of its rivals.
pub struct Contest {
    first: Code,
    /// In the order of the first's [`Rival`]s; `None` for one that could not be made.
    rivals: Box<[OnceLock<Option<Code>>]>,
    /// One more than the index of the rival that leads, or 0.
    leader: AtomicUsize,
    /// The index of the rival that is next, or is being tried.
    round: AtomicUsize,
    is_ordered: AtomicBool,
    /// Nanoseconds of CPU time since the round began, and the work-items that took them.
    rent: AtomicU64,
    items: AtomicU64,
    turns: AtomicU64,
    /// Only ever tried, never waited for: a fork may leave it locked.
    timings: Mutex<[Vec<f32>; 2]>,
}

/// One side's turn to run some tiles.
pub struct Turn<'a> {
    pub code: &'a Code,
    round: usize,
    is_rival: bool,
}

/// What a kernel's runs so far say about the chances of rivals.
#[derive(Default)]
pub struct Experience {
    /// The bits of the most work-items that Cranelift's code has run in a nanosecond, or 0.
    baseline_speed: AtomicU32,
    /// A bit for each packing that has lost a round.
    losers: AtomicU32,
}

impl Experience {
    pub fn saw_baseline(&self, (spent, items): (Duration, u64)) {
        // Positive floats are ordered as their bits are.
        let speed = items as f32 / (spent.as_nanos() as f32).max(1.0);
        self.baseline_speed.fetch_max(speed.to_bits(), Relaxed);
    }

    pub fn saw_loss(&self, packing: Packing) {
        self.losers.fetch_or(1 << packing as u32, Relaxed);
    }

    /// The CPU time that repays a rival, as a multiple of the time to make it. Making it takes a
    /// core from the kernel, so only a likely winner is made early.
    fn patience(&self, rival: Rival, item_nanoseconds: f32) -> f32 {
        let slowness = item_nanoseconds * f32::from_bits(self.baseline_speed.load(Relaxed));
        match rival.packing {
            _ if !rival.is_promising => 50.0,
            packing if self.losers.load(Relaxed) >> packing as u32 & 1 != 0 => 50.0,
            Packing::Narrow if slowness > 1.0 / MOST_GAIN_OVER_BASELINE => 0.1,
            Packing::Narrow if slowness == 0.0 => 2.0,
            Packing::Wide => 1.0,
            Packing::Larger => 5.0,
            _ => 12.0,
        }
    }
}

impl Contest {
    pub fn new(first: Code) -> Self {
        Self {
            rivals: first.layout.rivals.iter().map(|_| OnceLock::new()).collect(),
            first,
            leader: 0.into(),
            round: 0.into(),
            is_ordered: false.into(),
            rent: 0.into(),
            items: 0.into(),
            turns: 0.into(),
            timings: Mutex::default(),
        }
    }

    fn rival(&self, index: usize) -> Option<&Code> {
        self.rivals.get(index)?.get()?.as_ref()
    }

    fn leading_rival(&self) -> Option<usize> {
        self.leader.load(Acquire).checked_sub(1)
    }

    /// The fastest code so far.
    pub fn leader(&self) -> &Code {
        self.leading_rival().and_then(|index| self.rival(index)).unwrap_or(&self.first)
    }

    /// The packing that has beaten the first, if any.
    pub fn winner(&self) -> Option<Packing> {
        self.leading_rival().map(|index| self.first.layout.rivals[index].packing)
    }

    /// All code that there is so far.
    pub fn codes(&self) -> impl Iterator<Item = &Code> {
        (0..self.rivals.len()).filter_map(|index| self.rival(index)).chain([&self.first])
    }

    pub fn first_rival(&self) -> Option<Packing> {
        self.first.layout.rivals.first().map(|rival| rival.packing)
    }

    pub fn is_over(&self) -> bool {
        self.round.load(Relaxed) == self.rivals.len()
    }

    /// Counts the CPU time of some work-items, and gives a rival and its round when it is due. The
    /// caller then [`enter`](Self::enter)s it.
    pub fn pay_rent(
        &self,
        (spent, items): (Duration, u64),
        price: Duration,
        experience: &Experience,
    ) -> Option<(usize, Packing)> {
        let round = self.round.load(Acquire);
        let rival = *self.first.layout.rivals.get(round)?;
        let nanoseconds = spent.as_nanos() as u64;
        let rent = (self.rent.fetch_add(nanoseconds, Relaxed) + nanoseconds) as f32;
        let items = self.items.fetch_add(items, Relaxed).saturating_add(items) as f32;
        let is_due = rent >= price.as_nanos() as f32 * experience.patience(rival, rent / items);
        (is_due && self.rivals[round].get().is_none() && !self.is_ordered.swap(true, AcqRel))
            .then_some((round, rival.packing))
    }

    pub fn enter(&self, round: usize, code: Option<Code>) {
        let is_missing = code.is_none();
        _ = self.rivals[round].set(code);
        if is_missing {
            self.end_round(round);
        }
    }

    fn end_round(&self, round: usize) {
        self.rent.store(0, Relaxed);
        self.items.store(0, Relaxed);
        self.round.store(round + 1, Release);
        self.is_ordered.store(false, Release);
    }

    /// Whose turn it is, if a rival is being tried.
    pub fn turn(&self) -> Option<Turn<'_>> {
        let round = self.round.load(Acquire);
        let rival = self.rival(round)?;
        // The Thue-Morse sequence favours neither side where the tiles' work drifts or repeats.
        let is_rival = self.turns.fetch_add(1, Relaxed).count_ones() % 2 == 1;
        Some(Turn { code: if is_rival { rival } else { self.leader() }, round, is_rival })
    }

    /// Takes the time of a turn, for each work-item. When that ends the round, it gives the rival
    /// and its time as a share of the leader's.
    pub fn record(
        &self,
        turn: &Turn,
        nanoseconds: f32,
        experience: &Experience,
    ) -> Option<(Packing, f32)> {
        let mut timings = self.timings.try_lock()?;
        if self.round.load(Acquire) != turn.round {
            return None;
        }
        timings[usize::from(turn.is_rival)].push(nanoseconds);
        let (has_won, share) = verdict(&mut timings)?;
        *timings = Default::default();
        let packing = self.first.layout.rivals[turn.round].packing;
        match has_won {
            true => self.leader.store(turn.round + 1, Release),
            false => experience.saw_loss(packing),
        }
        self.end_round(turn.round);
        Some((packing, share))
    }
}

/// Whether the second side has won, and its time as a share of the first's, once that is clear.
fn verdict(timings: &mut [Vec<f32>; 2]) -> Option<(bool, f32)> {
    let count = timings[0].len().min(timings[1].len());
    if count < FEWEST_TIMINGS {
        return None;
    }
    let [(leader, leader_variance), (rival, rival_variance)] =
        timings.each_mut().map(|side| mean_and_its_variance(side));
    let gain = leader * (1.0 - LEAST_GAIN) - rival;
    let is_clear = gain.abs() > CERTAINTY * (leader_variance + rival_variance).sqrt();
    (is_clear || count >= MOST_TIMINGS).then_some((gain > 0.0, rival / leader))
}

/// The longest tenth is left out, as it holds the turns in which the thread was interrupted.
fn mean_and_its_variance(timings: &mut [f32]) -> (f32, f32) {
    timings.sort_by(f32::total_cmp);
    let kept = &timings[..timings.len() - timings.len().div_ceil(10)];
    let count = kept.len() as f32;
    let mean = kept.iter().sum::<f32>() / count;
    (mean, kept.iter().map(|time| (time - mean).powi(2)).sum::<f32>() / (count * (count - 1.0)))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The verdict on a rival that takes this share of the time, and the timings that it needed.
    fn race(share: f32, spread: f32) -> (bool, usize) {
        let (mut random, mut timings) = (fastrand::Rng::with_seed(1), [Vec::new(), Vec::new()]);
        loop {
            for (side, mean) in timings.iter_mut().zip([1.0, share]) {
                let interruption = if random.u8(..40) == 0 { 1000.0 } else { 0.0 };
                side.push(mean * (1.0 + spread * random.f32()) + interruption);
            }
            if let Some((has_won, _)) = verdict(&mut timings) {
                return (has_won, timings[0].len());
            }
        }
    }

    #[test]
    fn a_clear_difference_is_settled_quickly_in_spite_of_interruptions() {
        assert!(matches!(race(0.5, 0.1), (true, ..30)));
        assert!(matches!(race(3.0, 0.1), (false, ..30)));
    }

    #[test]
    fn uneven_tiles_take_more_timings_and_an_equal_rival_loses() {
        assert!(matches!(race(0.7, 20.0), (true, 30..)));
        assert!(matches!(race(1.0, 0.5), (false, _)));
    }
}
