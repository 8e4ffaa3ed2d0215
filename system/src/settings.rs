//! The `FERROCL_*` environment variables, read once for each process.

use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use ferrocl_cpu::{LEVELS, Level};
use serde::{Deserialize, Serialize};

use crate::fork::Lazy;
use crate::shaking;
use crate::suppression_file::Rules;

/// Which back end makes the code that runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum TierChoice {
    /// Cranelift at once, and LLVM when the work repays it.
    #[default]
    Auto,
    Cranelift,
    Llvm,
}

/// The forms of a kernel to show.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Dumps {
    /// Our IR, before and after lowering.
    pub ir: bool,
    /// LLVM IR, after optimisation.
    pub llvm: bool,
    pub assembly: bool,
}

/// How work-items are put into packets. Each way gives the same results.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Packing {
    /// As the cost model finds best.
    #[default]
    Estimated,
    /// Width 1 wherever the estimate rests on the data.
    Narrow,
    /// Packets even where the estimate prefers width 1.
    Wide,
    /// The best packets that are smaller than the estimated ones.
    Smaller,
    /// The best packets that are larger than the estimated ones.
    Larger,
    /// The source's vectors whole where the estimate splits them, and the other way round.
    Regrouped,
}

/// The checks that are turned on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Checks {
    pub bounds: bool,
    pub barrier: bool,
    pub race: bool,
    pub uninitialized: bool,
    pub alignment: bool,
    pub undefined: bool,
    /// Whether the rules of mapped memory are checked.
    pub mapping: bool,
    /// Whether commands that touch the same bytes must be ordered.
    pub order: bool,
    /// Whether the error codes of API calls are explained.
    pub api: bool,
}

impl Checks {
    pub const ALL: Self = Self {
        bounds: true,
        barrier: true,
        race: true,
        uninitialized: true,
        alignment: true,
        undefined: true,
        mapping: true,
        order: true,
        api: true,
    };

    /// Reads a switch or a list with commas. A check also goes by the name of its reports.
    pub fn parse(list: &str) -> Option<Self> {
        let mut checks = Self::default();
        for word in words(list) {
            match word.as_str() {
                "0" | "" => {}
                "1" | "all" => checks = Self::ALL,
                "bounds" | "out-of-bounds" => checks.bounds = true,
                "barrier" | "barrier-divergence" => checks.barrier = true,
                "race" | "data-race" => checks.race = true,
                "uninitialized" => checks.uninitialized = true,
                "alignment" => checks.alignment = true,
                "undefined" => checks.undefined = true,
                "mapping" => checks.mapping = true,
                "order" => checks.order = true,
                "api" => checks.api = true,
                _ => return None,
            }
        }
        Some(checks)
    }

    /// Whether any check is compiled into kernels.
    pub fn in_kernels(self) -> bool {
        Self { api: false, mapping: false, ..self } != Self::default()
    }
}

#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub tier: TierChoice,
    /// The most threads that run kernels.
    pub threads: Option<NonZeroUsize>,
    /// The folder of the disk cache. With none, nothing is cached.
    pub cache_dir: Option<PathBuf>,
    pub log: bool,
    /// The forms of each optimised kernel that the log shows.
    pub dumps: Dumps,
    pub perf_map: bool,
    /// Whether every verifier runs, and a failure of the LLVM tier is an error.
    pub verify: bool,
    pub isa_cap: Option<Level>,
    /// The one packing to use. With none, packings compete.
    pub packing: Option<Packing>,
    pub checks: Checks,
    /// Whether a launch succeeds although a check has reported a mistake in it.
    pub keep_going: bool,
    /// The file that says which reports are set aside, and its rules.
    pub suppress: Option<PathBuf>,
    pub suppressions: Rules,
    /// The file that gets a rule for each report.
    pub write_suppressions: Option<PathBuf>,
    /// The seed, if the run is shaken, and whether Ferrocl has picked it.
    pub shake: Option<u64>,
    pub is_seed_picked: bool,
    /// The file in which checked launches are counted.
    pub tally: Option<PathBuf>,
    /// The folder in which running launches are counted.
    pub running: Option<PathBuf>,
    /// Whether all kernels run on code for a debugger, or none. By default those that were built
    /// with `-g` do, while a debugger is attached.
    pub debug: Option<bool>,
    /// How long one launch may run.
    pub timeout: Option<Duration>,
    /// The name of a built-in profile, or the path of a file.
    pub profile: Option<PathBuf>,
    /// The lcov file that kernels' coverage is merged into.
    pub coverage: Option<PathBuf>,
    /// The file that reports are added to.
    pub reports: Option<PathBuf>,
    /// The file that a timeline is added to.
    pub trace: Option<PathBuf>,
    /// The variables that get no warning.
    quiet: Vec<String>,
    /// What is wrong with each value that its setting does not take. With any, there is no device.
    pub bad_values: Vec<String>,
}

