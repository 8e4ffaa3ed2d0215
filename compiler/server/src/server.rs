//! Answers requests, with a thread for each connection, until the application has gone.

use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;
use std::sync::{Arc, LazyLock};

use ferrocl_clang::Compiler;
use ferrocl_ir::CompileError;
use ferrocl_protocol::{CompileRequest, Compiled, GREETING, Reply, Request, wire};
use ferrocl_system::helper;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::retry_on_intr;
use rustix::process::{PidfdFlags, Resource, Rlimit, getppid, pidfd_open, setrlimit};

use crate::limits::{self, Limits};
use crate::{machine, optimise};

static COMPILER: LazyLock<Compiler> = LazyLock::new(Compiler::working_ahead);

/// # Safety
/// The process has just started: it has no other thread, and has opened no file.
pub unsafe fn serve(limits: Limits) -> ! {
    // SAFETY: the caller's promise.
    unsafe {
        helper::drop_inheritance();
        helper::keep_freed_memory();
        machine::initialise();
    }
    let _ = std::env::set_current_dir("/");
    let _ = setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) });
    if let Err(error) = accept_connections(limits) {
        eprintln!("{error}");
    }
    helper::exit()
}

fn accept_connections(limits: Limits) -> std::io::Result<()> {
    let control = UnixStream::from(std::io::stdin().as_fd().try_clone_to_owned()?);
    // The control socket alone would not tell the application's end, since a child of the
    // application may hold it open. An old kernel has no such descriptor to give.
    let application = getppid().and_then(|id| pidfd_open(id, PidfdFlags::empty()).ok());
    limits::watch(limits)?;
    loop {
        let files = [control.as_fd()].into_iter().chain(application.as_ref().map(AsFd::as_fd));
        let mut watched: Vec<_> =
            files.map(|it| PollFd::from_borrowed_fd(it, PollFlags::IN)).collect();
        retry_on_intr(|| poll(&mut watched, None))?;
        if watched.get(1).is_some_and(|application| !application.revents().is_empty()) {
            return Ok(());
        }
        let connection = Arc::new(wire::accept(&control)?);
        let thread = std::thread::Builder::new().stack_size(machine::STACK_BYTES);
        thread.spawn(move || converse(connection, limits))?;
    }
}

fn converse(connection: Arc<UnixStream>, limits: Limits) -> std::io::Result<()> {
    wire::send(&connection, &GREETING)?;
    loop {
        // The library takes a closed connection to mean that this process has died.
        let request = wire::receive(&connection)?;
        let job = limits::Job::start(&request, &connection, limits);
        let reply = panic::catch_unwind(AssertUnwindSafe(|| answer(request)));
        job.finish(&reply.unwrap_or_else(|payload| {
            let text = payload.downcast_ref::<String>().map(String::as_str);
            let text = text.or(payload.downcast_ref::<&str>().copied()).unwrap_or("no message");
            Reply::Failed(CompileError::bug(text))
        }))?;
    }
}

fn answer(request: Request) -> Reply {
    match request {
        Request::Compile(request) => Reply::Compiled(compile(&request)),
        Request::Optimise(request) => {
            optimise::optimise(request).map_or_else(Reply::Failed, Reply::Optimised)
        }
    }
}

fn compile(request: &CompileRequest) -> Compiled {
    let mut output = COMPILER.compile(&ferrocl_clang::Request {
        source: &request.source,
        arguments: &request.arguments,
        headers: &request.headers,
        directory: request.directory.as_deref().map(Path::new),
    });
    for function in output.module.iter_mut().flat_map(|module| module.functions.values_mut()) {
        if ferrocl_clang::keeps_slots(function.slots.len(), function.blocks.len()) {
            ferrocl_passes::promote(function);
            ferrocl_passes::simplify(function);
        }
    }
    Compiled {
        module: output.module,
        log: output.log,
        includes: output.files.into_iter().map(|(path, bytes)| (path.into(), bytes)).collect(),
        missing: output.missing.into_iter().map(Into::into).collect(),
        uses_time: output.uses_time,
    }
}
