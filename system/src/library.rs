//! What the C library knows about our own shared library: its file, and the end of its process.

use std::ffi::{CStr, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// The file that this code was loaded from, without symbolic links.
pub fn own_file() -> Option<PathBuf> {
    let address = own_file as *const () as usize;
    mapped_file(address).or_else(|| loaded_file(address))
}

/// The kernel's answer, which outlasts a change of directory.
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

/// Has `handler` called when this process, or a child that it forks later, calls `exit`.
pub fn at_exit(handler: extern "C" fn()) {
    // SAFETY: the library is never unloaded, so the handler's code stays.
    unsafe { libc::atexit(handler) };
}
