//! The `ferrocl` command.

mod cache;
mod compile;
mod crash;
mod doctor;
mod installation;
mod manual;
mod run;
mod summary;
mod terminal;
mod timeline;

use std::io::ErrorKind;
use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use ferrocl_system::settings::Settings;

/// The status for a bad value of a setting, which is the one for a bad flag.
const BAD_USAGE: u8 = 2;

/// The status when the command itself fails, as `env` and `timeout` have it.
const OWN_FAILURE: u8 = 125;

/// An OpenCL device for the CPU
#[derive(Parser)]
#[command(name = "ferrocl", version, styles = terminal::HELP)]
enum Action {
    Run(run::Options),
    /// Checks the installation, runs a kernel, and says how to mend what is wrong
    Doctor(doctor::Options),
    Compile(compile::Options),
    Cache(cache::Options),
    /// Writes the manual page to standard output
    Manual,
    /// Writes a shell's completions to standard output
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

fn main() -> ExitCode {
    let action = Action::parse_from(compile::arrange(std::env::args_os().collect()));
    let bad_values = Settings::read(std::env::vars_os()).0.bad_values;
    if !bad_values.is_empty()
        && matches!(action, Action::Run(_) | Action::Compile(_) | Action::Cache(_))
    {
        bad_values.iter().for_each(terminal::complain);
        return ExitCode::from(BAD_USAGE);
    }
    let outcome = match action {
        Action::Run(options) => run::main(options),
        Action::Doctor(options) => doctor::main(options),
        Action::Compile(options) => compile::main(options),
        Action::Cache(options) => cache::main(options),
        Action::Manual => manual::page(Action::command()),
        Action::Completions { shell } => manual::completions(Action::command(), shell),
    };
    outcome.unwrap_or_else(|error| {
        // A reader such as `head` has seen enough.
        if error.downcast_ref().is_none_or(|it: &std::io::Error| it.kind() != ErrorKind::BrokenPipe)
        {
            terminal::complain(format_args!("{error:#}"));
        }
        ExitCode::from(OWN_FAILURE)
    })
}
