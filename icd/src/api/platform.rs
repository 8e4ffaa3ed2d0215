//! The platform, and what a loader needs to find it.

use std::ffi::CStr;

use ferrocl_device::capabilities::{Capability, EXTENSIONS, Version};
use ferrocl_runtime::fork::Lazy;

use super::prelude::*;
use crate::availability;
use crate::handle::Platform;

pub const ENTRIES: &[Entry] = entries![
    clGetPlatformIDs,
    clGetPlatformInfo,
    clGetExtensionFunctionAddress,
    clGetExtensionFunctionAddressForPlatform,
];

pub const EXTENSION_ENTRIES: &[Entry] =
    extension_entries![clIcdGetPlatformIDsKHR as clIcdGetPlatformIDsKHR_t];

pub const NAME: &str = "Ferrocl";
pub const RELEASE: &str = env!("CARGO_PKG_VERSION");

impl Platform {
    pub fn get() -> &'static Arc<Self> {
        static PLATFORM: Lazy<Arc<Platform>> = Lazy::new(Arc::default);
        &PLATFORM
    }
}

impl Handle<Platform> {
    /// Accepts our platform, and null, which means ours.
    pub fn check(self) -> Result<()> {
        if self.is_null() { Ok(()) } else { self.get().map(drop) }
    }
}

pub fn profile_text() -> &'static str {
    if profile::get().is_embedded { "EMBEDDED_PROFILE" } else { "FULL_PROFILE" }
}

/// The version of the platform or the device. Clients parse it by position.
pub fn version_text(version: Version) -> String {
    format!("OpenCL {version} {NAME} {RELEASE}")
}

/// Those of the device, and the one without which a loader would pass the platform over.
fn extensions() -> Vec<Capability> {
    let is_offered = |it: &&Capability| it.name == "cl_khr_icd" || profile::offers(it.name);
    EXTENSIONS.iter().filter(is_offered).copied().collect()
}

pub fn extension_text(extensions: &[Capability]) -> String {
    extensions.iter().map(|extension| extension.name).collect::<Vec<_>>().join(" ")
}

unsafe fn store_platform(
    capacity: cl_uint,
    platforms: *mut cl_platform_id,
    count: *mut cl_uint,
) -> Result<()> {
    check_room("platforms", capacity, platforms, count)?;
    store_list(std::iter::once(Platform::get().handle()), capacity, platforms, count);
    Ok(())
}

pub fn name_version(name: &str, version: Version) -> cl_name_version {
    let name = std::array::from_fn(|index| name.as_bytes().get(index).map_or(0, |&byte| byte as _));
    cl_name_version { version: version.packed(), name }
}

pub fn name_versions(capabilities: &[Capability]) -> Vec<cl_name_version> {
    capabilities
        .iter()
        .map(|capability| name_version(capability.name, capability.version))
        .collect()
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clGetPlatformIDs(
    capacity: cl_uint,
    platforms: *mut cl_platform_id,
    count: *mut cl_uint,
) -> cl_int {
    status("clGetPlatformIDs", Handle::<Context>::NULL, || {
        store_platform(capacity, platforms, count)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clIcdGetPlatformIDsKHR(
    capacity: cl_uint,
    platforms: *mut cl_platform_id,
    count: *mut cl_uint,
) -> cl_int {
    status("clIcdGetPlatformIDsKHR", Handle::<Context>::NULL, || {
        store_platform(capacity, platforms, count)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clGetPlatformInfo(
    platform: Handle<Platform>,
    name: cl_platform_info,
    capacity: usize,
    value: *mut c_void,
    size: *mut usize,
) -> cl_int {
    status("clGetPlatformInfo", platform, || {
        platform.check()?;
        let answer = Answer::new(name, capacity, value, size)?;
        let version = profile::get().platform_version;
        match name {
            CL_PLATFORM_PROFILE => answer.text(profile_text()),
            CL_PLATFORM_VERSION => answer.text(version_text(version)),
            CL_PLATFORM_NUMERIC_VERSION => answer.value::<cl_version>(version.packed()),
            CL_PLATFORM_NAME | CL_PLATFORM_VENDOR => answer.text(NAME),
            CL_PLATFORM_EXTENSIONS => answer.text(extension_text(&extensions())),
            CL_PLATFORM_EXTENSIONS_WITH_VERSION => answer.array(&name_versions(&extensions())),
            CL_PLATFORM_HOST_TIMER_RESOLUTION => {
                answer.value(cl_ulong::from(profile::get().has_host_timer))
            }
            CL_PLATFORM_ICD_SUFFIX_KHR => answer.text(NAME.to_uppercase()),
            _ => answer.unknown(),
        }
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clGetExtensionFunctionAddress(name: *const c_char) -> *mut c_void {
    let name = (!name.is_null()).then(|| CStr::from_ptr(name).to_bytes());
    let entry = super::entries().find(|entry| Some(entry.name.as_bytes()) == name);
    let entry = entry.filter(|entry| availability::check_function(entry.name).is_ok());
    entry.map_or(std::ptr::null_mut(), |entry| entry.address.cast_mut().cast())
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clGetExtensionFunctionAddressForPlatform(
    platform: Handle<Platform>,
    name: *const c_char,
) -> *mut c_void {
    with_error_code(
        "clGetExtensionFunctionAddressForPlatform",
        platform,
        std::ptr::null_mut(),
        || platform.check().map(|()| clGetExtensionFunctionAddress(name)),
    )
}
