//! The event graph, one for all queues.
//!
//! An event owns its work and the events that depend on it, and counts the events that it still
//! waits for. It ends only after all of those have, and fails if one of them failed. No lock is
//! held while another event's is taken, and nothing here recurses.
//!
//! The graph knows nothing of queues, contexts or threads. It reaches them through [`Owner`].

use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::{AtomicI32, AtomicU8, AtomicUsize, Ordering};

use ferrocl_system::sync::{Condvar, Mutex};
use smallvec::SmallVec;

use crate::callback::{self, Callbacks};
use crate::stamp::Stamp;
use crate::{Code, Header, Result, Stage, Stopwatch, ensure};

/// How far a command has come. It only ever falls; a negative value is an error code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Status(pub i32);

impl Status {
    pub const SUBMITTED: Self = Self(2);
    pub const RUNNING: Self = Self(1);
    pub const COMPLETE: Self = Self(0);
    /// Of an event that could not run, because one that it waited for failed.
    pub const CANCELLED: Self = Self(Code::ExecStatusErrorForEventsInWaitList as i32);

    pub fn has_ended(self) -> bool {
        self <= Self::COMPLETE
    }

    pub fn has_failed(self) -> bool {
        self < Self::COMPLETE
    }
}

/// How an event ended, from best to worst. An event passes this on to those that it cancels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[repr(u8)]
pub(crate) enum Outcome {
    Done,
    /// The application failed a user event, or a check found a fault in a kernel that did run.
    Failed,
    /// The device could not do the work, so the application's data are not what it expects.
    Lost,
}

/// What an event belongs to: a queue, or for a user event its context.
pub(crate) trait Owner: Any + Send + Sync {
    fn callbacks(&self) -> &Callbacks;

    /// Identifies the threads that run its events. It is null if the application ends them.
    fn executor(&self) -> *const () {
        std::ptr::null()
    }

    /// Has another thread run an event that is ready.
    fn start(&self, _event: Arc<Event>) {}

    /// Hears of an event that is about to end as [`Outcome::Lost`].
    fn note_loss(&self, _event: &Event) {}

    /// Forgets an event that has ended.
    fn retire(&self, _event: &Arc<Event>) {}
}

/// What an event does once nothing blocks it. It does not panic. It may record [`Stage::Ended`]
/// before it has finished.
pub(crate) type Work = Box<dyn FnOnce(&Event) -> Result<(), (Code, Outcome)> + Send>;

/// What an event is made from.
#[derive(Default)]
pub(crate) struct Description {
    pub command_type: u32,
    pub sequence: u64,
    pub work: Option<Work>,
    /// Whether a failure that is no loss only cancels the events that name this one.
    pub fails_alone: bool,
    pub is_profiled: bool,
    pub stamp: Option<Box<Stamp>>,
}

pub(crate) type Events = SmallVec<[Arc<Event>; 2]>;

type Callback = Box<dyn FnOnce(&Arc<Event>, Status) + Send>;

pub struct Event {
    pub header: Header,
    pub command_type: u32,
    pub(crate) owner: Arc<dyn Owner>,
    /// The command's position in its queue.
    pub(crate) sequence: u64,
    /// Written under the lock of `state`.
    status: AtomicI32,
    /// The events that this one waits for, and one more until it is released.
    blockers: AtomicUsize,
    /// The worst [`Outcome`] of its blockers and, once it has run, of its own work.
    outcome: AtomicU8,
    fails_alone: bool,
    pub(crate) stopwatch: Stopwatch,
    /// Its place in the order, if it is a command of the host and the `order` check is on.
    pub(crate) stamp: Option<Box<Stamp>>,
    state: Mutex<State>,
    ended: Condvar,
}

#[derive(Default)]
struct State {
    work: Option<Work>,
    /// What waits for this event, and whether that fails with it.
    dependants: SmallVec<[(Arc<Event>, bool); 2]>,
    callbacks: Vec<(Status, Callback)>,
    has_sleepers: bool,
}

