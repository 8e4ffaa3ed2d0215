//! A launch from the host with all that belongs to it: constructors before, and children after.
//!
//! Children are events of the same graph as the host's commands. Each has two: one for its own run,
//! and one that waits for that and for its children. They run one after another once their parent
//! has, each on all threads, and the host's command ends with the last of them.

use std::collections::VecDeque;
use std::sync::Arc;

use ferrocl_device::limits;
use ferrocl_monitor::{Footprint, Report, Tracing};
use ferrocl_support::LaunchState;
use ferrocl_system::log;
use ferrocl_system::sync::{Mutex, MutexGuard};
use rustc_hash::FxHashMap;

use super::arguments::Arguments;
use super::dispatch::Dispatch;
use super::error::LaunchError;
use super::geometry::Range;
use super::host::{BlockCall, DeviceQueue, EventHandle, Host};
use super::kernel::{Blocks, Kernel};
use super::layout::Reach;
use crate::callback::Callbacks;
use crate::event::{Description, Event, Outcome, Owner, Status};
use crate::pool::Pool;
use crate::{Code, Stage, Stopwatch};

/// Takes the bytes that the kernels of a family touch.
pub trait Footprints {
    /// As [`Tracing::is_whole`].
    fn are_whole(&self) -> bool;

    fn add(&self, kernel: &Arc<Kernel>, footprints: Vec<Footprint>);
}

impl Dispatch {
    /// Runs the kernel, records its end, and then runs the kernels that it has enqueued.
    ///
    /// # Safety
    /// The memory of the arguments is alive, and the kernel keeps within it.
    pub unsafe fn run_with_family(
        &self,
        pool: &Pool,
        report: &Report,
        stopwatch: &Stopwatch,
        trace: Option<&dyn Footprints>,
    ) -> Result<(), LaunchError> {
        // SAFETY: the caller's promise, which covers what the kernel's program does.
        let run = |launch: &Self,
                   queue: Option<&dyn DeviceQueue>,
                   stopwatch: &Stopwatch,
                   trace: Option<&dyn Footprints>| unsafe {
            let state = LaunchState::new(launch.kernel.profile().limits.printf_bytes as usize);
            let keep = |found| _ = trace.map(|trace| trace.add(&launch.kernel, found));
            let tracing = trace.map(|trace| Tracing { is_whole: trace.are_whole(), keep: &keep });
            launch.run(pool, &Host { state, queue, tracing }, report, stopwatch)
        };
        let untimed = Stopwatch::default();
        if let Some(constructors) = &self.kernel.constructors {
            let range = Range { dimensions: 1, offset: [0; 3], global: [1; 3], local: None };
            let construct = |kernel: &Arc<Kernel>| {
                run(
                    &Self::new(&mut Arguments::new(Arc::clone(kernel)), &range, 1, false)?,
                    None,
                    &untimed,
                    // Every launch waits for them, so they are ordered with all.
                    None,
                )
            };
            constructors
                .outcome
                .get_or_init(|| constructors.kernels.iter().try_for_each(construct))
                .clone()?;
        }
        let calls_host = self.kernel.traits()?.calls_host;
        let Some(blocks) = self.kernel.blocks.as_deref().filter(|_| calls_host) else {
            return run(self, None, stopwatch, trace);
        };
        let family = Family {
            blocks,
            default_queue: self.default_queue,
            threads: pool.cores().threads,
            ready: Arc::default(),
            table: Mutex::default(),
        };
        let whole = family.event(0);
        let result = run(self, Some(&Parent { family: &family, whole: &whole }), stopwatch, trace);
        stopwatch.record(&[Stage::Ended]);
        family.release(whole.clone(), Outcome::Done);
        let of_children = family.run_children(|launch, queue| {
            result.clone().and_then(|()| run(launch, Some(queue), &untimed, trace))
        });
        result.and(of_children)?;
        match whole.status() {
            Status::COMPLETE => Ok(()),
            _ => {
                Err(LaunchError::Child("it waits for an event that failed or can never end".into()))
            }
        }
    }
}

/// Owns a family's commands, and lists those that are ready.
#[derive(Default)]
struct Ready {
    events: Mutex<VecDeque<Arc<Event>>>,
    callbacks: Callbacks,
}

impl Owner for Ready {
    fn callbacks(&self) -> &Callbacks {
        &self.callbacks
    }

