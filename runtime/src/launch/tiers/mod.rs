//! When a kernel gets LLVM's code, and which of its variants runs a launch.
//!
//! Ordering code follows the rule for renting skis: time spent on slower code is counted, and
//! faster code is ordered once that time is a share of what making it costs. So a program of tiny
//! kernels orders nothing. A launch *waits* for that code only if it has more wall time ahead of it
//! than the compilation has.

mod advance;
mod background;
mod contest;
mod history;
mod maker;
mod outlook;
mod prospects;
mod stability;
mod variants;
mod verdict;

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use contest::{Contest, Experience};
pub use contest::{Referee, Work};
use ferrocl_ir::{CompileError, FailureKind};
use ferrocl_system::fork::PerProcess;
use ferrocl_system::settings::{self, TierChoice};
use ferrocl_system::sync::Mutex;
use ferrocl_system::{log, report};
use ferrocl_vectoriser::{Packing, Specialisation};
use history::{History, KnownVariant};
use maker::Maker;
use outlook::{Decision, PATIENCE, is_worth_ordering};
pub use outlook::{Forecast, GUESSED_TRIPS, Outlook, one_pass};
use stability::Stability;
pub use variants::Selected;
use variants::{Outcome, Variant, Variants};

use super::code::Code;
use super::error::LaunchError;
use super::facts::{Assumptions, Observed};
use super::variables::Variables;
use crate::pool::Pool;

/// Past this many variants, none is made just to be faster than one that already suits.
const REFINED_VARIANTS: usize = 5;

/// Launches on LLVM's code that are shorter than this gain nothing from a better variant.
const SHORTEST_REFINED_LAUNCH: Duration = Duration::from_micros(10);

/// A launch that needs LLVM's code waits for this long and for a multiple of the price, so that only
/// a compilation that has gone astray leaves it on Cranelift's code.
const FULL_WAIT: (Duration, u32) = (Duration::from_secs(5), 8);

fn is_cancelled(error: &LaunchError) -> bool {
    matches!(error, LaunchError::Compiler(it) if it.kind == FailureKind::Cancelled)
}

pub struct Tiers {
    pub maker: Maker,
    variants: Variants,
    history: OnceLock<History>,
    stability: PerProcess<Mutex<Stability>>,
    /// Nanoseconds of CPU time on Cranelift's code since a variant was last ordered.
    baseline_time: AtomicU64,
    /// Nanoseconds of wall time in launches that ended with LLVM still at work.
    time_without_code: AtomicU64,
    /// The most nanoseconds that LLVM has taken over a variant in this process.
    compile_time: AtomicU64,
    has_launched: AtomicBool,
    /// Whether a variant was made before there was any launch.
    is_guessed: AtomicBool,
    /// The nanoseconds of an [advance](advance) that it has yet to repay.
    debt: AtomicU64,
    experience: Experience,
    /// Under `FERROCL_VERIFY`, the first failure of the LLVM tier.
    failure: OnceLock<LaunchError>,
}

impl Tiers {
    pub fn new(kernel: Arc<ferrocl_compiler::Kernel>, variables: Arc<Variables>) -> Arc<Self> {
        let (variants, history, stability, experience, failure) = Default::default();
        Arc::new(Self {
            maker: Maker::new(kernel, variables),
            variants,
            history,
            stability,
            baseline_time: 0.into(),
            time_without_code: 0.into(),
            compile_time: 0.into(),
            has_launched: false.into(),
            is_guessed: false.into(),
            debt: 0.into(),
            experience,
            failure,
        })
    }

    /// A rough guess at how long LLVM takes over the kernel.
    fn price(&self) -> Duration {
        let instructions = self.maker.kernel.summary().map_or(0, |it| it.traits.instructions);
        Duration::from_micros(instructions.saturating_mul(200).saturating_add(20_000))
    }

    /// The same for a further variant or a rival, which is no less than a variant has taken.
    fn price_of_more(&self) -> Duration {
        let own = Duration::from_nanos(self.compile_time.load(Relaxed));
        self.price().max(own).max(self.history().earlier.compile_time)
    }

    fn full_wait(&self) -> Duration {
        FULL_WAIT.0 + self.price() * FULL_WAIT.1
    }

