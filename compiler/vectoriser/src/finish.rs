//! The last passes: they write the chosen candidate's packets, and the entry function that runs them.

use std::collections::BTreeSet;

use ferrocl_ir::abi::ENTRY;
use ferrocl_ir::{Linkage, Module, Name};
use ferrocl_passes::called;
use rustc_hash::FxHashSet;

use crate::assumptions::Goal;
use crate::atomics;
use crate::entry::{self, Callee, EntryPlan, RegionCode, RegionPlan};
use crate::inner::LOOP_PREFIX;
use crate::item::ItemFunction;
use crate::lowering::{Candidate, Lowering, Region};
use crate::remark::{Remark, SourceLine};
use crate::vector::{self, Analysis, Geometry, PacketConfig, Versions, Widened};
use crate::versions::Version;
use crate::waiting::RETRY_PREFIX;

const REGION_PREFIX: &str = "__ferrocl_region_";

/// Whether a function of a lowered module is no more than a part of its callers, so that a back end
/// may well inline it. The others have been kept on purpose.
pub fn is_part_of_caller(name: &str) -> bool {
    [REGION_PREFIX, RETRY_PREFIX, LOOP_PREFIX].iter().any(|prefix| name.starts_with(prefix))
}

/// Writes the functions that run each region's packets, and the versions that those call.
pub fn widen(lowering: &mut Lowering) {
    let Lowering { module, candidates, target, goal, remarks, .. } = lowering;
    let mut notes = BTreeSet::new();
    let mut note = |widened: &Widened| {
        notes.extend(widened.remarks.iter().map(|&(location, kind, text)| Remark {
            location: SourceLine::of(module, location),
            kind,
            text: text.into(),
        }));
    };
    for Candidate { regions, versions, outlined, .. } in candidates {
        let mut table = Versions::default();
        for Version { name, original, signature, .. } in versions.iter() {
            table.entry(original.clone()).or_default().push((name.clone(), signature.clone()));
        }
        let mut wanted = FxHashSet::default();
        for region in regions {
            let plain = region.plain.take();
            let Some(packets) = region.choice.as_ref().and_then(|choice| choice.packets.ok())
            else {
                if let Some(plain) = plain {
                    region.item = plain;
                }
                continue;
            };
            let item = &region.item;
            let write = |config: PacketConfig| {
                vector::widen(item, &Analysis::new(item, &config), &config, target, &table)
            };
            let wants_fast = *goal == Goal::Speed || packets.general.is_none();
            region.fast = packets.fast.filter(|_| wants_fast).map(write);
            region.general = packets.general.map(write);
            region.fast.iter().chain(&region.general).take(1).for_each(&mut note);
            wanted.extend(region.general.iter().flat_map(|it| called(&it.function)).cloned());
        }
        for Version { name, item, config, analysis, .. } in versions.drain(..) {
            if wanted.contains(&name) {
                let widened = vector::widen_callee(&item, &analysis, &config, target, &table);
                note(&widened);
                wanted.extend(called(&widened.function).cloned());
                outlined.push((name, widened.function));
            }
        }
    }
    remarks.extend(notes);
}

/// In the regions of width 1, turns atomics on local memory into plain loads and stores.
pub fn unlock_local_atomics(lowering: &mut Lowering) {
    let regions = lowering.candidates.iter_mut().flat_map(|candidate| &mut candidate.regions);
    for Region { item, .. } in regions.filter(|region| !region.is_wide()) {
        let local = atomics::local_addresses(item);
        atomics::unlock(&mut item.function, &local);
        item.drop_unused_inputs();
    }
}

