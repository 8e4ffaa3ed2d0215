//! Statics that stay usable in a forked child.

use std::marker::PhantomData;
use std::ops::Deref;
use std::ptr;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, Ordering};

use once_cell::race::OnceBox;

/// How many forks lie between the process that loaded the library and this one.
static GENERATION: AtomicU32 = AtomicU32::new(0);

/// A static that is made at first use. Racing threads may each make one, and one is kept.
///
/// With a `LazyLock`, a child that was forked meanwhile would wait for a thread that it lacks.
pub struct Lazy<T> {
    value: OnceBox<T>,
    make: fn() -> T,
}

impl<T> Lazy<T> {
    pub const fn new(make: fn() -> T) -> Self {
        Self { value: OnceBox::new(), make }
    }
}

impl<T> Deref for Lazy<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        self.value.get_or_init(|| Box::new((self.make)()))
    }
}

/// A lazily made value that a forked child makes anew.
///
/// The child leaks the parent's value, whose threads are gone and whose locks may be held.
pub struct PerProcess<T> {
    current: AtomicPtr<(u32, T)>,
    owns: PhantomData<T>,
}

impl<T: Send + Sync> PerProcess<T> {
    pub const fn new() -> Self {
        Self { current: AtomicPtr::new(ptr::null_mut()), owns: PhantomData }
    }

    /// The value, if this process has made it.
    pub fn get(&self) -> Option<&T> {
        // SAFETY: a published box is freed only by `drop`.
        let (generation, value) = unsafe { self.current.load(Ordering::Acquire).as_ref() }?;
        (*generation == GENERATION.load(Ordering::Relaxed)).then_some(value)
    }

    /// The value. Racing threads may each call `make`; one result is kept.
    pub fn get_or_init(&self, make: impl Fn() -> T) -> &T {
        loop {
            let seen = self.current.load(Ordering::Acquire);
            if let Some(value) = self.get() {
                return value;
            }
            count_forks();
            let made = Box::into_raw(Box::new((GENERATION.load(Ordering::Relaxed), make())));
            let swap =
                self.current.compare_exchange(seen, made, Ordering::AcqRel, Ordering::Acquire);
            if swap.is_err() {
                // SAFETY: the box was never published.
                drop(unsafe { Box::from_raw(made) });
            }
        }
    }
}

impl<T: Send + Sync> Default for PerProcess<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> Drop for PerProcess<T> {
    fn drop(&mut self) {
        let current = *self.current.get_mut();
        // SAFETY: the pointer is null or a box, and no borrow of `self` is left.
        unsafe {
            if !current.is_null() && (*current).0 == GENERATION.load(Ordering::Relaxed) {
                drop(Box::from_raw(current));
            }
        }
    }
}

fn count_forks() {
    extern "C" fn in_child() {
        GENERATION.fetch_add(1, Ordering::Relaxed);
    }
    // Racing threads may each register the handler, and a fork that counts twice does no harm.
    static IS_REGISTERED: AtomicBool = AtomicBool::new(false);
    if !IS_REGISTERED.load(Ordering::Acquire) {
        // SAFETY: the handler only touches an atomic, and the library is never unloaded.
        unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
        IS_REGISTERED.store(true, Ordering::Release);
    }
}
