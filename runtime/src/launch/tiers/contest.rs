//! Lets the packings of one variant compete on real tiles, and keeps the fastest.
//!
//! No cost model knows how far a kernel's loops diverge, or what a gather costs on this CPU. All
//! packings give the same bits, so a launch can run some tiles with each and time them. Rivals are
//! made and tried one at a time, each once the kernel has run long enough to repay it.
//!
//! One thread of a launch, its referee, runs all trials. The others only read which code leads.

use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicUsize};
use std::time::Duration;

use ferrocl_system::sync::{Mutex, MutexGuard};
use ferrocl_vectoriser::{Packing, Rival};

use super::verdict::{Verdict, verdict};
use crate::launch::code::Code;

/// LLVM's code of width 1 is seldom this many times as fast as Cranelift's.
const MOST_GAIN_OVER_BASELINE: f32 = 3.0;

/// How long a turn should last.
const TURN_NANOSECONDS: f64 = 50_000.0;

/// The share of a variant's time that slower rivals may waste.
const TRIAL_BUDGET: f64 = 0.04;

/// How many of the leader's turns a rival's next one is feared to waste.
const FEARED_LOSS: f64 = 4.0;

/// Some work-items, and the time that one thread took over them.
#[derive(Clone, Copy)]
pub struct Work {
    pub time: Duration,
    pub items: u64,
}

/// What a kernel's runs so far say about the chances of rivals.
#[derive(Default)]
#[repr(align(128))]
pub struct Experience {
    /// The bits of the most work-items that Cranelift's code has run in a nanosecond, or 0.
    baseline_speed: AtomicU32,
    /// A bit for each packing that has lost a trial.
    losers: AtomicU32,
}

impl Experience {
    pub fn saw_baseline(&self, work: Work) {
        // Positive floats are ordered as their bits are.
        let speed = work.items as f32 / (work.time.as_nanos() as f32).max(1.0);
        self.baseline_speed.fetch_max(speed.to_bits(), Relaxed);
    }

    pub fn add_losers(&self, bits: u32) {
        self.losers.fetch_or(bits, Relaxed);
    }

    pub fn has_lost(&self, packing: Packing) -> bool {
        self.losers.load(Relaxed) >> packing as u32 & 1 != 0
    }

    /// The CPU time that repays a rival, as a multiple of the time to make it. Making it takes a
    /// core from the kernel, so only a likely winner is made early.
    fn patience(&self, rival: Rival, item_nanoseconds: f32) -> f32 {
        let slowness = item_nanoseconds * f32::from_bits(self.baseline_speed.load(Relaxed));
        match rival.packing {
            _ if !rival.is_promising => 50.0,
            packing if self.has_lost(packing) => 50.0,
            Packing::Narrow if slowness > 1.0 / MOST_GAIN_OVER_BASELINE => 0.1,
            Packing::Narrow if slowness == 0.0 => 2.0,
            Packing::Wide => 1.0,
            Packing::Larger => 5.0,
            _ => 12.0,
        }
    }
}

/// The code of a variant's first packing, and of its rivals.
pub struct Contest {
    first: Code,
    /// In the order of the first's [`Rival`]s; `None` for one that could not be made.
    rivals: Box<[OnceLock<Option<Code>>]>,
    /// One more than the index of the rival that leads, or 0.
    leader: AtomicUsize,
    /// The index of the rival that is next, or is being tried.
    round: AtomicUsize,
    /// Only ever tried, never waited for: a fork may leave it locked.
    books: Mutex<Books>,
}

/// On cache lines of its own, as the referee writes it while the others read the contest.
#[derive(Default)]
#[repr(align(128))]
struct Books {
    /// The nanoseconds of CPU time on this variant, and how many of them rivals have wasted.
    total: f64,
    wasted: f64,
    round: Round,
}

#[derive(Default)]
struct Round {
    is_ordered: bool,
    /// The leader's nanoseconds of CPU time in this round, and the work-items that took them.
    time: f64,
    items: f64,
    /// The nanoseconds that the rival has taken beyond what the leader would have.
    lost: f64,
    /// Nanoseconds for each work-item in the turns of the leader and of the rival.
    timings: [Vec<f32>; 2],
}

impl Contest {
    pub fn new(first: Code) -> Self {
        let rivals = first.layout.rivals.iter().map(|_| OnceLock::new()).collect();
        Self { first, rivals, leader: 0.into(), round: 0.into(), books: Mutex::default() }
    }

    fn leading_rival(&self) -> Option<usize> {
        self.leader.load(Acquire).checked_sub(1)
    }

    /// The fastest code so far.
    pub fn leader(&self) -> &Code {
        self.leading_rival()
            .and_then(|index| self.rivals[index].get()?.as_ref())
            .unwrap_or(&self.first)
    }

    /// The packing that has beaten the first, if any.
    pub fn winner(&self) -> Option<Packing> {
        self.leading_rival().map(|index| self.first.layout.rivals[index].packing)
    }

    pub fn first_rival(&self) -> Option<Packing> {
        self.first.layout.rivals.first().map(|rival| rival.packing)
    }

    pub fn is_over(&self) -> bool {
        self.round.load(Relaxed) == self.rivals.len()
    }

