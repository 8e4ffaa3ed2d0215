//! The choice of checks, time limit and coverage.

use serde::{Deserialize, Serialize};

/// What is compiled in. The default is nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Options {
    pub bounds: bool,
    pub barrier: bool,
    pub race: bool,
    pub uninitialized: bool,
    pub alignment: bool,
    pub undefined: bool,
    pub order: bool,
    pub timeout: bool,
    pub coverage: bool,
    /// Whether any work-item of a group may be the first to run.
    pub is_shaken: bool,
}

impl Options {
    /// Whether the host is told of accesses that are within bounds.
    pub fn watches(self) -> bool {
        self.race || self.uninitialized || self.undefined || self.order
    }

    pub(crate) fn checks_accesses(self) -> bool {
        self.bounds || self.alignment || self.watches()
    }
}
