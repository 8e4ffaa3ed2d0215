//! When a kernel gets LLVM's code, and which of its variants runs a launch.
//!
//! The rule is that of renting skis: time spent on slower code is counted, and faster code is
//! ordered once that time is a share of what making it costs. So a program of tiny kernels orders
//! nothing, and no program loses more than a constant factor to a perfect choice.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use ferrocl_system::process::PerProcess;
use ferrocl_system::settings::{self, TierChoice};
use ferrocl_system::sync::{Condvar, Mutex, MutexGuard};
use ferrocl_system::{log, process};
use ferrocl_vectoriser::Specialisation;

use crate::launch::code::Code;
use crate::launch::contest::{Contest, Experience};
use crate::launch::facts::{Assumptions, Constant, Observed};
use crate::launch::{Kernel, LaunchError};

/// The most variants of one kernel. The last assumes nothing.
const MAX_VARIANTS: usize = 10;

/// Past this many, a new variant assumes only what all before it do.
const EXACT_VARIANTS: usize = 6;

/// Past this many, none is made just to be faster than one that already suits.
const REFINED_VARIANTS: usize = 5;

/// The most variants that are made at once with no launch waiting for them.
const MAX_BACKGROUND_JOBS: u32 = 2;

/// A shorter launch never waits for code: it would be the one slow launch among thousands.
const SHORTEST_WAITING_LAUNCH: Duration = Duration::from_micros(200);

/// No launch waits for dearer code: LLVM's time over a huge kernel is too hard to foresee.
const HIGHEST_AWAITED_PRICE: Duration = Duration::from_secs(4);

/// Launches on LLVM's code that are shorter than this gain nothing from a better variant.
const SHORTEST_REFINED_LAUNCH: Duration = Duration::from_micros(10);

fn background_jobs() -> &'static AtomicU32 {
    static COUNT: PerProcess<AtomicU32> = PerProcess::new();
    COUNT.get_or_init(AtomicU32::default)
}

pub struct Variant {
    assumed: Assumptions,
    strength: u32,
    /// A child of `fork` lacks the thread that was making the code, and orders it again.
    order: PerProcess<Order>,
    code: OnceLock<Result<Contest, LaunchError>>,
}

struct Order {
    time: Instant,
    /// Held while the code is being made.
    making: Mutex<()>,
}

impl Variant {
    fn order(&self) -> &Order {
        self.order.get_or_init(|| Order { time: Instant::now(), making: Mutex::default() })
    }
}

/// How long launches on LLVM's code have run with things that a variant could assume.
#[derive(Default)]
struct History {
    /// Time on variants that assume less than their launches showed.
    loose: Duration,
    /// Each integer argument's last value, and the time and launches since it changed.
    steady: Vec<(Constant, Duration, u32)>,
}

#[derive(Default)]
pub struct Tiers {
    /// Filled from the start under the lock of `history`, and read without it.
    variants: [OnceLock<Box<Variant>>; MAX_VARIANTS],
    history: Mutex<History>,
    finished: Condvar,
    /// Nanoseconds on Cranelift's code since a variant was last ordered.
    rent: AtomicU64,
    has_asked_cache: AtomicBool,
    pub experience: Experience,
}

/// A rough guess at how long LLVM takes over a kernel.
fn price(kernel: &Kernel) -> Duration {
    let instructions = kernel.traits().map_or(0, |traits| traits.instructions);
    Duration::from_micros(instructions.saturating_mul(200).saturating_add(20_000))
}

fn compile(kernel: &Kernel, assumed: &Assumptions) -> Result<Code, LaunchError> {
    kernel
        .variant(&assumed.specialisation())
        .inspect_err(|error| log!("{}: no code from LLVM: {error}", kernel.signature().name))
}

/// A pinned packing has no rivals. A first rival that an earlier process left in the cache is tried
/// at once.
fn open_contest(kernel: &Kernel, assumed: &Assumptions, mut code: Code) -> Contest {
    if settings::get().packing.is_some() {
        code.layout.rivals.clear();
    }
    let contest = Contest::new(code);
    if let Some(packing) = contest.first_rival()
        && let facts = (Specialisation { packing, ..assumed.specialisation() })
        && let Some(rival) = kernel.cached_variant(&facts)
    {
        contest.enter(0, Some(rival));
    }
    contest
}

impl Tiers {
    fn variants(&self) -> impl Iterator<Item = &Variant> {
        self.variants.iter().map_while(|slot| slot.get().map(Box::as_ref))
    }

