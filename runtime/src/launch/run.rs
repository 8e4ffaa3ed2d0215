//! What each thread does with the tiles that the pool hands it.
//!
//! Both tiers number tiles alike, so a thread may change code between any two tiles. It runs
//! Cranelift's code in short stretches until LLVM's is there. All it counts is its own: the thread
//! that runs the command alone times rivals, and adds up the launch at the end.

use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use ferrocl_compiler::Summary;
use ferrocl_ir::abi;
use ferrocl_monitor::Enter;
use ferrocl_support::ThreadMemory;
use ferrocl_system::process::FlushingFloatMode;
use ferrocl_system::trace::{self, Category};
use ferrocl_system::{debugger, process, settings};

use super::arena::Arenas;
use super::code::Code;
use super::error::LaunchError;
use super::facts::Observed;
use super::shaken::Shaken;
use super::tables::{Tables, Tally};
use super::tiers::{Outlook, Referee, Selected, Tiers, Work};
use crate::Stopwatch;
use crate::pool::{Chunks, Pool, Tiles};

/// How long a thread stays in Cranelift's code before it looks for better.
const STRETCH: Duration = Duration::from_micros(100);

/// The least work that is worth handing out at once.
const GRAIN_NANOSECONDS: f32 = 4_000.0;

/// Where a launch's time cannot be foreseen, each thread's share is at least this many chunks.
const FEWEST_CHUNKS: u64 = 4;

pub struct Run<'a> {
    pub tiers: &'a Arc<Tiers>,
    pub launch: Observed<'a>,
    pub abi: abi::Launch,
    pub summary: &'a Summary,
    pub tallies: &'a [Tally],
    pub local_bytes: u64,
    /// The nanoseconds of CPU time that the launch is likely to take.
    pub expected: Option<f32>,
    /// Whether it is sure to be over before another thread could join it.
    pub is_tiny: bool,
    pub pool: &'a Pool,
    pub stopwatch: &'a Stopwatch,
    /// What each call of an instrumented kernel goes through.
    pub enter: Option<&'a Enter<'a>>,
    pub shaken: Option<Shaken>,
}

// SAFETY: the pointers in `abi` lead to the argument block, which nothing writes, and to the
// host's state, which is made to be shared.
unsafe impl Sync for Run<'_> {}

