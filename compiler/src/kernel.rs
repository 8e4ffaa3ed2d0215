//! One kernel of a complete program: what is known about it, and how its code is made or found.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use ferrocl_builtins::Shaking;
use ferrocl_debug::Scalars;
use ferrocl_device::limits;
use ferrocl_device::profile::Profile;
use ferrocl_instrument::Plan;
use ferrocl_ir::{CompileError, FailureKind, Module};
use ferrocl_pipeline::{LinkOptions, Linked};
use ferrocl_protocol::{Dumps, Optimised};
use ferrocl_system::sync::Mutex;
use ferrocl_system::trace::{self, Category};
use ferrocl_system::{log, process};
use ferrocl_vectoriser::{Specialisation, Traits};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::cache::Key;
use crate::code::{self, Effort, Relocatable};
use crate::config::Compiler;
use crate::options::MathOptions;
use crate::unit::Unit;

/// What launches need to know about a kernel's body.
#[derive(Clone, Serialize, Deserialize)]
pub struct Summary {
    pub traits: Traits,
    /// Whether it reads pointers from memory or makes them from numbers, and so may reach memory
    /// that no argument names.
    pub makes_pointers: bool,
    /// The size of its local variables, without the padding and scratch space that we add.
    pub declared_local_bytes: u64,
    pub stack_bytes: u64,
    /// The most 32-bit words that a work-item keeps in registers, if the profile has a limit on them.
    pub live_words: u64,
    /// Whether its code is to run in the mode of the CPU that takes subnormal numbers for zero.
    pub flushes_denormals: bool,
    /// What is compiled in besides the program, if anything.
    pub plan: Option<Plan>,
    /// The line stubs that its probes run, if it has any.
    pub stubs: Option<ferrocl_debug::Plan>,
}

/// A kernel's cache entry. The code is there once the Cranelift tier has been needed.
#[derive(Serialize, Deserialize)]
pub(crate) struct Entry {
    summary: Summary,
    pub baseline: Option<Relocatable>,
}

/// What the first question about a kernel finds out.
struct Study {
    summary: Summary,
    /// Cranelift's code from the cache, until it is asked for.
    baseline: Mutex<Option<Relocatable>>,
    is_cached: AtomicBool,
    /// The kernel with its built-ins, if the cache could not answer, until a back end takes it.
    linked: Mutex<Option<Module>>,
}

/// The cache entry for LLVM's code. A failure is kept too, so that no later process repeats it.
pub(crate) type Variant = Result<Relocatable, CompileError>;

pub struct Kernel {
    compiler: Arc<Compiler>,
    unit: Unit,
    index: usize,
    /// Whether its code is for a debugger.
    has_probes: bool,
    study: OnceLock<Result<Study, CompileError>>,
}

/// Runs a part of the compiler on a large stack, and turns its panic into an error.
fn contained<T: Send>(
    stage: impl FnOnce() -> Result<T, CompileError> + Send,
) -> Result<T, CompileError> {
    process::on_large_stack(|| {
        catch_unwind(AssertUnwindSafe(stage)).unwrap_or_else(|panic| {
            let text = panic.downcast_ref::<String>().map(String::as_str);
            Err(CompileError::bug(text.or(panic.downcast_ref().copied()).unwrap_or("a panic")))
        })
    })
}

impl Kernel {
    /// The kernel at this position in a unit that [`Compiler::complete`] gave.
    pub fn new(compiler: Arc<Compiler>, unit: Unit, index: usize) -> Self {
        Self { compiler, unit, index, has_probes: false, study: OnceLock::new() }
    }

    /// The same kernel with probes for a debugger. Only Cranelift is meant to compile that.
    pub fn with_probes(&self) -> Self {
        Self { has_probes: true, ..Self::new(self.compiler.clone(), self.unit.clone(), self.index) }
    }

    pub fn has_probes(&self) -> bool {
        self.has_probes
    }

    pub fn compiler(&self) -> &Compiler {
        &self.compiler
    }

    /// The device that its launches are held to.
    pub fn profile(&self) -> &Profile {
        &self.compiler.config().profile
    }

    pub fn unit(&self) -> &Unit {
        &self.unit
    }

    /// The kernel's name, arguments and attributes.
    pub fn signature(&self) -> &ferrocl_ir::Kernel {
        &self.unit.module.kernels[self.index]
    }

