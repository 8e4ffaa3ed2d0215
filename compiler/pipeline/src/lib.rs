//! The list of passes between a program's IR and the back ends, and what runs them.
//!
//! [`list`] has every pass in its order. A kernel goes through [`link`] once, and then through
//! [`prepare`] and [`lower`] for each piece of code that is made of it. With `verify`, the IR is
//! checked before each of these stages and after every pass. Invalid IR, like a panic, is an error
//! of the kind `Bug` that names the pass.
#![forbid(unsafe_code)]

mod limits;
mod linking;
pub mod list;
mod pass;
mod verification;

use ferrocl_ir::{CompileError, Module};
use ferrocl_vectoriser::{Goal, Lowered, Lowering, Specialisation, Target};

pub use limits::{check_arguments, stack_bytes};
pub use linking::{LinkOptions, Linked, Linking};
pub use pass::{Pass, run, run_by_name};
pub use verification::Verify;

/// What [`prepare`] and [`lower`] make code for.
#[derive(Clone, Copy, Debug)]
pub struct Options<'a> {
    pub facts: &'a Specialisation,
    pub target: Target,
    /// `Latency` gives a module for Cranelift, and `Speed` one for LLVM.
    pub goal: Goal,
    /// Whether the IR is verified after every pass.
    pub verify: bool,
}

impl Options<'_> {
    pub fn lowering(&self, module: Module) -> Lowering {
        Lowering::new(module, self.facts.clone(), self.target, self.goal)
    }
}

/// Takes one kernel out of a program, and adds its built-ins and its instrumentation.
pub fn link(
    program: &Module,
    kernel: &str,
    options: LinkOptions,
    verify: bool,
) -> Result<Linked, CompileError> {
    let mut linking = Linking::new(ferrocl_passes::extract(program, kernel), options);
    run(list::LINK, &mut linking, verify)?;
    Ok(linking.finish())
}

/// Inlines a linked kernel's calls where that pays, and applies the facts of its launches.
pub fn prepare(module: Module, options: &Options) -> Result<Module, CompileError> {
    let mut lowering = options.lowering(module);
    run(list::PREPARE, &mut lowering, options.verify)?;
    Ok(lowering.module)
}

/// Runs the pass [`list::SIMPLIFY_WITH_LLVM`] on a prepared kernel. Only the helper process has
/// LLVM, so it supplies the work.
pub fn simplify_with_llvm(
    module: &Module,
    options: &Options,
    llvm: impl FnOnce(&Module) -> Result<Module, CompileError>,
) -> Result<Module, CompileError> {
    let simpler = llvm(module)?;
    if options.verify {
        pass::verify_after(list::SIMPLIFY_WITH_LLVM, &simpler)?;
    }
    Ok(simpler)
}

/// Turns a prepared kernel into the module that a back end takes.
pub fn lower(module: Module, options: &Options) -> Result<Lowered, CompileError> {
    let mut lowering = options.lowering(module);
    run(list::LOWER, &mut lowering, options.verify)?;
    if options.verify {
        verification::fit_for_back_end(&lowering.module, options.goal)
            .map_err(|problem| CompileError::bug(format_args!("after the last pass: {problem}")))?;
    }
    Ok(lowering.finish())
}