impl Event {
    /// An event that stays blocked until [`Self::unblock`] or [`Self::set_user_status`].
    pub(crate) fn new(owner: Arc<dyn Owner>, description: Description) -> Arc<Self> {
        let Description { command_type, sequence, work, fails_alone, is_profiled, stamp } =
            description;
        let event = Self {
            header: Header::default(),
            command_type,
            owner,
            sequence,
            status: AtomicI32::new(Status::SUBMITTED.0),
            blockers: AtomicUsize::new(1),
            outcome: AtomicU8::new(Outcome::Done as u8),
            fails_alone,
            stopwatch: Stopwatch::new(is_profiled),
            stamp,
            state: Mutex::new(State { work, ..State::default() }),
            ended: Condvar::new(),
        };
        event.stopwatch.record(&[Stage::Queued]);
        Arc::new(event)
    }

    pub fn status(&self) -> Status {
        Status(self.status.load(Ordering::Acquire))
    }

    pub(crate) fn outcome(&self) -> Outcome {
        [Outcome::Done, Outcome::Failed, Outcome::Lost]
            [usize::from(self.outcome.load(Ordering::Relaxed))]
    }

    fn worsen(&self, outcome: Outcome) {
        if outcome != Outcome::Done {
            self.outcome.fetch_max(outcome as u8, Ordering::Relaxed);
        }
    }

    /// When a profiled command that is now complete reached `stage`.
    pub fn time(&self, stage: Stage) -> Option<u64> {
        self.stopwatch.time(stage).filter(|_| self.status() == Status::COMPLETE)
    }

    /// Has `callback` called once the event reaches `status` or fails.
    pub fn on_status(
        self: &Arc<Self>,
        status: Status,
        callback: impl FnOnce(&Arc<Event>, Status) + Send + 'static,
    ) {
        let mut state = self.state.lock();
        let reached = self.status();
        if reached > status {
            state.callbacks.push((status, Box::new(callback)));
            return;
        }
        drop(state);
        let event = self.clone();
        callback::call_or_post(move || callback(&event, reported(status, reached)));
    }

    pub fn is_user_event(&self) -> bool {
        self.owner.executor().is_null()
    }

    /// Ends a user event, which can be done once.
    pub fn set_user_status(self: &Arc<Self>, status: Status) -> Result<()> {
        ensure!(self.is_user_event(), InvalidEvent, "event is not a user event");
        ensure!(
            status.has_ended(),
            InvalidValue,
            "execution_status ({}) is neither CL_COMPLETE nor negative",
            status.0
        );
        ensure!(self.set_once(status), InvalidOperation, "the status of event has been set before");
        self.owner.callbacks().settle();
        Ok(())
    }

    /// Takes note that the application holds no reference any more. A user event that has not been
    /// set can then never complete, so it fails, and its callbacks and dependants hear of that.
    pub fn abandon(self: &Arc<Self>) {
        if !self.status().has_ended() && self.is_user_event() {
            self.set_once(Status::CANCELLED);
        }
    }

    /// Ends a user event, and tells whether it had not ended before.
    fn set_once(self: &Arc<Self>, status: Status) -> bool {
        let is_first = self.blockers.swap(0, Ordering::AcqRel) == 1;
        if is_first {
            self.worsen(if status.has_failed() { Outcome::Failed } else { Outcome::Done });
            self.end(status).into_iter().for_each(Self::hand_off);
        }
        is_first
    }

    /// Sleeps until the event has ended.
    pub(crate) fn sleep_until_ended(&self) {
        let mut state = self.state.lock();
        while !self.status().has_ended() {
            state.has_sleepers = true;
            self.ended.wait(&mut state);
        }
    }

