//! Command queues, which turn their order into edges of the event graph.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use ferrocl_system::sync::Mutex;

use crate::callback::Callbacks;
use crate::event::Events;
use crate::{Context, Device, Event, Header, Result, Scheduler, Status};

/// Work for a device. It owns whatever it needs, and a command buffer may run it many times.
pub trait Command: Send + Sync + 'static {
    /// Whether the command is sure to take no more than some microseconds.
    ///
    /// If so, and nothing blocks it, the enqueue runs it on the spot. Any other command is left for
    /// the thread that waits for it, and goes to a worker at a flush or after a moment.
    fn is_brief(&self) -> bool {
        false
    }

    /// Whether a failure only cancels the commands that name this one in their wait lists. A
    /// kernel that a check has failed did run, and a program goes on as it would without checks.
    fn fails_alone(&self) -> bool {
        false
    }

    fn run(&self, scheduler: &Scheduler) -> Result<()>;
}

impl<F: Fn(&Scheduler) -> Result<()> + Send + Sync + 'static> Command for F {
    fn run(&self, scheduler: &Scheduler) -> Result<()> {
        self(scheduler)
    }
}

/// A command that may turn out to have nothing to do.
impl<C: Command> Command for Option<C> {
    fn is_brief(&self) -> bool {
        self.as_ref().is_none_or(C::is_brief)
    }

    fn fails_alone(&self) -> bool {
        self.as_ref().is_some_and(C::fails_alone)
    }

    fn run(&self, scheduler: &Scheduler) -> Result<()> {
        self.as_ref().map_or(Ok(()), |command| command.run(scheduler))
    }
}

/// How a command is ordered in an out-of-order queue. In an in-order queue both always hold.
#[derive(Clone, Copy, Default)]
pub struct Order {
    pub after_earlier: bool,
    pub before_later: bool,
}

/// A command on its way into a queue.
#[derive(Default)]
pub struct Request<'a> {
    pub command_type: u32,
    /// `None` for a command that only orders others.
    pub command: Option<Box<dyn Command>>,
    pub wait_list: &'a [Arc<Event>],
    pub order: Order,
    /// Whether the caller is going to wait for the command, and so may as well run it.
    pub blocking: bool,
}

pub struct Queue {
    pub header: Header,
    pub context: Arc<Context>,
    pub device: Arc<Device>,
    /// The properties as the application gave them.
    pub properties: Vec<u64>,
    /// The size of a queue on the device, which the host cannot enqueue to.
    pub device_size: OnceLock<u32>,
    in_order: AtomicBool,
    profiled: AtomicBool,
    pending: Mutex<Pending>,
    pub(crate) callbacks: Callbacks,
}

/// Commands that have not ended. Every such command is here, or one that is here waits for it.
#[derive(Default)]
struct Pending {
    last_sequence: u64,
    /// The latest command that waits for all earlier ones.
    last_join: Option<Arc<Event>>,
    /// The commands after that one, by sequence number.
    since_join: BTreeMap<u64, Arc<Event>>,
    /// The latest command that all later ones wait for.
    last_barrier: Option<Arc<Event>>,
}

impl Queue {
    /// An in-order queue without profiling.
    pub fn new(context: Arc<Context>, device: Arc<Device>, properties: Vec<u64>) -> Arc<Self> {
        let (header, device_size, profiled, pending, callbacks) = Default::default();
        let in_order = AtomicBool::new(true);
        let queue = Arc::new(Self {
            header,
            context,
            device,
            properties,
            device_size,
            in_order,
            profiled,
            pending,
            callbacks,
        });
        queue.context.add_queue(&queue);
        queue
    }

    pub fn is_in_order(&self) -> bool {
        self.in_order.load(Ordering::Relaxed)
    }

    pub fn is_profiled(&self) -> bool {
        self.profiled.load(Ordering::Relaxed)
    }

    /// Sets how the commands that follow are run.
    pub fn configure(&self, in_order: bool, profiled: bool) {
        self.in_order.store(in_order, Ordering::Relaxed);
        self.profiled.store(profiled, Ordering::Relaxed);
    }

    /// Runs a brief command with no event and no allocation, unless it would have to wait.
    pub fn run_if_idle(&self, command: &impl Command) -> Option<Result<()>> {
        let scheduler = self.device.scheduler();
        if !command.is_brief() || !scheduler.admits_caller() {
            return None;
        }
        // With no event for them to wait for, it is the lock that holds later commands back.
        let pending = self.pending.lock();
        let is_idle = pending.last_join.is_none() && pending.since_join.is_empty();
        is_idle.then(|| command.run(scheduler))
    }

    pub fn enqueue(self: &Arc<Self>, request: Request) -> Arc<Event> {
        let Request { command_type, command, wait_list, order, blocking } = request;
        let run_here = blocking || command.as_ref().is_none_or(|command| command.is_brief());
        let in_order = self.is_in_order();

        let mut pending = self.pending.lock();
        pending.last_sequence += 1;
        let event = Event::queued(self, pending.last_sequence, command_type, command);
        let mut earlier = Events::new();
        if in_order || order.after_earlier {
            earlier.extend(pending.last_join.replace(event.clone()));
            if !pending.since_join.is_empty() {
                earlier.extend(std::mem::take(&mut pending.since_join).into_values());
            }
        } else {
            earlier.extend(pending.last_barrier.clone());
            pending.since_join.insert(event.sequence, event.clone());
        }
        // Dropping an event can call the application, so the replaced one outlives the lock.
        let replaced =
            (in_order || order.before_later).then(|| pending.last_barrier.replace(event.clone()));
        drop(pending);
        drop(replaced);

        // A failure that is already past is passed on only by name, which keeps the queue usable.
        earlier.iter().for_each(|blocker| _ = event.wait_for(blocker, false));
        let ended = wait_list.iter().filter_map(|blocker| event.wait_for(blocker, true));
        if event.unblock(ended.min().is_some_and(Status::has_failed)) {
            let scheduler = self.device.scheduler();
            if run_here && scheduler.admits_caller() {
                event.run().into_iter().for_each(Event::hand_off);
            } else {
                scheduler.start_soon(event.clone());
            }
        }
        event
    }

    /// Forgets a command that has ended.
    pub(crate) fn retire(&self, event: &Arc<Event>) {
        let mut pending = self.pending.lock();
        pending.last_join.take_if(|join| Arc::ptr_eq(join, event));
        pending.last_barrier.take_if(|barrier| Arc::ptr_eq(barrier, event));
        pending.since_join.remove(&event.sequence);
    }

    /// Starts the commands that are ready.
    pub fn flush(&self) {
        self.device.scheduler().flush();
    }

    /// Waits for all commands enqueued so far, and works on them meanwhile.
    pub fn finish(self: &Arc<Self>) {
        let pending = self.pending.lock();
        let last = pending.last_sequence;
        let events: Events =
            pending.last_join.iter().chain(pending.since_join.values()).cloned().collect();
        drop(pending);
        for event in &events {
            event.wait_running(|other| other.precedes(self, last));
        }
        self.callbacks.settle();
    }
}
