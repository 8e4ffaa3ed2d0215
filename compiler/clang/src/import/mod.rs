//! LLVM IR to our IR.
//!
//! A value of LLVM becomes a list of our values, its *parts* (see `types`). What our IR has no
//! instruction for is spelled out in those that it has. Undefined values and poison are zero.

mod arithmetic;
mod assembly;
mod body;
mod calls;
mod casts;
mod constants;
mod debug;
mod integers;
mod kernels;
mod llvm_intrinsics;
mod memory;
mod types;
mod vectors;
mod wide;

use std::collections::BTreeMap;

pub(crate) use debug::Described;
use ferrocl_idioms::REFUSAL_PREFIX;
use ferrocl_ir::{Builder, Function, Linkage, Location, Module, Name, Op};
use ferrocl_llvm::{Unit, Val};
use llvm_sys::LLVMLinkage;
use rustc_hash::FxHashSet;

/// Something that our IR cannot express. It prints as a line of a build log.
#[derive(Debug, thiserror::Error)]
#[error("{location}error: {message}")]
pub struct Error {
    location: String,
    message: String,
}

type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub(crate) fn new(message: String) -> Self {
        Self { location: String::new(), message }
    }

    fn unsupported(what: impl std::fmt::Display) -> Self {
        Self::new(format!("{what} is not supported"))
    }

    /// Blames an instruction, if its line is known and the error has no location yet.
    fn at(mut self, instruction: Val) -> Self {
        let (line, column) = instruction.position();
        if line != 0 && self.location.is_empty() {
            self.location = format!("{}:{line}:{column}: ", instruction.file());
        }
        self
    }

    /// Blames a function or variable, if the error has no location yet.
    fn within(mut self, global: Val) -> Self {
        if self.location.is_empty() {
            self.location = format!("in '{}': ", global.name());
        }
        self
    }
}

/// Where a module of LLVM comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Origin {
    /// Clang, with no pass since. Private arrays and structs keep their names.
    AsWritten,
    /// Clang, by way of LLVM's passes.
    Simplified,
    /// Our own IR, whose files are named by their indices.
    Exported,
}

/// Translates a module of LLVM whose pointers have 64 bits.
///
/// Only functions with the `spir_kernel` convention and clang's metadata become kernels. The name
/// of each source file is its index, in decimal. Unnamed globals get names.
pub fn import(unit: Unit) -> Result<Module> {
    module(unit, Origin::Exported, None)
}

pub(crate) fn module(unit: Unit, origin: Origin, described: Option<Described>) -> Result<Module> {
    for global in unit.variables().chain(unit.functions()) {
        if global.name().is_empty() {
            global.set_name(".unnamed");
        }
    }
    let (files, mut debug) = described.map(|it| (it.files, it.info)).unzip();
    let mut module = Module { files: files.unwrap_or_default(), ..Module::default() };
    for variable in unit.variables().filter(|variable| !variable.is_declaration()) {
        let name = variable.name();
        if name == "llvm.global_ctors" {
            module.kernels.extend(kernels::constructors(variable)?);
        }
        if !name.starts_with("llvm.") {
            let data =
                constants::variable(unit, variable).map_err(|error| error.within(variable))?;
            module.variables.insert(name.into(), data);
        }
    }
    let mut refused = BTreeMap::new();
    for function in unit.functions().filter(|function| !function.is_declaration()) {
        let blame = |error: Error| error.within(function);
        let name = Name::from(function.name());
        let source = debug.as_mut().and_then(|debug| debug.functions.get_mut(&name));
        let body = body::function(unit, function, &mut module.files, origin, source).map_err(blame);
        let body = body.unwrap_or_else(|error| {
            let stand_in = stand_in(unit, function, &error);
            refused.insert(name.clone(), error);
            stand_in
        });
        module.functions.insert(name, body);
        module.kernels.extend(kernels::kernel(unit, function).map_err(blame)?);
    }
    module.debug = debug.map(Into::into);
    // Without a kernel of its own, any function of a module may be one that a link needs.
    let is_lenient =
        origin == Origin::Simplified || (origin == Origin::AsWritten && !module.kernels.is_empty());
    let fault = match is_lenient {
        true => first_reached(&module, refused),
        false => refused.into_values().next(),
    };
    fault.map_or(Ok(module), Err)
}

/// Takes the place of a function that cannot be translated. That is an error only if a kernel
/// reaches the function, which a later link may still bring about.
fn stand_in(unit: Unit, source: Val, error: &Error) -> Function {
    let parts = |ty| types::part_types(unit, ty).unwrap_or_default();
    let parameters: Vec<_> = source.parameters().flat_map(|it| parts(it.ty())).collect();
    let mut function = Function::new(&parameters, &parts(source.result_type()));
    function.linkage = linkage(source);
    let (entry, marker) = (function.entry(), format!("{REFUSAL_PREFIX}{error}"));
    Builder::new(&mut function, entry).call(marker.into(), &[], &[]);
    function
}

fn first_reached(module: &Module, mut refused: BTreeMap<Name, Error>) -> Option<Error> {
    let mut pending: Vec<&Name> = module.kernels.iter().map(|kernel| &kernel.name).collect();
    let mut seen = FxHashSet::default();
    while let Some(name) = pending.pop().filter(|_| !refused.is_empty()) {
        if let Some(error) = refused.remove(name) {
            return Some(error);
        }
        let function = module.functions.get(name).filter(|_| seen.insert(name));
        for inst in function.into_iter().flat_map(Function::insts) {
            if let Op::Call(callee) = &inst.op {
                pending.push(callee);
            }
        }
    }
    None
}

fn linkage(global: Val) -> Linkage {
    match global.linkage() {
        LLVMLinkage::LLVMExternalLinkage => Linkage::External,
        LLVMLinkage::LLVMInternalLinkage | LLVMLinkage::LLVMPrivateLinkage => Linkage::Internal,
        _ => Linkage::Weak,
    }
}

fn location(instruction: Val, files: &mut Vec<String>, origin: Origin) -> Location {
    let (line, column) = instruction.position();
    if line == 0 {
        return Location::default();
    }
    let name = instruction.file();
    let known = match origin {
        Origin::Exported => name.parse().ok(),
        _ => files.iter().rposition(|file| *file == name),
    };
    let file = known.unwrap_or_else(|| {
        files.push(name);
        files.len() - 1
    });
    match u16::try_from(file) {
        Ok(file) => Location { file, column: column as u16, line },
        Err(_) => Location::default(),
    }
}
