//! The event graph, one for all queues.
//!
//! An event owns its command and the events that depend on it, and counts the events that it still
//! waits for. It ends only after all of those have, and fails if one of them failed. No lock is
//! held while another event's is taken, and nothing here recurses.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU64, AtomicUsize, Ordering};

use ferrocl_system::sync::{Condvar, Mutex};
use smallvec::SmallVec;

use crate::callback::Callbacks;
use crate::scheduler::spin_until;
use crate::{Code, Command, Context, Error, Header, Queue, Result, callback, ensure, machine};

/// How far a command has come. It only ever falls; a negative value is an error code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Status(pub i32);

impl Status {
    pub const SUBMITTED: Self = Self(2);
    pub const RUNNING: Self = Self(1);
    pub const COMPLETE: Self = Self(0);

    pub fn has_ended(self) -> bool {
        self <= Self::COMPLETE
    }

    pub fn has_failed(self) -> bool {
        self < Self::COMPLETE
    }
}

/// A moment that profiling records.
#[derive(Clone, Copy)]
pub enum Stage {
    Queued,
    Started,
    Ended,
}

pub(crate) type Events = SmallVec<[Arc<Event>; 2]>;

type Callback = Box<dyn FnOnce(&Arc<Event>, Status) + Send>;

enum Origin {
    User(Arc<Context>, Callbacks),
    Queue(Arc<Queue>),
}

pub struct Event {
    pub header: Header,
    pub command_type: u32,
    origin: Origin,
    /// The command's place in its queue.
    pub(crate) sequence: u64,
    /// Written under the lock of `state`.
    status: AtomicI32,
    /// The events that this one waits for, and one more until it is released.
    blockers: AtomicUsize,
    blocker_failed: AtomicBool,
    fails_alone: bool,
    times: Option<[AtomicU64; 3]>,
    state: Mutex<State>,
    ended: Condvar,
}

#[derive(Default)]
struct State {
    command: Option<Box<dyn Command>>,
    /// What waits for this event, and whether that fails with it.
    dependants: SmallVec<[(Arc<Event>, bool); 2]>,
    callbacks: Vec<(Status, Callback)>,
    has_sleepers: bool,
}

impl Event {
    fn new(origin: Origin, command_type: u32) -> Self {
        Self {
            header: Header::default(),
            command_type,
            origin,
            sequence: 0,
            status: AtomicI32::new(Status::SUBMITTED.0),
            blockers: AtomicUsize::new(1),
            blocker_failed: AtomicBool::new(false),
            fails_alone: false,
            times: None,
            state: Mutex::default(),
            ended: Condvar::new(),
        }
    }

    /// An event that the application ends.
    pub fn user(context: Arc<Context>, command_type: u32) -> Arc<Self> {
        Arc::new(Self::new(Origin::User(context, Callbacks::default()), command_type))
    }

    /// The event of a command, which stays blocked until [`Self::unblock`].
    pub(crate) fn queued(
        queue: &Arc<Queue>,
        sequence: u64,
        command_type: u32,
        command: Option<Box<dyn Command>>,
    ) -> Arc<Self> {
        let mut event = Self::new(Origin::Queue(queue.clone()), command_type);
        event.sequence = sequence;
        event.fails_alone = command.as_ref().is_some_and(|command| command.fails_alone());
        event.times = queue.is_profiled().then(Default::default);
        event.state = Mutex::new(State { command, ..State::default() });
        event.record(Stage::Queued);
        Arc::new(event)
    }

    pub fn queue(&self) -> Option<&Arc<Queue>> {
        match &self.origin {
            Origin::User(..) => None,
            Origin::Queue(queue) => Some(queue),
        }
    }

    pub fn context(&self) -> &Arc<Context> {
        match &self.origin {
            Origin::User(context, _) => context,
            Origin::Queue(queue) => &queue.context,
        }
    }

    fn callbacks(&self) -> &Callbacks {
        match &self.origin {
            Origin::User(_, callbacks) => callbacks,
            Origin::Queue(queue) => &queue.callbacks,
        }
    }

    pub fn status(&self) -> Status {
        Status(self.status.load(Ordering::Acquire))
    }

    /// When a profiled command that is now complete reached `stage`.
    pub fn time(&self, stage: Stage) -> Option<u64> {
        let times = self.times.as_ref().filter(|_| self.status() == Status::COMPLETE)?;
        Some(times[stage as usize].load(Ordering::Relaxed))
    }

