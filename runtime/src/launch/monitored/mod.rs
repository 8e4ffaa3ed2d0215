//! Launches of kernels that have checks, a time limit or coverage counters compiled in.

pub(crate) mod coverage;
mod watchdog;

use std::sync::Arc;

use ferrocl_instrument::protocol::{Hidden, UNBOUNDED};
use ferrocl_instrument::{ObjectKind, Plan};
use ferrocl_ir::abi;
use ferrocl_monitor::{Enter, Extent, Monitor, Setup, allocations};
use ferrocl_system::settings;
use watchdog::Watch;

use crate::launch::arguments::{Binding, Block};
use crate::launch::{Kernel, LaunchError, Reach};

/// Takes the text of a report.
pub type Report<'a> = dyn Fn(&str) + 'a;

/// What a launch is run with, in place of what its arguments alone would give.
pub(crate) struct Prepared<'a> {
    pub block: &'a Block,
    pub local_bytes: u64,
    pub enter: Option<&'a Enter<'a>>,
}

/// Where each object of the plan is, and where in it each pointer argument points.
fn extents(
    kernel: &Kernel,
    plan: &Plan,
    block: &Block,
    bindings: &[Binding],
) -> Vec<(Extent, u64)> {
    let extent = |(position, object): (usize, &ferrocl_instrument::Object)| {
        let address = || block.word(kernel.layout.field(position, 8)) as usize;
        let placed = |all: std::ops::Range<usize>| {
            let extent =
                Extent { start: (!all.is_empty()).then_some(all.start), size: all.len() as u64 };
            (extent, (address() - all.start) as u64)
        };
        let unbounded = (Extent { start: None, size: UNBOUNDED }, UNBOUNDED / 2);
        match (&object.kind, object.size, bindings.get(position)) {
            (ObjectKind::Variable(name), Some(size), _) => {
                (Extent { start: kernel.variables.address(name), size }, 0)
            }
            (_, Some(size), _) | (_, _, Some(&Binding::Local(size))) => {
                (Extent { start: None, size }, 0)
            }
            (ObjectKind::Argument, _, Some(Binding::Memory(Reach::Object(all)))) => {
                placed(all.clone())
            }
            (ObjectKind::Argument, ..) => allocations::around(address()).map_or(unbounded, placed),
            _ => unbounded,
        }
    };
    plan.objects.iter().enumerate().map(extent).collect()
}

/// Has `run` run every tile, and reports what the kernel's checks find.
///
/// # Safety
/// `run` calls the kernel's entry as [`Monitor::follow`] asks.
pub(crate) unsafe fn follow<R>(
    kernel: &Kernel,
    Prepared { block, local_bytes, .. }: Prepared,
    bindings: &[Binding],
    launch: &abi::Launch,
    report: &Report,
    run: impl FnOnce(Prepared) -> Result<R, LaunchError>,
) -> Result<R, LaunchError> {
    let plan = kernel.summary()?.plan.as_ref().expect("the kernel is instrumented");
    let (extents, offsets): (Vec<_>, Vec<_>) =
        extents(kernel, plan, block, bindings).into_iter().unzip();
    let limit = settings::get().timeout;
    let watch = Arc::new(Watch::new(limit));
    let abi::Launch { global_offset, global_size, local_size, .. } = *launch;
    let setup = Setup {
        plan,
        extents,
        global_offset,
        global_size,
        local_size,
        sub_group_size: kernel.traits()?.sub_group_size,
        local_bytes: local_bytes as usize,
        stop: &watch.stop,
    };
    let monitor = Monitor::new(setup).ok_or(LaunchError::OutOfMemory)?;

    let mut block = block.clone();
    let mut hidden = Vec::from_iter((bindings.len()..).zip(Hidden::of(kernel.signature())));
    // The proof reads the others.
    hidden.sort_by_key(|&(_, which)| which == Hidden::Proven);
    for (position, which) in hidden {
        let word = match which {
            Hidden::Watched => monitor.watched(),
            Hidden::Proven => {
                plan.proof.proven(launch, |at, size| block.word(kernel.layout.field(at, size)))
            }
            Hidden::Stop => std::ptr::from_ref(&watch.stop).expose_provenance() as u64,
            Hidden::Counters => local_bytes,
            Hidden::Offset(argument) => offsets[argument],
            Hidden::Size(argument) => monitor.setup().extents[argument].size,
        };
        block.set_word(kernel.layout.field(position, 8), word);
    }

    watchdog::add(&watch).map_err(|_| LaunchError::OutOfMemory)?;
    let local_bytes = local_bytes + 8 * monitor.setup().counters() as u64;
    let run_timed = |enter: &Enter| {
        let enter = |local, call: &mut dyn FnMut()| watch.time(|| enter(local, call));
        run(Prepared { block: &block, local_bytes, enter: Some(&enter) })
    };
    // SAFETY: the hidden arguments are those of the setup, and the caller answers for the rest.
    let (result, outcome) = unsafe { monitor.follow(run_timed) }.ok_or(LaunchError::OutOfMemory)?;

    if plan.options.coverage {
        coverage::add(&kernel.sources, &plan.coverage, &outcome.counts);
    }
    if !outcome.has_faults() {
        return result;
    }
    let (name, limit) = (&kernel.signature().name, limit.unwrap_or_default());
    let reports =
        kernel.reporter.reports(&outcome, name, plan, kernel.compiled.unit().module(), limit);
    reports.iter().for_each(|text| report(text));
    Err(LaunchError::Fault)
}
