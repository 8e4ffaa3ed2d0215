//! Linker options of the library.

use std::env;
use std::path::Path;
use std::process::{Command, Stdio};

fn main() {
    // The loader exports the same names: without this the dispatch table would point back at it.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-Bsymbolic");
    // Our threads and fork handlers outlive a `dlclose`.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    // Rust's default linker takes a second version script beside the compiler's; GNU ld does not.
    let folder = env::var("CARGO_MANIFEST_DIR").unwrap_or_default();
    let versions = format!("-Wl,--version-script={folder}/versions.map");
    if linker_accepts(&versions).unwrap_or(false) {
        println!("cargo::rustc-cdylib-link-arg={versions}");
    }
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rerun-if-changed=versions.map");
}

/// Links an empty library with `option`, as cargo would link ours.
fn linker_accepts(option: &str) -> Option<bool> {
    let flags = env::var("CARGO_ENCODED_RUSTFLAGS").ok()?;
    let output = Command::new(env::var_os("RUSTC")?)
        .args(["-", "--crate-type=cdylib", "--target", &env::var("TARGET").ok()?, "-o"])
        .arg(Path::new(&env::var_os("OUT_DIR")?).join("probe.so"))
        .arg(format!("-Clink-arg={option}"))
        .args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")))
        .args(flags.split('\x1f').filter(|flag| !flag.is_empty()))
        .stdin(Stdio::null())
        .output();
    Some(output.ok()?.status.success())
}
