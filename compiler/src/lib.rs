//! The compiler's facade: a program and a [`Config`] in, machine code out.
//!
//! A [`Compiler`] turns source, SPIR-V or a binary into a [`Unit`], the IR of a whole program. A
//! [`Kernel`] of a complete unit gives [`Relocatable`] code from either back end. Nothing here runs
//! a kernel, and no result depends on a setting that is not in the `Config`.

mod binary;
pub mod cache;
mod check;
mod code;
mod config;
pub mod entries;
mod kernel;
mod options;
mod program;
mod sources;
mod translation;
mod unit;

pub use binary::BinaryError;
pub use code::{Effort, Relocatable};
pub use config::{Compiler, Config};
pub use ferrocl_ir::{CompileError, FailureKind};
pub use ferrocl_spirv as spirv;
pub use kernel::{Kernel, Summary};
pub use options::{CompileOptions, InvalidOption, LinkOptions};
pub use translation::{Header, SOURCE_NAME};
pub use unit::{Built, Unit, UnitKind};
