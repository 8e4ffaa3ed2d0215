//! The text form, which `docs/internals/ir.md` describes.
//!
//! Program binaries hold this form, so the meaning of a word never changes.

mod lexer;
mod parse;
mod parse_function;
mod print;
mod words;

pub use parse::{ParseError, parse};
pub(crate) use print::Printer;
