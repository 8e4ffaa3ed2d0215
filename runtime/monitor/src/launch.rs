//! Follows one launch: prepares its hidden arguments, gives each thread a worker, and reports what
//! the workers find.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use ferrocl_device::profile::{self, Profile};
use ferrocl_instrument::protocol::{Hidden, UNBOUNDED};
use ferrocl_instrument::{Object, ObjectKind, Plan};
use ferrocl_ir::{Kernel, Module, abi};
use ferrocl_system::append_map::PerThread;
use ferrocl_system::settings;
use ferrocl_system::sync::Mutex;
use ferrocl_system::tally::{self, Counted};

use crate::coverage::{self, Sources};
use crate::findings::{Findings, Kind};
use crate::footprint::{Marks, Tracing};
use crate::monitor::Monitor;
use crate::report::Writer;
use crate::reporter::{Report, Reporter};
use crate::setup::{Extent, Setup};
use crate::watchdog::{self, Watch};
use crate::worker::Worker;
use crate::{allocations, hooks};

/// Calls code that runs tiles with this local arena. It may end the call early.
pub type Enter<'a> = dyn Fn(*mut u8, &mut dyn FnMut()) + Sync + 'a;

/// The memory that the runtime has bound to an argument.
pub enum ArgumentMemory {
    /// This many bytes of local memory.
    Local(u64),
    Buffer {
        addresses: Range<usize>,
        is_read_only: bool,
    },
    /// A value, or a pointer to shared memory.
    Other,
}

/// A launch of a kernel that has checks, a time limit or coverage counters compiled in.
pub struct MonitoredLaunch<'a> {
    pub plan: &'a Plan,
    pub signature: &'a Kernel,
    /// The program, for the names and texts of its files.
    pub module: &'a Module,
    pub sources: &'a Sources,
    pub reporter: &'a Reporter,
    pub abi: &'a abi::Launch,
    pub sub_group_size: u32,
    pub local_bytes: u64,
    /// The first so many bytes of the argument at a position.
    pub argument: &'a dyn Fn(usize, usize) -> u64,
    pub memory: &'a dyn Fn(usize) -> ArgumentMemory,
    /// The address of a variable of the program.
    pub variable: &'a dyn Fn(&str) -> Option<usize>,
    pub report: &'a Report<'a>,
    pub tracing: Option<&'a Tracing<'a>>,
}

/// What the kernel must be run with.
pub struct Prepared<'a> {
    /// The eight bytes of each hidden argument, with its position.
    pub hidden: &'a [(usize, u64)],
    pub local_bytes: u64,
    pub enter: &'a Enter<'a>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Failure {
    OutOfMemory,
    /// A check found a fault, or the time ran out. It has been reported.
    Fault,
}

impl MonitoredLaunch<'_> {
    /// Where the object at a position of the plan is.
    fn extent(&self, position: usize, object: &Object) -> Extent {
        let address = || (self.argument)(position, 8) as usize;
        let sized = |start, size| Extent { start, size, offset: 0, is_read_only: false };
        let placed = |all: Range<usize>| Extent {
            start: (!all.is_empty()).then_some(all.start),
            size: all.len() as u64,
            offset: (address() - all.start) as u64,
            is_read_only: false,
        };
        let unbounded = |skew| Extent { offset: UNBOUNDED / 2 + skew, ..sized(None, UNBOUNDED) };
        match (&object.kind, object.size) {
            (ObjectKind::Variable(name), Some(size)) => sized((self.variable)(name), size),
            (_, Some(size)) => sized(None, size),
            (ObjectKind::Argument, None) => match (self.memory)(position) {
                ArgumentMemory::Local(size) => sized(None, size),
                ArgumentMemory::Buffer { addresses, is_read_only } => {
                    Extent { is_read_only, ..placed(addresses) }
                }
                ArgumentMemory::Other => allocations::around(address())
                    .map_or(unbounded(address() as u64 % abi::ALIGN), placed),
            },
            _ => unbounded(0),
        }
    }

    /// A device without system shared memory reaches nothing of the host's. Only the program's
    /// variables are then left, to which another kernel may have stored a pointer.
    fn other_memory(&self) -> Option<Vec<Range<usize>>> {
        let is_confined = !self.plan.leaks_private_memory
            && profile::get().has_separate_memory()
            && profile::get().shared_memory & Profile::SYSTEM_MEMORY == 0;
        let variables = self.module.variables.iter().filter_map(|(name, variable)| {
            (self.variable)(name).map(|start| start..start + variable.size as usize + 1)
        });
        is_confined.then(|| variables.collect())
    }

    fn hidden_arguments(&self, monitor: &Monitor) -> Vec<(usize, u64)> {
        let (setup, first) = (&monitor.setup, self.signature.arguments.len());
        let word = |hidden| match hidden {
            Hidden::Watched => monitor.watched(),
            Hidden::Proven => 0,
            Hidden::Skewed => setup.extents.iter().any(|it| it.offset % abi::ALIGN != 0).into(),
            Hidden::Unwritten => monitor.may_read_unwritten().into(),
            Hidden::Stop => std::ptr::from_ref(setup.stop).expose_provenance() as u64,
            Hidden::Counters => self.local_bytes,
            Hidden::Flags => setup.flags_offset() as u64,
            Hidden::Offset(argument) => setup.extents[argument].offset,
            Hidden::Size(argument) => setup.extents[argument].size,
        };
        let words = Vec::from_iter(Hidden::of(self.signature).map(word));
        // The proof reads the other hidden arguments.
        let proven = self.plan.proof.proven(self.abi, |position: usize, size| {
            position
                .checked_sub(first)
                .map_or_else(|| (self.argument)(position, size), |at| words[at])
        });
        let words = Hidden::of(self.signature).zip(words);
        (first..)
            .zip(words.map(|(it, word)| if it == Hidden::Proven { proven } else { word }))
            .collect()
    }
}

