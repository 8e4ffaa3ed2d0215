//! Contexts.

use std::sync::{Arc, Weak};

use ferrocl_system::sync::Mutex;

use crate::device_queue::DefaultQueues;
use crate::memory::SharedHeap;
use crate::{Destructors, Device, Header, Queue};

/// The application's callback for the text of a report.
pub type Listener = Box<dyn Fn(&str) + Send + Sync>;

pub struct Context {
    pub header: Header,
    pub devices: Vec<Arc<Device>>,
    /// The properties as the application gave them.
    pub properties: Vec<isize>,
    listener: Option<Listener>,
    pub shared_memory: SharedHeap,
    queues: Mutex<Vec<Weak<Queue>>>,
    pub default_queues: DefaultQueues,
    pub destructors: Destructors,
}

impl Context {
    pub fn new(
        devices: Vec<Arc<Device>>,
        properties: Vec<isize>,
        listener: Option<Listener>,
    ) -> Arc<Self> {
        let (header, shared_memory, queues, default_queues, destructors) = Default::default();
        Arc::new(Self {
            header,
            devices,
            properties,
            listener,
            shared_memory,
            queues,
            default_queues,
            destructors,
        })
    }

    /// Delivers a [report](ferrocl_system::report::deliver), and hands it to the application's
    /// callback on this thread. Hold no lock, and end the command only afterwards: from then on
    /// the application may free what its callback uses.
    pub fn report(&self, report: &str) {
        let text = ferrocl_system::report::deliver(report);
        if let Some(listener) = &self.listener {
            listener(&text);
        }
    }

    pub fn has_device(&self, device: &Arc<Device>) -> bool {
        self.devices.iter().any(|own| Arc::ptr_eq(own, device))
    }

    pub(crate) fn add_queue(&self, queue: &Arc<Queue>) {
        let mut queues = self.queues.lock();
        if queues.len() == queues.capacity() {
            queues.retain(|queue| queue.strong_count() > 0);
        }
        queues.push(Arc::downgrade(queue));
    }

    /// The number of its queues that are on a device.
    pub fn device_queues(&self) -> usize {
        let queues = self.queues.lock().clone();
        queues.iter().filter_map(Weak::upgrade).filter(|it| it.device_size.get().is_some()).count()
    }

    /// Waits for the commands that are in any of its queues now.
    pub fn finish(&self) {
        let queues = self.queues.lock().clone();
        queues.iter().filter_map(Weak::upgrade).for_each(|queue| queue.finish());
    }
}
