//! One run of the helper: how it is started, connected to and ended, and why it died.

use std::fs::File;
use std::io;
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::fs::FileExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};

use ferrocl_ir::FailureKind;
use ferrocl_system::sync::Mutex;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{MemfdFlags, memfd_create};
use rustix::process::{Resource, Signal, Uid, geteuid, getrlimit};
use serde::de::DeserializeOwned;

use crate::guarded::Guarded;
use crate::{Error, GREETING, Reply, Request, wire};

/// Each idle connection keeps a thread of the helper, with its stack and heap.
const MAX_IDLE_CONNECTIONS: usize = 4;

/// How much of the end of the helper's error output goes into a message.
const REPORTED_BYTES: u64 = 2048;

/// How often a wait for an answer makes sure that the helper lives.
const PATIENCE: Timespec = Timespec { tv_sec: 1, tv_nsec: 0 };

const LIBRARY_PATH: &str = "LD_LIBRARY_PATH";

pub(crate) struct Process {
    path: PathBuf,
    child: Mutex<Child>,
    /// The user that the application was when it started the helper.
    user: Uid,
    control: Guarded<UnixStream>,
    /// A file in memory that takes the helper's standard error.
    errors: Guarded<File>,
    idle: Mutex<Vec<Guarded<UnixStream>>>,
    /// Whether the helper has sent a greeting, which shows that it was able to start.
    has_started: AtomicBool,
}

impl Process {
    /// The application's environment is withheld: what it preloads, or puts on its library path,
    /// is meant for itself and often holds another libstdc++ or LLVM.
    pub(crate) fn spawn(path: PathBuf, with_library_path: bool) -> Result<Self, Error> {
        let (control, theirs) = wire::pair()?;
        let errors = memory_file()?;
        let (control, error_output) = (Guarded::new(control)?, errors.try_clone()?);
        let errors = Guarded::new(errors)?;
        let library_path = std::env::var_os(LIBRARY_PATH).filter(|_| with_library_path);
        let child = Command::new(&path)
            .arg("serve")
            .env_clear()
            .envs(library_path.map(|value| (LIBRARY_PATH, value)))
            .stdin(OwnedFd::from(theirs))
            .stdout(Stdio::null())
            .stderr(error_output)
            // Out of reach of the terminal's Ctrl-C, which the application may mean to survive.
            .process_group(0)
            .spawn();
        match child {
            Ok(child) => {
                let (child, (idle, has_started)) = (child.into(), Default::default());
                Ok(Self { path, child, user: geteuid(), control, errors, idle, has_started })
            }
            Err(error) => Err(Error::CannotStart { path, reason: error.to_string() }),
        }
    }

    pub(crate) fn id(&self) -> u32 {
        self.child.lock().id()
    }

    /// False once the application has given up the rights with which the helper reads files.
    pub(crate) fn has_our_rights(&self) -> bool {
        self.user == geteuid()
    }

    pub(crate) fn call(&self, request: &Request) -> Result<Reply, Error> {
        self.exchange(request).map_err(|error| self.explain(error))
    }

    fn exchange(&self, request: &Request) -> io::Result<Reply> {
        let idle = self.idle.lock().pop();
        let connection = idle.map_or_else(|| self.connect(), Ok)?;
        let stream = connection.get().ok_or(io::ErrorKind::BrokenPipe)?;
        wire::send(stream, request)?;
        let reply = self.receive(stream)?;
        let mut idle = self.idle.lock();
        if idle.len() < MAX_IDLE_CONNECTIONS {
            idle.push(connection);
        }
        Ok(reply)
    }

    fn connect(&self) -> io::Result<Guarded<UnixStream>> {
        let connection = wire::connect(self.control.get().ok_or(io::ErrorKind::BrokenPipe)?)?;
        if self.receive::<String>(&connection)? != GREETING {
            return Err(io::ErrorKind::InvalidData.into());
        }
        self.has_started.store(true, Ordering::Relaxed);
        Guarded::new(connection)
    }