/// Puts the chosen candidate's regions into the module, with the entry function that calls them.
pub fn build_entry(lowering: &mut Lowering) {
    let Lowering { module, facts, layout, target, goal, .. } = lowering;
    let taken = lowering.kernel.take().expect("the kernel was taken out");
    let Candidate {
        regions,
        callees,
        outlined,
        geometry,
        private_bytes,
        kept_bytes,
        shared_bytes,
        ..
    } = lowering.candidates.pop().expect("a candidate was chosen");
    let versions = regions.iter().flat_map(|region| region.fast.iter().chain(&region.general));
    layout.width = versions.map(|version| version.packet.items()).max().unwrap_or(1);

    module.functions.extend(outlined);
    module.functions.extend(callees.into_iter().map(|it| (it.name, it.item.function)));
    let regions = regions.into_iter().enumerate();
    let mut regions =
        Vec::from_iter(regions.map(|(index, region)| add_region(module, index, region, &geometry)));
    if *goal == Goal::Speed && !taken.may_wait {
        entry::apart::choose(module, &mut regions, &geometry, target.vector_bits);
    }
    let plan = EntryPlan {
        regions,
        geometry,
        small_range: facts.small_range,
        is_shaken: facts.is_shaken,
        packet_copies: (!taken.keeps_work_items()).then_some(layout.width.into()),
        has_streams: !facts.large_outputs.is_empty(),
        private_bytes,
        kept_bytes,
        shared_bytes,
    };
    let kernel = module.kernels.remove(0);
    let (mut function, apart) = entry::build(module, &kernel, &plan);
    (function.linkage, layout.frame) = (Linkage::External, plan.frame());
    module.functions.extend(apart);
    module.functions.values_mut().for_each(|function| function.linkage = Linkage::Internal);
    module.functions.insert(ENTRY.into(), function);
    ferrocl_passes::prune(module, &[ENTRY.into()]);
}

/// Inlines the regions into the entry function, as Cranelift would not.
pub fn inline_regions(module: &mut Module) {
    let name = Name::from(ENTRY);
    ferrocl_passes::inline(module, &name, |callee| callee.starts_with(REGION_PREFIX));
    ferrocl_passes::simplify(module.functions.get_mut(&name).expect("the entry was built"));
    ferrocl_passes::prune(module, &[name]);
}

/// Adds the functions of a region to the module. Returns how to call them, and what may follow.
fn add_region(
    module: &mut Module,
    index: usize,
    region: Region,
    geometry: &Geometry,
) -> RegionPlan {
    let (successors, resumption) = (region.successors.clone(), region.resumption);
    let mut add = |version: &str, function| {
        let name = Name::from(format!("{REGION_PREFIX}{index}_{version}"));
        module.functions.insert(name.clone(), function);
        name
    };
    let is_wide = region.is_wide();
    let mut single = |version: &str, ItemFunction { function, inputs, .. }| Callee {
        name: add(version, function),
        inputs: inputs.into_iter().map(|input| (input, 0)).collect(),
        lanes: 1,
        rows: 1,
        guarded: false,
        partial: false,
    };
    let packet = region.fast.as_ref().or(region.general.as_ref()).map(|it| it.packet);
    let steps = packet.map_or([1; 3], |packet| [packet.lanes, packet.rows, 1]);
    let mut items = region.reach;
    let reach = [0, 1, 2].map(|axis| {
        let has_loop = geometry.extent(axis).is_none_or(|extent| extent > steps[axis].into());
        Some(single(&format!("reach{axis}"), items[axis].take().filter(|_| has_loop)?))
    });
    if !is_wide {
        let general = single("narrow", region.item);
        return RegionPlan {
            code: RegionCode { fast: None, general: Some(general), reach },
            successors,
            resumption,
            apart: None,
        };
    }
    let mut callee = |version, widened: Widened| Callee {
        name: add(version, widened.function),
        inputs: widened.inputs,
        lanes: widened.packet.lanes.into(),
        rows: widened.packet.rows.into(),
        guarded: widened.guarded,
        partial: widened.partial,
    };
    let fast = region.fast.map(|widened| callee("fast", widened));
    let general = region.general.map(|widened| callee("general", widened));
    RegionPlan { code: RegionCode { fast, general, reach }, successors, resumption, apart: None }
}
