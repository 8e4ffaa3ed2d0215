//! Splits vectors into their lanes.

use std::ops::Range;

use cranelift_entity::SecondaryMap;
use ferrocl_ir::{
    Access, BinaryOp, Builder, Conversion, Function, Inst, Op, Scalar, Slot, Terminator, Type,
    Value,
};
use smallvec::SmallVec;

use crate::{Replacements, remove_unreachable_blocks};

type Lanes = SmallVec<[Value; 16]>;

/// Replaces every vector by scalars, in the signature and in calls too, lane by lane.
///
/// With `keep_accesses`, a vector `Load` stays and is followed by an `Extract` of each lane, and a
/// vector `Store` stays and is fed by a `Build`. No other vector remains.
pub fn scalarise(function: &mut Function, keep_accesses: bool) {
    let cfg = remove_unreachable_blocks(function);
    let lane_counts: Vec<_> = function.params().iter().map(|&p| function.ty(p).lanes).collect();
    for position in &mut function.restrict {
        *position = lane_counts[..*position as usize].iter().copied().map(u32::from).sum();
    }
    let split = |ty: &Type| std::iter::repeat_n(ty.element(), ty.lanes.into());
    function.results = function.results.iter().flat_map(split).collect();

    let entry = function.entry();
    let mut scalariser = Scalariser {
        builder: Builder::new(function, entry),
        keep_accesses,
        ranges: SecondaryMap::new(),
        scalars: Vec::new(),
        replacements: Replacements::default(),
        spare: None,
    };
    for &block in cfg.order() {
        let mut data = std::mem::take(&mut scalariser.builder.function.blocks[block]);
        scalariser.builder.block = block;
        scalariser.builder.function.blocks[block].is_rare = data.is_rare;
        scalariser.builder.function.blocks[block].params =
            scalariser.declare(&data.params).to_vec();
        data.insts.into_iter().for_each(|inst| scalariser.inst(inst));
        for edge in data.terminator.edges_mut() {
            edge.args = scalariser.flatten(&edge.args).to_vec();
        }
        if let Terminator::Return(values) = &mut data.terminator {
            *values = scalariser.flatten(values).to_vec();
        }
        scalariser.builder.location = data.location;
        scalariser.builder.terminate(data.terminator);
    }
    scalariser.replacements.apply(function);
}

struct Scalariser<'f> {
    builder: Builder<'f>,
    keep_accesses: bool,
    /// Where the lanes of each vector are in `scalars`.
    ranges: SecondaryMap<Value, Range<u32>>,
    scalars: Vec<Value>,
    replacements: Replacements,
    /// What a lane outside its mask accesses instead, which saves a branch.
    spare: Option<Slot>,
}

