//! OpenCL C to our IR, through clang and LLVM IR.
//!
//! [`compile`] runs clang, tidies its output with a few of LLVM's passes, and hands that to
//! [`import`]. The optimising tier calls [`import`] too, to get its kernels back from LLVM.
//! This crate links LLVM, so the library that applications load never depends on it.

mod arguments;
mod components;
mod extensions;
mod files;
mod import;
mod intrinsics;
mod recursion;
mod session;
mod shim;
mod tidy;

use std::path::{Path, PathBuf};

use ferrocl_ir::Module;

pub use import::{Error, import};
pub use session::Compiler;
pub use tidy::keeps_slots;

/// The largest source or included file.
pub const MAX_SOURCE_BYTES: u64 = 64 << 20;

/// One translation unit to compile.
#[derive(Clone, Copy, Debug, Default)]
pub struct Request<'a> {
    pub source: &'a [u8],
    /// Arguments of `clang -cc1`, and also `-cl-std=CL3.1`, `-g0` and `-fwhole-program`.
    /// The language is OpenCL C 1.2 with every extension, unless they say otherwise.
    pub arguments: &'a [String],
    /// Include names and their text. They hide files of the same name.
    pub headers: &'a [(String, Vec<u8>)],
    /// Where relative paths start; the working directory if `None`.
    pub directory: Option<&'a Path>,
}

/// The result of a compilation, and all that it depends on besides the request.
#[derive(Debug, Default)]
pub struct Output {
    /// `None` if the log reports an error.
    pub module: Option<Module>,
    /// Empty after a clean build.
    pub log: String,
    /// The files that were read from disk, with their contents.
    pub files: Vec<(PathBuf, Vec<u8>)>,
    /// The files and directories that were looked for and not found.
    pub missing: Vec<PathBuf>,
    /// Whether `__DATE__`, `__TIME__` or `__TIMESTAMP__` was expanded.
    pub uses_time: bool,
}

impl Output {
    fn failure(message: impl std::fmt::Display) -> Self {
        Self { log: format!("error: {message}\n"), ..Self::default() }
    }
}

/// Compiles OpenCL C. Any number of threads may do so at once, whatever the size of their stacks.
pub fn compile(request: &Request) -> Output {
    Compiler::default().compile(request)
}
