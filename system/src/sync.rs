//! Locks that do not poison and that a child of `fork` can use.
//!
//! They have `parking_lot`'s interface, on the standard library's locks. `parking_lot` queues all
//! waiting threads in one table for the whole process. A child of `fork` inherits that table, and
//! an unlock then hands the lock to a thread that the child lacks, as the test below shows.

use std::ops::{Deref, DerefMut};
use std::sync::{self, LockResult, PoisonError, TryLockError};
use std::time::Duration;

/// A panic is caught at the API's boundary and reported, so the next call carries on.
fn unpoisoned<T>(result: LockResult<T>) -> T {
    result.unwrap_or_else(PoisonError::into_inner)
}

#[derive(Debug, Default)]
pub struct Mutex<T: ?Sized>(sync::Mutex<T>);

/// Empty only while [`Condvar`] waits with it.
pub struct MutexGuard<'a, T: ?Sized>(Option<sync::MutexGuard<'a, T>>);

impl<T> Mutex<T> {
    pub const fn new(value: T) -> Self {
        Self(sync::Mutex::new(value))
    }

    pub fn into_inner(self) -> T {
        unpoisoned(self.0.into_inner())
    }
}

impl<T: ?Sized> Mutex<T> {
    #[inline]
    pub fn lock(&self) -> MutexGuard<'_, T> {
        MutexGuard(Some(unpoisoned(self.0.lock())))
    }

    pub fn try_lock(&self) -> Option<MutexGuard<'_, T>> {
        match self.0.try_lock() {
            Ok(guard) => Some(MutexGuard(Some(guard))),
            Err(TryLockError::Poisoned(error)) => Some(MutexGuard(Some(error.into_inner()))),
            Err(TryLockError::WouldBlock) => None,
        }
    }

    pub fn get_mut(&mut self) -> &mut T {
        unpoisoned(self.0.get_mut())
    }
}

impl<T> From<T> for Mutex<T> {
    fn from(value: T) -> Self {
        Self::new(value)
    }
}

impl<T: ?Sized> Deref for MutexGuard<'_, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        self.0.as_ref().expect("the lock is held")
    }
}

impl<T: ?Sized> DerefMut for MutexGuard<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        self.0.as_mut().expect("the lock is held")
    }
}

#[derive(Debug, Default)]
pub struct Condvar(sync::Condvar);

impl Condvar {
    pub const fn new() -> Self {
        Self(sync::Condvar::new())
    }

    pub fn notify_one(&self) {
        self.0.notify_one();
    }

    pub fn notify_all(&self) {
        self.0.notify_all();
    }

    /// May also return for no reason.
    pub fn wait<T>(&self, guard: &mut MutexGuard<'_, T>) {
        guard.0 = guard.0.take().map(|held| unpoisoned(self.0.wait(held)));
    }

    pub fn wait_while<T>(&self, guard: &mut MutexGuard<'_, T>, waits: impl FnMut(&mut T) -> bool) {
        guard.0 = guard.0.take().map(|held| unpoisoned(self.0.wait_while(held, waits)));
    }

    /// As [`Self::wait_while`], but gives up after `limit`. Tells whether it did.
    pub fn wait_while_for<T>(
        &self,
        guard: &mut MutexGuard<'_, T>,
        waits: impl FnMut(&mut T) -> bool,
        limit: Duration,
    ) -> bool {
        let held = guard.0.take().expect("the lock is held");
        let (held, outcome) = unpoisoned(self.0.wait_timeout_while(held, limit, waits));
        guard.0 = Some(held);
        outcome.timed_out()
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;
    use std::thread;

    use rustix::process::{Pid, WaitOptions, waitpid};

    /// Whether a child of `fork` finishes `body` within a second.
    fn finishes_in_child(body: impl FnOnce()) -> bool {
        // SAFETY: the child only runs `body`, and then leaves without unwinding.
        unsafe {
            match Pid::from_raw(libc::fork()) {
                Some(child) => {
                    let (_, status) = waitpid(Some(child), WaitOptions::empty()).unwrap().unwrap();
                    status.exit_status() == Some(0)
                }
                None => {
                    libc::alarm(1);
                    body();
                    libc::_exit(0)
                }
            }
        }
    }

    /// Forks while another thread waits for a lock that the forking thread holds. The child then
    /// unlocks it and locks it again.
    macro_rules! survives_a_fork_with_a_waiter {
        ($mutex:ty) => {{
            let (lock, (tell, told)) = (<$mutex>::new(()), mpsc::channel());
            thread::scope(|scope| {
                let mut held = Some(lock.lock());
                scope.spawn(|| {
                    tell.send(rustix::thread::gettid()).unwrap();
                    drop(lock.lock());
                });
                let state = format!("/proc/self/task/{}/stat", told.recv().unwrap().as_raw_pid());
                while !std::fs::read_to_string(&state).unwrap().contains(") S ") {
                    thread::yield_now();
                }
                // `parking_lot` hands the lock straight to a thread that has waited for this long.
                thread::sleep(std::time::Duration::from_millis(10));
                finishes_in_child(|| {
                    drop(held.take());
                    drop(lock.lock());
                })
            })
        }};
    }

    #[test]
    fn a_forked_child_can_use_our_lock_where_it_hangs_on_that_of_parking_lot() {
        assert!(survives_a_fork_with_a_waiter!(super::Mutex<()>));
        assert!(!survives_a_fork_with_a_waiter!(parking_lot::Mutex<()>));
    }
}
