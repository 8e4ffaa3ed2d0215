//! The pipeline from a prepared kernel to its entry function.

use ferrocl_ir::abi::{ENTRY, Frame};
use ferrocl_ir::{Function, Linkage, Module, Name};
use serde::{Deserialize, Serialize};

use crate::entry::{self, Callee, Code, Plan};
use crate::item::{Input, ItemFunction};
use crate::traits::{is_sub_group_op, sub_group_size};
use crate::vector::{Geometry, Limits, Widened};
use crate::versions::{self, Parts, Verdict, Versions};
use crate::{Goal, Rival, Specialisation, Target, barrier};

/// The most private memory that the work-items of one packet may touch together.
const PACKET_PRIVATE_BYTES: u64 = 256 << 10;

/// Width 1 keeps private variables on the stack up to this size.
const STACK_BYTES: u64 = 2048;

const REGION_PREFIX: &str = "__ferrocl_region_";

pub struct Lowered {
    /// It defines [`ENTRY`], and has no kernel, query, barrier or local variable.
    pub module: Module,
    pub layout: Layout,
    /// What the vectoriser did and declined to do, for the kernel's author.
    pub remarks: Vec<String>,
}

/// What the caller of a lowered kernel needs to know about it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Layout {
    pub frame: Frame,
    /// The most work-items that run together.
    pub width: u32,
    /// The dimensions in the order of the loops, innermost first. Tiles should be long in that order.
    pub axes: [u8; 3],
    /// The other packings, the likeliest to win first.
    pub rivals: Vec<Rival>,
}

/// Lowers the kernel of a module that went through [`prepare`](crate::prepare).
pub fn lower(mut module: Module, facts: &Specialisation, target: &Target, goal: Goal) -> Lowered {
    let uses_sub_groups =
        module.functions.values().flat_map(Function::insts).any(|i| is_sub_group_op(&i.op));
    let sub_group = uses_sub_groups.then(|| sub_group_size(&module) as u16);
    let item = ItemFunction::take_kernel(&mut module, facts, uses_sub_groups);
    let has_barriers = barrier::has_barriers(&item.function);
    let private_bytes =
        item.function.slots.values().map(|slot| slot.size).fold(0, u64::saturating_add);

    let mut remarks = Vec::new();
    let has_ids = item.inputs.iter().any(|input| matches!(input, Input::Position(_)));
    let verdict = if uses_sub_groups || (goal == Goal::Speed && has_ids) {
        let items = 1 << (PACKET_PRIVATE_BYTES / private_bytes.max(1)).max(1).ilog2();
        let limits = Limits {
            target,
            small_objects: facts.small_objects,
            items,
            sub_group,
            record_bits: None,
            packing: facts.packing,
        };
        versions::wide(&item, facts, &limits, goal, &mut remarks)
    } else {
        if goal == Goal::Speed {
            remarks.push("width 1, as the work-items of a group are all alike".into());
        }
        Verdict { wide: None, axes: [0, 1, 2], rivals: Vec::new() }
    };
    let Verdict { wide, axes, rivals } = verdict;
    if wide.is_some() {
        // Packets pass vectors to functions lane by lane.
        module
            .functions
            .values_mut()
            .for_each(|function| ferrocl_passes::scalarise(function, false));
    }
    let needs_arena = has_barriers || private_bytes > STACK_BYTES;
    let geometry = Geometry { axes, flat: false, size: facts.local_size };
    let parts = wide.unwrap_or_else(|| versions::narrow(item, geometry, needs_arena));

    let (kernel, width) = (module.kernels.remove(0), parts.width());
    let packet_copies = (!has_barriers).then_some(width.into());
    let plan = add_regions(&mut module, parts, packet_copies, facts.small_range);
    let (mut function, frame) = entry::build(&module, &kernel, &plan);
    function.linkage = Linkage::External;
    module.functions.values_mut().for_each(|function| function.linkage = Linkage::Internal);
    let name = Name::from(ENTRY);
    module.functions.insert(name.clone(), function);
    if goal == Goal::Latency {
        ferrocl_passes::inline(&mut module, &name, |callee| callee.starts_with(REGION_PREFIX));
        ferrocl_passes::simplify(module.functions.get_mut(&name).expect("it was just added"));
    }
    ferrocl_passes::prune(&mut module, &[name]);
    Lowered { module, layout: Layout { frame, width, axes, rivals }, remarks }
}

/// Adds the functions of the regions to the module, and says how to call them.
fn add_regions(
    module: &mut Module,
    parts: Parts<Versions>,
    packet_copies: Option<u64>,
    small_range: bool,
) -> Plan {
    let Parts { regions, outlined, geometry, private_bytes, kept_bytes, shared_bytes } = parts;
    module.functions.extend(outlined);
    let regions = regions.into_iter().enumerate().map(|(index, (versions, successors))| {
        let mut add = |version: &str, function| {
            let name = Name::from(format!("{REGION_PREFIX}{index}_{version}"));
            module.functions.insert(name.clone(), function);
            name
        };
        let code = match versions {
            Versions::Narrow(ItemFunction { function, inputs, .. }) => {
                let inputs = inputs.into_iter().map(|input| (input, 0)).collect();
                let name = add("narrow", function);
                let general =
                    Callee { name, inputs, lanes: 1, rows: 1, guarded: false, partial: false };
                Code { fast: None, general: Some(general) }
            }
            Versions::Wide { fast, general } => {
                let mut callee = |version, widened: Box<Widened>| Callee {
                    name: add(version, widened.function),
                    inputs: widened.inputs,
                    lanes: widened.packet.lanes.into(),
                    rows: widened.packet.rows.into(),
                    guarded: widened.guarded,
                    partial: widened.partial,
                };
                let fast = fast.map(|widened| callee("fast", widened));
                Code { fast, general: general.map(|widened| callee("general", widened)) }
            }
        };
        (code, successors)
    });
    Plan {
        regions: regions.collect(),
        geometry,
        small_range,
        packet_copies,
        private_bytes,
        kept_bytes,
        shared_bytes,
    }
}
