//! What the threads of one instrumented launch share.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Mutex, PoisonError};

use ferrocl_instrument::Plan;
use ferrocl_instrument::protocol::LOCAL_ID_BITS;
use ferrocl_ir::Space;

use crate::findings::{Finding, Findings};
use crate::order::Releases;
use crate::regions::Regions;
use crate::worker::Worker;

/// Where an object of the plan is in this launch.
#[derive(Clone, Copy, Debug)]
pub struct Extent {
    /// The address, if the object is in global or constant memory and its size is known.
    pub start: Option<usize>,
    pub size: u64,
}

/// The word that a kernel polls.
#[derive(Default)]
#[repr(transparent)]
pub struct Stop(AtomicU32);

impl Stop {
    const LATE: u32 = 1;
    const FAULTY: u32 = 2;

    /// Has the launch end because its time is up.
    pub fn time_out(&self) {
        self.0.fetch_max(Self::LATE, Relaxed);
    }

    pub(crate) fn give_up(&self) {
        self.0.store(Self::FAULTY, Relaxed);
    }

    pub(crate) fn has_given_up(&self) -> bool {
        self.0.load(Relaxed) == Self::FAULTY
    }
}

pub struct Setup<'a> {
    pub plan: &'a Plan,
    /// One for each object of the plan.
    pub extents: Vec<Extent>,
    pub global_offset: [u64; 3],
    pub global_size: [u64; 3],
    pub local_size: [u64; 3],
    pub sub_group_size: u32,
    /// The size of the kernel's local memory. The counters follow it in the arena.
    pub local_bytes: usize,
    pub stop: &'a Stop,
}

impl Setup<'_> {
    pub fn counters(&self) -> usize {
        self.plan.coverage.iter().map(|function| function.count).sum()
    }

    pub(crate) fn groups(&self) -> [u64; 3] {
        [0, 1, 2].map(|at| self.global_size[at].div_ceil(self.local_size[at]))
    }

    /// The global id of a group's first work-item, and the group's size.
    pub(crate) fn group(&self, group: u64) -> ([u64; 3], [u64; 3]) {
        let index = unflatten(group, self.groups());
        let start = [0, 1, 2].map(|at| index[at] * self.local_size[at]);
        let size = [0, 1, 2].map(|at| self.local_size[at].min(self.global_size[at] - start[at]));
        ([0, 1, 2].map(|at| self.global_offset[at] + start[at]), size)
    }

    /// The global id of a work-item, as a host function is told of it.
    pub(crate) fn global_id(&self, item: u64) -> [u64; 3] {
        let (first, size) = self.group(item >> LOCAL_ID_BITS);
        let local = unflatten(item & ((1 << LOCAL_ID_BITS) - 1), size);
        [0, 1, 2].map(|at| first[at] + local[at])
    }

    /// The place of a global id in the range, with dimension 0 running fastest.
    pub(crate) fn rank(&self, id: [u64; 3]) -> u64 {
        let place = |at: usize| id[at].wrapping_sub(self.global_offset[at]);
        (0..3).rev().fold(0, |rank: u64, at| {
            rank.wrapping_mul(self.global_size[at]).wrapping_add(place(at))
        })
    }
}

fn unflatten(number: u64, [x, y, z]: [u64; 3]) -> [u64; 3] {
    [number % x, number / x % y, number / x / y % z]
}

pub struct Monitor<'a> {
    pub(crate) setup: Setup<'a>,
    pub(crate) regions: Regions<'a>,
    pub(crate) releases: Releases,
    pub(crate) lacks_memory: AtomicBool,
}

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

impl<'a> Monitor<'a> {
    /// Gives `None` for lack of memory.
    pub fn new(setup: Setup<'a>) -> Option<Self> {
        let regions = Regions::new(setup.plan, &setup.extents)?;
        Some(Self { setup, regions, releases: Releases::default(), lacks_memory: false.into() })
    }

    pub fn setup(&self) -> &Setup<'a> {
        &self.setup
    }

    /// The value of [`Hidden::Watched`](ferrocl_instrument::protocol::Hidden::Watched).
    pub fn watched(&self) -> u64 {
        let objects = self.setup.plan.objects.iter().zip(&self.regions.shadows).take(63);
        let is_watched =
            objects.map(|(object, shadow)| object.space == Space::Local || shadow.is_needed());
        (0..)
            .zip(is_watched)
            .fold(u64::MAX, |mask, (at, is_watched)| mask ^ u64::from(!is_watched) << at)
    }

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
