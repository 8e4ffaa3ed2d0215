//! The threads that wait for LLVM while the application goes on.

use std::io;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use ferrocl_system::fork::PerProcess;
use ferrocl_system::process;

use crate::pool::Pool;

/// Even a device whose cores are all busy gives one in this many to compiling.
const CORES_PER_JOB: usize = 8;

fn count() -> &'static AtomicUsize {
    static COUNT: PerProcess<AtomicUsize> = PerProcess::new();
    COUNT.get_or_init(AtomicUsize::default)
}

/// The compilations that this process has under way.
pub fn running() -> usize {
    count().load(Relaxed)
}

/// How many compilations may be under way, given the fewest that the caller's kind is allowed.
fn limit(fewest: usize, cores: usize, idle_workers: usize) -> usize {
    // An application's thread stands in for one of the workers, which therefore looks idle.
    fewest.max(cores / CORES_PER_JOB).max(idle_workers.saturating_sub(1))
}

/// Whether one more compilation that no launch waits for may start.
pub fn has_room(fewest: usize, pool: &Pool) -> bool {
    running() < fewest || running() < limit(fewest, pool.cores().threads, pool.idle_workers())
}

pub fn start(job: impl FnOnce() + Send + 'static) -> io::Result<()> {
    count().fetch_add(1, Relaxed);
    let counted = move || {
        job();
        count().fetch_sub(1, Relaxed);
    };
    let spawned = process::spawn("ferrocl-tiers", counted).map(drop);
    spawned.inspect_err(|_| _ = count().fetch_sub(1, Relaxed))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn compilations_grow_in_number_with_idle_cores() {
        assert_eq!([limit(2, 2, 1), limit(2, 2, 2), limit(1, 2, 2)], [2, 2, 1]);
        assert_eq!([limit(2, 64, 1), limit(2, 64, 33), limit(2, 256, 256)], [8, 32, 255]);
    }
}