impl Run<'_> {
    fn tiles(&self) -> u64 {
        self.abi.num_tiles.iter().product()
    }

    fn items(&self) -> u64 {
        self.abi.global_size.iter().product()
    }

    /// The work-items in some tiles, on average, as tiles at the end of the range are clipped.
    fn items_in(&self, tiles: u64) -> u64 {
        self.items() / self.tiles() * tiles
    }

    fn private_bytes(&self, code: &Code) -> Option<u64> {
        code.layout.frame.bytes(self.abi.tile_size.iter().product())
    }

    /// Whether someone may step through the launch, which is easier to follow on one thread.
    fn is_stepped(&self) -> bool {
        self.summary.stubs.is_some() && settings::get().threads.is_none() && debugger::is_attached()
    }

    fn grain(&self) -> u64 {
        let (tiles, threads) = (self.tiles(), self.pool.cores().threads as u64);
        let grain = match self.expected {
            _ if self.is_tiny || self.is_stepped() => return tiles,
            Some(nanoseconds) => (tiles as f32 * GRAIN_NANOSECONDS / nanoseconds) as u64,
            None => 1,
        };
        // Memory may make this launch far longer than the last, and then it needs every thread.
        if self.summary.traits.has_data_loops {
            grain.min(tiles / threads / FEWEST_CHUNKS)
        } else {
            grain
        }
    }

    /// Runs every tile, on the variant selected for the launch if there is one, and returns the
    /// nanoseconds of CPU time for each work-item.
    ///
    /// # Safety
    /// The memory of the arguments is alive, and the kernel keeps within it.
    pub unsafe fn all(&self, selected: Option<Selected>) -> Result<f32, LaunchError> {
        let (tiers, launch) = (self.tiers, self.launch);
        let span = trace::span(Category::Launch, || tiers.maker.name().to_string());
        let first = match selected {
            Some((_, contest)) => contest.leader(),
            None => tiers.maker.baseline()?,
        };
        let start = selected.is_none().then(Instant::now);
        let foreseen = self.expected.filter(|_| !self.summary.traits.has_data_loops);
        let tiles = Tiles {
            count: self.tiles(),
            grain: self.grain(),
            multiple: launch.facts.merged_tiles(),
            may_wait: self.summary.traits.may_wait,
            spared_threads: selected.map_or_else(|| tiers.threads_to_spare(foreseen), |_| 0),
        };
        let tiles = self.shaken.map_or(tiles, |_| Shaken::share(tiles, self.pool.cores().threads));
        let work = |chunks: &mut Chunks| {
            let local_bytes = self.local_bytes * launch.facts.merged_tiles();
            let arenas = Arenas::new(local_bytes, self.private_bytes(first)?)?;
            let tables = match self.tallies {
                [] => None,
                tallies => Some(Tables::new(tallies, launch.layout, launch.block)?),
            };
            let block = tables.as_ref().map_or(launch.block, |tables| &tables.block);
            let abi = abi::Launch { arguments: block.bytes().as_ptr(), ..self.abi };
            let mut runner = Runner { run: self, abi, arenas, code: first };
            // SAFETY: the caller answers for the arguments, and the arenas have room for the code.
            unsafe {
                let spent = runner.work(chunks, selected);
                tables.into_iter().for_each(|tables| tables.hand_in());
                Some(spent)
            }
        };
        // A debugger shows a crash itself, and kills the process when its user quits.
        let running = (!self.is_stepped()).then(|| tiers.maker.running.start(tiers.maker.name()));
        // A thread that gets no stack or no arenas takes no tiles.
        let spent = self.pool.run(tiles, |chunks| {
            let spent = process::with_stack(self.summary.stack_bytes, || work(chunks));
            spent.ok().flatten().map_or(0, |spent| spent.as_nanos() as u64)
        });
        drop(running);
        let spent = Duration::from_nanos(spent.map_err(|_| LaunchError::OutOfMemory)?);

        let last = selected.or_else(|| tiers.select(launch));
        match (selected, start) {
            (Some((variant, _)), _) => tiers.refine(launch, variant, spent),
            (_, Some(start)) if last.is_none() => {
                let work = Work { time: spent, items: self.items() };
                tiers.record_baseline_time(launch, work, start, self.pool);
            }
            _ => {}
        }
        span.with(|details| {
            details.tier = Some(last.map_or("cranelift", |_| "llvm").into());
            details.width = Some(last.map_or(1, |(_, contest)| contest.leader().layout.width));
            details.global_size = Some(self.abi.global_size);
            details.local_size = Some(self.abi.local_size);
        });
        tiers.verified()?;
        Ok(spent.as_nanos() as u64 as f32 / self.items() as f32)
    }
}

/// One thread's part in a run. Its methods are unsafe as [`Run::all`] is.
struct Runner<'a> {
    run: &'a Run<'a>,
    /// The launch, with the thread's own arguments if it has tables.
    abi: abi::Launch,
    arenas: Arenas,
    /// The code to run next, which the arenas have room for.
    code: &'a Code,
}

/// Takes up to `most` tiles from the front of a chunk, or else of the next one.
fn take(chunk: &mut Range<u64>, chunks: &mut Chunks, most: u64) -> Option<Range<u64>> {
    if chunk.is_empty() {
        *chunk = chunks.next()?;
    }
    let taken = chunk.start..chunk.end.min(chunk.start.saturating_add(most.max(1)));
    chunk.start = taken.end;
    Some(taken)
}

impl<'a> Runner<'a> {
    /// Changes to other code, unless the system refuses the memory that it needs.
    fn change_to(&mut self, code: &'a Code) -> bool {
        let fits = std::ptr::eq(code, self.code)
            || self.run.private_bytes(code).is_some_and(|bytes| self.arenas.make_room(bytes));
        if fits {
            self.code = code;
        }
        fits
    }

