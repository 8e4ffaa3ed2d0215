//! Bounds the time and memory that a request may take.
//!
//! Neither clang nor LLVM can be interrupted, so a request that goes too far gets its answer from
//! the watching thread, which then ends the process. The library sends the others again.

use std::io;
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::time::Duration;

use ferrocl_ir::CompileError;
use ferrocl_protocol::{Reply, Request, wire};
use ferrocl_system::helper;
use parking_lot::{Condvar, Mutex};
use rustix::time::{ClockId, clock_gettime};

#[derive(Clone, Copy)]
pub struct Limits {
    /// The CPU time of the front end for one source. An optimisation may take twice as long.
    seconds: u64,
    mebibytes: u64,
}

impl Limits {
    /// Reads `[SECONDS [MEBIBYTES]]`. The library passes neither.
    pub fn parse(words: &[&str]) -> Option<Self> {
        let number =
            |index, usual| words.get(index).map_or(Some(usual), |it: &&str| it.parse().ok());
        let (seconds, mebibytes) = (number(0, 60u32)?.into(), number(1, 2048)?.into());
        (words.len() <= 2).then_some(Self { seconds, mebibytes })
    }
}

/// A process that is left this large with nothing to do makes way for a fresh one.
const IDLE_MEMORY_BYTES: u64 = 512 << 20;

const INTERVAL: Duration = Duration::from_millis(100);

struct Running {
    connection: Arc<UnixStream>,
    /// Its share of the process's CPU time. Time on the clock would fail builds on a busy machine.
    used: Duration,
    allowed: Duration,
}

impl Running {
    fn refuse(&self, limit: std::fmt::Arguments) {
        let reason = format!("the program needs more than {limit} to compile");
        let _ = wire::send(&self.connection, &Reply::Failed(CompileError::limit(reason)));
    }
}

static RUNNING: Mutex<Vec<Running>> = Mutex::new(Vec::new());
static STARTED: Condvar = Condvar::new();

/// A request that the calling thread is working on.
pub struct Job<'a>(&'a Arc<UnixStream>);

impl<'a> Job<'a> {
    pub fn start(request: &Request, connection: &'a Arc<UnixStream>, limits: Limits) -> Self {
        let allowed = Duration::from_secs(match request {
            Request::Compile(_) => limits.seconds,
            Request::Optimise(_) => 2 * limits.seconds,
        });
        RUNNING.lock().push(Running {
            connection: connection.clone(),
            used: Duration::ZERO,
            allowed,
        });
        STARTED.notify_one();
        Self(connection)
    }

    pub fn finish(self, reply: &Reply) -> io::Result<()> {
        RUNNING.lock().retain(|job| !Arc::ptr_eq(&job.connection, self.0));
        wire::send(self.0, reply)?;
        let running = RUNNING.lock();
        if running.is_empty() && private_bytes() > IDLE_MEMORY_BYTES {
            helper::exit();
        }
        Ok(())
    }
}

/// Starts the watching thread, which sleeps while no request is running.
pub fn watch(limits: Limits) -> io::Result<()> {
    std::thread::Builder::new().spawn(move || {
        // Where memory runs out below our limit, the kernel is to end us and not the application.
        let _ = std::fs::write("/proc/self/oom_score_adj", "1000");
        loop {
            STARTED.wait_while(&mut RUNNING.lock(), |running| running.is_empty());
            let before = cpu_time();
            std::thread::sleep(INTERVAL);
            let mut running = RUNNING.lock();
            let share = cpu_time().saturating_sub(before) / running.len().max(1) as u32;
            running.iter_mut().for_each(|job| job.used += share);
            if let Some(job) = running.iter().find(|job| job.used > job.allowed) {
                job.refuse(format_args!("{} seconds", job.allowed.as_secs()));
                helper::exit();
            }
            if !running.is_empty() && private_bytes() > limits.mebibytes << 20 {
                // Memory is not counted by thread, so a request is blamed only when it runs alone.
                if let [job] = &running[..] {
                    job.refuse(format_args!("{} MiB of memory", limits.mebibytes));
                }
                helper::exit();
            }
        }
    })?;
    Ok(())
}

fn cpu_time() -> Duration {
    Duration::try_from(clock_gettime(ClockId::ProcessCPUTime)).unwrap_or_default()
}

/// The resident memory that no file backs.
fn private_bytes() -> u64 {
    let text = std::fs::read_to_string("/proc/self/statm").unwrap_or_default();
    let pages: Vec<u64> = text.split(' ').map_while(|field| field.parse().ok()).collect();
    if let [_, resident, shared, ..] = pages[..] {
        resident.saturating_sub(shared) * rustix::param::page_size() as u64
    } else {
        0
    }
}
