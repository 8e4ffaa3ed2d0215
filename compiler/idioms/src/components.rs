//! Stores to some components of a vector.
//!
//! Compilers of OpenCL C write `p->x = 1` as a load of the whole vector, an insertion and a store
//! of the whole vector. Another work-item may be writing `p->y` meanwhile, so the store must not
//! put the other components back.

use std::collections::BTreeMap;
use std::ops::Range;

use ferrocl_ir::{Access, Builder, Function, Inst, Op, Predicate, Value};

use crate::displaced;

/// The runs of neighbouring lanes for which a condition holds.
pub fn lane_runs(lanes: u16, holds: impl Fn(u16) -> bool) -> Vec<Range<u16>> {
    let mut runs: Vec<Range<u16>> = Vec::new();
    for lane in (0..lanes).filter(|&lane| holds(lane)) {
        match runs.last_mut() {
            Some(run) if run.end == lane => run.end += 1,
            _ => runs.push(lane..lane + 1),
        }
    }
    runs
}

/// Leaves out of each store the lanes that it has just loaded from the same address. Nobody else
/// sees a slot, so stores to those stay whole, and the slots can still become values.
pub fn narrow_stores(function: &mut Function) {
    let mut definitions = Definitions::new();
    for inst in function.insts().filter(|inst| inst.op.is_pure()) {
        let is_vector = function.ty(inst.result()).is_vector();
        if is_vector || matches!(inst.op, Op::SlotAddress(_) | Op::Offset { .. }) {
            definitions.insert(inst.result(), inst.clone());
        }
    }
    for block in function.blocks.keys() {
        let insts = std::mem::take(&mut function.blocks[block].insts);
        let mut builder = Builder::new(function, block);
        // The vectors that were loaded since the last effect, with their addresses.
        let mut fresh = Vec::new();
        for inst in insts {
            builder.location = inst.location;
            match (&inst.op, &inst.args[..]) {
                (Op::Load(_), &[address]) if builder.ty(inst.result()).is_vector() => {
                    fresh.push((address, inst.result()))
                }
                (&Op::Store(access), &[address, value]) => {
                    let store = Store { definitions: &definitions, access, address, value };
                    let mut loads = fresh.drain(..).filter(|load| load.0 == address).rev();
                    if !store.is_private() && loads.any(|load| store.narrow(&mut builder, load.1)) {
                        continue;
                    }
                }
                (op, _) if op.has_effect() && !matches!(op, Op::Load(_)) => fresh.clear(),
                _ => {}
            }
            builder.push(inst);
        }
    }
}

type Definitions = BTreeMap<Value, Inst>;

struct Store<'d> {
    definitions: &'d Definitions,
    access: Access,
    address: Value,
    value: Value,
}

impl Store<'_> {
    fn definition(&self, value: Value) -> Option<(&Op, &[Value])> {
        self.definitions.get(&value).map(|inst| (&inst.op, &inst.args[..]))
    }

    fn is_private(&self) -> bool {
        let mut root = self.definition(self.address);
        while let Some((Op::Offset { .. }, args)) = root {
            root = self.definition(args[0]);
        }
        matches!(root, Some((Op::SlotAddress(_), _)))
    }

    /// Appends stores of the lanes that differ from `loaded`, if only some do.
    fn narrow(&self, builder: &mut Builder, loaded: Value) -> bool {
        let ty = builder.ty(self.value);
        if ty != builder.ty(loaded) {
            return false;
        }
        let size = u64::from(ty.scalar.bytes());
        if let Some((index, scalars)) = self.dynamic_insertion(builder.function, loaded) {
            let address = builder.offset(self.address, index, size as i64);
            let scalar = builder.extract(scalars, 0);
            builder.effect(Op::Store(displaced(self.access, size)), &[address, scalar]);
            return true;
        }
        let runs =
            lane_runs(ty.lanes, |lane| self.origin(builder.function, lane) != (loaded, lane));
        if runs.first().is_none_or(|run| run.len() == ty.lanes.into()) {
            return false;
        }
        for run in runs {
            let offset = u64::from(run.start) * size;
            let address = builder.offset_bytes(self.address, offset as i64);
            let part = match run.len() {
                1 => builder.extract(self.value, run.start),
                _ => builder.shuffle(self.value, self.value, run),
            };
            builder.effect(Op::Store(displaced(self.access, offset)), &[address, part]);
        }
        true
    }

    /// The earliest vector, and the lane of it, that a stored lane is a copy of.
    fn origin(&self, function: &Function, mut lane: u16) -> (Value, u16) {
        let mut vector = self.value;
        loop {
            (vector, lane) = match self.definition(vector) {
                Some((&Op::Insert(replaced), args)) if replaced != lane => (args[0], lane),
                Some((Op::Shuffle(sources), args)) => {
                    let (at, width) = (sources[usize::from(lane)], function.ty(args[0]).lanes);
                    (args[usize::from(at / width)], at % width)
                }
                _ => return (vector, lane),
            };
        }
    }

    /// The index, and the new component in every lane, if the value is what
    /// [`insert_dynamic`](crate::insert_dynamic) makes of `loaded`.
    fn dynamic_insertion(&self, function: &Function, loaded: Value) -> Option<(Value, Value)> {
        let (Op::Select, &[chosen, scalars, rest]) = self.definition(self.value)? else {
            return None;
        };
        let (Op::Compare(Predicate::Eq), &[indices, positions]) = self.definition(chosen)? else {
            return None;
        };
        let (Op::Splat, &[index]) = self.definition(indices)? else { return None };
        let is_splat = function.bits(scalars).is_some()
            || matches!(self.definition(scalars), Some((Op::Splat, _)));
        let lanes = 0..function.ty(loaded).lanes.into();
        let counts_lanes = function.lanes(positions)?.iter().copied().eq(lanes);
        let is_int = function.ty(index) == ferrocl_ir::Type::I32;
        (rest == loaded && is_splat && counts_lanes && is_int).then_some((index, scalars))
    }
}
