//! SPIR-V to our IR.
//!
//! The input is untrusted. Every operand is looked up with a check, the work is bounded, and the
//! verifier judges the result, so a bad module gives an [`Error`] and nothing else.
//!
//! A value of SPIR-V becomes a list of our values, its *parts*: one for each scalar, vector or
//! pointer in it. Built-ins become calls by the keys that the library's linker resolves.
#![forbid(unsafe_code)]

mod arithmetic;
mod binary;
mod body;
mod composites;
mod constants;
mod declarations;
mod enqueue;
mod extended;
mod groups;
mod images;
mod kernels;
mod library;
mod memory;
mod support;
mod types;

use std::collections::BTreeMap;

use ferrocl_ir::Module;

use declarations::Declarations;
pub use support::{CAPABILITIES, EXTENSIONS, INSTRUCTION_SETS, NEWEST_MINOR_VERSION};

/// Why a module is malformed or unsupported, with the instruction at fault if there is one.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{place}{message}")]
pub struct Error {
    place: String,
    message: String,
}

type Result<T> = std::result::Result<T, Error>;

impl Error {
    fn new(message: impl Into<String>) -> Self {
        Self { place: String::new(), message: message.into() }
    }

    fn unsupported(what: impl std::fmt::Display) -> Self {
        Self::new(format!("{what} is not supported"))
    }

    fn mistyped() -> Self {
        Self::new("an operand or the result has the wrong type")
    }
}

/// Values for specialisation constants by their ids: little-endian bits, zero-extended.
pub type Specialisations = BTreeMap<u32, u64>;

/// The size in bytes of each specialisation constant, by its id.
///
/// This fails only if the bytes are no sequence of instructions behind a header.
pub fn specialisation_sizes(bytes: &[u8]) -> Result<BTreeMap<u32, usize>> {
    let words = binary::words(bytes)?;
    Ok(declarations::specialisation_sizes(&binary::instructions(&words)?))
}

/// Translates a module. What it imports stays undefined, for the linker to find.
///
/// The calling thread must be in the default floating-point mode.
pub fn import(bytes: &[u8], specialisations: &Specialisations) -> Result<Module> {
    let words = binary::words(bytes)?;
    support::check_version(words[1])?;
    let instructions = binary::instructions(&words)?;
    let declarations = Declarations::read(&instructions, specialisations, &words)?;
    let mut module = declarations.module.clone();
    for source in declarations.functions.values().filter(|source| source.is_defined()) {
        kernels::define(&declarations, source, &mut module)?;
    }
    let positions = declarations.entry_points.iter().zip(0..).map(|(entry, at)| (&entry.name, at));
    let positions: BTreeMap<_, u32> = positions.collect();
    module.kernels.sort_by_key(|kernel| positions.get(&kernel.name).unwrap_or(&u32::MAX));
    ferrocl_ir::verify(&module).map_err(|error| Error::new(format!("invalid module: {error}")))?;
    Ok(module)
}