    pub fn summary(&self) -> Result<&Summary, CompileError> {
        Ok(&self.study()?.summary)
    }

    /// The answer to `CL_KERNEL_WORK_GROUP_SIZE`.
    pub fn max_group_size(&self) -> Result<u64, CompileError> {
        // A GPU's compiler spills registers until a required size fits.
        let warps = self.profile().warps.filter(|_| self.signature().required_group_size.is_none());
        let live_words = self.summary()?.live_words;
        let fitting = warps.and_then(|warps| warps.largest_group(live_words));
        Ok(self.max_group_size_by_memory()?.min(fitting.unwrap_or(u64::MAX)))
    }

    /// The largest group whose private memory fits, where all of it is kept across barriers.
    pub fn max_group_size_by_memory(&self) -> Result<u64, CompileError> {
        let traits = &self.summary()?.traits;
        let is_light =
            traits.private_bytes <= limits::PRIVATE_MEMORY_BYTES / limits::MAX_GROUP_SIZE;
        let fitting = if is_light || !(traits.has_barriers || traits.may_wait) {
            limits::MAX_GROUP_SIZE
        } else {
            1 << (limits::PRIVATE_MEMORY_BYTES / traits.private_bytes).max(1).ilog2()
        };
        Ok(fitting.min(self.profile().limits.group_size))
    }

    /// What an earlier process has [noted](Self::store_notes) about the kernel's runs.
    pub fn load_notes<T: DeserializeOwned>(&self) -> Option<T> {
        self.compiler.cache.load(self.key("notes", None))
    }

    pub fn store_notes(&self, notes: &impl Serialize) {
        self.compiler.cache.store(self.key("notes", None), notes);
    }

    fn key(&self, kind: &str, facts: Option<&Specialisation>) -> Key {
        self.compiler
            .key(kind, &(self.unit.digest, self.unit.math, self.index, self.has_probes, facts))
    }

    /// The kernel alone, with its built-ins and with what the configuration compiles in.
    fn link(&self) -> Result<(Module, Summary), CompileError> {
        let config = self.compiler.config();
        let MathOptions { is_relaxed, rounds_division_correctly, .. } = self.unit.math;
        let shaking = config.shake.map(|seed| Shaking { seed, rounds_division_correctly });
        let builtins = ferrocl_builtins::Options { relaxed_math: is_relaxed, shaking };
        // Checks and profiles judge a kernel by its code, which a debugger must not change.
        let is_judged = config.instrumentation.is_some() || config.profile.imitates();
        let probes =
            self.has_probes.then_some(if is_judged { Scalars::Copied } else { Scalars::InMemory });
        let options = LinkOptions {
            builtins,
            instrumentation: config.instrumentation,
            warp_size: config.profile.warps.map(|warps| warps.size),
            counts_live_words: config.profile.warps.is_some_and(|warps| warps.registers.is_some())
                && !self.has_probes,
            probes,
        };
        let (program, name) = (&self.unit.module, &self.signature().name);
        let Linked {
            module,
            traits,
            makes_pointers,
            declared_local_bytes,
            mut live_words,
            plan,
            stubs,
        } = ferrocl_pipeline::link(program, name, options, config.verify)?;
        if shaking.is_some() && options.counts_live_words {
            // The shaken built-ins are no part of what a GPU would hold in its registers.
            let mut plain = options;
            plain.builtins.shaking = None;
            live_words = ferrocl_pipeline::link(program, name, plain, config.verify)?.live_words;
        }
        let records = stubs.as_ref().map_or(0, |it| it.record_bytes * limits::MAX_GROUP_SIZE);
        let stack_bytes = ferrocl_pipeline::stack_bytes(&module) + records;
        let flushes_denormals = self.unit.math.flushes_denormals;
        Ok((
            module,
            Summary {
                traits,
                makes_pointers,
                declared_local_bytes,
                stack_bytes,
                live_words,
                flushes_denormals,
                plan,
                stubs,
            },
        ))
    }

    fn study(&self) -> Result<&Study, CompileError> {
        let study = || {
            let (Entry { summary, baseline }, linked) =
                match self.compiler.cache.load(self.key("kernel", None)) {
                    Some(entry) => (entry, None),
                    None => {
                        let (module, summary) = contained(|| self.link())?;
                        (Entry { summary, baseline: None }, Some(module))
                    }
                };
            let is_cached = linked.is_none().into();
            Ok(Study { summary, baseline: baseline.into(), is_cached, linked: linked.into() })
        };
        self.study.get_or_init(study).as_ref().map_err(Clone::clone)
    }

