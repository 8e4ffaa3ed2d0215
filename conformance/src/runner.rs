//! Runs tests in parallel, each in its own process with a time limit, and reports on them.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::Write;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use rayon::prelude::*;
use rustix::process::{self, WaitOptions};

use crate::results::{self, Outcome};

/// The exit code of `timeout` when the time ran out.
const TIMED_OUT: i32 = 124;
/// How much of an unexpected result's output is shown.
const SHOWN_LINES: usize = 8;

#[derive(clap::Args)]
pub struct Options {
    /// Runs only the tests whose name contains one of these
    #[arg(global = true, short, long, value_name = "TEXT", num_args = 1..)]
    filter: Vec<String>,
    /// Runs only every Nth test
    #[arg(global = true, long, value_name = "N", default_value = "1")]
    every: NonZeroUsize,
    /// Does not repeat the tests that gave their expected result in the last run
    #[arg(global = true, long)]
    resume: bool,
    /// How many tests run at once [default: one for each core]
    #[arg(global = true, short, long)]
    jobs: Option<NonZeroUsize>,
    /// The time limit for each test
    #[arg(global = true, long, value_name = "SECONDS")]
    timeout: Option<u32>,
    /// The driver to test [default: Ferrocl's library beside this program]
    #[arg(global = true, long, value_name = "FILE")]
    library: Option<PathBuf>,
    /// Where the results and each test's output go [default: beside this program]
    #[arg(global = true, long, value_name = "DIR")]
    output: Option<PathBuf>,
}

/// The tests of one collection, such as piglit, and their expected results.
pub struct TestPlan {
    pub name: &'static str,
    pub tests: Vec<Test>,
    /// In the form of [`results`].
    pub expected: &'static str,
    pub timeout_seconds: u32,
}

/// Gives the outcome of a process that exited, from whether its code was zero and what it printed.
pub type Judge = fn(bool, &str) -> Outcome;

pub struct Test {
    /// `suite/case`, where the summary counts by suite.
    pub name: String,
    /// Arguments for `env`: its options and variables, then the program and its arguments. The
    /// program starts in an empty folder.
    pub command: Vec<OsString>,
    pub judge: Judge,
}

/// Builds a [`Test::command`] from strings and paths.
#[macro_export]
macro_rules! command {
    ($($word:expr),* $(,)?) => { vec![$(std::ffi::OsString::from($word)),*] };
}

/// What all tests of a run share.
struct TestEnvironment {
    library: PathBuf,
    folder: PathBuf,
    /// Starts empty, so that every run is cold.
    cache: tempfile::TempDir,
    timeout_seconds: u32,
}

impl TestEnvironment {
    fn log(&self, test: &Test) -> PathBuf {
        self.folder.join(test.name.replace(['/', ' '], "_") + ".log")
    }

    fn execute(&self, test: &Test) -> Result<(Outcome, String)> {
        let (log, scratch) = (File::create(self.log(test))?, tempfile::tempdir()?);
        let status = Command::new("timeout")
            .args(["--foreground", "--kill-after=5", &self.timeout_seconds.to_string(), "env"])
            .args(&test.command)
            .current_dir(&scratch)
            .env("OCL_ICD_VENDORS", &self.library)
            .env("OCL_ICD_FILENAMES", &self.library)
            .env("FERROCL_VERIFY", "1")
            .env("XDG_CACHE_HOME", self.cache.path())
            .env_remove("FERROCL_CACHE_DIR")
            .stdin(Stdio::null())
            .stdout(log.try_clone()?)
            .stderr(log)
            .status()
            .context("cannot run `timeout`")?;
        let output = String::from_utf8_lossy(&fs::read(self.log(test))?).into_owned();
        let outcome = match status.code() {
            Some(TIMED_OUT) => Outcome::Timeout,
            Some(code) => (test.judge)(code == 0, &output),
            None => Outcome::Crash,
        };
        Ok((outcome, output))
    }
}

/// The CPU time of all processes started from this one. Orphans, such as a driver's helpers, count
/// if this process has adopted them, so it waits up to two seconds for them to end.
fn descendants_cpu_seconds() -> Result<f64> {
    let deadline = Instant::now() + Duration::from_secs(2);
    while Instant::now() < deadline {
        match process::wait(WaitOptions::NOHANG) {
            Err(_) => break,
            Ok(None) => std::thread::sleep(Duration::from_millis(10)),
            Ok(Some(_)) => {}
        }
    }
    // `cutime` and `cstime` are the 14th and 15th fields after the program's name.
    let status = fs::read_to_string("/proc/self/stat")?;
    let fields = status.rsplit(')').next().unwrap_or_default().split_whitespace();
    let ticks = fields.skip(13).take(2).map(str::parse::<f64>).sum::<Result<f64, _>>()?;
    Ok(ticks / rustix::param::clock_ticks_per_second() as f64)
}

fn print_summary(outcomes: &[(&Test, Outcome)]) {
    let mut suites: BTreeMap<&str, Vec<Outcome>> = BTreeMap::new();
    for (test, outcome) in outcomes {
        suites.entry(test.name.split('/').next().unwrap_or_default()).or_default().push(*outcome);
    }
    let all = outcomes.iter().map(|(_, outcome)| *outcome).collect();
    println!("{:<36}{}", "", Outcome::ALL.map(|outcome| format!("{outcome:>8}")).concat());
    for (suite, outcomes) in suites.into_iter().chain([("total", all)]) {
        let count = |kind| outcomes.iter().filter(|&&outcome| outcome == kind).count();
        println!("{suite:<36}{}", Outcome::ALL.map(|kind| format!("{:>8}", count(kind))).concat());
    }
}