    fn executor(&self) -> *const () {
        std::ptr::from_ref(self).cast()
    }

    fn start(&self, event: Arc<Event>) {
        self.events.lock().push_back(event);
    }
}

/// Owns a user event, which a kernel ends.
#[derive(Default)]
struct KernelsOwn(Callbacks);

impl Owner for KernelsOwn {
    fn callbacks(&self) -> &Callbacks {
        &self.0
    }
}

/// What a `clk_event_t` names.
#[derive(Clone)]
struct Named {
    own: Arc<Event>,
    /// Ends when the command and its children have. For a user event it is the same as `own`.
    whole: Arc<Event>,
    references: u32,
}

impl Named {
    /// Writes the nanoseconds from the start to the end of the command, and to that of its children.
    ///
    /// # Safety
    /// The address is that of two words of global memory.
    unsafe fn write_durations(&self, address: usize) {
        let ends = [self.own.time(Stage::Ended), self.whole.time(Stage::Completed)];
        let start = self.own.time(Stage::Started);
        let durations = ends.map(|end| end.zip(start).map_or(0, |(end, start)| end - start));
        // SAFETY: the caller's promise.
        unsafe {
            std::ptr::with_exposed_provenance_mut::<[u64; 2]>(address).write_unaligned(durations)
        };
    }
}

struct Child {
    launch: Dispatch,
    /// Holds the copy of the block's captured values that the launch points to.
    _literal: Vec<u8>,
}

enum Action {
    /// A child, or a marker, with the event that waits for its children.
    Command(Option<Box<Child>>, Arc<Event>),
    Capture(Named, usize),
}

#[derive(Default)]
struct Table {
    last_number: u64,
    /// What the events that have not run are to do, by their sequence numbers.
    actions: FxHashMap<u64, Action>,
    named: FxHashMap<EventHandle, Named>,
}

struct Family<'a> {
    blocks: &'a Blocks,
    default_queue: usize,
    threads: usize,
    ready: Arc<Ready>,
    table: Mutex<Table>,
}

impl Family<'_> {
    fn event(&self, sequence: u64) -> Arc<Event> {
        Event::new(
            self.ready.clone(),
            Description { sequence, is_profiled: true, ..Description::default() },
        )
    }

    /// Lets a new event run once those that it waits for have ended.
    fn release(&self, event: Arc<Event>, outcome: Outcome) {
        if event.unblock(outcome) {
            self.ready.start(event);
        }
    }

    /// The table with a new number taken from it, unless the family has too many events.
    fn next_number(&self) -> Option<(MutexGuard<'_, Table>, u64)> {
        let mut table = self.table.lock();
        table.last_number += 1;
        let number = table.last_number;
        (table.actions.len() + table.named.len() < limits::MAX_DEVICE_EVENTS)
            .then_some((table, number))
    }

    /// The next event to run. With none ready, no kernel is left to set a user event, so those fail.
    fn next_ready(&self) -> Option<Arc<Event>> {
        let is_shaken = ferrocl_system::settings::get().shake.is_some();
        let take = if is_shaken { VecDeque::pop_back } else { VecDeque::pop_front };
        let next = || take(&mut self.ready.events.lock());
        next().or_else(|| {
            self.table.lock().named.drain().for_each(|(_, named)| named.own.abandon());
            next()
        })
    }

    /// Runs events until none is ready, and gives the first failure.
    fn run_children(
        &self,
        run: impl Fn(&Dispatch, &dyn DeviceQueue) -> Result<(), LaunchError>,
    ) -> Result<(), LaunchError> {
        let mut first_failure = None;
        while let Some(event) = self.next_ready() {
            let action = self.table.lock().actions.remove(&event.sequence);
            let work = |_: &Stopwatch| match action {
                Some(Action::Command(Some(child), whole)) => {
                    run(&child.launch, &Parent { family: self, whole: &whole }).map_err(|error| {
                        first_failure.get_or_insert(error);
                        (Code::OutOfResources, Outcome::Failed)
                    })
                }
                Some(Action::Capture(named, address)) => {
                    // SAFETY: the promise of whoever called `capture_times`.
                    unsafe { named.write_durations(address) };
                    Ok(())
                }
                _ => Ok(()),
            };
            event.run_with(work).into_iter().for_each(Event::hand_off);
        }
        match first_failure {
            None => Ok(()),
            Some(LaunchError::Fault) => Err(LaunchError::Fault),
            Some(error) => Err(LaunchError::Child(error.to_string().into())),
        }
    }

    /// The arguments of a block's kernel: the address of its literal, and local memory.
    fn arguments(&self, block: u64, literal: usize, local_sizes: &[u64]) -> Option<Arguments> {
        let kernel = self.blocks.get(&block)?;
        let mut arguments = Arguments::new(kernel.clone());
        arguments.set_pointer(0, literal, Reach::Shared(None));
        for position in 1..kernel.signature().arguments.len() {
            arguments.set_local(position, local_sizes.get(position - 1).copied().unwrap_or(0));
        }
        Some(arguments)
    }

    fn child(&self, call: BlockCall) -> Option<Box<Child>> {
        let align = call.literal_alignment.checked_next_power_of_two()? as usize;
        let mut literal = vec![0; call.literal.len() + align];
        let start = literal.as_ptr().align_offset(align);
        literal[start..][..call.literal.len()].copy_from_slice(call.literal);
        let address = literal[start..].as_ptr().expose_provenance();
        let mut arguments = self.arguments(call.block, address, call.local_sizes)?;
        let launch = Dispatch::new(&mut arguments, &call.range, self.threads, false);
        let launch = launch.inspect_err(|error| log!("a child kernel is refused: {error}")).ok()?;
        (!call.local_sizes.contains(&0)).then(|| Box::new(Child { launch, _literal: literal }))
    }
}

