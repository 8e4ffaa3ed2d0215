//! One launch of one kernel: checked when it is made, and run later.

use std::hash::{Hash, Hasher};
use std::sync::Arc;
use std::time::Instant;

use ferrocl_ir::abi;
use ferrocl_monitor::{ArgumentMemory, Enter, Failure, MonitoredLaunch, Prepared, Report};

use super::arguments::Arguments;
use super::error::LaunchError;
use super::facts::{Facts, Observed};
use super::geometry::{Geometry, Range};
use super::host::Host;
use super::kernel::Kernel;
use super::layout::{Binding, Block, Reach};
use super::run::Run;
use super::tables::Tally;
use super::tiers::{Forecast, GUESSED_TRIPS, one_pass};
use crate::Stopwatch;
use crate::pool::Pool;

/// A launch that is shorter than this is over before another thread could join it.
const TINY_NANOSECONDS: f32 = 12_000.0;

pub struct Dispatch {
    pub(super) kernel: Arc<Kernel>,
    block: Block,
    /// The arguments' memory, if the kernel is instrumented.
    bindings: Option<Box<[Binding]>>,
    range: Range,
    geometry: Geometry,
    facts: Facts,
    tallies: Box<[Tally]>,
    local_bytes: u64,
    /// What `get_default_queue` gives the kernel.
    pub default_queue: usize,
    conditions: u64,
    forecast: Forecast,
}

impl Dispatch {
    /// Checks a launch for a device with this many threads, copies its arguments, and compiles
    /// the kernel if it has no code yet.
    pub fn new(
        arguments: &mut Arguments,
        range: &Range,
        threads: usize,
        is_timed: bool,
    ) -> Result<Self, LaunchError> {
        let geometry = arguments.geometry(range, threads)?;
        arguments.check_resources()?;
        if let Some(probed) = arguments.kernel.for_debugger() {
            let range = Range { local: Some(geometry.local), ..*range };
            match Self::new(&mut arguments.for_kernel(probed), &range, threads, is_timed) {
                Ok(launch) => return Ok(launch),
                Err(error) => probed.cannot_be_debugged(&error),
            }
        }
        let local_bytes = arguments.place_locals()?;
        let facts = arguments.facts(range, &geometry)?;
        let kernel = &arguments.kernel;
        let summary = kernel.summary()?;
        let traits = &summary.traits;
        let mut hasher = rustc_hash::FxHasher::default();
        if traits.has_loops {
            (range.offset, range.global, geometry.local).hash(&mut hasher);
            for &integer in &kernel.layout.integers {
                hasher.write_u64(arguments.block.word(integer));
            }
        }
        let conditions = hasher.finish();
        let expected = kernel.cost.expect(conditions, geometry.items);
        let one_pass = one_pass(traits, geometry.items);
        let expected = if traits.has_loops {
            // The last launch says nothing about a loop that memory steers, which may even be
            // waiting for the host.
            expected.filter(|_| !traits.has_data_loops && !traits.may_wait)
        } else {
            expected.or(Some(one_pass))
        };
        // A loop often goes round as many times as an argument says.
        let with_loops = || {
            let integers = kernel.layout.integers.iter().map(|&it| arguments.block.word(it));
            one_pass * integers.max().unwrap_or(0).clamp(GUESSED_TRIPS.0, GUESSED_TRIPS.1) as f32
        };
        let forecast = Forecast {
            one_pass,
            timed: is_timed.then(|| expected.unwrap_or_else(with_loops)),
            is_tiny: expected.is_some_and(|nanoseconds| nanoseconds <= TINY_NANOSECONDS),
            cores: threads,
        };
        // Which code suits an instrumented kernel is only known when it runs.
        if geometry.items != 0 && summary.plan.is_none() {
            let launch = Observed { layout: &kernel.layout, facts, block: &arguments.block };
            kernel.tiers.prepare(launch, &forecast)?;
        }
        Ok(Self {
            kernel: Arc::clone(kernel),
            block: arguments.block.clone(),
            bindings: summary.plan.as_ref().map(|_| arguments.bindings[..].into()),
            range: *range,
            geometry,
            facts,
            tallies: facts.tallies(traits, &arguments.bindings),
            local_bytes,
            default_queue: 0,
            conditions,
            forecast,
        })
    }

    pub fn name(&self) -> &str {
        &self.kernel.signature().name
    }

    /// Whether running the launch may give reports.
    pub fn is_monitored(&self) -> bool {
        self.bindings.is_some()
    }

    /// Whether running the launch costs less than handing it to another thread, and calls nobody.
    pub fn is_tiny(&self) -> bool {
        self.forecast.is_tiny
            && !self.is_monitored()
            && self.kernel.constructors.is_none()
            && self.kernel.blocks.as_ref().is_none_or(|blocks| blocks.is_empty())
    }

