//! One kernel of an executable: what is known about it, and how its code is made or found.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use ferrocl_instrument::Plan;
use ferrocl_ir::{AtomicOp, Conversion, Function, Module, Name, Op, Scalar, Space};
use ferrocl_monitor::Reporter;
use ferrocl_monitor::coverage::Sources;
use ferrocl_workgroup::{Specialisation, Traits};
use serde::{Deserialize, Serialize};

use crate::arguments::Layout;
use crate::cache::{self, Key};
use crate::children::Blocks;
use crate::code::{self, Code, Relocatable};
use crate::constructors::Constructors;
use crate::launch::Cost;
use crate::tiers::Tiers;
use crate::trace::{self, Category, Span};
use crate::variables::Variables;
use crate::{LaunchError, Unit, limits, log, process, profile, settings, size};

/// What launches need to know about a kernel's body.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Summary {
    pub traits: Traits,
    /// Whether it reads pointers from memory or makes them from numbers, and so may reach memory
    /// that no argument names.
    pub makes_pointers: bool,
    /// The size of its local variables, without the padding and scratch space that we add.
    pub declared_local_bytes: u64,
    pub stack_bytes: u64,
    /// What is compiled in besides the program, if anything.
    pub plan: Option<Plan>,
}

/// A kernel's cache entry. The code is there once the Cranelift tier has been needed.
#[derive(Serialize, Deserialize)]
pub(crate) struct Entry {
    summary: Summary,
    pub baseline: Option<Relocatable>,
}

/// What the first question about a kernel finds out.
struct Study {
    entry: Entry,
    is_cached: bool,
    /// The kernel with its built-ins, if the cache could not answer, until a back end takes it.
    linked: std::sync::Mutex<Option<Module>>,
}

pub struct Kernel {
    pub(crate) unit: Unit,
    index: usize,
    pub(crate) variables: Arc<Variables>,
    pub(crate) sources: Arc<Sources>,
    pub(crate) reporter: Reporter,
    pub(crate) layout: Layout,
    study: OnceLock<Result<Study, LaunchError>>,
    baseline: OnceLock<Result<Code, LaunchError>>,
    pub(crate) tiers: Tiers,
    pub(crate) cost: Cost,
    /// The blocks of its program, unless it is one of them.
    pub(crate) blocks: Option<Arc<Blocks>>,
    /// What must run before it.
    pub(crate) constructors: Option<Arc<Constructors>>,
}

/// The functions and variables of a module that has no built-ins yet.
fn own_names(module: &Module) -> BTreeSet<Name> {
    module.functions.keys().chain(module.variables.keys()).cloned().collect()
}

fn makes_pointers(function: &Function) -> bool {
    function.insts().any(|inst| {
        let is_source = match inst.op {
            Op::Convert(Conversion::Bitcast, _) => !function.is_constant(inst.args[0]),
            Op::Load(_) | Op::MaskedLoad(_) | Op::Gather(_) | Op::Atomic(AtomicOp::Load) => true,
            _ => false,
        };
        is_source && function.ty(inst.result()).scalar == Scalar::Ptr
    })
}

impl Kernel {
    pub(crate) fn new(
        unit: Unit,
        index: usize,
        variables: Arc<Variables>,
        sources: Arc<Sources>,
    ) -> Self {
        let signature = &unit.module.kernels[index];
        Self {
            layout: Layout::new(signature, &unit.module.functions[&signature.name]),
            unit,
            index,
            variables,
            sources,
            reporter: Reporter::default(),
            study: OnceLock::new(),
            baseline: OnceLock::new(),
            tiers: Tiers::default(),
            cost: Cost::default(),
            blocks: None,
            constructors: None,
        }
    }

    /// The kernel's name, arguments and attributes.
    pub fn signature(&self) -> &ferrocl_ir::Kernel {
        &self.unit.module.kernels[self.index]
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
        Ok(fitting.min(profile::get().limits.group_size))
    }

    pub(crate) fn summary(&self) -> Result<&Summary, LaunchError> {
        Ok(&self.study()?.entry.summary)
    }

    fn key(&self, facts: Option<&Specialisation>) -> Result<Key, LaunchError> {
        let inputs = (self.unit.digest, self.unit.relaxed_math, self.index, code::cpu()?, facts);
        Ok(Key::new(
            if facts.is_some() { "variant" } else { "kernel" },
            &(inputs, settings::instrumentation()),
        ))
    }

