//! Gives this build of the compiler an identity, which keys the disk cache.
//!
//! The identity covers the sources of every compiler crate, since what the cache holds depends on
//! the helper as well, and the helper is not part of the library. `Cargo.lock` stands for the
//! versions of Cranelift and the other crates that we use.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::{fs, io};

fn hash_tree(path: &Path, hasher: &mut DefaultHasher) -> io::Result<()> {
    path.hash(hasher);
    if path.is_dir() {
        let mut paths: Vec<_> =
            fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<io::Result<_>>()?;
        paths.sort();
        paths.iter().try_for_each(|path| hash_tree(path, hasher))
    } else {
        fs::read(path).map(|bytes| bytes.hash(hasher))
    }
}

fn main() -> io::Result<()> {
    let mut hasher = DefaultHasher::new();
    for input in ["../compiler", "../device", "../system", "../Cargo.toml", "../Cargo.lock"] {
        println!("cargo::rerun-if-changed={input}");
        hash_tree(Path::new(input), &mut hasher)?;
    }
    println!("cargo::rustc-env=BUILD_IDENTITY={:016x}", hasher.finish());
    Ok(())
}
