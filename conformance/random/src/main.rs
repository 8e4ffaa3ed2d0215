//! Runs seeded random kernels on both tiers, and compares them with an evaluation that shares no
//! code with the compiler. A kernel that fails is reduced.

mod arithmetic;
mod case;
mod compare;
mod evaluate;
mod flatten;
mod generate;
mod image;
mod memory;
mod mentions;
mod reduce;
mod source;
mod spirv;
mod syntax;
mod types;
mod worker;

use std::num::NonZero;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::Parser;

use case::Case;
use compare::{Failure, Language, Tiers};
use generate::Feature;

/// Kernels in one program, which share the start of each compiler. The seed alone decides which
/// program a kernel is in, and so whether it goes through SPIR-V.
const BATCH: u64 = 16;

/// Compares Ferrocl's tiers with an independent evaluation on random kernels
#[derive(Parser)]
#[command(version)]
struct Options {
    /// The seed of the first kernel
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// How many kernels to run, with consecutive seeds
    #[arg(long, default_value_t = 100)]
    count: u64,
    /// The most random statements in a kernel; a smaller kernel also has fewer variables
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u8).range(1..))]
    size: u8,
    /// The features that every kernel has [default: one to three, chosen by the seed]
    #[arg(long, value_delimiter = ',')]
    features: Vec<Feature>,
    /// The values of FERROCL_TIER to compare, each perhaps with `:` and one of FERROCL_PACKING, and
    /// then with `@` and the folder of another build
    #[arg(long, value_delimiter = ',', default_value = "cranelift,llvm")]
    tiers: Vec<String>,
    /// One program in this many is also run as SPIR-V; 0 for none
    #[arg(long, default_value_t = 4)]
    spirv: u64,
    /// How many programs to run at once [default: one for each core]
    #[arg(long)]
    jobs: Option<NonZero<usize>>,
    /// The seconds after which a program counts as hung
    #[arg(long, default_value_t = 60)]
    timeout: u64,
    /// The driver to load [default: libferrocl.so beside this program]
    #[arg(long)]
    library: Option<PathBuf>,
    /// How many of the failing kernels to reduce and print
    #[arg(long, default_value_t = 3)]
    reduce: u64,
    /// Prints the kernels and runs nothing
    #[arg(long)]
    print: bool,
    #[arg(long, hide = true)]
    worker: bool,
}

/// What the jobs share.
#[derive(Default)]
struct Progress {
    programs: AtomicU64,
    spirv_kernels: AtomicU64,
    failures: AtomicU64,
}

impl Options {
    fn cases(&self, seeds: Range<u64>) -> impl Iterator<Item = Case> {
        seeds.map(|seed| generate::case(seed, self.size, &self.features))
    }

    fn seeds(&self) -> Range<u64> {
        self.seed..self.seed.saturating_add(self.count)
    }

    /// Runs programs until none is left.
    fn job(&self, library: &Path, progress: &Progress) -> Result<()> {
        let mut tiers = Tiers::new(library, &self.tiers, Duration::from_secs(self.timeout))?;
        loop {
            let program = self.seed / BATCH + progress.programs.fetch_add(1, Relaxed);
            let first = program.saturating_mul(BATCH);
            let seeds = first.max(self.seed)..first.saturating_add(BATCH).min(self.seeds().end);
            let cases: Vec<_> = self.cases(seeds).collect();
            if cases.is_empty() {
                return Ok(());
            }
            let mut failures = tiers.check(&cases, Language::OpenClC)?;
            if program.checked_rem(self.spirv) == Some(0) {
                let language = Language::Spirv { uses_phis: program / self.spirv % 2 == 1 };
                for (slot, failure) in failures.iter_mut().zip(tiers.check(&cases, language)?) {
                    *slot = slot.take().or(failure);
                }
                progress.spirv_kernels.fetch_add(cases.len() as u64, Relaxed);
            }
            for (case, failure) in cases.iter().zip(failures) {
                let Some(failure) = failure else { continue };
                println!("seed {}: {failure}", case.kernel.seed);
                if progress.failures.fetch_add(1, Relaxed) < self.reduce {
                    print_reduced(case, failure, &mut tiers)?;
                }
            }
        }
    }
}

fn print_reduced(case: &Case, mut failure: Failure, tiers: &mut Tiers) -> Result<()> {
    let kernel = reduce::reduce(case.kernel.clone(), |case| {
        let new = tiers.check(&[case], failure.language)?.pop().flatten();
        Ok(new.filter(|new| new.is_like(&failure)).map(|new| failure = new).is_some())
    })?;
    println!("reduced {}: {failure}\n{kernel}", kernel.seed);
    Ok(())
}

fn main() -> Result<ExitCode> {
    let options = Options::parse();
    if options.worker {
        return worker::serve().map(|()| ExitCode::SUCCESS);
    }
    if options.print {
        options.cases(options.seeds()).for_each(|case| println!("{}", case.kernel));
        return Ok(ExitCode::SUCCESS);
    }
    let beside = std::env::current_exe()?.with_file_name("libferrocl.so");
    let library = options.library.as_ref().unwrap_or(&beside);
    ensure!(library.exists(), "{} is missing: build the workspace first", library.display());
    let jobs = options.jobs.map_or_else(thread::available_parallelism, Ok)?;
    let progress = Progress::default();
    thread::scope(|scope| {
        let start = |_| scope.spawn(|| options.job(library, &progress));
        let jobs: Vec<_> = (0..jobs.get()).map(start).collect();
        jobs.into_iter().try_for_each(|job| job.join().expect("a job has panicked"))
    })?;
    let Options { count, size, seed, .. } = options;
    let [spirv, failures] = [progress.spirv_kernels, progress.failures].map(AtomicU64::into_inner);
    println!(
        "{count} kernels of size {size} from seed {seed}, {spirv} also as SPIR-V: {failures} failed"
    );
    Ok(if failures == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
