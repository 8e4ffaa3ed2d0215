//! Queues on the device. The driver runs what kernels enqueue, so these only have to be named.

use std::sync::{Arc, Weak};

use ferrocl_system::sync::Mutex;

use crate::{Device, Queue};

/// A context's default queue on each of its devices. Being the default does not keep one alive.
#[derive(Default)]
pub struct DefaultQueues(Mutex<Vec<(usize, Weak<Queue>)>>);

fn key(device: &Arc<Device>) -> usize {
    Arc::as_ptr(device).addr()
}

impl DefaultQueues {
    pub fn get(&self, device: &Arc<Device>) -> Option<Arc<Queue>> {
        self.0.lock().iter().find(|entry| entry.0 == key(device))?.1.upgrade()
    }

    pub fn set(&self, queue: &Arc<Queue>) {
        let mut queues = self.0.lock();
        queues.retain(|entry| entry.0 != key(&queue.device));
        queues.push((key(&queue.device), Arc::downgrade(queue)));
    }
}

impl Queue {
    /// The bits of the `queue_t` that kernels see.
    pub fn argument(self: &Arc<Self>) -> usize {
        Arc::as_ptr(self).addr()
    }
}
