//! The command that runs a kernel over an ND-range.

use std::sync::Arc;

use smallvec::SmallVec;

use crate::kernel::Kernel;
use crate::launch::{Dispatch, Range};
use crate::views::{self, Use};
use crate::{Command, Context, Device, Error, Memory, Result, Scheduler, Stopwatch, error};

/// A launch with the arguments that its kernel had when it was made.
pub struct Launch {
    launch: Dispatch,
    _objects: SmallVec<[Arc<Memory>; 6]>,
    /// Empty unless they are followed.
    uses: Vec<Use>,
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
        let uses = if views::is_followed() { kernel.uses() } else { Vec::new() };
        Ok(Self { launch, _objects: held, uses, context })
    }

    /// The local size that a launch of this range gets.
    pub fn local_size(kernel: &Kernel, device: &Arc<Device>, range: &Range) -> Result<[u64; 3]> {
        let threads = device.compute_units();
        kernel.with_arguments(device, |arguments, _| Ok(arguments.local_size(range, threads)?))
    }
}

impl Command for Launch {
    fn uses(&self, uses: &mut Vec<Use>) {
        uses.extend_from_slice(&self.uses);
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
        let report = |subject, text: &str| {
            if let Some(context) = &self.context {
                context.report_about(subject, text);
            }
        };
        // SAFETY: we hold the memory objects. Shared memory, and what the kernel does with any
        // memory, are the application's to answer for.
        let result = unsafe { self.launch.run_with_family(scheduler.pool(), &report, stopwatch) };
        result.map_err(|error| {
            let name = ferrocl_system::symbols::readable(self.launch.name());
            Error::from(error).about(format_args!("kernel '{name}'"))
        })
    }
}
