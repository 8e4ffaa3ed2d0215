//! A device's threads, and the two kinds of work that they take: whole tasks, and the tiles of one
//! command. The pool knows nothing of kernels, events or queues.

mod census;
mod job;
mod share;
mod spin;
#[cfg(test)]
mod tests;
mod workers;

use std::ops::Range;
use std::sync::Arc;

use ferrocl_system::machine::Cores;
use ferrocl_system::process::NeutralFloatMode;
use job::{Body, Job};
pub use job::{Chunks, Tiles};
pub(crate) use spin::spin_until;
use workers::{Task, Workers};

use crate::{Error, error};

/// A body panicked, or the thread that runs the command left its chunks undone.
#[derive(Debug, PartialEq, Eq)]
pub struct LostTiles;

impl From<LostTiles> for Error {
    fn from(_: LostTiles) -> Self {
        error!(OutOfResources, "a worker met a fault in Ferrocl")
    }
}

/// Threads start when there is work for them, and end once the pool is dropped.
pub struct Pool(Arc<Workers>);

impl Pool {
    pub fn new(cores: Cores) -> Self {
        Self(Workers::new(cores))
    }

    pub fn cores(&self) -> &Cores {
        &self.0.cores
    }

    /// How many workers have nothing to do.
    pub fn idle_workers(&self) -> usize {
        self.0.idle()
    }

    /// Has the first free worker run a task. Gives it back if the system refuses every thread.
    pub fn submit(&self, task: impl FnOnce() + Send + 'static) -> Result<(), Task> {
        self.0.submit(Box::new(task))
    }

    /// Calls `body` on this thread and on workers, in the neutral floating-point mode, with chunks
    /// that cover `0..tiles.count` once. Returns the sum of what the calls return, when all have.
    ///
    /// A worker's call may return without taking a chunk, and the others then do its share.
    pub fn run(
        &self,
        tiles: Tiles,
        body: impl Fn(&mut Chunks) -> u64 + Sync,
    ) -> Result<u64, LostTiles> {
        let threads = self.threads_for(tiles);
        if threads > 1 {
            return self.run_on(threads, tiles, &body).outcome().ok_or(LostTiles);
        }
        let (_mode, mut chunks) = (NeutralFloatMode::enter(), Chunks::alone(tiles.count));
        let sum = body(&mut chunks);
        chunks.next().map_or(Ok(sum), |_| Err(LostTiles))
    }

    /// As [`Self::run`], for a body that keeps nothing from one chunk to the next.
    pub fn for_each(
        &self,
        tiles: Tiles,
        body: impl Fn(Range<u64>) + Sync,
    ) -> Result<(), LostTiles> {
        let run_all = |chunks: &mut Chunks| {
            chunks.for_each(&body);
            0
        };
        self.run(tiles, run_all).map(drop)
    }

    /// Where tiles may wait, no measurement has a say: the same launch always gets the same threads.
    fn threads_for(&self, tiles: Tiles) -> usize {
        let Tiles { count, grain, multiple, may_wait, spared_threads } = tiles;
        let grain = grain.max(multiple).max(1);
        let (pieces, spared) =
            if may_wait { (count, 0) } else { (count.div_ceil(grain), spared_threads) };
        pieces.min(self.cores().threads.saturating_sub(spared) as u64) as usize
    }

    fn run_on(&self, threads: usize, tiles: Tiles, body: &Body) -> Arc<Job> {
        if tiles.may_wait && tiles.count <= threads as u64 {
            // A regular worker might be in a launch that waits as well, and never come.
            let spares = self.0.reserve(threads - 1);
            let worker = |seat: usize| spares.numbers[seat.saturating_sub(1)];
            return Job::run(&self.0, tiles, (0..threads).map(|seat| (seat, worker(seat))), body);
        }
        // Share `i` is worker `i`'s. An application's thread stands in for worker 0.
        let own = self.0.current().filter(|&number| number < threads).unwrap_or(0);
        let seating = (own..own + threads).map(|number| (number % threads, number % threads));
        Job::run(&self.0, tiles, seating, body)
    }
}
