//! Contexts.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use ferrocl_system::report::Subject;
use ferrocl_system::suppress;

use crate::heap::{Heap, Revealed, SharedHeap};
use crate::queue_list::{DefaultQueues, QueueList};
use crate::views::Views;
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
    /// The bytes of the largest memory object that it has had.
    pub(crate) largest_buffer: AtomicUsize,
    pub(crate) views: Views,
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
        ferrocl_system::seed_notice::give_on_failure();
        let (header, shared_memory, heap, queues, default_queues, destructors) = Default::default();
        Arc::new(Self {
            header,
            devices,
            properties,
            listener,
            shared_memory,
            heap,
            largest_buffer: 0.into(),
            views: Views::default(),
            queues,
            default_queues,
            destructors,
        })
    }

    /// Delivers a [report](ferrocl_system::report::deliver), and hands it to the application's
    /// callback on this thread. Hold no lock, and end the command only afterwards: from then on
    /// the application may free what its callback uses.
    pub fn report(&self, report: &str) {
        self.report_about(None, report);
    }

    /// As [`Self::report`], for a report that may have a subject.
    pub fn report_about(&self, subject: Option<Subject>, report: &str) {
        let text = ferrocl_system::report::deliver_about(subject, report);
        if let Some(listener) = &self.listener {
            listener(&text);
        }
    }

    /// Makes those reports of the `mapping` check that have not been made before.
    pub(crate) fn report_mapping(&self, reports: impl IntoIterator<Item = String>) {
        for report in reports.into_iter().filter(|report| self.views.is_new(report)) {
            let subject =
                Subject { kind: "mapping".into(), function: "host".into(), ..Subject::default() };
            let text = format!("mapping: {report}");
            suppress::judge(&subject).show(&text, || self.report_about(Some(subject), &text));
        }
    }

    /// Brings the contents of coarse-grain shared memory to `address`, for what reports call `user`.
    pub fn reveal(&self, address: usize, user: &str) -> Option<Revealed> {
        let revealed = self.shared_memory.find(address)?.reveal()?;
        self.report_mapping(revealed.was_written.then(|| {
            format!("{user} lacks what the host has written to coarse-grain shared memory while that was not mapped")
        }));
        Some(revealed)
    }

    pub fn has_device(&self, device: &Arc<Device>) -> bool {
        self.devices.iter().any(|own| Arc::ptr_eq(own, device))
    }
}
