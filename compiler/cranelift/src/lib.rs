//! The Cranelift back end: the tier for latency.
//!
//! It takes a lowered module whose vectors have been split into their lanes, and translates one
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
use ferrocl_ir::{CompileError, Module, abi};
use ferrocl_loader::Image;

use link::Linker;

/// A limit of this back end, which the other may not share.
fn too_large() -> CompileError {
    CompileError::limit("the kernel is too large for Cranelift")
}

fn failure(error: CodegenError) -> CompileError {
    match error {
        CodegenError::ImplLimitExceeded | CodegenError::CodeTooLarge => too_large(),
        other => CompileError::bug(format_args!("Cranelift: {other:?}")),
    }
}

const SETTINGS: &[(&str, &str)] = &[
    ("opt_level", "none"),
    ("regalloc_algorithm", "backtracking"),
    // Debuggers unwind by the frame pointer.
    ("unwind_info", "false"),
    ("preserve_frame_pointers", "true"),
    // A function on vectors returns a result for each lane.
    ("enable_multi_ret_implicit_sret", "true"),
    // A large frame must not step over the guard page of a thread that is not ours.
    ("enable_probestack", "true"),
    ("probestack_strategy", "inline"),
];

/// Compiles a lowered module. The image's entry is [`abi::ENTRY`].
///
/// With `verify`, Cranelift's verifier checks each function before and after its own passes.
pub fn compile(module: Module, cpu: Cpu, verify: bool) -> Result<Image, CompileError> {
    let isa = target(cpu, verify)?;
    let mut context = Context::new();
    let mut builder_context = FunctionBuilderContext::new();
    let mut linker = Linker::default();
    for (name, function) in &module.functions {
        context.clear();
        let scope = function::Scope { module: &module, isa: &*isa, has_fma: cpu.target().has_fma };
        let symbols =
            function::translate(scope, function, &mut context.func, &mut builder_context)?;
        context
            .compile(&*isa, &mut ControlPlane::default())
            .map_err(|error| failure(error.inner))?;
        linker.add(name, &context, &symbols)?;
    }
    linker.finish(abi::ENTRY)
}

fn target(cpu: Cpu, verify: bool) -> Result<OwnedTargetIsa, CompileError> {
    let mut shared = settings::builder();
    for (name, value) in SETTINGS {
        shared.set(name, value).map_err(CompileError::bug)?;
    }
    shared.set("enable_verifier", &verify.to_string()).map_err(CompileError::bug)?;
    let mut isa = isa::lookup_by_name(cpu.triple()).map_err(CompileError::bug)?;
    for flag in cpu.cranelift_flags() {
        isa.enable(flag).map_err(CompileError::bug)?;
    }
    isa.finish(settings::Flags::new(shared)).map_err(failure)
}