    /// A dead helper's connection stays open if the application forked while it still had both ends.
    fn receive<T: DeserializeOwned>(&self, connection: &UnixStream) -> io::Result<T> {
        let mut lives = true;
        while !matches!(poll(&mut [PollFd::new(connection, PollFlags::IN)], Some(&PATIENCE)), Ok(1))
        {
            // It gets one more look, as the helper may have answered just before its end.
            if !std::mem::replace(&mut lives, is_running(&mut self.child.lock())) {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
        }
        wire::receive(connection)
    }

    fn explain(&self, error: io::Error) -> Error {
        use io::ErrorKind::{BrokenPipe, ConnectionReset, InvalidData, UnexpectedEof};
        match error.kind() {
            BrokenPipe | ConnectionReset | UnexpectedEof => {}
            InvalidData => return Error::WrongVersion(self.path.clone()),
            _ => return Error::Io(error),
        }
        let status = self.stop();
        let end = status.map_or_else(|| "its process ended".to_owned(), |it| it.to_string());
        let reason = format!("{end}\n{}", self.error_output()).trim_end().to_owned();
        let is_signalled = status.is_some_and(|status| status.signal().is_some());
        if self.has_started.load(Ordering::Relaxed) {
            Error::Died { kind: status.map_or(FailureKind::System, failure_kind), reason }
        } else if is_signalled {
            Error::Died { kind: FailureKind::System, reason }
        } else {
            Error::CannotStart { path: self.path.clone(), reason }
        }
    }

    /// Ends the helper and reaps it. There is no status if the application ignores `SIGCHLD` or
    /// has reaped it first.
    fn stop(&self) -> Option<ExitStatus> {
        self.end(&mut self.child.lock())
    }

    /// Like [`Self::stop`], but safe in a signal handler that interrupted us.
    pub(crate) fn stop_unless_locked(&self) {
        if let Some(mut child) = self.child.try_lock() {
            self.end(&mut child);
        }
    }

    fn end(&self, child: &mut Child) -> Option<ExitStatus> {
        // The signal does not reach a helper of another user, and the socket may be gone.
        let is_told = self.control.get().is_some_and(|it| it.shutdown(Shutdown::Both).is_ok());
        if is_running(child) && (child.kill().is_ok() || is_told) {
            return child.wait().ok();
        }
        child.try_wait().ok()?
    }

    fn error_output(&self) -> String {
        let Some(errors) = self.errors.get() else { return String::new() };
        let length = errors.metadata().map_or(0, |metadata| metadata.len());
        let mut bytes = [0; REPORTED_BYTES as usize];
        let count = errors.read_at(&mut bytes, length.saturating_sub(REPORTED_BYTES));
        String::from_utf8_lossy(&bytes[..count.unwrap_or(0)]).trim().to_owned()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.stop();
    }
}

/// Whether a helper ended by a fault of its own, which the same request would cause again.
fn failure_kind(status: ExitStatus) -> FailureKind {
    let is_crash = match status.signal().and_then(Signal::from_named_raw) {
        Some(Signal::SEGV | Signal::BUS | Signal::ILL | Signal::FPE | Signal::TRAP) => true,
        // Rust and LLVM also abort when memory is refused. The helper inherits our limits.
        Some(Signal::ABORT) => {
            [Resource::As, Resource::Data].iter().all(|&it| getrlimit(it).current.is_none())
        }
        // LLVM exits with a code after a fatal error.
        _ => status.code().is_some_and(|code| code != 0),
    };
    if is_crash { FailureKind::Bug } else { FailureKind::System }
}

/// Only then is its id sure to be its own: the application may reap it.
fn is_running(child: &mut Child) -> bool {
    matches!(child.try_wait(), Ok(None))
}

fn memory_file() -> io::Result<File> {
    // The copy is numbered above the standard streams.
    File::from(memfd_create("ferrocl-llvm", MemfdFlags::CLOEXEC)?).try_clone()
}
