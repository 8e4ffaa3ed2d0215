//! Why a stage of the compiler gave no result.

use std::fmt::{self, Display};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum FailureKind {
    /// A fault in Ferrocl or LLVM: invalid IR, a panic or a crash.
    Bug,
    /// The program is valid, and larger than a documented limit.
    Limit,
    /// The program uses something that Ferrocl does not offer.
    Unsupported,
    /// The system refused memory, a thread or the helper process. Another try may succeed.
    System,
    /// The application ended before the compiler did.
    Cancelled,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CompileError {
    pub kind: FailureKind,
    pub message: Arc<str>,
}

impl FailureKind {
    /// Whether another try would fail in the same way.
    pub fn is_lasting(self) -> bool {
        !matches!(self, Self::System | Self::Cancelled)
    }
}

impl CompileError {
    pub fn new(kind: FailureKind, message: impl Display) -> Self {
        Self { kind, message: message.to_string().into() }
    }

    pub fn bug(message: impl Display) -> Self {
        Self::new(FailureKind::Bug, message)
    }

    pub fn limit(message: impl Display) -> Self {
        Self::new(FailureKind::Limit, message)
    }

    pub fn unsupported(message: impl Display) -> Self {
        Self::new(FailureKind::Unsupported, message)
    }

    pub fn system(message: impl Display) -> Self {
        Self::new(FailureKind::System, message)
    }
}

impl Display for CompileError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.kind == FailureKind::Bug {
            out.write_str("internal compiler error: ")?;
        }
        out.write_str(&self.message)
    }
}

impl std::error::Error for CompileError {}
