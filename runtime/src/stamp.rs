//! Where a command stands in the order that the program has asked for.
//!
//! Commands are strung into *chains*, in which each follows the one before, so a vector clock says
//! which commands precede one. What the host has learnt is ordered by *time*, a counter for the
//! whole process: the host's threads may tell each other anything in ways that cannot be seen.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;

use smallvec::SmallVec;

/// A time that is later than all before it.
pub fn now() -> u64 {
    static TIME: AtomicU64 = AtomicU64::new(1);
    TIME.fetch_add(1, SeqCst)
}

/// For some chains, in rising order, how many of their commands are meant.
#[derive(Clone, Default)]
pub struct Clock(SmallVec<[(u64, u64); 2]>);

impl Clock {
    pub fn get(&self, chain: u64) -> u64 {
        self.0.binary_search_by_key(&chain, |entry| entry.0).map_or(0, |at| self.0[at].1)
    }

    pub fn entries(&self) -> impl Iterator<Item = (u64, u64)> {
        self.0.iter().copied()
    }

    /// Adds some commands: for each chain, those up to an index.
    pub fn join(&mut self, entries: impl IntoIterator<Item = (u64, u64)>) {
        for (chain, index) in entries {
            match self.0.binary_search_by_key(&chain, |entry| entry.0) {
                Ok(at) => self.0[at].1 = self.0[at].1.max(index),
                Err(at) => self.0.insert(at, (chain, index)),
            }
        }
    }

    pub fn retain(&mut self, keeps: impl Fn(u64, u64) -> bool) {
        self.0.retain(|&mut (chain, index)| keeps(chain, index));
    }
}

/// What reports say of a command.
#[derive(Clone, Copy)]
pub struct Enqueue {
    pub function: &'static str,
    /// The address of its queue.
    pub queue: usize,
    pub time: u64,
    pub is_blocking: bool,
}

/// A command's place in the order.
pub struct Stamp {
    pub enqueue: Enqueue,
    pub chain: u64,
    /// Its position in the chain, from 1.
    pub index: u64,
    /// The commands that it waits for, without those that the host knew to be complete.
    pub earlier: Clock,
    /// It also follows all that the host had learnt by this time.
    horizon: AtomicU64,
}

impl Stamp {
    pub fn new(enqueue: Enqueue, chain: u64, index: u64, earlier: Clock) -> Self {
        Self { enqueue, chain, index, earlier, horizon: enqueue.time.into() }
    }

    /// The command and those that it waits for.
    pub fn with_earlier(&self) -> impl Iterator<Item = (u64, u64)> {
        self.earlier.entries().chain([(self.chain, self.index)])
    }

    pub fn horizon(&self) -> u64 {
        self.horizon.load(SeqCst)
    }

    /// Notes that the command follows another that has ended, or with `None` the host's present.
    pub fn follow(&self, other: Option<&Self>) {
        self.horizon.fetch_max(other.map_or_else(now, Self::horizon), SeqCst);
    }
}