    /// Runs every work-item.
    ///
    /// # Safety
    /// The memory of the arguments is alive, and the kernel keeps within it.
    pub(super) unsafe fn run(
        &self,
        pool: &Pool,
        host: &Host,
        report: &Report,
        stopwatch: &Stopwatch,
    ) -> Result<(), LaunchError> {
        if self.geometry.items == 0 {
            return Ok(());
        }
        // SAFETY: the caller answers for the arguments.
        let spent = unsafe {
            match &self.bindings {
                None => self.run_tiles(&self.block, self.local_bytes, None, pool, host, stopwatch),
                Some(bindings) => self.run_monitored(bindings, pool, host, report, stopwatch),
            }
        };
        self.kernel.cost.record(self.conditions, spent?, self.kernel.traits()?.has_loops);
        Ok(())
    }

    /// As [`Self::run_tiles`], for a kernel that has checks, a time limit or coverage compiled in.
    unsafe fn run_monitored(
        &self,
        bindings: &[Binding],
        pool: &Pool,
        host: &Host,
        report: &Report,
        stopwatch: &Stopwatch,
    ) -> Result<f32, LaunchError> {
        let kernel = &self.kernel;
        let launch = MonitoredLaunch {
            plan: kernel.summary()?.plan.as_ref().expect("the kernel is instrumented"),
            signature: kernel.signature(),
            module: kernel.compiled.unit().module(),
            sources: &kernel.sources,
            reporter: &kernel.reporter,
            abi: &self.abi(self.geometry, &self.block, host),
            sub_group_size: kernel.traits()?.sub_group_size,
            local_bytes: self.local_bytes,
            argument: &|position, size| self.block.word(kernel.layout.field(position, size)),
            memory: &|position| match &bindings[position] {
                Binding::Local(size) => ArgumentMemory::Local(*size),
                Binding::Memory(reach @ (Reach::Object(all) | Reach::ReadOnly(all))) => {
                    let is_read_only = matches!(reach, Reach::ReadOnly(_));
                    ArgumentMemory::Buffer { addresses: all.clone(), is_read_only }
                }
                _ => ArgumentMemory::Other,
            },
            variable: &|name| kernel.variables.address(name),
            report,
            tracing: host.tracing.as_ref(),
        };
        let run = |Prepared { hidden, local_bytes, enter }: Prepared| {
            let mut block = self.block.clone();
            hidden.iter().for_each(|&(at, word)| block.set_word(kernel.layout.field(at, 8), word));
            // SAFETY: the caller answers for the arguments.
            unsafe { self.run_tiles(&block, local_bytes, Some(enter), pool, host, stopwatch) }
        };
        // SAFETY: `Run` passes nothing but the call of the entry through `enter`.
        unsafe { ferrocl_monitor::follow(&launch, run) }.map_err(|failure| match failure {
            Failure::OutOfMemory => LaunchError::OutOfMemory,
            Failure::Fault => LaunchError::Fault,
        })?
    }

    fn abi(&self, geometry: Geometry, block: &Block, host: &Host) -> abi::Launch {
        abi::Launch {
            work_dim: self.range.dimensions.into(),
            global_offset: self.range.offset,
            global_size: self.range.global,
            local_size: geometry.local,
            num_groups: geometry.groups,
            tile_size: geometry.tile,
            num_tiles: geometry.tiles,
            arguments: block.bytes().as_ptr(),
            host: std::ptr::from_ref(host).cast_mut().cast(),
        }
    }

    /// Returns the nanoseconds of CPU time for each work-item.
    ///
    /// # Safety
    /// As for [`Self::run`].
    unsafe fn run_tiles(
        &self,
        block: &Block,
        local_bytes: u64,
        enter: Option<&Enter>,
        pool: &Pool,
        host: &Host,
        stopwatch: &Stopwatch,
    ) -> Result<f32, LaunchError> {
        let (kernel, mut geometry) = (&self.kernel, self.geometry);
        let launch = Observed { layout: &kernel.layout, facts: self.facts, block };
        if self.is_monitored() {
            let start = Instant::now();
            // The time of a kernel with checks says nothing about the kernel without them.
            kernel.tiers.prepare(launch, &Forecast { timed: None, ..self.forecast })?;
            stopwatch.leave_out(start.elapsed());
        }
        let selected = kernel.tiers.select(launch);
        if let Some((_, contest)) = selected.filter(|_| self.range.dimensions > 1) {
            let axes = contest.leader().layout.axes;
            geometry =
                geometry.along(axes, self.range.global, kernel.traits()?, pool.cores().threads);
        }
        let may_wait = kernel.traits()?.may_wait;
        let shake =
            |seed| kernel.shaker.next_launch(seed, geometry.tiles.iter().product(), may_wait);
        let run = Run {
            shaken: kernel.compiled.compiler().config().shake.map(shake),
            tiers: &kernel.tiers,
            launch,
            abi: self.abi(geometry, block, host),
            summary: kernel.summary()?,
            tallies: &self.tallies,
            local_bytes,
            // A launch that waited in its queue knows what those before it cost.
            expected: kernel.cost.expect(self.conditions, geometry.items),
            is_tiny: self.forecast.is_tiny,
            stopwatch,
            pool,
            enter,
        };
        // SAFETY: the caller answers for the arguments.
        let spent = unsafe { run.all(selected) };
        host.state.finish(self.name());
        host.state.failed_assertion().map_or(spent, |text| Err(LaunchError::Assertion(text.into())))
    }
}
