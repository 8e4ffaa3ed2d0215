//! Real programs, unchanged: clpeak, and the libraries that `libraries.py` calls.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::devices::{Driver, Selection, Vendor};
use crate::report::{Figures, cells, header, rate_cells};

const LIBRARIES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/libraries.py");
const TIME_LIMIT_SECONDS: &str = "900";
const CLPEAK_TESTS: [&str; 5] =
    ["global-bandwidth", "compute-sp", "compute-dp", "compute-integer", "transfer-bandwidth"];

#[derive(clap::Args)]
pub struct Options {
    /// Runs only the cases whose name contains one of these
    filters: Vec<String>,
    #[command(flatten)]
    selection: Selection,
    /// A Python environment with PyOpenCL, as scripts/bench makes it
    #[arg(long, value_name = "DIR")]
    venv: PathBuf,
}

fn output_of(command: &mut Command) -> Result<String> {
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

/// The `label : figure` lines under clpeak's one heading, and the unit that the heading gives.
fn clpeak_figures(output: &str) -> Option<(&str, Vec<(&str, f64)>)> {
    let (heading, lines) = output.split_once("\n\n    ")?.1.split_once('\n')?;
    let unit = heading.rsplit_once('(')?.1.strip_suffix(')')?;
    let pairs = lines.lines().filter_map(|line| line.split_once(':'));
    let figures =
        pairs.filter_map(|(label, figure)| Some((label.trim(), figure.trim().parse().ok()?)));
    Some((unit, figures.collect()))
}

pub fn run(options: &Options) -> Result<()> {
    let drivers = options.selection.drivers()?;
    let python = options.venv.join("bin/python");
    let wanted = |name: &str| {
        options.filters.is_empty() || options.filters.iter().any(|text| name.contains(text))
    };
    let cache = tempfile::tempdir()?;
    let mut failures = 0;
    let mut on_each_device =
        |words: &[&std::ffi::OsStr], record: &mut dyn FnMut(Vendor, &str) -> Option<()>| {
            for driver @ Driver { vendor, .. } in &drivers {
                let mut command = driver.host("timeout", cache.path());
                let output = output_of(command.arg(TIME_LIMIT_SECONDS).args(words));
                if let Err(error) = output.and_then(|text| record(*vendor, &text).context(text)) {
                    println!("    {} failed: {error:#}", vendor.title());
                    failures += usize::from(*vendor == Vendor::Ferrocl);
                }
            }
        };

    println!("{:<42}{}", "", header());
    for case in output_of(Command::new(&python).arg(LIBRARIES))?.lines().filter(|case| wanted(case))
    {
        let mut times = Figures::new();
        on_each_device(
            &[python.as_ref(), LIBRARIES.as_ref(), case.as_ref()],
            &mut |vendor, output| {
                times.insert(vendor, output.lines().last()?.parse().ok()?);
                Some(())
            },
        );
        println!("{:<42}{}", format!("{case}, ms"), cells(&times));
    }
    for test in CLPEAK_TESTS.into_iter().filter(|test| wanted(&format!("clpeak {test}"))) {
        println!("clpeak {test}");
        let mut rows: BTreeMap<(usize, String), Figures> = BTreeMap::new();
        on_each_device(
            &["clpeak".as_ref(), format!("--{test}").as_ref()],
            &mut |vendor, output| {
                let (unit, figures) = clpeak_figures(output)?;
                for (row, (label, rate)) in figures.into_iter().enumerate() {
                    rows.entry((row, format!("{label}, {unit}"))).or_default().insert(vendor, rate);
                }
                Some(())
            },
        );
        rows.iter().for_each(|((_, title), rates)| println!("  {title:<40}{}", rate_cells(rates)));
    }
    ensure!(failures == 0, "{failures} of the programs failed on Ferrocl");
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clpeak_figures_start_at_the_heading() {
        let output = "\nPlatform: A\n  Device: B\n    Compute units   : 2\n\n    Integer compute (GIOPS)\n      int   : 1.50\n      int2  : 3.00\n\n";
        assert_eq!(clpeak_figures(output), Some(("GIOPS", vec![("int", 1.5), ("int2", 3.0)])));
        assert_eq!(clpeak_figures("no platforms found"), None);
    }
}
