//! Moves private variables from the stack to the worker's arena, one copy for each work-item.
//!
//! Where all that is done with a variable's address is to load and store through it, its copies
//! are interleaved: element `n` of every work-item lies side by side, so an index that the lanes
//! share gives one contiguous access. Other variables get their copies one after another.

use cranelift_entity::SecondaryMap;
use ferrocl_ir::{
    Access, BinaryOp, Builder, Conversion, Function, Inst, Op, Scalar, Slot, Type, Value,
};
use ferrocl_passes::Replacements;

use crate::definitions::rewrite_insts;
use crate::item::{Input, ItemFunction};

/// Moves every slot, and returns the bytes that one work-item needs.
pub fn relocate(item: &mut ItemFunction, interleave: bool) -> u64 {
    if item.function.slots.is_empty() {
        return 0;
    }
    let plan = if interleave { Interleaving::of(&item.function) } else { Interleaving::default() };
    let arena = Arena {
        base: item.input(Input::Private),
        copy: item.input(Input::Copy),
        copies: item.input(Input::Copies),
    };
    let function = &mut item.function;
    let mut positions = SecondaryMap::<Slot, Position>::new();
    let mut total = 0_u64;
    for (slot, data) in &function.slots {
        let align = u64::from(data.align.max(plan.granules[slot].unwrap_or(1)));
        let size = data.size.next_multiple_of(align);
        let start = total.next_multiple_of(align);
        // The arena is only so aligned; a variable that asks for more is moved up within it.
        let slack = if align > ferrocl_ir::abi::ALIGN { align } else { 0 };
        positions[slot] = Position { start, size, realign: slack };
        total = start.saturating_add(size + slack).min(1 << 48);
    }
    function.slots.clear();

    let mut addresses = Replacements::default();
    rewrite_insts(function, |builder, inst| match inst.op {
        // The pointers into an interleaved variable become offsets from its start.
        Op::SlotAddress(slot) if plan.granules[slot].is_some() => {
            addresses.insert(inst.result(), builder.constant(Type::PTR, 0));
        }
        Op::SlotAddress(slot) => {
            let start = arena.start(builder, positions[slot]);
            let scale = positions[slot].size as i64;
            builder.define(inst.result(), Op::Offset { scale }, &[start, arena.copy]);
        }
        Op::Load(_) | Op::Store(_) => {
            let slot = plan.owners[inst.args[0]];
            match slot.and_then(|slot| Some((positions[slot], plan.granules[slot]?))) {
                Some((position, granule)) => {
                    arena.interleaved_access(builder, &inst, position, granule)
                }
                None => builder.push(inst),
            }
        }
        _ => builder.push(inst),
    });
    addresses.apply(function);
    total.next_multiple_of(8)
}

