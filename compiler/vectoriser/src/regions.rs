//! The passes that work on each candidate, from a copy of the kernel to regions with their packets.

use crate::assumptions::{Goal, Specialisation, Target};
use crate::barrier::{self, Regions, Yielding};
use crate::entry::Resumption;
use crate::item::ItemFunction;
use crate::lowering::{Candidate, Lowering, Region, Style, TakenKernel};
use crate::private::Moved;
use crate::traits::is_sub_group_op;
use crate::vector::{self, Analysis, Choice, Geometry, PacketConfig, PacketLimits};
use crate::{private, reach, versions, waiting};

/// The most private memory that the work-items of one packet may touch together.
const PACKET_PRIVATE_BYTES: u64 = 256 << 10;

/// Width 1 keeps private variables on the stack up to this size.
const STACK_BYTES: u64 = 2048;

pub(crate) fn limits<'a>(
    kernel: &TakenKernel,
    style: Style,
    facts: &Specialisation,
    target: &'a Target,
) -> PacketLimits<'a> {
    let private_bytes = kernel.private_bytes.saturating_add(kernel.nested_bytes);
    PacketLimits {
        target,
        small_objects: facts.small_objects,
        items: 1 << (PACKET_PRIVATE_BYTES / private_bytes.max(1)).max(1).ilog2(),
        sub_group: kernel.sub_group,
        record_bits: if let Style::Whole { record_bits } = style {
            Some(record_bits)
        } else {
            None
        },
        packing: facts.packing,
    }
}

fn each_candidate(lowering: &mut Lowering, mut pass: impl FnMut(&mut Candidate, &PacketLimits)) {
    let Lowering { kernel: Some(kernel), candidates, facts, target, .. } = lowering else { return };
    for candidate in candidates {
        pass(candidate, &limits(kernel, candidate.style, facts, target));
    }
}

/// Visits the regions that have not yet been given a width.
fn each_region(
    lowering: &mut Lowering,
    mut pass: impl FnMut(&mut Region, Geometry, &PacketLimits),
) {
    each_candidate(lowering, |candidate, limits| {
        for region in candidate.regions.iter_mut().filter(|region| region.choice.is_none()) {
            pass(region, candidate.geometry, limits);
        }
    });
}

/// Visits the functions that the candidates keep.
fn each_callee(lowering: &mut Lowering, pass: impl Fn(&mut ItemFunction)) {
    let callees = lowering.candidates.iter_mut().flat_map(|candidate| &mut candidate.callees);
    callees.for_each(|callee| pass(&mut callee.item));
}

/// Runs a pass that compares addresses by their low 32 bits, which is right for small objects only.
fn improve_accesses(
    lowering: &mut Lowering,
    pass: impl Fn(&mut ItemFunction, &Analysis, &PacketConfig),
) {
    each_region(lowering, |region, geometry, limits| {
        if limits.small_objects {
            let config = limits.natural(geometry);
            let analysis = Analysis::new(&region.item, &config);
            region.plain.get_or_insert_with(|| region.item.clone());
            pass(&mut region.item, &analysis, &config);
        }
    });
}

/// Turns `copy` and `fill` into loads and stores, which can be widened.
pub fn expand_memory_ops(lowering: &mut Lowering) {
    each_callee(lowering, |item| ferrocl_passes::expand_memory_ops(&mut item.function));
    each_region(lowering, |region, _, _| {
        ferrocl_passes::expand_memory_ops(&mut region.item.function);
    });
}

/// Simplifies, and splits vector types into their components unless the candidate keeps them whole.
pub fn split_vectors(lowering: &mut Lowering) {
    // Cutting at barriers leaves the callees as they are.
    if lowering.candidates.iter().any(|candidate| !candidate.is_cut) {
        each_callee(lowering, ItemFunction::split_vectors);
    }
    each_region(lowering, |region, _, limits| match limits.record_bits {
        Some(_) => ferrocl_passes::simplify(&mut region.item.function),
        None => region.item.split_vectors(),
    });
}

