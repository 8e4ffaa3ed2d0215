//! Why a module, or a part of it, cannot be imported.

use std::fmt::Display;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The module breaks a rule of SPIR-V.
    Invalid,
    /// The module uses something that Ferrocl does not offer.
    Unsupported,
    /// The module is larger than a limit of the importer.
    Limit,
}

/// The text names the instruction at fault, if there is one.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{instruction}{message}")]
pub struct Error {
    pub kind: ErrorKind,
    instruction: String,
    message: String,
}

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    fn new(kind: ErrorKind, message: impl Display) -> Self {
        Self { kind, instruction: String::new(), message: message.to_string() }
    }

    pub(crate) fn invalid(message: impl Display) -> Self {
        Self::new(ErrorKind::Invalid, message)
    }

    pub(crate) fn limit(message: impl Display) -> Self {
        Self::new(ErrorKind::Limit, message)
    }

    pub(crate) fn unsupported(what: impl Display) -> Self {
        Self::new(ErrorKind::Unsupported, format_args!("{what} is not supported"))
    }

    pub(crate) fn mistyped() -> Self {
        Self::invalid("an operand or the result has the wrong type")
    }

    /// Names what the instruction at fault belongs to.
    pub(crate) fn within(self, whole: impl Display) -> Self {
        Self { instruction: format!("{whole}: {}", self.instruction), ..self }
    }

    /// Names the instruction at fault, unless the error names one already.
    pub(crate) fn at(mut self, instruction: impl Display) -> Self {
        if self.instruction.is_empty() {
            self.instruction = format!("{instruction}: ");
        }
        self
    }
}
