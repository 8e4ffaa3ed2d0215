//! Packaged applications, timed from an empty cache and through later runs.
//!
//! Each has a script in `applications`, which runs it once and checks its result.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use crate::devices::{Driver, Selection, Vendor, output_of};
use crate::report::{Figures, cells, geometric_mean, header, speed_up};

const SCRIPTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/applications");
const APPLICATIONS: [&str; 7] =
    ["darktable", "hashcat", "luxcore", "mandelbulber", "openmm", "sasmodels", "xtrack"];

#[derive(clap::Args)]
pub struct Options {
    /// Runs only these
    #[arg(value_parser = APPLICATIONS)]
    names: Vec<String>,
    #[command(flatten)]
    selection: Selection,
    /// How often each application runs on each device
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(2..))]
    runs: u32,
    /// The time after which a run is ended
    #[arg(long, value_name = "SECONDS", default_value_t = 300)]
    limit: u32,
    /// The folder in which scripts/bench has installed the applications
    #[arg(long, value_name = "DIR")]
    applications: PathBuf,
}

/// The seconds of one run.
#[derive(Deserialize)]
struct Times {
    first_result: f64,
    steady: f64,
}

/// A row of the table, with the figure that it takes from an application's runs.
type Row = (&'static str, fn(&[Times]) -> f64);

const ROWS: [Row; 4] = [
    ("first result, first run", |runs| runs[0].first_result),
    ("first result, second run", |runs| runs[1].first_result),
    ("steady, second run", |runs| runs[1].steady),
    ("steady, last run", |runs| runs[runs.len() - 1].steady),
];

/// Runs an application several times with the same home directory, which starts empty.
fn runs(options: &Options, name: &str, driver: &Driver, references: &Path) -> Result<Vec<Times>> {
    let (home, installed) = (tempfile::tempdir()?, std::path::absolute(&options.applications)?);
    let mut command = driver.host("timeout", home.path());
    command.arg(options.limit.to_string()).arg(installed.join("venv/bin/python")).arg("-B");
    command.arg(Path::new(SCRIPTS).join(format!("run_{name}.py"))).current_dir(home.path());
    command.envs(["HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"].map(|name| (name, home.path())));
    command.env("APPLICATIONS", installed);
    command.env("REFERENCE_FILE", references.join(name).with_extension("npy"));
    let run = |_| {
        let output = output_of(&mut command)?;
        Ok(serde_json::from_str(output.lines().last().context("no output")?)?)
    };
    (0..options.runs).map(run).collect()
}

pub fn run(options: &Options) -> Result<()> {
    let (drivers, references) = (options.selection.drivers()?, tempfile::tempdir()?);
    let is_wanted =
        |name: &&str| options.names.is_empty() || options.names.iter().any(|it| it == name);
    let (mut ratios, mut failures) = (ROWS.map(|_| Vec::new()), 0);
    println!("{:<28}{}", "milliseconds", header());
    for name in APPLICATIONS.into_iter().filter(is_wanted) {
        println!("{name}");
        let mut measured = Vec::new();
        for driver @ Driver { vendor, .. } in &drivers {
            match runs(options, name, driver, references.path()) {
                Ok(runs) => measured.push((*vendor, runs)),
                Err(error) => {
                    println!("    {} failed: {error:#}", vendor.title());
                    failures += usize::from(*vendor == Vendor::Ferrocl);
                }
            }
        }
        for ((title, figure), ratios) in ROWS.iter().zip(&mut ratios) {
            let figures: Figures =
                measured.iter().map(|(vendor, runs)| (*vendor, figure(runs) * 1e3)).collect();
            println!("  {title:<26}{}", cells(&figures));
            ratios.extend(speed_up(&figures));
        }
    }
    for ((title, _), ratios) in ROWS.iter().zip(ratios).filter(|(_, ratios)| !ratios.is_empty()) {
        let (count, mean) = (ratios.len(), geometric_mean(ratios.into_iter()));
        println!("Geometric mean of {count}, {title}: {mean:.2}x the speed of the faster peer");
    }
    ensure!(failures == 0, "{failures} of the applications failed on Ferrocl");
    Ok(())
}
