//! Links LLVM and clang into a release build of the helper, where their archives are installed.
//!
//! Relocating the shared libraries takes several times as long as all else that a first build does.
//! The crates that use them ask for `-lLLVM-22`, `-lclang-cpp` and `-lstdc++`; linker scripts of
//! those names, first on the search path, answer with the archives. A build with debug assertions
//! keeps the shared libraries, which link faster.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

/// What the archives need besides. A conda environment has these as archives too. Elsewhere
/// `libLLVM` depends on them, so the versioned names are there without their development packages.
fn other_libraries(directory: &Path) -> String {
    let choose = |name| match directory.join(format!("{name}.a")).exists() {
        true => format!("-l:{name}.a"),
        false => format!("-l:{name}.so.1"),
    };
    format!("-lm {}", ["libz", "libzstd"].map(choose).join(" "))
}

fn archives(directory: &Path, prefix: &str) -> Vec<String> {
    let entries = fs::read_dir(directory).expect("LLVM's library folder is readable");
    let names = entries.filter_map(|entry| entry.ok()?.file_name().into_string().ok());
    let mut paths: Vec<_> = names
        .filter(|name| name.starts_with(prefix) && name.ends_with(".a"))
        .map(|name| format!("\"{}\"", directory.join(name).display()))
        .collect();
    paths.sort();
    paths
}

fn main() {
    println!("cargo:rerun-if-changed=build.rs");
    if env::var_os("CARGO_CFG_DEBUG_ASSERTIONS").is_some() {
        return;
    }
    let config = env::var("DEP_LLVM_22_CONFIG_PATH").expect("llvm-sys names its llvm-config");
    let answer = Command::new(config).arg("--libdir").output().expect("llvm-config runs").stdout;
    let directory = PathBuf::from(String::from_utf8(answer).expect("the path is UTF-8").trim());
    if !["libLLVMCore.a", "libclangSema.a"].iter().all(|name| directory.join(name).exists()) {
        return;
    }
    let all =
        [archives(&directory, "libclang"), archives(&directory, "libLLVM")].concat().join(" ");
    let output = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo gives an output folder"));
    let others = other_libraries(&directory);
    let script = format!("GROUP({all} -l:libstdc++.a AS_NEEDED({others}))\n");
    for name in ["libLLVM-22.so", "libclang-cpp.so", "libstdc++.so"] {
        fs::write(output.join(name), &script).expect("the output folder is writable");
    }
    println!("cargo:rustc-link-search=native={}", output.display());
    // At a fixed address, the tables of virtual functions need no relocating either.
    println!("cargo:rustc-link-arg=-no-pie");
}
