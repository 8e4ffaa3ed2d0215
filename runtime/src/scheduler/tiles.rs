//! Runs the tiles of one command on all of a device's threads.
//!
//! Each thread has a contiguous share, so that launch after launch it meets the same data in its
//! cache. It takes that in chunks that shrink towards the end, and then helps with the others'.

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering};
use std::thread::{self, Thread};

use super::arena::{Arenas, with_arenas};
use super::{Scheduler, spin_until};
use crate::process::NeutralFloatMode;
use crate::{Result, ensure};

/// A chunk is at most this fraction of a share, which bounds the harm of uneven tiles.
const CHUNKS_PER_SHARE: u64 = 16;

/// The shape of a command's work.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tiles {
    pub count: u64,
    /// The fewest tiles that are worth a trip to the scheduler, some microseconds of work.
    /// With no more than this in all, no other thread is woken.
    pub grain: u64,
    pub local_bytes: u64,
    pub private_bytes: u64,
}

type Body<'a> = dyn Fn(Arenas, Range<u64>) + Sync + 'a;

/// On cache lines of its own, as its thread writes it for each chunk.
#[repr(align(128))]
struct Share {
    next: AtomicU64,
    end: u64,
}

struct Job {
    tiles: Tiles,
    shares: Vec<Share>,
    largest_chunk: u64,
    /// Borrowed from the owner's stack: only for helpers that are counted in `helpers`.
    body: *const Body<'static>,
    /// The number of helpers at work, and `CLOSED` once no more may join.
    helpers: AtomicUsize,
    panicked: AtomicBool,
    owner: Thread,
}

const CLOSED: usize = 1 << (usize::BITS - 1);

// SAFETY: the body is `Sync`, and `helpers` guards its lifetime.
unsafe impl Send for Job {}
// SAFETY: as above.
unsafe impl Sync for Job {}

impl Scheduler {
    /// Calls `body` with non-empty ranges that cover `0..tiles.count` once, from this thread and
    /// from workers, in the neutral floating-point mode. Returns when all calls have.
    pub fn run_tiles(&self, tiles: Tiles, body: impl Fn(Arenas, Range<u64>) + Sync) -> Result<()> {
        if tiles.count == 0 {
            return Ok(());
        }
        let tiles = Tiles { grain: tiles.grain.max(1), ..tiles };
        let threads = tiles.count.div_ceil(tiles.grain).min(self.cores.threads as u64);
        let Some(pool) = (threads > 1).then(|| self.pool()).flatten() else {
            let _mode = NeutralFloatMode::enter();
            return with_arenas(tiles.local_bytes, tiles.private_bytes, |arenas| {
                body(arenas, 0..tiles.count)
            });
        };

        let boundary =
            |share| (u128::from(tiles.count) * u128::from(share) / u128::from(threads)) as u64;
        let share = |index| Share { next: boundary(index).into(), end: boundary(index + 1) };
        let job = Arc::new(Job {
            tiles,
            shares: (0..threads).map(share).collect(),
            largest_chunk: tiles.count / threads / CHUNKS_PER_SHARE,
            // SAFETY: this only hides the lifetime, and `close` outwaits every use.
            body: unsafe { std::mem::transmute::<*const Body<'_>, *const Body<'static>>(&body) },
            helpers: AtomicUsize::new(0),
            panicked: AtomicBool::new(false),
            owner: thread::current(),
        });
        for share in 1..threads as usize {
            let job = job.clone();
            pool.spawn(move || job.help(share));
        }
        let result = job.work(0, &body);
        job.close();
        ensure!(
            !job.panicked.load(Ordering::Relaxed),
            OutOfResources,
            "a worker met a fault in Ferrocl"
        );
        result
    }
}

impl Job {
    /// Takes chunks, from share `first` on, until none is left. Never unwinds.
    fn work(&self, first: usize, body: &Body) -> Result<()> {
        let _mode = NeutralFloatMode::enter();
        let take_all = |arenas| {
            let (before, after) = self.shares.split_at(first);
            for share in after.iter().chain(before) {
                while let Some(chunk) = self.take(share) {
                    body(arenas, chunk);
                }
            }
        };
        let run = || with_arenas(self.tiles.local_bytes, self.tiles.private_bytes, take_all);
        catch_unwind(AssertUnwindSafe(run)).unwrap_or_else(|_| {
            self.panicked.store(true, Ordering::Relaxed);
            Ok(())
        })
    }

    fn take(&self, share: &Share) -> Option<Range<u64>> {
        let end_from = |start: u64| {
            let left = share.end - start;
            start + (left / 4).min(self.largest_chunk).max(self.tiles.grain).min(left)
        };
        let advance = |start| (start < share.end).then(|| end_from(start));
        let start = share.next.fetch_update(Ordering::Relaxed, Ordering::Relaxed, advance).ok()?;
        Some(start..end_from(start))
    }

    fn help(&self, share: usize) {
        let join = |helpers| (helpers & CLOSED == 0).then_some(helpers + 1);
        if self.helpers.fetch_update(Ordering::Acquire, Ordering::Relaxed, join).is_err() {
            return;
        }
        // SAFETY: the owner does not return while this helper is counted.
        let body = unsafe { &*self.body };
        // A helper that gets no arenas has taken no tiles, and the others do its share.
        _ = self.work(share, body);
        if self.helpers.fetch_sub(1, Ordering::Release) == CLOSED + 1 {
            self.owner.unpark();
        }
    }

    /// Waits for the helpers that have joined. Those that come later find nothing to do.
    fn close(&self) {
        self.helpers.fetch_or(CLOSED, Ordering::AcqRel);
        let done = || self.helpers.load(Ordering::Acquire) == CLOSED;
        if !spin_until(done) {
            while !done() {
                thread::park();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use ferrocl_system::sync::Mutex;

    use super::*;
    use crate::machine::Cores;

    fn scheduler() -> Arc<Scheduler> {
        Scheduler::open(Cores { threads: 3, ..Cores::allowed() })
    }

    #[test]
    fn chunks_cover_every_tile_once() {
        let scheduler = scheduler();
        for (count, grain) in [(1, 0), (2, 1), (7, 3), (1000, 1), (1000, 999), (u64::MAX, 1)] {
            let chunks = Mutex::new(Vec::new());
            let tiles = Tiles { count, grain, ..Tiles::default() };
            scheduler.run_tiles(tiles, |_, chunk| chunks.lock().push(chunk)).unwrap();
            let mut chunks = chunks.into_inner();
            chunks.sort_by_key(|chunk| chunk.start);
            let follow = |end, chunk: &Range<u64>| {
                (chunk.start == end && !chunk.is_empty()).then_some(chunk.end)
            };
            assert_eq!(chunks.iter().try_fold(0, follow), Some(count));
        }
    }

    #[test]
    fn impossible_arenas_are_an_error() {
        let tiles = Tiles { count: 8, grain: 1, local_bytes: 0, private_bytes: 1 << 60 };
        assert_eq!(
            scheduler().run_tiles(tiles, |_, _| ()).unwrap_err().code,
            crate::Code::OutOfResources
        );
    }
}
