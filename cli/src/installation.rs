//! Where this command's library is, and how a program is pointed at it.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};

/// Where the library is, seen from this program's folder: in a build, then in an installation.
const LIBRARY_PLACES: [&str; 2] = ["libferrocl.so", "../lib/ferrocl/libferrocl.so"];

pub fn library() -> Result<PathBuf> {
    let program = std::env::current_exe().context("cannot tell where this program is")?;
    let places = LIBRARY_PLACES.map(|place| program.with_file_name(place));
    let [built, installed] = places.each_ref().map(|path| path.display());
    let found = places.iter().find_map(|path| path.canonicalize().ok());
    found.with_context(|| format!("the library is neither {built} nor {installed}"))
}

/// Makes Ferrocl the only device that `command` sees.
pub fn confine(command: &mut Command) -> Result<()> {
    let library = library()?;
    // ocl-icd takes a library in the first variable. The Khronos loader then finds no vendors, and
    // takes the library from the second.
    command.envs([("OCL_ICD_VENDORS", &library), ("OCL_ICD_FILENAMES", &library)]);
    // Without a list, DPC++ hides every CPU device but Intel's.
    if std::env::var_os("SYCL_DEVICE_ALLOWLIST").is_none() {
        command.env("SYCL_DEVICE_ALLOWLIST", "BackendName:opencl");
    }
    Ok(())
}
