//! The times that profiling gives for a command.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use ferrocl_system::machine;

/// A moment that profiling records.
#[derive(Clone, Copy)]
pub enum Stage {
    Queued,
    Started,
    /// The command's own work is over.
    Ended,
    /// So is that of the kernels that it enqueued.
    Completed,
}

/// The time of each [`Stage`], or 0 before it. The default is off, and records nothing.
#[derive(Default)]
pub struct Stopwatch(Option<[AtomicU64; 4]>);

impl Stopwatch {
    pub(crate) fn new(is_on: bool) -> Self {
        Self(is_on.then(Default::default))
    }

    pub(crate) fn time(&self, stage: Stage) -> Option<u64> {
        Some(self.0.as_ref()?[stage as usize].load(Relaxed))
    }

    /// Gives the present time to those of the stages that have none yet.
    pub(crate) fn record(&self, stages: &[Stage]) {
        if let Some(times) = &self.0 {
            let now = machine::now();
            for &stage in stages {
                _ = times[stage as usize].compare_exchange(0, now, Relaxed, Relaxed);
            }
        }
    }

    /// Takes time that the running command has spent on something else out of its duration.
    pub(crate) fn leave_out(&self, time: Duration) {
        if let Some(times) = &self.0 {
            times[Stage::Started as usize].fetch_add(time.as_nanos() as u64, Relaxed);
        }
    }
}
