//! Runs a program as a child, and stands in for it towards whoever started us.

use std::io;
use std::mem::MaybeUninit;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitCode, ExitStatus};

use libc::{SIGALRM, SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, c_int, sigset_t};

const FORWARDED: [c_int; 7] = [SIGALRM, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2];

fn set_of(signals: impl IntoIterator<Item = c_int>) -> sigset_t {
    let mut set = MaybeUninit::uninit();
    // SAFETY: `sigemptyset` initialises the set.
    unsafe {
        libc::sigemptyset(set.as_mut_ptr());
        signals.into_iter().for_each(|signal| _ = libc::sigaddset(set.as_mut_ptr(), signal));
        set.assume_init()
    }
}

/// Runs `command` to its end, and passes on the signals that are sent to us meanwhile.
/// Gives its id and its status. Only signals that reach the calling thread are passed on, so the process should have no other.
pub fn run(command: &mut Command) -> io::Result<(u32, ExitStatus)> {
    let (awaited, mut mask) = (set_of(FORWARDED.into_iter().chain([SIGCHLD])), set_of([]));
    // SAFETY: the sets are initialised, and the closure makes only calls that a signal handler may.
    unsafe {
        libc::sigprocmask(libc::SIG_BLOCK, &awaited, &mut mask);
        // While this signal is ignored, a child leaves no status.
        let on_child = libc::signal(SIGCHLD, libc::SIG_DFL);
        command.pre_exec(move || {
            libc::signal(SIGCHLD, on_child);
            libc::sigprocmask(libc::SIG_SETMASK, &mask, std::ptr::null_mut());
            // The one signal that cannot be passed on.
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
            Ok(())
        });
    }
    let mut child = command.spawn()?;
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok((child.id(), status));
        }
        // SAFETY: zeros are a valid record, and the child's id is its own until we have its status.
        unsafe {
            let mut record: libc::siginfo_t = std::mem::zeroed();
            let signal = libc::sigwaitinfo(&awaited, &mut record);
            // A terminal sends the signals of its keys to the child as well.
            let is_key = record.si_code == libc::SI_KERNEL && matches!(signal, SIGINT | SIGQUIT);
            if FORWARDED.contains(&signal) && !is_key {
                libc::kill(child.id() as libc::pid_t, signal);
            }
        }
    }
}

/// The name of the signal that has ended a process, if it is one that a process's own fault raises.
pub fn crash_signal(status: ExitStatus) -> Option<&'static str> {
    match status.signal()? {
        libc::SIGSEGV => Some("SIGSEGV"),
        libc::SIGBUS => Some("SIGBUS"),
        libc::SIGILL => Some("SIGILL"),
        libc::SIGFPE => Some("SIGFPE"),
        libc::SIGTRAP => Some("SIGTRAP"),
        libc::SIGABRT => Some("SIGABRT"),
        _ => None,
    }
}

/// Ends as the child did: with its code, or by its signal.
pub fn end_like(status: ExitStatus) -> ExitCode {
    let Some(signal) = status.signal() else {
        return ExitCode::from(status.code().unwrap_or(1) as u8);
    };
    // SAFETY: these change only how this process ends. Its core would replace the child's.
    unsafe {
        libc::prctl(libc::PR_SET_DUMPABLE, 0);
        libc::signal(signal, libc::SIG_DFL);
        libc::sigprocmask(libc::SIG_UNBLOCK, &set_of([signal]), std::ptr::null_mut());
        libc::raise(signal);
    }
    // The first process of a container outlives its own signals.
    ExitCode::from(128 + signal as u8)
}
