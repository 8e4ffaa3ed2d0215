//! Plans the versions for packets of the functions that a kernel keeps, and prices the calls.
//!
//! A version runs one row of work-items, perhaps under a mask, for arguments of given shapes. Shapes
//! go down from the callers, and costs come up from the callees. Where a version would cost more than
//! a call for each lane, the packet makes those calls.

use ferrocl_ir::{Function, Inst, Name, Op, Scalar, Terminator, Value};
use rustc_hash::FxHashMap;

use crate::assumptions::{Goal, Packing};
use crate::dependence::{Criterion, Dependences};
use crate::inlining::orders_memory;
use crate::item::{CallSummary, Input, ItemFunction, KeptFunction};
use crate::traits::is_sub_group_op;
use crate::vector::{self, Analysis, Costs, PacketConfig, PacketLimits, Signature};
use crate::waiting;

const MOST_VERSIONS: usize = 4;

/// Calls that differ in more than their pointers get versions of their own up to this many
/// instructions together.
const SPARE_INSTRUCTIONS: usize = 1000;

/// Estimates grow with the power of the depth of calls, so they are scaled down to this.
const MOST_CYCLES: f64 = 1e12;

pub struct Version {
    pub name: Name,
    /// The function that it is a version of.
    pub original: Name,
    pub signature: Signature,
    pub item: ItemFunction,
    pub config: PacketConfig,
    pub analysis: Analysis,
}

type Summaries = FxHashMap<Name, CallSummary>;

/// Tells a function about those that it calls.
pub fn inform(item: &mut ItemFunction, summaries: &Summaries) {
    let known = ferrocl_passes::called(&item.function).filter_map(|it| summaries.get_key_value(it));
    let known = FxHashMap::from_iter(known);
    item.callees = known.into_iter().map(|(name, it)| (name.clone(), it.clone())).collect();
}

/// Plans the calls of some regions, which run in packets of the given form. Returns the versions, and
/// adds the functions that those call for each lane to `outlined`.
pub fn plan(
    regions: &mut [&mut ItemFunction],
    callees: &[KeptFunction],
    (config, limits, goal): (PacketConfig, &PacketLimits, Goal),
    outlined: &mut Vec<(Name, Function)>,
) -> Vec<Version> {
    let mut summaries = Summaries::default();
    for KeptFunction { name, item } in callees {
        let summary = summarise(&item.function, &summaries);
        summaries.insert(name.clone(), summary);
    }

    let mut wanted = FxHashMap::<Name, Vec<Signature>>::default();
    for item in regions.iter_mut() {
        inform(item, &summaries);
        note_calls(item, &Analysis::new(item, &config), config.partial, &mut wanted);
    }
    let mut versions = Vec::new();
    for KeptFunction { name: original, item } in callees.iter().rev() {
        let Some(calls) = wanted.remove(original) else { continue };
        if goal == Goal::Latency && !summaries[original].needs_packet {
            continue;
        }
        for (number, signature) in group(&item.function, calls).into_iter().enumerate() {
            let name = Name::from(format!("__ferrocl_packet_{number}_{original}"));
            let (mut item, config) =
                (item.clone(), PacketConfig { partial: signature.is_masked, ..config });
            inform(&mut item, &summaries);
            outlined.extend(improve(&mut item, &name, &signature, &config));
            let analysis = Analysis::of_callee(&item, &config, &signature);
            note_calls(&item, &analysis, signature.is_masked, &mut wanted);
            let original = original.clone();
            versions.push(Version { name, original, signature, item, config, analysis });
        }
    }

    for same in versions.chunk_by_mut(|a, b| a.original == b.original).rev() {
        same.iter_mut().for_each(|version| inform(&mut version.item, &summaries));
        price(summaries.get_mut(&same[0].original).expect("it was summarised"), same, limits);
    }
    regions.iter_mut().for_each(|item| inform(item, &summaries));
    versions
}

/// Prices the calls of a kernel that runs one work-item at a time, by an estimate for one function.
pub fn price_alone(
    kernel: &mut ItemFunction,
    callees: &[KeptFunction],
    cycles: impl Fn(&ItemFunction) -> f64,
) {
    let mut summaries = Summaries::default();
    for KeptFunction { name, item } in callees {
        let mut item = item.clone();
        inform(&mut item, &summaries);
        let scalar_cycles = cycles(&item).min(MOST_CYCLES);
        summaries.insert(name.clone(), CallSummary { scalar_cycles, ..CallSummary::default() });
    }
    inform(kernel, &summaries);
}

