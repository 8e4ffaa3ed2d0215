//! A child process that runs kernels on one tier, so that a crash or a hang is only a verdict.

use std::io::{self, Read, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use anyhow::{Context, Result};
use ferrocl_client::{Device, Program, Queue};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_bytes::ByteBuf;

use crate::source::BUILD_OPTIONS;

/// How long a program may take before it counts as hung.
const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Serialize, Deserialize)]
pub enum Argument {
    Input(ByteBuf),
    Output(ByteBuf),
    Local(usize),
    Value(ByteBuf),
}

#[derive(Serialize, Deserialize)]
pub struct Launch {
    pub name: String,
    pub source: String,
    pub arguments: Vec<Argument>,
    pub offset: Vec<usize>,
    pub global: Vec<usize>,
    pub local: Vec<usize>,
}

/// For each launch of a program its output buffers, or what stopped the program.
pub type Answer = Result<Vec<Vec<ByteBuf>>, String>;

fn send(to: &mut impl Write, message: &impl Serialize) -> Result<()> {
    let bytes = postcard::to_stdvec(message)?;
    to.write_all(&bytes.len().to_le_bytes())?;
    to.write_all(&bytes)?;
    Ok(to.flush()?)
}

fn receive<T: DeserializeOwned>(from: &mut impl Read) -> Result<T> {
    let mut length = [0; size_of::<usize>()];
    from.read_exact(&mut length)?;
    let mut bytes = Vec::new();
    from.take(u64::from_le_bytes(length)).read_to_end(&mut bytes)?;
    Ok(postcard::from_bytes(&bytes)?)
}

/// The child's side: answers programs until its input ends.
pub fn serve() -> Result<()> {
    let queue = Device::first()?.queue()?;
    while let Ok(launches) = receive::<Vec<Launch>>(&mut io::stdin()) {
        let source: Vec<_> = launches.iter().map(|launch| &*launch.source).collect();
        let outputs = queue.program(&source.join("\n"), BUILD_OPTIONS).and_then(|program| {
            launches.iter().map(|launch| run(&queue, &program, launch)).collect()
        });
        let answer: Answer = outputs.map_err(|error| error.to_string());
        send(&mut io::stdout(), &answer)?;
    }
    Ok(())
}

fn run(queue: &Queue, program: &Program, launch: &Launch) -> Result<Vec<ByteBuf>> {
    let kernel = program.kernel(&launch.name)?;
    let mut buffers = Vec::new();
    for (index, argument) in (0..).zip(&launch.arguments) {
        match argument {
            Argument::Input(bytes) | Argument::Output(bytes) => {
                let buffer = queue.memory(bytes.len(), None)?;
                queue.write(&buffer, bytes)?;
                kernel.set_memory(index, &buffer)?;
                buffers.push((buffer, matches!(argument, Argument::Output(_))));
            }
            Argument::Local(size) => kernel.set_local(index, *size)?,
            Argument::Value(bytes) => kernel.set_scalar(index, bytes)?,
        }
    }
    kernel.enqueue_at(&launch.offset, &launch.global, &launch.local)?;
    let outputs = buffers.iter().filter(|(_, is_output)| *is_output);
    let outputs = outputs.map(|(buffer, _)| Ok(queue.read(buffer)?.into())).collect();
    buffers.into_iter().try_for_each(|(buffer, _)| queue.release(buffer))?;
    outputs
}

/// The parent's side.
pub struct Worker {
    child: Child,
    answers: Receiver<Answer>,
}

impl Worker {
    pub fn start(command: &mut Command) -> Result<Self> {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let mut output = child.stdout.take().context("the worker has no output")?;
        let (sender, answers) = mpsc::channel();
        std::thread::spawn(
            move || while receive(&mut output).is_ok_and(|a| sender.send(a).is_ok()) {},
        );
        Ok(Self { child, answers })
    }

    /// After an error the worker may be gone.
    pub fn ask(&mut self, launches: &[Launch]) -> Result<Answer> {
        // A worker that takes no input has ended, which the wait for its answer reports.
        let _ = send(self.child.stdin.as_mut().context("the worker has no input")?, &launches);
        Ok(match self.answers.recv_timeout(PATIENCE) {
            Ok(answer) => answer,
            Err(RecvTimeoutError::Timeout) => Err("the program hangs".into()),
            Err(RecvTimeoutError::Disconnected) => {
                Err(format!("ended with {}", self.child.wait()?))
            }
        })
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
