//! The thread that tells launches when their time is up.

use std::io;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError, Weak};
use std::time::{Duration, Instant};

use ferrocl_monitor::Stop;
use ferrocl_system::process::{self, PerProcess};

/// The least that the thread sleeps.
const TICK: Duration = Duration::from_millis(1);

/// The time limit of one launch. Its clock runs only while some thread is in the kernel, so a
/// wait for the compiler does not count.
pub struct Watch {
    pub stop: Stop,
    limit: Option<Duration>,
    clock: Mutex<Clock>,
}

#[derive(Default)]
struct Clock {
    threads: usize,
    since: Option<Instant>,
    spent: Duration,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Watch {
    pub fn new(limit: Option<Duration>) -> Self {
        Self { stop: Stop::default(), limit, clock: Mutex::default() }
    }

    pub fn time(&self, kernel: impl FnOnce()) {
        if self.limit.is_none() {
            return kernel();
        }
        {
            let mut clock = lock(&self.clock);
            clock.threads += 1;
            clock.since.get_or_insert_with(Instant::now);
        }
        kernel();
        let Clock { threads, since, spent } = &mut *lock(&self.clock);
        *threads -= 1;
        *spent += since.take_if(|_| *threads == 0).map_or(Duration::ZERO, |since| since.elapsed());
    }

    /// The time that is left. With none, the launch is told to stop.
    fn check(&self) -> Option<Duration> {
        let clock = lock(&self.clock);
        let spent = clock.spent + clock.since.map_or(Duration::ZERO, |since| since.elapsed());
        let left = self.limit?.checked_sub(spent);
        if left.is_none() {
            self.stop.time_out();
        }
        left
    }
}

#[derive(Default)]
struct Watchdog {
    state: Mutex<State>,
    wake: Condvar,
}

#[derive(Default)]
struct State {
    watches: Vec<Weak<Watch>>,
    has_thread: bool,
    is_idle: bool,
}

static WATCHDOG: PerProcess<Watchdog> = PerProcess::new();

/// Keeps an eye on a watch until it is dropped.
pub fn add(watch: &Arc<Watch>) -> io::Result<()> {
    if watch.limit.is_none() {
        return Ok(());
    }
    let watchdog = WATCHDOG.get_or_init(Watchdog::default);
    let mut state = lock(&watchdog.state);
    if !state.has_thread {
        process::spawn("ferrocl-watchdog", || watchdog.run())?;
        state.has_thread = true;
    }
    state.watches.retain(|watch| watch.strong_count() > 0);
    state.watches.push(Arc::downgrade(watch));
    // All limits are alike, so a thread that waits for an earlier launch wakes soon enough.
    if state.is_idle {
        watchdog.wake.notify_one();
    }
    Ok(())
}

impl Watchdog {
    fn run(&self) {
        let mut state = lock(&self.state);
        loop {
            let next = state.watches.iter().filter_map(|watch| watch.upgrade()?.check()).min();
            state.is_idle = next.is_none();
            state = match next {
                None => self.wake.wait(state).unwrap_or_else(PoisonError::into_inner),
                Some(left) => {
                    self.wake
                        .wait_timeout(state, left.max(TICK))
                        .unwrap_or_else(PoisonError::into_inner)
                        .0
                }
            };
        }
    }
}