    fn take_linked(&self) -> Result<Module, CompileError> {
        let kept = self.study()?.linked.lock().take();
        kept.map_or_else(|| Ok(self.link()?.0), Ok)
    }

    /// Adds the floating-point mode that every launch runs in.
    fn with_mode(&self, facts: Specialisation) -> Specialisation {
        Specialisation { flushes_denormals: self.unit.math.flushes_denormals, ..facts }
    }

    /// Runs a back end, and records it in the trace with its failure if it has one.
    fn compile(
        &self,
        tier: &str,
        back_end: impl FnOnce(Module) -> Result<Relocatable, CompileError> + Send,
    ) -> Result<Relocatable, CompileError> {
        self.traced(tier, || contained(|| back_end(self.take_linked()?)))
    }

    fn traced(&self, tier: &str, outcome: impl FnOnce() -> Variant) -> Variant {
        let span = trace::span(Category::Compile, || self.signature().name.to_string());
        let outcome = outcome();
        let failure = outcome.as_ref().err().filter(|error| error.kind != FailureKind::Cancelled);
        span.with(|details| {
            details.tier = Some(tier.into());
            details.failure = failure.map(ToString::to_string);
        });
        outcome
    }

    /// The Cranelift tier's code, which suits every launch.
    pub fn baseline(&self) -> Result<Relocatable, CompileError> {
        let (name, study) = (&self.signature().name, self.study()?);
        if let Some(code) = study.baseline.lock().take() {
            log!("{name}: Cranelift's code is in the cache");
            return Ok(code);
        }
        let (start, config) = (Instant::now(), self.compiler.config());
        let facts = self.with_mode(Specialisation::default());
        let code = self.compile("cranelift", |it| {
            Relocatable::baseline(config, it, &self.unit.module, facts)
        })?;
        log!("{name}: Cranelift took {:.1?}", start.elapsed());
        study.is_cached.store(true, Ordering::Relaxed);
        self.compiler.cache.store(self.key("kernel", None), &(&study.summary, Some(&code)));
        Ok(code)
    }

    /// What the LLVM tier gave an earlier process for these facts, if that is in the cache.
    pub fn cached_variant(&self, facts: &Specialisation, dumps: Dumps) -> Option<Variant> {
        let name = &self.signature().name;
        if dumps.ir || dumps.llvm || dumps.assembly {
            return None;
        }
        let variant: Variant = self.compiler.cache.load(self.key("variant", Some(facts)))?;
        match &variant {
            Ok(_) => log!("{name}: LLVM's code is in the cache for {facts:?}"),
            Err(_) => {
                log!("{name}: the cache says that LLVM fails for {facts:?}");
                // The trace shows it as if it had happened again.
                return Some(self.traced("llvm", || variant));
            }
        }
        Some(variant)
    }

    /// The LLVM tier's code for launches that keep to these facts.
    pub fn variant(&self, facts: &Specialisation, effort: Effort) -> Variant {
        if let Some(variant) = self.cached_variant(facts, effort.dumps) {
            return variant;
        }
        let (start, config, program) = (Instant::now(), self.compiler.config(), &self.unit.module);
        let variant = self.compile("llvm", |it| {
            Relocatable::optimised(config, it, program, self.with_mode(facts.clone()), effort)
        });
        let is_lasting = match &variant {
            Ok(_) => {
                log!("{}: LLVM took {:.1?} for {facts:?}", self.signature().name, start.elapsed());
                true
            }
            Err(error) => error.kind.is_lasting(),
        };
        if is_lasting {
            self.compiler.cache.store(self.key("variant", Some(facts)), &variant);
        }
        let study = self.study()?;
        if !study.is_cached.swap(true, Ordering::Relaxed) {
            let entry = Entry { summary: study.summary.clone(), baseline: None };
            self.compiler.cache.store(self.key("kernel", None), &entry);
        }
        variant
    }

    /// All that the LLVM tier has to say about the kernel. The cache is not used.
    pub fn inspect(
        &self,
        facts: Specialisation,
        effort: Effort,
    ) -> Result<Optimised, CompileError> {
        let facts = self.with_mode(facts);
        contained(|| code::optimise(self.compiler.config(), self.take_linked()?, facts, effort))
    }
}
