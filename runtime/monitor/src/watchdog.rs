//! The thread that tells launches when their time is up.

use std::io;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use ferrocl_system::append_map::PerThread;
use ferrocl_system::fork::PerProcess;
use ferrocl_system::process;
use ferrocl_system::sync::{Condvar, Mutex};

use crate::setup::Stop;

/// The least that the thread sleeps.
const TICK: Duration = Duration::from_millis(1);

/// The time limit of one launch. Each thread has a clock that runs only while it is in the kernel,
/// so a wait for the compiler does not count. The launch ends when any of them passes the limit.
pub struct Watch {
    pub stop: Stop,
    limit: Option<Duration>,
    clocks: PerThread<Mutex<Clock>>,
}

#[derive(Default)]
struct Clock {
    since: Option<Instant>,
    spent: Duration,
}

impl Clock {
    fn reading(&self) -> Duration {
        self.spent + self.since.map_or(Duration::ZERO, |since| since.elapsed())
    }
}

impl Watch {
    pub fn new(limit: Option<Duration>) -> Self {
        Self { stop: Stop::default(), limit, clocks: PerThread::default() }
    }

    pub fn time(&self, kernel: impl FnOnce()) {
        if self.limit.is_none() {
            return kernel();
        }
        let clock = self.clocks.own();
        clock.lock().since = Some(Instant::now());
        kernel();
        let mut clock = clock.lock();
        *clock = Clock { since: None, spent: clock.reading() };
    }

    /// The time that is left. With none, the launch is told to stop.
    fn check(&self) -> Option<Duration> {
        let spent = self.clocks.iter().map(|clock| clock.lock().reading()).max();
        let left = self.limit?.checked_sub(spent.unwrap_or_default());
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

/// Has the thread check a watch until it is dropped.
pub fn add(watch: &Arc<Watch>) -> io::Result<()> {
    if watch.limit.is_none() {
        return Ok(());
    }
    let watchdog = WATCHDOG.get_or_init(Watchdog::default);
    let mut state = watchdog.state.lock();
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
        let mut state = self.state.lock();
        loop {
            let next = state.watches.iter().filter_map(|watch| watch.upgrade()?.check()).min();
            state.is_idle = next.is_none();
            match next {
                None => self.wake.wait(&mut state),
                Some(left) => _ = self.wake.wait_while_for(&mut state, |_| true, left.max(TICK)),
            }
        }
    }
}