/// Has `run` run every tile, and reports what the kernel's checks find.
///
/// # Safety
/// The kernel is the plan's, and `run` gives it what is [`Prepared`]. It passes each call of the
/// kernel's entry through `enter`, and such a call holds nothing that must be dropped.
pub unsafe fn follow<R>(
    launch: &MonitoredLaunch,
    run: impl FnOnce(Prepared) -> R,
) -> Result<R, Failure> {
    let settings = settings::get();
    let (plan, limit) = (launch.plan, settings.timeout);
    let watch = Arc::new(Watch::new(limit));
    let abi::Launch { global_offset, global_size, local_size, .. } = *launch.abi;
    let setup = Setup {
        plan,
        extents: plan.objects.iter().enumerate().map(|(at, it)| launch.extent(at, it)).collect(),
        other_memory: launch.other_memory(),
        global_offset,
        global_size,
        local_size,
        sub_group_size: launch.sub_group_size,
        local_bytes: launch.local_bytes as usize,
        stop: &watch.stop,
    };
    let marks = launch.tracing.map(|tracing| Marks::new(tracing.is_whole));
    let monitor = Monitor::new(setup, marks).ok_or(Failure::OutOfMemory)?;
    watchdog::add(&watch).map_err(|_| Failure::OutOfMemory)?;

    let workers = PerThread::<Mutex<Option<Worker>>>::default();
    let enter = |local, call: &mut dyn FnMut()| {
        if watch.stop.has_given_up() {
            return;
        }
        let mut own = workers.own().lock();
        if own.is_none() {
            *own = Worker::new(&monitor);
        }
        let Some(worker) = &mut *own else { return monitor.lacks_memory.store(true, Relaxed) };
        // SAFETY: the caller's promise.
        watch.time(|| unsafe { hooks::serve(worker, local, call) });
    };
    let (hidden, counters) = (&launch.hidden_arguments(&monitor), monitor.setup.counters());
    let local_bytes = monitor.setup.arena_bytes() as u64;
    let result = run(Prepared { hidden, local_bytes, enter: &enter });

    let (mut findings, mut counts) = (Findings::default(), vec![0u64; counters]);
    for worker in workers.iter().filter_map(|worker| worker.lock().take()) {
        counts.iter_mut().zip(&worker.counts).for_each(|(all, own)| *all += own);
        findings.absorb(worker.findings);
    }
    if let Some((tracing, marks)) = launch.tracing.zip(monitor.marks.as_ref()) {
        (tracing.keep)(marks.footprints());
    }
    if plan.options.coverage {
        coverage::add(launch.sources, &plan.coverage, &counts);
    }
    let (findings, name) =
        (findings.into_vec(), &*ferrocl_system::symbols::readable(&launch.signature.name));
    if settings.checks.in_kernels() {
        tally::count(Counted::Launch(name.to_string()));
    }
    let writer =
        Writer { kernel: name, plan, module: launch.module, limit: limit.unwrap_or_default() };
    let cause = monitor.cause.get().copied();
    let is_faulty = launch.reporter.report(&findings, cause, &writer, launch.report);
    if monitor.numbering.is_exhausted() {
        (launch.report)(
            None,
            &format!(
                "incomplete: kernel '{name}': the launch has more work-groups and barriers than the \
             race check can tell apart, so a part of it was not checked for races"
            ),
        );
    }
    if monitor.lacks_memory.load(Relaxed) {
        return Err(Failure::OutOfMemory);
    }
    let is_cut_short = cause.is_some() || findings.iter().any(|it| it.kind() == Kind::Timeout);
    if is_cut_short || (is_faulty && !settings.keep_going) {
        Err(Failure::Fault)
    } else {
        Ok(result)
    }
}
