//! Command queues, which turn their order into edges of the event graph.
//!
//! A command is *lost* if the device cannot run it after its enqueue has succeeded, or if it is
//! cancelled because of such a command. The application may never look at the event, so the queue
//! remembers the loss, and its next `clFinish` or blocking command fails.

use std::any::Any;
use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use ferrocl_system::settings;
use ferrocl_system::sync::Mutex;

use crate::callback::Callbacks;
use crate::event::{Description, Events, Outcome, Owner, Work};
use crate::order::{self, QueueClocks};
use crate::queue_list::ListedQueue;
use crate::scheduler::{late, spin_until};
use crate::views::Use;
use crate::{Command, Context, Device, Error, Event, Header, Result, error};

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
    /// What reports call the command.
    pub function: &'static str,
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
    /// Whether the `order` check is on, and whether commands are shaken.
    is_checked: bool,
    is_shaken: bool,
    pending: Mutex<Pending>,
    callbacks: Callbacks,
    /// A lost command that no `clFinish` or blocking command has failed for.
    untold_loss: FirstLoss,
    /// A lost command that no wait for an event has failed for either.
    unnoticed_loss: FirstLoss,
}

/// The sequence number of the earliest of some lost commands, or 0 if there is none.
#[derive(Default)]
struct FirstLoss(AtomicU64);

impl FirstLoss {
    fn note(&self, sequence: u64) {
        let is_earlier = |first| (first == 0 || sequence < first).then_some(sequence);
        _ = self.0.fetch_update(Ordering::Relaxed, Ordering::Relaxed, is_earlier);
    }

    /// Fails, once, if a command up to `sequence` was lost.
    fn tell(&self, sequence: u64) -> Result<()> {
        let is_due = |first| (1..=sequence).contains(&first).then_some(0);
        match self.0.fetch_update(Ordering::Relaxed, Ordering::Relaxed, is_due) {
            Ok(_) => {
                Err(error!(OutOfResources, "an earlier command of the queue failed").blameless())
            }
            Err(_) => Ok(()),
        }
    }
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
    /// The same for the `order` check, to which commands that have ended matter too.
    clocks: QueueClocks,
}

impl Queue {
    /// An in-order queue without profiling.
    pub fn new(context: Arc<Context>, device: Arc<Device>, properties: Vec<u64>) -> Arc<Self> {
        let (header, device_size, profiled, pending, callbacks) = Default::default();
        let (untold_loss, unnoticed_loss) = Default::default();
        let in_order = AtomicBool::new(true);
        let queue = Arc::new(Self {
            header,
            context,
            device,
            properties,
            device_size,
            in_order,
            profiled,
            is_checked: settings::get().checks.order,
            is_shaken: settings::get().shake.is_some(),
            pending,
            callbacks,
            untold_loss,
            unnoticed_loss,
        });
        queue.context.queues.add(Arc::<Self>::downgrade(&queue));
        queue
    }

    /// The context's default queue on `device`.
    pub fn default_on(context: &Context, device: &Arc<Device>) -> Option<Arc<Self>> {
        (context.default_queues.get(device)? as Arc<dyn Any + Send + Sync>).downcast().ok()
    }

    pub fn make_default(self: &Arc<Self>) {
        self.context.default_queues.set(&self.device, Arc::<Self>::downgrade(self));
    }

    /// The bits of the `queue_t` that kernels see.
    pub fn argument(&self) -> usize {
        (self as &dyn ListedQueue).argument()
    }

    fn address(&self) -> usize {
        std::ptr::from_ref(self).addr()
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
        if !command.is_brief() || self.is_checked || self.is_shaken || !scheduler.admits_caller() {
            return None;
        }
        // With no event for them to wait for, it is the lock that holds later commands back.
        let pending = self.pending.lock();
        let is_idle = pending.last_join.is_none() && pending.since_join.is_empty();
        let result = is_idle.then(|| command.run(scheduler));
        drop(pending);
        Some(result?.map_err(|error| self.report(error)))
    }

    /// Tells the context's callback and standard error why a command failed, unless a check has.
    #[cold]
    fn report(&self, error: Error) -> Error {
        if !error.is_reported() {
            let reason = error.reason().map(|reason| format!(": {}", reason.text));
            self.context.report(&format!(
                "command-failed: {}{}",
                error.code,
                reason.unwrap_or_default()
            ));
        }
        error.blameless()
    }

    pub fn enqueue(self: &Arc<Self>, request: Request, command: impl Command) -> Arc<Event> {
        let (queue, is_brief, fails_alone) =
            (self.clone(), command.is_brief(), command.fails_alone());
        let mut uses = Vec::new();
        if self.is_checked || self.is_shaken {
            command.reach(&mut uses);
        }
        let work = move |event: &Event| {
            let queue = &queue;
            let result = catch_unwind(AssertUnwindSafe(move || queue.perform(event, &command)));
            let result = result.unwrap_or_else(|_| {
                Err(error!(OutOfResources, "a fault in Ferrocl itself; FERROCL_LOG=1 shows where"))
            });
            result.map_err(|error| queue.report(error)).map_err(|error| {
                (error.code, if error.is_reported() { Outcome::Failed } else { Outcome::Lost })
            })
        };
        self.add(request, Some(Box::new(work)), &uses, is_brief, fails_alone)
    }

    fn perform(&self, event: &Event, command: &impl Command) -> Result<()> {
        let (scheduler, stopwatch) = (self.device.scheduler(), &event.stopwatch);
        let Some(stamp) = &event.stamp else {
            return command.run_with_children(scheduler, stopwatch);
        };
        let has_rivals = !self.is_in_order() || self.context.queues.has_had_several();
        order::run(stamp, &self.context, has_rivals, command, scheduler, stopwatch)
    }

