//! Lets the lanes of a packet run the same work-item of neighbouring work-groups.
//!
//! A group that is a column, or that has only a few work-items, cannot fill a vector with neighbours
//! along dimension 0. Up to [`MERGED_GROUPS`] such groups then make one tile, and a dimension in which
//! their size is 1 counts them. Their local memory is interleaved, and they share each barrier.

use ferrocl_ir::abi::MERGED_GROUPS;
use ferrocl_ir::{
    BinaryOp, Builder, Conversion, Flags, Inst, Name, Op, Query, Scalar, Type, Value,
};
use ferrocl_passes::Replacements;
use rustc_hash::FxHashSet;

use crate::barrier;
use crate::definitions::{Definitions, rewrite_insts};
use crate::interleaved::{InterleavedCopies, granule_for};
use crate::item::{Input, ItemFunction};
use crate::lowering::{Candidate, TakenKernel};
use crate::vector::Geometry;

/// The most that the work-items of a tile may keep for themselves: about what a core's cache holds.
const STATE_BYTES: u64 = 512 << 10;

/// Whether groups of this size may gain from being merged.
pub fn suits_merging(size: [u32; 3]) -> bool {
    size[0] == 1 || (size.contains(&1) && size.iter().product::<u32>() <= MERGED_GROUPS / 2)
}

/// The kernel for merged groups of this size, with their tile, unless the groups must run apart.
pub fn merge(kernel: &TakenKernel, mut size: [u32; 3]) -> Option<(ItemFunction, Geometry)> {
    if kernel.may_wait || kernel.sub_group.is_some() || calls_depend_on_group(kernel) {
        return None;
    }
    let counting = size.iter().position(|&length| length == 1)? as u8;
    let mut item = kernel.item.clone();
    ferrocl_passes::expand_memory_ops(&mut item.function);
    let group = item.input(Input::Position(counting));
    interleave_local_memory(&mut item, group)?;
    advance(&mut item, Input::Origin(0), group, size[0]);
    advance(&mut item, Input::Query(Query::GroupId(0)), group, 1);
    if kernel.has_barriers && barrier::may_miss_barrier(item.clone()) {
        return None;
    }
    size[usize::from(counting)] = MERGED_GROUPS;
    let mut axes = [0, 1, 2];
    axes.sort_by_key(|&it| (it != counting, size[usize::from(it)] == 1));
    Some((item, Geometry { axes, flat: false, size: Some(size), is_merged: true }))
}

/// Whether a candidate that has been cut at its barriers is small enough, if it is merged.
pub fn fits_cache(Candidate { geometry, private_bytes, kept_bytes, .. }: &Candidate) -> bool {
    let items = geometry.size.map_or(1, |size| size.into_iter().product());
    !geometry.is_merged || private_bytes + kept_bytes <= STATE_BYTES / u64::from(items)
}

/// Whether the kernel calls the host, or a function that has ids or local variables.
fn calls_depend_on_group(kernel: &TakenKernel) -> bool {
    let callees = kernel.callees.iter().map(|callee| &callee.item);
    let is_kept = |name: &Name| kernel.callees.iter().any(|callee| callee.name == *name);
    let mut insts = callees.clone().chain([&kernel.item]).flat_map(|item| item.function.insts());
    insts.any(|inst| matches!(&inst.op, Op::Call(name) if !is_kept(name)))
        || callees.flat_map(|item| &item.inputs).any(|&input| input != Input::Parameter)
}

/// Makes an input, which is that of the tile's first group, rise by `step` from group to group.
fn advance(item: &mut ItemFunction, input: Input, group: Value, step: u32) {
    let Some((_, first)) = item.params().find(|it| it.0 == input) else { return };
    let (function, mut replaced) = (&mut item.function, Replacements::default());
    let (own, entry) = (function.add_value(Type::I64), function.entry());
    replaced.insert(first, own);
    replaced.apply(function);
    let body = std::mem::take(&mut function.blocks[entry].insts);
    let mut builder = Builder::new(function, entry);
    let step = builder.constant(Type::I64, step.into());
    let distance = builder.binary_with(BinaryOp::Mul, Flags::NO_UNSIGNED_WRAP, group, step);
    builder.define(own, Op::Binary(BinaryOp::Add, Flags::NO_UNSIGNED_WRAP), &[first, distance]);
    function.blocks[entry].insts.extend(body);
}

/// The addresses at which local memory is loaded and stored, and the sizes of their lanes as a set of
/// bits. There are none if a pointer to it has another use, or may point elsewhere.
fn local_accesses(item: &ItemFunction) -> Option<(FxHashSet<Value>, u32)> {
    let (function, definitions) = (&item.function, Definitions::new(&item.function));
    let is_local = |&root: &Value| {
        matches!(
            item.input_of(root),
            Some(Input::Local { .. } | Input::Argument { local: true, .. })
        )
    };
    let (mut addresses, mut sizes) = (FxHashSet::default(), 0);
    for inst in function.insts() {
        let args = inst.args.iter().enumerate();
        for (position, &pointer) in args.filter(|it| function.ty(*it.1).scalar == Scalar::Ptr) {
            let bytes = || function.ty(inst.accessed()).scalar.bytes();
            match inst.op {
                Op::Offset { .. } | Op::Select if !function.ty(inst.result()).is_vector() => {}
                Op::Compare(_) | Op::Prefetch => {}
                _ if !definitions.roots(pointer).iter().any(is_local) => {}
                Op::Load(access) | Op::Store(access)
                    if position == 0
                        && !access.volatile
                        && access.align >= bytes()
                        && definitions.roots(pointer).iter().all(is_local) =>
                {
                    addresses.insert(pointer);
                    sizes |= bytes();
                }
                _ => return None,
            }
        }
    }
    Some((addresses, sizes))
}

/// Pointers keep the values that they have for a single group, and each access finds its group's copy.
fn interleave_local_memory(item: &mut ItemFunction, group: Value) -> Option<()> {
    let (addresses, sizes) = local_accesses(item)?;
    if addresses.is_empty() {
        return Some(());
    }
    let start = item.input(Input::Local { offset: 0, align: 8 });
    let copies = item.function.constant(Type::I64, MERGED_GROUPS.into());
    let arena = InterleavedCopies { start, copy: group, copies, granule: granule_for(sizes) };
    let is_local = |inst: &Inst| {
        matches!(inst.op, Op::Load(_) | Op::Store(_)) && addresses.contains(&inst.args[0])
    };
    let mut replaced = Replacements::default();
    rewrite_insts(&mut item.function, |builder, inst| {
        if !is_local(&inst) {
            return builder.push(inst);
        }
        let [address, start] =
            [inst.args[0], start].map(|it| builder.convert(Conversion::Bitcast, it, Type::I64));
        let offset = builder.binary(BinaryOp::Sub, address, start);
        if let Some(loaded) = arena.access(builder, &inst, offset) {
            replaced.insert(inst.result(), loaded);
        }
    });
    replaced.apply(&mut item.function);
    Some(())
}
