//! What tells one build of the compiler from another. None of it needs the helper to be started.

use std::time::SystemTime;

/// The helper's first message on each connection: the version, a hash of the sources, and the
/// version of LLVM that it was built with. The library refuses a helper that says anything else.
pub const GREETING: &str =
    concat!("ferrocl-llvm ", env!("CARGO_PKG_VERSION"), " (", env!("BUILD"), ")");

/// The size and date of LLVM's shared library, if that is installed. A helper that was not linked
/// with LLVM's archives loads it, and it may be upgraded with no new build of Ferrocl.
pub fn installed_llvm() -> Option<(u64, SystemTime)> {
    let file = std::fs::metadata(env!("LLVM_LIBRARY")).ok()?;
    Some((file.len(), file.modified().ok()?))
}
