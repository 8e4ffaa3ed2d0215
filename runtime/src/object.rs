//! What all objects have in common.

use std::sync::atomic::{AtomicPtr, AtomicU32, Ordering};

use ferrocl_system::sync::Mutex;

/// Room in an object for the API layer, which hands out this field's address as the handle.
#[derive(Debug, Default)]
#[repr(C)]
pub struct Header {
    pub dispatch: AtomicPtr<()>,
    /// The object's type. Zero before it has had a handle, and once it is gone.
    pub tag: AtomicU32,
    /// The references that the application holds. Each also counts once in the `Arc`.
    pub references: AtomicU32,
}

impl Drop for Header {
    fn drop(&mut self) {
        self.tag.store(0, Ordering::Release);
    }
}

/// Functions that run when their object is gone, the newest first.
#[derive(Default)]
pub struct Destructors(Mutex<Vec<Box<dyn FnOnce() + Send>>>);

impl Destructors {
    pub fn push(&self, destructor: impl FnOnce() + Send + 'static) {
        self.0.lock().push(Box::new(destructor));
    }
}

impl Drop for Destructors {
    fn drop(&mut self) {
        let destructors = std::mem::take(&mut *self.0.lock());
        destructors.into_iter().rev().for_each(|destructor| destructor());
    }
}
