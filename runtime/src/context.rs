//! Contexts.

use std::sync::Arc;

use crate::heap::{Heap, SharedHeap};
use crate::queue_list::{DefaultQueues, QueueList};
use crate::{Destructors, Device, Header};

/// The application's callback for the text of a report.
pub type Listener = Box<dyn Fn(&str) + Send + Sync>;

pub struct Context {
    pub header: Header,
    pub devices: Vec<Arc<Device>>,
    /// The properties as the application gave them.
    pub properties: Vec<isize>,
    listener: Option<Listener>,
    pub shared_memory: SharedHeap,
    /// Declared after the allocations, so that it outlives them.
    pub heap: Heap,
    pub queues: QueueList,
    pub default_queues: DefaultQueues,
    pub destructors: Destructors,
}

impl Context {
    pub fn new(
        devices: Vec<Arc<Device>>,
        properties: Vec<isize>,
        listener: Option<Listener>,
    ) -> Arc<Self> {
        let (header, shared_memory, heap, queues, default_queues, destructors) = Default::default();
        Arc::new(Self {
            header,
            devices,
            properties,
            listener,
            shared_memory,
            heap,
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
}
