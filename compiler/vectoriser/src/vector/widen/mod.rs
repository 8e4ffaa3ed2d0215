//! Writes the function that runs one packet.
//!
//! Each value of the source has a [`Form`]. Blocks are written in the order of the flow, with
//! masks and block parameters in slots; SSA form is restored at the end.

mod address;
mod arithmetic;
mod butterfly;
mod calls;
mod control;
mod guards;
mod lanes;
mod memory;
mod own;
mod prefetches;
mod records;
mod scattered;
mod whole;

pub use calls::decode;
use cranelift_entity::SecondaryMap;
use ferrocl_ir::{
    BinaryOp, Block, Builder, Function, Inst, Location, Op, Scalar, Slot, Type, Value,
};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};

use super::guard::{Guard, Test};
use super::shape::Shape;
use super::{Analysis, Packet, PacketConfig, Versions, sweeps};
use crate::Target;
use crate::definitions::Definitions;
use crate::item::{Input, ItemFunction};
use crate::remark::RemarkKind;

/// A function that runs a packet.
pub struct Widened {
    /// If `guarded`, it returns whether it ran. If `partial`, a last `I32` counts the live lanes.
    pub function: Function,
    /// The input behind each parameter, for lane 0 of the given row.
    pub inputs: Vec<(Input, u16)>,
    pub packet: Packet,
    pub guarded: bool,
    pub partial: bool,
    /// What an author might want to know, by source location.
    pub remarks: Vec<(Location, RemarkKind, &'static str)>,
}

/// One value for each row, or one that all rows share.
type Rows = SmallVec<[Value; 2]>;

fn at(rows: &Rows, row: usize) -> Value {
    rows[row % rows.len()]
}

/// What stands for a value of the source: its lane 0 if the shape has a stride, and all its
/// lanes unless the stride is exact.
#[derive(Clone, Default)]
struct Form {
    scalars: Rows,
    vectors: Rows,
}

struct Widener<'a> {
    item: &'a ItemFunction,
    source: &'a Function,
    definitions: Definitions<'a>,
    analysis: &'a Analysis,
    config: &'a PacketConfig,
    target: &'a Target,
    versions: &'a Versions,
    builder: Builder<'a>,
    lanes: u16,
    forms: SecondaryMap<Value, Form>,
    /// The forms of the components of each vector that is loaded only to be taken apart.
    loaded: FxHashMap<Value, Vec<Form>>,
    /// The lanes that run the current block; none if that is all of them.
    mask: Option<Rows>,
    local_atomics: FxHashSet<Value>,
    /// The addresses of the [`sweeps`] that have no prefetch yet.
    sweeps: FxHashSet<Value>,
    /// Memory that any scalar access may touch in place of an address that no lane wants.
    harmless: Option<Slot>,
    /// Memory for the operands of a host function that takes a whole row.
    operands: Option<Slot>,
    remarks: Vec<(Location, RemarkKind, &'static str)>,
}

/// Widens a region in canonical form.
pub fn widen(
    item: &ItemFunction,
    analysis: &Analysis,
    config: &PacketConfig,
    target: &Target,
    versions: &Versions,
) -> Widened {
    write(item, analysis, config, (target, versions), |widener| {
        let count = widener.builder.function.add_param(widener.builder.block, Type::I32);
        widener.first_lanes(count)
    })
}

/// Widens a kept function in canonical form, as [`calls`] describes.
pub fn widen_callee(
    item: &ItemFunction,
    analysis: &Analysis,
    config: &PacketConfig,
    target: &Target,
    versions: &Versions,
) -> Widened {
    write(item, analysis, config, (target, versions), |widener| {
        calls::receive(&mut widener.builder, Scalar::Bool, widener.lanes)
    })
}

/// If the packet is partial, `entry_mask` adds a last parameter and makes the mask from it.
fn write(
    item: &ItemFunction,
    analysis: &Analysis,
    config: &PacketConfig,
    (target, versions): (&Target, &Versions),
    entry_mask: impl FnOnce(&mut Widener) -> Value,
) -> Widened {
    let (guarded, lanes) = (!analysis.guards.is_empty(), config.packet.lanes);
    let results = item.function.results.iter().map(|ty| calls::passed_type(ty.scalar, lanes));
    let results = Vec::from_iter(results.chain(guarded.then_some(Type::BOOL)));
    let mut function = Function::new(&[], &results);
    let entry = function.entry();
    let mut inputs = Vec::new();
    let mut forms = SecondaryMap::<Value, Form>::new();
    for (position, (input, param)) in (0..).zip(item.params()) {
        let (shape, ty) = (analysis.shape(param), item.function.ty(param));
        if item.function.restrict.contains(&position) && shape.is_exact() {
            function.restrict.push(function.params().len() as u32);
        }
        let rows = if shape.per_row { config.packet.rows } else { shape.has_scalar().into() };
        for row in 0..rows {
            forms[param].scalars.push(function.add_param(entry, ty));
            inputs.push((input, row));
        }
        if !shape.is_exact() {
            let mut builder = Builder::new(&mut function, entry);
            forms[param].vectors.push(calls::receive(&mut builder, ty.scalar, lanes));
        }
    }

    let definitions = Definitions::new(&item.function);
    let mut widener = Widener {
        item,
        source: &item.function,
        sweeps: sweeps::find(item, &definitions, analysis, config),
        definitions,
        analysis,
        config,
        target,
        versions,
        builder: Builder::new(&mut function, entry),
        lanes,
        forms,
        loaded: FxHashMap::default(),
        mask: None,
        local_atomics: crate::atomics::local_addresses(item),
        harmless: None,
        operands: None,
        remarks: Vec::new(),
    };
    let entry_mask = config.partial.then(|| entry_mask(&mut widener));
    widener.check_guards();
    widener.write_blocks(entry_mask);
    let remarks = widener.remarks;

    ferrocl_passes::repair_ssa(&mut function);
    ferrocl_passes::promote(&mut function);
    ferrocl_passes::simplify(&mut function);
    Widened { function, inputs, packet: config.packet, guarded, partial: config.partial, remarks }
}

impl Widener<'_> {
    fn write_inst(&mut self, inst: &Inst, block: Block) {
        self.builder.location = inst.location;
        let is_alive_test = |it: &Guard| it.test == Test::Alive && it.value == inst.result();
        match inst.op {
            Op::Load(_) if self.analysis.guards.iter().any(is_alive_test) => {
                let is_alive = self.builder.constant(Type::I32, u32::MAX.into());
                self.forms[inst.result()] =
                    Form { scalars: smallvec![is_alive], ..Form::default() };
            }
            Op::Load(access) | Op::Store(access) => {
                if self.sweeps.remove(&inst.args[0]) {
                    self.prefetch_sweep(inst.args[0]);
                }
                match self.analysis.record_of_rows(
                    self.source,
                    inst,
                    block,
                    self.config.packet.rows,
                ) {
                    Some(record) => self.access_across_rows(inst, record, access),
                    None if inst.results.is_empty() => self.store(inst, access),
                    None => self.load(inst, access),
                }
            }
            Op::Extract(lane) => {
                self.forms[inst.result()] = self.component(inst.args[0], lane);
            }
            // A store takes its vector apart again.
            Op::Build | Op::Splat if !self.analysis.is_whole(inst.result()) => {}
            Op::Prefetch => self.prefetch(inst.args[0]),
            Op::Fence => self.builder.effect(Op::Fence, &[]),
            Op::Atomic(op, _) => self.atomic(inst, op),
            Op::Call(ref callee) => self.call(inst, callee),
            Op::SubGroupBallot => self.ballot(inst),
            Op::SubGroupShuffle => self.sub_group_shuffle(inst),
            _ => self.arithmetic(inst),
        }
    }

