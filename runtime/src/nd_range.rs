//! The command that runs a kernel over an ND-range.

use std::sync::Arc;

use ferrocl_compiler::Summary;
use smallvec::SmallVec;

use crate::kernel::Kernel;
use crate::launch::{Dispatch, Footprints, Range};
use crate::touch::Trace;
use crate::views::{self, Use};
use crate::{Command, Context, Device, Error, Memory, Result, Scheduler, Stopwatch, error};

/// A launch with the arguments that its kernel had when it was made.
pub struct Launch {
    launch: Dispatch,
    _objects: SmallVec<[Arc<Memory>; 6]>,
    /// Empty unless they are listed.
    uses: Vec<Use>,
    /// Whether it can reach memory that no use lists, and whether it can signal to the host there.
    reaches_further: bool,
    meets_host: bool,
    /// Where reports go, if the kernel can make any.
    context: Option<Arc<Context>>,
}

impl Launch {
    /// `is_timed` says that the application can ask how long the launch took.
    pub fn new(
        kernel: &Kernel,
        device: &Arc<Device>,
        range: &Range,
        is_timed: bool,
    ) -> Result<Self> {
        // Dropping an object can call the application, so these outlive the kernel's lock.
        let mut held = SmallVec::new();
        let mut launch = kernel.with_arguments(device, |arguments, objects| {
            for (position, object) in objects.iter().enumerate() {
                let Some(object) = object else { continue };
                held.push(object.upgrade().ok_or_else(|| {
                    error!(InvalidKernelArgs, "{} has been released", arguments.describe(position))
                })?);
            }
            arguments.check_profile()?;
            Ok(Dispatch::new(arguments, range, device.compute_units(), is_timed)?)
        })?;
        let default_queue = kernel.context().default_queues.get(device);
        launch.default_queue = default_queue.map_or(0, |queue| queue.argument());
        let context = launch.is_monitored().then(|| kernel.context().clone());
        let (mut uses, mut reaches_further, mut meets_host) = (Vec::new(), false, false);
        if views::is_listed() {
            let (summary, shared) =
                (kernel.compiled(device)?.summary()?, kernel.shared_addresses());
            uses = kernel.uses();
            reaches_further = summary.makes_pointers || !shared.is_empty();
            meets_host = can_signal(kernel.context(), summary, &shared);
        }
        Ok(Self { launch, _objects: held, uses, reaches_further, meets_host, context })
    }

    /// The local size that a launch of this range gets.
    pub fn local_size(kernel: &Kernel, device: &Arc<Device>, range: &Range) -> Result<[u64; 3]> {
        let threads = device.compute_units();
        kernel.with_arguments(device, |arguments, _| Ok(arguments.local_size(range, threads)?))
    }

    fn perform(
        &self,
        scheduler: &Scheduler,
        stopwatch: &Stopwatch,
        trace: Option<&dyn Footprints>,
    ) -> Result<()> {
        let report = |subject, text: &str| {
            if let Some(context) = &self.context {
                context.report_about(subject, text);
            }
        };
        // SAFETY: we hold the memory objects. Shared memory, and what the kernel does with any
        // memory, are the application's to answer for.
        let result =
            unsafe { self.launch.run_with_family(scheduler.pool(), &report, stopwatch, trace) };
        result.map_err(|error| {
            let name = ferrocl_system::symbols::readable(self.launch.name());
            Error::from(error).about(format_args!("kernel '{name}'"))
        })
    }
}

/// Whether a kernel could signal to the host through the shared memory at these addresses.
fn can_signal(context: &Context, summary: &Summary, addresses: &[usize]) -> bool {
    let changes_atomics = summary.plan.as_ref().is_some_and(|plan| {
        plan.foreign.atomic_writes || plan.objects.iter().any(|object| object.usage.atomic_writes)
    });
    addresses.iter().any(|&address| {
        let shared = context.shared_memory.find(address);
        (changes_atomics && shared.as_ref().is_none_or(|shared| shared.has_atomics()))
            || (summary.traits.may_wait && shared.is_none_or(|shared| shared.is_open_to_host()))
    })
}

impl Command for Launch {
    fn uses(&self, uses: &mut Vec<Use>) {
        uses.extend_from_slice(&self.uses);
    }

    fn reach(&self, uses: &mut Vec<Use>) {
        self.uses(uses);
        uses.extend(self.reaches_further.then(Use::anywhere));
    }

    fn meets_host(&self) -> bool {
        self.meets_host
    }

    fn is_brief(&self) -> bool {
        self.launch.is_tiny()
    }

    fn fails_alone(&self) -> bool {
        self.launch.is_monitored()
    }

    fn run(&self, scheduler: &Scheduler) -> Result<()> {
        self.run_with_children(scheduler, &Stopwatch::default())
    }

    fn run_with_children(&self, scheduler: &Scheduler, stopwatch: &Stopwatch) -> Result<()> {
        self.perform(scheduler, stopwatch, None)
    }

    fn run_traced(
        &self,
        scheduler: &Scheduler,
        stopwatch: &Stopwatch,
        trace: &Trace,
    ) -> Result<()> {
        self.perform(scheduler, stopwatch, Some(trace))
    }
}
