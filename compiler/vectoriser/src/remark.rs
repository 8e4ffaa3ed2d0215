//! What the compiler tells a kernel's author about the code that it made.

use std::fmt::{self, Display};

use ferrocl_ir::{Location, Module};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum RemarkKind {
    /// Several work-items run together, and the text says how.
    Vectorised,
    /// Work-items run one at a time, and the text says why.
    NotVectorised,
    /// An atomic operation or a call runs once for each work-item of a packet.
    ForEachLane,
    /// A load has a separate address for each work-item.
    Gather,
    /// A store has a separate address for each work-item.
    Scatter,
    /// The kernel is large, so some of its functions stay functions.
    NotInlined,
    /// LLVM's optimisations were left out, in whole or in part.
    NotOptimised,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct SourceLine {
    /// The name that the build log has for the file.
    pub file: String,
    pub line: u32,
}

impl SourceLine {
    /// `None` if the program does not say where the instruction came from.
    pub(crate) fn of(module: &Module, location: Location) -> Option<Self> {
        let file = module.file(location.file).filter(|_| location.line != 0)?;
        Some(Self { file: file.name.into(), line: location.line })
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Remark {
    /// `None` for a remark about a whole region or kernel.
    pub location: Option<SourceLine>,
    pub kind: RemarkKind,
    pub text: String,
}

impl Remark {
    /// A remark about a whole region or kernel.
    pub fn new(kind: RemarkKind, text: impl Display) -> Self {
        Self { location: None, kind, text: text.to_string() }
    }
}

impl Display for Remark {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if let Some(SourceLine { file, line }) = &self.location {
            write!(out, "{file}:{line}: ")?;
        }
        out.write_str(&self.text)
    }
}