impl Scalariser<'_> {
    fn record(&mut self, value: Value, lanes: &[Value]) {
        if let &[scalar] = lanes {
            return self.replacements.insert(value, scalar);
        }
        let start = self.scalars.len() as u32;
        self.scalars.extend(lanes);
        self.ranges[value] = start..self.scalars.len() as u32;
    }

    /// New values for the lanes of parameters or results.
    fn declare(&mut self, values: &[Value]) -> Lanes {
        for &value in values {
            let ty = self.builder.ty(value);
            if ty.is_vector() {
                let fresh = (0..ty.lanes).map(|_| self.builder.function.add_value(ty.element()));
                let lanes: Lanes = fresh.collect();
                self.record(value, &lanes);
            }
        }
        self.flatten(values)
    }

    /// A scalar has itself in every lane.
    fn lane(&mut self, value: Value, lane: u16) -> Value {
        match self.ranges.get(value).filter(|range| !range.is_empty()) {
            Some(range) => self.scalars[range.start as usize + usize::from(lane)],
            None => self.builder.extract(value, lane),
        }
    }

    fn flatten(&mut self, values: &[Value]) -> Lanes {
        let mut lanes = Lanes::new();
        for &value in values {
            lanes.extend((0..self.builder.ty(value).lanes).map(|lane| self.lane(value, lane)));
        }
        lanes
    }

    fn inst(&mut self, inst: Inst) {
        self.builder.location = inst.location;
        let Inst { op, args, results, location } = &inst;
        let has_vectors = args.iter().chain(results).any(|&v| self.builder.ty(v).is_vector());
        match *op {
            Op::MaskedLoad(access)
            | Op::MaskedStore(access)
            | Op::Gather(access)
            | Op::Scatter(access) => self.access(&inst, access, args.last().copied()),
            _ if !has_vectors && *op != Op::MaskBits => self.builder.push(inst),
            Op::Load(_) if self.keep_accesses => {
                let vector = inst.result();
                self.builder.push(inst);
                let lanes = self.flatten(&[vector]);
                self.record(vector, &lanes);
            }
            Op::Store(access) if self.keep_accesses => {
                let lanes = self.flatten(&args[1..]);
                let vector = self.builder.build(&lanes);
                self.builder.effect(Op::Store(access), &[args[0], vector]);
            }
            Op::Load(access) | Op::Store(access) => self.access(&inst, access, None),
            Op::Call(_) => {
                let (args, results) =
                    (self.flatten(args)[..].into(), self.declare(results)[..].into());
                self.builder.push(Inst { op: op.clone(), args, results, location: *location });
            }
            _ => {
                let lanes = self.compute(op, args, self.builder.ty(inst.result()));
                self.record(inst.result(), &lanes);
            }
        }
    }

    /// The lanes of the result of a pure operation.
    fn compute(&mut self, op: &Op, args: &[Value], ty: Type) -> Lanes {
        let operand = self.builder.ty(args[0]);
        let all = 0..ty.lanes;
        match *op {
            Op::Splat => all.map(|_| args[0]).collect(),
            Op::Build => args.into(),
            Op::Extract(lane) => all.map(|_| self.lane(args[0], lane)).collect(),
            Op::Insert(at) => {
                all.map(|lane| self.lane(args[usize::from(lane == at)], lane)).collect()
            }
            Op::Shuffle(ref picked) => {
                let sources = self.flatten(args);
                picked.iter().map(|&lane| sources[usize::from(lane)]).collect()
            }
            Op::Reduce(op) => {
                let lanes = self.flatten(args).into_iter();
                lanes.reduce(|a, b| self.builder.binary(op, a, b)).into_iter().collect()
            }
            Op::MaskBits => {
                let lanes = self.flatten(args);
                all.map(|_| self.pack(&lanes, Type::I64)).collect()
            }
            Op::Convert(..) if operand.lanes != ty.lanes => self.reinterpret(args[0], ty),
            _ => all
                .map(|lane| {
                    let args: SmallVec<[_; 3]> = args.iter().map(|&a| self.lane(a, lane)).collect();
                    self.builder.value(op.clone(), &args, ty.element())
                })
                .collect(),
        }
    }

    /// Joins integers or conditions into a wider integer, the first in the lowest bits.
    fn pack(&mut self, pieces: &[Value], ty: Type) -> Value {
        let width = u64::from(self.builder.ty(pieces[0]).scalar.bits());
        let mut whole = self.builder.convert(Conversion::ZeroExtend, pieces[0], ty);
        for (index, &piece) in (1..).zip(&pieces[1..]) {
            let piece = self.builder.convert(Conversion::ZeroExtend, piece, ty);
            let piece = self.builder.binary_constant(BinaryOp::Shl, piece, index * width);
            whole = self.builder.binary(BinaryOp::Or, whole, piece);
        }
        whole
    }

    /// A bitcast that changes the size of the lanes.
    fn reinterpret(&mut self, value: Value, to: Type) -> Lanes {
        let from = self.builder.ty(value);
        let integer =
            |ty: Type| Type::new(Scalar::integer(ty.scalar.bits()).unwrap_or(ty.scalar), 1);
        let mut pieces = self.flatten(&[value]);
        self.cast(&mut pieces, integer(from));
        let mut lanes = Lanes::new();
        if from.lanes > to.lanes {
            let groups = pieces.chunks(usize::from(from.lanes / to.lanes));
            lanes.extend(groups.map(|group| self.pack(group, integer(to))));
        } else {
            for piece in pieces {
                for shift in (0..from.scalar.bits()).step_by(to.scalar.bits() as usize) {
                    let part = self.builder.binary_constant(BinaryOp::LShr, piece, shift.into());
                    lanes.push(self.builder.convert(Conversion::Truncate, part, integer(to)));
                }
            }
        }
        self.cast(&mut lanes, to.element());
        lanes
    }

    fn cast(&mut self, lanes: &mut [Value], ty: Type) {
        for lane in lanes {
            *lane = self.builder.convert(Conversion::Bitcast, *lane, ty);
        }
    }

    fn access(&mut self, inst: &Inst, access: Access, mask: Option<Value>) {
        let loaded = inst.results.first().copied();
        let ty = self.builder.ty(loaded.unwrap_or_else(|| inst.args[1]));
        let size = ty.scalar.bytes();
        let access = Access { align: access.align.min(size), ..access };
        let mut lanes = Lanes::new();
        for lane in 0..ty.lanes {
            let mut address = match inst.op {
                Op::Gather(_) | Op::Scatter(_) => self.lane(inst.args[0], lane),
                _ => self.builder.offset_bytes(inst.args[0], i64::from(lane) * i64::from(size)),
            };
            let condition = mask.map(|mask| self.lane(mask, lane));
            let condition = condition.filter(|&value| self.builder.function.bits(value) != Some(1));
            if let Some(condition) = condition {
                let spare = *self.spare.get_or_insert_with(|| self.builder.function.add_slot(8, 8));
                let spare = self.builder.slot_address(spare);
                address = self.builder.select(condition, address, spare);
            }
            if loaded.is_some() {
                let value = self.builder.value(Op::Load(access), &[address], ty.element());
                lanes.push(condition.map_or(value, |condition| {
                    let zero = self.builder.constant(ty.element(), 0);
                    self.builder.select(condition, value, zero)
                }));
            } else {
                let value = self.lane(inst.args[1], lane);
                self.builder.effect(Op::Store(access), &[address, value]);
            }
        }
        if let Some(loaded) = loaded {
            self.record(loaded, &lanes);
        }
    }
}
