//! The pipeline from a prepared kernel to its entry function.

use std::collections::BTreeSet;

use ferrocl_ir::abi::{ENTRY, Frame};
use ferrocl_ir::{Function, Inst, Linkage, Module, Name};

use crate::barrier::{self, Region, Regions};
use crate::entry::{self, Callee, Code, Plan};
use crate::item::ItemFunction;
use crate::traits::{is_sub_group_op, sub_group_size};
use crate::vector::{self, Analysis, Choice, Geometry, Limits, Setting, Widened};
use crate::{Goal, Specialisation, Target, atomics, private, waiting};

/// The most private memory that the work-items of one packet may touch together.
const PACKET_PRIVATE_BYTES: u64 = 256 << 10;

/// Width 1 keeps private variables on the stack up to this size.
const STACK_BYTES: u64 = 2048;

pub struct Lowered {
    /// It defines [`ENTRY`], and has no kernel, query, barrier or local variable.
    pub module: Module,
    pub frame: Frame,
    /// The most work-items that run together.
    pub width: u32,
    /// What the vectoriser did and declined to do, for the kernel's author.
    pub remarks: Vec<String>,
}

/// Lowers the kernel of a module that went through [`prepare`](crate::prepare).
pub fn lower(mut module: Module, facts: &Specialisation, target: &Target, goal: Goal) -> Lowered {
    let uses_sub_groups =
        module.functions.values().flat_map(Function::insts).any(|i| is_sub_group_op(&i.op));
    let sub_group = uses_sub_groups.then(|| sub_group_size(&module) as u16);
    let size = facts.local_size;
    let item = ItemFunction::take_kernel(&mut module, facts, uses_sub_groups);
    let has_barriers = barrier::has_barriers(&item.function);
    let private_bytes =
        item.function.slots.values().map(|slot| slot.size).fold(0, u64::saturating_add);
    let items = 1 << (PACKET_PRIVATE_BYTES / private_bytes.max(1)).max(1).ilog2();
    let limits = Limits { target, small_objects: facts.small_objects, items, sub_group };

    let mut remarks = Vec::new();
    let wants_vectors = goal == Goal::Speed || uses_sub_groups;
    let mut widened =
        wants_vectors.then(|| widen(item.clone(), size, &limits, goal, &mut remarks)).flatten();
    if !uses_sub_groups
        && widened.as_ref().is_some_and(|parts| parts.cycles > narrow_cycles(&item, target))
    {
        remarks =
            vec!["width 1, as the kernel's own vector types fill the registers better".into()];
        widened = None;
    }
    let is_widened = widened.is_some();
    let parts =
        widened.unwrap_or_else(|| narrow(item, size, has_barriers || private_bytes > STACK_BYTES));
    if is_widened {
        // Calls pass vectors lane by lane from here on.
        module
            .functions
            .values_mut()
            .for_each(|function| ferrocl_passes::scalarise(function, false));
    }

    let kernel = module.kernels.remove(0);
    let width = parts.width;
    let plan = parts.into_plan(&mut module, has_barriers);
    let (mut function, frame) = entry::build(&module, &kernel, &plan);
    function.linkage = Linkage::External;
    module.functions.values_mut().for_each(|function| function.linkage = Linkage::Internal);
    let name = Name::from(ENTRY);
    module.functions.insert(name.clone(), function);
    if goal == Goal::Latency {
        ferrocl_passes::inline(&mut module, &name, |callee| callee.starts_with(REGION_PREFIX));
        let function = module.functions.get_mut(&name).expect("it was just added");
        ferrocl_passes::simplify(function);
    }
    ferrocl_passes::prune(&mut module, &[name]);
    Lowered { module, frame, width, remarks }
}

const REGION_PREFIX: &str = "__ferrocl_region_";

/// The code for each region of a kernel.
struct Parts {
    regions: Vec<(Versions, Vec<u32>)>,
    /// Functions that the regions may call.
    outlined: Vec<(Name, Function)>,
    geometry: Geometry,
    width: u32,
    /// The estimate for one work-item to run each region once.
    cycles: f64,
    private_bytes: u64,
    kept_bytes: u64,
    shared_bytes: u64,
}

enum Versions {
    Narrow(ItemFunction),
    Wide { fast: Option<Box<Widened>>, general: Option<Box<Widened>> },
}

/// One work-item at a time, with the source's vector types left whole.
fn narrow(mut item: ItemFunction, size: Option<[u32; 3]>, needs_arena: bool) -> Parts {
    let private_bytes = if needs_arena { private::relocate(&mut item, false) } else { 0 };
    let Regions { regions, kept_bytes, shared_bytes } = barrier::split(item);
    let regions =
        regions.into_iter().map(|Region { item, successors }| (narrow_version(item), successors));
    let geometry = Geometry { axes: [0, 1, 2], flat: false, size };
    Parts {
        regions: regions.collect(),
        outlined: Vec::new(),
        geometry,
        width: 1,
        cycles: f64::INFINITY,
        private_bytes,
        kept_bytes,
        shared_bytes,
    }
}

/// The estimate for [`narrow`] code, if the kernel computes with vectors.
fn narrow_cycles(item: &ItemFunction, target: &Target) -> f64 {
    let function = &item.function;
    let computes =
        |inst: &Inst| inst.op.is_elementwise(1, 1) && function.ty(inst.result()).is_vector();
    if !function.insts().any(computes) {
        return f64::INFINITY;
    }
    let mut item = item.clone();
    private::relocate(&mut item, false);
    let regions = barrier::split(item).regions.into_iter();
    regions.map(|Region { item, .. }| one_at_a_time(item, target)).sum()
}

