//! Modules: named functions, variables and kernels.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Function, Kernel};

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

/// Eight bytes of an initial value that hold the address of a variable.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Relocation {
    pub offset: u64,
    pub target: Name,
    pub addend: i64,
}

/// A variable at program scope, a string, or a kernel's `local` variable.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Variable {
    pub linkage: Linkage,
    pub space: Space,
    pub size: u64,
    pub align: u32,
    /// The start of the initial value; the rest is zero. A local variable has none.
    pub bytes: Vec<u8>,
    pub relocations: Vec<Relocation>,
}

/// A translation unit or a linked program. A name that is used but not defined is external.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Module {
    pub functions: BTreeMap<Name, Function>,
    pub variables: BTreeMap<Name, Variable>,
    /// In the order of the source.
    pub kernels: Vec<Kernel>,
    /// The source files that locations refer to.
    pub files: Vec<String>,
}

impl Module {
    pub fn kernel(&self, name: &str) -> Option<&Kernel> {
        self.kernels.iter().find(|kernel| &*kernel.name == name)
    }
}