    fn shape(&self, value: Value) -> Shape {
        self.analysis.shape(value)
    }

    fn rows_of(&self, shape: Shape) -> usize {
        if shape.per_row { self.config.packet.rows.into() } else { 1 }
    }

    fn wide(&self, scalar: Scalar) -> Type {
        Type::new(scalar, self.lanes)
    }

    fn remark(&mut self, kind: RemarkKind, text: &'static str) {
        self.remarks.push((self.builder.location, kind, text));
    }

    fn remark_scattered(&mut self, is_store: bool) {
        match is_store {
            true => self.remark(RemarkKind::Scatter, "scatter"),
            false => self.remark(RemarkKind::Gather, "gather"),
        }
    }

    /// Lane 0 of a value whose shape has a scalar.
    fn scalar(&mut self, value: Value, row: usize) -> Value {
        match self.source.lanes(value) {
            Some(lanes) => self.builder.function.constant_lanes(self.source.ty(value), lanes),
            None => at(&self.forms[value].scalars, row),
        }
    }

    /// All lanes of a value.
    fn vector(&mut self, value: Value, row: usize) -> Value {
        let shape = self.shape(value);
        if !shape.is_exact() {
            return at(&self.forms[value].vectors, row);
        }
        let first = self.scalar(value, row);
        self.spread(first, shape.stride)
    }

    /// The vector that starts with `first` and rises by `stride`.
    fn spread(&mut self, first: Value, stride: i64) -> Value {
        let Type { scalar, lanes: components } = self.builder.ty(first);
        if components > 1 {
            return self.in_every_lane(first);
        }
        if stride != 0 && scalar == Scalar::Ptr {
            let steps = self.steps(Scalar::I64, stride);
            return self.builder.offset(first, steps, 1);
        }
        let all = self.builder.splat(first, self.lanes);
        if stride == 0 {
            return all;
        }
        let steps = self.steps(scalar, stride);
        self.builder.binary(BinaryOp::Add, all, steps)
    }