fn one_at_a_time(mut item: ItemFunction, target: &Target) -> f64 {
    vector::canonicalise(&mut item.function);
    vector::estimate(&item.function, &Analysis::across_group(&item), None, target)
}

fn narrow_version(mut item: ItemFunction) -> Versions {
    let local = atomics::local_addresses(&item);
    atomics::unlock(&mut item.function, &local);
    item.drop_unused_inputs();
    Versions::Narrow(item)
}

/// Packets of work-items, unless no region gains from them.
fn widen(
    mut item: ItemFunction,
    size: Option<[u32; 3]>,
    limits: &Limits,
    goal: Goal,
    remarks: &mut Vec<String>,
) -> Option<Parts> {
    ferrocl_passes::expand_memory_ops(&mut item.function);
    item.split_vectors();
    let private_bytes = private::relocate(&mut item, true);
    item.split_vectors();
    let Regions { mut regions, kept_bytes, shared_bytes } = barrier::split(item);
    for Region { item, .. } in &mut regions {
        item.split_vectors();
        vector::canonicalise(&mut item.function);
        item.drop_unused_inputs();
    }

    let items: Vec<&ItemFunction> = regions.iter().map(|region| &region.item).collect();
    let geometry = vector::choose_geometry(&items, size, limits);
    let (mut width, mut cycles) = (1, 0.0);
    let mut notes = BTreeSet::new();
    let (mut versions, mut outlined) = (Vec::new(), Vec::new());
    for (index, Region { item: original, successors }) in regions.into_iter().enumerate() {
        let mut item = original.clone();
        let retries = waiting::outline_retries(&mut item, &format!("__ferrocl_retry_{index}_"));
        if !retries.is_empty() {
            vector::canonicalise(&mut item.function);
        }
        outlined.extend(retries);
        vector::form_records(&mut item, geometry, limits);
        let choice = match limits.sub_group.is_none() && waiting::may_wait(&item.function) {
            true => Err("a loop may wait for another work-item"),
            false => vector::choose(&item, geometry, limits),
        };
        let choice =
            choice.map(|choice| if goal == Goal::Latency { smallest(choice) } else { choice });
        let region = match choice {
            Ok(choice) => {
                width = width.max(choice.items());
                cycles += choice.cycles;
                remarks.push(format!("region {index}: {}", describe(&choice)));
                let write = |setting: Setting| {
                    Box::new(vector::widen(
                        &item,
                        &Analysis::new(&item, &setting),
                        &setting,
                        limits.target,
                    ))
                };
                let (fast, general) = (choice.fast.map(write), choice.general.map(write));
                notes.extend(
                    fast.iter().chain(&general).take(1).flat_map(|main| &main.remarks).copied(),
                );
                Versions::Wide { fast, general }
            }
            Err(reason) => {
                remarks.push(format!("region {index}: width 1, as {reason}"));
                cycles += one_at_a_time(original.clone(), limits.target);
                narrow_version(original)
            }
        };
        versions.push((region, successors));
    }
    remarks.extend(notes.into_iter().map(|(line, what)| format!("line {line}: {what}")));
    let parts = Parts {
        regions: versions,
        outlined,
        geometry,
        width,
        cycles,
        private_bytes,
        kept_bytes,
        shared_bytes,
    };
    (width > 1).then_some(parts)
}

/// One version that takes every packet.
fn smallest(choice: Choice) -> Choice {
    if choice.general.is_some() { Choice { fast: None, ..choice } } else { choice }
}

fn describe(choice: &Choice) -> String {
    let main = choice.fast.or(choice.general).expect("a choice has a version");
    let (lanes, axes) = (main.packet.lanes, main.geometry.axes);
    match main.packet.rows {
        1 => format!("{lanes} lanes along dimension {}", axes[0]),
        rows => format!(
            "{lanes} lanes along dimension {}, {rows} rows along dimension {}",
            axes[0], axes[1]
        ),
    }
}

impl Parts {
    /// Adds the functions to the module, and says how to call them.
    fn into_plan(self, module: &mut Module, has_barriers: bool) -> Plan {
        module.functions.extend(self.outlined);
        let mut add = |index: usize, version: &str, function| {
            let name = Name::from(format!("{REGION_PREFIX}{index}_{version}"));
            module.functions.insert(name.clone(), function);
            name
        };
        let mut regions = Vec::new();
        for (index, (versions, successors)) in self.regions.into_iter().enumerate() {
            let code = match versions {
                Versions::Narrow(ItemFunction { function, inputs }) => {
                    let inputs = inputs.into_iter().map(|input| (input, 0)).collect();
                    let name = add(index, "narrow", function);
                    let general =
                        Callee { name, inputs, lanes: 1, rows: 1, guarded: false, partial: false };
                    Code { fast: None, general: Some(general) }
                }
                Versions::Wide { fast, general } => {
                    let mut callee = |version, widened: Box<Widened>| Callee {
                        name: add(index, version, widened.function),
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
            regions.push((code, successors));
        }
        Plan {
            regions,
            geometry: self.geometry,
            packet_copies: (!has_barriers).then_some(self.width.into()),
            private_bytes: self.private_bytes,
            kept_bytes: self.kept_bytes,
            shared_bytes: self.shared_bytes,
        }
    }
}
