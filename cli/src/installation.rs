//! Where this command's library is, and how a program is pointed at it.

use std::ffi::OsString;
use std::fs::Permissions;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};
use tempfile::TempDir;

/// Where the library is, seen from this program's folder: in a build, then in an installation.
const LIBRARY_PLACES: [&str; 2] = ["libferrocl.so", "../lib/ferrocl/libferrocl.so"];

const LOADER: &str = "libOpenCL.so.1";

pub fn library() -> Result<PathBuf> {
    let program = std::env::current_exe().context("cannot tell where this program is")?;
    let places = LIBRARY_PLACES.map(|place| program.with_file_name(place));
    let [built, installed] = places.each_ref().map(|path| path.display());
    let found = places.iter().find_map(|path| path.canonicalize().ok());
    found.with_context(|| format!("the library is neither {built} nor {installed}"))
}

/// The name of the system's ICD loader, if it can be loaded.
pub fn loader() -> Result<&'static str> {
    // SAFETY: a loader's initialisers ask nothing of us.
    unsafe { libloading::Library::new(LOADER) }?;
    Ok(LOADER)
}

/// In a package, the folder of a library that has the loader's name and only loads ours.
pub fn stand_in_for_loader() -> Option<PathBuf> {
    Some(library().ok()?.with_file_name("loader")).filter(|folder| folder.is_dir())
}

/// The file by which the wheel or the conda package registers the device, and who reads it.
pub fn registration_in_environment() -> Option<(PathBuf, &'static str)> {
    let library = library().ok()?;
    let prefix = library.ancestors().nth(3)?;
    let wheel = prefix.with_file_name("pyopencl/.libs/ferrocl.icd");
    let conda = prefix.join("etc/OpenCL/vendors/ferrocl.icd");
    match prefix.join("conda-meta").is_dir() {
        true => conda.is_file().then_some((conda, "the conda environment's loader")),
        false => wheel.is_file().then_some((wheel, "PyOpenCL")),
    }
}

/// A temporary folder with these permissions.
pub fn temporary_folder(mode: u32) -> Result<TempDir> {
    let mut named = tempfile::Builder::new();
    named.prefix("ferrocl-run-").permissions(Permissions::from_mode(mode));
    // A container's file system may be read-only but for its shared memory.
    let folder = named.tempdir().or_else(|error| named.tempdir_in("/dev/shm").map_err(|_| error));
    folder.context("cannot make a temporary folder; set TMPDIR")
}

/// Makes Ferrocl the only device that `command` sees, for as long as the folder is kept.
///
/// A folder is the one way that all loaders take. Debian's has no `OCL_ICD_FILENAMES`, Khronos's takes
/// no library in `OCL_ICD_VENDORS`, and PyOpenCL's lists the platform twice if it is given both.
pub fn confine(command: &mut Command) -> Result<TempDir> {
    // The program may change to another user before it looks for devices.
    let (library, vendors) = (library()?, temporary_folder(0o755)?);
    std::fs::write(
        vendors.path().join("ferrocl.icd"),
        [library.as_os_str().as_bytes(), b"\n"].concat(),
    )
    .context("cannot write to a temporary folder; set TMPDIR")?;
    // Older versions of Khronos's loader need the final slash.
    command.env("OCL_ICD_VENDORS", vendors.path().join("")).env_remove("OCL_ICD_FILENAMES");
    if let Some(folder) = stand_in_for_loader().filter(|_| loader().is_err()) {
        // An empty entry would stand for the working directory.
        let earlier = std::env::var_os("LD_LIBRARY_PATH").filter(|list| !list.is_empty());
        let list: Vec<OsString> = earlier.into_iter().chain([folder.into()]).collect();
        command.env("LD_LIBRARY_PATH", list.join(":".as_ref()));
    }
    // Without a list, DPC++ hides every CPU device but Intel's.
    if std::env::var_os("SYCL_DEVICE_ALLOWLIST").is_none() {
        command.env("SYCL_DEVICE_ALLOWLIST", "BackendName:opencl");
    }
    Ok(vendors)
}