    fn lock(&self) -> MutexGuard<'_, History> {
        self.history.lock()
    }

    /// The best variant that has code and suits the launch.
    pub fn select(&self, launch: Observed) -> Option<(&Variant, &Contest)> {
        let ready = self.variants().filter_map(|it| Some((it, it.code.get()?.as_ref().ok()?)));
        ready.filter(|(it, _)| launch.satisfies(&it.assumed)).max_by_key(|(it, _)| it.strength)
    }

    /// Makes sure that some code suits the launch.
    pub fn prepare(&self, launch: Observed) -> Result<(), LaunchError> {
        if self.select(launch).is_some() {
            return Ok(());
        }
        let kernel = launch.kernel;
        match settings::get().tier {
            TierChoice::Llvm => return self.make_now(launch),
            TierChoice::Auto if !self.has_asked_cache.load(Relaxed) => {
                self.has_asked_cache.store(true, Relaxed);
                let assumed = launch.assumptions();
                if let Some(code) = kernel.cached_variant(&assumed.specialisation())
                    && let Some(variant) = self.add(&self.lock(), assumed)
                    && variant.code.set(Ok(open_contest(kernel, &variant.assumed, code))).is_ok()
                {
                    return Ok(());
                }
            }
            TierChoice::Auto | TierChoice::Cranelift => {}
        }
        match kernel.baseline() {
            // Cranelift has limits that LLVM does not share.
            Err(error) if settings::get().tier == TierChoice::Auto => {
                log!("{}: no code from Cranelift: {error}", kernel.signature().name);
                self.make_now(launch)
            }
            outcome => outcome.map(drop),
        }
    }

    fn make_now(&self, launch: Observed) -> Result<(), LaunchError> {
        let variant = self.find_or_add(launch).0;
        self.make(launch.kernel, variant).as_ref().map(drop).map_err(Clone::clone)
    }

    /// Takes the next free slot, unless the generic variant's is the only one left.
    fn add(&self, _lock: &MutexGuard<History>, assumed: Assumptions) -> Option<&Variant> {
        let slot = self.variants.get(self.variants().count())?;
        let is_last = std::ptr::eq(slot, &self.variants[MAX_VARIANTS - 1]);
        (!is_last || assumed == Assumptions::default()).then(|| {
            let (strength, order) = (assumed.strength(), PerProcess::new());
            let variant = Box::new(Variant { assumed, strength, order, code: OnceLock::new() });
            variant.order();
            &**slot.get_or_init(|| variant)
        })
    }

    /// A variant that suits the launch, with or without code, and whether nobody has ordered that.
    fn find_or_add(&self, launch: Observed) -> (&Variant, bool) {
        let lock = self.lock();
        if let Some(variant) = self.variants().find(|variant| launch.satisfies(&variant.assumed)) {
            let is_orphan = variant.code.get().is_none() && variant.order.get().is_none();
            variant.order();
            return (variant, is_orphan);
        }
        let mut assumed = launch.assumptions();
        if self.variants().count() >= EXACT_VARIANTS {
            self.variants().for_each(|variant| assumed.keep_common(&variant.assumed));
        }
        let variant = self.add(&lock, assumed).or_else(|| self.add(&lock, Assumptions::default()));
        (variant.expect("a generic variant would have suited, so its slot is free"), true)
    }

    fn make<'a>(&self, kernel: &Kernel, variant: &'a Variant) -> &'a Result<Contest, LaunchError> {
        let making = variant.order().making.lock();
        let code = variant.code.get().unwrap_or_else(|| {
            let made = compile(kernel, &variant.assumed);
            let made = made.map(|code| open_contest(kernel, &variant.assumed, code));
            variant.code.get_or_init(|| made)
        });
        drop(making);
        // Taking the lock orders this after a waiter's look at the code.
        drop(self.lock());
        self.finished.notify_all();
        code
    }

    /// Does some work for a variant on a thread of its own.
    fn in_background(
        &self,
        kernel: &Arc<Kernel>,
        variant: &Variant,
        work: impl FnOnce(&Kernel, &Variant) + Send + 'static,
    ) -> std::io::Result<()> {
        let index = self.variants().take_while(|other| !std::ptr::eq(*other, variant)).count();
        let kernel = Arc::clone(kernel);
        let job = move || {
            if let Some(variant) = kernel.tiers.variants[index].get() {
                work(&kernel, variant);
            }
            background_jobs().fetch_sub(1, Relaxed);
        };
        background_jobs().fetch_add(1, Relaxed);
        let spawned = process::spawn("ferrocl-tiers", job).map(drop);
        spawned.inspect_err(|_| _ = background_jobs().fetch_sub(1, Relaxed))
    }

    fn order(&self, kernel: &Arc<Kernel>, variant: &Variant) {
        let make = |kernel: &Kernel, variant: &Variant| _ = kernel.tiers.make(kernel, variant);
        if let Err(error) = self.in_background(kernel, variant, make) {
            let _ = variant.code.set(Err(ferrocl_ir::CompileError::system(error).into()));
        }
    }

    /// Counts the time that some work-items took on a variant, and orders its next rival when that is due.
    pub fn challenge(&self, kernel: &Arc<Kernel>, variant: &Variant, work: (Duration, u64)) {
        let Some(Ok(contest)) = variant.code.get() else { return };
        if background_jobs().load(Relaxed) > 0 {
            return;
        }
        let Some((round, packing)) = contest.pay_rent(work, price(kernel), &self.experience) else {
            return;
        };
        let make = move |kernel: &Kernel, variant: &Variant| {
            if let Some(Ok(contest)) = variant.code.get() {
                let assumed = Assumptions { packing, ..variant.assumed.clone() };
                contest.enter(round, compile(kernel, &assumed).ok());
            }
        };
        if self.in_background(kernel, variant, make).is_err() {
            contest.enter(round, None);
        }
    }

    /// Counts time that a launch `spent` on Cranelift's code, with about `ahead` still to go.
    /// This orders LLVM's code when that is due, and waits for it if the launch is large.
    pub fn pay_rent(&self, launch: Observed, spent: Duration, ahead: Duration) {
        if settings::get().tier != TierChoice::Auto {
            return;
        }
        let price = price(launch.kernel);
        let earlier = Duration::from_nanos(self.rent.fetch_add(spent.as_nanos() as u64, Relaxed));
        let rent = ahead.saturating_add(earlier + spent);
        let waits =
            ahead >= SHORTEST_WAITING_LAUNCH && rent >= price / 4 && price <= HIGHEST_AWAITED_PRICE;
        if !waits && (rent < price / 10 || background_jobs().load(Relaxed) >= MAX_BACKGROUND_JOBS) {
            return;
        }
        let (variant, is_new) = self.find_or_add(launch);
        if is_new {
            self.rent.store(0, Relaxed);
            self.order(launch.kernel, variant);
        }
        if waits {
            // The price is a guess, and the helper may be stuck.
            let patience = (price * 16).saturating_sub(variant.order().time.elapsed());
            let is_pending = |_: &mut History| variant.code.get().is_none();
            self.finished.wait_while_for(&mut self.lock(), is_pending, patience);
        }
    }

    /// Counts time that a launch spent on a variant, and orders a better one when that is due.
    pub fn refine(&self, launch: Observed, used: &Variant, spent: Duration) {
        if spent < SHORTEST_REFINED_LAUNCH {
            return;
        }
        let count = self.variants().count();
        if count >= REFINED_VARIANTS {
            return;
        }
        let (kernel, mut history) = (launch.kernel, self.lock());
        if used.assumed.facts != launch.facts {
            history.loose += spent;
        }
        for (index, &integer) in kernel.layout.integers.iter().enumerate() {
            let now = launch.constant(integer);
            match history.steady.get_mut(index) {
                Some((last, time, launches)) if *last == now => {
                    (*time, *launches) = (*time + spent, launches.saturating_add(1));
                }
                Some(entry) => *entry = (now, spent, 1),
                None => history.steady.push((now, spent, 1)),
            }
        }
        // Each further variant has to be earned twice over.
        let due = price(kernel) * (1 << count);
        let steady = history.steady.iter().filter(|it| it.1 >= due && it.2 > 2).map(|it| it.0);
        let gains_constants = steady.clone().any(|it| !used.assumed.constants.contains(&it));
        let is_busy =
            || self.variants().any(|it| it.code.get().is_none() && it.order.get().is_some());
        if (!gains_constants && history.loose < due / 8) || is_busy() {
            return;
        }
        let mut assumed = launch.assumptions();
        assumed.constants.extend(steady);
        let contest = used.code.get().and_then(|code| code.as_ref().ok());
        assumed.packing = contest.and_then(Contest::winner).unwrap_or(used.assumed.packing);
        history.loose = Duration::ZERO;
        if self.variants().all(|variant| variant.assumed != assumed)
            && let Some(variant) = self.add(&history, assumed)
        {
            self.order(kernel, variant);
        }
    }
}
