//! What reaches across lanes or runs one lane at a time: atomics, calls and sub-group operations.

use ferrocl_ir::abi::{ROW_FUNCTION, ROW_OPERANDS};
use ferrocl_ir::{
    AtomicOp, BinaryOp, Conversion, Edge, Inst, Op, Predicate, Scalar, Type, UnaryOp, Value,
};

use super::address::Addresses;
use super::{Form, Widener};
use crate::atomics;
use crate::remark::RemarkKind;
use crate::traits::tells_of_access;

impl Widener<'_> {
    /// Memory for the lanes of a vector, where they can be picked by number.
    fn lane_memory(&mut self, scalar: Scalar) -> Value {
        let bytes = self.wide(in_memory(scalar)).bytes();
        let slot = self.builder.function.add_slot(bytes.into(), bytes.min(64));
        self.builder.slot_address(slot)
    }

    fn put_in_memory(&mut self, address: Value, value: Value) {
        let ty = self.builder.ty(value);
        let value = self.builder.convert(
            Conversion::ZeroExtend,
            value,
            ty.with_scalar(in_memory(ty.scalar)),
        );
        self.builder.store(address, value);
    }

    fn out_of_memory(&mut self, ty: Type, address: Value) -> Value {
        let value = self.builder.load(ty.with_scalar(in_memory(ty.scalar)), address);
        if ty.scalar == Scalar::Bool {
            self.builder.compare_constant(Predicate::Ne, value, 0)
        } else {
            value
        }
    }

    fn spill(&mut self, vector: Value) -> Value {
        let memory = self.lane_memory(self.builder.ty(vector).scalar);
        self.put_in_memory(memory, vector);
        memory
    }

    fn lane_in(&mut self, memory: Value, scalar: Scalar, lane: Value) -> Value {
        self.builder.offset(memory, lane, scalar.bytes().into())
    }

    fn mask_bits(&mut self, mask: Value) -> Value {
        self.builder.value(Op::MaskBits, &[mask], Type::I64)
    }

    /// The value of the last lane in the mask, or of any lane if there is none.
    pub(super) fn last_active(&mut self, vector: Value, mask: Option<Value>) -> Value {
        let Some(mask) = mask else { return self.builder.extract(vector, self.lanes - 1) };
        let bits = self.mask_bits(mask);
        let bits = self.builder.binary_constant(BinaryOp::Or, bits, 1);
        let above = self.builder.value(Op::Unary(UnaryOp::Clz), &[bits], Type::I64);
        let lane = self.builder.binary_constant(BinaryOp::Xor, above, 63);
        self.pick(vector, lane)
    }

    fn pick(&mut self, vector: Value, lane: Value) -> Value {
        let ty = self.builder.ty(vector).element();
        let memory = self.spill(vector);
        let address = self.lane_in(memory, ty.scalar, lane);
        self.out_of_memory(ty, address)
    }

    /// Writes a loop over the lanes of a mask, in rising order.
    fn for_each_lane(&mut self, mask: Option<Value>, body: impl FnOnce(&mut Self, Value)) {
        let [head, done] = [(); 2].map(|()| self.builder.function.add_block());
        let state = self.builder.function.add_param(head, Type::I64);
        let Some(mask) = mask else {
            let zero = self.builder.constant(Type::I64, 0);
            self.builder.jump(Edge::new(head, [zero]));
            self.builder.block = head;
            body(self, state);
            let next = self.builder.binary_constant(BinaryOp::Add, state, 1);
            let more = self.builder.compare_constant(Predicate::Ne, next, self.lanes.into());
            self.builder.branch(more, Edge::new(head, [next]), done);
            self.builder.block = done;
            return;
        };
        let go_on = |this: &mut Self, bits| {
            let more = this.builder.compare_constant(Predicate::Ne, bits, 0);
            this.builder.branch(more, Edge::new(head, [bits]), done);
        };
        let bits = self.mask_bits(mask);
        go_on(self, bits);
        self.builder.block = head;
        let lane = self.builder.value(Op::Unary(UnaryOp::Ctz), &[state], Type::I64);
        body(self, lane);
        let less = self.builder.binary_constant(BinaryOp::Sub, state, 1);
        let rest = self.builder.binary(BinaryOp::And, state, less);
        go_on(self, rest);
        self.builder.block = done;
    }

    /// Runs an instruction once for each work-item; `write` appends it for one lane's operands.
    fn per_lane(
        &mut self,
        inst: &Inst,
        write: impl Fn(&mut Self, &[Value], &[Type]) -> Vec<Value>,
    ) {
        let types: Vec<Type> = inst.results.iter().map(|&result| self.source.ty(result)).collect();
        let mut forms = vec![Form::default(); types.len()];
        let rows = usize::from(self.config.packet.rows);
        for row in 0..rows {
            let operands: Vec<Operand> = inst
                .args
                .iter()
                .enumerate()
                .map(|(position, &arg)| {
                    self.operand(arg, row, position == 0 && matches!(inst.op, Op::Atomic(..)))
                })
                .collect();
            let outputs: Vec<Value> = types.iter().map(|ty| self.lane_memory(ty.scalar)).collect();
            let mask = self.row_mask(row, rows);
            let body = |this: &mut Self, lane| {
                let args: Vec<Value> =
                    operands.iter().map(|&operand| this.lane_of(operand, lane)).collect();
                for (result, &memory) in write(this, &args, &types).into_iter().zip(&outputs) {
                    let address = this.lane_in(memory, this.builder.ty(result).scalar, lane);
                    this.put_in_memory(address, result);
                }
            };
            if matches!(inst.op, Op::Atomic(..)) {
                // Next to an atomic in local memory, looking for the next lane takes long.
                self.for_full_and_partial(mask, |this, mask| {
                    this.for_each_lane(mask, body);
                    Vec::new()
                });
            } else {
                self.for_each_lane(mask, body);
            }
            for ((form, ty), memory) in forms.iter_mut().zip(&types).zip(outputs) {
                form.vectors.push(self.out_of_memory(self.wide(ty.scalar), memory));
            }
        }
        for (&result, form) in inst.results.iter().zip(forms) {
            self.forms[result] = form;
        }
    }

    fn operand(&mut self, value: Value, row: usize, is_accessed: bool) -> Operand {
        let ty = self.source.ty(value);
        if self.shape(value).is_flat() {
            return Operand::Flat(self.scalar(value, row));
        }
        if is_accessed
            && let Addresses::Indexed { base, indices, scale, .. } = self.addresses(value, row)
        {
            return Operand::Indexed { base, memory: self.spill(indices), scale };
        }
        let vector = self.vector(value, row);
        Operand::Lanes { memory: self.spill(vector), ty }
    }

    fn lane_of(&mut self, operand: Operand, lane: Value) -> Value {
        match operand {
            Operand::Flat(value) => value,
            Operand::Indexed { base, memory, scale } => {
                let index = self.lane_of(Operand::Lanes { memory, ty: Type::I32 }, lane);
                self.builder.offset(base, index, scale)
            }
            Operand::Lanes { memory, ty } => {
                let address = self.lane_in(memory, ty.scalar, lane);
                self.out_of_memory(ty, address)
            }
        }
    }

    pub(super) fn call_for_lanes(&mut self, inst: &Inst) {
        if tells_of_access(inst) {
            return self.call_for_rows(inst);
        }
        self.remark(RemarkKind::ForEachLane, "call for each lane");
        self.per_lane(inst, |this, args, types| {
            this.builder.inst(inst.op.clone(), args, types).to_vec()
        });
    }

    /// Tells the host of a whole row's accesses at once. It answers with a word for each lane.
    fn call_for_rows(&mut self, inst: &Inst) {
        let (lanes, rows) = (u64::from(self.lanes), usize::from(self.config.packet.rows));
        let bytes = 8 * lanes * ROW_OPERANDS as u64;
        let slot = *self.operands.get_or_insert_with(|| self.builder.function.add_slot(bytes, 64));
        let table = self.builder.slot_address(slot);
        let stride = match [0, 1, 2].map(|at| {
            Some(self.shape(inst.args[at])).filter(|it| it.is_exact()).map(|it| it.stride)
        }) {
            [Some(1), Some(0), Some(stride)] => stride,
            _ => -1,
        };
        let mut form = Form::default();
        for row in 0..rows {
            for (position, &arg) in (0..).zip(&inst.args) {
                let (place, operand) = (
                    self.builder.offset_bytes(table, 8 * lanes as i64 * position),
                    self.vector(arg, row),
                );
                self.builder.store(place, operand);
            }
            let mask = self.row_mask(row, rows);
            let mask = self.mask_or_all(mask);
            let [count, lanes, stride] = [inst.args.len() as u64, lanes, stride as u64]
                .map(|it| self.builder.constant(Type::I64, it));
            let args = [table, count, lanes, self.mask_bits(mask), stride];
            let results = self.builder.call(ROW_FUNCTION.into(), &args, &[Type::PTR])[0];
            form.vectors.push(self.builder.load(self.wide(Scalar::I64), results));
        }
        if let Some(&result) = inst.results.first() {
            self.forms[result] = form;
        }
    }

    fn one_atomic(
        &mut self,
        inst: &Inst,
        op: AtomicOp,
        args: &[Value],
        types: &[Type],
    ) -> Vec<Value> {
        if self.local_atomics.contains(&inst.args[0]) {
            return Vec::from_iter(atomics::unlocked(
                &mut self.builder,
                op,
                args,
                types.first().copied(),
            ));
        }
        self.builder.inst(inst.op.clone(), args, types).to_vec()
    }

    pub(super) fn atomic(&mut self, inst: &Inst, op: AtomicOp) {
        if op == AtomicOp::Load && self.shape(inst.args[0]).is_flat() {
            return self.shared_atomic_load(inst);
        }
        match atomics::arithmetic(op).filter(|_| self.shape(inst.args[0]).is_flat()) {
            Some(arithmetic) => self.merged_atomic(inst, op, arithmetic),
            None => {
                self.remark(RemarkKind::ForEachLane, "atomic for each lane");
                self.per_lane(inst, |this, args, types| this.one_atomic(inst, op, args, types));
            }
        }
    }

    /// The lanes of a row read one address at one time, so a single load serves them all.
    fn shared_atomic_load(&mut self, inst: &Inst) {
        let (ty, rows) = (self.source.ty(inst.result()), self.rows_of(self.shape(inst.args[0])));
        let load = |row| {
            let address = self.wanted_address(inst.args[0], row, rows);
            self.one_atomic(inst, AtomicOp::Load, &[address], &[ty])[0]
        };
        let scalars = (0..rows).map(load).collect();
        self.forms[inst.result()] = Form { scalars, ..Form::default() };
    }

    /// One atomic operation for a whole row. Each lane sees what the lanes before it have done.
    fn merged_atomic(&mut self, inst: &Inst, op: AtomicOp, arithmetic: BinaryOp) {
        let ty = self.source.ty(inst.result());
        let combine = if arithmetic == BinaryOp::Sub { BinaryOp::Add } else { arithmetic };
        let neutral = match combine {
            BinaryOp::And | BinaryOp::UMin => u64::MAX,
            BinaryOp::SMin => ty.scalar.mask() >> 1,
            BinaryOp::SMax => 1 << (ty.scalar.bits() - 1),
            _ => 0,
        };
        let (lanes, rows) = (self.lanes, usize::from(self.config.packet.rows));
        let neutral = self.builder.constant(ty.with_lanes(lanes), neutral);
        let mut form = Form::default();
        for row in 0..rows {
            let mut operands = self.vector(inst.args[1], row);
            if let Some(mask) = self.row_mask(row, rows) {
                operands = self.builder.select(mask, operands, neutral);
            }
            let total = self.builder.value(Op::Reduce(combine), &[operands], ty);
            let address = self.wanted_address(inst.args[0], row, rows);
            let old = self.one_atomic(inst, op, &[address, total], &[ty])[0];

            let shift = |this: &mut Self, vector, by| {
                this.builder.shuffle(neutral, vector, lanes - by..2 * lanes - by)
            };
            let mut before = shift(self, operands, 1);
            for by in (0..lanes.ilog2()).map(|power| 1 << power) {
                let earlier = shift(self, before, by);
                before = self.builder.binary(combine, before, earlier);
            }
            let old = self.builder.splat(old, lanes);
            form.vectors.push(self.builder.binary(arithmetic, old, before));
        }
        self.forms[inst.result()] = form;
    }

    /// A sub-group is a packet of one row.
    pub(super) fn ballot(&mut self, inst: &Inst) {
        let mut votes = self.vector(inst.args[0], 0);
        if let Some(mask) = self.row_mask(0, 1) {
            let never = self.builder.constant(self.wide(Scalar::Bool), 0);
            votes = self.builder.select(mask, votes, never);
        }
        let bits = self.mask_bits(votes);
        self.forms[inst.result()] = Form { scalars: [bits][..].into(), ..Form::default() };
    }

    pub(super) fn sub_group_shuffle(&mut self, inst: &Inst) {
        let (value, lane) = (inst.args[0], inst.args[1]);
        let last = u64::from(self.lanes - 1);
        let mut form = Form::default();
        if self.shape(value).is_flat() {
            form.scalars.push(self.scalar(value, 0));
        } else if self.shape(lane).is_flat() {
            let (values, lane) = (self.vector(value, 0), self.scalar(lane, 0));
            let lane = self.builder.binary_constant(BinaryOp::And, lane, last);
            form.scalars.push(self.pick(values, lane));
        } else {
            let (values, lanes) = (self.vector(value, 0), self.vector(lane, 0));
            let ty = self.builder.ty(values);
            let memory = self.spill(values);
            let lanes = self.builder.binary_constant(BinaryOp::And, lanes, last);
            // Unlike a gather, these loads become one shuffle once the lanes are known.
            let picked = (0..self.lanes).map(|lane| {
                let source = self.builder.extract(lanes, lane);
                let address = self.lane_in(memory, ty.scalar, source);
                self.out_of_memory(ty.element(), address)
            });
            let picked: Vec<Value> = picked.collect();
            form.vectors.push(self.builder.build(&picked));
        }
        self.forms[inst.result()] = form;
    }
}

/// An operand of an instruction that runs lane by lane.
#[derive(Clone, Copy)]
enum Operand {
    Flat(Value),
    Lanes {
        memory: Value,
        ty: Type,
    },
    /// An address, from the indices in memory.
    Indexed {
        base: Value,
        memory: Value,
        scale: i64,
    },
}

fn in_memory(scalar: Scalar) -> Scalar {
    if scalar == Scalar::Bool { Scalar::I8 } else { scalar }
}