/// Moves private variables to the worker's arena, in the candidates that are not yet cut.
pub fn relocate_private(lowering: &mut Lowering) {
    let Some(kernel) = &lowering.kernel else { return };
    let fits_stack = !kernel.keeps_work_items() && kernel.private_bytes <= STACK_BYTES;
    for candidate in lowering.candidates.iter_mut().filter(|candidate| !candidate.is_cut) {
        let moved = match candidate.style {
            Style::Scalar if fits_stack => Moved::LargeInCallees,
            Style::Scalar => Moved::Kernel,
            _ => Moved::ForPackets,
        };
        candidate.private_bytes =
            private::relocate(&mut candidate.regions[0].item, &mut candidate.callees, moved);
    }
}

/// Cuts the candidates into regions, unless that has been done.
pub fn cut_at_barriers(lowering: &mut Lowering) {
    for candidate in lowering.candidates.iter_mut().filter(|candidate| !candidate.is_cut) {
        let Regions { regions, kept_bytes, shared_bytes } =
            barrier::split(candidate.regions.remove(0).item);
        candidate.regions =
            regions.into_iter().map(|region| Region::new(region.item, region.successors)).collect();
        (candidate.kept_bytes, candidate.shared_bytes) = (kept_bytes, shared_bytes);
        candidate.is_cut = true;
    }
}

/// Makes the loops that may wait yield, and adds a region that resumes each region with such loops.
pub fn yield_in_waiting_loops(lowering: &mut Lowering) {
    let Some(kernel) = lowering.kernel.as_ref().filter(|kernel| kernel.may_wait) else { return };
    let is_new =
        |it: &&mut Candidate| it.regions.iter().all(|it| it.choice.is_none() && !it.is_resumer);
    for candidate in lowering.candidates.iter_mut().filter(is_new) {
        // All work-items finish a region before any starts the next, so regions share the memory.
        let (kept, shared) = (candidate.kept_bytes, candidate.shared_bytes);
        for index in 0..candidate.regions.len() {
            let (resumer, region) = (candidate.regions.len(), &mut candidate.regions[index]);
            let Some(yielding) = barrier::add_yields(&region.item, kernel.sub_group, kept, shared)
            else {
                continue;
            };
            let Yielding { takes_turns, pending, has_parted, kept_bytes, shared_bytes, .. } =
                yielding;
            (region.item, region.resumption) =
                (yielding.first, Some(Resumption { resumer, pending, has_parted }));
            let resumer = Region::new(yielding.resumer, Vec::new());
            candidate.regions.push(Region { is_resumer: true, takes_turns, ..resumer });
            candidate.kept_bytes = candidate.kept_bytes.max(kept_bytes);
            candidate.shared_bytes = candidate.shared_bytes.max(shared_bytes);
        }
    }
}

/// Brings control flow into the form that the analysis needs, and drops unused inputs.
pub fn canonicalise(lowering: &mut Lowering) {
    each_callee(lowering, |item| vector::canonicalise(&mut item.function));
    each_region(lowering, |region, _, _| {
        vector::canonicalise(&mut region.item.function);
        region.item.drop_unused_inputs();
    });
}

/// Chooses the dimension that the lanes of a packet follow.
pub fn choose_geometry(lowering: &mut Lowering) {
    let thin = lowering.facts.thin;
    each_candidate(lowering, |candidate, limits| {
        let usual = candidate.regions.iter().filter(|region| !region.is_resumer);
        let items: Vec<_> = usual.map(|region| &region.item).collect();
        candidate.geometry = vector::choose_geometry(&items, candidate.geometry, thin, limits);
    });
}

/// Moves compare-exchange retry loops into functions, which a packet calls for each lane.
pub fn outline_retries(lowering: &mut Lowering) {
    for candidate in &mut lowering.candidates {
        for (index, region) in candidate.regions.iter_mut().enumerate() {
            region.plain.get_or_insert_with(|| region.item.clone());
            let prefix = format!("{}{index}_", waiting::RETRY_PREFIX);
            let retries = waiting::outline_retries(&mut region.item, &prefix);
            if !retries.is_empty() {
                vector::canonicalise(&mut region.item.function);
            }
            candidate.outlined.extend(retries);
        }
    }
}