/// One environment variable.
pub struct Variable {
    pub name: &'static str,
    /// The values that it takes, for people to read.
    pub values: &'static str,
    pub meaning: &'static str,
    /// Stores a value, or gives `None` for one that the setting does not take.
    apply: fn(&mut Settings, &OsStr) -> Option<()>,
}

pub const TABLE: &[Variable] = &[
    Variable {
        name: "FERROCL_TIER",
        values: "auto, cranelift or llvm",
        meaning: "Which back end compiles kernels",
        apply: |settings, value| {
            use TierChoice::{Auto, Cranelift, Llvm};
            let choices = [("auto", Auto), ("cranelift", Cranelift), ("llvm", Llvm)];
            choose(value, &choices).map(|tier| settings.tier = tier)
        },
    },
    Variable {
        name: "FERROCL_THREADS",
        values: "a number above 0",
        meaning: "The most threads that run kernels",
        apply: |settings, value| {
            keyword(value)?.parse().ok().map(|threads| settings.threads = Some(threads))
        },
    },
    Variable {
        name: "FERROCL_CACHE_DIR",
        values: "a folder, or off",
        meaning: "Where compiled programs are kept between runs",
        apply: |settings, value| {
            if switch(value) != Some(true) {
                settings.cache_dir = path(value)?;
            }
            Some(())
        },
    },
    Variable {
        name: "FERROCL_LOG",
        values: "0, 1, or a list of ir, llvm and asm with commas",
        meaning: "What the compiler writes to standard error",
        apply: |settings, value| {
            let mut dumps = Dumps::default();
            for word in words(value.to_str()?) {
                match word.as_str() {
                    "0" | "1" | "" => {}
                    "ir" => dumps.ir = true,
                    "llvm" => dumps.llvm = true,
                    "asm" => dumps.assembly = true,
                    _ => return None,
                }
            }
            (settings.log, settings.dumps) = (switch(value) != Some(false), dumps);
            Some(())
        },
    },
    Variable {
        name: "FERROCL_PERF_MAP",
        values: "0 or 1",
        meaning: "Whether kernels are named in a map file for perf",
        apply: |settings, value| switch(value).map(|wanted| settings.perf_map = wanted),
    },
    Variable {
        name: "FERROCL_VERIFY",
        values: "0 or 1",
        meaning: "Whether the compiler checks its own work after every step",
        apply: |settings, value| switch(value).map(|wanted| settings.verify = wanted),
    },
    Variable {
        name: "FERROCL_ISA",
        values: "sse4.2, avx2 or avx512 on x86-64, and neon on Arm",
        meaning: "The highest level of the instruction set that kernels may use",
        apply: |settings, value| {
            let cap = Level::named(&keyword(value)?).filter(|cap| LEVELS.contains(cap));
            cap.map(|cap| settings.isa_cap = Some(cap))
        },
    },
    Variable {
        name: "FERROCL_PACKING",
        values: "auto, estimated, narrow, wide, smaller, larger or regrouped",
        meaning: "How the vectoriser puts work-items into vectors",
        apply: |settings, value| {
            let choices = [
                ("auto", None),
                ("estimated", Some(Packing::Estimated)),
                ("narrow", Some(Packing::Narrow)),
                ("wide", Some(Packing::Wide)),
                ("smaller", Some(Packing::Smaller)),
                ("larger", Some(Packing::Larger)),
                ("regrouped", Some(Packing::Regrouped)),
            ];
            choose(value, &choices).map(|packing| settings.packing = packing)
        },
    },
    Variable {
        name: "FERROCL_CHECK",
        values: "0, 1, or a list of bounds, barrier, race, uninitialized, alignment, undefined, mapping, order and api with commas",
        meaning: "Which mistakes of a program are reported",
        apply: |settings, value| {
            Checks::parse(value.to_str()?).map(|checks| settings.checks = checks)
        },
    },
    Variable {
        name: "FERROCL_KEEP_GOING",
        values: "0 or 1",
        meaning: "Whether a launch succeeds although a check has reported it",
        apply: |settings, value| switch(value).map(|wanted| settings.keep_going = wanted),
    },
    Variable {
        name: "FERROCL_SUPPRESS",
        values: "a file",
        meaning: "Which reports are set aside",
        apply: |settings, value| path(value).map(|file| settings.suppress = file),
    },
    Variable {
        name: "FERROCL_WRITE_SUPPRESSIONS",
        values: "a file",
        meaning: "Where every report is recorded as a suppression, in place of failing anything",
        apply: |settings, value| path(value).map(|file| settings.write_suppressions = file),
    },
    Variable {
        name: "FERROCL_TALLY",
        values: "a file",
        meaning: "Where every process counts its checked launches, for the summary of `ferrocl run`",
        apply: |settings, value| path(value).map(|file| settings.tally = file),
    },
    Variable {
        name: "FERROCL_SHAKE",
        values: "a seed above 0, random, or 0",
        meaning: "Whether the device uses the freedom that the specification gives it, and how",
        apply: |settings, value| {
            let word = normalised(value.to_str()?);
            settings.is_seed_picked = word == "random";
            let seed = if word == "random" { shaking::pick_seed() } else { word.parse().ok()? };
            settings.shake = (seed != 0).then_some(seed);
            Some(())
        },
    },
    Variable {
        name: "FERROCL_RUNNING",
        values: "a folder",
        meaning: "Where every process notes which kernels are running, so that `ferrocl run` can explain a crash",
        apply: |settings, value| path(value).map(|folder| settings.running = folder),
    },
    Variable {
        name: "FERROCL_DEBUG",
        values: "auto, 0 or 1",
        meaning: "Whether kernels run on code that a debugger can follow",
        apply: |settings, value| {
            let choice = choose(value, &[("auto", None)]).or_else(|| switch(value).map(Some));
            choice.map(|debug| settings.debug = debug)
        },
    },
    Variable {
        name: "FERROCL_TIMEOUT",
        values: "a number of seconds, or 0 for no limit",
        meaning: "How long a kernel may run before it is ended",
        apply: |settings, value| {
            let seconds = if switch(value) == Some(false) { "0" } else { value.to_str()?.trim() };
            let limit = Duration::try_from_secs_f64(seconds.parse().ok()?).ok()?;
            settings.timeout = Some(limit).filter(|limit| !limit.is_zero());
            Some(())
        },
    },
    Variable {
        name: "FERROCL_PROFILE",
        values: "gpu, or a file with the output of `clinfo`",
        meaning: "The device whose limits Ferrocl takes on",
        apply: |settings, value| {
            settings.profile = (switch(value) != Some(false)).then(|| value.into());
            Some(())
        },
    },
    Variable {
        name: "FERROCL_COVERAGE",
        values: "a file",
        meaning: "Where the coverage of kernels is written, in lcov's format",
        apply: |settings, value| path(value).map(|file| settings.coverage = file),
    },
    Variable {
        name: "FERROCL_REPORTS",
        values: "a file",
        meaning: "Where every process adds a copy of its reports",
        apply: |settings, value| path(value).map(|file| settings.reports = file),
    },
    Variable {
        name: "FERROCL_TRACE",
        values: "a file",
        meaning: "Where every process adds a timeline of its builds and launches",
        apply: |settings, value| path(value).map(|file| settings.trace = file),
    },
    Variable {
        name: "FERROCL_QUIET",
        values: "a list of variables with commas",
        meaning: "Which variables get no warning, such as your own that start with `FERROCL_`",
        apply: |settings, value| {
            settings.quiet = value.to_str()?.split(',').map(|name| name.trim().into()).collect();
            Some(())
        },
    },
];

