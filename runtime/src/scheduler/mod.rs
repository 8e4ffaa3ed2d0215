//! Which thread runs a ready command, and when.
//!
//! Waking a thread costs more than a small launch, and most commands are waited for at once. So a
//! ready command first lies in a list, where the thread that waits for it finds it. A flush gives
//! the list to the workers, and so does a timer that ticks only while commands keep coming.

pub mod late;

use std::collections::VecDeque;
use std::sync::{Arc, OnceLock, Weak};
use std::thread::{self, Thread};
use std::time::Duration;

use ferrocl_system::sync::{Mutex, MutexGuard};

use crate::machine::Cores;
use crate::pool::Pool;
pub(crate) use crate::pool::spin_until;
use crate::{Event, process};

/// The longest that a ready command lies unattended.
const TICK: Duration = Duration::from_micros(300);

/// After this many ticks without a new command the timer sleeps.
const IDLE_TICKS: u32 = 8;

/// How far into the ready list a waiting thread looks for a command that it needs.
const LOOKAHEAD: usize = 32;

/// The threads of one device, and its ready commands.
pub struct Scheduler {
    this: Weak<Scheduler>,
    /// Whether work must stay on the pool's cores, and so off the application's threads.
    confined: bool,
    pool: Pool,
    timer: OnceLock<Option<Thread>>,
    ready: Mutex<Ready>,
}

#[derive(Default)]
struct Ready {
    commands: VecDeque<Arc<Event>>,
    /// Workers that have been called to the list and have not yet looked at it.
    called: usize,
    /// The ticks left before the timer sleeps.
    ticks: u32,
}

impl Scheduler {
    pub(crate) fn open(cores: Cores) -> Arc<Self> {
        Self::new(cores, false)
    }

    pub(crate) fn confined(cores: Cores) -> Arc<Self> {
        Self::new(cores, true)
    }

    fn new(cores: Cores, confined: bool) -> Arc<Self> {
        let (pool, (timer, ready)) = (Pool::new(cores), Default::default());
        Arc::new_cyclic(|this| Self { this: this.clone(), confined, pool, timer, ready })
    }

    pub fn pool(&self) -> &Pool {
        &self.pool
    }

    /// Whether the calling thread of the application may run commands.
    pub(crate) fn admits_caller(&self) -> bool {
        !self.confined && process::has_large_stack()
    }

    /// Leaves a ready command for whoever waits for it, or else for the timer.
    pub(crate) fn start_soon(&self, event: Arc<Event>) {
        let Some(timer) = self.admits_caller().then(|| self.timer()).flatten() else {
            return self.start_now(event);
        };
        let mut ready = self.ready.lock();
        ready.commands.push_back(event);
        let asleep = std::mem::replace(&mut ready.ticks, IDLE_TICKS) == 0;
        drop(ready);
        if asleep {
            timer.unpark();
        }
    }

    /// Gives a ready command to the workers.
    pub(crate) fn start_now(&self, event: Arc<Event>) {
        let mut ready = self.ready.lock();
        ready.commands.push_back(event);
        self.call_workers(ready);
    }

    /// Gives all ready commands to the workers.
    pub(crate) fn flush(&self) {
        self.call_workers(self.ready.lock());
    }

    fn call_workers(&self, mut ready: MutexGuard<Ready>) {
        let wanted =
            ready.commands.len().min(self.pool.cores().threads).saturating_sub(ready.called);
        ready.called += wanted;
        drop(ready);
        if wanted == 0 {
            return;
        }
        for (called, this) in (0..wanted).filter_map(|_| self.this.upgrade()).enumerate() {
            let task = move || {
                this.ready.lock().called -= 1;
                this.work(|_| true);
            };
            if self.pool.submit(task).is_err() {
                return self.stand_in_for(wanted - called);
            }
        }
    }

    /// Does the work of workers that the system refused. They count as called until the list is
    /// empty, or each command would call them again, a level deeper in this stack.
    fn stand_in_for(&self, workers: usize) {
        loop {
            self.work(|_| true);
            let mut ready = self.ready.lock();
            if ready.commands.is_empty() {
                ready.called -= workers;
                return;
            }
        }
    }

    /// Runs the ready commands that a waiting thread needs, and leaves the rest to the workers.
    pub(crate) fn work_while_waiting(&self, needed: impl Fn(&Event) -> bool) {
        if self.admits_caller() { self.work(needed) } else { self.flush() }
    }

    /// Runs ready commands that are `wanted` until there is none, following each chain directly.
    fn work(&self, wanted: impl Fn(&Event) -> bool) {
        loop {
            let mut ready = self.ready.lock();
            let found = ready.commands.iter().take(LOOKAHEAD).position(|event| wanted(event));
            let mut next = found.and_then(|index| ready.commands.remove(index));
            self.call_workers(ready);
            if next.is_none() {
                return;
            }
            while let Some(event) = next.take() {
                for dependant in event.run() {
                    if next.is_none() && self.owns(&dependant) && wanted(&dependant) {
                        next = Some(dependant);
                    } else {
                        dependant.hand_off();
                    }
                }
            }
        }
    }

    fn owns(&self, event: &Event) -> bool {
        std::ptr::addr_eq(event.owner.executor(), self)
    }

    fn timer(&self) -> Option<&Thread> {
        let start = || {
            let this = self.this.clone();
            let timer = process::spawn("ferrocl-timer", move || {
                while let Some(ticking) = this.upgrade().map(|this| this.tick()) {
                    if !ticking {
                        thread::park();
                    }
                    thread::sleep(TICK);
                }
            });
            timer.ok().map(|timer| timer.thread().clone())
        };
        self.timer.get_or_init(start).as_ref()
    }

    /// Tells whether the timer should keep ticking.
    fn tick(&self) -> bool {
        let mut ready = self.ready.lock();
        ready.ticks = ready.ticks.saturating_sub(1);
        let ticking = ready.ticks > 0;
        self.call_workers(ready);
        ticking
    }
}

impl Drop for Scheduler {
    fn drop(&mut self) {
        if let Some(Some(timer)) = self.timer.get() {
            timer.unpark();
        }
    }
}
