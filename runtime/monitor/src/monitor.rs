//! What the threads of one instrumented launch share.

use std::sync::atomic::AtomicBool;

use ferrocl_ir::Space;

use crate::record::Numbering;
use crate::regions::Regions;
use crate::releases::Releases;
use crate::setup::Setup;

/// Workers only read it while all goes well, apart from adding entries of their own to its maps.
pub struct Monitor<'a> {
    pub setup: Setup<'a>,
    pub regions: Regions<'a>,
    pub numbering: Numbering,
    pub releases: Releases,
    pub lacks_memory: AtomicBool,
}

impl<'a> Monitor<'a> {
    /// Gives `None` for lack of memory.
    pub fn new(setup: Setup<'a>) -> Option<Self> {
        Some(Self {
            regions: Regions::new(setup.plan, &setup.extents)?,
            numbering: Numbering::new(setup.plan.sites.len(), setup.groups().iter().product()),
            releases: Releases::default(),
            lacks_memory: false.into(),
            setup,
        })
    }

    /// The value of [`Hidden::Watched`](ferrocl_instrument::protocol::Hidden::Watched).
    pub fn watched(&self) -> u64 {
        let objects = self.setup.plan.objects.iter().zip(&self.regions.shadows).take(63);
        let is_watched =
            objects.map(|(object, shadow)| object.space == Space::Local || shadow.is_needed());
        (0..)
            .zip(is_watched)
            .fold(u64::MAX, |mask, (at, is_watched)| mask ^ u64::from(!is_watched) << at)
    }
}
