//! What the threads of one instrumented launch share.

use std::sync::atomic::AtomicBool;

use ferrocl_ir::Space;

use crate::Setup;
use crate::order::Releases;
use crate::regions::Regions;

pub struct Monitor<'a> {
    pub(crate) setup: Setup<'a>,
    pub(crate) regions: Regions<'a>,
    pub(crate) releases: Releases,
    pub(crate) lacks_memory: AtomicBool,
}

impl<'a> Monitor<'a> {
    /// Gives `None` for lack of memory.
    pub fn new(setup: Setup<'a>) -> Option<Self> {
        let regions = Regions::new(setup.plan, &setup.extents)?;
        Some(Self { setup, regions, releases: Releases::default(), lacks_memory: false.into() })
    }

    pub fn setup(&self) -> &Setup<'a> {
        &self.setup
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
