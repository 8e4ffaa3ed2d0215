//! Command buffers: commands that are recorded once and enqueued as one.
//!
//! An enqueue takes a snapshot, which later updates leave alone.

use std::sync::{Arc, Weak};

use ferrocl_system::sync::Mutex;

use crate::kernel::Kernel;
use crate::launch::Range;
use crate::nd_range::Launch;
use crate::replay::{Replay, Step};
use crate::{Code, Command, Header, Queue, Result, ensure};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Recording,
    /// Recording has ended, but a launch still lacks an argument.
    Incomplete,
    Executable,
}

pub struct CommandBuffer {
    pub header: Header,
    pub queue: Arc<Queue>,
    /// The properties as the application gave them.
    pub properties: Vec<u64>,
    contents: Mutex<Contents>,
}

#[derive(Default)]
struct Contents {
    finalized: bool,
    replay: Replay,
    /// Whether each command waits for all earlier ones, and else the last that all later ones wait for.
    is_in_order: bool,
    last_barrier: Option<usize>,
    dispatches: Vec<Arc<Dispatch>>,
}

/// The parts of a recorded launch that can be updated.
#[derive(Clone)]
pub struct Configuration {
    /// A copy of the kernel that holds the launch's arguments.
    pub arguments: Arc<Kernel>,
    pub range: Range,
}

impl Configuration {
    pub fn of(kernel: &Kernel, range: Range) -> Result<Self> {
        Ok(Self { arguments: kernel.duplicate()?, range })
    }

    fn launch(&self, queue: &Queue, may_lack_arguments: bool) -> Result<Option<Arc<dyn Command>>> {
        match Launch::new(&self.arguments, &queue.device, &self.range, false) {
            Ok(launch) => Ok(Some(Arc::new(launch))),
            Err(error) if error.code == Code::InvalidKernelArgs && may_lack_arguments => Ok(None),
            Err(error) => Err(error),
        }
    }
}

/// A recorded launch. It lives as long as its command buffer.
pub struct Dispatch {
    pub header: Header,
    pub buffer: Weak<CommandBuffer>,
    /// Its place among the buffer's commands.
    pub position: usize,
    pub kernel: Arc<Kernel>,
    /// The properties as the application gave them.
    pub properties: Vec<u64>,
    configuration: Mutex<Configuration>,
}

impl Dispatch {
    pub fn configuration(&self) -> Configuration {
        self.configuration.lock().clone()
    }
}

impl CommandBuffer {
    pub fn new(queue: Arc<Queue>, properties: Vec<u64>) -> Arc<Self> {
        let contents = Contents { is_in_order: queue.is_in_order(), ..Contents::default() }.into();
        Arc::new(Self { header: Header::default(), queue, properties, contents })
    }

    pub fn phase(&self) -> Phase {
        let contents = self.contents.lock();
        match contents.finalized {
            false => Phase::Recording,
            true if contents.replay.0.iter().any(|step| step.command.is_none()) => {
                Phase::Incomplete
            }
            true => Phase::Executable,
        }
    }

    /// The number of commands so far.
    pub fn recorded(&self) -> usize {
        self.contents.lock().replay.0.len()
    }

    /// Appends a command, and gives its position.
    pub fn record(&self, command: impl Command) -> Result<usize> {
        self.contents.lock().push(Some(Arc::new(command)))
    }

    /// Appends a launch with the arguments that `kernel` has now.
    pub fn record_launch(
        self: &Arc<Self>,
        kernel: Arc<Kernel>,
        range: Range,
        properties: Vec<u64>,
        may_lack_arguments: bool,
    ) -> Result<Arc<Dispatch>> {
        let configuration = Configuration::of(&kernel, range)?;
        let launch = configuration.launch(&self.queue, may_lack_arguments)?;
        let mut contents = self.contents.lock();
        let dispatch = Arc::new(Dispatch {
            header: Header::default(),
            buffer: Arc::downgrade(self),
            position: contents.push(launch)?,
            kernel,
            properties,
            configuration: Mutex::new(configuration),
        });
        contents.dispatches.push(dispatch.clone());
        Ok(dispatch)
    }

    /// Has the command at a position wait for those at earlier ones. A barrier that names none
    /// waits for all.
    pub fn order(&self, position: usize, awaited: Vec<usize>, is_barrier: bool) {
        let mut contents = self.contents.lock();
        if is_barrier {
            contents.last_barrier = Some(position);
        }
        match &mut Arc::make_mut(&mut contents.replay.0)[position].earlier {
            earlier if is_barrier && awaited.is_empty() => *earlier = None,
            Some(earlier) => {
                earlier.extend(awaited);
                earlier.sort_unstable();
            }
            None => {}
        }
    }

    pub fn finalize(&self) -> Result<()> {
        let was_finalized = std::mem::replace(&mut self.contents.lock().finalized, true);
        ensure!(!was_finalized, InvalidOperation, "command_buffer is finalized already");
        Ok(())
    }

    /// Gives launches of this buffer new configurations: all of them, or on an error none.
    pub fn update(&self, updates: Vec<(Arc<Dispatch>, Configuration)>) -> Result<()> {
        let launches =
            updates.iter().map(|(_, configuration)| configuration.launch(&self.queue, true));
        let mut launches = launches.collect::<Result<Vec<_>>>()?;
        // The old launches end up in `launches`, and free what they hold outside the lock.
        let mut contents = self.contents.lock();
        for ((dispatch, configuration), launch) in updates.into_iter().zip(&mut launches) {
            std::mem::swap(
                &mut Arc::make_mut(&mut contents.replay.0)[dispatch.position].command,
                launch,
            );
            *dispatch.configuration.lock() = configuration;
        }
        Ok(())
    }

    /// The command that runs the buffer as it is now.
    pub fn replay(&self) -> Result<Replay> {
        let phase = self.phase();
        ensure!(phase != Phase::Recording, InvalidOperation, "command_buffer is not finalized");
        ensure!(
            phase == Phase::Executable,
            InvalidOperation,
            "a launch in command_buffer lacks an argument"
        );
        Ok(self.contents.lock().replay.clone())
    }
}

impl Contents {
    fn push(&mut self, command: Option<Arc<dyn Command>>) -> Result<usize> {
        ensure!(!self.finalized, InvalidOperation, "command_buffer is finalized");
        let earlier = (!self.is_in_order).then(|| Vec::from_iter(self.last_barrier));
        Arc::make_mut(&mut self.replay.0).push(Step { command, earlier });
        Ok(self.replay.0.len() - 1)
    }
}