    /// Enqueues a command that only orders others.
    pub fn enqueue_empty(self: &Arc<Self>, request: Request) -> Arc<Event> {
        self.add(request, None, &[], true, false)
    }

    fn add(
        self: &Arc<Self>,
        request: Request,
        work: Option<Work>,
        uses: &[Use],
        is_brief: bool,
        fails_alone: bool,
    ) -> Arc<Event> {
        let Request { command_type, function, wait_list, order, blocking } = request;
        let (in_order, is_profiled) = (self.is_in_order(), self.is_profiled());

        let mut pending = self.pending.lock();
        pending.last_sequence += 1;
        let sequence = pending.last_sequence;
        let stamp = self.is_checked.then(|| {
            let in_queue = [order.after_earlier, order.before_later].map(|it| it || in_order);
            let awaited = wait_list.iter().filter_map(|event| event.stamp.as_deref());
            order::stamp(
                (function, self.address(), blocking),
                &mut pending.clocks,
                in_queue,
                awaited,
            )
        });
        let description =
            Description { command_type, sequence, work, fails_alone, is_profiled, stamp };
        let event = Event::new(self.clone(), description);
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
        if self.is_shaken {
            late::hold(&event, earlier.iter().chain(wait_list), uses);
        }
        drop(pending);
        drop(replaced);

        crate::unfinished::note(&event, earlier.iter().chain(wait_list));
        // A failure that is already past is passed on only by name, which keeps the queue usable.
        earlier.iter().for_each(|blocker| _ = event.wait_for(blocker, false));
        let ended = wait_list.iter().filter_map(|blocker| event.wait_for(blocker, true));
        let outcome = ended.max().unwrap_or(Outcome::Done);
        if let Some(stamp) = &event.stamp {
            order::submit(stamp, &self.context, uses);
        }
        if event.unblock(outcome) && !late::keeps(&event) {
            let scheduler = self.device.scheduler();
            if (blocking || is_brief) && scheduler.admits_caller() {
                event.run().into_iter().for_each(Event::hand_off);
            } else {
                scheduler.start_soon(event.clone());
            }
        }
        event
    }

    /// Starts the commands that are ready.
    pub fn flush(&self) {
        late::flush(self.address());
        self.device.scheduler().flush();
    }

    /// Waits for all commands enqueued so far, and fails if one of them was lost.
    pub fn finish(&self) -> Result<()> {
        self.drain();
        self.check_losses()
    }

    /// Fails if a command has been lost since the last call. Every blocking command ends with this.
    #[inline]
    pub fn check_losses(&self) -> Result<()> {
        self.untold_loss.tell(u64::MAX).inspect_err(|_| _ = self.unnoticed_loss.tell(u64::MAX))
    }

    /// Waits for one of its events. Fails if that completed after a loss that nobody has noticed.
    pub(crate) fn wait_for(&self, event: &Event) -> Result<()> {
        let in_order = self.is_in_order();
        late::want([event]);
        self.work_until(event, |other| match in_order {
            true => self.has_up_to(event.sequence, other),
            false => std::ptr::eq(other, event),
        });
        match event.outcome() {
            Outcome::Done if in_order => return self.unnoticed_loss.tell(event.sequence),
            Outcome::Lost => _ = self.unnoticed_loss.tell(event.sequence),
            _ => {}
        }
        Ok(())
    }

    /// Whether `event` is a command of this queue, no later than the one at `sequence`.
    fn has_up_to(&self, sequence: u64, event: &Event) -> bool {
        event.sequence <= sequence && std::ptr::addr_eq(Arc::as_ptr(&event.owner), self)
    }

    /// Waits, running only commands that are `needed`: any other might take arbitrarily long.
    fn work_until(&self, event: &Event, needed: impl Fn(&Event) -> bool) {
        if !event.status().has_ended() {
            self.device.scheduler().work_while_waiting(needed);
            if !spin_until(|| event.status().has_ended()) {
                event.sleep_until_ended();
            }
        }
        self.callbacks.settle();
    }
}

impl Owner for Queue {
    fn callbacks(&self) -> &Callbacks {
        &self.callbacks
    }

    fn executor(&self) -> *const () {
        Arc::as_ptr(self.device.scheduler()).cast()
    }

    fn start(&self, event: Arc<Event>) {
        if !late::keeps(&event) {
            self.device.scheduler().start_now(event);
        }
    }

    fn note_loss(&self, event: &Event) {
        self.untold_loss.note(event.sequence);
        self.unnoticed_loss.note(event.sequence);
    }

    fn retire(&self, event: &Arc<Event>) {
        if let Some(stamp) = &event.stamp {
            order::end(stamp, event.status().has_failed());
        }
        let mut pending = self.pending.lock();
        pending.last_join.take_if(|join| Arc::ptr_eq(join, event));
        pending.last_barrier.take_if(|barrier| Arc::ptr_eq(barrier, event));
        pending.since_join.remove(&event.sequence);
    }
}

impl ListedQueue for Queue {
    fn drain(&self) {
        let pending = self.pending.lock();
        let last = pending.last_sequence;
        let events: Events =
            pending.last_join.iter().chain(pending.since_join.values()).cloned().collect();
        let commands = self.is_checked.then(|| pending.clocks.all.clone());
        drop(pending);
        late::want(events.iter().map(Arc::as_ref));
        for event in &events {
            self.work_until(event, |other| self.has_up_to(last, other));
        }
        if let Some(commands) = commands {
            order::learn(commands.entries());
        }
        self.callbacks.settle();
    }

    fn is_on_device(&self) -> bool {
        self.device_size.get().is_some()
    }
}