fn describe(test: &Test, outcome: Outcome, expected: Outcome, output: &str, log: &Path) -> String {
    let lines: Vec<&str> = output.lines().collect();
    let last = lines[lines.len().saturating_sub(SHOWN_LINES)..].iter();
    let last: String = last.map(|line| format!("\n    {line:.200}")).collect();
    format!("{}: {outcome}, not {expected}; see {}{last}", test.name, log.display())
}

/// Tells whether every result was the expected one.
pub fn run(plan: TestPlan, options: &Options) -> Result<bool> {
    let program = std::env::current_exe()?;
    let library = options.library.clone().unwrap_or(program.with_file_name("libferrocl.so"));
    let folder =
        options.output.clone().unwrap_or(program.with_file_name("conformance").join(plan.name));
    fs::create_dir_all(&folder).with_context(|| format!("cannot make {}", folder.display()))?;
    let run = TestEnvironment {
        library: library.canonicalize().with_context(|| format!("no {}", library.display()))?,
        folder,
        cache: tempfile::tempdir()?,
        timeout_seconds: options.timeout.unwrap_or(plan.timeout_seconds),
    };

    let listed = results::parse(plan.expected)?;
    let expected = |test: &Test| results::expected(&listed, &test.name);
    let wanted = |test: &&Test| {
        options.filter.is_empty() || options.filter.iter().any(|text| test.name.contains(text))
    };
    let tests: Vec<&Test> = plan.tests.iter().filter(wanted).step_by(options.every.get()).collect();
    ensure!(!tests.is_empty(), "no test matches");

    let journal = run.folder.join("results.txt");
    if !options.resume {
        File::create(&journal)?;
    }
    let mut journal = File::options().create(true).read(true).append(true).open(journal)?;
    let earlier = results::parse(&std::io::read_to_string(&mut journal)?)?;

    process::set_child_subreaper(Some(process::getpid()))?;
    let style = ProgressStyle::with_template("{bar:40} {pos}/{len} {elapsed} {wide_msg}")?;
    // After `exec`, the children of the calling script still count as this process's.
    let inherited = descendants_cpu_seconds()?;
    let progress = ProgressBar::new(tests.len() as u64).with_style(style);
    let outcome_of = |test: &Test| -> Result<Outcome> {
        if earlier.get(&test.name) == Some(&expected(test)) {
            return Ok(expected(test));
        }
        progress.set_message(test.name.clone());
        let start = Instant::now();
        let (outcome, output) = run.execute(test)?;
        let time = format!("{:.2} s", start.elapsed().as_secs_f64());
        (&journal).write_all(results::line(outcome, &test.name, &time).as_bytes())?;
        if outcome != expected(test) {
            progress.suspend(|| {
                println!("{}", describe(test, outcome, expected(test), &output, &run.log(test)))
            });
        }
        Ok(outcome)
    };
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(options.jobs.map_or(0, NonZeroUsize::get))
        .build()?;
    let outcomes: Vec<(&Test, Outcome)> = pool.install(|| {
        let finished = tests.into_iter().par_bridge().map(|test| Ok((test, outcome_of(test)?)));
        finished.inspect(|_| progress.inc(1)).collect::<Result<_>>()
    })?;
    progress.finish_and_clear();

    print_summary(&outcomes);
    let unexpected = outcomes.iter().filter(|(test, outcome)| *outcome != expected(test)).count();
    let (wall, cpu) = (progress.elapsed().as_secs_f64(), descendants_cpu_seconds()? - inherited);
    println!(
        "{unexpected} unexpected; {wall:.1} s, and {cpu:.1} s of CPU time with all helper processes"
    );
    Ok(unexpected == 0)
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::*;

    #[derive(Parser)]
    struct Arguments {
        #[command(flatten)]
        options: Options,
    }

    /// One test, because a run collects all children of the process.
    #[test]
    fn every_unexpected_outcome_fails_a_run_and_only_those_are_resumed() {
        let folder = tempfile::tempdir().unwrap();
        let run = |script: &str, expected, flags: &[&str]| {
            let judge = |success, _: &str| Outcome::passed_if(success);
            let tests =
                vec![Test { name: "a/b".into(), command: command!["sh", "-c", script], judge }];
            let path = folder.path().to_str().unwrap();
            let arguments =
                Arguments::parse_from([&["", "--library", path, "--output", path], flags].concat());
            run(TestPlan { name: "", tests, expected, timeout_seconds: 60 }, &arguments.options)
                .unwrap()
        };
        assert!(!run("true", "fail | a/b | reason", &[]));
        assert!(run("false", "fail | a/b | reason", &[]));
        assert!(run("kill -TERM $$", "crash | a/b | reason", &[]));
        assert!(run("exec sleep 60", "timeout | a/b | reason", &["--timeout=1"]));
        assert!(run("test $FERROCL_VERIFY = 1", "", &[]));
        assert!(!run("false", "", &[]));
        assert!(run("true", "", &["--resume"]));
        assert!(run("false", "", &["--resume"]));
    }
}
