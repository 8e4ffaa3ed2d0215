//! Answers requests, with a thread for each connection, until the application has gone.

use std::os::fd::FromRawFd;
use std::os::unix::net::UnixStream;
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;
use std::sync::{Arc, LazyLock};

use ferrocl_clang::Compiler;
use ferrocl_ir::CompileError;
use ferrocl_protocol::{CompileRequest, Compiled, GREETING, Reply, Request, wire};

use crate::limits::{self, Limits};
use crate::{machine, optimise};

/// LLVM recurses as deep as the source nests. Only the pages that they touch cost memory.
const STACK_BYTES: usize = 256 << 20;

static COMPILER: LazyLock<Compiler> = LazyLock::new(Compiler::working_ahead);

pub fn serve(limits: Limits) -> ! {
    let (control, application) = detach();
    keep_freed_memory();
    // SAFETY: this is the only thread so far.
    unsafe { machine::initialise() };
    limits::watch(limits);
    while wait_for_connection(application) {
        let Ok(connection) = wire::accept(&control) else { break };
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
        if let Err(error) = thread.spawn(move || converse(Arc::new(connection), limits)) {
            eprintln!("cannot start a thread: {error}");
            break;
        }
    }
    exit()
}

/// Ends the process without running LLVM's destructors under the threads that still use it.
pub fn exit() -> ! {
    // SAFETY: it takes no pointer and does not return.
    unsafe { libc::_exit(0) }
}

/// Lets go of what came from the application: its files, its directory and its blocked signals.
/// Gives the control socket, and a descriptor that becomes readable when the application ends, or
/// -1 if the kernel has none to give.
fn detach() -> (UnixStream, i32) {
    let _ = std::env::set_current_dir("/");
    let inherited: Vec<i32> = std::fs::read_dir("/proc/self/fd")
        .into_iter()
        .flatten()
        .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok())
        .collect();
    // SAFETY: nothing in this process owns a descriptor yet, standard input included, and the
    // pointers are to live locals.
    unsafe {
        for descriptor in inherited.into_iter().filter(|&descriptor| descriptor > 2) {
            libc::close(descriptor);
        }
        let none: libc::sigset_t = std::mem::zeroed();
        libc::sigprocmask(libc::SIG_SETMASK, &raw const none, std::ptr::null_mut());
        libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
        let application = libc::syscall(libc::SYS_pidfd_open, libc::getppid(), 0) as i32;
        (UnixStream::from_raw_fd(0), application)
    }
}

/// Each request builds and frees megabytes. Given back to the kernel, they would be faulted in
/// again, page by page, for the next.
fn keep_freed_memory() {
    for (setting, bytes) in [
        (libc::M_TRIM_THRESHOLD, 32 << 20),
        (libc::M_TOP_PAD, 8 << 20),
        (libc::M_MMAP_THRESHOLD, 4 << 20),
    ] {
        // SAFETY: it takes no pointer, and no other thread is running yet.
        unsafe { libc::mallopt(setting, bytes) };
    }
}

/// False once the application has ended. The control socket alone would not tell, since a child of
/// the application may hold it open.
fn wait_for_connection(application: i32) -> bool {
    let mut watched =
        [0, application].map(|fd| libc::pollfd { fd, events: libc::POLLIN, revents: 0 });
    // SAFETY: the pointer and count are those of a live array.
    while unsafe { libc::poll(watched.as_mut_ptr(), 2, -1) } <= 0 {}
    watched[1].revents == 0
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
