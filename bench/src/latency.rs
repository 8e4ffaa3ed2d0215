//! What a program of many small kernels waits for: start-up, builds and launches.

use std::time::{Instant, SystemTime};

use anyhow::{Context, Result, ensure};
use ferrocl_client::Device;
use serde::{Deserialize, Serialize};

use crate::devices::{Driver, Selection, Vendor, ask};
use crate::job::{Job, Launch, input, output};
use crate::measure::Prepared;
use crate::report::{Figures, cells, header};

const ITEMS: usize = 1024;
const GROUP: usize = 64;
const FURTHER_PROGRAMS: usize = 9;
const LAUNCHES: usize = 500;

/// A kernel's body, and its result for one work-item given the input and the constant `K`.
type Program = (&'static str, fn(&[f32], usize, f32) -> f32);

const PROGRAMS: [Program; 3] = [
    ("out[i] = K * in[i] + 1.0f;", |x, i, k| k * x[i] + 1.0),
    ("out[i] = exp(-in[i]) * sin(K * in[i]) + sqrt(in[i]);", |x, i, k| {
        (-x[i]).exp() * (k * x[i]).sin() + x[i].sqrt()
    }),
    (
        "local float sums[64];
         size_t me = get_local_id(0);
         sums[me] = in[i];
         for (size_t reach = 32; reach > 0; reach /= 2) {
             barrier(CLK_LOCAL_MEM_FENCE);
             if (me < reach) sums[me] += sums[me + reach];
         }
         barrier(CLK_LOCAL_MEM_FENCE);
         out[i] = K * sums[0];",
        |x, i, k| k * x[i / GROUP * GROUP..][..GROUP].iter().sum::<f32>(),
    ),
];

/// Plain, math and barrier kernels in turn, each with a source of its own.
fn job(number: usize) -> Job {
    let (body, reference) = PROGRAMS[number % PROGRAMS.len()];
    let k = number as f32 + 1.5;
    let source = format!(
        "#define K {k}f
         kernel void run(global const float *in, global float *out) {{
             size_t i = get_global_id(0);
             {body}
         }}"
    );
    let values: Vec<f32> = (0..ITEMS).map(|i| i as f32 / ITEMS as f32).collect();
    let expected: Vec<f32> = (0..ITEMS).map(|i| reference(&values, i, k)).collect();
    let arguments = vec![input(&values).into(), output(&expected).into()];
    Job { source, kernel: "run".into(), launch: Launch::new(&[ITEMS], &[GROUP], arguments) }
}

/// What one process measured, in seconds and MiB.
#[derive(Serialize, Deserialize)]
pub struct Probe {
    listing: f64,
    first_result: f64,
    further_program: f64,
    launch_and_finish: f64,
    batched_launch: f64,
    memory: f64,
    helper_memory: f64,
}

fn peak_memory(process: &str) -> Option<f64> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    Some(line.trim().strip_suffix(" kB")?.parse::<f64>().ok()? / 1024.0)
}

/// The sum of the peaks of a process's living descendants.
fn descendants_memory(process: &str) -> f64 {
    let threads =
        std::fs::read_dir(format!("/proc/{process}/task")).into_iter().flatten().flatten();
    let children: String = threads
        .flat_map(|thread| std::fs::read_to_string(thread.path().join("children")))
        .collect();
    let memory = |child| peak_memory(child).unwrap_or(0.0) + descendants_memory(child);
    children.split_whitespace().map(memory).fold(0.0, |sum, memory| sum + memory)
}

/// The mean time of `count` calls.
fn timed(count: usize, work: impl FnMut(usize) -> Result<()>) -> Result<f64> {
    let start = Instant::now();
    (0..count).try_for_each(work)?;
    Ok(start.elapsed().as_secs_f64() / count as f64)
}