    fn index_of(&self, packing: Packing) -> Option<usize> {
        self.first.layout.rivals.iter().position(|rival| rival.packing == packing)
    }

    /// Gives a rival its code, or with `None` says that it has none.
    pub fn enter(&self, packing: Packing, code: Option<Code>) {
        if let Some(index) = self.index_of(packing) {
            _ = self.rivals[index].set(code);
        }
    }

    /// Makes a rival that has entered the leader, and goes on to the next.
    pub fn promote(&self, packing: Packing) {
        if let Some(index) = self.index_of(packing) {
            self.leader.store(index + 1, Release);
            self.round.store(index + 1, Relaxed);
        }
    }

    /// The right to run trials in a launch on this many threads, unless another launch has it.
    pub fn referee(&self, threads: u64) -> Option<Referee<'_>> {
        let books = (!self.is_over()).then(|| self.books.try_lock())??;
        Some(Referee {
            contest: self,
            books,
            threads: threads as f64,
            tile_items: 0,
            verdict: None,
        })
    }
}

/// Some tiles for one code.
pub struct Turn<'a> {
    pub code: &'a Code,
    pub tiles: u64,
    /// In a trial, 0 for the leader and 1 for the rival.
    side: Option<usize>,
}

pub struct Referee<'a> {
    contest: &'a Contest,
    books: MutexGuard<'a, Books>,
    /// The other threads are taken to be as busy as the referee's.
    threads: f64,
    tile_items: u64,
    verdict: Option<(Packing, Verdict)>,
}

impl<'a> Referee<'a> {
    /// The rival of this round, and the cell for its code.
    fn rival(&self) -> Option<(Rival, &'a OnceLock<Option<Code>>)> {
        let round = self.contest.round.load(Relaxed);
        Some((*self.contest.first.layout.rivals.get(round)?, &self.contest.rivals[round]))
    }

    fn end_round(&mut self, has_won: bool) {
        match self.rival() {
            Some((rival, _)) if has_won => self.contest.promote(rival.packing),
            _ => _ = self.contest.round.fetch_add(1, Relaxed),
        }
        self.books.wasted += std::mem::take(&mut self.books.round).lost.max(0.0);
    }

    /// What to run next on tiles of this many work-items. The leader and its rival take short turns
    /// while the budget for trials lasts.
    pub fn next_turn(&mut self, tile_items: u64) -> Turn<'a> {
        self.tile_items = tile_items;
        let untimed = Turn { code: self.contest.leader(), tiles: u64::MAX, side: None };
        let rival = match self.rival().and_then(|(_, code)| code.get()) {
            Some(Some(rival)) if u64::from(rival.layout.width) <= tile_items => rival,
            Some(None) => {
                self.end_round(false);
                return untimed;
            }
            _ => return untimed,
        };
        let Books { total, wasted, round } = &*self.books;
        let tile_time = round.time / round.items.max(1.0) * tile_items as f64;
        let tiles = (TURN_NANOSECONDS / tile_time).ceil();
        let turns = round.timings[0].len() + round.timings[1].len();
        let is_affordable =
            wasted + round.lost + FEARED_LOSS * tiles * tile_time <= TRIAL_BUDGET * total;
        if tile_time == 0.0 || (turns % 2 == 0 && !is_affordable) {
            return untimed;
        }
        // The Thue-Morse sequence favours neither side where the tiles' work drifts or repeats.
        let side = turns.count_ones() as usize % 2;
        Turn { code: [untimed.code, rival][side], tiles: tiles as u64, side: Some(side) }
    }

    pub fn record(&mut self, turn: &Turn, work: Work) {
        let (time, items) = (work.time.as_nanos() as f64, work.items as f64);
        let Books { total, round, .. } = &mut *self.books;
        let usual = if turn.side == Some(1) { round.time / round.items * items } else { time };
        *total += usual * self.threads;
        round.time += usual * self.threads;
        round.items += items * self.threads;
        round.lost += time - usual;
        let Some(side) = turn.side else { return };
        round.timings[side].push((time / items) as f32);
        if let Some(verdict) = verdict(&mut round.timings, Duration::from_nanos(round.lost as u64))
        {
            self.verdict = self.rival().map(|(rival, _)| (rival.packing, verdict));
            self.end_round(verdict.has_won);
        }
    }

    /// The verdict of the trial that the last turn ended, if it did.
    pub fn take_verdict(&mut self) -> Option<(Packing, Verdict)> {
        self.verdict.take()
    }

    /// The next rival, once it is due and `has_room` agrees. The caller must [enter](Contest::enter) it.
    pub fn order_rival(
        &mut self,
        price: Duration,
        experience: &Experience,
        has_room: impl FnOnce() -> bool,
    ) -> Option<Packing> {
        let (rival, _) = self.rival().filter(|(_, code)| code.get().is_none())?;
        let is_wider = matches!(rival.packing, Packing::Wide | Packing::Larger);
        let fits =
            !is_wider || u64::from(self.contest.leader().layout.width) * 2 <= self.tile_items;
        let round = &mut self.books.round;
        let due = price.as_nanos() as f64
            * f64::from(experience.patience(rival, (round.time / round.items) as f32));
        let is_due = !round.is_ordered && fits && round.time >= due && has_room();
        round.is_ordered |= is_due;
        is_due.then_some(rival.packing)
    }
}
