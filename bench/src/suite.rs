//! Runs the kernel suite on each device and prints the comparison.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use ferrocl_system::trace::Event;

use crate::devices::{Driver, Selection, Vendor, ask};
use crate::job::Job;
use crate::kernels;
use crate::measure::Times;
use crate::report::{Figures, cells, geometric_mean, header, speed_up};

#[derive(clap::Args)]
pub struct Options {
    /// Runs only the kernels whose name or class contains one of these
    filters: Vec<String>,
    #[command(flatten)]
    selection: Selection,
    /// Writes the times to a JSON file
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    /// Takes the times of the devices that do not run from a saved file
    #[arg(long, value_name = "FILE")]
    reuse: Option<PathBuf>,
    /// Draws the ratios into an SVG file
    #[arg(long, value_name = "FILE")]
    chart: Option<PathBuf>,
    /// How long a time must go without improving to count as steady
    #[arg(long, value_name = "MILLISECONDS", default_value_t = 300)]
    patience: u64,
    /// How many launches count in the whole time, together with the build from an empty cache
    #[arg(long, value_name = "COUNT", default_value_t = 20)]
    launches: u32,
    /// Shows what each device prints, Ferrocl's log included
    #[arg(short, long)]
    verbose: bool,
}

/// The vector width that a kernel ends on. A trace slows launches, so this takes a run of its own,
/// which finds the measured run's code and verdicts in the cache.
fn width(driver: &Driver, job: &Job, cache: &Path) -> Result<Option<u32>> {
    let trace = tempfile::NamedTempFile::new()?;
    let mut command = driver.command("measure", cache)?;
    let request = postcard::to_stdvec(&(job, Duration::ZERO, 1u32))?;
    drop(ask::<Times>(command.env("FERROCL_TRACE", trace.path()), &request)?);
    let events = std::fs::read_to_string(trace)?;
    Ok(events.lines().rev().filter_map(Event::parse).find_map(|event| event.details.width))
}

pub fn run(options: &Options) -> Result<()> {
    let cases = kernels::select(&options.filters)?;
    let drivers = options.selection.drivers()?;
    let mut times: BTreeMap<String, Figures> = match &options.reuse {
        Some(path) => {
            serde_json::from_slice(&std::fs::read(path).context(path.display().to_string())?)?
        }
        None => BTreeMap::new(),
    };
    let cache = tempfile::tempdir()?;
    let (mut ratios, mut whole_ratios, mut failures) = (Vec::new(), Vec::new(), 0);
    let whole_title = format!("the build and {} launches", options.launches);
    println!("{:<22}{:>40}{:7}{whole_title:>40}", "", "the best launch", "");
    println!("{:<22}{}{:>7}{}", "milliseconds", header(), "width", header());
    for case in cases {
        let job = case.job();
        let request = postcard::to_stdvec(&(
            &job,
            Duration::from_millis(options.patience),
            options.launches,
        ))?;
        let figures = times.entry(case.kernel.into()).or_default();
        let (mut notes, mut lanes, mut whole) = (String::new(), None, Figures::new());
        for driver in &drivers {
            let mut command = driver.command("measure", cache.path())?;
            if options.verbose && std::env::var_os("FERROCL_LOG").is_none() {
                command.env("FERROCL_LOG", "1");
            }
            let (seconds, log) = ask::<Times>(&mut command, &request)?;
            if driver.vendor == Vendor::Ferrocl {
                lanes = width(driver, &job, cache.path())?;
                failures += usize::from(seconds.is_err());
            }
            if options.verbose {
                notes += &log;
            }
            figures.remove(&driver.vendor);
            match seconds {
                Ok(seconds) => {
                    figures.insert(driver.vendor, seconds.best * 1e3);
                    whole.insert(driver.vendor, seconds.whole * 1e3);
                }
                Err(error) => notes += &format!("    {} failed: {error}\n", driver.vendor.title()),
            }
        }
        let lanes = lanes.map_or("-".into(), |lanes| lanes.to_string());
        print!("{:<22}{}{lanes:>7}{}\n{notes}", case.kernel, cells(figures), cells(&whole));
        whole_ratios.extend(speed_up(&whole));
        ratios.extend(speed_up(figures).map(|ratio| (ratio, case.kernel)));
    }
    let write = |path: &Option<PathBuf>, text: String| match path {
        Some(path) => std::fs::write(path, text).context(path.display().to_string()),
        None => Ok(()),
    };
    ratios.sort_by(|a, b| b.0.total_cmp(&a.0));
    if let Some((lowest, kernel)) = ratios.last() {
        let count = ratios.len();
        let mean = geometric_mean(ratios.iter().map(|(ratio, _)| *ratio));
        let summary =
            format!("Geometric mean over {count} kernels: {mean:.2}x the speed of the faster peer");
        println!("\n{summary}\nLowest: {lowest:.2}x, {kernel}");
        write(&options.chart, crate::chart::svg(&summary, &ratios))?;
    }
    if !whole_ratios.is_empty() {
        println!(
            "Geometric mean of {whole_title}: {:.2}x",
            geometric_mean(whole_ratios.into_iter())
        );
    }
    write(&options.save, serde_json::to_string_pretty(&times)?)?;
    ensure!(failures == 0, "{failures} of the kernels failed on Ferrocl");
    Ok(())
}
