//! Tells which kernels were running when a process of the program died.

use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::ExitStatus;

use ferrocl_system::running::{self, Interrupted};
use ferrocl_system::supervise;
use ferrocl_system::symbols::readable;

use crate::terminal;

/// How a process ended, unless that was plainly no crash. Only the program's own status is known.
fn fate(process: &Interrupted, own: Option<ExitStatus>) -> Option<String> {
    match own.and_then(supervise::crash_signal) {
        Some(signal) => Some(format!("died of {signal}")),
        None if process.was_exiting || own.is_some_and(|status| status.success()) => None,
        None => Some("ended abruptly".into()),
    }
}

/// `folder` is that of `FERROCL_RUNNING`, and `program` the id of the process that had `status`.
pub fn explain(folder: &Path, program: u32, status: ExitStatus, checks_bounds: bool) {
    // A signal from outside, such as that of Ctrl-C, is likely to have ended the other processes too.
    if status.signal().is_some() && supervise::crash_signal(status).is_none() {
        return;
    }
    let mut has_crashed = false;
    for process in running::interrupted(folder) {
        let Some(fate) = fate(&process, (process.process == program).then_some(status)) else {
            continue;
        };
        let names =
            Vec::from_iter(process.kernels.iter().map(|name| format!("'{}'", readable(name))));
        let [kernels, were] =
            if names.len() == 1 { ["kernel", "was"] } else { ["kernels", "were"] };
        terminal::complain(format_args!(
            "{} (process {}) {fate} while {kernels} {} {were} running",
            process.program,
            process.process,
            names.join(", ")
        ));
        has_crashed = true;
    }
    if has_crashed {
        let check = if checks_bounds {
            ""
        } else {
            "`ferrocl run --check` finds a kernel's stray accesses, and "
        };
        terminal::tell(format_args!(
            "ferrocl: {check}`ferrocl run --debug gdb --args PROGRAM` shows the line of a crash\n"
        ));
    }
}
