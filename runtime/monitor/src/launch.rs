//! Follows one launch: lends a worker to each call of the kernel, and gathers what they find.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, PoisonError};

use crate::Monitor;
use crate::findings::{Finding, Findings};
use crate::worker::Worker;

/// What a launch has shown.
pub struct Outcome {
    pub(crate) findings: Vec<Finding>,
    /// The coverage counters.
    pub counts: Vec<u64>,
}

impl Outcome {
    pub fn has_faults(&self) -> bool {
        !self.findings.is_empty()
    }
}

/// Calls code that runs tiles with this local arena.
pub type Enter<'a> = dyn Fn(*mut u8, &mut dyn FnMut()) + Sync + 'a;

impl Monitor<'_> {
    /// Follows a launch. `run` passes each call of the kernel's entry through the function that
    /// it is given, which may end the call early. Gives `None` for lack of memory.
    ///
    /// # Safety
    /// The kernel is the plan's and its hidden arguments agree with the setup. Each local arena has
    /// room for the counters, and a call holds nothing that must be dropped.
    pub unsafe fn follow<R>(&self, run: impl FnOnce(&Enter) -> R) -> Option<(R, Outcome)> {
        let idle = Mutex::new(Vec::<Worker>::new());
        let lock = || idle.lock().unwrap_or_else(PoisonError::into_inner);
        let result = run(&|local, call| {
            if self.setup.stop.has_given_up() {
                return;
            }
            let kept = lock().pop();
            let Some(mut worker) = kept.or_else(|| Worker::new(self)) else {
                return self.lacks_memory.store(true, Relaxed);
            };
            // SAFETY: the caller's promise.
            unsafe { crate::hooks::serve(&mut worker, local, call) };
            lock().push(worker);
        });
        let (mut findings, mut counts) = (Findings::default(), vec![0u64; self.setup.counters()]);
        for worker in std::mem::take(&mut *lock()) {
            counts.iter_mut().zip(&worker.counts).for_each(|(all, own)| *all += own);
            findings.absorb(worker.findings);
        }
        let outcome = Outcome { findings: findings.into_vec(), counts };
        (!self.lacks_memory.load(Relaxed)).then_some((result, outcome))
    }
}
