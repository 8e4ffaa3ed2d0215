//! Builds the C++ shim against the LLVM that `llvm-sys` found, and locates clang's base header.

use std::path::Path;
use std::process::Command;

fn llvm_config(flag: &str) -> String {
    let program = std::env::var("DEP_LLVM_22_CONFIG_PATH").expect("llvm-sys names its llvm-config");
    let output = Command::new(program).arg(flag).output().expect("llvm-config runs");
    String::from_utf8(output.stdout).expect("llvm-config prints UTF-8").trim().to_owned()
}

fn main() {
    let libraries = llvm_config("--libdir");
    let version = llvm_config("--version");
    let major = version.split('.').next().unwrap_or_default();
    let header = Path::new(&libraries).join(format!("clang/{major}/include/opencl-c-base.h"));
    assert!(header.exists(), "{} is missing: install clang-{major}", header.display());
    println!("cargo:rustc-check-cfg=cfg(llvm_19)");
    if major == "19" {
        println!("cargo:rustc-cfg=llvm_19");
    }
    println!("cargo:rustc-env=OPENCL_C_BASE_HEADER={}", header.display());
    println!("cargo:rerun-if-changed=src/shim.cpp");

    let mut build = cc::Build::new();
    build.cpp(true).file("src/shim.cpp").opt_level(1).debug(false).warnings(false);
    for flag in llvm_config("--cxxflags").split_whitespace() {
        build.flag(flag);
    }
    build.flag("-fno-rtti").define("NDEBUG", None).compile("shim");
    println!("cargo:rustc-link-search=native={libraries}");
    println!("cargo:rustc-link-lib=dylib=clang-cpp");
}
