//! Gives each pointer its bounds: the object that it was derived from, and where in that it points.
//!
//! Bounds are values that travel beside the pointer through offsets, selects and block parameters,
//! so an address that lands in another object is still out of its own. A private variable that
//! holds pointers is followed by *planes* of its own size, which keep their bounds. A pointer from
//! anywhere else is looked up by its address.

use std::mem::offset_of;

use cranelift_entity::SecondaryMap;
use ferrocl_ir::{
    Access, BinaryOp, Block, Builder, Conversion, Function, Inst, Op, Predicate, Scalar, Type,
    Value,
};
use ferrocl_vectoriser::Definitions;
use rustc_hash::FxHashSet;

use crate::ObjectKind;
use crate::emit::{Parameters, either, prepend, when, word};
use crate::objects::Objects;
use crate::protocol::{HOLDS_POINTERS, Hidden, Hook, Resolved, UNBOUNDED};

/// The pointer for which the others were written, then its offset, size and object.
const PLANES: i64 = 4;

/// Larger variables get no planes.
const LARGEST_HOLDER: u64 = 4096;

#[derive(Clone, Copy)]
pub struct Bounds {
    pub offset: Value,
    pub size: Value,
    pub object: Value,
}

impl Bounds {
    fn parts(self) -> [Value; 3] {
        [self.offset, self.size, self.object]
    }

    fn from_parts(parts: &[Value]) -> Self {
        Self { offset: parts[0], size: parts[1], object: parts[2] }
    }

    /// Whether so many bytes lie within the object.
    pub fn hold(self, builder: &mut Builder, bytes: Value) -> Value {
        // Both operands are far below 2^63 wherever the access fits at all.
        let fits = builder.compare(Predicate::ULe, bytes, self.size);
        let last = builder.binary(BinaryOp::Sub, self.size, bytes);
        let end = builder.binary_constant(BinaryOp::Add, last, 1);
        let none = word(builder, 0);
        let end = builder.select(fits, end, none);
        builder.compare(Predicate::ULt, self.offset, end)
    }

    /// Whether the object has planes, and so many bytes lie within it.
    fn have_planes(self, builder: &mut Builder, bytes: Value) -> Value {
        let flag = builder.binary_constant(BinaryOp::And, self.object, HOLDS_POINTERS);
        let holds_pointers = builder.compare_constant(Predicate::Ne, flag, 0);
        let is_inside = self.hold(builder, bytes);
        builder.binary(BinaryOp::And, holds_pointers, is_inside)
    }

    fn plane(self, builder: &mut Builder, address: Value, plane: i64) -> Value {
        builder.offset(address, self.size, plane + 1)
    }
}

pub struct Provenance {
    bounds: SecondaryMap<Value, Option<Bounds>>,
    /// The private variables that have planes.
    holders: FxHashSet<usize>,
    /// The pointers of unknown origin whose bounds something needs.
    needed: FxHashSet<Value>,
    /// The positions of each block's pointer parameters, whose bounds follow all of them.
    carried: SecondaryMap<Block, Vec<usize>>,
}

fn moves_pointer(function: &Function, inst: &Inst) -> bool {
    matches!(inst.op, Op::Load(_) | Op::Store(_)) && function.ty(inst.accessed()) == Type::PTR
}

/// The private variables that pointers are stored in, loaded from or copied through.
fn holders(function: &Function, definitions: &Definitions, objects: &Objects) -> FxHashSet<usize> {
    let slots = |pointer| {
        let origins = objects.origins(function, definitions, pointer).into_iter().flatten();
        origins.filter(|&object| objects.slot(object).is_some()).collect::<Vec<_>>()
    };
    let moves = function.insts().filter(|inst| moves_pointer(function, inst));
    let mut holders: FxHashSet<usize> = moves.flat_map(|inst| slots(inst.args[0])).collect();
    let copies = function.insts().filter(|inst| matches!(inst.op, Op::Copy(_)));
    let copies: Vec<_> = copies.map(|it| [slots(it.args[0]), slots(it.args[1])].concat()).collect();
    let mut known = 0;
    while std::mem::replace(&mut known, holders.len()) < holders.len() {
        for copy in &copies {
            if copy.iter().any(|slot| holders.contains(slot)) {
                holders.extend(copy);
            }
        }
    }
    let suits = |size: u64| size.is_multiple_of(8) && size <= LARGEST_HOLDER;
    holders.retain(|&object| objects.all[object].size.is_some_and(suits));
    holders
}

