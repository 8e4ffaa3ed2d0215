//! Side-by-side benchmarks of Ferrocl, PoCL and Intel's CPU runtime, through the system's loader.

mod applications;
mod chart;
mod checks;
mod devices;
mod job;
mod kernels;
mod latency;
mod measure;
mod programs;
#[cfg(test)]
mod remarks;
mod report;
mod suite;

use clap::Parser;

/// Compares Ferrocl with PoCL and Intel's CPU runtime
#[derive(Parser)]
#[command(version)]
enum Command {
    /// Times packaged applications from their first run on
    Applications(applications::Options),
    /// Checks and times the kernel suite
    Kernels(suite::Options),
    /// Times the kernel suite in checked mode, and beside Oclgrind
    Checks(checks::Options),
    /// Times start-up, builds and launches
    Latency(latency::Options),
    /// Times clpeak, CLBlast, clFFT and PyOpenCL
    Programs(programs::Options),
    #[command(hide = true)]
    Measure,
    #[command(hide = true)]
    MeasureOnce,
    #[command(hide = true)]
    Probe,
}

fn main() -> anyhow::Result<()> {
    match Command::parse() {
        Command::Applications(options) => applications::run(&options),
        Command::Kernels(options) => suite::run(&options),
        Command::Checks(options) => checks::run(&options),
        Command::Latency(options) => latency::run(&options),
        Command::Programs(options) => programs::run(&options),
        Command::Measure => devices::serve(measure::times),
        Command::MeasureOnce => devices::serve(measure::first_seconds),
        Command::Probe => devices::serve(latency::probe),
    }
}
