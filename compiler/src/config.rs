//! What a compilation depends on besides the program, and the cache's keys that follow from it.

use std::path::Path;

use ferrocl_device::limits;
use ferrocl_device::profile::Profile;
use ferrocl_ir::{CompileError, abi};
use ferrocl_system::cpu::{Cpu, UnsupportedCpu};
use serde::Serialize;

use crate::cache::{self, Cache, Digest, Key};

const _: () = assert!(
    limits::MAX_GROUP_SIZE == abi::MAX_GROUP_SIZE && limits::BUFFER_ALIGNMENT_BYTES == abi::ALIGN,
    "compiled code must assume what the device reports"
);

/// Every field is part of every key in the cache.
#[derive(Clone, Debug, Serialize)]
pub struct Config {
    /// The device that programs are held to.
    pub profile: Profile,
    /// The CPU that code is made for. `None` if it is too old, in which case kernels get no code.
    pub cpu: Option<Cpu>,
    /// The checks and counters that are compiled into kernels, if any.
    pub instrumentation: Option<ferrocl_instrument::Options>,
    /// The seed, if kernels are shaken.
    pub shake: Option<u64>,
    /// Whether the IR is verified after every pass, and by both back ends.
    pub verify: bool,
    /// Whether every program is built as if with `-g`.
    pub debug: bool,
}

impl Config {
    pub(crate) fn cpu(&self) -> Result<Cpu, CompileError> {
        self.cpu.ok_or_else(|| CompileError::unsupported(UnsupportedCpu))
    }
}

pub struct Compiler {
    config: Config,
    digest: Digest,
    pub(crate) cache: Cache,
}

impl Compiler {
    /// With no folder, nothing is cached.
    pub fn new(config: Config, cache_folder: Option<&Path>) -> Self {
        let cache = Cache::open(cache_folder, cache::CAPACITY_BYTES);
        let digest = cache::digest(&(&config, ferrocl_protocol::installed_llvm()));
        Self { digest, config, cache }
    }

    pub fn config(&self) -> &Config {
        &self.config
    }

    /// Each `kind` has one type of inputs and one type of value.
    pub(crate) fn key(&self, kind: &str, inputs: &impl Serialize) -> Key {
        Key::new(kind, &(self.digest, inputs))
    }
}
