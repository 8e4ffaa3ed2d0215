//! Translates SPIR-V to our IR.
//!
//! The input is untrusted. Every operand is looked up with a check, the work is bounded, and the
//! result is verified, so a bad module gives an [`Error`] and has no other effect.
//!
//! A value of SPIR-V becomes a list of our values, its *parts*: one for each scalar, vector or
//! pointer in it. Built-ins become calls by the keys that the library's linker resolves.
//!
//! `binary` splits the module into instructions, `read` collects its `declarations`, and
//! `functions` translates each function's `body` and describes the `kernels`. `describe` reads the
//! variables and types of the source.
#![forbid(unsafe_code)]

mod binary;
mod body;
mod declarations;
mod describe;
mod error;
mod functions;
mod kernels;
mod locations;
mod read;
mod support;
mod types;
mod wrappers;

use std::collections::BTreeMap;

use error::Result;
pub use error::{Error, ErrorKind};
pub use functions::{Imported, Omission};
pub use read::Specialisations;
pub use support::{CAPABILITIES, EXTENSIONS, INSTRUCTION_SETS};

/// The size in bytes of each specialisation constant, by its id.
///
/// This fails only if the bytes are not a header followed by instructions.
pub fn specialisation_sizes(bytes: &[u8]) -> Result<BTreeMap<u32, usize>> {
    let words = binary::words(bytes)?;
    Ok(read::specialisation_sizes(&binary::instructions(&words)?))
}

/// Translates a module. What it imports stays undefined, for the linker to find.
///
/// Kernels and functions that reach something unsupported are left out. That is an error only if
/// the module has kernels and none of them remains.
///
/// The calling thread must be in the default floating-point mode.
pub fn import(bytes: &[u8], specialisations: &Specialisations) -> Result<Imported> {
    translate(bytes, specialisations, false)
}

/// As [`import`], and the module gets what a debugger needs to know of the source.
pub fn import_described(bytes: &[u8], specialisations: &Specialisations) -> Result<Imported> {
    translate(bytes, specialisations, true)
}

fn translate(
    bytes: &[u8],
    specialisations: &Specialisations,
    is_described: bool,
) -> Result<Imported> {
    let words = binary::words(bytes)?;
    support::check_version(words[1])?;
    let instructions = binary::instructions(&words)?;
    let mut declarations = read::read(&instructions, specialisations, &words)?;
    declarations.is_described = is_described;
    let imported = functions::define_all(&declarations, &instructions)?;
    ferrocl_ir::verify(&imported.module)
        .map_err(|error| Error::invalid(format_args!("invalid module: {error}")))?;
    Ok(imported)
}
