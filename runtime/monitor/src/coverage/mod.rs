//! Turns counters into lines and branches, and adds those to the file of `FERROCL_COVERAGE`.
//!
//! The file is up to date before a build returns and before a launch's event completes. Nothing is
//! left for the end of the process, which may be killed or call `_exit`.

mod files;
mod lcov;
mod tracefile;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use ferrocl_instrument::Counters;
use ferrocl_ir::Module;
use ferrocl_system::fork::PerProcess;
use ferrocl_system::symbols::readable;
use ferrocl_system::sync::Mutex;
use ferrocl_system::{report, settings};
pub use files::Sources;
use lcov::Counts;
use rustc_hash::FxHashMap;
use tracefile::Tracefile;

#[derive(Default)]
struct State {
    /// By source path, the counts that are not in the file, because writing it has failed so far.
    pending: BTreeMap<String, Counts>,
    file: Tracefile,
}

static STATE: PerProcess<Mutex<State>> = PerProcess::new();

fn complain(output: &Path, error: std::io::Error) {
    static HAS_COMPLAINED: AtomicBool = AtomicBool::new(false);
    if !HAS_COMPLAINED.swap(true, Ordering::Relaxed) {
        let output = output.display();
        report::deliver(&format!("incomplete: cannot write coverage to {output}: {error}"));
    }
}

/// Saves a program's sources, and enters all its lines as not run.
pub fn register(module: &Module) -> Sources {
    let Some(output) = &settings::get().coverage else { return Sources::default() };
    let Ok(sources) = Sources::save(module, output).map_err(|error| complain(output, error)) else {
        return Sources::default();
    };
    let functions = module.functions.iter().map(|(name, function)| Counters::of(name, function));
    let functions: Vec<Counters> = functions.collect();
    let has_source = |function: &Counters| {
        function.lines.iter().any(|line| sources.path(line.file, line.line).is_some())
    };
    if let Some(kernel) = module.kernels.first().filter(|_| !functions.iter().any(has_source)) {
        settings::write_line(format_args!(
            "the program of kernel '{}' gets no coverage: it has no source lines",
            readable(&kernel.name)
        ));
    }
    add(&sources, &functions, &[]);
    sources
}

/// Adds the counts of some functions, one after another. Those that are missing are zero.
pub(crate) fn add(sources: &Sources, functions: &[Counters], mut counts: &[u64]) {
    let Some(output) = &settings::get().coverage else { return };
    let State { pending, file } = &mut *STATE.get_or_init(Mutex::default).lock();
    for function in functions {
        add_function(pending, sources, function, counts);
        counts = counts.get(function.count..).unwrap_or_default();
    }
    if !pending.is_empty() {
        match file.add(output, pending) {
            Ok(()) => pending.clear(),
            Err(error) => complain(output, error),
        }
    }
}

fn add_function(
    pending: &mut BTreeMap<String, Counts>,
    sources: &Sources,
    function: &Counters,
    counts: &[u64],
) {
    let count = |counter: usize| counts.get(counter).copied().unwrap_or(0);
    let mut is_named = false;
    for line in &function.lines {
        let Some(path) = sources.path(line.file, line.line) else { continue };
        let record = pending.entry(path.to_owned()).or_default();
        if !std::mem::replace(&mut is_named, true) {
            let name = readable(&function.function).into_owned();
            record.functions.entry(name).or_insert((line.line, 0)).1 += count(0);
        }
        let most = line.blocks.iter().map(|&block| count(block)).max();
        *record.lines.entry(line.line).or_default() += most.unwrap_or(0);
    }
    let mut numbers = FxHashMap::<_, u32>::default();
    for branch in &function.branches {
        let (file, line) = (branch.location.file, branch.location.line);
        let Some(path) = sources.path(file, line) else { continue };
        let number = *numbers.entry((file, line)).and_modify(|it| *it += 1).or_default();
        let record = pending.entry(path.to_owned()).or_default();
        for (way, counter) in (0..).zip(branch.ways.clone()) {
            *record.branches.entry([line, number, way]).or_default() += count(counter);
        }
    }
}