    fn record(&self, stage: Stage) {
        if let Some(times) = &self.times {
            times[stage as usize].store(machine::now(), Ordering::Relaxed);
        }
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

    /// Ends a user event, which can be done once.
    pub fn set_user_status(self: &Arc<Self>, status: Status) -> Result<()> {
        ensure!(self.queue().is_none(), InvalidEvent, "event is not a user event");
        ensure!(
            status.has_ended(),
            InvalidValue,
            "execution_status ({}) is neither CL_COMPLETE nor negative",
            status.0
        );
        let is_first = self.blockers.swap(0, Ordering::AcqRel) == 1;
        ensure!(is_first, InvalidOperation, "the status of event has been set before");
        self.end(status).into_iter().for_each(Self::hand_off);
        self.callbacks().settle();
        Ok(())
    }

    /// Waits for the event to end, and meanwhile runs the commands that lead up to it.
    pub fn wait(self: &Arc<Self>) -> Status {
        self.wait_running(|other| match self.queue() {
            Some(queue) if queue.is_in_order() => other.precedes(queue, self.sequence),
            _ => std::ptr::eq(other, &**self),
        })
    }

    /// Whether this is a command of `queue`, no later than the one at `sequence`.
    pub(crate) fn precedes(&self, queue: &Arc<Queue>, sequence: u64) -> bool {
        self.sequence <= sequence && self.queue().is_some_and(|own| Arc::ptr_eq(own, queue))
    }

    /// Waits, running only commands that are `needed`: any other might take arbitrarily long.
    pub(crate) fn wait_running(&self, needed: impl Fn(&Event) -> bool) -> Status {
        if !self.status().has_ended() {
            if let Some(queue) = self.queue() {
                queue.device.scheduler().work_while_waiting(needed);
            }
            if !spin_until(|| self.status().has_ended()) {
                let mut state = self.state.lock();
                while !self.status().has_ended() {
                    state.has_sleepers = true;
                    self.ended.wait(&mut state);
                }
            }
        }
        self.callbacks().settle();
        self.status()
    }

    /// Makes this event wait for `blocker`. If that has already ended, returns its status instead.
    pub(crate) fn wait_for(self: &Arc<Self>, blocker: &Event, by_name: bool) -> Option<Status> {
        let mut state = blocker.state.lock();
        let status = blocker.status();
        if status.has_ended() {
            return Some(status);
        }
        self.blockers.fetch_add(1, Ordering::Relaxed);
        state.dependants.push((self.clone(), by_name || !blocker.fails_alone));
        None
    }

    /// Counts off one blocker, and tells whether it was the last.
    pub(crate) fn unblock(&self, failed: bool) -> bool {
        if failed {
            self.blocker_failed.store(true, Ordering::Relaxed);
        }
        self.blockers.fetch_sub(1, Ordering::AcqRel) == 1
    }

    /// Gives a ready command to the workers of its device.
    pub(crate) fn hand_off(self: Arc<Self>) {
        if let Some(queue) = self.queue().cloned() {
            queue.device.scheduler().start_now(self);
        }
    }

    /// Runs a ready command on this thread. Returns the commands that are ready because of it.
    pub(crate) fn run(self: &Arc<Self>) -> Events {
        let failed = self.blocker_failed.load(Ordering::Relaxed);
        let mut state = self.state.lock();
        let command = state.command.take();
        if !failed {
            self.advance(&mut state, Status::RUNNING);
        }
        drop(state);
        self.record(Stage::Started);
        // The command is dropped in here, so what it holds is free by the time a wait returns.
        let outcome = catch_unwind(AssertUnwindSafe(move || match (command, self.queue()) {
            _ if failed => Err(Code::ExecStatusErrorForEventsInWaitList),
            (Some(command), Some(queue)) => command.run(queue.device.scheduler()).map_err(logged),
            _ => Ok(()),
        }));
        self.record(Stage::Ended);
        match outcome.unwrap_or(Err(Code::OutOfResources)) {
            Ok(()) => self.end(Status::COMPLETE),
            Err(code) => self.end(Status(code as i32)),
        }
    }

    fn end(self: &Arc<Self>, status: Status) -> Events {
        let mut state = self.state.lock();
        self.advance(&mut state, status);
        let dependants = std::mem::take(&mut state.dependants);
        let has_sleepers = state.has_sleepers;
        drop(state);
        if let Some(queue) = self.queue() {
            queue.retire(self);
        }
        if has_sleepers {
            self.ended.notify_all();
        }
        let unblock = |(event, shares): (Arc<Self>, bool)| {
            event.unblock(shares && status.has_failed()).then_some(event)
        };
        dependants.into_iter().filter_map(unblock).collect()
    }

    /// Publishes `status`. Its callbacks are posted first, so whoever sees it can wait for them.
    fn advance(self: &Arc<Self>, state: &mut State, status: Status) {
        for (wanted, callback) in state.callbacks.extract_if(.., |(wanted, _)| status <= *wanted) {
            let event = self.clone();
            self.callbacks().post(move || {
                // The lock is held until the status is there for the callback to query.
                drop(event.state.lock());
                callback(&event, reported(wanted, status));
            });
        }
        self.status.store(status.0, Ordering::Release);
    }
}

/// The code of a command that failed, which is all that its event keeps.
fn logged(error: Error) -> Code {
    if let Some(reason) = error.reason() {
        ferrocl_system::log!("a command fails with {}: {}", error.code, reason.text);
    }
    error.code
}

/// The status that a callback is told: the one it asked for, or the error.
fn reported(wanted: Status, reached: Status) -> Status {
    if reached.has_failed() { reached } else { wanted }
}

impl Drop for Event {
    /// A user event that is released without being set can never complete, so what waits for it fails.
    fn drop(&mut self) {
        let state = self.state.get_mut();
        for (dependant, _) in state.dependants.drain(..) {
            if dependant.unblock(true) {
                dependant.hand_off();
            }
        }
    }
}
