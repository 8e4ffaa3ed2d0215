//! What the threads of one instrumented launch share.

use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;

use ferrocl_instrument::ObjectKind;
use ferrocl_ir::Space;

use crate::arguments::ArgumentRules;
use crate::findings::Kind;
use crate::footprint::Marks;
use crate::record::Numbering;
use crate::regions::Regions;
use crate::releases::Releases;
use crate::setup::Setup;

/// Workers only read it while all goes well, apart from adding entries of their own to its maps.
pub struct Monitor<'a> {
    pub setup: Setup<'a>,
    pub regions: Regions<'a>,
    pub rules: ArgumentRules,
    pub numbering: Numbering,
    pub releases: Releases,
    /// What the launch has touched, if the `order` check wants to know.
    pub marks: Option<Marks>,
    pub lacks_memory: AtomicBool,
    /// The kind of fault after which the launch could not go on.
    pub cause: OnceLock<Kind>,
}

impl<'a> Monitor<'a> {
    /// Gives `None` for lack of memory.
    pub fn new(setup: Setup<'a>, marks: Option<Marks>) -> Option<Self> {
        Some(Self {
            regions: Regions::new(setup.plan, &setup.extents)?,
            rules: ArgumentRules::new(setup.plan, &setup.extents)?,
            numbering: Numbering::new(setup.plan.sites.len(), setup.groups().iter().product()),
            releases: Releases::default(),
            marks,
            lacks_memory: false.into(),
            cause: OnceLock::new(),
            setup,
        })
    }

    /// Whether the kernel may read global memory that nothing has written.
    pub fn may_read_unwritten(&self) -> bool {
        let mut objects = self.setup.plan.objects.iter().zip(&self.regions.shadows);
        objects.any(|(object, shadow)| object.usage.may_read() && !shadow.flags.is_null())
    }

    /// The value of [`Hidden::Watched`](ferrocl_instrument::protocol::Hidden::Watched).
    pub fn watched(&self) -> u64 {
        let (plan, shadows) = (self.setup.plan, &self.regions.shadows);
        let has_shadows = plan.options.race || plan.options.uninitialized;
        let is_traced = self.marks.as_ref().is_some_and(|marks| marks.is_whole);
        let is_watched = plan.objects.iter().enumerate().take(63).map(|(at, object)| {
            (object.space == Space::Local && has_shadows)
                || shadows[at].is_needed()
                || self.rules.concern(at)
                // Images are trusted objects.
                || (is_traced && (object.is_global() || object.kind == ObjectKind::Trusted))
        });
        (0..)
            .zip(is_watched)
            .fold(u64::MAX, |mask, (at, is_watched)| mask ^ u64::from(!is_watched) << at)
    }
}