    fn history(&self) -> &History {
        self.history.get_or_init(|| {
            let history = History::load(&self.maker.kernel);
            self.experience.add_losers(history.earlier.losers);
            history
        })
    }

    /// The best variant that has code and suits the launch.
    pub fn select(&self, launch: Observed) -> Option<Selected<'_>> {
        self.variants.select(launch)
    }

    /// Fails if the compiler is being verified and the LLVM tier has failed on this kernel.
    pub fn verified(&self) -> Result<(), LaunchError> {
        self.failure.get().cloned().map_or(Ok(()), Err)
    }

    /// Makes sure that some code suits the launch.
    pub fn prepare(
        self: &Arc<Self>,
        launch: Observed,
        forecast: &Forecast,
    ) -> Result<(), LaunchError> {
        let choice = self.maker.tier();
        if choice == TierChoice::Auto {
            self.anticipate(launch, forecast);
        }
        self.verified()?;
        if self.select(launch).is_some() {
            return Ok(());
        }
        match choice {
            TierChoice::Cranelift => return self.maker.baseline().map(drop),
            TierChoice::Auto if self.maker.has_baseline()? => return Ok(()),
            TierChoice::Auto | TierChoice::Llvm => {}
        }
        self.make(self.variants.find_or_add(launch).0).as_ref().map(drop).map_err(Clone::clone)
    }

    /// Gets LLVM's code for a launch that has not started, if earlier processes have left it or if
    /// the launch is known to need it.
    fn anticipate(self: &Arc<Self>, launch: Observed, forecast: &Forecast) {
        // A pinned packing is not what the history's variants were made with.
        if let Some(known) =
            self.history().take_variant(launch).filter(|_| settings::get().packing.is_none())
        {
            self.load_cached(&known.assumed, known.winner);
        }
        if !self.has_launched.load(Relaxed) && !self.has_launched.swap(true, Relaxed) {
            self.anticipate_first(launch, forecast);
        }
        // An auto-tuner keeps what it has chosen by its first timings.
        if forecast.is_measured() && self.select(launch).is_none() {
            self.wait_for(self.order_for(launch), self.full_wait(), forecast.cores);
        }
        // Short launches add up. A process that has lasted so long is likely to outlast the wait.
        let wasted = Duration::from_nanos(self.time_without_code.load(Relaxed));
        if !wasted.is_zero()
            && wasted * PATIENCE >= self.price()
            && let Some(variant) = self.variants.ordered_for(launch).filter(|it| it.is_pending())
            && self.select(launch).is_none()
        {
            self.wait_for(variant, self.full_wait(), forecast.cores);
        }
    }

    fn anticipate_first(self: &Arc<Self>, launch: Observed, forecast: &Forecast) {
        if self.select(launch).is_none() {
            self.load_cached(&launch.assumptions(), None);
        }
        self.note_first_launch(launch, forecast.is_tiny);
        if self.select(launch).is_some() {
            return;
        }
        // This is the time of earlier processes that cut the compilation short.
        let wasted = self.history().earlier.time_without_code;
        let is_long = is_worth_ordering(forecast.one_pass, self.price())
            && background::running() < forecast.cores;
        if is_long || !wasted.is_zero() {
            let variant = self.order_for(launch);
            if wasted * PATIENCE >= self.price() {
                // A wait that is given up is lost, and the next process would start again.
                self.wait_for(variant, self.full_wait().max(wasted * PATIENCE), forecast.cores);
            }
        }
    }

    fn load_cached(&self, assumed: &Assumptions, winner: Option<Packing>) {
        if let Some(code) = self.maker.cached_variant(&assumed.specialisation())
            && let Some(variant) = self.variants.add(assumed.clone())
        {
            let code = code.inspect_err(|error| self.note_failure(error));
            variant.get_or_make(|| code.map(|code| self.open_contest(assumed, code, winner)));
        }
    }

    /// A pinned packing has no rivals. An earlier winner leads from the start, and otherwise a
    /// first rival that is in the cache need not be earned again.
    fn open_contest(
        &self,
        assumed: &Assumptions,
        mut code: Code,
        winner: Option<Packing>,
    ) -> Contest {
        if settings::get().packing.is_some() {
            code.layout.rivals.clear();
        }
        let contest = Contest::new(code);
        let untried = contest.first_rival().filter(|&it| !self.experience.has_lost(it));
        if let Some(packing) = winner.or(untried)
            && let facts = (Specialisation { packing, ..assumed.specialisation() })
            && let Some(Ok(rival)) = self.maker.cached_variant(&facts)
        {
            contest.enter(packing, Some(rival));
            if winner.is_some() {
                contest.promote(packing);
            }
        }
        contest
    }

    fn note_failure(&self, error: &LaunchError) {
        let name = ferrocl_system::symbols::shown(self.maker.name());
        if is_cancelled(error) {
            return log!("{name}: {error}");
        }
        log!("{name}: no code from LLVM, so the kernel runs on slower code: {error}");
        let is_first =
            self.maker.kernel.compiler().config().verify && self.failure.set(error.clone()).is_ok();
        // No launch may follow that could fail.
        if is_first
            && settings::get().tier == TierChoice::Auto
            && matches!(error, LaunchError::Compiler(it) if it.kind.is_lasting())
        {
            report::deliver(&format!("compiler: LLVM gave no code for kernel '{name}': {error}"));
        }
    }

    fn compile(&self, assumed: &Assumptions) -> Result<Code, LaunchError> {
        self.maker.variant(&assumed.specialisation()).inspect_err(|error| self.note_failure(error))
    }

    fn make<'a>(&self, variant: &'a Variant) -> &'a Outcome {
        variant.get_or_make(|| {
            let (assumed, start) = (&variant.assumed, Instant::now());
            let code = self.compile(assumed);
            // The process may have been stopped meanwhile.
            let took = start.elapsed().min(self.full_wait());
            self.compile_time.fetch_max(took.as_nanos() as u64, Relaxed);
            if settings::get().tier == TierChoice::Auto && !code.as_ref().is_err_and(is_cancelled) {
                self.history().update(&self.maker.kernel, |record| {
                    record.time_without_code = Duration::ZERO;
                    record.compile_time = record.compile_time.max(took);
                    if code.is_ok() && settings::get().packing.is_none() {
                        record.add(KnownVariant { assumed: assumed.clone(), winner: None });
                    }
                });
            }
            code.map(|code| self.open_contest(assumed, code, None))
        })
    }

    fn make_in_background(self: &Arc<Self>, variant: &Arc<Variant>) {
        let (this, ordered) = (Arc::clone(self), Arc::clone(variant));
        if let Err(error) = background::start(move || _ = this.make(&ordered)) {
            log!("{}: no thread to wait for LLVM: {error}", self.maker.name());
            variant.get_or_make(|| Err(CompileError::system(error).into()));
        }
    }

    /// A variant that suits the launch, whose code is ordered unless it has been.
    fn order_for(self: &Arc<Self>, launch: Observed) -> &Arc<Variant> {
        let (variant, is_new) = self.variants.find_or_add(launch);
        if is_new {
            self.baseline_time.store(0, Relaxed);
            self.make_in_background(variant);
        }
        variant
    }

    /// Orders LLVM's code when that is due, and waits for it if that is quicker than going on.
    ///
    /// Only the thread that runs the command passes its pool. The others write nothing here unless
    /// they are going to wait. Returns the time waited.
    pub fn consider_optimising(
        self: &Arc<Self>,
        launch: Observed,
        outlook: Outlook,
        pool: Option<&Pool>,
    ) -> Duration {
        if self.maker.tier() != TierChoice::Auto {
            return Duration::ZERO;
        }
        if pool.is_some() {
            self.experience.saw_baseline(outlook.last);
        }
        let ordered = self.variants.ordered_for(launch);
        if ordered.is_some_and(|variant| !variant.is_pending()) {
            return Duration::ZERO;
        }
        let earlier = Duration::from_nanos(self.baseline_time.load(Relaxed));
        match outlook.decide(earlier, self.price(), ordered.map_or(Duration::ZERO, |it| it.age())) {
            Decision::OrderAndWait => {
                let variant = ordered.unwrap_or_else(|| self.order_for(launch));
                let (start, patience) = (Instant::now(), outlook.ahead.saturating_mul(PATIENCE));
                match pool {
                    Some(pool) => self.wait_for(variant, patience, pool.cores().threads),
                    None => variant.wait_until_age(patience),
                }
                return start.elapsed();
            }
            Decision::Order
                if ordered.is_none() && pool.is_some_and(|it| background::has_room(2, it)) =>
            {
                self.order_for(launch);
            }
            Decision::Order | Decision::GoOn => {}
        }
        Duration::ZERO
    }

    /// Counts a whole launch on Cranelift's code, which began at `start`.
    pub fn record_baseline_time(
        self: &Arc<Self>,
        launch: Observed,
        work: Work,
        start: Instant,
        pool: &Pool,
    ) {
        self.baseline_time.fetch_add(work.time.as_nanos() as u64, Relaxed);
        let ended =
            Outlook { last: work, spent: Duration::ZERO, ahead: Duration::ZERO, threads: 0 };
        self.consider_optimising(launch, ended, Some(pool));
        let Some(variant) = self.variants.ordered_for(launch).filter(|it| it.is_pending()) else {
            return;
        };
        // The process may end at any moment, and the compilation with it.
        let (history, wall) = (self.history(), start.elapsed().as_nanos() as u64);
        let own = Duration::from_nanos(self.time_without_code.fetch_add(wall, Relaxed) + wall);
        let total = history.earlier.time_without_code + own;
        history.update(&self.maker.kernel, |record| {
            let is_news = total >= record.time_without_code.mul_f32(1.25).max(self.price() / 16);
            if is_news && variant.is_pending() {
                record.time_without_code = total;
            }
        });
    }

    /// How many threads a launch on Cranelift's code should leave to LLVM. A core does more good
    /// there, but a thread that is left out stays out, so this is for short launches.
    pub fn threads_to_spare(&self, expected_nanoseconds: Option<f32>) -> usize {
        let is_short = |expected| expected < self.price().as_nanos() as f32 / 4.0;
        usize::from(
            self.variants.iter().any(|it| it.is_pending())
                && expected_nanoseconds.is_some_and(is_short),
        )
    }

    /// Records a trial's verdict if there is one, and orders the next rival when that is due.
    pub fn follow_contest(
        self: &Arc<Self>,
        variant: &Arc<Variant>,
        referee: &mut Referee,
        pool: &Pool,
    ) {
        if let Some((packing, verdict)) = referee.take_verdict() {
            let (name, share) = (self.maker.name(), verdict.share);
            let width = variant.contest().map_or(1, |contest| contest.leader().layout.width);
            log!("{name}: {packing:?} took {share:.2} of the time, so width {width}");
            if !verdict.has_won {
                self.experience.add_losers(1 << packing as u32);
            }
            self.history().update(&self.maker.kernel, |record| match verdict.has_won {
                true => record
                    .add(KnownVariant { assumed: variant.assumed.clone(), winner: Some(packing) }),
                false => record.losers |= 1 << packing as u32,
            });
        }
        let has_room = || background::has_room(1, pool);
        let Some(packing) = referee.order_rival(self.price_of_more(), &self.experience, has_room)
        else {
            return;
        };
        let enter = move |variant: &Variant, code| {
            if let Some(contest) = variant.contest() {
                contest.enter(packing, code);
            }
        };
        let (this, ordered) = (Arc::clone(self), Arc::clone(variant));
        let make = move || {
            enter(&ordered, this.compile(&Assumptions { packing, ..ordered.assumed.clone() }).ok())
        };
        if background::start(make).is_err() {
            enter(variant, None);
        }
    }

    /// Counts time that a launch spent on a variant, and orders a better one when that is due.
    pub fn refine(self: &Arc<Self>, launch: Observed, used: &Variant, spent: Duration) {
        if spent < SHORTEST_REFINED_LAUNCH {
            return;
        }
        self.repay(spent);
        let count = self.variants.iter().count();
        if count >= REFINED_VARIANTS {
            return;
        }
        let mut stability = self.stability.get_or_init(Mutex::default).lock();
        stability.record(launch, &used.assumed, spent);
        if self.variants.iter().any(|it| it.is_pending()) {
            return;
        }
        // Each further variant has to be earned twice over.
        let due = self.price_of_more() * (1 << count);
        let Some(mut assumed) = stability.propose(launch, &used.assumed, due) else { return };
        assumed.packing = used.contest().and_then(Contest::winner).unwrap_or(used.assumed.packing);
        if let Some(variant) = self.variants.add(assumed) {
            self.make_in_background(variant);
        }
    }
}
