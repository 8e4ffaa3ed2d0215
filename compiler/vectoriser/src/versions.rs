//! Decides how each region of a kernel runs, and writes its versions.
//!
//! A kernel that computes with vector types has three ways to go, and the cheapest estimate wins:
//! packets with its vectors split into components, packets with its vectors whole, or width 1.
//! The ways that lose are its rivals, which the driver may try out.

use std::collections::BTreeSet;

use ferrocl_ir::{Function, Inst, Name, Op, Scalar, Type};
use rustc_hash::FxHashSet;

use crate::barrier::{self, Region, Regions};
use crate::item::ItemFunction;
use crate::traits::is_sub_group_op;
use crate::vector::{self, Analysis, Choice, Geometry, Limits, Packets, Setting, Widened};
use crate::{Goal, Packing, Rival, Specialisation, Target, atomics, private, waiting};

/// Two split vectors of a register's size take all registers, which costs this much more than the
/// estimate says.
const CROWDING: f64 = 1.3;

pub enum Versions {
    Narrow(ItemFunction),
    Wide { fast: Option<Box<Widened>>, general: Option<Box<Widened>> },
}

/// Something for each region of a kernel, with the regions that may follow it.
pub struct Parts<T> {
    pub regions: Vec<(T, Vec<u32>)>,
    /// Functions that the regions may call.
    pub outlined: Vec<(Name, Function)>,
    pub geometry: Geometry,
    pub private_bytes: u64,
    pub kept_bytes: u64,
    pub shared_bytes: u64,
}

impl<T> Parts<T> {
    fn map<U>(self, mut change: impl FnMut(usize, T) -> U) -> Parts<U> {
        let Self { regions, outlined, geometry, private_bytes, kept_bytes, shared_bytes } = self;
        let regions = regions.into_iter().enumerate();
        let regions =
            regions.map(|(index, (region, next))| (change(index, region), next)).collect();
        Parts { regions, outlined, geometry, private_bytes, kept_bytes, shared_bytes }
    }

    fn each(&self) -> impl Iterator<Item = &T> {
        self.regions.iter().map(|(region, _)| region)
    }
}

impl Parts<Versions> {
    /// The most work-items that run together.
    pub fn width(&self) -> u32 {
        let packets = self.each().flat_map(|versions| match versions {
            Versions::Narrow(_) => Vec::new(),
            Versions::Wide { fast, general } => {
                fast.iter().chain(general).map(|it| it.packet).collect()
            }
        });
        packets.map(|packet| packet.items()).max().unwrap_or(1)
    }
}

/// A region, and how it runs.
struct Decision {
    item: ItemFunction,
    choice: Choice,
}

/// The packets of a kernel, unless width 1 is better throughout, and what else was found.
pub struct Verdict {
    pub wide: Option<Parts<Versions>>,
    pub axes: [u8; 3],
    pub rivals: Vec<Rival>,
}

/// Cuts a kernel into regions, with its private variables taking this much of the arena.
fn split(item: ItemFunction, geometry: Geometry, private_bytes: u64) -> Parts<ItemFunction> {
    let Regions { regions, kept_bytes, shared_bytes } = barrier::split(item);
    let regions =
        regions.into_iter().map(|Region { item, successors }| (item, successors)).collect();
    Parts { regions, outlined: Vec::new(), geometry, private_bytes, kept_bytes, shared_bytes }
}

/// One work-item at a time, with the source's vector types left as they are.
pub fn narrow(mut item: ItemFunction, geometry: Geometry, needs_arena: bool) -> Parts<Versions> {
    let private_bytes = if needs_arena { private::relocate(&mut item, false) } else { 0 };
    split(item, geometry, private_bytes).map(|_, item| narrow_version(item))
}

fn narrow_version(mut item: ItemFunction) -> Versions {
    let local = atomics::local_addresses(&item);
    atomics::unlock(&mut item.function, &local);
    item.drop_unused_inputs();
    Versions::Narrow(item)
}

fn narrow_cycles(mut item: ItemFunction, target: &Target) -> f64 {
    vector::canonicalise(&mut item.function);
    vector::estimate(&item, &Analysis::across_group(&item), None, target)
}

impl Parts<Decision> {
    /// The estimate for one work-item, in the estimated packing.
    fn cycles(&self) -> f64 {
        self.each().map(|decision| decision.choice.cycles).sum()
    }

    fn rivals(&self) -> Vec<Rival> {
        self.each().flat_map(|decision| &decision.choice.rivals).copied().collect()
    }
}

