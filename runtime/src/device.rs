//! The device and its sub-devices.

use std::sync::Arc;

use crate::fork::{Lazy, PerProcess};
use crate::machine::{Cores, Domain};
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
    domains: PerProcess<Vec<Domain>>,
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

    fn cores(&self) -> &Cores {
        self.scheduler().pool().cores()
    }

    fn part(self: &Arc<Self>, cores: Cores, partition: &[isize]) -> Arc<Self> {
        let (parent, partition) = (Some(self.clone()), partition.to_vec());
        Arc::new(Self { parent, partition, cores: Some(cores), ..Self::default() })
    }

    /// The domains that the device has more than one of, from the widest to the narrowest.
    pub fn domains(&self) -> &[Domain] {
        let splits = |&domain: &Domain| self.cores().split_by(domain).is_some();
        self.domains.get_or_init(|| Domain::ALL.into_iter().filter(splits).collect::<Vec<_>>())
    }

    /// Makes a sub-device for each instance of one of [`Self::domains`].
    pub fn split_by(self: &Arc<Self>, domain: Domain, partition: &[isize]) -> Vec<Arc<Self>> {
        let parts = self.cores().split_by(domain).into_iter().flatten();
        parts.map(|cores| self.part(cores, partition)).collect()
    }

    pub fn compute_units(&self) -> usize {
        self.cores().threads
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
            first += count;
            self.part(self.cores().part(first - count, count), partition)
        });
        Ok(parts.collect())
    }
}
