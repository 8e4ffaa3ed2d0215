//! What the library and the helper say to each other. Both come from one build, so none of this
//! is a stable format.

use std::ffi::OsString;

use ferrocl_cpu::Cpu;
use ferrocl_ir::{CompileError, Module};
use ferrocl_loader::Image;
pub use ferrocl_system::settings::Dumps;
use ferrocl_vectoriser::{Layout, Remark, Specialisation};
use serde::{Deserialize, Serialize};

#[derive(Debug, Serialize, Deserialize)]
pub enum Request {
    Compile(CompileRequest),
    Optimise(OptimiseRequest),
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Reply {
    Compiled(Compiled),
    Optimised(Optimised),
    Failed(CompileError),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct CompileRequest {
    pub source: Vec<u8>,
    /// Arguments for `clang -cc1`.
    pub arguments: Vec<String>,
    /// Include names and their text, searched before the file system.
    pub headers: Vec<(String, Vec<u8>)>,
    /// What relative paths start from.
    pub directory: Option<OsString>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Compiled {
    /// Absent if the source has an error.
    pub module: Option<Module>,
    pub log: String,
    /// The files that were read, with the bytes read.
    pub includes: Vec<(OsString, Vec<u8>)>,
    /// The files that were looked for and not found.
    pub missing: Vec<OsString>,
    /// Whether the source used the date or time of the build.
    pub uses_time: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OptimiseRequest {
    /// One kernel with its built-ins linked.
    pub module: Module,
    pub facts: Specialisation,
    pub cpu: Cpu,
    pub dumps: Dumps,
    /// How many threads may work on it at once. The code is the same for any number.
    pub threads: usize,
    /// Whether the IR is verified after every pass.
    pub verify: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Optimised {
    pub image: Image,
    pub layout: Layout,
    pub remarks: Vec<Remark>,
    pub dump: String,
}
