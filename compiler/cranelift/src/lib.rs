//! The Cranelift back end: the tier for latency.
//!
//! It takes a lowered module, splits every vector into its lanes, and translates the rest one
//! instruction at a time with no optimisation. Results have the same bits as in the other tier.
#![forbid(unsafe_code)]

mod distant;
mod float;
mod function;
mod integer;
mod link;
mod memory;

use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::isa::{self, OwnedTargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use cranelift_codegen::{CodegenError, Context};
use cranelift_frontend::FunctionBuilderContext;
use ferrocl_cpu::Cpu;
use ferrocl_ir::{Function, Module, abi};
use ferrocl_loader::Image;

use link::Linker;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A limit of this back end, which the other may not share.
    #[error("the kernel is too large for Cranelift")]
    TooLarge,
    #[error("internal error in the Cranelift back end: {0}")]
    Internal(String),
}

impl From<CodegenError> for Error {
    fn from(error: CodegenError) -> Self {
        match error {
            CodegenError::ImplLimitExceeded | CodegenError::CodeTooLarge => Self::TooLarge,
            other => Self::Internal(format!("{other:?}")),
        }
    }
}

const SETTINGS: &[(&str, &str)] = &[
    ("opt_level", "none"),
    ("regalloc_algorithm", "backtracking"),
    ("enable_verifier", "false"),
    ("unwind_info", "false"),
    // A function on vectors returns a result for each lane.
    ("enable_multi_ret_implicit_sret", "true"),
    // A large frame must not step over the guard page of a thread that is not ours.
    ("enable_probestack", "true"),
    ("probestack_strategy", "inline"),
];

/// The most values of a module, each lane counted. One takes about a kilobyte to compile.
const MAX_LANES: u64 = 4_000_000;

fn lanes(function: &Function) -> u64 {
    let values = function.blocks.values().flat_map(|data| data.definitions());
    values.map(|value| u64::from(function.ty(value).lanes)).sum()
}

/// Compiles a lowered module. The image's entry is [`abi::ENTRY`].
pub fn compile(mut module: Module, cpu: Cpu) -> Result<Image, Error> {
    if module.functions.values().map(lanes).sum::<u64>() > MAX_LANES {
        return Err(Error::TooLarge);
    }
    for function in module.functions.values_mut() {
        ferrocl_passes::scalarise(function, false);
    }
    let isa = target(cpu)?;
    let mut context = Context::new();
    let mut builder_context = FunctionBuilderContext::new();
    let mut linker = Linker::default();
    for (name, function) in &module.functions {
        context.clear();
        let scope = function::Scope { module: &module, isa: &*isa, has_fma: cpu.target().has_fma };
        let symbols =
            function::translate(scope, function, &mut context.func, &mut builder_context)?;
        context.compile(&*isa, &mut ControlPlane::default()).map_err(|error| error.inner)?;
        linker.add(name, &context, &symbols)?;
    }
    linker.finish(abi::ENTRY)
}

fn target(cpu: Cpu) -> Result<OwnedTargetIsa, Error> {
    let internal = |error: &dyn std::error::Error| Error::Internal(error.to_string());
    let mut shared = settings::builder();
    for (name, value) in SETTINGS {
        shared.set(name, value).map_err(|error| internal(&error))?;
    }
    let mut isa = isa::lookup_by_name(cpu.triple()).map_err(|error| internal(&error))?;
    for flag in cpu.cranelift_flags() {
        isa.enable(flag).map_err(|error| internal(&error))?;
    }
    Ok(isa.finish(settings::Flags::new(shared))?)
}
