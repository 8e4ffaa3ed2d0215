//! The library's side of the helper process: its messages and its life cycle.
//!
//! An application has one `ferrocl-llvm`, started on first use and again whenever it has died. Each
//! request in flight has a connection of its own and a thread at the other end, so none waits for
//! another and the library needs no thread. The helper ends when its application does.

mod client;
mod guarded;
mod identity;
mod locate;
mod messages;
mod process;
pub mod wire;

use std::path::PathBuf;

use ferrocl_ir::{CompileError, FailureKind};

pub use client::Helper;
pub use identity::{GREETING, installed_llvm};
pub use messages::{CompileRequest, Compiled, Dumps, OptimiseRequest, Optimised, Reply, Request};

/// Why a request got no answer. The text suits a build log.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "Ferrocl's compiler `ferrocl-llvm` is not in {0} or in ../libexec/ferrocl from there; \
         install it with Ferrocl's scripts/install"
    )]
    Missing(PathBuf),
    #[error(
        "Ferrocl's compiler {path} does not start: {reason}\nIt needs the libraries of LLVM 22 and \
         clang 22; on Debian, install libllvm22 and libclang-cpp22"
    )]
    CannotStart { path: PathBuf, reason: String },
    #[error(
        "Ferrocl's compiler {0} is from another build than the library; reinstall Ferrocl, or in a \
         clone build the whole workspace"
    )]
    WrongVersion(PathBuf),
    /// The kind is `Bug` if it crashed, and `System` if something else ended it.
    #[error("Ferrocl's compiler stopped before it finished: {reason}")]
    Died { kind: FailureKind, reason: String },
    #[error("the application ended before the compiler did")]
    Cancelled,
    /// The helper gave the request up: it passed a limit, or met a fault in the compiler.
    #[error("{0}")]
    Failed(CompileError),
    #[error("cannot talk to Ferrocl's compiler: {0}")]
    Io(#[from] std::io::Error),
}

impl From<Error> for CompileError {
    fn from(error: Error) -> Self {
        match error {
            Error::Failed(failure) => failure,
            Error::Died { kind, .. } => Self::new(kind, error),
            Error::Cancelled => Self::new(FailureKind::Cancelled, error),
            Error::Missing(_)
            | Error::CannotStart { .. }
            | Error::WrongVersion(_)
            | Error::Io(_) => Self::system(error),
        }
    }
}

/// Runs the front end. A fault in the source is an answer without a module, not an error.
pub fn compile(request: CompileRequest) -> Result<Compiled, CompileError> {
    Ok(Helper::resident().compile(request)?)
}

/// Vectorises and optimises one kernel.
pub fn optimise(request: OptimiseRequest) -> Result<Optimised, CompileError> {
    Ok(Helper::resident().optimise(request)?)
}
