//! The text form, which `docs/internals/ir.md` describes.
//!
//! Program binaries hold this form, so the meaning of a word never changes.

mod lexer;
mod parse;
mod parse_function;
mod print;
mod words;

pub use lexer::ParseError;
pub use parse::parse;
pub(crate) use print::Printer;
