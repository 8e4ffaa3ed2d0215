//! Gets a kernel's code from the compiler or its cache, and maps it.

use std::sync::{Arc, OnceLock};

use ferrocl_compiler::{Effort, FailureKind, Kernel, Relocatable};
use ferrocl_system::machine::Cores;
use ferrocl_system::settings::{self, TierChoice};
use ferrocl_system::{log, running};
use ferrocl_vectoriser::Specialisation;

use super::background;
use crate::launch::code::Code;
use crate::launch::error::LaunchError;
use crate::launch::stubs::Stubs;
use crate::launch::variables::Variables;

pub struct Maker {
    pub kernel: Arc<Kernel>,
    pub running: running::Counter,
    variables: Arc<Variables>,
    baseline: OnceLock<Result<Code, LaunchError>>,
}

/// Until a large kernel has LLVM's code, compiling is the best use of the cores. The compilations
/// that are under way share them.
fn effort() -> Effort {
    let threads = Cores::allowed().threads.div_ceil(background::running().max(1));
    Effort { threads, dumps: settings::get().dumps }
}

impl Maker {
    pub fn new(kernel: Arc<Kernel>, variables: Arc<Variables>) -> Self {
        Self { kernel, running: Default::default(), variables, baseline: OnceLock::new() }
    }

    pub fn name(&self) -> &str {
        &self.kernel.signature().name
    }

    /// Under a debugger, a store that LLVM has put off would seem not to have happened.
    pub fn tier(&self) -> TierChoice {
        if self.kernel.has_probes() { TierChoice::Cranelift } else { settings::get().tier }
    }

    /// The Cranelift tier's code, which suits every launch.
    pub fn baseline(&self) -> Result<&Code, LaunchError> {
        let make = || {
            let (code, name) = (self.kernel.baseline()?, self.name());
            let Some(plan) = &self.kernel.summary()?.stubs else {
                return Code::load(&code, format_args!("{name} (cranelift)"), &self.variables);
            };
            // A breakpoint on the kernel's name must find the stubs alone.
            let mut code = Code::load(&code, format_args!("code_of_{name}"), &self.variables)?;
            code.stubs = Some(Stubs::load(plan, self.kernel.unit().module(), &self.variables)?);
            Ok(code)
        };
        self.baseline.get_or_init(make).as_ref().map_err(Clone::clone)
    }

    /// Whether Cranelift gives code. It has limits that LLVM does not share, so its failure is an
    /// error only if it is a bug and the compiler is being verified.
    pub fn has_baseline(&self) -> Result<bool, LaunchError> {
        match self.baseline() {
            Ok(_) => Ok(true),
            Err(LaunchError::Compiler(error))
                if error.kind == FailureKind::Bug && self.kernel.compiler().config().verify =>
            {
                Err(error.into())
            }
            Err(error) => {
                log!("{}: no code from Cranelift: {error}", self.name());
                Ok(false)
            }
        }
    }

    fn load_variant(&self, code: &Relocatable) -> Result<Code, LaunchError> {
        let name = self.name();
        log!("{name}: width {}", code.layout.width);
        code.remarks.iter().for_each(|remark| log!("{name}: {remark}"));
        Code::load(code, format_args!("{name}"), &self.variables)
    }

    /// The LLVM tier's code for these facts, or its failure, if an earlier process has cached it.
    pub fn cached_variant(&self, facts: &Specialisation) -> Option<Result<Code, LaunchError>> {
        let cached = self.kernel.cached_variant(facts, settings::get().dumps)?;
        Some(cached.map_err(LaunchError::from).and_then(|code| self.load_variant(&code)))
    }

    /// The LLVM tier's code for these facts.
    pub fn variant(&self, facts: &Specialisation) -> Result<Code, LaunchError> {
        self.load_variant(&self.kernel.variant(facts, effort())?)
    }
}