pub fn wide(
    item: &ItemFunction,
    facts: &Specialisation,
    limits: &Limits,
    goal: Goal,
    remarks: &mut Vec<String>,
) -> Verdict {
    let mut best = decide(item.clone(), facts, limits);
    let (mut rivals, mut is_narrow) = (Vec::new(), false);
    if let Some(record_bits) = widest_record(&item.function).filter(|_| limits.sub_group.is_none())
    {
        let mut narrow = item.clone();
        private::relocate(&mut narrow, false);
        let narrow =
            split(narrow, best.geometry, 0).map(|_, item| narrow_cycles(item, limits.target));
        let (narrow, mut least) = (narrow.each().sum::<f64>(), best.cycles());
        let fills_half = 2 * record_bits >= limits.target.vector_bits;
        if can_stay_whole(&item.function) {
            let limits = Limits { record_bits: Some(record_bits), ..*limits };
            let whole = decide(item.clone(), facts, &limits);
            let is_promising = is_close(whole.cycles(), least);
            rivals.push(Rival { packing: Packing::Regrouped, is_promising });
            let handicap = if record_bits >= limits.target.vector_bits { CROWDING } else { 1.0 };
            let is_better = whole.cycles() < least * handicap;
            least = least.min(whole.cycles());
            if is_better != (facts.packing == Packing::Regrouped) {
                remarks.push("vector types stay whole".into());
                best = whole;
            }
        }
        let packing = if narrow < least { Packing::Wide } else { Packing::Narrow };
        // Width 1 is then vector code already, and some prefetchers follow it twice as fast.
        match fills_half && packing == Packing::Narrow {
            true => rivals.insert(0, Rival { packing, is_promising: true }),
            false => rivals.push(Rival { packing, is_promising: is_close(narrow, least) }),
        }
        is_narrow = match facts.packing {
            Packing::Estimated | Packing::Smaller | Packing::Larger => narrow < least,
            Packing::Narrow => true,
            Packing::Wide | Packing::Regrouped => false,
        };
    }
    let axes = best.geometry.axes;
    let wide = if is_narrow {
        *remarks = vec!["width 1, with the kernel's own vector types".into()];
        None
    } else {
        rivals.extend(best.rivals());
        Some(write(best, limits.target, goal, remarks)).filter(|parts| parts.width() > 1)
    };
    let rivals = if facts.packing == Packing::Estimated { ranked(rivals) } else { Vec::new() };
    Verdict { wide, axes, rivals }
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

fn write(
    decisions: Parts<Decision>,
    target: &Target,
    goal: Goal,
    remarks: &mut Vec<String>,
) -> Parts<Versions> {
    let mut notes = BTreeSet::new();
    let parts = decisions.map(|index, Decision { item, choice }| {
        let packets = match choice.packets {
            Ok(packets) if goal == Goal::Latency && packets.general.is_some() => {
                Packets { fast: None, ..packets }
            }
            Ok(packets) => packets,
            Err(reason) => {
                remarks.push(format!("region {index}: width 1, as {reason}"));
                return narrow_version(item);
            }
        };
        remarks.push(format!("region {index}: {packets}"));
        let write = |setting: Setting| {
            Box::new(vector::widen(&item, &Analysis::new(&item, &setting), &setting, target))
        };
        let (fast, general) = (packets.fast.map(write), packets.general.map(write));
        notes.extend(fast.iter().chain(&general).take(1).flat_map(|main| &main.remarks).copied());
        Versions::Wide { fast, general }
    });
    remarks.extend(notes.into_iter().map(|(line, what)| format!("line {line}: {what}")));
    parts
}

/// The bits of the widest vector that a function computes with.
fn widest_record(function: &Function) -> Option<u32> {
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

fn decide(mut item: ItemFunction, facts: &Specialisation, limits: &Limits) -> Parts<Decision> {
    let tidy = |item: &mut ItemFunction| match limits.record_bits {
        Some(_) => ferrocl_passes::simplify(&mut item.function),
        None => item.split_vectors(),
    };
    ferrocl_passes::expand_memory_ops(&mut item.function);
    tidy(&mut item);
    let private_bytes = private::relocate(&mut item, true);
    tidy(&mut item);
    let usual =
        Geometry { axes: [0, 1, 2], flat: limits.sub_group.is_some(), size: facts.local_size };
    let mut parts = split(item, usual, private_bytes).map(|_, mut item| {
        tidy(&mut item);
        vector::canonicalise(&mut item.function);
        item.drop_unused_inputs();
        item
    });
    let geometry =
        vector::choose_geometry(&parts.each().collect::<Vec<_>>(), usual, facts.thin, limits);
    parts.geometry = geometry;

    let mut outlined = Vec::new();
    let parts = parts.map(|index, original| {
        let mut item = original.clone();
        let retries = waiting::outline_retries(&mut item, &format!("__ferrocl_retry_{index}_"));
        if !retries.is_empty() {
            vector::canonicalise(&mut item.function);
        }
        outlined.extend(retries);
        let scalar_cycles = narrow_cycles(original.clone(), limits.target);
        let choice = if limits.sub_group.is_none() && waiting::may_wait(&item.function) {
            Choice::narrow("a loop may wait for another work-item", scalar_cycles)
        } else {
            vector::improve_accesses(&mut item, geometry, limits);
            vector::choose(&item, geometry, limits, scalar_cycles)
        };
        Decision { item: if choice.packets.is_ok() { item } else { original }, choice }
    });
    Parts { outlined, ..parts }
}
