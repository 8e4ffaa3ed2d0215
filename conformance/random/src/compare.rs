//! Runs kernels on each tier, and holds their buffers against the evaluation and each other.

use std::fmt::{self, Display};
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use tempfile::TempDir;

use crate::arithmetic::is_nan;
use crate::evaluate::{decode, encode, evaluate};
use crate::flatten::Undefined;
use crate::source::Mentions;
use crate::syntax::{Home, Kernel};
use crate::worker::{Answer, Argument, Launch, Worker};

/// A kernel without undefined behaviour, and what its arrays must hold afterwards.
pub struct Case {
    pub kernel: Kernel,
    expected: Vec<Vec<u64>>,
}

impl Case {
    pub fn new(kernel: &Kernel) -> Result<Self, Undefined> {
        Ok(Self { expected: evaluate(kernel)?, kernel: kernel.clone() })
    }

    fn launch(&self) -> Launch {
        let kernel = &self.kernel;
        let mentions = Mentions::of(kernel, &kernel.body);
        let arrays = mentions.arrays.iter().map(|&index| &kernel.arrays[index]);
        let arrays = arrays.filter(|array| array.home.is_argument()).map(|array| {
            let bytes = encode(array.ty, &array.data);
            match array.home {
                Home::Input(_) => Argument::Input(bytes.into()),
                Home::LocalArgument => Argument::Local(bytes.len()),
                _ => Argument::Output(bytes.into()),
            }
        });
        let variables = mentions.variables.iter().map(|&index| &kernel.variables[index]);
        let values =
            variables.filter_map(|v| Some(Argument::Value(encode(v.ty, &[v.argument?]).into())));
        let used = |sizes: [usize; 3]| sizes[..kernel.range.dimensions].to_vec();
        Launch {
            name: format!("k{}", kernel.seed),
            source: kernel.to_string(),
            arguments: arrays.chain(values).collect(),
            offset: used(kernel.range.offset),
            global: used(kernel.range.global),
            local: kernel.range.local.map(used).unwrap_or_default(),
        }
    }

    /// The first wrong element. `first` holds the buffers of the first tier.
    fn difference(
        &self,
        buffers: &[impl AsRef<[u8]>],
        first: &[impl AsRef<[u8]>],
    ) -> Option<String> {
        let arrays = Mentions::of(&self.kernel, &self.kernel.body).arrays.into_iter();
        let outputs = arrays.filter(|&index| self.kernel.arrays[index].home.is_output());
        outputs.enumerate().find_map(|(position, index)| {
            let array = &self.kernel.arrays[index];
            let actual = decode(array.ty, buffers[position].as_ref());
            let expected = match array.home {
                Home::Loose => &decode(array.ty, first[position].as_ref()),
                _ => &self.expected[index],
            };
            let agree = |a, b| a == b || (is_nan(array.ty, a) && is_nan(array.ty, b));
            let wrong: Vec<_> =
                (0..actual.len()).filter(|&at| !agree(actual[at], expected[at])).collect();
            let (&at, count) = (wrong.first()?, wrong.len());
            Some(format!(
                "a{index}[{at}] is {:#x}, not {:#x} ({count} wrong)",
                actual[at], expected[at]
            ))
        })
    }
}

pub struct Failure {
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
        write!(f, "{}: {}", self.tier, self.description)
    }
}

struct Tier {
    name: String,
    command: Command,
    worker: Option<Worker>,
}

impl Tier {
    fn ask(&mut self, launches: &[Launch]) -> Result<Answer> {
        let mut worker = self.worker.take().map_or_else(|| Worker::start(&mut self.command), Ok)?;
        let answer = worker.ask(launches)?;
        self.worker = answer.is_ok().then_some(worker);
        Ok(answer)
    }
}

pub struct Tiers {
    tiers: Vec<Tier>,
    /// Keeps the kernels out of the user's cache.
    _cache: TempDir,
}

impl Tiers {
    pub fn new(library: &Path, names: &[String]) -> Result<Self> {
        let (cache, program) = (tempfile::tempdir()?, std::env::current_exe()?);
        let tier = |name: &String| {
            let mut command = Command::new(&program);
            let (tier, packing) = name.split_once(':').unwrap_or((name, "auto"));
            command.arg("--worker").env("OCL_ICD_VENDORS", library);
            command.env("FERROCL_TIER", tier).env("FERROCL_PACKING", packing);
            command.env("FERROCL_CACHE_DIR", cache.path());
            Tier { name: name.clone(), command, worker: None }
        };
        Ok(Self { tiers: names.iter().map(tier).collect(), _cache: cache })
    }

    /// Runs the cases as one program, or one by one if that does not reach its end.
    pub fn check(&mut self, cases: &[Case]) -> Result<Vec<Option<Failure>>> {
        let launches: Vec<_> = cases.iter().map(Case::launch).collect();
        let mut failures: Vec<_> = cases.iter().map(|_| None).collect();
        let mut first = None;
        for tier in &mut self.tiers {
            let answer = tier.ask(&launches)?;
            let failure = |has_results, description| Failure {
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
            failures.extend(self.check(case)?);
        }
        if failures.iter().all(Option::is_none) {
            failures[0] = Some(whole);
        }
        Ok(failures)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kernel_that_does_nothing_is_caught() {
        let is_caught = |&seed: &u64| {
            let case = crate::generate::case(seed, 12);
            let untouched =
                case.launch().arguments.into_iter().filter_map(|argument| match argument {
                    Argument::Output(bytes) => Some(bytes),
                    _ => None,
                });
            let untouched: Vec<_> = untouched.collect();
            case.difference(&untouched, &untouched).is_some()
        };
        assert!((0..100).filter(is_caught).count() >= 90);
    }
}
