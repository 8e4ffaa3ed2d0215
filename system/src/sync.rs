//! Locks that do not poison and that a child of `fork` can use.
//!
//! They have `parking_lot`'s interface, on the standard library's locks. `parking_lot` queues all
//! waiting threads in one table for the whole process. A child of `fork` inherits that table with
//! the entries of threads that it lacks, and can then hang on a lock that it made itself.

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
