//! Command buffers: commands that are recorded once and enqueued as one.
//!
//! A command can only wait for earlier ones, so the order of recording satisfies every
//! synchronisation point. An enqueue takes a snapshot, which later updates leave alone.

use std::sync::{Arc, Weak};

use ferrocl_system::sync::Mutex;

use crate::kernel::Kernel;
use crate::launch::Range;
use crate::nd_range::Launch;
use crate::views::Use;
use crate::{Code, Command, Header, Queue, Result, Scheduler, ensure};

/// The most brief commands that are still brief together.
const BRIEF_COMMANDS: usize = 4;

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
    dispatches: Vec<Arc<Dispatch>>,
}

/// The recorded commands. `None` is a launch that lacks an argument.
#[derive(Clone, Default)]
pub struct Replay(Arc<Vec<Option<Arc<dyn Command>>>>);

impl Command for Replay {
    fn uses(&self, uses: &mut Vec<Use>) {
        self.0.iter().flatten().for_each(|command| command.uses(uses));
    }

    fn is_brief(&self) -> bool {
        self.0.len() <= BRIEF_COMMANDS && self.0.iter().flatten().all(|command| command.is_brief())
    }

    fn fails_alone(&self) -> bool {
        self.0.iter().flatten().any(|command| command.fails_alone())
    }

    fn run(&self, scheduler: &Scheduler) -> Result<()> {
        let mut outcome = Ok(());
        for command in self.0.iter().flatten() {
            match command.run(scheduler) {
                Err(error) if !error.is_reported() => return Err(error),
                result => outcome = outcome.and(result),
            }
        }
        outcome
    }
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
        Arc::new(Self { header: Header::default(), queue, properties, contents: Mutex::default() })
    }

    pub fn phase(&self) -> Phase {
        let contents = self.contents.lock();
        match contents.finalized {
            false => Phase::Recording,
            true if contents.replay.0.iter().any(Option::is_none) => Phase::Incomplete,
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
            std::mem::swap(&mut Arc::make_mut(&mut contents.replay.0)[dispatch.position], launch);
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
        Arc::make_mut(&mut self.replay.0).push(command);
        Ok(self.replay.0.len() - 1)
    }
}
