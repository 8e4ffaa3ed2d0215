//! Finds the helper's executable, relative to the file that this code was loaded from.

use std::ffi::{CStr, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::Error;

pub(crate) fn helper() -> Result<PathBuf, Error> {
    let address = helper as *const () as usize;
    let own_file = mapped_file(address).or_else(|| loaded_file(address)).unwrap_or_default();
    let directory = own_file.parent().unwrap_or(Path::new("/"));
    // Cargo puts tests and examples one level below the programs that it builds.
    let is_below = directory.ends_with("deps") || directory.ends_with("examples");
    let above = is_below.then_some("../ferrocl-llvm");
    // The last is where the `ferrocl` command of an installation finds it.
    let places = ["ferrocl-llvm", "../libexec/ferrocl/ferrocl-llvm", "../lib/ferrocl/ferrocl-llvm"];
    let places = places.into_iter().chain(above);
    let found = places.map(|place| directory.join(place)).find(|path| path.is_file());
    found.ok_or_else(|| Error::Missing(directory.to_owned()))
}

/// The kernel's answer, which has no symbolic links and outlasts a change of directory.
fn mapped_file(address: usize) -> Option<PathBuf> {
    let maps = std::fs::read("/proc/self/maps").ok()?;
    maps.split(|&byte| byte == b'\n').find_map(|line| {
        let (fields, path) = line.split_at(line.iter().position(|&byte| byte == b'/')?);
        let mut bounds = str::from_utf8(fields).ok()?.split(['-', ' ']);
        let mut bound = || usize::from_str_radix(bounds.next()?, 16).ok();
        (bound()?..bound()?).contains(&address).then(|| OsStr::from_bytes(path).into())
    })
}

/// The dynamic linker's answer, for systems without `/proc`.
fn loaded_file(address: usize) -> Option<PathBuf> {
    // SAFETY: zeros are a valid `Dl_info`; `dladdr` accepts any address; the name that it gives is
    // a C string that lives as long as this code is loaded.
    let name = unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        if libc::dladdr(address as *const _, &raw mut info) == 0 || info.dli_fname.is_null() {
            return None;
        }
        CStr::from_ptr(info.dli_fname)
    };
    Path::new(OsStr::from_bytes(name.to_bytes())).canonicalize().ok()
}
