//! Proposes the ways in which a kernel could run, and chooses one of them.
//!
//! A kernel that computes with vector types has three ways, and the cheapest estimate wins: packets
//! with its vectors split into components, packets with its vectors whole, or width 1. Small or thin
//! groups may be [merged](crate::merging) in place of the second. The ways that lose are its rivals,
//! which the runtime may try out.

use ferrocl_ir::{Function, Inst, Op, Scalar, Type};
use rustc_hash::FxHashSet;

use crate::assumptions::{Goal, Packing, Rival, Target};
use crate::item::{Input, ItemFunction};
use crate::lowering::{Candidate, Lowering, Style, TakenKernel};
use crate::private::Moved;
use crate::regions::scalar_cycles;
use crate::remark::{Remark, RemarkKind};
use crate::traits::{is_sub_group_op, sub_group_size, uses_sub_groups};
use crate::vector::{Choice, Costs, Geometry};
use crate::{barrier, merging, private, tallies, versions, waiting};

/// Takes the kernel out of the module, as a function whose ids and local variables are parameters.
pub fn make_inputs_explicit(lowering: &mut Lowering) {
    let module = &mut lowering.module;
    let uses_sub_groups = uses_sub_groups(module);
    let sub_group = uses_sub_groups.then(|| sub_group_size(module) as u16);
    let (mut item, callees) = ItemFunction::take_all(module, &lowering.facts, uses_sub_groups);
    tallies::mark(&mut item, &lowering.facts.small_tallies);
    let has_barriers = barrier::has_barriers(&item.function);
    let (private_bytes, nested_bytes) =
        (private::own_bytes(&item.function), private::nested_bytes(&callees));
    let may_wait = !lowering.facts.never_waits && waiting::has_waiting_loop(&item);
    if lowering.goal == Goal::Speed && !callees.is_empty() {
        let text = format!("a large kernel, in {} functions", 1 + callees.len());
        lowering.remarks.push(Remark::new(RemarkKind::NotInlined, text));
    }
    lowering.kernel = Some(TakenKernel {
        item,
        callees,
        sub_group,
        has_barriers,
        may_wait,
        private_bytes,
        nested_bytes,
    });
}

/// Makes a copy of the kernel for each way to run it in packets, if packets are wanted.
pub fn propose_candidates(lowering: &mut Lowering) {
    let Some(kernel @ TakenKernel { item, callees, sub_group, .. }) = &lowering.kernel else {
        return;
    };
    let facts = &lowering.facts;
    if sub_group.is_none() && (lowering.goal == Goal::Latency || facts.is_shaken) {
        return;
    }
    let geometry = Geometry { flat: sub_group.is_some(), ..Geometry::new(facts.local_size) };
    let copy = |style| Candidate::new(style, kernel, item.clone(), geometry);
    let merged = facts.local_size.filter(|_| facts.many_groups);
    let merged = merged.and_then(|size| merging::merge(kernel, size));
    let merged = merged.map(|(item, tile)| Candidate::new(Style::Split, kernel, item, tile));
    if sub_group.is_none() && !item.inputs.iter().any(|it| matches!(it, Input::Position(_))) {
        if let Some(merged) = merged {
            return lowering.candidates.push(merged);
        }
        let text = match facts.local_size {
            Some([1, 1, 1]) => "width 1, as a group has one work-item",
            _ => "width 1, as the work-items of a group are all alike",
        };
        return lowering.remarks.push(Remark::new(RemarkKind::NotVectorised, text));
    }
    let whole = || {
        let may_be = sub_group.is_none() && callees.is_empty() && can_stay_whole(&item.function);
        Some(copy(Style::Whole { record_bits: widest_record(&item.function).filter(|_| may_be)? }))
    };
    lowering.candidates.extend([copy(Style::Split)].into_iter().chain(merged.or_else(whole)));
}

/// Leaves one candidate: the best with packets, or else a new one for width 1.
pub fn choose_candidate(lowering: &mut Lowering) {
    let best = best_with_packets(lowering);
    let Lowering { kernel: Some(kernel), layout, facts, .. } = lowering else { return };
    let rivals = std::mem::take(&mut layout.rivals);
    layout.rivals = if facts.packing == Packing::Estimated { ranked(rivals) } else { Vec::new() };
    let geometry = Geometry { axes: layout.axes, ..Geometry::new(facts.local_size) };
    let scalar = || Candidate::new(Style::Scalar, kernel, kernel.item.clone(), geometry);
    lowering.candidates = vec![best.unwrap_or_else(scalar)];
}

fn choices(candidate: &Candidate) -> impl Iterator<Item = &Choice> {
    candidate.regions.iter().filter_map(|region| region.choice.as_ref())
}

/// The estimate for one work-item, in the estimated packing.
fn cycles(candidate: &Candidate) -> f64 {
    let usual = candidate.regions.iter().filter(|region| !region.is_resumer);
    usual.flat_map(|region| &region.choice).map(|choice| choice.cycles).sum()
}

/// The estimate for one work-item at width 1, with the kernel's own vector types.
fn cycles_with_own_types(kernel: &TakenKernel, target: &Target) -> f64 {
    let mut item = kernel.item.clone();
    private::relocate(&mut item, &mut [], Moved::Kernel);
    versions::price_alone(&mut item, &kernel.callees, |callee| scalar_cycles(callee, target));
    let callees = item.callees.clone();
    let cycles = |mut region: barrier::Region| {
        versions::inform(&mut region.item, &callees);
        scalar_cycles(&region.item, target)
    };
    barrier::split(item).regions.into_iter().map(cycles).sum()
}