impl Provenance {
    /// Prepares a function in which these pointers are accessed.
    pub fn new(function: &mut Function, objects: &Objects, accessed: &[Value]) -> Self {
        let definitions = Definitions::new(function);
        let holders = holders(function, &definitions, objects);
        let stores = function.insts().filter(|inst| moves_pointer(function, inst));
        let stored = stores.filter_map(|inst| inst.args.get(1)).filter(|_| !holders.is_empty());
        let needed = accessed.iter().chain(stored).flat_map(|&it| definitions.roots(it)).collect();

        let (mut bounds, mut carried) = (SecondaryMap::new(), SecondaryMap::<_, Vec<_>>::new());
        for block in function.blocks.keys().skip(1) {
            for (position, param) in function.blocks[block].params.clone().into_iter().enumerate() {
                if function.ty(param) == Type::PTR {
                    let parts = [(); 3].map(|()| function.add_param(block, Type::I64));
                    bounds[param] = Some(Bounds::from_parts(&parts));
                    carried[block].push(position);
                }
            }
        }
        Self { bounds, holders, needed, carried }
    }

    fn of_object(&self, function: &mut Function, objects: &Objects, object: usize) -> Bounds {
        let flag = if self.holders.contains(&object) { HOLDS_POINTERS } else { 0 };
        let (offset, size) =
            objects.all[object].size.map_or((UNBOUNDED / 2, UNBOUNDED), |it| (0, it));
        let parts = [offset, size, object as u64 | flag];
        Bounds::from_parts(&parts.map(|bits| function.constant(Type::I64, bits)))
    }

    /// The bounds of a pointer that [`Self::follow`] has seen, a parameter or a constant.
    pub fn of(
        &self,
        function: &mut Function,
        objects: &Objects,
        hidden: &Parameters,
        pointer: Value,
    ) -> Bounds {
        self.bounds[pointer].unwrap_or_else(|| {
            let object = objects.of_root(function, pointer, None).unwrap_or(objects.trusted);
            let mut bounds = self.of_object(function, objects, object);
            match &objects.all[object] {
                given if given.kind == ObjectKind::Argument && given.size.is_none() => {
                    bounds.offset = hidden.get(Hidden::Offset(object));
                    bounds.size = hidden.get(Hidden::Size(object));
                }
                given if given.kind == ObjectKind::Null => {
                    bounds.offset =
                        function.constant(Type::I64, function.bits(pointer).unwrap_or(0));
                }
                _ => {}
            }
            bounds
        })
    }

    /// Appends what keeps the bounds up to date after an instruction.
    pub fn follow(
        &mut self,
        builder: &mut Builder,
        objects: &Objects,
        hidden: &Parameters,
        inst: &Inst,
    ) {
        let of = |builder: &mut Builder, at: usize| {
            self.of(builder.function, objects, hidden, inst.args[at])
        };
        match inst.op {
            _ if self.holders.is_empty() => {}
            Op::Store(_) if moves_pointer(builder.function, inst) => {
                let (holder, stored) = (of(builder, 0), of(builder, 1));
                store_planes(builder, inst, holder, stored);
            }
            Op::Copy(access) => {
                let (to, from) = (of(builder, 0), of(builder, 1));
                copy_planes(builder, inst, access, to, from);
            }
            _ => {}
        }
        let pointers = inst.results.iter().filter(|&&result| builder.ty(result) == Type::PTR);
        let mut found = Vec::new();
        for pointer in pointers.copied().collect::<Vec<_>>() {
            let object = objects.of_root(builder.function, pointer, Some(&inst.op));
            let bounds = match (&inst.op, object) {
                (&Op::Offset { scale }, _) => {
                    let base = of(builder, 0);
                    let index = builder.resize(Conversion::SignExtend, inst.args[1], Scalar::I64);
                    let step = builder.binary_constant(BinaryOp::Mul, index, scale as u64);
                    Bounds { offset: builder.binary(BinaryOp::Add, base.offset, step), ..base }
                }
                (Op::Select, _) => {
                    let pairs = of(builder, 1).parts().into_iter().zip(of(builder, 2).parts());
                    let parts = pairs.map(|(yes, no)| builder.select(inst.args[0], yes, no));
                    Bounds::from_parts(&parts.collect::<Vec<_>>())
                }
                (_, Some(object)) => self.of_object(builder.function, objects, object),
                _ if !self.needed.contains(&pointer) => {
                    self.of_object(builder.function, objects, objects.trusted)
                }
                (Op::Load(_), _) if !self.holders.is_empty() => {
                    let holder = of(builder, 0);
                    load_planes(builder, inst, holder)
                }
                _ => resolve(builder, pointer),
            };
            found.push((pointer, bounds));
        }
        found.into_iter().for_each(|(pointer, bounds)| self.bounds[pointer] = Some(bounds));
    }

