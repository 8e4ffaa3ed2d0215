//! The device and its sub-devices.

use std::sync::Arc;

use crate::machine::Cores;
use crate::process::{Lazy, PerProcess};
use crate::{Header, Result, Scheduler, ensure};

/// A set of cores. All devices share their memory and their compiled code.
#[derive(Default)]
pub struct Device {
    pub header: Header,
    pub parent: Option<Arc<Device>>,
    /// The properties that a sub-device was made with.
    pub partition: Vec<isize>,
    /// A sub-device's cores. The root has whichever the process may use.
    cores: Option<Cores>,
    scheduler: PerProcess<Arc<Scheduler>>,
}

impl Device {
    pub fn root() -> &'static Arc<Device> {
        static ROOT: Lazy<Arc<Device>> = Lazy::new(Arc::default);
        &ROOT
    }

    /// The scheduler, which starts threads only when it has work for them.
    pub fn scheduler(&self) -> &Arc<Scheduler> {
        self.scheduler.get_or_init(|| match &self.cores {
            Some(cores) => Scheduler::confined(cores.clone()),
            None => Scheduler::open(Cores::allowed()),
        })
    }

    pub fn compute_units(&self) -> usize {
        self.scheduler().cores().threads
    }

    /// Makes sub-devices with these numbers of compute units, each on cores of its own.
    pub fn split(
        self: &Arc<Self>,
        counts: &[usize],
        partition: &[isize],
    ) -> Result<Vec<Arc<Self>>> {
        let total = counts.iter().try_fold(0usize, |total, &count| total.checked_add(count));
        let fits = total.is_some_and(|total| (1..=self.compute_units()).contains(&total));
        ensure!(
            fits && !counts.contains(&0),
            InvalidDevicePartitionCount,
            "properties asks for the parts {counts:?} of a device with {} compute units",
            self.compute_units()
        );
        let mut first = 0;
        let parts = counts.iter().map(|&count| {
            let cores = self.scheduler().cores().part(first, count);
            first += count;
            Arc::new(Self {
                parent: Some(self.clone()),
                partition: partition.to_vec(),
                cores: Some(cores),
                ..Self::default()
            })
        });
        Ok(parts.collect())
    }
}
