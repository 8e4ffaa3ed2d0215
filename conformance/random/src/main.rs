//! Runs seeded random kernels on both tiers, and compares them with an evaluation that shares no
//! code with the compiler. A kernel that fails is reduced.

mod arithmetic;
mod compare;
mod evaluate;
mod flatten;
mod generate;
mod memory;
mod reduce;
mod source;
mod syntax;
mod worker;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::Parser;

use compare::{Case, Tiers};

/// Kernels in one program, which share the front end's start.
const BATCH: usize = 8;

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
    #[arg(long, default_value_t = 6, value_parser = clap::value_parser!(u8).range(1..))]
    size: u8,
    /// The values of FERROCL_TIER to compare, each perhaps with `:` and one of FERROCL_PACKING
    #[arg(long, value_delimiter = ',', default_value = "cranelift,llvm")]
    tiers: Vec<String>,
    /// The driver to load [default: libferrocl.so beside this program]
    #[arg(long)]
    library: Option<PathBuf>,
    /// How many of the failing kernels to reduce and print
    #[arg(long, default_value_t = 3)]
    reduce: usize,
    /// Prints the kernels and runs nothing
    #[arg(long)]
    print: bool,
    #[arg(long, hide = true)]
    worker: bool,
}

fn main() -> Result<ExitCode> {
    let options = Options::parse();
    if options.worker {
        return worker::serve().map(|()| ExitCode::SUCCESS);
    }
    let seeds = options.seed..options.seed.saturating_add(options.count);
    let mut cases = seeds.map(|seed| generate::case(seed, options.size));
    if options.print {
        cases.for_each(|case| println!("{}", case.kernel));
        return Ok(ExitCode::SUCCESS);
    }
    let library =
        options.library.unwrap_or(std::env::current_exe()?.with_file_name("libferrocl.so"));
    ensure!(library.exists(), "{} is missing: build the workspace first", library.display());
    let mut tiers = Tiers::new(&library, &options.tiers)?;
    let mut failures = 0;
    while let batch @ [_, ..] = &cases.by_ref().take(BATCH).collect::<Vec<Case>>()[..] {
        for (case, failure) in batch.iter().zip(tiers.check(batch)?) {
            let Some(failure) = failure else { continue };
            println!("seed {}: {failure}", case.kernel.seed);
            failures += 1;
            if failures <= options.reduce {
                let mut failure = failure;
                let kernel = reduce::reduce(case.kernel.clone(), |case| {
                    let new = tiers.check(&[case])?.pop().flatten();
                    Ok(new.filter(|new| new.is_like(&failure)).map(|new| failure = new).is_some())
                })?;
                println!("reduced: {failure}\n{kernel}");
            }
        }
    }
    let Options { count, size, seed, .. } = options;
    println!("{count} kernels of size {size} from seed {seed}: {failures} failed");
    Ok(if failures == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