/// Takes the cheapest candidate, unless width 1 is better throughout, and records the rivals.
fn best_with_packets(lowering: &mut Lowering) -> Option<Candidate> {
    let Lowering { kernel, candidates, facts, target, layout, remarks, .. } = lowering;
    let (kernel, rivals) = (kernel.as_ref()?, &mut layout.rivals);
    let mut candidates = std::mem::take(candidates).into_iter().filter(merging::fits_cache);
    let (mut best, mut is_narrow) = (candidates.next()?, false);
    let items = kernel.callees.iter().map(|callee| &callee.item).chain([&kernel.item]);
    let widest = items.filter_map(|item| widest_record(&item.function)).max();
    // Packets add little to vectors that fill a register as they are.
    let fills_register = widest.is_some_and(|bits| bits >= target.vector_bits);
    let mut least = cycles(&best);
    if let Some(other) = candidates.next() {
        let is_promising = !fills_register && is_close(cycles(&other), least);
        rivals.push(Rival { packing: Packing::Regrouped, is_promising });
        let handicap = match Costs::of(target) {
            // Whichever has its lanes along dimension 0 is favoured.
            costs if other.geometry.is_merged && other.geometry.axes[0] == 0 => {
                1.0 / (1.0 - costs.saving_for_turning)
            }
            costs if other.geometry.is_merged => 1.0 - costs.saving_for_turning,
            costs if fills_register => costs.crowding,
            _ => 1.0,
        };
        let is_better = cycles(&other) < least * handicap;
        least = least.min(cycles(&other));
        if is_better != (facts.packing == Packing::Regrouped) {
            best = other;
        }
    }
    if let Some(record_bits) = widest.filter(|_| kernel.sub_group.is_none()) {
        let narrow = cycles_with_own_types(kernel, target);
        let packing = if narrow < least { Packing::Wide } else { Packing::Narrow };
        // With vectors of half a register or more, width 1 is vector code already, and some
        // prefetchers follow it twice as fast. So it is the first rival to try.
        match 2 * record_bits >= target.vector_bits && packing == Packing::Narrow {
            true => rivals.insert(0, Rival { packing, is_promising: true }),
            false => {
                let is_promising = !fills_register && is_close(narrow, least);
                rivals.push(Rival { packing, is_promising });
            }
        }
        is_narrow = match facts.packing {
            Packing::Estimated | Packing::Smaller | Packing::Larger => narrow < least,
            Packing::Narrow => true,
            Packing::Wide | Packing::Regrouped => false,
        };
    }
    if !best.geometry.is_merged {
        layout.axes = best.geometry.axes;
    }
    if is_narrow {
        let text = "width 1, with the kernel's own vector types";
        remarks.push(Remark::new(RemarkKind::NotVectorised, text));
        return None;
    }
    if best.style != Style::Split {
        remarks.push(Remark::new(RemarkKind::Vectorised, "vector types stay whole"));
    }
    rivals.extend(choices(&best).flat_map(|choice| &choice.rivals));
    remarks.extend(choices(&best).enumerate().map(|(index, choice)| match &choice.packets {
        Ok(packets) => Remark::new(RemarkKind::Vectorised, format!("region {index}: {packets}")),
        Err(reason) => {
            Remark::new(RemarkKind::NotVectorised, format!("region {index}: width 1, as {reason}"))
        }
    }));
    let has_packets = choices(&best).any(|choice| choice.packets.is_ok());
    rivals.retain(|rival| has_packets || rival.packing != Packing::Narrow);
    has_packets.then_some(best)
}

/// Whether the lower of two estimates could well be the slower in fact.
fn is_close(a: f64, b: f64) -> bool {
    a.max(b) < 2.0 * a.min(b)
}

/// Each packing once, the promising ones first.
fn ranked(mut rivals: Vec<Rival>) -> Vec<Rival> {
    rivals.sort_by_key(|rival| !rival.is_promising);
    let mut seen = FxHashSet::default();
    rivals.retain(|rival| seen.insert(rival.packing));
    rivals
}

/// The bits of the widest vector that a function computes with.
pub(crate) fn widest_record(function: &Function) -> Option<u32> {
    let computed = function.insts().filter(|inst| inst.op.is_elementwise(1, 1));
    let types = computed.map(|inst| function.ty(inst.result()));
    types.filter(|ty| ty.is_vector() && ty.scalar != Scalar::Bool).map(|ty| 8 * ty.bytes()).max()
}

fn can_stay_whole(function: &Function) -> bool {
    let types = |inst: &Inst| {
        inst.args.iter().chain(&inst.results).map(|&value| function.ty(value)).collect::<Vec<_>>()
    };
    function.insts().all(|inst| {
        let mut vectors = types(inst).into_iter().filter(|ty| ty.is_vector());
        let takes_vectors = matches!(inst.op, Op::Load(_) | Op::Store(_))
            || (inst.op.is_pure() && inst.op != Op::MaskBits);
        // Records of three straddle the registers, and LLVM takes those apart lane by lane.
        let fits = |ty: Type| ty.lanes <= 16 && ty.lanes.is_power_of_two();
        !is_sub_group_op(&inst.op)
            && vectors.all(|ty| takes_vectors && ty.scalar != Scalar::Ptr && fits(ty))
    })
}
