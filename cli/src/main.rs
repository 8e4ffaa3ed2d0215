//! The `ferrocl` command.

use std::ffi::OsString;
use std::io::ErrorKind;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};
use clap::Parser;

/// Where the library is, seen from this program's folder: in a build, then in an installation.
const LIBRARY_PLACES: [&str; 2] = ["libferrocl.so", "../lib/ferrocl/libferrocl.so"];

/// An OpenCL device for the CPU
#[derive(Parser)]
#[command(name = "ferrocl", version)]
enum Action {
    /// Runs a program with Ferrocl as its only OpenCL device
    Run {
        /// The program and its arguments
        #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
        command: Vec<OsString>,
    },
}

fn library() -> Result<PathBuf> {
    let program = std::env::current_exe().context("cannot tell where this program is")?;
    let places = LIBRARY_PLACES.map(|place| program.with_file_name(place));
    let [built, installed] = places.each_ref().map(|path| path.display());
    let found = places.iter().find_map(|path| path.canonicalize().ok());
    found.with_context(|| format!("the library is neither {built} nor {installed}"))
}

/// Becomes the program, so this returns only on failure, with the exit code that `env` would give.
fn run(program: &OsString, arguments: &[OsString]) -> Result<ExitCode> {
    let library = library()?;
    // ocl-icd takes a library in the first variable. The Khronos loader then finds no vendors, and
    // takes the library from the second.
    let variables = [("OCL_ICD_VENDORS", &library), ("OCL_ICD_FILENAMES", &library)];
    let error = Command::new(program).args(arguments).envs(variables).exec();
    eprintln!("ferrocl: cannot run {}: {error}", program.display());
    Ok(ExitCode::from(if error.kind() == ErrorKind::NotFound { 127 } else { 126 }))
}

fn main() -> ExitCode {
    let Action::Run { command } = Action::parse();
    run(&command[0], &command[1..]).unwrap_or_else(|error| {
        eprintln!("ferrocl: {error:#}");
        ExitCode::from(125)
    })
}
