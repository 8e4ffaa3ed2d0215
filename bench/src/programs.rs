//! Real programs, unchanged: clpeak, and the libraries that `libraries.py` calls.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::devices::{Driver, Selection, Vendor, output_of};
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

/// The `label : figure` lines of clpeak, each labelled with the unit that its heading gives.
fn clpeak_figures(output: &str) -> Vec<(String, f64)> {
    fn section(text: &str) -> Option<impl Iterator<Item = (String, f64)>> {
        let (heading, lines) = text.split_once('\n')?;
        let unit = heading.rsplit_once('(')?.1.strip_suffix(')')?;
        Some(lines.lines().filter_map(move |line| {
            let (label, figure) = line.split_once(':')?;
            Some((format!("{}, {unit}", label.trim()), figure.trim().parse().ok()?))
        }))
    }
    output.split("\n\n    ").skip(1).filter_map(section).flatten().collect()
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
        let mut rows: Vec<(String, Figures)> = Vec::new();
        on_each_device(
            &["clpeak".as_ref(), format!("--{test}").as_ref()],
            &mut |vendor, output| {
                let figures = clpeak_figures(output);
                for (title, rate) in &figures {
                    match rows.iter_mut().find(|row| row.0 == *title) {
                        Some((_, rates)) => _ = rates.insert(vendor, *rate),
                        None => rows.push((title.clone(), [(vendor, *rate)].into())),
                    }
                }
                figures.first().map(drop)
            },
        );
        rows.iter().for_each(|(title, rates)| println!("  {title:<40}{}", rate_cells(rates)));
    }
    ensure!(failures == 0, "{failures} of the programs failed on Ferrocl");
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clpeak_figures_come_from_every_section_that_ran() {
        let output = "\nPlatform: A\n  Device: B\n    Compute units   : 2\n\n    No half! Skipped\n\n    \
            Double (GFLOPS)\n      double   : 1.50\n\n    Integer (GIOPS)\n      int2  : 3.00\n\n";
        let figures = [("double, GFLOPS".into(), 1.5), ("int2, GIOPS".into(), 3.0)];
        assert_eq!(clpeak_figures(output), figures);
        assert_eq!(clpeak_figures("no platforms found"), []);
    }
}
