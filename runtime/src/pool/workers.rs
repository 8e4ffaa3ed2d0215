//! A device's worker threads, each of which can be addressed by its number.
//!
//! Each worker is a rayon pool of one thread. In one pool of many, a job goes to whichever thread
//! steals it, an idle thread scans every other thread's queue, and one refused thread fails them
//! all. Here a job reaches the worker whose cache holds its data, and each thread starts at need.

use std::cell::Cell;
use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use ferrocl_system::machine::Cores;
use ferrocl_system::sync::{Condvar, Mutex};
use ferrocl_system::{log, process};
use rayon::{ThreadPool, ThreadPoolBuilder};

/// How long after a refusal the system is asked for the thread again.
const RETRY: Duration = Duration::from_secs(1);

/// A worker that is in long work with this many jobs behind that is offered no further launch.
const LONGEST_BACKLOG: u32 = 64;

pub type Task = Box<dyn FnOnce() + Send>;

/// On cache lines of its own, as its thread writes it for each job.
#[derive(Default)]
#[repr(align(128))]
struct Worker {
    thread: OnceLock<ThreadPool>,
    refused_at: Mutex<Option<Instant>>,
    /// The jobs that have been posted and have not ended.
    backlog: AtomicU32,
    /// Whether it is in a task or in the tiles of a launch, either of which may take long.
    is_working: AtomicBool,
}

pub struct Workers {
    pub cores: Cores,
    /// One for each compute unit, and then twice as many spares for [`Self::reserve`].
    all: Box<[Worker]>,
    /// Tasks for whichever worker is free first.
    tasks: Mutex<VecDeque<Task>>,
    has_tasks: AtomicBool,
    free_spares: Mutex<Vec<usize>>,
    spares_returned: Condvar,
}

thread_local! {
    /// The address of the [`Workers`] that this thread is one of, and its number there.
    static IDENTITY: Cell<(usize, usize)> = const { Cell::new((0, 0)) };
}

/// Spare workers that one launch has for itself.
pub struct Reservation<'a> {
    workers: &'a Workers,
    pub numbers: Vec<usize>,
}

impl Drop for Reservation<'_> {
    fn drop(&mut self) {
        self.workers.free_spares.lock().append(&mut self.numbers);
        self.workers.spares_returned.notify_all();
    }
}

impl Workers {
    pub fn new(cores: Cores) -> Arc<Self> {
        let count = cores.threads;
        Arc::new(Self {
            cores,
            all: (0..3 * count).map(|_| Worker::default()).collect(),
            tasks: Mutex::default(),
            has_tasks: false.into(),
            free_spares: Mutex::new((count..3 * count).collect()),
            spares_returned: Condvar::new(),
        })
    }

    /// The number of the calling thread, if it is one of these workers.
    pub fn current(&self) -> Option<usize> {
        let (owner, number) = IDENTITY.get();
        (owner == std::ptr::from_ref(self).addr()).then_some(number)
    }

    /// A worker's thread, which is started if it has none yet and the system allows it.
    fn thread(&self, number: usize) -> Option<&ThreadPool> {
        let worker = &self.all[number];
        if let Some(thread) = worker.thread.get() {
            return Some(thread);
        }
        let mut refused_at = worker.refused_at.lock();
        if worker.thread.get().is_none() && refused_at.is_none_or(|time| time.elapsed() > RETRY) {
            let identity = (std::ptr::from_ref(self).addr(), number);
            let builder = ThreadPoolBuilder::new().num_threads(1).panic_handler(drop);
            let builder = builder.spawn_handler(|thread| {
                let cores = self.cores.clone();
                let body = move || {
                    cores.bind_this_thread((number < cores.threads).then_some(number));
                    IDENTITY.set(identity);
                    thread.run();
                };
                process::spawn("ferrocl-worker", body).map(drop)
            });
            match builder.build() {
                Ok(thread) => _ = worker.thread.set(thread),
                Err(error) => {
                    log!("worker {number} cannot start, so the others do its work: {error}");
                    *refused_at = Some(Instant::now());
                }
            }
        }
        worker.thread.get()
    }

    /// Offers a job to a worker, and tells whether that is about to start it. A busy worker gets to
    /// it later or never.
    pub fn offer(&self, number: usize, job: impl FnOnce() + Send + 'static) -> bool {
        let worker = &self.all[number];
        let is_free = !worker.is_working.load(Relaxed);
        if !is_free && worker.backlog.load(Relaxed) >= LONGEST_BACKLOG {
            return false;
        }
        let Some(thread) = self.thread(number) else { return false };
        worker.backlog.fetch_add(1, SeqCst);
        thread.spawn(job);
        is_free
    }

    /// Marks a worker as being in long work, or as out of it.
    pub fn set_working(&self, number: usize, is_working: bool) {
        self.all[number].is_working.store(is_working, Relaxed);
    }

    /// What a worker calls at the end of each job. It runs the tasks that no worker was free for.
    pub fn end_job(&self, number: usize) {
        let worker = &self.all[number];
        // Either this sees the task, or `submit` sees that this worker is idle.
        worker.backlog.fetch_sub(1, SeqCst);
        while number < self.cores.threads && self.has_tasks.load(SeqCst) {
            worker.backlog.fetch_add(1, SeqCst);
            self.run_task(number);
            worker.backlog.fetch_sub(1, SeqCst);
        }
    }

    fn take_task(&self) -> Option<Task> {
        let mut tasks = self.tasks.lock();
        let task = tasks.pop_front();
        self.has_tasks.store(!tasks.is_empty(), SeqCst);
        task
    }

    fn run_task(&self, number: usize) {
        if let Some(task) = self.take_task() {
            self.set_working(number, true);
            drop(catch_unwind(AssertUnwindSafe(task)));
            self.set_working(number, false);
        }
    }

    /// Has the first free worker run a task. Gives the task back if no worker has a thread.
    pub fn submit(self: &Arc<Self>, task: Task) -> Result<(), Task> {
        let regular = || self.all[..self.cores.threads].iter().enumerate();
        if regular().all(|(_, worker)| worker.thread.get().is_none()) && self.thread(0).is_none() {
            return Err(task);
        }
        let mut tasks = self.tasks.lock();
        tasks.push_back(task);
        self.has_tasks.store(true, SeqCst);
        drop(tasks);
        for (number, worker) in regular() {
            if worker.backlog.load(SeqCst) == 0
                && let Some(thread) = self.thread(number)
                && worker.backlog.compare_exchange(0, 1, SeqCst, SeqCst).is_ok()
            {
                let this = Arc::clone(self);
                thread.spawn(move || {
                    this.run_task(number);
                    this.end_job(number);
                });
                break;
            }
        }
        Ok(())
    }

    /// The workers that have nothing to do, counting those that have not started.
    pub fn idle(&self) -> usize {
        self.all[..self.cores.threads].iter().filter(|it| it.backlog.load(Relaxed) == 0).count()
    }

    /// Takes fewer spare workers than there are compute units, and waits if other launches have them.
    pub fn reserve(&self, count: usize) -> Reservation<'_> {
        let mut free = self.free_spares.lock();
        self.spares_returned.wait_while(&mut free, |free| free.len() < count);
        // The lowest numbers are the ones whose threads have been started.
        free.sort_unstable();
        Reservation { workers: self, numbers: free.drain(..count).collect() }
    }
}
