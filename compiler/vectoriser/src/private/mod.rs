//! Moves private variables from the stack to the worker's arena, one copy for each work-item.
//!
//! Where all that is done with a variable's address is to load and store through it, in any function,
//! its copies are interleaved: element `n` of every work-item lies side by side, so an index that the
//! lanes share gives one contiguous access. Other variables get their copies one after another.
//!
//! No function is recursive, so each variable has a fixed place, behind those of all its callers.

mod interleaving;

use cranelift_entity::SecondaryMap;
use ferrocl_ir::{BinaryOp, Builder, Conversion, Function, Inst, Name, Op, Slot, Type, Value};
use ferrocl_passes::{Replacements, called};
use interleaving::{Family, Interleaving};
use rustc_hash::FxHashMap;

use crate::definitions::rewrite_insts;
use crate::interleaved::InterleavedCopies;
use crate::item::{Input, ItemFunction, KeptFunction, pass_inputs};

/// The most bytes of variables that a chain of callees keeps on the stack.
const NESTED_STACK_BYTES: u64 = 16 << 10;

/// A family that spans more would take the offsets of a full group past 32 bits.
const LARGEST_INTERLEAVED: u64 = 1 << 20;

/// What is added to offsets that are compared, so that none equals null or wraps round. An access
/// takes only the low 32 bits.
const BIAS: u64 = 1 << 32;

/// Which variables are moved.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Moved {
    /// All, and they are interleaved where they can be.
    ForPackets,
    /// The kernel's own, and those of its callees that are too large for the stack.
    Kernel,
    /// Only the latter.
    LargeInCallees,
}

/// The bytes of a function's own variables.
pub fn own_bytes(function: &Function) -> u64 {
    function.slots.values().map(|slot| slot.size).fold(0, u64::saturating_add)
}

/// The most bytes of variables that a chain of these functions has at one time.
pub fn nested_bytes(callees: &[KeptFunction]) -> u64 {
    let mut bytes = FxHashMap::<&Name, u64>::default();
    for KeptFunction { name, item } in callees {
        let deepest = called(&item.function).filter_map(|callee| bytes.get(callee)).max();
        bytes.insert(name, own_bytes(&item.function).saturating_add(*deepest.unwrap_or(&0)));
    }
    bytes.into_values().max().unwrap_or(0)
}

/// Moves slots, and returns the bytes that one work-item needs.
pub fn relocate(kernel: &mut ItemFunction, callees: &mut [KeptFunction], moved: Moved) -> u64 {
    let numbers: FxHashMap<Name, usize> =
        callees.iter().map(|it| it.name.clone()).zip(0..).collect();
    let mut items = Vec::from_iter(callees.iter_mut().map(|it| &mut it.item).chain([&mut *kernel]));
    let functions = Vec::from_iter(items.iter().map(|item| &item.function));
    if functions.iter().all(|function| function.slots.is_empty()) {
        return 0;
    }
    let plan = match moved {
        Moved::ForPackets => Interleaving::of(&functions, &numbers),
        _ => Interleaving::default(),
    };
    let (positions, total) = place(&functions, &numbers, &plan, moved);
    let layouts = Vec::from_iter(plan.families.iter().map(|it| Interleaved::of(it, &positions)));
    for (at, item) in items.iter_mut().enumerate() {
        let layout = |pointer: Value| layouts[plan.pointers.get(at)?[pointer]?];
        let is_interleaved = |inst: &Inst| {
            matches!(inst.op, Op::Load(_) | Op::Store(_)) && layout(inst.args[0]).is_some()
        };
        if !positions[at].is_empty() || item.function.insts().any(is_interleaved) {
            rewrite(item, &positions[at], layout);
        }
    }
    pass_inputs(kernel, callees);
    total.next_multiple_of(8)
}

