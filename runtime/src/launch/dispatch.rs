//! One launch of a kernel: checked when it is made, and run later.

use std::hash::Hasher;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};

use ferrocl_ir::abi;
use ferrocl_monitor::{ArgumentMemory, Enter, Failure, MonitoredLaunch, Prepared, Report};

use crate::launch::arguments::{Binding, Block};
use crate::launch::children::{self, Host};
use crate::launch::facts::{Facts, Observed};
use crate::launch::geometry::Geometry;
use crate::launch::run::Run;
use crate::launch::{Arguments, Kernel, Range, Reach, Refusal, Threads};

/// A launch that is shorter than this is over before another thread could join it.
const TINY_NANOSECONDS: f32 = 12_000.0;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LaunchError {
    #[error("{1}")]
    Refused(Refusal, Arc<str>),
    #[error("there is not enough memory")]
    OutOfMemory,
    #[error("a command that the kernel enqueued failed, or waits for ever")]
    Child,
    #[error("a check found a fault in the kernel, or its time ran out")]
    Fault,
    #[error("{0}")]
    Compiler(#[from] ferrocl_ir::CompileError),
}

/// What a kernel's last launch cost. It only steers scheduling, so a torn reading does no harm.
#[derive(Default)]
pub(crate) struct Cost {
    /// The bits of an `f32`, or 0 before the first launch.
    item_nanoseconds: AtomicU32,
    /// A hash of what the trip counts of that launch's loops are likely to depend on.
    conditions: AtomicU64,
}

impl Cost {
    /// The nanoseconds of CPU time that these items will take, if the last launch was a like one.
    fn expect(&self, conditions: u64, items: u64) -> Option<f32> {
        let bits = self.item_nanoseconds.load(Relaxed);
        (bits != 0 && self.conditions.load(Relaxed) == conditions)
            .then(|| f32::from_bits(bits) * items as f32)
    }

    fn record(&self, conditions: u64, mut item_nanoseconds: f32, has_loops: bool) {
        // Without loops the work is bounded, so a leap only means that the thread was interrupted.
        let last = f32::from_bits(self.item_nanoseconds.load(Relaxed));
        if !has_loops && last > 0.0 {
            item_nanoseconds = item_nanoseconds.min(2.0 * last);
        }
        self.item_nanoseconds.store(item_nanoseconds.to_bits(), Relaxed);
        self.conditions.store(conditions, Relaxed);
    }
}

pub struct Dispatch {
    kernel: Arc<Kernel>,
    block: Block,
    /// The arguments' memory, if the kernel is instrumented.
    bindings: Option<Box<[Binding]>>,
    range: Range,
    geometry: Geometry,
    facts: Facts,
    local_bytes: u64,
    pub(crate) threads: usize,
    /// What `get_default_queue` gives the kernel.
    pub default_queue: usize,
    conditions: u64,
    is_tiny: bool,
}

impl Dispatch {
    /// Checks a launch for a device with this many threads, copies its arguments, and compiles
    /// the kernel if it has no code yet.
    pub fn new(
        arguments: &mut Arguments,
        range: &Range,
        threads: usize,
    ) -> Result<Self, LaunchError> {
        let geometry = arguments.geometry(range, threads)?;
        arguments.check_resources()?;
        let local_bytes = arguments.place_locals()?;
        let facts = arguments.facts(range, &geometry)?;
        let kernel = &arguments.kernel;
        let summary = kernel.summary()?;
        let traits = &summary.traits;
        // Which code suits an instrumented kernel is only known when it runs.
        if geometry.items != 0 && summary.plan.is_none() {
            kernel.tiers.prepare(Observed { kernel, facts, block: &arguments.block })?;
        }

        let mut hasher = rustc_hash::FxHasher::default();
        if traits.has_loops {
            hasher.write_u64(geometry.items);
            for &integer in &kernel.layout.integers {
                hasher.write_u64(arguments.block.word(integer));
            }
        }
        let conditions = hasher.finish();
        let expected = kernel.cost.expect(conditions, geometry.items);
        let expected = if traits.has_loops {
            // A loop may be waiting for the host, which must then get control back.
            expected.filter(|_| !summary.makes_pointers && !arguments.share_memory())
        } else {
            expected.or(Some(traits.instructions as f32 / 4.0 * geometry.items as f32))
        };
        Ok(Self {
            kernel: Arc::clone(kernel),
            block: arguments.block.clone(),
            bindings: summary.plan.as_ref().map(|_| arguments.bindings[..].into()),
            range: *range,
            geometry,
            facts,
            local_bytes,
            threads,
            default_queue: 0,
            conditions,
            is_tiny: expected.is_some_and(|nanoseconds| nanoseconds <= TINY_NANOSECONDS),
        })
    }

    /// Whether running the launch may give reports.
    pub fn is_monitored(&self) -> bool {
        self.bindings.is_some()
    }

    /// Whether running the launch costs less than handing it to another thread, and calls nobody.
    pub fn is_tiny(&self) -> bool {
        self.is_tiny
            && !self.is_monitored()
            && self.kernel.constructors.is_none()
            && self.kernel.blocks.as_ref().is_none_or(|blocks| blocks.is_empty())
    }

    /// The stack that a thread should have left to run the kernel.
    pub fn stack_bytes(&self) -> u64 {
        self.kernel.summary().map_or(0, |summary| summary.stack_bytes)
    }

    /// Runs the kernel, and then the kernels that it enqueues.
    ///
    /// # Safety
    /// The memory of the arguments is alive, and the kernel keeps within it.
    pub unsafe fn run(&self, threads: &dyn Threads, report: &Report) -> Result<(), LaunchError> {
        // SAFETY: the caller's promise.
        unsafe {
            if let Some(constructors) = &self.kernel.constructors {
                constructors.run_once(threads, report)?;
            }
            match &self.kernel.blocks {
                Some(blocks) if self.kernel.traits()?.calls_host => {
                    children::run(self, blocks, threads, report)
                }
                _ => self.run_alone(threads, &Host::default(), report),
            }
        }
    }

    /// Runs every work-item.
    ///
    /// # Safety
    /// The memory of the arguments is alive, and the kernel keeps within it.
    pub(crate) unsafe fn run_alone(
        &self,
        threads: &dyn Threads,
        host: &Host,
        report: &Report,
    ) -> Result<(), LaunchError> {
        if self.geometry.items == 0 {
            return Ok(());
        }
        // SAFETY: the caller answers for the arguments.
        let spent = unsafe {
            match &self.bindings {
                None => self.run_tiles(&self.block, self.local_bytes, None, threads, host),
                Some(bindings) => self.run_monitored(bindings, threads, host, report),
            }
        };
        self.kernel.cost.record(self.conditions, spent?, self.kernel.traits()?.has_loops);
        Ok(())
    }

    /// As [`Self::run_tiles`], for a kernel that has checks, a time limit or coverage compiled in.
    unsafe fn run_monitored(
        &self,
        bindings: &[Binding],
        threads: &dyn Threads,
        host: &Host,
        report: &Report,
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
                Binding::Memory(Reach::Object(all)) => ArgumentMemory::Buffer(all.clone()),
                _ => ArgumentMemory::Other,
            },
            variable: &|name| kernel.variables.address(name),
            report,
        };
        let run = |Prepared { hidden, local_bytes, enter }: Prepared| {
            let mut block = self.block.clone();
            hidden.iter().for_each(|&(at, word)| block.set_word(kernel.layout.field(at, 8), word));
            // SAFETY: the caller answers for the arguments.
            unsafe { self.run_tiles(&block, local_bytes, Some(enter), threads, host) }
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
    /// As for [`Self::run_alone`].
    unsafe fn run_tiles(
        &self,
        block: &Block,
        local_bytes: u64,
        enter: Option<&Enter>,
        threads: &dyn Threads,
        host: &Host,
    ) -> Result<f32, LaunchError> {
        let (kernel, mut geometry) = (&self.kernel, self.geometry);
        let launch = Observed { kernel, facts: self.facts, block };
        if self.is_monitored() {
            kernel.tiers.prepare(launch)?;
        }
        let selected = kernel.tiers.select(launch);
        if let Some((_, contest)) = selected.filter(|_| self.range.dimensions > 1) {
            let axes = contest.leader().layout.axes;
            geometry = geometry.along(axes, self.range.global, kernel.traits()?, self.threads);
        }
        let run = Run {
            launch,
            abi: self.abi(geometry, block, host),
            local_bytes,
            calls_host: kernel.traits()?.calls_host,
            // A launch that waited in its queue knows what those before it cost.
            expected: kernel.cost.expect(self.conditions, geometry.items),
            threads,
            enter,
        };
        // SAFETY: the caller answers for the arguments.
        let spent = unsafe { run.all(selected, self.is_tiny, self.threads as u64) };
        host.state.finish(&kernel.signature().name);
        spent
    }
}
