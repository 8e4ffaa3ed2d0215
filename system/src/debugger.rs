//! What the process has to do with a debugger: whether one is attached, and the files that it lists.

use std::fs::{self, DirBuilder};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Component, Path, PathBuf};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};

use rustix::time::{ClockId, clock_gettime};

/// Asking the system costs more than a small launch, and attaching takes far longer than this.
const ANSWER_MILLISECONDS: u64 = 20;

/// The id of the process that traces this one.
fn tracer() -> Option<u32> {
    let status = fs::read("/proc/self/status").ok()?;
    let status = String::from_utf8_lossy(&status);
    let id = status.lines().find_map(|line| line.strip_prefix("TracerPid:"))?;
    id.trim().parse().ok().filter(|&id| id != 0)
}

/// Whether gdb or its server traces this process.
pub fn is_gdb() -> bool {
    let name = tracer().and_then(|id| fs::read(format!("/proc/{id}/comm")).ok());
    name.is_some_and(|name| name.starts_with(b"gdb"))
}

/// Whether another process traces this one.
pub fn is_attached() -> bool {
    static IS_ATTACHED: AtomicBool = AtomicBool::new(false);
    static EXPIRY: AtomicU64 = AtomicU64::new(0);
    let now = clock_gettime(ClockId::Monotonic);
    let now = now.tv_sec as u64 * 1000 + now.tv_nsec as u64 / 1_000_000;
    if now < EXPIRY.load(Acquire) {
        return IS_ATTACHED.load(Relaxed);
    }
    let is_attached = tracer().is_some();
    IS_ATTACHED.store(is_attached, Relaxed);
    EXPIRY.store(now + ANSWER_MILLISECONDS, Release);
    is_attached
}

/// Writes a source that is in no file to one whose path ends like `name`, and gives that path.
///
/// The file outlives the process, for a debugger that has a core dump. Equal texts share one.
pub fn write_source(name: &Path, text: &str) -> io::Result<PathBuf> {
    let user = rustix::process::geteuid().as_raw();
    let mut path =
        std::path::absolute(std::env::temp_dir().join(format!("ferrocl-sources-{user}")))?;
    DirBuilder::new().recursive(true).mode(0o700).create(&path)?;
    let folder = path.symlink_metadata()?;
    if !folder.is_dir() || folder.uid() != user {
        return Err(io::Error::other(format!("{} is not this user's folder", path.display())));
    }
    let mut hasher = DefaultHasher::new();
    text.hash(&mut hasher);
    path.push(format!("{:016x}", hasher.finish()));
    path.extend(name.components().filter(|part| matches!(part, Component::Normal(_))));
    if fs::read(&path).ok().is_none_or(|found| found != text.as_bytes()) {
        path.parent().map(fs::create_dir_all).transpose()?;
        fs::write(&path, text)?;
    }
    Ok(path)
}
