//! Modules: named functions, variables and kernels.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::debug::DebugInfo;
use crate::{Function, Kernel, Linkage, Name, Space};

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
    /// The names of the source files that locations refer to. A NUL and the file's text may
    /// follow, so that two files of one name stay apart when modules are linked.
    pub files: Vec<String>,
    /// It is there if the program was built to be debugged. The text form leaves it out.
    pub debug: Option<Arc<DebugInfo>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SourceFile<'m> {
    pub name: &'m str,
    pub text: Option<&'m str>,
}

impl Module {
    pub fn file(&self, index: u16) -> Option<SourceFile<'_>> {
        let mut parts = self.files.get(usize::from(index))?.splitn(2, '\0');
        Some(SourceFile { name: parts.next()?, text: parts.next() })
    }

    /// Gives a file that has only a name its text.
    pub fn set_file_text(&mut self, index: usize, text: &str) {
        self.files[index].extend(["\0", text]);
    }

    pub fn kernel(&self, name: &str) -> Option<&Kernel> {
        self.kernels.iter().find(|kernel| &*kernel.name == name)
    }
}