/// All but the costs, for a function in canonical form.
fn summarise(function: &Function, summaries: &Summaries) -> CallSummary {
    let of = |inst: &Inst| match &inst.op {
        Op::Call(name) => summaries.get(name),
        _ => None,
    };
    let needs_packet = function
        .insts()
        .any(|it| is_sub_group_op(&it.op) || of(it).is_some_and(|it| it.needs_packet));
    let is_steady = function.insts().all(|inst| match inst.op {
        Op::Call(_) => of(inst).is_some_and(|callee| callee.is_steady),
        _ => !orders_memory(inst),
    });
    let returned = function.blocks.values().find_map(|data| match &data.terminator {
        Terminator::Return(values) if is_steady && !values.is_empty() => Some(values),
        _ => None,
    });
    let sources = returned.map(|values| {
        let dependences = Dependences::new(function);
        let sources = |&value: &Value| {
            let slice = dependences.slice(vec![Criterion::Value(value)], |_| true);
            let params = function.params().iter().enumerate();
            params.filter(|(_, param)| slice.contains(param)).map(|(at, _)| at).collect()
        };
        values.iter().map(sources).collect()
    });
    CallSummary { needs_packet, is_steady, sources, ..CallSummary::default() }
}

fn note_calls(
    item: &ItemFunction,
    analysis: &Analysis,
    is_masked: bool,
    wanted: &mut FxHashMap<Name, Vec<Signature>>,
) {
    for &block in &analysis.flow.order {
        for inst in &item.function.blocks[block].insts {
            if let Op::Call(name) = &inst.op {
                let is_masked = is_masked || !analysis.flow.is_converged(block);
                let signature = Signature::of(inst, analysis, is_masked);
                wanted.entry(name.clone()).or_default().push(signature);
            }
        }
    }
}

/// A few signatures that cover all these calls. What most deserves a version is a pointer with a
/// stride, which saves gathers.
fn group(function: &Function, calls: Vec<Signature>) -> Vec<Signature> {
    let is_pointer = |at: usize| function.ty(function.params()[at]).scalar == Scalar::Ptr;
    let have_like_pointers = |a: &Signature, b: &Signature| {
        let mut pairs = a.shapes.iter().zip(&b.shapes).enumerate();
        pairs.all(|(at, (a, b))| !is_pointer(at) || a == b || !(a.is_exact() || b.is_exact()))
    };
    let grouped = |are_alike: &dyn Fn(&Signature, &Signature) -> bool, most: usize| {
        let mut groups = Vec::<Signature>::new();
        for call in &calls {
            let has_room = groups.len() < most;
            match groups.iter_mut().find(|group| are_alike(group, call)) {
                Some(group) => *group = group.join(call),
                None if has_room => groups.push(call.clone()),
                None => return None,
            }
        }
        Some(groups)
    };
    let affordable = 1 + SPARE_INSTRUCTIONS / function.insts().count().max(1);
    let groups = grouped(&Signature::eq, affordable.min(MOST_VERSIONS))
        .or_else(|| grouped(&have_like_pointers, MOST_VERSIONS));
    groups.or_else(|| grouped(&|_, _| true, 1)).expect("one group takes all calls")
}

/// Does for a version what the passes do for a region. Returns the retry loops that it has outlined.
fn improve(
    item: &mut ItemFunction,
    name: &Name,
    signature: &Signature,
    config: &PacketConfig,
) -> Vec<(Name, Function)> {
    // A promise about one work-item's pointers says nothing of its neighbour's.
    item.function.restrict.retain(|&at| item.inputs[at as usize] == Input::Private);
    let retries = waiting::outline_retries(item, &format!("{}{name}_", waiting::RETRY_PREFIX));
    if !retries.is_empty() {
        vector::canonicalise(&mut item.function);
    }
    if config.small_objects {
        let analyse = |item: &ItemFunction| Analysis::of_callee(item, config, signature);
        let mut analysis = analyse(item);
        if vector::unroll_walks(item, &analysis, analyse) {
            analysis = analyse(item);
        }
        vector::coalesce(&mut item.function, &analysis);
    }
    retries
}

/// Sets the costs of a function to the mean of its versions, and decides whether those are used.
fn price(summary: &mut CallSummary, versions: &[Version], limits: &PacketLimits) {
    let packet = versions[0].config.packet;
    let [alone, together] = [None, Some(packet)].map(|packet| {
        let cycles = |it: &Version| vector::estimate(&it.item, &it.analysis, packet, limits.target);
        versions.iter().map(cycles).sum::<f64>() / versions.len() as f64
    });
    let scale = (MOST_CYCLES / alone).min(1.0);
    let for_each_lane = f64::from(packet.lanes) * (alone + Costs::of(limits.target).call_in_lane);
    let is_used =
        summary.needs_packet || limits.packing == Packing::Wide || together < for_each_lane;
    summary.scalar_cycles = alone * scale;
    summary.packet_cycles = is_used.then_some(together * scale);
    summary.is_predictable =
        is_used && !versions.iter().any(|it| vector::rests_on_data(&it.item, &it.analysis));
}