/// The position of each slot that moves, by function, and where the last one ends.
fn place(
    functions: &[&Function],
    numbers: &FxHashMap<Name, usize>,
    plan: &Interleaving,
    moved: Moved,
) -> (Vec<SecondaryMap<Slot, Position>>, u64) {
    let families = plan.families.iter();
    let granules: FxHashMap<_, _> =
        families.flat_map(|it| it.slots.iter().map(|&slot| (slot, it.granule()))).collect();
    let mut positions = vec![SecondaryMap::new(); functions.len()];
    // What the callers of each function have taken of the arena, and of the stack.
    let mut taken = vec![(0_u64, 0_u64); functions.len()];
    let mut total = 0;
    for (at, function) in functions.iter().enumerate().rev() {
        let ((mut end, mut stack), is_kernel) = (taken[at], at == functions.len() - 1);
        let stays = match moved {
            Moved::ForPackets => false,
            _ if is_kernel => moved == Moved::LargeInCallees,
            _ => own_bytes(function) <= NESTED_STACK_BYTES - stack,
        };
        if stays && !is_kernel {
            stack += own_bytes(function);
        }
        for (slot, data) in function.slots.iter().filter(|_| !stays) {
            let align = u64::from(data.align.max(*granules.get(&(at, slot)).unwrap_or(&1)));
            let size = data.size.next_multiple_of(align);
            let start = end.next_multiple_of(align);
            // The arena is only so aligned; a variable that asks for more is moved up within it.
            let slack = if align > ferrocl_ir::abi::ALIGN { align } else { 0 };
            positions[at][slot] = Position { start, size, realign: slack };
            end = start.saturating_add(size + slack).min(1 << 48);
        }
        for &callee in called(function).filter_map(|name| numbers.get(name)) {
            taken[callee] = (taken[callee].0.max(end), taken[callee].1.max(stack));
        }
        total = end.max(total);
    }
    (positions, total)
}

fn rewrite(
    item: &mut ItemFunction,
    positions: &SecondaryMap<Slot, Position>,
    layout: impl Fn(Value) -> Option<Interleaved>,
) {
    let arena = Arena {
        base: item.input(Input::Private),
        copy: item.input(Input::Copy),
        copies: item.input(Input::Copies),
    };
    item.function.slots.clear();
    let mut replaced = Replacements::default();
    rewrite_insts(&mut item.function, |builder, inst| match inst.op {
        // The pointers of an interleaved family become offsets from its start.
        Op::SlotAddress(slot) if let Some(family) = layout(inst.result()) => {
            let offset = family.bias + positions[slot].start - family.position.start;
            replaced.insert(inst.result(), builder.constant(Type::PTR, offset));
        }
        Op::SlotAddress(slot) => {
            let start = arena.start(builder, positions[slot]);
            let scale = positions[slot].size as i64;
            builder.define(inst.result(), Op::Offset { scale }, &[start, arena.copy]);
        }
        Op::Load(_) | Op::Store(_) if let Some(family) = layout(inst.args[0]) => {
            let (Arena { copy, copies, .. }, granule) = (arena, family.granule);
            let start = arena.start(builder, family.position);
            let offset = builder.convert(Conversion::Bitcast, inst.args[0], Type::I64);
            let loaded =
                InterleavedCopies { start, copy, copies, granule }.access(builder, &inst, offset);
            loaded.into_iter().for_each(|loaded| replaced.insert(inst.result(), loaded));
        }
        _ => builder.push(inst),
    });
    replaced.apply(&mut item.function);
}

/// How a family of variables is interleaved.
#[derive(Clone, Copy)]
struct Interleaved {
    /// That of its first variable.
    position: Position,
    granule: u32,
    bias: u64,
}

impl Interleaved {
    fn of(family: &Family, positions: &[SecondaryMap<Slot, Position>]) -> Option<Self> {
        let mut all = family.slots.iter().map(|&(at, slot)| positions[at][slot]);
        let position = all.clone().min_by_key(|it| it.start)?;
        let is_alone = family.slots.iter().all(|slot| *slot == family.slots[0]);
        let fits = all.all(|it| {
            it.start + it.size - position.start <= LARGEST_INTERLEAVED
                && (is_alone || it.realign == 0)
        });
        let bias = if family.is_compared { BIAS } else { 0 };
        fits.then_some(Self { position, granule: family.granule(), bias })
    }
}

/// Where a variable lies among the private bytes of one work-item.
#[derive(Clone, Copy, Default)]
struct Position {
    start: u64,
    size: u64,
    realign: u64,
}

#[derive(Clone, Copy)]
struct Arena {
    base: Value,
    copy: Value,
    copies: Value,
}

impl Arena {
    fn start(&self, builder: &mut Builder, position: Position) -> Value {
        let start = builder.offset(self.base, self.copies, position.start as i64);
        align_up(builder, start, position.realign)
    }
}

/// The first address from `pointer` on that is a multiple of `align`; 0 leaves it as it is.
pub fn align_up(builder: &mut Builder, pointer: Value, align: u64) -> Value {
    if align == 0 {
        return pointer;
    }
    let address = builder.convert(Conversion::Bitcast, pointer, Type::I64);
    let zero = builder.constant(Type::I64, 0);
    let negated = builder.binary(BinaryOp::Sub, zero, address);
    let gap = builder.binary_constant(BinaryOp::And, negated, align - 1);
    builder.offset(pointer, gap, 1)
}
