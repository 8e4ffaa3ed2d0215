//! Records where LLVM's shared library is.

use std::process::Command;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let program = std::env::var("DEP_LLVM_22_CONFIG_PATH").expect("llvm-sys names its llvm-config");
    let output = Command::new(program).args(["--link-shared", "--libfiles"]).output();
    let name = String::from_utf8(output.expect("llvm-config runs").stdout);
    let path = std::fs::canonicalize(name.expect("llvm-config prints UTF-8").trim());
    println!("cargo::rustc-env=LLVM_LIBRARY={}", path.expect("LLVM's library exists").display());
}
