//! Runs other projects' OpenCL tests on a device, and compares the results with the expected ones.

mod clients;
mod cts;
mod piglit;
mod results;
mod runner;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// Runs OpenCL test suites on Ferrocl. An unexpected result, good or bad, fails the run
#[derive(Parser)]
#[command(version)]
struct Arguments {
    #[command(subcommand)]
    collection: Collection,
    #[command(flatten)]
    options: runner::Options,
}

#[derive(Subcommand)]
enum Collection {
    /// The `cl` profile of Debian's piglit
    Piglit,
    /// Packaged programs and libraries, with their own tests
    Clients {
        /// Runs only the part that CI runs
        #[arg(long)]
        quick: bool,
        /// A Python environment with PyOpenCL and OpenCV, as scripts/conformance makes it
        #[arg(long, value_name = "DIR")]
        venv: PathBuf,
    },
    /// The Khronos conformance test suite, in its quick and wimpy modes
    Cts(cts::Options),
}

fn main() -> anyhow::Result<ExitCode> {
    let Arguments { collection, options } = Arguments::parse();
    let plan = match collection {
        Collection::Piglit => piglit::plan()?,
        Collection::Clients { quick, venv } => clients::plan(quick, &std::path::absolute(venv)?)?,
        Collection::Cts(options) => cts::plan(&options)?,
    };
    Ok(if runner::run(plan, &options)? { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
