//! The devices that are compared, and how work runs on one of them in a process of its own.

use std::ffi::OsStr;
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, anyhow, ensure};
use clap::ValueEnum;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// A process that takes longer is ended.
const TIME_LIMIT_SECONDS: u32 = 60;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Vendor {
    Ferrocl,
    Pocl,
    Intel,
}

impl Vendor {
    pub fn title(self) -> &'static str {
        match self {
            Self::Ferrocl => "Ferrocl",
            Self::Pocl => "PoCL",
            Self::Intel => "Intel",
        }
    }
}

#[derive(clap::Args)]
pub struct Selection {
    /// The devices to run
    #[arg(short, long, value_delimiter = ',', default_value = "ferrocl,pocl,intel")]
    devices: Vec<Vendor>,
    /// The folder that holds the conda prefixes `pocl` and `intel`
    #[arg(long, value_name = "DIR")]
    peers: Option<PathBuf>,
    /// Ferrocl's library [default: the one beside this program]
    #[arg(long, value_name = "FILE")]
    library: Option<PathBuf>,
}

impl Selection {
    pub fn drivers(&self) -> Result<Vec<Driver>> {
        let peer = |path| {
            let folder = self.peers.clone().or(std::env::var_os("FERROCL_PEERS").map(Into::into));
            folder.map(|folder| folder.join(path)).context("give --peers, or use scripts/bench")
        };
        let beside = own_library()?;
        let driver = |&vendor| {
            let library = match vendor {
                Vendor::Ferrocl => self.library.as_ref().unwrap_or(&beside).clone(),
                Vendor::Pocl => peer("pocl/lib/libpocl.so.2")?,
                Vendor::Intel => peer("intel/lib/intel-ocl-cpu/libintelocl.so")?,
            };
            ensure!(library.exists(), "{} is missing", library.display());
            Ok(Driver { vendor, library: std::path::absolute(library)? })
        };
        self.devices.iter().map(driver).collect()
    }
}

/// Ferrocl's library beside this program.
pub fn own_library() -> Result<PathBuf> {
    Ok(std::env::current_exe()?.with_file_name("libferrocl.so"))
}

/// A program that sees only the driver in `library`, and caches under `cache`.
pub fn isolated(program: impl AsRef<OsStr>, library: &Path, cache: &Path) -> Command {
    let mut command = Command::new(program);
    command.env("OCL_ICD_VENDORS", library).env("XDG_CACHE_HOME", cache);
    command.env_remove("FERROCL_CACHE_DIR").env_remove("POCL_CACHE_DIR");
    command
}

pub struct Driver {
    pub vendor: Vendor,
    library: PathBuf,
}

impl Driver {
    /// This program with a hidden subcommand.
    pub fn command(&self, subcommand: &str, cache: &Path) -> Result<Command> {
        let mut command = isolated(std::env::current_exe()?, &self.library, cache);
        command.arg(subcommand);
        Ok(command)
    }

    /// A program that may load the system's C++ library, which is too old for the peers.
    pub fn host(&self, program: &str, cache: &Path) -> Command {
        let mut command = isolated(program, &self.library, cache);
        if self.vendor != Vendor::Ferrocl {
            let places = self.library.ancestors().map(|folder| folder.join("libstdc++.so.6"));
            command
                .envs(places.filter(|path| path.exists()).take(1).map(|path| ("LD_PRELOAD", path)));
        }
        command
    }
}

/// What a command prints, if it succeeds.
pub fn output_of(command: &mut Command) -> Result<String> {
    let output = command
        .output()
        .with_context(|| format!("cannot run {}", command.get_program().display()))?;
    ensure!(
        output.status.success(),
        "{}\n{}",
        output.status,
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(String::from_utf8_lossy(&output.stdout).into())
}

/// Runs a command whose program calls [`serve`]. Gives its answer, and all else that it printed.
pub fn ask<T: DeserializeOwned>(
    command: &mut Command,
    request: &[u8],
) -> Result<(Result<T>, String)> {
    let mut input = tempfile::tempfile()?;
    input.write_all(request)?;
    input.rewind()?;
    let output = command.stdin(input).output()?;
    let printed = String::from_utf8_lossy(&output.stdout);
    let answer =
        printed.lines().find_map(|line| serde_json::from_str::<Result<T, String>>(line).ok());
    let answer = answer.unwrap_or_else(|| Err(format!("no answer, {}", output.status)));
    Ok((answer.map_err(|message| anyhow!(message)), String::from_utf8_lossy(&output.stderr).into()))
}

/// The other side of [`ask`].
pub fn serve<R: DeserializeOwned, T: Serialize>(work: impl FnOnce(R) -> Result<T>) -> Result<()> {
    // SAFETY: `alarm` has no preconditions.
    unsafe { libc::alarm(TIME_LIMIT_SECONDS) };
    let mut request = Vec::new();
    std::io::Read::read_to_end(&mut std::io::stdin(), &mut request)?;
    let answer = work(postcard::from_bytes(&request)?).map_err(|error| format!("{error:#}"));
    println!("\n{}", serde_json::to_string(&answer)?);
    Ok(())
}
