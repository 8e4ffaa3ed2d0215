//! Names the seed of a shaken run that fails. Under `ferrocl run`, the command does that.

use std::ffi::{c_int, c_void};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use crate::{settings, shaking};

unsafe extern "C" {
    /// As `atexit`, but the handler gets the exit status.
    fn on_exit(handler: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
}

/// Names the seed, unless that has been done or there is none.
pub fn give() {
    static IS_GIVEN: AtomicBool = AtomicBool::new(false);
    let settings = settings::get();
    // Only the command asks for a tally.
    if let Some(seed) = settings.shake.filter(|_| settings.tally.is_none())
        && !IS_GIVEN.swap(true, Relaxed)
    {
        settings::write_line(format_args!("{}", shaking::advice(seed, "FERROCL_SHAKE")));
    }
}

/// Has the seed named if the process exits with an error. One that Ferrocl has picked is named at
/// once, since a crash would lose it.
pub fn give_on_failure() {
    extern "C" fn at_exit(status: c_int, _: *mut c_void) {
        if status != 0 {
            give();
        }
    }
    static IS_REGISTERED: AtomicBool = AtomicBool::new(false);
    let settings = settings::get();
    if settings.is_seed_picked {
        give();
    } else if settings.shake.is_some() && !IS_REGISTERED.swap(true, Relaxed) {
        // SAFETY: the handler ignores its argument, and the library is never unloaded.
        unsafe { on_exit(at_exit, std::ptr::null_mut()) };
    }
}
