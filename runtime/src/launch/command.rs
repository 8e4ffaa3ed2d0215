//! The command that runs a kernel over an ND-range.

use std::sync::Arc;

use smallvec::SmallVec;

use crate::kernel::Kernel;
use crate::launch::Range;
use crate::launch::{Body, LaunchError, Refusal, Threads, Work};
use crate::{Code, Command, Context, Device, Error, Memory, Result, Scheduler, Tiles, error};

impl From<LaunchError> for Error {
    fn from(error: LaunchError) -> Self {
        let code = match error {
            LaunchError::Refused(Refusal::UnsetArgument, _) => Code::InvalidKernelArgs,
            LaunchError::Refused(Refusal::GlobalOffset, _) => Code::InvalidGlobalOffset,
            LaunchError::Refused(Refusal::GlobalSize, _) => Code::InvalidGlobalWorkSize,
            LaunchError::Refused(Refusal::ItemSize, _) => Code::InvalidWorkItemSize,
            LaunchError::Refused(Refusal::GroupSize, _) => Code::InvalidWorkGroupSize,
            LaunchError::Refused(Refusal::SystemMemory, _) => Code::InvalidOperation,
            _ => Code::OutOfResources,
        };
        let converted = Self::new(code, format_args!("{error}"));
        if error == LaunchError::Fault { converted.reported() } else { converted }
    }
}

/// A launch with the arguments that its kernel had when it was made.
pub struct Launch {
    launch: crate::launch::Dispatch,
    _objects: SmallVec<[Arc<Memory>; 6]>,
    /// Where reports go, if the kernel can make any.
    context: Option<Arc<Context>>,
}

impl Launch {
    pub fn new(kernel: &Kernel, device: &Arc<Device>, range: &Range) -> Result<Self> {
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
            Ok(crate::launch::Dispatch::new(arguments, range, device.compute_units())?)
        })?;
        let default_queue = kernel.context().default_queues.get(device);
        launch.default_queue = default_queue.map_or(0, |queue| queue.argument());
        let context = launch.is_monitored().then(|| kernel.context().clone());
        Ok(Self { launch, _objects: held, context })
    }

    /// The local size that a launch of this range gets.
    pub fn local_size(kernel: &Kernel, device: &Arc<Device>, range: &Range) -> Result<[u64; 3]> {
        let threads = device.compute_units();
        kernel.with_arguments(device, |arguments, _| Ok(arguments.local_size(range, threads)?))
    }
}

// SAFETY: `run_tiles` gives each thread arenas of its own, of these sizes and aligned.
unsafe impl Threads for Scheduler {
    fn run(&self, work: Work, body: &Body) -> Result<(), LaunchError> {
        let Work { count, grain, local_bytes, private_bytes } = work;
        let tiles = Tiles { count, grain, local_bytes, private_bytes };
        self.run_tiles(tiles, |arenas, range| body(arenas.local, arenas.private, range))
            .map_err(|_| LaunchError::OutOfMemory)
    }
}

impl Command for Launch {
    fn is_brief(&self) -> bool {
        self.launch.is_tiny()
    }

    fn fails_alone(&self) -> bool {
        self.launch.is_monitored()
    }

    fn run(&self, scheduler: &Scheduler) -> Result<()> {
        let report = |text: &str| self.context.iter().for_each(|context| context.report(text));
        // SAFETY: we hold the memory objects. Shared memory, and what the kernel does with any
        // memory, are the application's to answer for.
        let run = || unsafe { self.launch.run(scheduler, &report) };
        Ok(crate::process::with_stack(self.launch.stack_bytes(), run)?)
    }
}
