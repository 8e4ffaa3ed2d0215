//! LLVM IR to our IR.
//!
//! A value of LLVM becomes a list of our values, its *parts* (see `types`). What our IR has no
//! instruction for is spelled out in those that it has. Undefined values and poison are zero.

mod arithmetic;
mod body;
mod calls;
mod casts;
mod constants;
mod integers;
mod kernels;
mod llvm_intrinsics;
mod memory;
mod types;
mod vectors;

use ferrocl_ir::{Linkage, Location, Module};
use ferrocl_llvm::{Unit, Val};
use llvm_sys::LLVMLinkage;

/// Something that our IR cannot express. It prints as a line of a build log.
#[derive(Debug, thiserror::Error)]
#[error("{place}error: {message}")]
pub struct Error {
    place: String,
    message: String,
}

type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub(crate) fn new(message: String) -> Self {
        Self { place: String::new(), message }
    }

    fn unsupported(what: impl std::fmt::Display) -> Self {
        Self::new(format!("{what} is not supported"))
    }

    /// Blames an instruction, if its line is known and no place is yet.
    fn at(mut self, instruction: Val) -> Self {
        let (line, column) = instruction.position();
        if line != 0 && self.place.is_empty() {
            self.place = format!("{}:{line}:{column}: ", instruction.file());
        }
        self
    }

    /// Blames a function or variable, if no place is yet.
    fn within(mut self, global: Val) -> Self {
        if self.place.is_empty() {
            self.place = format!("in '{}': ", global.name());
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
    module(unit, Origin::Exported)
}

pub(crate) fn module(unit: Unit, origin: Origin) -> Result<Module> {
    for global in unit.variables().chain(unit.functions()) {
        if global.name().is_empty() {
            global.set_name(".unnamed");
        }
    }
    let mut module = Module::default();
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
    for function in unit.functions().filter(|function| !function.is_declaration()) {
        let blame = |error: Error| error.within(function);
        let body = body::function(unit, function, &mut module.files, origin).map_err(blame)?;
        module.functions.insert(function.name().into(), body);
        module.kernels.extend(kernels::kernel(unit, function).map_err(blame)?);
    }
    Ok(module)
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