    /// The kernel alone, with its built-ins and with what the settings compile in.
    fn link(&self) -> Result<(Module, Summary), LaunchError> {
        let mut module = ferrocl_passes::extract(&self.unit.module, &self.signature().name);
        let instrumentation =
            settings::instrumentation().map(|options| (options, own_names(&module)));
        let makes_pointers = module.functions.values().any(|function| match instrumentation {
            // As it is written, a program keeps even its own pointers in memory.
            Some(_) => {
                let mut function = function.clone();
                ferrocl_passes::promote(&mut function);
                makes_pointers(&function)
            }
            None => makes_pointers(function),
        });
        let options = ferrocl_builtins::Options { relaxed_math: self.unit.relaxed_math };
        ferrocl_builtins::link(&mut module, &options).map_err(LaunchError::compiler)?;
        size::check(&module)?;
        let locals = module.variables.values().filter(|it| it.space == Space::Local);
        let declared_local_bytes = locals.map(|it| it.size).fold(0, u64::saturating_add);
        let (mut traits, mut plan) = (ferrocl_workgroup::inspect(&module), None);
        if let Some((options, own)) = instrumentation {
            plan = Some(
                ferrocl_instrument::instrument(&mut module, &own, options)
                    .map_err(LaunchError::compiler)?,
            );
            // The limits of a launch are those of the program itself.
            traits = Traits {
                private_bytes: traits.private_bytes,
                ..ferrocl_workgroup::inspect(&module)
            };
        }
        let stack_bytes = size::stack_bytes(&module);
        Ok((module, Summary { traits, makes_pointers, declared_local_bytes, stack_bytes, plan }))
    }

    fn study(&self) -> Result<&Study, LaunchError> {
        let study = || {
            if let Some(entry) = cache::shared().load(self.key(None)?) {
                return Ok(Study { entry, is_cached: true, linked: None.into() });
            }
            process::on_large_stack(|| {
                let (module, summary) = self.link()?;
                let entry = Entry { summary, baseline: None };
                Ok(Study { entry, is_cached: false, linked: Some(module).into() })
            })
        };
        self.study.get_or_init(study).as_ref().map_err(Clone::clone)
    }

    pub(crate) fn take_linked(&self) -> Result<Module, LaunchError> {
        let kept = self.study()?.linked.lock().ok().and_then(|mut linked| linked.take());
        kept.map_or_else(|| Ok(self.link()?.0), Ok)
    }

    fn compilation(&self, tier: &str) -> Span {
        let span = trace::span(Category::Compile, || self.signature().name.to_string());
        span.with(|details| details.tier = Some(tier.into()))
    }

    /// The Cranelift tier's code, which suits every launch.
    pub(crate) fn baseline(&self) -> Result<&Code, LaunchError> {
        let name = &self.signature().name;
        let load =
            |code: &Relocatable| code.load(format_args!("{name} (cranelift)"), &self.variables);
        let make = || {
            let entry = &self.study()?.entry;
            if let Some(code) = &entry.baseline {
                log!("{name}: Cranelift's code is in the cache");
                return load(code);
            }
            let _span = self.compilation("cranelift");
            let start = Instant::now();
            let code = process::on_large_stack(|| {
                Relocatable::baseline(self.take_linked()?, &self.variables)
            })?;
            log!("{name}: Cranelift took {:.1?}", start.elapsed());
            let loaded = load(&code);
            let entry = Entry { summary: entry.summary.clone(), baseline: Some(code) };
            cache::shared().store(self.key(None)?, &entry);
            loaded
        };
        self.baseline.get_or_init(make).as_ref().map_err(Clone::clone)
    }

    fn load_variant(&self, code: &Relocatable) -> Result<Code, LaunchError> {
        let name = &self.signature().name;
        code.remarks.iter().for_each(|remark| log!("{name}: {remark}"));
        code.load(format_args!("{name}"), &self.variables)
    }

    /// The LLVM tier's code for these facts, if an earlier process left it in the cache.
    pub(crate) fn cached_variant(&self, facts: &Specialisation) -> Option<Code> {
        let dumps = settings::get().dumps;
        if dumps.ir || dumps.llvm || dumps.assembly {
            return None;
        }
        let code = cache::shared().load(self.key(Some(facts)).ok()?)?;
        log!("{}: LLVM's code is in the cache for {facts:?}", self.signature().name);
        self.load_variant(&code).ok()
    }

    /// The LLVM tier's code for these facts.
    pub(crate) fn variant(&self, facts: &Specialisation) -> Result<Code, LaunchError> {
        if let Some(code) = self.cached_variant(facts) {
            return Ok(code);
        }
        let _span = self.compilation("llvm");
        let start = Instant::now();
        let module = process::on_large_stack(|| self.take_linked())?;
        let code = Relocatable::optimised(module, facts.clone(), &self.variables)?;
        log!("{}: LLVM took {:.1?} for {facts:?}", self.signature().name, start.elapsed());
        if !code.is_stopgap {
            cache::shared().store(self.key(Some(facts))?, &code);
        }
        let study = self.study()?;
        if !study.is_cached && self.baseline.get().is_none() {
            cache::shared().store(self.key(None)?, &study.entry);
        }
        self.load_variant(&code)
    }
}
