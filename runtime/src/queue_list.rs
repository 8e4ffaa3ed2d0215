//! A context's queues. A queue keeps its context alive, so the context only has weak references.

use std::any::Any;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Weak};

use ferrocl_system::sync::Mutex;

use crate::Device;

/// What a context needs of its queues.
pub trait ListedQueue: Any + Send + Sync {
    /// Waits for all commands that are enqueued so far.
    fn drain(&self);

    fn is_on_device(&self) -> bool;
}

impl dyn ListedQueue {
    /// The bits of the `queue_t` that kernels see.
    pub fn argument(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }
}

#[derive(Default)]
pub struct QueueList {
    queues: Mutex<Vec<Weak<dyn ListedQueue>>>,
    /// How many there have ever been.
    added: AtomicUsize,
}

impl QueueList {
    pub(crate) fn add(&self, queue: Weak<dyn ListedQueue>) {
        self.added.fetch_add(1, Ordering::Relaxed);
        let mut queues = self.queues.lock();
        if queues.len() == queues.capacity() {
            queues.retain(|queue| queue.strong_count() > 0);
        }
        queues.push(queue);
    }

    fn live(&self) -> impl Iterator<Item = Arc<dyn ListedQueue>> {
        let queues = self.queues.lock().clone();
        queues.into_iter().filter_map(|queue| queue.upgrade())
    }

    /// Whether there has been more than one queue.
    pub(crate) fn has_had_several(&self) -> bool {
        self.added.load(Ordering::Relaxed) > 1
    }

    /// The number of queues that are on a device.
    pub fn on_device(&self) -> usize {
        self.live().filter(|queue| queue.is_on_device()).count()
    }

    /// Waits for the commands that are in any of the queues now.
    pub fn drain(&self) {
        self.live().for_each(|queue| queue.drain());
    }
}

/// The default queue on each device. Being the default does not keep a queue alive.
#[derive(Default)]
pub struct DefaultQueues(Mutex<Vec<(usize, Weak<dyn ListedQueue>)>>);

fn key(device: &Arc<Device>) -> usize {
    Arc::as_ptr(device).addr()
}

impl DefaultQueues {
    pub fn get(&self, device: &Arc<Device>) -> Option<Arc<dyn ListedQueue>> {
        self.0.lock().iter().find(|entry| entry.0 == key(device))?.1.upgrade()
    }

    pub(crate) fn set(&self, device: &Arc<Device>, queue: Weak<dyn ListedQueue>) {
        let mut queues = self.0.lock();
        queues.retain(|entry| entry.0 != key(device));
        queues.push((key(device), queue));
    }
}
