//! Builds the C++ shim against the LLVM that `llvm-sys` found, and locates clang's base header.

use std::path::{Path, PathBuf};
use std::process::Command;

use clang_sys::support::Clang;

fn llvm_config(flag: &str) -> String {
    let program = std::env::var("DEP_LLVM_22_CONFIG_PATH").expect("llvm-sys names its llvm-config");
    let output = Command::new(program).arg(flag).output().expect("llvm-config runs");
    String::from_utf8(output.stdout).expect("llvm-config prints UTF-8").trim().to_owned()
}

/// The header of the clang that belongs to this LLVM.
fn base_header() -> PathBuf {
    let clang = Clang::find(Some(Path::new(&llvm_config("--bindir"))), &[]);
    let clang = clang.filter(|clang| clang.version.is_some_and(|version| version.Major == 22));
    let folders = clang.expect("clang 22 is installed: on Debian, as clang-22").c_search_paths;
    let mut headers = folders.into_iter().flatten().map(|folder| folder.join("opencl-c-base.h"));
    headers.find(|header| header.exists()).expect("clang has its headers for OpenCL")
}

fn main() {
    println!("cargo:rustc-env=OPENCL_C_BASE_HEADER={}", base_header().display());
    let sources = ["src/shim.cpp", "src/debug.cpp"];
    sources
        .iter()
        .chain(&["src/consumers.h"])
        .for_each(|source| println!("cargo:rerun-if-changed={source}"));

    let mut build = cc::Build::new();
    build.cpp(true).files(sources).opt_level(1).debug(false).warnings(false);
    for flag in llvm_config("--cxxflags").split_whitespace() {
        build.flag(flag);
    }
    build.flag("-fno-rtti").define("NDEBUG", None).compile("shim");
    println!("cargo:rustc-link-search=native={}", llvm_config("--libdir"));
    println!("cargo:rustc-link-lib=dylib=clang-cpp");
}
