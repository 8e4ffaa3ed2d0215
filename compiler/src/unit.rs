//! Units: the IR of a whole program, as compiling and linking make it.

use std::sync::Arc;

use ferrocl_ir::Module;
use ferrocl_system::process;

use crate::cache::Digest;
use crate::options::{CompileOptions, MathOptions};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnitKind {
    Object,
    Library,
    Executable,
}

/// What a program binary holds. Clones share the module.
#[derive(Clone, Debug)]
pub struct Unit {
    pub(crate) kind: UnitKind,
    pub(crate) module: Arc<Module>,
    pub(crate) math: MathOptions,
    /// Whether its functions were compiled for uniform work-groups only. Kernels say that themselves.
    pub(crate) uniform_groups: bool,
    /// Equal digests mean equal modules.
    pub(crate) digest: Digest,
}

/// The outcome of a step that writes a build log. With no product, the log says why.
#[derive(Clone, Debug)]
pub struct Built<T> {
    pub product: Option<T>,
    pub log: String,
}

impl<T> Built<T> {
    pub fn success(product: T) -> Self {
        Self { product: Some(product), log: String::new() }
    }

    pub fn failure(reason: impl std::fmt::Display) -> Self {
        Self { product: None, log: format!("error: {reason}\n") }
    }

    /// Takes the product through another step, and keeps both logs.
    pub fn and_then<U>(self, step: impl FnOnce(T) -> Built<U>) -> Built<U> {
        let next = self.product.map_or(Built { product: None, log: String::new() }, step);
        Built { product: next.product, log: self.log + &next.log }
    }
}

/// Ends the IR's text, which never has this character, where debug information follows.
pub(crate) const DEBUG_SEPARATOR: char = '\0';

/// A module as a program binary holds it.
pub(crate) fn text_of(module: &Module) -> String {
    let json = |debug| serde_json::to_string(debug).expect("its maps have strings as keys");
    match &module.debug {
        Some(debug) => format!("{module}{DEBUG_SEPARATOR}{}", json(debug)),
        None => module.to_string(),
    }
}

/// Names a module by its text, so that a program finds the same code in the cache whether it came
/// as source or as its binary.
pub(crate) fn digest_of(text: &str) -> Digest {
    blake3::hash(text.as_bytes()).into()
}

/// Drops the blocks that cannot run. The verifier passes over them, and later stages do not.
pub(crate) fn verified_part(mut module: Module) -> Module {
    module
        .functions
        .values_mut()
        .for_each(|it| drop(ferrocl_passes::remove_unreachable_blocks(it)));
    module
}

impl Unit {
    pub(crate) fn new(kind: UnitKind, module: Module, math: MathOptions) -> Self {
        let digest = digest_of(&text_of(&module));
        Self { kind, digest, module: Arc::new(module), math, uniform_groups: false }
    }

    pub fn kind(&self) -> UnitKind {
        self.kind
    }

    pub fn module(&self) -> &Module {
        &self.module
    }

    /// Links objects and libraries into a library.
    pub fn link(inputs: &[Self]) -> Built<Self> {
        let modules = inputs.iter().map(|input| Module::clone(&input.module)).collect();
        let mut module = match process::on_large_stack(|| ferrocl_passes::link(modules)) {
            Ok(module) => module,
            Err(error) => return Built::failure(error),
        };
        let math = MathOptions {
            is_relaxed: inputs.iter().all(|input| input.math.is_relaxed),
            flushes_denormals: inputs.iter().all(|input| input.math.flushes_denormals),
            rounds_division_correctly: inputs.iter().any(|it| it.math.rounds_division_correctly),
        };
        // Code that was compiled for uniform groups may be called from any kernel.
        let uniform_groups = inputs.iter().any(|input| input.uniform_groups)
            || module.kernels.iter().any(|kernel| kernel.uniform_groups);
        module.kernels.iter_mut().for_each(|kernel| kernel.uniform_groups = uniform_groups);
        Built::success(Self { uniform_groups, ..Self::new(UnitKind::Library, module, math) })
    }

    /// A binary's unit as `clBuildProgram` leaves it: the options can only ask for uniform groups,
    /// for correctly rounded division, and that it can be debugged by the locations that it has.
    pub fn built_with(mut self, options: &CompileOptions) -> Self {
        self.math.rounds_division_correctly |= options.math.rounds_division_correctly;
        let is_uniform = self.module.kernels.iter().all(|it| it.uniform_groups);
        if (!options.uniform_groups || is_uniform)
            && (!options.debug || self.module.debug.is_some())
        {
            return self;
        }
        let mut module = Arc::unwrap_or_clone(self.module);
        module
            .kernels
            .iter_mut()
            .for_each(|kernel| kernel.uniform_groups |= options.uniform_groups);
        if options.debug {
            module.debug.get_or_insert_default();
        }
        Self::new(self.kind, module, self.math)
    }
}
