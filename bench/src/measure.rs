//! Runs one job on the process's device: checks its results and finds its steady time.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use ferrocl_client::{Device, Kernel, MemoryObject, Queue};
use serde::{Deserialize, Serialize};

use crate::job::{Argument, Job, Launch, Memory};

/// Fewer launches than this with no gain take three times the patience to count as steady.
const STEADY_LAUNCHES: u32 = 10;
/// A launch is a gain if it takes less than this share of the best time so far.
const GAIN: f64 = 0.97;
const LONGEST_WAIT: Duration = Duration::from_secs(10);

/// A kernel with its arguments set.
pub struct Prepared<'a> {
    queue: &'a Queue,
    kernel: Kernel<'a>,
    launch: &'a Launch,
    outputs: Vec<(&'a Memory, MemoryObject)>,
    build_seconds: f64,
}

impl<'a> Prepared<'a> {
    pub fn new(queue: &'a Queue, job: &'a Job) -> Result<Self> {
        let start = Instant::now();
        let kernel = queue.build(&job.source, &job.kernel)?;
        let build_seconds = start.elapsed().as_secs_f64();
        let mut outputs = Vec::new();
        for (index, argument) in (0..).zip(&job.launch.arguments) {
            match argument {
                Argument::Scalar(bytes) => kernel.set_scalar(index, bytes)?,
                Argument::Local(size) => kernel.set_local(index, *size)?,
                Argument::Memory(memory) => {
                    let object = queue.memory(memory.size(), memory.image_width)?;
                    kernel.set_memory(index, &object)?;
                    if memory.is_output() {
                        outputs.push((memory, object));
                    } else if let Some(initial) = &memory.initial {
                        queue.write(&object, initial)?;
                    }
                }
            }
        }
        Ok(Self { queue, kernel, launch: &job.launch, outputs, build_seconds })
    }

    pub fn enqueue(&self) -> Result<()> {
        self.kernel.enqueue(&self.launch.global, &self.launch.local)
    }

    /// Launches once, and gives the seconds from the enqueue to the end of `clFinish`.
    fn time(&self) -> Result<f64> {
        for (memory, object) in &self.outputs {
            if let Some(initial) = &memory.initial {
                self.queue.write(object, initial)?;
            }
        }
        let start = Instant::now();
        self.enqueue()?;
        self.queue.finish()?;
        Ok(start.elapsed().as_secs_f64())
    }

    /// Launches once over spoilt outputs, and compares them with the reference, and gives the seconds.
    pub fn check(&self) -> Result<f64> {
        for (memory, object) in &self.outputs {
            self.queue.write(object, &vec![0xff; memory.size()])?;
        }
        let seconds = self.time()?;
        for (memory, object) in &self.outputs {
            memory.check(&self.queue.read(object)?)?;
        }
        Ok(seconds)
    }
}

/// The time of a job's first launch, for a device that gains nothing from a second.
pub fn first_seconds(job: Job) -> Result<f64> {
    let queue = Device::first()?.queue()?;
    Prepared::new(&queue, &job)?.check()
}

/// A job's times in seconds.
#[derive(Serialize, Deserialize)]
pub struct Times {
    /// The best launch, once the patience has passed with no gain.
    pub best: f64,
    /// The build and the first launches together.
    pub whole: f64,
}

/// Times a job, with `counted` launches in its whole time. A device may swap in better code as it
/// goes, so both the first launch and the last are checked.
pub fn times((job, patience, counted): (Job, Duration, u32)) -> Result<Times> {
    let queue = Device::first()?.queue()?;
    let prepared = Prepared::new(&queue, &job)?;
    let mut whole = prepared.build_seconds + prepared.check().context("first launch")?;
    for _ in 1..counted {
        whole += prepared.time()?;
    }
    let start = Instant::now();
    let (mut best, mut gained, mut launches) = (f64::INFINITY, start, 0);
    let steady = |launches, quiet: Duration| {
        quiet >= if launches < STEADY_LAUNCHES { 3 * patience } else { patience }
    };
    while best.is_infinite()
        || !(steady(launches, gained.elapsed()) || start.elapsed() > LONGEST_WAIT)
    {
        let seconds = prepared.time()?;
        launches += 1;
        if seconds < GAIN * best {
            (gained, launches) = (Instant::now(), 0);
        }
        best = best.min(seconds);
    }
    prepared.check().context("last launch")?;
    Ok(Times { best, whole })
}
