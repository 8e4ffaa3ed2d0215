//! Runs kernels on each tier, and holds their buffers against the evaluation and each other.

use std::fmt::{self, Display};
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::Result;
use tempfile::TempDir;

use crate::case::Case;
use crate::source::Source;
use crate::spirv;
use crate::worker::{Answer, Code, Request, Worker};

/// The form in which kernels reach the device.
#[derive(Clone, Copy, PartialEq)]
pub enum Language {
    OpenClC,
    Spirv { uses_phis: bool },
}

impl Language {
    fn request(self, cases: &[Case]) -> Result<Request> {
        let sources: Vec<_> = cases.iter().map(|case| Source::of(&case.kernel)).collect();
        let text = sources.iter().map(|source| &*source.text).collect::<Vec<_>>().join("\n");
        let options: Vec<_> = sources.into_iter().flat_map(|source| source.options).collect();
        let code = match self {
            Self::OpenClC => {
                Code::Source { text, options: format!("-cl-std=CL3.0 -w {}", options.join(" ")) }
            }
            Self::Spirv { uses_phis } => {
                Code::Spirv(spirv::compile(&text, &options, uses_phis)?.into())
            }
        };
        Ok(Request { code, launches: cases.iter().map(Case::launch).collect() })
    }
}

pub struct Failure {
    pub language: Language,
    tier: String,
    /// Whether the kernel ran to its end.
    has_results: bool,
    description: String,
}

impl Failure {
    pub fn is_like(&self, other: &Self) -> bool {
        self.tier == other.tier && self.has_results == other.has_results
    }
}

impl Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let way = if self.language == Language::OpenClC { "" } else { " from SPIR-V" };
        write!(f, "{}{way}: {}", self.tier, self.description)
    }
}

struct Tier {
    name: String,
    command: Command,
    worker: Option<Worker>,
}

impl Tier {
    fn ask(&mut self, request: &Request, timeout: Duration) -> Result<Answer> {
        let mut worker = self.worker.take().map_or_else(|| Worker::start(&mut self.command), Ok)?;
        let answer = worker.ask(request, timeout)?;
        self.worker = answer.is_ok().then_some(worker);
        Ok(answer)
    }
}

pub struct Tiers {
    tiers: Vec<Tier>,
    timeout: Duration,
    /// Keeps the kernels out of the user's cache, and lets the tiers share the front end's work.
    _cache: TempDir,
}

impl Tiers {
    pub fn new(library: &Path, names: &[String], timeout: Duration) -> Result<Self> {
        let (cache, program) = (tempfile::tempdir()?, std::env::current_exe()?);
        let tier = |name: &String| {
            let (own, folder) = name.split_once('@').unzip();
            let beside = |file: &Path| match folder.zip(file.file_name()) {
                Some((folder, name)) => Path::new(folder).join(name),
                None => file.to_owned(),
            };
            let (mut command, own) = (Command::new(beside(&program)), own.unwrap_or(name));
            let (tier, packing) = own.split_once(':').unwrap_or((own, "auto"));
            command.arg("--worker").env("OCL_ICD_VENDORS", beside(library));
            command.env("FERROCL_TIER", tier).env("FERROCL_PACKING", packing);
            command.env("FERROCL_VERIFY", "1").env("FERROCL_CACHE_DIR", cache.path());
            Tier { name: name.clone(), command, worker: None }
        };
        Ok(Self { tiers: names.iter().map(tier).collect(), timeout, _cache: cache })
    }

    /// Runs the cases as one program, or one by one if that does not reach its end.
    pub fn check(&mut self, cases: &[Case], language: Language) -> Result<Vec<Option<Failure>>> {
        let request = language.request(cases)?;
        let mut failures: Vec<_> = cases.iter().map(|_| None).collect();
        let mut first = None;
        for tier in &mut self.tiers {
            let answer = tier.ask(&request, self.timeout)?;
            let failure = |has_results, description| Failure {
                language,
                tier: tier.name.clone(),
                has_results,
                description,
            };
            let outputs = match answer {
                Ok(outputs) => outputs,
                Err(problem) if cases.len() == 1 => return Ok(vec![Some(failure(false, problem))]),
                Err(problem) => {
                    let whole = failure(false, format!("only with the seeds after it: {problem}"));
                    return self.check_singly(cases, whole);
                }
            };
            let first: &Vec<_> = first.get_or_insert_with(|| outputs.clone());
            for (index, slot) in failures.iter_mut().enumerate().filter(|(_, slot)| slot.is_none())
            {
                let difference = cases[index].difference(&outputs[index], &first[index]);
                *slot = difference.map(|description| failure(true, description));
            }
        }
        Ok(failures)
    }

    fn check_singly(&mut self, cases: &[Case], whole: Failure) -> Result<Vec<Option<Failure>>> {
        let mut failures = Vec::new();
        for case in cases.chunks(1) {
            failures.extend(self.check(case, whole.language)?);
        }
        if failures.iter().all(Option::is_none) {
            failures[0] = Some(whole);
        }
        Ok(failures)
    }
}
