//! When this process's coverage goes to the file of `FERROCL_COVERAGE`.
//!
//! It goes after each build and launch, so that a crash loses nothing, for as long as that takes
//! a small share of the time. What is held back goes with a later one, or at the exit.

use std::path::Path;
use std::sync::Once;
use std::time::{Duration, Instant};

use ferrocl_instrument::Counters;
use ferrocl_ir::Module;
use ferrocl_monitor::coverage::{Pending, Sources};
use ferrocl_system::process::PerProcess;
use ferrocl_system::settings;
use ferrocl_system::sync::Mutex;

/// Writing may take this long, and beyond it one part in [`SHARE`] of the process's time.
const ALLOWANCE: Duration = Duration::from_millis(200);
const SHARE: u32 = 20;

struct State {
    pending: Pending,
    start: Instant,
    spent: Duration,
}

static STATE: PerProcess<Mutex<State>> = PerProcess::new();

fn complain(output: &Path, error: std::io::Error) {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        settings::write_line(format_args!("cannot write coverage to {}: {error}", output.display()))
    });
}

/// Saves a program's sources, and enters all its lines as not run.
pub fn register(module: &Module) -> Sources {
    let Some(output) = &settings::get().coverage else { return Sources::default() };
    let sources =
        Sources::save(module, output).map_err(|error| complain(output, error)).unwrap_or_default();
    let functions = module.functions.iter().map(|(name, function)| Counters::of(name, function));
    add(&sources, &functions.collect::<Vec<_>>(), &[]);
    sources
}

pub fn add(sources: &Sources, functions: &[Counters], counts: &[u64]) {
    extern "C" fn at_exit() {
        // A thread that holds the lock is about to finish, unless it is this one.
        let patience = Instant::now() + Duration::from_secs(5);
        while let Some(state) = STATE.get().filter(|_| Instant::now() < patience) {
            match state.try_lock() {
                Some(mut state) => return state.write(),
                None => std::thread::sleep(Duration::from_millis(1)),
            }
        }
    }
    static AT_EXIT: Once = Once::new();
    // SAFETY: the library is never unloaded.
    AT_EXIT.call_once(|| _ = unsafe { libc::atexit(at_exit) });
    let new = || {
        Mutex::new(State {
            pending: Pending::default(),
            start: Instant::now(),
            spent: Duration::ZERO,
        })
    };
    let mut state = STATE.get_or_init(new).lock();
    state.pending.add(sources, functions, counts);
    if state.spent <= ALLOWANCE + state.start.elapsed() / SHARE {
        state.write();
    }
}

impl State {
    fn write(&mut self) {
        let start = Instant::now();
        if let Some(output) = settings::get().coverage.as_ref().filter(|_| !self.pending.is_empty())
        {
            self.pending.merge_into(output).unwrap_or_else(|error| complain(output, error));
        }
        self.spent += start.elapsed();
    }
}