const PREFIX: &str = "FERROCL_";

/// Variables that the project's scripts read.
const OF_SCRIPTS: &[&str] = &["FERROCL_PEERS"];

/// A warning about a variable that looks like a setting and is none.
#[derive(Debug, PartialEq, Eq)]
pub struct Complaint {
    pub variable: String,
    pub text: String,
}

fn unknown(variable: &OsStr) -> Option<Complaint> {
    let start = variable.as_encoded_bytes().get(..PREFIX.len())?;
    let variable =
        start.eq_ignore_ascii_case(PREFIX.as_bytes()).then(|| variable.to_string_lossy())?;
    let names = || TABLE.iter().map(|setting| setting.name);
    if names().chain(OF_SCRIPTS.iter().copied()).any(|name| name == variable) {
        return None;
    }
    let distance = |name| (strsim::damerau_levenshtein(name, &variable.to_uppercase()), name);
    let text = match names().map(distance).min() {
        Some((..=4, name)) => format!("{variable} is ignored: it is no setting; is {name} meant?"),
        _ => format!("{variable} is ignored: it is no setting"),
    };
    Some(Complaint { variable: variable.into(), text })
}

/// A word in lower case, with the words for "on" and "off" as `1` and `0`.
fn normalised(word: &str) -> String {
    match word.trim().to_ascii_lowercase() {
        word if ["true", "on", "yes"].contains(&&*word) => "1".into(),
        word if ["false", "off", "no"].contains(&&*word) => "0".into(),
        word => word,
    }
}