    /// Makes this event wait for `blocker`. If that has already ended, returns its outcome instead.
    pub(crate) fn wait_for(self: &Arc<Self>, blocker: &Event, by_name: bool) -> Option<Outcome> {
        let mut state = blocker.state.lock();
        if blocker.status().has_ended() {
            return Some(blocker.outcome());
        }
        self.blockers.fetch_add(1, Ordering::Relaxed);
        state.dependants.push((self.clone(), by_name || !blocker.fails_alone));
        None
    }

    /// Counts off one blocker that ended so, and tells whether it was the last.
    pub(crate) fn unblock(&self, outcome: Outcome) -> bool {
        self.worsen(outcome);
        self.blockers.fetch_sub(1, Ordering::AcqRel) == 1
    }

    /// Gives a ready command to the workers of its device.
    pub(crate) fn hand_off(self: Arc<Self>) {
        self.owner.clone().start(self);
    }

    /// Runs a ready command on this thread. Returns the commands that are ready because of it.
    pub(crate) fn run(self: &Arc<Self>) -> Events {
        let work = self.state.lock().work.take();
        self.run_with(|_| work.map_or(Ok(()), |work| work(self)))
    }

    /// As [`Self::run`], for an event whose owner keeps its work.
    pub(crate) fn run_with(
        self: &Arc<Self>,
        work: impl FnOnce(&Stopwatch) -> Result<(), (Code, Outcome)>,
    ) -> Events {
        let is_cancelled = self.outcome() != Outcome::Done;
        let mut state = self.state.lock();
        let has_posted = !is_cancelled && self.advance(&mut state, Status::RUNNING);
        drop(state);
        if has_posted {
            callback::call_unattended();
        }
        self.stopwatch.record(&[Stage::Started]);
        // The work is dropped here, so what it holds is free by the time a wait returns.
        let status = match (!is_cancelled).then(|| work(&self.stopwatch)) {
            None => Status::CANCELLED,
            Some(Ok(())) => Status::COMPLETE,
            Some(Err((code, outcome))) => {
                self.worsen(outcome);
                Status(code as i32)
            }
        };
        self.stopwatch.record(&[Stage::Ended, Stage::Completed]);
        self.end(status)
    }

    fn end(self: &Arc<Self>, status: Status) -> Events {
        let outcome = self.outcome();
        if outcome == Outcome::Lost {
            self.owner.note_loss(self);
        }
        let mut state = self.state.lock();
        let has_posted = self.advance(&mut state, status);
        let dependants = std::mem::take(&mut state.dependants);
        let has_sleepers = state.has_sleepers;
        drop(state);
        self.owner.retire(self);
        if has_sleepers {
            self.ended.notify_all();
        }
        if has_posted {
            callback::call_unattended();
        }
        let unblock = |(event, shares): (Arc<Self>, bool)| {
            if let Some(stamp) = &event.stamp {
                stamp.follow(self.stamp.as_deref());
            }
            let shares = shares || outcome == Outcome::Lost;
            event.unblock(if shares { outcome } else { Outcome::Done }).then_some(event)
        };
        dependants.into_iter().filter_map(unblock).collect()
    }

    /// Publishes `status`, and tells whether it had callbacks. They are posted first, so whoever
    /// sees the status can wait for them.
    fn advance(self: &Arc<Self>, state: &mut State, status: Status) -> bool {
        let before = state.callbacks.len();
        for (wanted, callback) in state.callbacks.extract_if(.., |(wanted, _)| status <= *wanted) {
            let event = self.clone();
            self.owner.callbacks().post(move || {
                // The lock is held until the status is there for the callback to query.
                drop(event.state.lock());
                callback(&event, reported(wanted, status));
            });
        }
        self.status.store(status.0, Ordering::Release);
        state.callbacks.len() != before
    }
}

/// The status that a callback is told: the one it asked for, or the error.
fn reported(wanted: Status, reached: Status) -> Status {
    if reached.has_failed() { reached } else { wanted }
}
