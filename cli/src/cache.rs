//! `ferrocl cache`: shows and clears the cache of compiled programs.

use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use anyhow::{Context, Result};
use ferrocl_compiler::cache;
use ferrocl_system::settings;

use crate::terminal::{count, mebibytes};

/// Shows or clears the cache of compiled programs
#[derive(clap::Args)]
pub struct Options {
    /// What to do
    #[arg(value_enum, default_value_t)]
    action: Action,
    /// The same as the action `clear`
    #[arg(long, hide = true, conflicts_with = "action")]
    clear: bool,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum Action {
    /// Shows the folder, and how much it holds
    #[default]
    Show,
    /// Removes the entries, and leaves any other file in the folder
    Clear,
}

pub fn main(options: Options) -> Result<ExitCode> {
    let mut output = std::io::stdout();
    let Some(folder) = &settings::get().cache_dir else {
        writeln!(output, "There is no cache. Set FERROCL_CACHE_DIR to a folder to have one.")?;
        return Ok(ExitCode::SUCCESS);
    };
    let name = folder.display();
    let entries = cache::entries(folder).with_context(|| format!("cannot read {name}"))?;
    let number = count(entries.len(), ["entry", "entries"]);
    let size = mebibytes(entries.iter().map(|(metadata, _)| metadata.len()).sum());
    if options.action == Action::Show && !options.clear {
        writeln!(
            output,
            "{name}: {number}, {size} of at most {}",
            mebibytes(cache::CAPACITY_BYTES)
        )?;
        return Ok(ExitCode::SUCCESS);
    }
    for (_, path) in entries {
        match std::fs::remove_file(&path) {
            // A running program trims the cache too.
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            removal => removal.with_context(|| format!("cannot remove {}", path.display()))?,
        }
    }
    writeln!(output, "Removed {number}, {size}, from {name}")?;
    Ok(ExitCode::SUCCESS)
}