fn words(list: &str) -> impl Iterator<Item = String> {
    list.split(',').map(normalised)
}

fn keyword(value: &OsStr) -> Option<String> {
    Some(value.to_str()?.trim().to_ascii_lowercase())
}

fn switch(value: &OsStr) -> Option<bool> {
    choose(normalised(value.to_str()?).as_ref(), &[("0", false), ("1", true)])
}

fn choose<T: Copy>(value: &OsStr, choices: &[(&str, T)]) -> Option<T> {
    let word = keyword(value)?;
    choices.iter().find(|(name, _)| word == *name).map(|&(_, choice)| choice)
}

/// A path that stays right when the application changes its working directory, or none for "off".
fn path(value: &OsStr) -> Option<Option<PathBuf>> {
    if switch(value) == Some(false) {
        Some(None)
    } else {
        std::path::absolute(value).ok().map(Some)
    }
}

impl Settings {
    /// Reads the settings from an environment, with a complaint for each unknown variable.
    /// An empty variable counts as unset.
    pub fn read(environment: impl Iterator<Item = (OsString, OsString)>) -> (Self, Vec<Complaint>) {
        let environment: Vec<_> = environment.filter(|(_, value)| !value.is_empty()).collect();
        let variable = |name: &str| environment.iter().find(|it| it.0 == name).map(|it| &it.1);
        let folder = |name| variable(name).map(PathBuf::from).filter(|path| path.is_absolute());
        let caches = folder("XDG_CACHE_HOME").or_else(|| Some(folder("HOME")?.join(".cache")));
        let mut settings =
            Self { cache_dir: caches.map(|caches| caches.join("ferrocl")), ..Self::default() };
        let mut complaints: Vec<_> = environment.iter().filter_map(|it| unknown(&it.0)).collect();
        for &Variable { name, values, apply, .. } in TABLE {
            if let Some(value) = variable(name)
                && apply(&mut settings, value).is_none()
            {
                let value = value.display();
                settings
                    .bad_values
                    .push(format!("{name}={value} is not understood: it takes {values}"));
            }
        }
        match settings.suppress.as_deref().map(Rules::load).transpose() {
            Ok(rules) => settings.suppressions = rules.unwrap_or_default(),
            Err(fault) => {
                settings.bad_values.push(format!("cannot read the suppressions: {fault}"))
            }
        }
        complaints.retain(|complaint| !settings.quiet.contains(&complaint.variable));
        (settings, complaints)
    }
}

/// The settings of this process.
pub fn get() -> &'static Settings {
    static SETTINGS: Lazy<Settings> = Lazy::new(|| {
        let (settings, complaints) = Settings::read(std::env::vars_os());
        // Racing threads may each come here.
        static HAS_WARNED: AtomicBool = AtomicBool::new(false);
        if !HAS_WARNED.swap(true, Ordering::Relaxed) {
            complaints.iter().for_each(|complaint| write_line(format_args!("{}", complaint.text)));
        }
        settings
    });
    &SETTINGS
}

/// Writes a line to standard error in one piece. A closed stream is not our host's problem.
pub fn write_line(line: std::fmt::Arguments) {
    let _ = std::io::stderr().write_all(format!("ferrocl: {line}\n").as_bytes());
}

/// Writes a line to standard error if `FERROCL_LOG` asks for it.
#[macro_export]
macro_rules! log {
    ($($format:tt)*) => {
        if $crate::settings::get().log {
            $crate::settings::write_line(format_args!($($format)*));
        }
    };
}

#[cfg(test)]
mod tests;
