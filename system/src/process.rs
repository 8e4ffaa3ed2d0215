//! Living in another program's process: its signals, stacks and floating-point mode.

use std::cell::Cell;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::thread::{Builder, JoinHandle};
use std::{io, ptr};

pub use ferrocl_cpu::{FlushingFloatMode, NeutralFloatMode};

use crate::address_space::Admission;

/// The stack of our lasting threads. It is small, as a device may have hundreds and a limit on the
/// address space counts all of it. Work that needs more moves to a temporary thread.
const OWN_STACK_BYTES: usize = 4 << 20;

/// The stack of a temporary thread that compiles.
const COMPILER_STACK_BYTES: usize = 64 << 20;

/// The free stack that an application's thread needs for us to compile or run kernels on it.
const BORROWED_STACK_BYTES: usize = 1 << 20;

/// Starts a thread that takes none of the application's signals, in the neutral floating-point mode.
/// Fails if the system refuses it, or if it would take the last of a limited address space.
pub fn spawn(name: &str, body: impl FnOnce() + Send + 'static) -> io::Result<JoinHandle<()>> {
    let admission = Admission::new(OWN_STACK_BYTES)?;
    without_signals(|| {
        builder(name, OWN_STACK_BYTES).spawn(|| {
            drop(admission);
            let _mode = NeutralFloatMode::enter();
            body();
        })
    })
}

fn builder(name: &str, stack_bytes: usize) -> Builder {
    Builder::new().name(name.to_owned()).stack_size(stack_bytes)
}

/// Runs `body` with all signals blocked but faults, so that the threads it starts inherit that.
fn without_signals<R>(body: impl FnOnce() -> R) -> R {
    let mut blocked = MaybeUninit::uninit();
    let mut before = MaybeUninit::uninit();
    // SAFETY: `sigfillset` initialises one set and `pthread_sigmask` the other.
    unsafe {
        libc::sigfillset(blocked.as_mut_ptr());
        for fault in [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE, libc::SIGTRAP] {
            libc::sigdelset(blocked.as_mut_ptr(), fault);
        }
        libc::pthread_sigmask(libc::SIG_BLOCK, blocked.as_ptr(), before.as_mut_ptr());
    }
    let result = body();
    // SAFETY: `before` was written above.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, before.as_ptr(), ptr::null_mut()) };
    result
}

/// Whether all of some addresses have memory behind them.
pub fn is_mapped(addresses: Range<usize>) -> bool {
    let start = addresses.start & !(rustix::param::page_size() - 1);
    let (page, bytes) = (ptr::without_provenance_mut(start), addresses.end - start);
    // SAFETY: with this flag the call only checks the range, and changes nothing.
    let outcome = unsafe { rustix::mm::msync(page, bytes, rustix::mm::MsyncFlags::ASYNC) };
    outcome != Err(rustix::io::Errno::NOMEM)
}

/// Whether the calling thread has the stack to compile and run kernels.
///
/// A coroutine on a stack of its own making does not, as its size is unknown.
pub fn has_large_stack() -> bool {
    has_stack(BORROWED_STACK_BYTES)
}

fn has_stack(bytes: usize) -> bool {
    thread_local!(static BOUNDS: Cell<Option<(usize, usize)>> = const { Cell::new(None) });
    let (low, high) = BOUNDS.get().unwrap_or_else(|| {
        let stack = stack_bounds();
        BOUNDS.set(Some((stack.start, stack.end)));
        (stack.start, stack.end)
    });
    let here = ptr::from_ref(&low).addr();
    (low.saturating_add(bytes)..high).contains(&here)
}

fn stack_bounds() -> Range<usize> {
    let mut attributes = MaybeUninit::uninit();
    let (mut low, mut size) = (ptr::null_mut(), 0);
    // SAFETY: the attributes are read and destroyed only if they were initialised.
    unsafe {
        if libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()) == 0 {
            libc::pthread_attr_getstack(attributes.as_ptr(), &mut low, &mut size);
            libc::pthread_attr_destroy(attributes.as_mut_ptr());
        }
    }
    low.addr()..low.addr() + size
}

/// Runs `body` here, or on a thread of ours if the caller's stack is small.
///
/// # Panics
/// If the system refuses the thread.
pub fn on_large_stack<R: Send>(body: impl FnOnce() -> R + Send) -> R {
    if has_large_stack() {
        return body();
    }
    on_own_stack(COMPILER_STACK_BYTES, body).expect("a thread with a large stack starts")
}

/// Runs `body`, which may need this much stack, on a thread that has it. The caller
/// [has a large stack](has_large_stack). Fails if that takes a thread and the system refuses it.
#[inline]
pub fn with_stack<R: Send>(bytes: u64, body: impl FnOnce() -> R + Send) -> io::Result<R> {
    let bytes = bytes as usize + BORROWED_STACK_BYTES / 8;
    if bytes <= BORROWED_STACK_BYTES || has_stack(bytes) {
        return Ok(body());
    }
    on_own_stack(bytes + BORROWED_STACK_BYTES, body)
}

/// The thread inherits the caller's cores and floating-point mode.
fn on_own_stack<R: Send>(bytes: usize, body: impl FnOnce() -> R + Send) -> io::Result<R> {
    std::thread::scope(|scope| {
        let thread = without_signals(|| builder("ferrocl-call", bytes).spawn_scoped(scope, body))?;
        Ok(thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}
