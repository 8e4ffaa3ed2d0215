//! Runs the tiles of a launch: on Cranelift's code until LLVM's is there, and then on that.

use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use ferrocl_ir::abi;
use ferrocl_monitor::Enter;
use ferrocl_system::log;
use ferrocl_system::trace::{self, Category};

use crate::launch::LaunchError;
use crate::launch::code::Code;
use crate::launch::contest::Contest;
use crate::launch::facts::Observed;
use crate::launch::tiers::Variant;

/// How long a thread stays in Cranelift's code before it looks for better.
const STRETCH: Duration = Duration::from_micros(100);

/// How long a turn in a contest should last.
const TURN_NANOSECONDS: f32 = 50_000.0;

/// The least work that is worth a trip to the scheduler.
const GRAIN_NANOSECONDS: f32 = 4_000.0;

/// Numbered pieces of work, and the memory that a thread needs for them.
#[derive(Clone, Copy, Debug)]
pub struct Work {
    pub count: u64,
    /// The fewest pieces that are worth handing out at once.
    pub grain: u64,
    pub local_bytes: u64,
    pub private_bytes: u64,
}

/// Runs a range of pieces with the local and the private arena.
pub type Body<'a> = dyn Fn(*mut u8, *mut u8, Range<u64>) + Sync + 'a;

/// The threads that the runtime lends to a launch.
///
/// # Safety
/// Arenas have the sizes asked for and [`abi::ALIGN`], and each serves one call at a time.
pub unsafe trait Threads {
    /// Calls `body`, in the default floating-point mode, with non-empty ranges that cover the
    /// work once, and returns when all calls have.
    fn run(&self, work: Work, body: &Body) -> Result<(), LaunchError>;
}

pub struct Run<'a> {
    pub launch: Observed<'a>,
    pub abi: abi::Launch,
    pub local_bytes: u64,
    pub calls_host: bool,
    /// The nanoseconds of CPU time that the launch is likely to take.
    pub expected: Option<f32>,
    pub threads: &'a dyn Threads,
    /// What each call of an instrumented kernel goes through.
    pub enter: Option<&'a Enter<'a>>,
}

/// All that a call of a kernel's code needs but the arenas.
struct Call<'a> {
    abi: &'a abi::Launch,
    work: Work,
    /// The size of the argument block, if host functions may ask which memory is private.
    argument_bytes: Option<usize>,
    stack_bytes: usize,
    enter: Option<&'a Enter<'a>>,
}

// SAFETY: the pointers in `abi` lead to the argument block, which nothing writes, and to the
// host's state, which is made to be shared.
unsafe impl Sync for Call<'_> {}

/// The local and the private arena.
type Arenas = [*mut u8; 2];

fn private_bytes(code: &Code, launch: &abi::Launch) -> Option<u64> {
    code.layout.frame.bytes(launch.tile_size.iter().product())
}

impl Call<'_> {
    /// Whether the private arena is large enough for some code.
    fn has_room_for(&self, code: &Code) -> bool {
        private_bytes(code, self.abi).is_some_and(|bytes| bytes <= self.work.private_bytes)
    }

    /// Runs tiles with arenas that [`Threads`] gave for `self.work`, which have room for the code,
    /// and returns the time taken.
    unsafe fn timed(&self, code: &Code, [local, private]: Arenas, tiles: Range<u64>) -> Duration {
        let start = Instant::now();
        // SAFETY: the code suits the launch, and the caller answers for the memory.
        let mut entry =
            || unsafe { code.entry()(self.abi, local, private, tiles.start, tiles.end) };
        let mut call = || match self.enter {
            None => entry(),
            Some(enter) => enter(local, &mut entry),
        };
        let span = |start: *const u8, bytes: usize| start.addr()..start.addr() + bytes;
        match self.argument_bytes {
            None => call(),
            Some(bytes) => {
                let memory = ferrocl_support::ThreadMemory {
                    local: span(local, self.work.local_bytes as usize),
                    private: [
                        span(private, self.work.private_bytes as usize),
                        span(self.abi.arguments, bytes),
                    ],
                    stack_bytes: self.stack_bytes,
                };
                // SAFETY: the launch's `host` starts with its `LaunchState`.
                unsafe { ferrocl_support::with_private_memory(self.abi, memory, call) }
            }
        }
        start.elapsed()
    }
}

