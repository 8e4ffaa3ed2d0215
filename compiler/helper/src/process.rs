//! One run of the helper: how it is started, connected to, and mourned.

use std::fs::File;
use std::io;
use std::net::Shutdown;
use std::os::fd::{FromRawFd, OwnedFd};
use std::os::unix::fs::FileExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::{Error, GREETING, Reply, Request, wire};

/// Each idle connection keeps a thread of the helper, with its stack and heap.
const MAX_IDLE_CONNECTIONS: usize = 4;

/// How much of the end of the helper's error output goes into a message.
const LAST_WORDS_BYTES: u64 = 2048;

pub(crate) const LIBRARY_PATH: &str = "LD_LIBRARY_PATH";

pub(crate) struct Process {
    path: PathBuf,
    child: Mutex<Child>,
    control: UnixStream,
    /// A file in memory that takes the helper's standard error.
    errors: File,
    idle: Mutex<Vec<UnixStream>>,
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Process {
    /// The application's environment is withheld: what it preloads, or puts on its library path,
    /// is meant for itself and often holds another libstdc++ or LLVM.
    pub(crate) fn spawn(path: PathBuf, with_library_path: bool) -> Result<Self, Error> {
        let (control, theirs) = wire::pair()?;
        let errors = memory_file()?;
        let library_path = std::env::var_os(LIBRARY_PATH).filter(|_| with_library_path);
        let child = Command::new(&path)
            .arg("serve")
            .env_clear()
            .envs(library_path.map(|value| (LIBRARY_PATH, value)))
            .stdin(OwnedFd::from(theirs))
            .stdout(Stdio::null())
            .stderr(errors.try_clone()?)
            // Out of reach of the terminal's Ctrl-C, which the application may mean to survive.
            .process_group(0)
            .spawn();
        match child {
            Ok(child) => {
                Ok(Self { path, child: child.into(), control, errors, idle: Mutex::default() })
            }
            Err(error) => Err(Error::CannotStart { path, reason: error.to_string() }),
        }
    }

    pub(crate) fn id(&self) -> u32 {
        lock(&self.child).id()
    }

    pub(crate) fn call(&self, request: &Request) -> Result<Reply, Error> {
        let idle = lock(&self.idle).pop();
        let connection = idle.map_or_else(|| self.connect(), Ok)?;
        let reply = wire::send(&connection, request).and_then(|()| wire::receive(&connection));
        let reply = reply.map_err(|error| self.explain(error))?;
        let mut idle = lock(&self.idle);
        if idle.len() < MAX_IDLE_CONNECTIONS {
            idle.push(connection);
        }
        Ok(reply)
    }

    fn connect(&self) -> Result<UnixStream, Error> {
        let greeted = wire::connect(&self.control).and_then(|connection| {
            let greeting: String = wire::receive(&connection)?;
            (greeting == GREETING).then_some(connection).ok_or(io::ErrorKind::InvalidData.into())
        });
        greeted.map_err(|error| self.explain(error))
    }

    fn explain(&self, error: io::Error) -> Error {
        use io::ErrorKind::{BrokenPipe, ConnectionReset, InvalidData, UnexpectedEof};
        match error.kind() {
            BrokenPipe | ConnectionReset | UnexpectedEof => {}
            InvalidData => return Error::WrongVersion(self.path.clone()),
            _ => return Error::Io(error),
        }
        let status = self.stop().map(|status| status.to_string());
        let words = self.last_words();
        if words.contains("error while loading shared libraries") || words.contains("' not found") {
            return Error::CannotStart { path: self.path.clone(), reason: words };
        }
        let status = status.unwrap_or_else(|| "its process ended".to_owned());
        Error::Died(format!("{status}\n{words}").trim_end().to_owned())
    }

    /// Ends the helper and reaps it. There is no status if the application ignores `SIGCHLD` or
    /// has reaped it first, which is also why no signal is sent: the id may be another's by now.
    fn stop(&self) -> Option<std::process::ExitStatus> {
        let _ = self.control.shutdown(Shutdown::Both);
        lock(&self.child).wait().ok()
    }

    fn last_words(&self) -> String {
        let length = self.errors.metadata().map_or(0, |metadata| metadata.len());
        let mut bytes = [0; LAST_WORDS_BYTES as usize];
        let count = self.errors.read_at(&mut bytes, length.saturating_sub(LAST_WORDS_BYTES));
        String::from_utf8_lossy(&bytes[..count.unwrap_or(0)]).trim().to_owned()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.stop();
    }
}

fn memory_file() -> io::Result<File> {
    // SAFETY: the name is a C string.
    let descriptor = unsafe { libc::memfd_create(c"ferrocl-llvm".as_ptr(), libc::MFD_CLOEXEC) };
    if descriptor < 0 {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the descriptor is new, and nothing else knows it.
    let file = unsafe { File::from_raw_fd(descriptor) };
    // The copy is numbered above the standard streams.
    file.try_clone()
}
