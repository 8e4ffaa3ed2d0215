//! The names of functions and variables, and where each is visible and stored.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// The name of a function or variable. The two share one name space.
pub type Name = Arc<str>;

/// Who may refer to a definition when modules are linked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Linkage {
    /// Its own module alone; the linker renames it on a clash.
    Internal,
    /// Any module; a second definition is an error.
    External,
    /// Any module; another definition replaces it.
    Weak,
}

/// An address space of OpenCL. Pointers do not carry one; variables and kernel arguments do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Space {
    Private,
    Global,
    Constant,
    Local,
}