/// Runs in a new process, which was started at the given time.
pub fn probe(started: SystemTime) -> Result<Probe> {
    // A helper that detaches itself becomes a child of this process again.
    rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?;
    let start = Instant::now();
    let device = Device::first()?;
    device.name()?;
    let listing = start.elapsed().as_secs_f64();

    let (queue, first) = (device.queue()?, job(0));
    let plain = Prepared::new(&queue, &first)?;
    plain.check()?;
    let first_result = started.elapsed()?.as_secs_f64();

    let jobs: Vec<Job> = (1..=FURTHER_PROGRAMS).map(job).collect();
    let further_program =
        timed(jobs.len(), |i| Prepared::new(&queue, &jobs[i])?.check().map(drop))?;

    let (mut launch_and_finish, mut batched_launch) = (f64::INFINITY, f64::INFINITY);
    for _ in 0..10 {
        let single = timed(LAUNCHES, |_| plain.enqueue().and_then(|()| queue.finish()))?;
        let batch = timed(1, |_| {
            (0..LAUNCHES).try_for_each(|_| plain.enqueue()).and_then(|()| queue.finish())
        })?;
        launch_and_finish = launch_and_finish.min(single);
        batched_launch = batched_launch.min(batch / LAUNCHES as f64);
    }
    plain.check()?;
    let memory = peak_memory("self").context("no peak memory in /proc")?;
    let helper_memory = descendants_memory("self");
    Ok(Probe {
        listing,
        first_result,
        further_program,
        launch_and_finish,
        batched_launch,
        memory,
        helper_memory,
    })
}

/// A row's title, and its figure from a process with a cold cache and the one after it.
type Row = (&'static str, fn(&[Probe; 2]) -> f64);

const ROWS: [Row; 8] = [
    ("list the devices, ms", |[cold, _]| cold.listing * 1e3),
    ("process start to first result, cold, ms", |[cold, _]| cold.first_result * 1e3),
    ("process start to first result, warm, ms", |[_, warm]| warm.first_result * 1e3),
    ("each further program, cold, ms", |[cold, _]| cold.further_program * 1e3),
    ("each further program, warm, ms", |[_, warm]| warm.further_program * 1e3),
    ("launch and clFinish, us", |[cold, _]| cold.launch_and_finish * 1e6),
    ("a launch in a batch, us", |[cold, _]| cold.batched_launch * 1e6),
    ("the application's peak memory, cold, MiB", |[cold, _]| cold.memory),
];

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    selection: Selection,
    /// Each figure is the best of this many pairs of a cold and a warm process
    #[arg(long, default_value_t = 5)]
    rounds: usize,
}

fn cold_and_warm(driver: &Driver) -> Result<[Probe; 2]> {
    let cache = tempfile::tempdir()?;
    let probe = || {
        let mut command = driver.command("probe", cache.path())?;
        let (probe, log) = ask(&mut command, &postcard::to_stdvec(&SystemTime::now())?)?;
        eprint!("{log}");
        probe
    };
    Ok([probe()?, probe()?])
}

pub fn run(options: &Options) -> Result<()> {
    let drivers = options.selection.drivers()?;
    let mut rounds = Vec::new();
    let mut failed = false;
    for driver in (0..options.rounds).flat_map(|_| &drivers) {
        match cold_and_warm(driver) {
            Ok(probes) => rounds.push((driver.vendor, probes)),
            Err(error) => {
                println!("{} failed: {error}", driver.vendor.title());
                failed |= driver.vendor == Vendor::Ferrocl;
            }
        }
    }
    let best = |figure: fn(&[Probe; 2]) -> f64| {
        let mut figures = Figures::new();
        for (vendor, probes) in &rounds {
            let best = figures.entry(*vendor).or_insert(f64::INFINITY);
            *best = best.min(figure(probes));
        }
        figures
    };
    println!("{:<42}{}", "", header());
    for (title, figure) in ROWS {
        println!("{title:<42}{}", cells(&best(figure)));
    }
    if let Some(memory) = best(|[cold, _]| cold.helper_memory).get(&Vendor::Ferrocl) {
        println!("{:<42}{memory:>10.2}", "the helper's peak memory, cold, MiB");
    }
    ensure!(!failed, "Ferrocl failed");
    Ok(())
}