impl Run<'_> {
    fn tiles(&self) -> u64 {
        self.abi.num_tiles.iter().product()
    }

    fn items(&self) -> u64 {
        self.abi.global_size.iter().product()
    }

    /// The mean, as tiles at the end of the range are clipped.
    fn tile_items(&self) -> u64 {
        self.items() / self.tiles()
    }

    /// A call with room for any of some codes.
    fn call<'c>(
        &self,
        codes: impl IntoIterator<Item = &'c Code>,
        count: u64,
        grain: u64,
    ) -> Result<Call<'_>, LaunchError> {
        let larger = |most: u64, code| Some(most.max(private_bytes(code, &self.abi)?));
        let private_bytes =
            codes.into_iter().try_fold(0, larger).ok_or(LaunchError::OutOfMemory)?;
        Ok(Call {
            abi: &self.abi,
            work: Work { count, grain, local_bytes: self.local_bytes, private_bytes },
            argument_bytes: self.calls_host.then(|| self.launch.block.bytes().len()),
            stack_bytes: self.launch.kernel.summary()?.stack_bytes as usize,
            enter: self.enter,
        })
    }

    /// Runs every tile, on the variant selected for the launch if there is one, and returns the
    /// nanoseconds of CPU time for each work-item.
    ///
    /// # Safety
    /// The memory of the arguments is alive, and the kernel keeps within it.
    pub unsafe fn all(
        &self,
        selected: Option<(&Variant, &Contest)>,
        is_tiny: bool,
        threads: u64,
    ) -> Result<f32, LaunchError> {
        let (launch, tiles) = (self.launch, self.tiles());
        let tiers = &launch.kernel.tiers;
        let span = trace::span(Category::Launch, || launch.kernel.signature().name.to_string());
        let grain = match self.expected {
            _ if is_tiny => tiles,
            Some(nanoseconds) => (tiles as f32 * GRAIN_NANOSECONDS / nanoseconds) as u64,
            None => 1,
        };
        let (mut variant, mut first, mut spent) = (selected, 0, Duration::ZERO);
        // SAFETY: the caller answers for the arguments.
        unsafe {
            if variant.is_none() && grain >= tiles {
                spent = self.rest(launch.kernel.baseline()?, 0, grain)?;
                tiers.experience.saw_baseline((spent, tiles * self.tile_items()));
                tiers.pay_rent(launch, spent, Duration::ZERO);
            } else if variant.is_none() {
                (first, spent) = self.until_optimised(threads)?;
                variant = tiers.select(launch).filter(|_| first < tiles);
            }
            if let Some((variant, contest)) = variant {
                spent = if is_tiny || contest.is_over() {
                    self.rest(contest.leader(), first, grain)?
                } else {
                    self.rest_in_contest(variant, contest, first, grain)?
                };
                tiers.refine(launch, variant, spent);
            } else {
                first = 0;
            }
        }
        span.with(|details| {
            details.tier = Some(variant.map_or("cranelift", |_| "llvm").into());
            details.width = Some(variant.map_or(1, |(_, contest)| contest.leader().layout.width));
            details.global_size = Some(self.abi.global_size);
            details.local_size = Some(self.abi.local_size);
        });
        let timed_items = self.items() as f32 * ((tiles - first) as f32 / tiles as f32);
        Ok(spent.as_nanos() as u64 as f32 / timed_items)
    }

    /// Runs the tiles from `first` on with one code, and returns the CPU time.
    unsafe fn rest(&self, code: &Code, first: u64, grain: u64) -> Result<Duration, LaunchError> {
        let call = self.call([code], self.tiles() - first, grain)?;
        // SAFETY: the arenas are those of `call.work`.
        self.share_out(&call, first, |arenas, tiles| unsafe { call.timed(code, arenas, tiles) })
    }

    /// As [`Self::rest`], but while a rival is being tried, it and the leader take turns.
    unsafe fn rest_in_contest(
        &self,
        variant: &Variant,
        contest: &Contest,
        first: u64,
        grain: u64,
    ) -> Result<Duration, LaunchError> {
        let (kernel, first_leader) = (self.launch.kernel, contest.leader());
        let call = self.call(contest.codes(), self.tiles() - first, grain)?;
        let tile_items = self.tile_items();
        let turn_tiles = self.expected.map_or(1, |nanoseconds| {
            (self.tiles() as f32 * TURN_NANOSECONDS / nanoseconds).ceil() as u64
        });
        self.share_out(&call, first, |arenas, mut tiles| {
            let (mut total, items) = (Duration::ZERO, (tiles.end - tiles.start) * tile_items);
            while !tiles.is_empty() {
                let turn = contest.turn().filter(|turn| call.has_room_for(turn.code));
                let leader = Some(contest.leader()).filter(|code| call.has_room_for(code));
                let (code, count) = match &turn {
                    Some(turn) => (turn.code, turn_tiles.clamp(1, tiles.end - tiles.start)),
                    None => (leader.unwrap_or(first_leader), tiles.end - tiles.start),
                };
                // SAFETY: the arenas are those of `call.work`, and have room for the code.
                let spent = unsafe { call.timed(code, arenas, tiles.start..tiles.start + count) };
                (tiles.start, total) = (tiles.start + count, total + spent);
                let each = spent.as_nanos() as f32 / (count * tile_items) as f32;
                if let Some((packing, share)) =
                    turn.and_then(|turn| contest.record(&turn, each, &kernel.tiers.experience))
                {
                    let (name, width) = (&kernel.signature().name, contest.leader().layout.width);
                    log!("{name}: {packing:?} took {share:.2} of the time, so width {width}");
                }
            }
            kernel.tiers.challenge(kernel, variant, (total, items));
            total
        })
    }

    /// Has the threads run the tiles from `first` on, and adds up the times that they give.
    fn share_out(
        &self,
        call: &Call,
        first: u64,
        run: impl Fn(Arenas, Range<u64>) -> Duration + Sync,
    ) -> Result<Duration, LaunchError> {
        let nanoseconds = AtomicU64::new(0);
        self.threads.run(call.work, &|local, private, tiles| {
            let spent = run([local, private], first + tiles.start..first + tiles.end);
            nanoseconds.fetch_add(spent.as_nanos() as u64, Relaxed);
        })?;
        Ok(Duration::from_nanos(nanoseconds.into_inner()))
    }

    /// Runs tiles from the start on Cranelift's code, in short stretches, until none is left or
    /// LLVM's code is there. Returns their number and the CPU time.
    unsafe fn until_optimised(&self, threads: u64) -> Result<(u64, Duration), LaunchError> {
        let (launch, tiles, tile_items) = (self.launch, self.tiles(), self.tile_items());
        let tiers = &launch.kernel.tiers;
        let code = launch.kernel.baseline()?;
        let call = self.call([code], threads.min(tiles), 1)?;
        let (next, nanoseconds) = (AtomicU64::new(0), AtomicU64::new(0));
        self.threads.run(call.work, &|local, private, _| {
            let mut stretch = 1;
            while tiers.select(launch).is_none() {
                let end = |first: u64| first + ((tiles - first) / (2 * threads)).clamp(1, stretch);
                let advance = |first| (first < tiles).then(|| end(first));
                let Ok(first) = next.fetch_update(Relaxed, Relaxed, advance) else { break };
                let taken = end(first) - first;
                // SAFETY: the arenas are those of `call.work`.
                let spent = unsafe { call.timed(code, [local, private], first..first + taken) };
                nanoseconds.fetch_add(spent.as_nanos() as u64, Relaxed);
                tiers.experience.saw_baseline((spent, taken * tile_items));
                // A short stretch is mostly cold caches and page faults, and predicts nothing.
                let left = if spent < STRETCH { 0 } else { tiles - next.load(Relaxed) };
                let ahead = spent.as_nanos() as f64 * left as f64 / taken as f64;
                tiers.pay_rent(launch, spent, Duration::from_nanos(ahead as u64));
                stretch = if spent < STRETCH { taken * 2 } else { taken.div_ceil(2) };
            }
        })?;
        Ok((next.into_inner(), Duration::from_nanos(nanoseconds.into_inner())))
    }
}
