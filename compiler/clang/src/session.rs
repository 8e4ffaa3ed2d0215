//! Runs of clang, each on its own thread.
//!
//! For a small kernel, half of clang's time goes into invocation up, the prelude and tearing down.
//! None of that needs the source, so a [`Compiler`] can do it while nobody waits.

use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::JoinHandle;

use parking_lot::Mutex;

use crate::files::{Files, terminated};
use crate::shim::{ClangRun, STACK_BYTES};
use crate::{MAX_SOURCE_BYTES, Output, Request, arguments};

/// All that a run without embedded headers needs before its source.
#[derive(Clone, PartialEq)]
struct Invocation {
    command_line: Vec<String>,
    directory: PathBuf,
}

/// A run in progress. Dropping it waits for its end.
struct Session {
    source: Option<Sender<Vec<u8>>>,
    output: Receiver<Output>,
    thread: Option<JoinHandle<()>>,
}

impl Session {
    fn start(
        invocation: Invocation,
        headers: &[(String, Vec<u8>)],
        is_ahead: bool,
    ) -> std::io::Result<Self> {
        let ((source, source_end), (output_end, output)) = (channel(), channel());
        let files = Files::new(invocation.directory, headers);
        let run = ClangRun {
            files,
            source: Some(source_end),
            output: Some(output_end),
            is_ahead,
            command_line: invocation.command_line,
        };
        let thread = std::thread::Builder::new().name("clang".into()).stack_size(STACK_BYTES);
        let thread = thread.spawn(move || run.run())?;
        Ok(Self { source: Some(source), output, thread: Some(thread) })
    }

    fn begin(&self, source: &[u8]) {
        // A run that refused its arguments has ended, and its output says so.
        self.source.as_ref().and_then(|sender| sender.send(terminated(source)).ok());
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.source = None;
        self.thread.take().and_then(|thread| thread.join().ok());
    }
}

#[derive(Default)]
struct State {
    last: Option<Invocation>,
    /// A run with the last invocation that waits for a source.
    ready: Option<Session>,
    /// Runs that are tearing down.
    ending: Vec<Session>,
}

/// Compiles OpenCL C for any number of threads. Dropping it waits for its own threads.
#[derive(Default)]
pub struct Compiler {
    works_ahead: bool,
    state: Mutex<State>,
}

impl Compiler {
    /// A compiler that expects each request to have the arguments of the one before.
    ///
    /// Its threads may be inside LLVM at any time. So while it lives, the process must not run
    /// LLVM's destructors, as `exit` does.
    pub fn working_ahead() -> Self {
        Self { works_ahead: true, ..Self::default() }
    }

    pub fn compile(&self, request: &Request) -> Output {
        if request.source.len() as u64 > MAX_SOURCE_BYTES {
            return Output::failure(format_args!(
                "the source is larger than {} MiB",
                MAX_SOURCE_BYTES >> 20
            ));
        }
        let command_line = arguments::command_line(request);
        let invocation = Invocation {
            command_line,
            directory: request.directory.unwrap_or(Path::new(".")).into(),
        };
        if self.works_ahead
            && request.headers.is_empty()
            && let Some(output) =
                self.exchange(&invocation, request.source).and_then(|ready| self.finish(ready))
        {
            return output;
        }
        match Session::start(invocation, request.headers, false) {
            Ok(session) => {
                session.begin(request.source);
                self.finish(session)
                    .unwrap_or_else(|| Output::failure("the compiler gave no answer"))
            }
            Err(error) => {
                Output::failure(format_args!("the compiler could not start a thread: {error}"))
            }
        }
    }

    /// Gives the source to the run that waits, if it fits. Starts the next one once an invocation
    /// comes twice, so a process that builds one program, or never repeats its options, wastes nothing.
    fn exchange(&self, invocation: &Invocation, source: &[u8]) -> Option<Session> {
        let mut state = self.state.lock();
        let mut ready = state.ready.take();
        if state.last.as_ref() != Some(invocation) {
            state.last = Some(invocation.clone());
            ready.iter_mut().for_each(|session| session.source = None);
            state.ending.extend(ready);
            return None;
        }
        ready.iter().for_each(|session| session.begin(source));
        state.ready = Session::start(invocation.clone(), &[], true).ok();
        ready
    }

    fn finish(&self, session: Session) -> Option<Output> {
        let output = session.output.recv().ok();
        let mut state = self.state.lock();
        state
            .ending
            .retain(|session| session.thread.as_ref().is_some_and(|thread| !thread.is_finished()));
        state.ending.push(session);
        output
    }
}
