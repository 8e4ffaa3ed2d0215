//! `ferrocl run`: a program on this device alone, and the verdict of the checks.

use std::ffi::OsString;
use std::fs::{File, OpenOptions};
use std::io::{ErrorKind, Write};
use std::path::{self, Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};
use clap::ValueHint;
use ferrocl_device::profile::{self, Profile};
use ferrocl_system::report::Record;
use ferrocl_system::settings::{self, Checks, Settings};
use ferrocl_system::suppression_file::{self, Rules};
use ferrocl_system::{shaking, supervise, tally};

use crate::summary::{ReportFile, Summary};
use crate::{crash, installation, terminal, timeline};

/// Runs a program with Ferrocl as its only OpenCL device
///
/// The exit status is the program's. If that is 0 and a check has reported anything or a command
/// has failed, in the program or in any process that it started, it is 1. It is 2 if a flag or a
/// setting has a bad value, 125 if this command fails, 126 if the program cannot be run, and 127 if
/// it is not found.
#[derive(clap::Args)]
pub struct Options {
    /// Reports mistakes: all, or those in a list of bounds, barrier, race, uninitialized, alignment,
    /// undefined, mapping, order and api
    #[arg(long, value_name = "LIST", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "1", value_parser = accepted_by("FERROCL_CHECK"))]
    check: Option<OsString>,
    /// Lets a launch succeed although it is reported, so that the rest of the program is checked too
    #[arg(long)]
    keep_going: bool,
    /// Sets aside the reports that a file lists by kind, kernel and source path
    #[arg(long, value_name = "FILE", value_parser = readable_suppressions)]
    suppress: Option<PathBuf>,
    /// Adds every report to a file of suppressions, in place of failing
    #[arg(long, value_name = "FILE")]
    write_suppressions: Option<PathBuf>,
    /// Writes the reports as SARIF (.sarif, .json) or as JUnit XML (.xml). It may be repeated
    #[arg(long, value_name = "FILE", value_parser = ReportFile::parse)]
    report: Vec<ReportFile>,
    /// Does not fail a checked run for launching no kernel
    #[arg(long)]
    allow_no_launches: bool,
    /// Runs work-items and commands in another order, and lets the math functions err up to their
    /// limits. The same seed repeats a run; without one, a new one is picked
    #[arg(long, value_name = "SEED", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "random", value_parser = accepted_by("FERROCL_SHAKE"))]
    shake: Option<OsString>,
    /// Takes on the limits of a device: gpu, or a file with the output of `clinfo`
    #[arg(long, value_hint = ValueHint::FilePath)]
    profile: Option<PathBuf>,
    /// Adds the line and branch coverage of kernels to an lcov file
    #[arg(long, value_name = "FILE")]
    coverage: Option<PathBuf>,
    /// Ends a kernel that runs for longer, and reports where it was
    #[arg(long, value_name = "SECONDS", value_parser = accepted_by("FERROCL_TIMEOUT"))]
    timeout: Option<OsString>,
    /// Builds every program as if with -g, and runs its kernels on code that gdb and lldb can follow
    #[arg(long)]
    debug: bool,
    /// Ends with a table of the kernels: launches, time, tier and width
    #[arg(long)]
    stats: bool,
    /// Writes a timeline of builds, launches and transfers, which Perfetto opens
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    #[arg(value_hint = ValueHint::CommandWithArguments)]
    command: Vec<OsString>,
}

/// A parser for the values that a setting takes.
fn accepted_by(name: &'static str) -> impl Fn(&str) -> Result<OsString, String> + Clone {
    move |value| {
        if Settings::read([(name.into(), value.into())].into_iter()).0.bad_values.is_empty() {
            return Ok(value.into());
        }
        let setting = settings::TABLE.iter().find(|setting| setting.name == name);
        Err(format!("it takes {}", setting.map_or("", |setting| setting.values)))
    }
}

fn readable_suppressions(name: &str) -> Result<PathBuf, String> {
    Rules::load(name.as_ref())?;
    path::absolute(name).map_err(|error| error.to_string())
}

/// Makes sure that a file of suppressions exists, and can be read and added to.
fn writable_suppressions(file: &Path) -> Result<PathBuf> {
    let prepare = || {
        let mut opened = OpenOptions::new().append(true).create(true).open(file)?;
        if opened.metadata()?.len() == 0 {
            opened.write_all(suppression_file::HEADING.as_bytes())?;
        }
        path::absolute(file)
    };
    let absolute = prepare().with_context(|| format!("cannot write to {}", file.display()))?;
    Rules::load(file).map_err(anyhow::Error::msg)?;
    Ok(absolute)
}

/// A profile that can be read, under a name that holds in every working directory.
pub fn lasting_profile(choice: &Path) -> Result<PathBuf> {
    Profile::load(choice)?;
    Ok(if profile::built_in(choice).is_some() {
        choice.to_owned()
    } else {
        path::absolute(choice)?
    })
}

impl Options {
    /// The seed that all processes of the run share, if it is shaken.
    fn seed(&self, settings: &Settings) -> Option<u64> {
        let Some(value) = &self.shake else { return settings.shake };
        let seed = Settings::read([("FERROCL_SHAKE".into(), value.clone())].into_iter()).0.shake;
        if seed.is_none() {
            terminal::warn("this run is not shaken; seeds start at 1");
        }
        seed
    }

