//! Starting threads under `ulimit -v` or `ulimit -d`, without using up what is left.
//!
//! The system grants a stack for as long as one fits. The next allocation of any thread then fails,
//! and the C library ends the process if that is for a new thread's thread-local variables.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::{env, fs, io};

use rustix::process::{Resource, getrlimit};

use crate::fork::{Lazy, PerProcess};

/// The address space that the C library reserves for each of its allocator's arenas.
const MALLOC_ARENA_BYTES: u64 = 64 << 20;

/// What a new thread leaves for the application and for the commands that are running.
const RESERVE_BYTES: u64 = 16 << 20;

/// Each limit, with the field of `/proc/self/statm` that counts the pages under it.
const LIMITS: [(Resource, usize); 2] = [(Resource::As, 0), (Resource::Data, 5)];

/// The threads that have been admitted, and may not have taken their memory yet.
fn starting() -> &'static AtomicU64 {
    static COUNT: PerProcess<AtomicU64> = PerProcess::new();
    COUNT.get_or_init(AtomicU64::default)
}

/// Room for one thread. The thread drops it once it runs.
pub struct Admission(());

impl Admission {
    pub fn new(stack_bytes: usize) -> io::Result<Self> {
        static MOST_ARENAS: Lazy<u64> = Lazy::new(limit_malloc_arenas);
        let (admission, threads) = (Self(()), starting().fetch_add(1, SeqCst) + 1);
        let arenas = threads.min(*MOST_ARENAS);
        for (resource, field) in LIMITS {
            if let Some(limit) = getrlimit(resource).current
                && let Some(used) = used_bytes(field)
                && !fits(threads * stack_bytes as u64, arenas, limit.saturating_sub(used))
            {
                return Err(io::ErrorKind::OutOfMemory.into());
            }
        }
        Ok(admission)
    }
}

impl Drop for Admission {
    fn drop(&mut self) {
        starting().fetch_sub(1, SeqCst);
    }
}

fn used_bytes(field: usize) -> Option<u64> {
    let sizes = fs::read_to_string("/proc/self/statm").ok()?;
    let pages: u64 = sizes.split(' ').nth(field)?.parse().ok()?;
    Some(pages * rustix::param::page_size() as u64)
}

/// Whether the reserve is left beside these stacks, and those of the arenas that can be had.
fn fits(stack_bytes: u64, arenas: u64, free: u64) -> bool {
    let arenas = arenas.min(free / MALLOC_ARENA_BYTES);
    free >= stack_bytes + arenas * MALLOC_ARENA_BYTES + RESERVE_BYTES
}

/// Under a limit on the address space, keeps the allocator's arenas to an eighth of it. Returns how
/// many there may be.
///
/// The C library gives every new thread an arena, up to eight for each core, so our workers would
/// use up the application's address space without storing anything. A user's own choice stands.
fn limit_malloc_arenas() -> u64 {
    let is_chosen =
        || ["MALLOC_ARENA_MAX", "GLIBC_TUNABLES"].iter().any(|it| env::var_os(it).is_some());
    let Some(limit) = getrlimit(Resource::As).current.filter(|_| !is_chosen()) else {
        return u64::MAX;
    };
    let arenas = (limit / 8 / MALLOC_ARENA_BYTES).clamp(1, 1024);
    // SAFETY: `mallopt` takes any value, from any thread.
    unsafe { libc::mallopt(libc::M_ARENA_MAX, arenas as libc::c_int) };
    arenas
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn threads_fit_if_their_stacks_and_arenas_leave_the_reserve() {
        let fit = |threads: u64, free: u64| fits(threads * (4 << 20), threads, free << 20);
        assert_eq!([0, 19, 20, 63].map(|free| fit(1, free)), [false, false, true, true]);
        assert_eq!([64, 83, 84, 128].map(|free| fit(1, free)), [false, false, true, true]);
        assert_eq!([23, 24, 128, 152].map(|free| fit(2, free)), [false, true, false, true]);
    }
}
