//! What checked mode costs on the kernel suite, and how it compares with Oclgrind.
//!
//! Every kernel of the suite is correct, so a report from Ferrocl counts as a failure.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::ValueEnum;

use crate::devices::{ask, isolated, own_library};
use crate::job::Job;
use crate::kernels::{self, Case};
use crate::measure::Times;
use crate::report::geometric_mean;

#[derive(clap::Args)]
pub struct Options {
    /// Runs only the kernels whose name or class contains one of these
    filters: Vec<String>,
    /// The comparisons to make
    #[arg(short, long, value_delimiter = ',', default_value = "bounds,all,oclgrind")]
    compare: Vec<Comparison>,
    /// Ferrocl's library [default: the one beside this program]
    #[arg(long, value_name = "FILE")]
    library: Option<PathBuf>,
    /// Oclgrind's library
    #[arg(long, value_name = "FILE", default_value = "/usr/lib/oclgrind/liboclgrind-rt-icd.so")]
    oclgrind: PathBuf,
    /// How long a time must go without improving to count as steady
    #[arg(long, value_name = "MILLISECONDS", default_value_t = 300)]
    patience: u64,
}

#[derive(Clone, Copy, ValueEnum)]
enum Comparison {
    /// Bounds and barrier checks against none
    Bounds,
    /// All checks against none
    All,
    /// A time limit against none
    Timeout,
    /// Coverage against none
    Coverage,
    /// Oclgrind with its race check against all checks, on reduced sizes
    Oclgrind,
}

impl Comparison {
    fn title(self) -> String {
        self.to_possible_value().map(|value| value.get_name().into()).unwrap_or_default()
    }
}

struct Bench<'a> {
    options: &'a Options,
    library: PathBuf,
    cache: &'a Path,
}

impl Bench<'_> {
    /// Ferrocl's steady time with one setting.
    fn seconds(&self, job: &Job, (name, value): (&str, &str)) -> Result<f64> {
        let mut command = isolated(std::env::current_exe()?, &self.library, self.cache);
        command.arg("measure").env_remove("FERROCL_LOG").env(name, value).current_dir(self.cache);
        let request =
            postcard::to_stdvec(&(job, Duration::from_millis(self.options.patience), 1u32))?;
        let (times, reports) = ask::<Times>(&mut command, &request)?;
        ensure!(reports.is_empty(), "{reports}");
        Ok(times?.best)
    }

    /// How many times as long Oclgrind takes, unless it fails itself.
    fn oclgrind(&self, case: &Case) -> Result<Option<f64>> {
        let job = case.reduced_job();
        let ours = self.seconds(&job, ("FERROCL_CHECK", "1"))?;
        let mut command = isolated(std::env::current_exe()?, &self.options.oclgrind, self.cache);
        command.arg("measure-once").env("OCLGRIND_DATA_RACES", "1");
        let theirs = ask::<f64>(&mut command, &postcard::to_stdvec(&job)?)?.0;
        Ok(theirs.ok().map(|theirs| theirs / ours))
    }
}

pub fn run(options: &Options) -> Result<()> {
    let cache = tempfile::tempdir()?;
    let library = std::path::absolute(options.library.clone().map_or_else(own_library, Ok)?)?;
    let bench = Bench { options, library, cache: cache.path() };
    let wants_oclgrind = options.compare.iter().any(|it| matches!(it, Comparison::Oclgrind));
    ensure!(
        !wants_oclgrind || options.oclgrind.exists(),
        "{} is missing",
        options.oclgrind.display()
    );

    let (mut columns, mut failures) = (vec![Vec::new(); options.compare.len()], 0);
    let titles = options.compare.iter().map(|comparison| format!("{:>10}", comparison.title()));
    println!("{:<22}{}", "times as long", titles.collect::<String>());
    for case in kernels::select(&options.filters)? {
        let (job, mut plain) = (std::cell::LazyCell::new(|| case.job()), None);
        let mut cost = |setting| {
            let plain = match plain {
                Some(seconds) => seconds,
                None => *plain.insert(bench.seconds(&job, ("FERROCL_CHECK", "0"))?),
            };
            Ok(Some(bench.seconds(&job, setting)? / plain))
        };
        let (mut cells, mut notes) = (String::new(), String::new());
        for (comparison, column) in options.compare.iter().zip(&mut columns) {
            let ratio = match comparison {
                Comparison::Bounds => cost(("FERROCL_CHECK", "bounds,barrier")),
                Comparison::All => cost(("FERROCL_CHECK", "1")),
                Comparison::Timeout => cost(("FERROCL_TIMEOUT", "60")),
                Comparison::Coverage => cost(("FERROCL_COVERAGE", "kernels.info")),
                Comparison::Oclgrind => bench.oclgrind(case),
            };
            let ratio = ratio.unwrap_or_else(|error| {
                notes += &format!("    {} failed: {error}\n", comparison.title());
                failures += 1;
                None
            });
            cells += &format!("{:>10}", ratio.map_or("-".into(), |ratio| format!("{ratio:.2}")));
            column.extend(ratio);
        }
        print!("{:<22}{cells}\n{notes}", case.kernel);
    }
    println!();
    for (comparison, column) in options.compare.iter().zip(columns).filter(|(_, it)| !it.is_empty())
    {
        let (count, mean) = (column.len(), geometric_mean(column.into_iter()));
        println!("{}: geometric mean over {count} kernels {mean:.2}", comparison.title());
    }
    ensure!(failures == 0, "{failures} of the runs failed on Ferrocl");
    Ok(())
}
