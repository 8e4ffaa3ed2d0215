//! Appends instructions to a block.

use smallvec::SmallVec;

use crate::{
    Access, BinaryOp, Block, Conversion, Edge, Flags, Function, Inst, Location, Name, Op,
    Predicate, Scalar, Slot, Terminator, Type, Value,
};

/// A position at the end of a block. It folds nothing and checks nothing.
pub struct Builder<'f> {
    pub function: &'f mut Function,
    pub block: Block,
    /// The location that new instructions get.
    pub location: Location,
}

impl<'f> Builder<'f> {
    pub fn new(function: &'f mut Function, block: Block) -> Self {
        Self { function, block, location: Location::default() }
    }

    pub fn ty(&self, value: Value) -> Type {
        self.function.ty(value)
    }

    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.function.constant(ty, bits)
    }

    /// Appends an instruction whose results exist already.
    pub fn push(&mut self, inst: Inst) {
        self.function.blocks[self.block].insts.push(inst);
    }

    /// Appends an instruction that defines an existing value.
    pub fn define(&mut self, result: Value, op: Op, args: &[Value]) {
        let results = SmallVec::from_slice(&[result]);
        self.push(Inst { op, args: args.into(), results, location: self.location });
    }

    /// Appends an instruction with any number of results.
    pub fn inst(&mut self, op: Op, args: &[Value], types: &[Type]) -> SmallVec<[Value; 2]> {
        let results: SmallVec<_> = types.iter().map(|&ty| self.function.add_value(ty)).collect();
        self.push(Inst {
            op,
            args: args.into(),
            results: results.clone(),
            location: self.location,
        });
        results
    }

    /// Appends an instruction with one result.
    pub fn value(&mut self, op: Op, args: &[Value], ty: Type) -> Value {
        self.inst(op, args, &[ty])[0]
    }

    /// Appends an instruction with no result.
    pub fn effect(&mut self, op: Op, args: &[Value]) {
        self.inst(op, args, &[]);
    }

    pub fn binary(&mut self, op: BinaryOp, a: Value, b: Value) -> Value {
        self.binary_with(op, Flags::NONE, a, b)
    }

    pub fn binary_with(&mut self, op: BinaryOp, flags: Flags, a: Value, b: Value) -> Value {
        self.value(Op::Binary(op, flags), &[a, b], self.ty(a))
    }

    /// A binary operation whose second operand is a constant.
    pub fn binary_constant(&mut self, op: BinaryOp, a: Value, bits: u64) -> Value {
        let b = self.constant(self.ty(a), bits);
        self.binary(op, a, b)
    }

    pub fn not(&mut self, value: Value) -> Value {
        self.binary_constant(BinaryOp::Xor, value, u64::MAX)
    }

    pub fn compare(&mut self, predicate: Predicate, a: Value, b: Value) -> Value {
        self.value(Op::Compare(predicate), &[a, b], self.ty(a).with_scalar(Scalar::Bool))
    }

    /// A comparison whose second operand is a constant.
    pub fn compare_constant(&mut self, predicate: Predicate, a: Value, bits: u64) -> Value {
        let b = self.constant(self.ty(a), bits);
        self.compare(predicate, a, b)
    }

    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.value(Op::Select, &[condition, if_true, if_false], self.ty(if_true))
    }

    /// Converts to another type; a value of that type is returned as it is.
    pub fn convert(&mut self, conversion: Conversion, value: Value, ty: Type) -> Value {
        if self.ty(value) == ty {
            return value;
        }
        self.value(Op::Convert(conversion, Flags::NONE), &[value], ty)
    }

    /// Truncates an integer, or extends it in the given way, to lanes of another width.
    pub fn resize(&mut self, extension: Conversion, value: Value, scalar: Scalar) -> Value {
        let from = self.ty(value);
        let narrows = scalar.bits() < from.scalar.bits();
        let conversion = if narrows { Conversion::Truncate } else { extension };
        self.convert(conversion, value, from.with_scalar(scalar))
    }

    pub fn offset(&mut self, base: Value, index: Value, scale: i64) -> Value {
        let lanes = self.ty(base).lanes.max(self.ty(index).lanes);
        self.value(Op::Offset { scale }, &[base, index], Type::PTR.with_lanes(lanes))
    }

    pub fn offset_bytes(&mut self, base: Value, bytes: i64) -> Value {
        if bytes == 0 {
            return base;
        }
        let index = self.constant(Type::I64, bytes as u64);
        self.offset(base, index, 1)
    }

    /// A vector of a scalar; with one lane, the scalar itself.
    pub fn splat(&mut self, scalar: Value, lanes: u16) -> Value {
        let ty = self.ty(scalar).with_lanes(lanes);
        match self.function.bits(scalar) {
            _ if lanes == 1 => scalar,
            Some(bits) => self.constant(ty, bits),
            None => self.value(Op::Splat, &[scalar], ty),
        }
    }

    /// A vector of scalars; of one, the scalar itself.
    pub fn build(&mut self, scalars: &[Value]) -> Value {
        match scalars {
            &[scalar] => scalar,
            _ => {
                self.value(Op::Build, scalars, self.ty(scalars[0]).with_lanes(scalars.len() as u16))
            }
        }
    }

    /// One lane of a vector; of a scalar, the scalar itself.
    pub fn extract(&mut self, vector: Value, lane: u16) -> Value {
        let ty = self.ty(vector);
        match self.function.lane_bits(vector, lane) {
            _ if !ty.is_vector() => vector,
            Some(bits) => self.constant(ty.element(), bits),
            None => self.value(Op::Extract(lane), &[vector], ty.element()),
        }
    }

    pub fn shuffle(&mut self, a: Value, b: Value, lanes: impl IntoIterator<Item = u16>) -> Value {
        let lanes: Box<[u16]> = lanes.into_iter().collect();
        let ty = self.ty(a).with_lanes(lanes.len() as u16);
        self.value(Op::Shuffle(lanes), &[a, b], ty)
    }

    pub fn slot_address(&mut self, slot: Slot) -> Value {
        self.value(Op::SlotAddress(slot), &[], Type::PTR)
    }

    /// Loads from an address that is aligned for one lane.
    pub fn load(&mut self, ty: Type, address: Value) -> Value {
        self.value(Op::Load(Access::aligned(ty.scalar.bytes())), &[address], ty)
    }

    /// Stores to an address that is aligned for one lane.
    pub fn store(&mut self, address: Value, value: Value) {
        let access = Access::aligned(self.ty(value).scalar.bytes());
        self.effect(Op::Store(access), &[address, value]);
    }

    pub fn call(&mut self, callee: Name, args: &[Value], results: &[Type]) -> SmallVec<[Value; 2]> {
        self.inst(Op::Call(callee), args, results)
    }

    pub fn terminate(&mut self, terminator: Terminator) {
        let block = &mut self.function.blocks[self.block];
        block.terminator = terminator;
        block.location = self.location;
    }

    pub fn jump(&mut self, edge: impl Into<Edge>) {
        self.terminate(Terminator::Jump(edge.into()));
    }

    pub fn branch(
        &mut self,
        condition: Value,
        if_true: impl Into<Edge>,
        if_false: impl Into<Edge>,
    ) {
        self.terminate(Terminator::Branch(condition, [if_true.into(), if_false.into()]));
    }
}
