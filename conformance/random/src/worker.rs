//! A child process that runs kernels on one tier, so that a crash or a hang is only a verdict.

use std::io::{self, Read, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use anyhow::{Context, Result};
use ferrocl_client::{Device, Program, Queue};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_bytes::ByteBuf;

#[derive(Serialize, Deserialize)]
pub enum Argument {
    /// A buffer, or an image with its format and size.
    Memory {
        bytes: ByteBuf,
        image: Option<([u32; 2], Vec<usize>)>,
        is_output: bool,
    },
    Sampler {
        is_normalised: bool,
        addressing: u32,
        filter: u32,
    },
    Local(usize),
    Value(ByteBuf),
}

#[derive(Serialize, Deserialize)]
pub struct Launch {
    pub name: String,
    pub arguments: Vec<Argument>,
    pub offset: Vec<usize>,
    pub global: Vec<usize>,
    pub local: Vec<usize>,
}

#[derive(Serialize, Deserialize)]
pub enum Code {
    Source { text: String, options: String },
    Spirv(ByteBuf),
}

/// A program, and a launch of each of its kernels.
#[derive(Serialize, Deserialize)]
pub struct Request {
    pub code: Code,
    pub launches: Vec<Launch>,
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
    while let Ok(Request { code, launches }) = receive(&mut io::stdin()) {
        let program = match code {
            Code::Source { text, options } => queue.program(&text, &options),
            Code::Spirv(module) => queue.spirv_program(&module, ""),
        };
        let outputs = program.and_then(|program| {
            launches.iter().map(|launch| run(&queue, &program, launch)).collect()
        });
        let answer: Answer = outputs.map_err(|error| error.to_string());
        send(&mut io::stdout(), &answer)?;
    }
    Ok(())
}

fn run(queue: &Queue, program: &Program, launch: &Launch) -> Result<Vec<ByteBuf>> {
    let kernel = program.kernel(&launch.name)?;
    let (mut buffers, mut samplers) = (Vec::new(), Vec::new());
    for (index, argument) in (0..).zip(&launch.arguments) {
        match argument {
            Argument::Memory { bytes, image, is_output } => {
                let buffer = match image {
                    Some((format, size)) => queue.image(*format, size)?,
                    None => queue.memory(bytes.len(), None)?,
                };
                queue.write(&buffer, bytes)?;
                kernel.set_memory(index, &buffer)?;
                buffers.push((buffer, *is_output));
            }
            &Argument::Sampler { is_normalised, addressing, filter } => {
                let sampler = queue.sampler(is_normalised, addressing, filter)?;
                kernel.set_sampler(index, &sampler)?;
                samplers.push(sampler);
            }
            Argument::Local(size) => kernel.set_local(index, *size)?,
            Argument::Value(bytes) => kernel.set_scalar(index, bytes)?,
        }
    }
    kernel.enqueue_at(&launch.offset, &launch.global, &launch.local)?;
    queue.finish()?;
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
    pub fn ask(&mut self, request: &Request, timeout: Duration) -> Result<Answer> {
        // A worker that takes no input has ended, which the wait for its answer reports.
        let _ = send(self.child.stdin.as_mut().context("the worker has no input")?, request);
        Ok(match self.answers.recv_timeout(timeout) {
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
