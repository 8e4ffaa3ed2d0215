//! One kernel of an executable: what is known about it, and how its code is made or found.

use std::sync::{Arc, OnceLock};

use ferrocl_compiler::{Effort, Relocatable, Summary};
use ferrocl_device::limits;
use ferrocl_device::profile::Profile;
use ferrocl_monitor::Reporter;
use ferrocl_monitor::coverage::Sources;
use ferrocl_system::log;
use ferrocl_system::settings::{self, TierChoice};
use ferrocl_vectoriser::{Specialisation, Traits};

use super::LaunchError;
use super::arguments::Layout;
use super::children::Blocks;
use super::code::Code;
use super::constructors::Constructors;
use super::dispatch::Cost;
use super::tiers::Tiers;
use super::variables::Variables;

fn effort() -> Effort {
    let settings = settings::get();
    Effort { is_patient: settings.tier == TierChoice::Auto, dumps: settings.dumps }
}

pub struct Kernel {
    pub(crate) compiled: ferrocl_compiler::Kernel,
    pub(crate) variables: Arc<Variables>,
    pub(crate) sources: Arc<Sources>,
    pub(crate) reporter: Reporter,
    pub(crate) layout: Layout,
    baseline: OnceLock<Result<Code, LaunchError>>,
    pub(crate) tiers: Tiers,
    pub(crate) cost: Cost,
    /// The blocks of its program, unless it is one of them.
    pub(crate) blocks: Option<Arc<Blocks>>,
    /// What must run before it.
    pub(crate) constructors: Option<Arc<Constructors>>,
}

impl Kernel {
    pub(crate) fn new(
        compiled: ferrocl_compiler::Kernel,
        variables: Arc<Variables>,
        sources: Arc<Sources>,
    ) -> Self {
        let signature = compiled.signature();
        Self {
            layout: Layout::new(
                signature,
                &compiled.unit().module().functions[&signature.name],
                compiled.compiler().config().instrumentation,
            ),
            compiled,
            variables,
            sources,
            reporter: Reporter::default(),
            baseline: OnceLock::new(),
            tiers: Tiers::default(),
            cost: Cost::default(),
            blocks: None,
            constructors: None,
        }
    }

    /// The kernel's name, arguments and attributes.
    pub fn signature(&self) -> &ferrocl_ir::Kernel {
        self.compiled.signature()
    }

    /// The device that its launches are held to.
    pub(crate) fn profile(&self) -> &Profile {
        &self.compiled.compiler().config().profile
    }

    pub fn traits(&self) -> Result<&Traits, LaunchError> {
        Ok(&self.summary()?.traits)
    }

    /// The largest group whose private memory fits, where all of it is kept across barriers.
    pub fn max_group_size(&self) -> Result<u64, LaunchError> {
        let traits = self.traits()?;
        let is_light =
            traits.private_bytes <= limits::PRIVATE_MEMORY_BYTES / limits::MAX_GROUP_SIZE;
        let fitting = if is_light || !traits.has_barriers {
            limits::MAX_GROUP_SIZE
        } else {
            1 << (limits::PRIVATE_MEMORY_BYTES / traits.private_bytes).max(1).ilog2()
        };
        Ok(fitting.min(self.profile().limits.group_size))
    }

    pub(crate) fn summary(&self) -> Result<&Summary, LaunchError> {
        Ok(self.compiled.summary()?)
    }

    /// The Cranelift tier's code, which suits every launch.
    pub(crate) fn baseline(&self) -> Result<&Code, LaunchError> {
        let name = format_args!("{} (cranelift)", self.signature().name);
        let make = || Code::load(&self.compiled.baseline()?, name, &self.variables);
        self.baseline.get_or_init(make).as_ref().map_err(Clone::clone)
    }

    fn load_variant(&self, code: &Relocatable) -> Result<Code, LaunchError> {
        let name = &self.signature().name;
        log!("{name}: width {}", code.layout.width);
        code.remarks.iter().for_each(|remark| log!("{name}: {remark}"));
        Code::load(code, format_args!("{name}"), &self.variables)
    }

    /// The LLVM tier's code for these facts, if an earlier process left it in the cache.
    pub(crate) fn cached_variant(&self, facts: &Specialisation) -> Option<Code> {
        self.load_variant(&self.compiled.cached_variant(facts, effort())?.ok()?).ok()
    }

    /// The LLVM tier's code for these facts.
    pub(crate) fn variant(&self, facts: &Specialisation) -> Result<Code, LaunchError> {
        self.load_variant(&self.compiled.variant(facts, effort())?)
    }
}