/// Unrolls the loops in which each work-item walks along memory of its own.
pub fn unroll_walks(lowering: &mut Lowering) {
    improve_accesses(lowering, |item, analysis, config| {
        vector::unroll_walks(item, analysis, |item| Analysis::new(item, config));
    });
}

/// Joins a work-item's accesses to neighbouring scalars into one access of a record.
pub fn coalesce(lowering: &mut Lowering) {
    improve_accesses(lowering, |item, analysis, _| vector::coalesce(&mut item.function, analysis));
}

/// Adds prefetches for a later pass of a loop, or for a later group.
pub fn prefetch(lowering: &mut Lowering) {
    improve_accesses(lowering, |item, analysis, config| {
        vector::look_ahead(item, analysis, &config.geometry);
    });
}

/// Plans the versions for packets of the kept functions, and tells the regions what their calls cost.
pub fn plan_calls(lowering: &mut Lowering) {
    let goal = lowering.goal;
    each_candidate(lowering, |candidate, limits| {
        let Candidate { regions, callees, outlined, geometry, .. } = candidate;
        if callees.is_empty() {
            return;
        }
        let mut items = Vec::from_iter(regions.iter_mut().map(|region| &mut region.item));
        let form = (limits.general(*geometry), limits, goal);
        candidate.versions = versions::plan(&mut items, callees, form, outlined);
        for Region { item, plain, .. } in regions {
            plain.iter_mut().for_each(|plain| plain.callees.clone_from(&item.callees));
        }
    });
}

/// Finds the regions in which only the first work-items of a group have anything to do.
pub fn find_reach(lowering: &mut Lowering) {
    let Some(kernel) = &lowering.kernel else { return };
    if kernel.may_wait || kernel.sub_group.is_some() || lowering.facts.is_shaken {
        return;
    }
    each_region(lowering, |region, geometry, _| {
        region.reach = [0, 1, 2].map(|axis| {
            let extent = geometry.extent(axis);
            (extent != Some(1)).then(|| reach::of(&region.item, geometry.axes[axis], extent))?
        });
    });
}

/// Chooses each region's packets, or width 1, by the cost model.
pub fn choose_packets(lowering: &mut Lowering) {
    let is_hurried = lowering.goal == Goal::Latency;
    each_region(lowering, |region, geometry, limits| {
        let cycles = scalar_cycles(region.plain.as_ref().unwrap_or(&region.item), limits.target);
        let needs_packets = || {
            region.item.function.insts().any(|inst| is_sub_group_op(&inst.op))
                || region.item.calls_versions()
        };
        region.choice = Some(match region.takes_turns {
            true => Choice::narrow("it resumes work-items that wait for each other", cycles),
            false if is_hurried && !needs_packets() => {
                Choice::narrow("it has no sub-group function", cycles)
            }
            false => {
                let cycles = cycles * visited_share(region, geometry, limits);
                let busy = region.reach[0].as_ref().and_then(reach::constant);
                vector::choose(&region.item, geometry, busy, limits, cycles)
            }
        });
    });
}

/// The work-items that width 1 visits, as a share of those that packets do. Where [only the
/// first](reach) have work, half of a row does on average, and the last packet is half idle.
fn visited_share(region: &Region, geometry: Geometry, limits: &PacketLimits) -> f64 {
    let lanes = 2.0 * f64::from(limits.natural(geometry).packet.lanes);
    let sparse = geometry.extent(0).filter(|&extent| extent <= 64 && region.reach[0].is_some());
    sparse.map_or(1.0, |extent| (f64::from(extent) / (f64::from(extent) + lanes)).max(0.5))
}

/// The estimate for one work-item at width 1.
pub(crate) fn scalar_cycles(item: &ItemFunction, target: &Target) -> f64 {
    let mut item = item.clone();
    vector::canonicalise(&mut item.function);
    vector::estimate(&item, &Analysis::across_group(&item), None, target)
}