    unsafe fn call(&mut self, tiles: Range<u64>) {
        let (run, abi, code) = (self.run, &self.abi, self.code);
        let (local, private) = (self.arenas.local(), self.arenas.private());
        let mut entry = || {
            let _mode = run.summary.flushes_denormals.then(FlushingFloatMode::enter);
            // SAFETY: the code suits the launch, and the caller answers for the memory.
            let call = |first, end| unsafe { code.call(abi, [local, private], first..end) };
            match &run.shaken {
                None => call(tiles.start, tiles.end),
                Some(shaken) => {
                    tiles.clone().map(|it| shaken.enter(it)).for_each(|it| call(it, it + 1));
                }
            }
        };
        let mut call = || match run.enter {
            None => entry(),
            Some(enter) => enter(local, &mut entry),
        };
        if !run.summary.traits.calls_host {
            return call();
        }
        let span = |start: *const u8, bytes: usize| start.addr()..start.addr() + bytes;
        let arguments = span(abi.arguments, run.launch.block.bytes().len());
        let memory = ThreadMemory {
            local: span(local, run.local_bytes as usize),
            private: [span(private, self.arenas.private_bytes()), arguments],
            stack_bytes: run.summary.stack_bytes as usize,
        };
        // SAFETY: the launch's `host` starts with its `LaunchState`.
        unsafe { ferrocl_support::with_private_memory(abi, memory, call) }
    }

    unsafe fn timed_call(&mut self, tiles: Range<u64>) -> Work {
        let (start, items) = (Instant::now(), self.run.items_in(tiles.end - tiles.start));
        // SAFETY: the caller's promise.
        unsafe { self.call(tiles) };
        Work { time: start.elapsed(), items }
    }

    /// Runs all chunks, and returns the time spent in the kernel's code.
    unsafe fn work(&mut self, chunks: &mut Chunks, selected: Option<Selected<'a>>) -> Duration {
        let (mut chunk, mut spent) = (0..0, Duration::ZERO);
        // SAFETY: the caller's promise.
        unsafe {
            let selected = selected.or_else(|| self.run_baseline(&mut chunk, chunks, &mut spent));
            let Some((variant, contest)) = selected else { return spent };
            let start = Instant::now();
            if chunks.is_owner()
                && !self.run.is_tiny
                && let Some(mut referee) = contest.referee(chunks.threads())
            {
                while !contest.is_over() && self.take_turn(&mut referee, &mut chunk, chunks) {
                    self.run.tiers.follow_contest(variant, &mut referee, self.run.pool);
                }
            }
            while let Some(tiles) = take(&mut chunk, chunks, u64::MAX) {
                self.change_to(contest.leader());
                self.call(tiles);
            }
            spent + start.elapsed()
        }
    }

    /// Runs Cranelift's code until no tile is left, or until it has changed to LLVM's.
    unsafe fn run_baseline(
        &mut self,
        chunk: &mut Range<u64>,
        chunks: &mut Chunks,
        spent: &mut Duration,
    ) -> Option<Selected<'a>> {
        let Run { tiers, launch, pool, .. } = *self.run;
        let mut stretch = self.run.grain();
        loop {
            if let Some(selected) = tiers.select(launch)
                && self.change_to(selected.1.leader())
            {
                return Some(selected);
            }
            let tiles = take(chunk, chunks, stretch)?;
            let count = tiles.end - tiles.start;
            // SAFETY: the caller's promise.
            let work = unsafe { self.timed_call(tiles) };
            *spent += work.time;
            // A short stretch is mostly cold caches and page faults, and predicts nothing.
            if work.time < STRETCH {
                stretch = stretch.max(count * 2);
                continue;
            }
            stretch = count.div_ceil(2);
            let left = chunks.left() + (chunk.end - chunk.start);
            let ahead =
                Duration::try_from_secs_f64(work.time.as_secs_f64() * left as f64 / count as f64);
            let (ahead, threads) = (ahead.unwrap_or(Duration::MAX), chunks.threads() as u32);
            let owner = chunks.is_owner().then_some(pool);
            let outlook = Outlook { last: work, spent: *spent, ahead, threads };
            let waited = tiers.consider_optimising(launch, outlook, owner);
            if owner.is_some() {
                self.run.stopwatch.leave_out(waited);
            }
        }
    }

    /// Runs some tiles on the code whose turn it is, and tells whether there were any.
    unsafe fn take_turn(
        &mut self,
        referee: &mut Referee<'a>,
        chunk: &mut Range<u64>,
        chunks: &mut Chunks,
    ) -> bool {
        let merged = self.run.launch.facts.merged_tiles();
        let turn = referee.next_turn(self.run.items_in(merged));
        let Some(tiles) = take(chunk, chunks, turn.tiles.saturating_mul(merged)) else {
            return false;
        };
        let has_changed = self.change_to(turn.code);
        // SAFETY: the caller's promise.
        let work = unsafe { self.timed_call(tiles) };
        if has_changed {
            referee.record(&turn, work);
        }
        true
    }
}
