//! Compiles OpenCL C to SPIR-V with programs that are no part of Ferrocl.

use std::io::Write;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

/// `llvm-spirv-15` gives a sampler two types and then aborts, unless the first sampler that it meets
/// is a kernel's argument.
const PRELUDE: &str = "kernel void first_sampler(image1d_t i, sampler_t s, global int4 *out) {
  *out = read_imagei(i, s, 0);
}
";

/// Runs a program from its standard input to its standard output.
fn filter(program: &str, arguments: &[&str], input: &[u8]) -> Result<Vec<u8>> {
    let mut command = Command::new(program);
    command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().with_context(|| {
        format!("cannot run {program}: install the Debian package of that name, or pass --spirv 0")
    })?;
    // Both programs read all their input before they write, and one that stops early says why.
    let _ = child.stdin.take().context("the pipe is missing")?.write_all(input);
    let output = child.wait_with_output()?;
    ensure!(output.status.success(), "{program}: {}", String::from_utf8_lossy(&output.stderr));
    Ok(output.stdout)
}

/// Clang does not optimise, since its optimiser would assume that signed numbers do not overflow
/// and that work-items do not share vectors. With `uses_phis`, variables are not kept in memory.
pub fn compile(source: &str, options: &[String], uses_phis: bool) -> Result<Vec<u8>> {
    let mut arguments = vec!["--target=spir64", "-x", "cl", "-cl-std=CL3.0", "-w", "-O0"];
    arguments.extend(["-Xclang", "-disable-O0-optnone", "-Xclang", "-no-opaque-pointers"]);
    arguments.extend(options.iter().map(String::as_str));
    arguments.extend(["-emit-llvm", "-c", "-o", "-", "-"]);
    let bitcode = filter("clang-15", &arguments, [PRELUDE, source].concat().as_bytes())?;
    let phis = format!("--spirv-mem2reg={uses_phis}");
    filter("llvm-spirv-15", &["--spirv-fp-contract=off", &phis, "-o", "-", "-"], &bitcode)
}