/// Where a variable lies among the private bytes of one work-item.
#[derive(Clone, Copy, Default)]
struct Position {
    start: u64,
    size: u64,
    realign: u64,
}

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

    fn interleaved_access(
        &self,
        builder: &mut Builder,
        inst: &Inst,
        position: Position,
        granule: u32,
    ) {
        let (Op::Load(access) | Op::Store(access)) = inst.op else { return };
        let stored = inst.args.get(1).copied();
        let ty = builder.ty(inst.accessed());
        let bytes = ty.scalar.bytes();
        let access = Access { align: bytes, ..access };
        let start = self.start(builder, position);
        let offset = builder.convert(Conversion::Bitcast, inst.args[0], Type::I64);
        let offset = builder.resize(Conversion::ZeroExtend, offset, Scalar::I32);
        let copy = builder.resize(Conversion::ZeroExtend, self.copy, Scalar::I32);
        let copy = builder.binary_constant(BinaryOp::Mul, copy, granule.into());
        let copies = builder.resize(Conversion::ZeroExtend, self.copies, Scalar::I32);

        let mut loaded = Vec::new();
        for lane in 0..ty.lanes {
            let step = u64::from(lane) * u64::from(bytes);
            let offset = builder.binary_constant(BinaryOp::Add, offset, step);
            let within = builder.binary_constant(BinaryOp::And, offset, (granule - bytes).into());
            let row = builder.binary(BinaryOp::Sub, offset, within);
            let row = builder.binary(BinaryOp::Mul, row, copies);
            let index = builder.binary(BinaryOp::Add, row, within);
            let index = builder.binary(BinaryOp::Add, index, copy);
            let address = builder.offset(start, index, 1);
            match stored {
                Some(value) => {
                    let value = builder.extract(value, lane);
                    builder.effect(Op::Store(access), &[address, value]);
                }
                None if ty.is_vector() => {
                    loaded.push(builder.value(Op::Load(access), &[address], ty.element()));
                }
                None => builder.define(inst.result(), Op::Load(access), &[address]),
            }
        }
        if !loaded.is_empty() {
            builder.define(inst.result(), Op::Build, &loaded);
        }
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

/// Which variables can be interleaved.
#[derive(Default)]
struct Interleaving {
    /// The size of the pieces that are interleaved: the widest lane that is accessed.
    granules: SecondaryMap<Slot, Option<u32>>,
    /// The variable that an accessed pointer points into.
    owners: SecondaryMap<Value, Option<Slot>>,
}

impl Interleaving {
    /// Larger variables would take the offsets of a full group past 32 bits.
    const LARGEST: u64 = 1 << 20;

    fn of(function: &Function) -> Self {
        let mut families = Families::of(function);
        let mut plan = Self::default();
        for (slot, data) in &function.slots {
            plan.granules[slot] = (data.size <= Self::LARGEST).then_some(1);
        }
        // How many sources each family has, and its variable if that is the only one.
        let mut sources = SecondaryMap::<Value, u32>::new();
        let mut slots = SecondaryMap::<Value, Option<Slot>>::new();
        for pointer in function.values().filter(|&value| function.ty(value).scalar == Scalar::Ptr) {
            sources[families.head(pointer)] += u32::from(!families.is_derived[pointer]);
        }
        for inst in function.insts() {
            let Op::SlotAddress(slot) = inst.op else { continue };
            match families.head(inst.result()) {
                head if sources[head] == 1 => slots[head] = Some(slot),
                _ => plan.granules[slot] = None,
            }
        }
        for inst in function.insts().filter(|it| !matches!(it.op, Op::Offset { .. } | Op::Select)) {
            for (position, &arg) in inst.args.iter().enumerate() {
                let Some(slot) = slots[families.head(arg)] else { continue };
                let bytes = || function.ty(inst.accessed()).scalar.bytes();
                match inst.op {
                    Op::Load(access) | Op::Store(access)
                        if position == 0 && access.align >= bytes() =>
                    {
                        plan.owners[arg] = Some(slot);
                        plan.granules[slot] = plan.granules[slot].map(|size| size.max(bytes()));
                    }
                    _ => plan.granules[slot] = None,
                }
            }
        }
        plan
    }
}

/// Pointers, grouped with those that they derive from by offsets, selects and block parameters.
#[derive(Default)]
struct Families {
    /// A union-find forest.
    parents: Replacements,
    is_derived: SecondaryMap<Value, bool>,
}

impl Families {
    fn of(function: &Function) -> Self {
        let mut families = Self::default();
        let mut derive = |pointer: Value, source: Value| {
            if function.ty(pointer).scalar == Scalar::Ptr {
                let head = families.head(pointer);
                families.parents.insert(head, source);
                families.is_derived[pointer] = true;
            }
        };
        for data in function.blocks.values() {
            for inst in &data.insts {
                let sources = match inst.op {
                    Op::Offset { .. } => &inst.args[..1],
                    Op::Select => &inst.args[1..],
                    _ => &[],
                };
                sources.iter().for_each(|&source| derive(inst.result(), source));
            }
            for edge in data.terminator.edges() {
                let params = function.blocks[edge.target].params.iter();
                params.zip(&edge.args).for_each(|(&param, &arg)| derive(param, arg));
            }
        }
        families
    }

    fn head(&mut self, pointer: Value) -> Value {
        self.parents.resolve(pointer)
    }
}
