//! Why a launch is refused or fails.

use std::sync::Arc;

use crate::{Code, Error};

/// The rule that a refused launch breaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    UnsetArgument,
    GlobalOffset,
    GlobalSize,
    ItemSize,
    GroupSize,
    /// The kernel needs more of something than the device has.
    Resources,
    /// An argument is memory of the host that the device cannot reach.
    SystemMemory,
}

/// `admit!(condition, Rule, "reason")` returns a refusal unless the condition holds.
macro_rules! admit {
    ($condition:expr, $rule:ident, $($reason:tt)+) => {
        if !$condition {
            return Err($crate::launch::Refusal::$rule.because(format_args!($($reason)+)));
        }
    };
}
pub(crate) use admit;

impl Refusal {
    #[cold]
    pub(crate) fn because(self, reason: std::fmt::Arguments) -> LaunchError {
        LaunchError::Refused(self, reason.to_string().into())
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LaunchError {
    #[error("{1}")]
    Refused(Refusal, Arc<str>),
    #[error("there is not enough memory")]
    OutOfMemory,
    #[error("a command that the kernel enqueued failed: {0}")]
    Child(Arc<str>),
    #[error("{0}")]
    Assertion(Arc<str>),
    #[error("a check found a fault in the kernel, or its time ran out")]
    Fault,
    #[error("{0}")]
    Compiler(#[from] ferrocl_ir::CompileError),
}

impl From<LaunchError> for Error {
    fn from(error: LaunchError) -> Self {
        let code = match error {
            LaunchError::Refused(Refusal::UnsetArgument, _) => Code::InvalidKernelArgs,
            LaunchError::Refused(Refusal::GlobalOffset, _) => Code::InvalidGlobalOffset,
            LaunchError::Refused(Refusal::GlobalSize, _) => Code::InvalidGlobalWorkSize,
            LaunchError::Refused(Refusal::ItemSize, _) => Code::InvalidWorkItemSize,
            LaunchError::Refused(Refusal::GroupSize, _) => Code::InvalidWorkGroupSize,
            LaunchError::Refused(Refusal::SystemMemory, _) => Code::InvalidOperation,
            _ => Code::OutOfResources,
        };
        let converted = Self::new(code, format_args!("{error}"));
        if error == LaunchError::Fault { converted.reported() } else { converted }
    }
}
