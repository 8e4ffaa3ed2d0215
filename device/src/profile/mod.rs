//! What the device is: Ferrocl as it comes, or cut down to the device that `FERROCL_PROFILE` names.
//!
//! Queries, argument checks and the compiler all ask the one [`Profile`] of the process.

mod clinfo;
mod features;
mod listing;
mod reading;
pub mod spirv;
#[cfg(test)]
mod tests;
mod warps;

use std::fs::File;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use ferrocl_system::fork::Lazy;
use ferrocl_system::{report, settings};

pub use self::warps::Warps;
use crate::capabilities::{self, Capability, Version};
use crate::limits::{Limits, PRIVATE_MEMORY_BYTES};

/// Profiles that go by a name, in the form of a file.
const BUILT_IN: &[(&str, &str)] = &[("gpu", include_str!("gpu.clinfo"))];

/// The text of the built-in profile of this name, in any letter case.
pub fn built_in(choice: &Path) -> Option<&'static str> {
    BUILT_IN.iter().find(|(name, _)| choice.as_os_str().eq_ignore_ascii_case(name)).map(|it| it.1)
}

/// Far more than the output for a machine full of devices.
const MAX_FILE_BYTES: u64 = 16 << 20;

/// The bit fields have the bits of their queries in the API.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Profile {
    /// The name of the device that is imitated, if one is.
    pub name: Option<String>,
    pub device_type: u64,
    pub is_embedded: bool,
    pub version: Version,
    /// Never below the device's.
    pub platform_version: Version,
    /// The versions of OpenCL C, oldest first. There is at least one.
    pub languages: Vec<Version>,
    pub takes_cxx: bool,
    pub spirv_versions: Vec<Version>,
    pub extensions: Vec<Capability>,
    pub features: Vec<Capability>,
    pub limits: Limits,
    /// Those of an imitated GPU. They are its sub-groups too.
    pub warps: Option<Warps>,
    pub shared_memory: u64,
    pub queue_modes: u64,
    /// Masks for what Ferrocl reports of half, single and double precision.
    pub float_configs: [u64; 3],
    /// A mask for what Ferrocl reports of fences.
    pub fences: u64,
    pub has_non_uniform_groups: bool,
    pub has_native_kernels: bool,
    pub has_sub_devices: bool,
    pub has_host_timer: bool,
    pub has_dedicated_local_memory: bool,
    pub has_unified_memory: bool,
}

/// Why a profile cannot be used.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}{}: {reason}", file.display(), line.map(|line| format!(":{line}")).unwrap_or_default())]
pub struct ProfileError {
    file: PathBuf,
    line: Option<usize>,
    reason: String,
}

/// A profile, and a line for each thing that its file left to be assumed.
pub type Loaded = (Profile, Vec<String>);

impl Profile {
    /// The bit of [`Self::shared_memory`] that lets kernels use any address of the host.
    pub const SYSTEM_MEMORY: u64 = 1 << 2;
    const CORRECTLY_ROUNDED: u64 = 1 << 7;

    /// Ferrocl as it comes.
    pub fn own() -> Self {
        Self {
            name: None,
            device_type: clinfo::CPU,
            is_embedded: false,
            version: capabilities::OPENCL_VERSION,
            platform_version: capabilities::OPENCL_VERSION,
            languages: capabilities::LANGUAGE_VERSIONS.to_vec(),
            takes_cxx: true,
            spirv_versions: capabilities::SPIRV_VERSIONS.to_vec(),
            extensions: capabilities::EXTENSIONS.to_vec(),
            features: capabilities::FEATURES.to_vec(),
            limits: Limits::OWN,
            warps: None,
            shared_memory: 0b1111,
            queue_modes: 0b11,
            float_configs: [u64::MAX; 3],
            fences: u64::MAX,
            has_non_uniform_groups: true,
            has_native_kernels: true,
            has_sub_devices: true,
            has_host_timer: true,
            has_dedicated_local_memory: false,
            has_unified_memory: true,
        }
    }

