//! Gives this build an identity, which keys the disk cache and tells a helper of another build.
//!
//! It covers the sources of every compiler crate and LLVM's version. `Cargo.lock` stands for the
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
    for input in ["compiler", "device", "system", "Cargo.toml", "Cargo.lock"] {
        println!("cargo::rerun-if-changed=../../{input}");
        hash_tree(&Path::new("../..").join(input), &mut hasher)?;
    }
    let version = ferrocl_llvm::version().map(|number| number.to_string()).join(".");
    println!("cargo::rerun-if-changed={}", ferrocl_llvm::LIBRARY);
    println!("cargo::rustc-env=LLVM_LIBRARY={}", ferrocl_llvm::LIBRARY);
    println!("cargo::rustc-env=BUILD=build {:016x}, LLVM {version}", hasher.finish());
    Ok(())
}
