//! The thread that calls the application's event callbacks, in order and outside all our locks.
//!
//! A callback may want a lock that the application holds while it waits for the event, so neither
//! the waiting thread nor a worker may call it. Only while the system refuses that thread do they
//! stand in for it, since the specification promises that every callback is called.

use std::cell::Cell;
use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use ferrocl_system::sync::{Condvar, Mutex, MutexGuard};

use crate::fork::PerProcess;
use crate::process;

/// How long a wait is drawn out for callbacks that are due.
const GRACE: Duration = Duration::from_millis(20);

type Call = Box<dyn FnOnce() + Send>;

#[derive(Default)]
struct Caller {
    state: Mutex<State>,
    posted: Condvar,
    returned: Condvar,
}

#[derive(Default)]
struct State {
    due: VecDeque<Call>,
    posted: u64,
    returned: u64,
    /// Whether the running callback has outlasted the grace, so that nobody need wait for it again.
    overdue: bool,
    /// Whether the thread exists, or another one is standing in for it.
    is_attended: bool,
}

static CALLER: PerProcess<Caller> = PerProcess::new();

thread_local!(static IN_CALLBACK: Cell<bool> = const { Cell::new(false) });

/// Has `call` called soon, provided that [`call_unattended`] follows. Gives the number of calls
/// posted so far.
fn post(call: impl FnOnce() + Send + 'static) -> u64 {
    let caller = CALLER.get_or_init(Caller::default);
    let mut state = caller.state.lock();
    state.due.push_back(Box::new(call));
    state.posted += 1;
    state.is_attended =
        state.is_attended || process::spawn("ferrocl-notify", || caller.serve()).is_ok();
    let posted = state.posted;
    drop(state);
    caller.posted.notify_one();
    posted
}

/// Calls `call` now, unless that would nest callbacks, which a chain of them would do without end.
pub fn call_or_post(call: impl FnOnce() + Send + 'static) {
    if IN_CALLBACK.replace(true) {
        post(call);
    } else {
        call();
        IN_CALLBACK.set(false);
        call_unattended();
    }
}

/// Makes the calls that are due on this thread, if no other will. The caller holds no lock.
///
/// Within a callback it does nothing: the outermost one is followed by a call of this.
pub fn call_unattended() {
    let Some(caller) = CALLER.get().filter(|_| !IN_CALLBACK.get()) else { return };
    let mut state = caller.state.lock();
    if !std::mem::replace(&mut state.is_attended, true) {
        IN_CALLBACK.set(true);
        caller.call_due(state).is_attended = false;
        IN_CALLBACK.set(false);
    }
}

/// The callbacks of one queue or user event, as the number of the last that was posted.
#[derive(Default)]
pub struct Callbacks(AtomicU64);

impl Callbacks {
    /// Has `call` called soon, provided that [`call_unattended`] follows.
    pub fn post(&self, call: impl FnOnce() + Send + 'static) {
        self.0.fetch_max(post(call), Ordering::Relaxed);
    }

    /// Gives those that are due a moment to return.
    ///
    /// The specification does not promise that they have when a wait ends, but programs count on it.
    pub fn settle(&self) {
        let last = self.0.load(Ordering::Relaxed);
        let Some(caller) = CALLER.get().filter(|_| last > 0 && !IN_CALLBACK.get()) else { return };
        let is_due = |state: &mut State| state.returned < last.min(state.posted) && !state.overdue;
        let mut state = caller.state.lock();
        let timed_out = caller.returned.wait_while_for(&mut state, is_due, GRACE);
        state.overdue |= timed_out;
    }
}

impl Caller {
    fn serve(&self) {
        IN_CALLBACK.set(true);
        let mut state = self.state.lock();
        loop {
            state = self.call_due(state);
            self.posted.wait(&mut state);
        }
    }

    /// Makes calls until none is due.
    fn call_due<'a>(&'a self, mut state: MutexGuard<'a, State>) -> MutexGuard<'a, State> {
        while let Some(call) = state.due.pop_front() {
            drop(state);
            call();
            state = self.state.lock();
            state.returned += 1;
            state.overdue = false;
            self.returned.notify_all();
        }
        state
    }
}