    /// The program with its settings. Mistyped ones are named here, not by each of its processes.
    fn command(
        &self,
        settings: &Settings,
        complaints: Vec<settings::Complaint>,
    ) -> Result<Command> {
        let mut command = Command::new(&self.command[0]);
        command.args(&self.command[1..]);
        command.envs(self.check.iter().map(|list| ("FERROCL_CHECK", list)));
        command.envs(self.timeout.iter().map(|seconds| ("FERROCL_TIMEOUT", seconds)));
        command.envs(self.keep_going.then_some(("FERROCL_KEEP_GOING", "1")));
        if self.debug || settings.debug == Some(true) {
            // PyOpenCL would load the binaries that it has kept, which have no variables.
            command.envs([("FERROCL_DEBUG", "1"), ("PYOPENCL_NO_CACHE", "1")]);
        }
        let suppress = self.suppress.as_ref().or(settings.suppress.as_ref());
        command.envs(suppress.map(|file| ("FERROCL_SUPPRESS", file)));
        if let Some(file) =
            self.write_suppressions.as_ref().or(settings.write_suppressions.as_ref())
        {
            command.env("FERROCL_WRITE_SUPPRESSIONS", writable_suppressions(file)?);
        }
        if let Some(choice) = self.profile.as_ref().or(settings.profile.as_ref()) {
            command.env("FERROCL_PROFILE", lasting_profile(choice)?);
        }
        if let Some(file) = self.coverage.as_ref().or(settings.coverage.as_ref()) {
            let file = path::absolute(file)?;
            let opened = OpenOptions::new().append(true).create(true).open(&file);
            opened.with_context(|| format!("cannot write to {}", file.display()))?;
            command.env("FERROCL_COVERAGE", file);
        }
        if !complaints.is_empty() {
            let mut quiet = std::env::var("FERROCL_QUIET").unwrap_or_default();
            for complaint in complaints {
                terminal::warn(complaint.text);
                quiet.extend([",", &complaint.variable]);
            }
            command.env("FERROCL_QUIET", quiet);
        }
        Ok(command)
    }
}

/// Shows the reports that the program's own standard error kept from us, and gives all.
fn review(file: &Path, outer: Option<&Path>) -> Result<Vec<Record>> {
    let records = Record::read_all(file).context("cannot read the reports")?;
    for record in &records {
        if !record.was_shown_here() {
            terminal::tell(format_args!("{}\n", record.text));
        }
        if let Some(outer) = outer {
            record
                .append_to(outer)
                .with_context(|| format!("cannot write to {}", outer.display()))?;
        }
    }
    Ok(records)
}

pub fn main(options: Options) -> Result<ExitCode> {
    let (settings, complaints) = Settings::read(std::env::vars_os());
    let mut command = options.command(&settings, complaints)?;
    let vendors = installation::confine(&mut command)?;
    let seed = options.seed(&settings);
    match seed {
        Some(seed) => command.env("FERROCL_SHAKE", seed.to_string()),
        None => command.env_remove("FERROCL_SHAKE"),
    };
    let create = |path: &Path| {
        File::create(path).with_context(|| format!("cannot write to {}", path.display()))
    };
    let trace = options.trace.as_deref().map(create).transpose()?;
    options.report.iter().try_for_each(|file| file.write(None))?;
    let picked = options.check.as_ref().and_then(|list| Checks::parse(list.to_str()?));
    let checks = picked.unwrap_or(settings.checks);
    let needs_checks =
        options.keep_going || options.write_suppressions.is_some() || !options.report.is_empty();
    if needs_checks && checks == Checks::default() {
        terminal::warn("no check is turned on; add --check");
    }
    let is_timed = options.stats || trace.is_some();

    let scratch = installation::temporary_folder(0o700)?;
    let [reports, counts, events, running] =
        ["reports.jsonl", "tally", "trace", "running"].map(|name| scratch.path().join(name));
    std::fs::create_dir(&running).context("cannot make a temporary folder; set TMPDIR")?;
    command.env("FERROCL_TALLY", &counts).env("FERROCL_RUNNING", &running);
    command.env("FERROCL_REPORTS", &reports).envs(is_timed.then_some(("FERROCL_TRACE", &events)));

    let (program, status) = match supervise::run(&mut command) {
        Ok(ended) => ended,
        Err(error) => {
            terminal::complain(format_args!(
                "cannot run {}: {error}",
                options.command[0].display()
            ));
            return Ok(ExitCode::from(if error.kind() == ErrorKind::NotFound { 127 } else { 126 }));
        }
    };
    if let Some(trace) = trace {
        timeline::write(&events, trace).context("cannot write the trace")?;
    }
    if options.stats {
        terminal::tell(timeline::statistics(&events).context("cannot read the launches")?);
    }
    let summary = Summary {
        records: review(&reports, settings.reports.as_deref())?,
        tally: tally::read(&counts).context("cannot read the number of launches")?,
        is_checked: checks.in_kernels(),
        allows_no_launches: options.allow_no_launches,
        status,
    };
    crash::explain(&running, program, status, checks.bounds);
    drop((scratch, vendors));
    if let Some(outer) = &settings.tally {
        let pass_on = |(what, &count)| tally::append(outer, what, count).map(drop);
        let passed = summary.tally.iter().try_for_each(pass_on);
        passed.with_context(|| format!("cannot write to {}", outer.display()))?;
    }
    summary.print();
    if let Some(seed) = seed.filter(|_| summary.has_failed() || !status.success()) {
        terminal::tell(format_args!("ferrocl: {}\n", shaking::advice(seed, "--shake")));
    }
    options.report.iter().try_for_each(|file| file.write(Some(&summary)))?;
    let fails = summary.has_failed() && status.success();
    Ok(if fails { ExitCode::FAILURE } else { supervise::end_like(status) })
}
