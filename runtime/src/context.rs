//! Contexts.

use std::sync::Arc;

use crate::memory::SharedHeap;
use crate::{Destructors, Device, Header};

pub struct Context {
    pub header: Header,
    pub devices: Vec<Arc<Device>>,
    /// The properties as the application gave them.
    pub properties: Vec<isize>,
    pub shared_memory: SharedHeap,
    pub destructors: Destructors,
}

impl Context {
    pub fn new(devices: Vec<Arc<Device>>, properties: Vec<isize>) -> Arc<Self> {
        let (header, shared_memory, destructors) = Default::default();
        Arc::new(Self { header, devices, properties, shared_memory, destructors })
    }

    pub fn has_device(&self, device: &Arc<Device>) -> bool {
        self.devices.iter().any(|own| Arc::ptr_eq(own, device))
    }
}
