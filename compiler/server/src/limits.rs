//! Bounds the time and memory that a request may take.
//!
//! Neither clang nor LLVM can be interrupted, so a request that goes too far gets its answer from
//! the watching thread, which then ends the process. The library sends the others again.

use std::io;
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use ferrocl_ir::CompileError;
use ferrocl_protocol::{Reply, Request, wire};

use crate::server;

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

fn running() -> MutexGuard<'static, Vec<Running>> {
    RUNNING.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A request that the calling thread is working on.
pub struct Job<'a>(&'a Arc<UnixStream>);

impl<'a> Job<'a> {
    pub fn start(request: &Request, connection: &'a Arc<UnixStream>, limits: Limits) -> Self {
        let allowed = Duration::from_secs(match request {
            Request::Compile(_) => limits.seconds,
            Request::Optimise(_) => 2 * limits.seconds,
        });
        running().push(Running { connection: connection.clone(), used: Duration::ZERO, allowed });
        STARTED.notify_one();
        Self(connection)
    }

    pub fn finish(self, reply: &Reply) -> io::Result<()> {
        running().retain(|job| !Arc::ptr_eq(&job.connection, self.0));
        wire::send(self.0, reply)?;
        let running = running();
        if running.is_empty() && private_bytes() > IDLE_MEMORY_BYTES {
            server::exit();
        }
        Ok(())
    }
}

/// Starts the watching thread, which sleeps while no request is running.
pub fn watch(limits: Limits) {
    std::thread::spawn(move || {
        // Where memory runs out below our limit, the kernel is to end us and not the application.
        let _ = std::fs::write("/proc/self/oom_score_adj", "1000");
        loop {
            drop(STARTED.wait_while(running(), |running| running.is_empty()));
            let before = cpu_time();
            std::thread::sleep(INTERVAL);
            let mut running = running();
            let share = cpu_time().saturating_sub(before) / running.len().max(1) as u32;
            running.iter_mut().for_each(|job| job.used += share);
            if let Some(job) = running.iter().find(|job| job.used > job.allowed) {
                job.refuse(format_args!("{} seconds", job.allowed.as_secs()));
                server::exit();
            }
            if !running.is_empty() && private_bytes() > limits.mebibytes << 20 {
                // Memory is not counted by thread, so a request is blamed only when it runs alone.
                if let [job] = &running[..] {
                    job.refuse(format_args!("{} MiB of memory", limits.mebibytes));
                }
                server::exit();
            }
        }
    });
}

fn cpu_time() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the pointer is to a live local.
    unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &raw mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

/// The resident memory that no file backs.
fn private_bytes() -> u64 {
    let text = std::fs::read_to_string("/proc/self/statm").unwrap_or_default();
    let pages: Vec<u64> = text.split(' ').map_while(|field| field.parse().ok()).collect();
    // SAFETY: it takes no pointer.
    let page_bytes = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as u64;
    if let [_, resident, shared, ..] = pages[..] {
        resident.saturating_sub(shared) * page_bytes
    } else {
        0
    }
}