    /// Passes bounds along the edges, and makes room for the planes.
    pub fn finish(self, function: &mut Function, objects: &Objects, hidden: &Parameters) {
        for block in function.blocks.keys() {
            let mut terminator = std::mem::take(&mut function.blocks[block].terminator);
            for edge in terminator.edges_mut() {
                for &position in &self.carried[edge.target] {
                    edge.args
                        .extend(self.of(function, objects, hidden, edge.args[position]).parts());
                }
            }
            function.blocks[block].terminator = terminator;
        }
        let mut holders = Vec::from_iter(self.holders);
        holders.sort_unstable();
        prepend(function, function.entry(), |builder| {
            for slot in holders.into_iter().filter_map(|object| objects.slot(object)) {
                let data = &mut builder.function.slots[slot];
                let size = data.size;
                (data.size, data.align) = (size * (1 + PLANES as u64), data.align.max(8));
                let start = builder.slot_address(slot);
                let first = builder.offset_bytes(start, size as i64);
                // No pointer is all ones, so nothing in the planes counts yet.
                let (byte, bytes) = (builder.constant(Type::I8, 0xff), word(builder, size));
                builder.effect(Op::Fill(Access::aligned(8)), &[first, byte, bytes]);
            }
        });
    }
}

fn store_planes(builder: &mut Builder, store: &Inst, holder: Bounds, stored: Bounds) {
    let bytes = word(builder, 8);
    let has_planes = holder.have_planes(builder, bytes);
    when(builder, has_planes, |builder| {
        for (plane, value) in (0..).zip([store.args[1]].into_iter().chain(stored.parts())) {
            let address = holder.plane(builder, store.args[0], plane);
            builder.effect(store.op.clone(), &[address, value]);
        }
    });
}

fn copy_planes(builder: &mut Builder, copy: &Inst, access: Access, to: Bounds, from: Bounds) {
    let bytes = copy.args[2];
    let (ours, theirs) = (to.have_planes(builder, bytes), from.have_planes(builder, bytes));
    let both = builder.binary(BinaryOp::And, ours, theirs);
    when(builder, both, |builder| {
        for plane in 0..PLANES {
            let destination = to.plane(builder, copy.args[0], plane);
            let source = from.plane(builder, copy.args[1], plane);
            let access = Access::aligned(access.align.min(8));
            builder.effect(Op::Copy(access), &[destination, source, bytes]);
        }
    });
}

/// The bounds of a loaded pointer: from the planes, if they were written for that very pointer.
fn load_planes(builder: &mut Builder, load: &Inst, holder: Bounds) -> Bounds {
    let read = |builder: &mut Builder, plane, ty| {
        let address = holder.plane(builder, load.args[0], plane);
        builder.value(load.op.clone(), &[address], ty)
    };
    let bytes = word(builder, 8);
    let has_planes = holder.have_planes(builder, bytes);
    let are_current = either(builder, has_planes, |builder, has_planes| {
        if !has_planes {
            return vec![builder.constant(Type::BOOL, 0)];
        }
        let recorded = read(builder, 0, Type::PTR);
        vec![builder.compare(Predicate::Eq, recorded, load.result())]
    });
    Bounds::from_parts(&either(builder, are_current[0], |builder, are_current| match are_current {
        true => (1..PLANES).map(|plane| read(builder, plane, Type::I64)).collect(),
        false => resolve(builder, load.result()).parts().into(),
    }))
}

fn resolve(builder: &mut Builder, pointer: Value) -> Bounds {
    let found = builder.call(Hook::Resolve.symbol(), &[pointer], &[Type::PTR])[0];
    let fields =
        [offset_of!(Resolved, start), offset_of!(Resolved, size), offset_of!(Resolved, object)];
    let [start, size, object] = fields.map(|field| {
        let address = builder.offset_bytes(found, field as i64);
        builder.load(Type::I64, address)
    });
    let address = builder.convert(Conversion::Bitcast, pointer, Type::I64);
    Bounds { offset: builder.binary(BinaryOp::Sub, address, start), size, object }
}