    /// Loads a built-in profile or a file. `FILE#DEVICE` picks one of a file's devices.
    pub fn load(choice: &Path) -> Result<Loaded, ProfileError> {
        let (file, device) = split_choice(choice);
        let error = |line, reason| ProfileError { file: file.to_owned(), line, reason };
        let mut bytes = Vec::new();
        match built_in(file) {
            Some(text) => bytes.extend(text.as_bytes()),
            None => {
                let read = |file: File| file.take(MAX_FILE_BYTES).read_to_end(&mut bytes);
                File::open(file).and_then(read).map_err(|reason| {
                    error(
                        None,
                        format!(
                            "{reason}; a profile is `gpu` or a file with the output of `clinfo`"
                        ),
                    )
                })?;
            }
        }
        let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
        Self::parse(&text, device).map_err(|fault| error(Some(fault.line), fault.reason))
    }

    fn parse(text: &str, device: Option<&str>) -> Result<Loaded, clinfo::Fault> {
        reading::profile(&clinfo::device(text, device)?)
    }

    /// Whether another device is imitated, so that every limit is held to.
    pub fn imitates(&self) -> bool {
        self.name.is_some()
    }

    /// Whether the device has memory of its own, as a discrete GPU has.
    #[inline]
    pub fn has_separate_memory(&self) -> bool {
        !self.has_unified_memory && self.device_type & clinfo::CPU == 0
    }

    /// The most private memory that one work-item can have.
    pub fn private_bytes(&self) -> u64 {
        let is_gpu = self.device_type & clinfo::GPU != 0;
        if is_gpu { Warps::PRIVATE_BYTES - 1 } else { PRIVATE_MEMORY_BYTES }
    }

    /// Whether the device offers the extension or feature of this name.
    pub fn offers(&self, name: &str) -> bool {
        self.extensions.iter().chain(&self.features).any(|capability| capability.name == name)
    }

    /// Whether the device has this version of OpenCL or a later one.
    pub fn is_at_least(&self, major: u32, minor: u32) -> bool {
        self.version >= Version::new(major, minor, 0)
    }

    /// The newest version of OpenCL C before the one with this major number.
    pub fn language_before(&self, major: u32) -> Version {
        *self.languages.iter().rfind(|version| version.major < major).unwrap_or(&self.languages[0])
    }

    pub fn rounds_division_correctly(&self) -> bool {
        self.float_configs[1] & Self::CORRECTLY_ROUNDED != 0
    }
}

/// The file and the device in `FILE#DEVICE`, unless all of it is the name of a file.
fn split_choice(choice: &Path) -> (&Path, Option<&str>) {
    let bytes = choice.as_os_str().as_bytes();
    match bytes.iter().rposition(|&byte| byte == b'#').filter(|_| !choice.exists()) {
        Some(at) => {
            let file = Path::new(std::ffi::OsStr::from_bytes(&bytes[..at]));
            (file, Some(str::from_utf8(&bytes[at + 1..]).unwrap_or("?")))
        }
        None => (choice, None),
    }
}

/// The profile, and whether the settings could be followed.
static CURRENT: Lazy<(Profile, bool)> = Lazy::new(|| {
    let settings = settings::get();
    let mut faults = settings.bad_values.clone();
    let loaded = settings.profile.as_deref().map(Profile::load).transpose();
    let loaded = loaded.map_err(|error| faults.push(format!("FERROCL_PROFILE: {error}")));
    let (profile, assumptions) = loaded.ok().flatten().unwrap_or((Profile::own(), Vec::new()));
    for assumption in assumptions {
        settings::write_line(format_args!("FERROCL_PROFILE: {assumption}"));
    }
    for fault in &faults {
        report::deliver(&format!("{fault}. There is no device without it"));
    }
    (profile, faults.is_empty())
});

/// The profile of this process.
#[inline]
pub fn get() -> &'static Profile {
    &CURRENT.0
}

/// Whether there is a device. There is none if a setting has a bad value, or names a profile that
/// cannot be read.
pub fn has_device() -> bool {
    CURRENT.1
}

/// Whether the device offers the extension or feature of this name.
pub fn offers(name: &str) -> bool {
    get().offers(name)
}