    /// The constant `0, stride, 2 * stride, ...`.
    fn steps(&mut self, scalar: Scalar, stride: i64) -> Value {
        let steps: Vec<u64> =
            (0..self.lanes.into()).map(|lane| stride.wrapping_mul(lane) as u64).collect();
        self.builder.function.constant_lanes(self.wide(scalar), &steps)
    }

    /// The mask of the first `count` lanes.
    fn first_lanes(&mut self, count: Value) -> Value {
        let (lanes, count) = (self.steps(Scalar::I32, 1), self.builder.splat(count, self.lanes));
        self.builder.compare(ferrocl_ir::Predicate::SLt, lanes, count)
    }

    /// One component of a vector of the source, as scalars if the vector's shape is flat.
    fn component(&mut self, vector: Value, lane: u16) -> Form {
        let ty = self.source.ty(vector);
        if let Some(components) = self.loaded.get(&vector) {
            return components[usize::from(lane)].clone();
        }
        if let Some(bits) = self.source.lane_bits(vector, lane) {
            return Form {
                scalars: smallvec![self.builder.constant(ty.element(), bits)],
                ..Form::default()
            };
        }
        let part = match self.definitions.inst(vector) {
            _ if !ty.is_vector() => vector,
            Some(Inst { op: Op::Build | Op::Splat, args, .. }) => {
                args[usize::from(lane) % args.len()]
            }
            _ => {
                let Form { scalars, vectors } = self.forms[vector].clone();
                return Form {
                    scalars: scalars
                        .iter()
                        .map(|&record| self.builder.extract(record, lane))
                        .collect(),
                    vectors: vectors
                        .iter()
                        .map(|&all| self.deinterleave(all, ty.lanes)[usize::from(lane)])
                        .collect(),
                };
            }
        };
        let rows = 0..self.rows_of(self.shape(part));
        match self.shape(vector).is_flat() {
            true => Form {
                scalars: rows.map(|row| self.scalar(part, row)).collect(),
                ..Form::default()
            },
            false => Form {
                vectors: rows.map(|row| self.vector(part, row)).collect(),
                ..Form::default()
            },
        }
    }

    /// The mask for work that is done once for each of `rows` rows; one row stands for all.
    fn row_mask(&mut self, row: usize, rows: usize) -> Option<Value> {
        let mask = self.mask.clone()?;
        Some(if rows == 1 { self.union(&mask) } else { at(&mask, row) })
    }

    /// Some lane of the packet runs each access, but where rows have masks of their own it may be in another.
    fn may_have_empty_rows(&self) -> bool {
        self.mask.as_ref().is_some_and(|rows| rows.len() > 1)
    }

    fn union(&mut self, masks: &Rows) -> Value {
        masks[1..].iter().fold(masks[0], |all, &mask| self.builder.binary(BinaryOp::Or, all, mask))
    }

    fn mask_or_all(&mut self, mask: Option<Value>) -> Value {
        mask.unwrap_or_else(|| self.builder.constant(self.wide(Scalar::Bool), 1))
    }

    fn any(&mut self, mask: Value) -> Value {
        self.builder.value(Op::Reduce(BinaryOp::Or), &[mask], Type::BOOL)
    }

    fn all(&mut self, mask: Value) -> Value {
        self.builder.value(Op::Reduce(BinaryOp::And), &[mask], Type::BOOL)
    }

    /// Writes code twice: for no mask, if the mask is full at run time, and for the mask.
    fn for_full_and_partial(
        &mut self,
        mask: Option<Value>,
        mut write: impl FnMut(&mut Self, Option<Value>) -> Vec<Value>,
    ) -> Vec<Value> {
        let Some(lanes) = mask else { return write(self, None) };
        let is_full = self.all(lanes);
        self.either(is_full, |this, is_full| write(this, mask.filter(|_| !is_full)))
    }

    /// Writes `if condition { write(true) } else { write(false) }` and merges the results.
    fn either(
        &mut self,
        condition: Value,
        mut write: impl FnMut(&mut Self, bool) -> Vec<Value>,
    ) -> Vec<Value> {
        let [yes, no, merge] = [(); 3].map(|()| self.builder.function.add_block());
        self.builder.branch(condition, yes, no);
        let mut results = Vec::new();
        for (block, holds) in [(yes, true), (no, false)] {
            self.builder.block = block;
            results = write(self, holds);
            self.builder.jump(ferrocl_ir::Edge::new(merge, results.clone()));
        }
        self.builder.block = merge;
        let function = &mut *self.builder.function;
        results.iter().map(|&result| function.add_param(merge, function.ty(result))).collect()
    }
}
