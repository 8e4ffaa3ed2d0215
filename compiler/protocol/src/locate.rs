//! Finds the helper's executable, relative to the file that this code was loaded from.

use std::path::{Path, PathBuf};

use crate::Error;

pub(crate) fn helper() -> Result<PathBuf, Error> {
    let own_file = ferrocl_system::library::own_file().unwrap_or_default();
    let directory = own_file.parent().unwrap_or(Path::new("/"));
    // Cargo puts tests and examples one level below the programs that it builds.
    let is_below = directory.ends_with("deps") || directory.ends_with("examples");
    let above = is_below.then_some("../ferrocl-llvm");
    // The last is where the `ferrocl` command of an installation finds it.
    let candidates =
        ["ferrocl-llvm", "../libexec/ferrocl/ferrocl-llvm", "../lib/ferrocl/ferrocl-llvm"];
    let candidates = candidates.into_iter().chain(above);
    let found = candidates.map(|path| directory.join(path)).find(|path| path.is_file());
    found.ok_or_else(|| Error::Missing(directory.to_owned()))
}