/// A running kernel of a family.
struct Parent<'a> {
    family: &'a Family<'a>,
    whole: &'a Arc<Event>,
}

impl DeviceQueue for Parent<'_> {
    fn default_queue(&self) -> usize {
        self.family.default_queue
    }

    fn enqueue(
        &self,
        call: Option<BlockCall>,
        waits: &[EventHandle],
        wants_handle: bool,
    ) -> Option<EventHandle> {
        let family = self.family;
        let child = call.map_or(Some(None), |call| family.child(call).map(Some))?;
        let (mut table, number) = family.next_number()?;
        let blockers: Vec<_> = waits.iter().map(|it| table.named.get(it)).collect::<Option<_>>()?;
        let (own, whole) = (family.event(number), family.event(0));
        let ended = blockers.iter().filter_map(|blocker| own.wait_for(&blocker.whole, true)).max();
        whole.wait_for(&own, true);
        self.whole.wait_for(&whole, true);
        family.release(whole.clone(), Outcome::Done);
        if wants_handle {
            table
                .named
                .insert(number, Named { own: own.clone(), whole: whole.clone(), references: 1 });
        }
        table.actions.insert(number, Action::Command(child, whole));
        family.release(own, ended.unwrap_or(Outcome::Done));
        Some(if wants_handle { number } else { 0 })
    }

    fn max_group_size(&self, block: u64) -> Option<u64> {
        self.family.blocks.get(&block)?.max_group_size().ok()
    }

    fn local_size(&self, block: u64, range: &Range) -> Option<[u64; 3]> {
        self.family.arguments(block, 0, &[])?.local_size(range, self.family.threads).ok()
    }

    fn create_user_event(&self) -> Option<EventHandle> {
        let (mut table, number) = self.family.next_number()?;
        let own = Event::new(Arc::new(KernelsOwn::default()), Description::default());
        table.named.insert(number, Named { whole: own.clone(), own, references: 1 });
        Some(number)
    }

    fn count(&self, event: EventHandle, change: i32) -> Option<()> {
        let mut table = self.family.table.lock();
        let named = table.named.get_mut(&event)?;
        named.references = named.references.saturating_add_signed(change);
        if named.references == 0 {
            table.named.remove(&event)?.own.abandon();
        }
        Some(())
    }

    fn set_user_event(&self, event: EventHandle, status: i32) -> Option<()> {
        self.family.table.lock().named.get(&event)?.own.set_user_status(Status(status)).ok()
    }

    unsafe fn capture_times(&self, event: EventHandle, address: usize) -> Option<()> {
        let (mut table, number) = self.family.next_number()?;
        let (named, capture) = (table.named.get(&event)?.clone(), self.family.event(number));
        if capture.wait_for(&named.whole, true).is_some() {
            // SAFETY: the caller's promise.
            unsafe { named.write_durations(address) };
        } else {
            table.actions.insert(number, Action::Capture(named, address));
            self.family.release(capture, Outcome::Done);
        }
        Some(())
    }
}
