//! The changes of atomics that make a work-item's earlier accesses visible to others.
//!
//! Each thread appends to a log of its own, and any thread reads it without a lock. Releases and
//! acquires are put in order by the system's monotonic clock, since a counter would be one word
//! that every thread writes.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Instant;

use ferrocl_system::append_map::AppendMap;

use crate::record::Moment;

/// What a work-item has acquired if it has read an atomic before the launch's first release. It is
/// 0 if it has read none, and otherwise the instant of its last read.
pub const NOTHING_RELEASED: u64 = 1;

/// A change of an atomic, and what it makes visible.
pub struct Release {
    pub moment: Moment,
    pub local: u64,
    /// For local and for global memory, the time before which the work-item's accesses are covered.
    pub own: [u64; 2],
    /// The same for the whole group's accesses to global memory.
    pub group: u64,
}

/// The releases of one thread, group after group, each with its instant.
pub type Log = Arc<boxcar::Vec<(u64, Release)>>;

/// The releases of one launch.
pub struct Releases {
    start: Instant,
    has_any: AtomicBool,
    /// For each group that has released, its thread's log and where its own entries start.
    groups: AppendMap<u64, (Log, usize)>,
}

impl Default for Releases {
    fn default() -> Self {
        Self { start: Instant::now(), has_any: false.into(), groups: AppendMap::default() }
    }
}

impl Releases {
    fn instant(&self) -> u64 {
        NOTHING_RELEASED + 1 + self.start.elapsed().as_nanos() as u64
    }

    /// Adds to the calling thread's log, before the atomic is changed.
    pub fn add(&self, log: &Log, release: Release) {
        if !self.has_any.load(SeqCst) {
            self.has_any.store(true, SeqCst);
        }
        self.groups.get_or_insert_with(&release.moment.group, || (log.clone(), log.count()));
        log.push((self.instant(), release));
    }

    /// What a work-item has acquired that has just read an atomic.
    pub fn acquire(&self) -> u64 {
        if self.has_any.load(SeqCst) { self.instant() } else { NOTHING_RELEASED }
    }

    /// The releases of a group after a moment, as far as a work-item has acquired them.
    pub fn after(&self, moment: Moment, acquired: u64) -> impl Iterator<Item = &Release> {
        self.groups.get(&moment.group).into_iter().flat_map(move |(log, first)| {
            let own = move |index| log.get(index).filter(|it| it.1.moment.group == moment.group);
            let (mut low, mut high) = (*first, log.count());
            while low < high {
                let middle = low.midpoint(high);
                match own(middle) {
                    Some((_, release)) if release.moment.time <= moment.time => low = middle + 1,
                    _ => high = middle,
                }
            }
            (low..).map_while(own).take_while(move |it| it.0 <= acquired).map(|it| &it.1)
        })
    }
}
