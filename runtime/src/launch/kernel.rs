//! One kernel of an executable, with all that its launches share.

use std::sync::{Arc, OnceLock};

use ferrocl_compiler::Summary;
use ferrocl_device::profile::Profile;
use ferrocl_monitor::Reporter;
use ferrocl_monitor::coverage::Sources;
use ferrocl_system::{debugger, settings};
use ferrocl_vectoriser::Traits;
use rustc_hash::FxHashMap;

use super::cost::Cost;
use super::error::LaunchError;
use super::layout::Layout;
use super::shaken::Shaker;
use super::tiers::Tiers;
use super::variables::Variables;

/// The kernels of a program's blocks, by the numbers in their names.
pub type Blocks = FxHashMap<u64, Arc<Kernel>>;

/// The constructors of a C++ program's objects, which run once, before its first kernel.
pub struct Constructors {
    pub kernels: Vec<Arc<Kernel>>,
    pub outcome: OnceLock<Result<(), LaunchError>>,
}

pub struct Kernel {
    pub(crate) compiled: Arc<ferrocl_compiler::Kernel>,
    pub(crate) variables: Arc<Variables>,
    pub(crate) sources: Arc<Sources>,
    pub(crate) reporter: Reporter,
    pub(crate) layout: Layout,
    pub(crate) tiers: Arc<Tiers>,
    pub(crate) cost: Cost,
    pub(crate) shaker: Shaker,
    /// The blocks of its program, unless it is one of them.
    pub(crate) blocks: Option<Arc<Blocks>>,
    pub(crate) constructors: Option<Arc<Constructors>>,
    /// The same kernel with probes, once a debugger has needed it.
    probed: OnceLock<Option<Arc<Self>>>,
}

impl Kernel {
    pub(crate) fn new(
        compiled: ferrocl_compiler::Kernel,
        variables: Arc<Variables>,
        sources: Arc<Sources>,
    ) -> Self {
        let compiled = Arc::new(compiled);
        let (signature, config) = (compiled.signature(), compiled.compiler().config());
        let function = &compiled.unit().module().functions[&signature.name];
        Self {
            layout: Layout::new(signature, function, config.instrumentation),
            tiers: Tiers::new(compiled.clone(), variables.clone()),
            compiled,
            variables,
            sources,
            reporter: Reporter::default(),
            cost: Cost::default(),
            shaker: Shaker::default(),
            blocks: None,
            constructors: None,
            probed: OnceLock::new(),
        }
    }

    /// The kernel that a launch runs in place of this one, if a debugger is to follow it.
    #[inline]
    pub(crate) fn for_debugger(&self) -> Option<&Arc<Self>> {
        let is_built_for_it = self.compiled.unit().module().debug.is_some();
        let is_wanted =
            settings::get().debug.unwrap_or_else(|| is_built_for_it && debugger::is_attached());
        if !is_wanted || self.compiled.has_probes() {
            return None;
        }
        self.probed.get_or_init(|| self.with_probes()).as_ref()
    }

    /// Probes can take a huge kernel past a limit. It then runs as it would with no debugger.
    fn with_probes(&self) -> Option<Arc<Self>> {
        let compiled = self.compiled.with_probes();
        let mut kernel = Self::new(compiled, self.variables.clone(), self.sources.clone());
        (kernel.blocks, kernel.constructors) = (self.blocks.clone(), self.constructors.clone());
        kernel.tiers.maker.baseline().inspect_err(|error| self.cannot_be_debugged(error)).ok()?;
        Some(Arc::new(kernel))
    }

    pub(crate) fn cannot_be_debugged(&self, error: &LaunchError) {
        let name = &self.signature().name;
        settings::write_line(format_args!("a debugger cannot follow kernel '{name}': {error}"));
    }

    /// The kernel's name, arguments and attributes.
    pub fn signature(&self) -> &ferrocl_ir::Kernel {
        self.compiled.signature()
    }

    /// The device that its launches are held to.
    pub(crate) fn profile(&self) -> &Profile {
        self.compiled.profile()
    }

    pub fn traits(&self) -> Result<&Traits, LaunchError> {
        Ok(&self.summary()?.traits)
    }

    pub fn max_group_size(&self) -> Result<u64, LaunchError> {
        Ok(self.compiled.max_group_size()?)
    }

    pub(crate) fn summary(&self) -> Result<&Summary, LaunchError> {
        Ok(self.compiled.summary()?)
    }
}
