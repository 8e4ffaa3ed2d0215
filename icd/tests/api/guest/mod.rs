//! Living in other programs' processes. Each test has a process of its own.

mod calls;
mod cores;
mod environment;
mod failures;
mod fork;
mod helper;
mod large;
mod load;
mod many_cores;
mod memory;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::mpsc;

use crate::cache::{entries, passes, without_helper};
use crate::harness::*;

/// Builds a program that no other call has, and checks a launch that is large enough for all threads.
fn work(rig: &Rig, salt: u32) {
    let source = format!(
        "kernel void mix(global uint *x) {{ uint i = get_global_id(0); x[i] = i * i + {salt}u; }}"
    );
    let numbers = rig.zeros::<u32>(1 << 18);
    rig.run(&rig.kernel(source), &[numbers.length], &[], &[&numbers]);
    assert!(
        (0u32..).zip(rig.read(&numbers)).all(|(i, x)| x == i.wrapping_mul(i).wrapping_add(salt))
    );
}

/// The `status` files of the library's threads.
fn our_threads() -> Vec<String> {
    let threads = fs::read_dir("/proc/self/task").unwrap();
    let statuses =
        threads.filter_map(|thread| fs::read_to_string(thread.ok()?.path().join("status")).ok());
    statuses.filter(|status| field(status, "Name").starts_with("ferrocl")).collect()
}

fn field<'a>(status: &'a str, name: &str) -> &'a str {
    status.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':')).unwrap().trim()
}

fn own_field(name: &str) -> String {
    field(&fs::read_to_string("/proc/thread-self/status").unwrap(), name).to_owned()
}

/// Runs a command and its callback on the library's threads.
fn start_threads(rig: &Rig) {
    let (gate, (tell, told)) = (rig.user_event(), mpsc::channel());
    on_status(&native(&rig.queue, &[&gate], || ()), CL_COMPLETE, move |_| tell.send(()).unwrap());
    complete(&gate);
    told.recv().unwrap();
}

const NO_CACHE: &[(&str, &str)] = &[("FERROCL_CACHE_DIR", "off")];

/// A size in a `status` file.
fn kibibytes(status: &str, name: &str) -> u64 {
    field(status, name).trim_end_matches(" kB").parse().unwrap()
}

fn status_of_process(id: impl std::fmt::Display) -> String {
    fs::read_to_string(format!("/proc/{id}/status")).unwrap()
}

fn leave_address_space(bytes: u64) {
    set_limit(libc::RLIMIT_AS, (kibibytes(&status_of_process("self"), "VmSize") << 10) + bytes);
}

/// The id of this process's only child.
fn helper_id() -> i32 {
    let ids = fs::read_dir("/proc").unwrap().flatten();
    let ids = ids.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    let is_child = |id: &i32| {
        let status = fs::read_to_string(format!("/proc/{id}/status"));
        status.is_ok_and(|status| field(&status, "PPid") == std::process::id().to_string())
    };
    <[i32; 1]>::try_from(ids.filter(is_child).collect::<Vec<_>>()).unwrap()[0]
}

fn signal_helper(signal: i32) {
    // SAFETY: it takes no pointer, and the process is our child.
    assert_eq!(unsafe { libc::kill(helper_id(), signal) }, 0);
}

/// Runs `body` in a child of `fork`, which a hang cannot keep alive, and gives its id.
fn forked(body: impl FnOnce()) -> i32 {
    // SAFETY: the child never returns to the test harness.
    unsafe {
        let child = libc::fork();
        if child == 0 {
            libc::alarm(120);
            let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(body));
            libc::_exit(outcome.is_err().into());
        }
        child
    }
}

/// The wait status of a child, or of any for -1. It is `None` if there is no such child.
fn reap(child: i32) -> Option<i32> {
    let mut status = 0;
    // SAFETY: it writes `status` only.
    (unsafe { libc::waitpid(child, &mut status, 0) } > 0).then_some(status)
}

fn set_limit(resource: libc::__rlimit_resource_t, value: u64) {
    let limit = libc::rlimit { rlim_cur: value, rlim_max: libc::RLIM_INFINITY };
    // SAFETY: it reads `limit` only.
    assert_eq!(unsafe { libc::setrlimit(resource, &limit) }, 0);
}

/// Builds `mock.c` in this folder, for `LD_PRELOAD`.
fn mock_library(folder: &Path) -> PathBuf {
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/api/guest/mock.c");
    let library = folder.join("mock.so");
    let built = Command::new("cc").args(["-shared", "-fPIC", source, "-o"]).arg(&library).status();
    assert!(built.unwrap().success());
    library
}
