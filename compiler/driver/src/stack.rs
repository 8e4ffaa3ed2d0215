//! Room on the stack for the compiler, whichever thread the application calls us on.

use std::mem::MaybeUninit;
use std::sync::Mutex;

/// Threads with at least this much stack run the compiler themselves.
const ENOUGH_BYTES: usize = 1 << 20;

const LENT_BYTES: usize = 16 << 20;

fn has_room() -> bool {
    let mut attributes = MaybeUninit::uninit();
    let mut bytes = 0;
    // SAFETY: the attributes are read and destroyed only after they were filled in.
    unsafe {
        // The main thread's stack grows, and asking for its size means reading `/proc`.
        if libc::gettid() == libc::getpid() {
            return true;
        }
        if libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()) == 0 {
            libc::pthread_attr_getstacksize(attributes.as_ptr(), &mut bytes);
            libc::pthread_attr_destroy(attributes.as_mut_ptr());
        }
    }
    bytes >= ENOUGH_BYTES
}

/// Runs `work` here, or on a thread of its own if this one's stack is small.
pub fn with_room<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    if has_room() {
        return work();
    }
    let work = Mutex::new(Some(work));
    let run = || work.lock().ok().and_then(|mut work| work.take()).expect("it runs once")();
    std::thread::scope(|scope| {
        match std::thread::Builder::new().stack_size(LENT_BYTES).spawn_scoped(scope, run) {
            Ok(thread) => thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            Err(_) => run(),
        }
    })
}
