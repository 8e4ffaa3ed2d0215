//! Keeps a helper running, and sends it requests.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use ferrocl_ir::CompileError;
use ferrocl_system::fork::PerProcess;
use ferrocl_system::library;
use ferrocl_system::sync::Mutex;

use crate::process::Process;
use crate::{CompileRequest, Compiled, Error, OptimiseRequest, Optimised, Reply, Request, locate};

/// A helper that is started on demand, and ended on drop.
pub struct Helper {
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    path: Option<PathBuf>,
    process: Option<Arc<Process>>,
    /// Set once the helper has failed to start without the application's library path.
    needs_library_path: bool,
    is_exiting: bool,
}

/// A child of `fork` must not touch the locks or sockets of its parent's helper.
static RESIDENT: PerProcess<Helper> = PerProcess::new();

/// Reaps the resident helper. As an orphan it would be left to the system's first process, which in
/// a container may never reap it.
extern "C" fn reap_at_exit() {
    if let Some(helper) = RESIDENT.get()
        && let Some(mut state) = helper.state.try_lock()
    {
        state.is_exiting = true;
        state.process.take().inspect(|process| process.stop_unless_locked());
    }
}

impl Helper {
    /// A helper of its own, from this executable or else the one that belongs to the library.
    pub fn new(path: Option<PathBuf>) -> Self {
        Self { state: Mutex::new(State { path, ..State::default() }) }
    }

    /// The one that this process shares.
    pub fn resident() -> &'static Self {
        // A child of `fork` inherits the handler.
        static IS_REAPED: AtomicBool = AtomicBool::new(false);
        if !IS_REAPED.swap(true, Ordering::Relaxed) {
            library::at_exit(reap_at_exit);
        }
        RESIDENT.get_or_init(|| Self::new(None))
    }

    /// Starts the helper if need be, without waiting for it, and gives its process id.
    pub fn start(&self) -> Result<u32, Error> {
        Ok(self.process()?.id())
    }

    pub fn compile(&self, request: CompileRequest) -> Result<Compiled, Error> {
        match self.call(&Request::Compile(request))? {
            Reply::Compiled(compiled) => Ok(compiled),
            other => Err(failure(other)),
        }
    }

    pub fn optimise(&self, request: OptimiseRequest) -> Result<Optimised, Error> {
        match self.call(&Request::Optimise(request))? {
            Reply::Optimised(optimised) => Ok(optimised),
            other => Err(failure(other)),
        }
    }

    fn process(&self) -> Result<Arc<Process>, Error> {
        let mut state = self.state.lock();
        if let Some(process) = state.process.as_ref().filter(|it| it.has_our_rights()) {
            return Ok(process.clone());
        }
        let path = state.path.clone().map_or_else(locate::helper, Ok)?;
        let process = Arc::new(Process::spawn(path, state.needs_library_path)?);
        Ok(state.process.insert(process).clone())
    }

    /// A helper may have died earlier, or of another request, so a request that finds it dead is
    /// sent again: once to the next shared helper, and then to one that nothing else can end.
    /// An exiting application starts none for an optimisation that it interrupted.
    fn call(&self, request: &Request) -> Result<Reply, Error> {
        for _ in 0..2 {
            let process = self.process()?;
            let error = match process.call(request) {
                Ok(reply) => return Ok(reply),
                Err(error @ Error::Io(_)) => return Err(error),
                Err(error) => error,
            };
            let mut state = self.state.lock();
            state.process.take_if(|current| Arc::ptr_eq(current, &process));
            match error {
                Error::Died { .. }
                    if state.is_exiting && matches!(request, Request::Optimise(_)) =>
                {
                    return Err(Error::Cancelled);
                }
                Error::Died { .. } => {}
                Error::CannotStart { .. } => state.needs_library_path = true,
                _ => return Err(error),
            }
        }
        let state = self.state.lock();
        let (path, with_library_path) = (state.path.clone(), state.needs_library_path);
        drop(state);
        Process::spawn(path.map_or_else(locate::helper, Ok)?, with_library_path)?.call(request)
    }
}

fn failure(reply: Reply) -> Error {
    match reply {
        Reply::Failed(reason) => Error::Failed(reason),
        _ => Error::Failed(CompileError::bug("the helper answered another request")),
    }
}
