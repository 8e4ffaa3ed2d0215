//! Random functions with any flow, which keep their variables in slots and always end.

use fastrand::Rng;
use ferrocl_ir::{
    Access, BinaryOp, Block, Builder, Conversion, Function, Module, Op, Predicate, Scalar,
    Terminator, Type, Value,
};

/// The size of the memory that the first parameter points to.
pub const MEMORY_BYTES: usize = 512;

const VECTOR: Type = Type::new(Scalar::I32, 4);
const MASK: Type = Type::new(Scalar::Bool, 4);
const TYPES: [Type; 9] = [
    Type::I32,
    Type::I32,
    Type::I8,
    Type::I64,
    Type::BOOL,
    VECTOR,
    MASK,
    Type::new(Scalar::I64, 2),
    Type::new(Scalar::I16, 4),
];

/// `main` calls `outer`, which calls `inner`. Each takes an address and a vector, and gives a vector.
pub fn module(rng: &mut Rng) -> Module {
    let functions = [("main", Some("outer"), 14), ("outer", Some("inner"), 5), ("inner", None, 3)];
    let functions =
        functions.map(|(name, callee, size)| (name.into(), function(rng, callee, size)));
    Module { functions: functions.into(), ..Module::default() }
}

fn function(rng: &mut Rng, callee: Option<&str>, size: usize) -> Function {
    let mut function = Function::new(&[Type::PTR, VECTOR], &[VECTOR]);
    let (entry, memory, input) = (function.entry(), function.params()[0], function.params()[1]);
    let blocks: Vec<_> = (0..rng.usize(1..=size)).map(|_| function.add_block()).collect();
    let mut builder = Builder::new(&mut function, entry);
    let mut variable = |ty: Type| {
        let slot = builder.function.add_slot(ty.bytes().into(), 8);
        builder.slot_address(slot)
    };
    let (steps, variables) = (variable(Type::I32), TYPES.map(variable));
    builder.store(variables[5], input);
    builder.jump(blocks[0]);
    let mut generator = Generator { rng, builder, memory, steps, variables, callee };
    for (index, &block) in blocks.iter().enumerate() {
        generator.builder.block = block;
        (0..generator.rng.u8(0..4)).for_each(|_| generator.statement());
        generator.terminator(&blocks, &blocks[index + 1..]);
    }
    function
}

struct Generator<'a> {
    rng: &'a mut Rng,
    builder: Builder<'a>,
    memory: Value,
    /// Counts the chances to jump backward.
    steps: Value,
    variables: [Value; TYPES.len()],
    callee: Option<&'a str>,
}

impl Generator<'_> {
    fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.rng.usize(..items.len())]
    }

    fn terminator(&mut self, all: &[Block], later: &[Block]) {
        match self.rng.u8(0..12) {
            _ if later.is_empty() => self.leave(),
            0 if self.rng.u8(0..4) == 0 => self.builder.terminate(Terminator::Unreachable),
            0 => self.leave(),
            1 | 2 => self.builder.jump(later[0]),
            3 | 4 => {
                let value = self.masked(Type::I32, 7);
                let cases: Vec<_> = (0..8).rev().filter(|_| self.rng.bool()).collect();
                let edges = (0..=cases.len()).map(|_| self.pick(later).into()).collect();
                self.builder.terminate(Terminator::Switch { value, cases, edges });
            }
            5..=7 => {
                let (condition, target) = (self.value(Type::BOOL, 2), self.pick(later));
                self.builder.branch(condition, target, later[0]);
            }
            _ => {
                let count = self.builder.load(Type::I32, self.steps);
                let count = self.builder.binary_constant(BinaryOp::Add, count, 1);
                self.builder.store(self.steps, count);
                let count = self.builder.compare_constant(Predicate::ULt, count, self.rng.u64(..9));
                let targets = [self.pick(all), self.pick(later)];
                self.builder.branch(count, targets[0], targets[1]);
            }
        }
    }

    fn leave(&mut self) {
        let result = self.value(VECTOR, 1);
        self.builder.terminate(Terminator::Return(vec![result]));
    }

    fn masked(&mut self, ty: Type, mask: u64) -> Value {
        let value = self.value(ty, 1);
        self.builder.binary_constant(BinaryOp::And, value, mask)
    }

    fn address(&mut self, lanes: u16, align: u32) -> Value {
        let index = self.masked(Type::I32.with_lanes(lanes), 15);
        self.builder.offset(self.memory, index, align.into())
    }

    fn statement(&mut self) {
        let access = Access::aligned(self.pick(&[1, 2, 4, 8, 16]));
        let (op, args) = match self.rng.u8(0..12) {
            0 => {
                let op = self.pick(&[Op::MaskedStore as fn(_) -> _, Op::Scatter])(access);
                let address =
                    self.address(if op == Op::Scatter(access) { 4 } else { 1 }, access.align);
                (op, vec![address, self.value(VECTOR, 2), self.value(MASK, 2)])
            }
            1 => {
                let known = self.builder.constant(Type::I64, self.rng.u64(..200));
                let sizes = [known, self.masked(Type::I64, 63)];
                let (op, source) = match self.rng.bool() {
                    true => (Op::Copy(access), self.address(1, access.align)),
                    false => (Op::Fill(access), self.value(Type::I8, 1)),
                };
                (op, vec![self.address(1, access.align), source, self.pick(&sizes)])
            }
            2..=5 => {
                let ty = self.pick(&[Type::I8, Type::I32, Type::I64, VECTOR, TYPES[7], TYPES[8]]);
                (Op::Store(access), vec![self.address(1, access.align), self.value(ty, 3)])
            }
            _ => {
                let index = self.rng.usize(..TYPES.len());
                let value = self.value(TYPES[index], 3);
                (Op::Store(Access::aligned(8)), vec![self.variables[index], value])
            }
        };
        self.builder.effect(op, &args);
    }

    fn leaf(&mut self, ty: Type) -> Value {
        let own: Vec<_> = (0..TYPES.len()).filter(|&index| TYPES[index] == ty).collect();
        let address = match self.rng.u8(0..6) {
            0..=2 if !own.is_empty() => self.variables[own[self.rng.usize(..own.len())]],
            3 if ty.scalar != Scalar::Bool => {
                self.builder.offset_bytes(self.memory, 8 * self.rng.i64(0..32))
            }
            4 => {
                let lanes: Vec<_> = (0..ty.lanes).map(|_| self.rng.u64(..)).collect();
                return self.builder.function.constant_lanes(ty, &lanes);
            }
            _ => return self.builder.constant(ty, self.rng.i64(-1..=1) as u64),
        };
        self.builder.load(ty, address)
    }

    fn value(&mut self, ty: Type, depth: u8) -> Value {
        use BinaryOp::*;
        use Predicate::{Eq, Ne, SLe, SLt, ULe, ULt};
        let Some(depth) = depth.checked_sub(1) else { return self.leaf(ty) };
        let is_bool = ty.scalar == Scalar::Bool;
        let integer =
            ty.with_scalar(self.pick(&[Scalar::I8, Scalar::I16, Scalar::I32, Scalar::I64]));
        let (wide, mask) = (ty.with_lanes(4), ty.with_scalar(Scalar::Bool));
        let (op, types) = match self.rng.u8(0..14) {
            0 => (Op::Select, vec![self.pick(&[Type::BOOL, mask]), ty, ty]),
            1 if ty.is_vector() => (Op::Splat, vec![ty.element()]),
            2 if ty.is_vector() => (Op::Build, vec![ty.element(); ty.lanes.into()]),
            3 if ty.is_vector() => (Op::Insert(self.rng.u16(..ty.lanes)), vec![ty, ty.element()]),
            4 if ty.is_vector() => {
                (Op::Shuffle((0..ty.lanes).map(|_| self.rng.u16(..8)).collect()), vec![wide; 2])
            }
            1 | 2 => (Op::Extract(self.rng.u16(..4)), vec![wide]),
            3 => (Op::Reduce(self.pick(&[And, Or, Xor])), vec![wide]),
            4 if ty == Type::I64 => (Op::MaskBits, vec![MASK]),
            5..=9 if is_bool => {
                (Op::Compare(self.pick(&[Eq, Ne, SLt, SLe, ULt, ULe])), vec![integer; 2])
            }
            _ if is_bool => {
                (Op::Binary(self.pick(&[And, Or, Xor]), Default::default()), vec![ty; 2])
            }
            5 | 6 => {
                let from = self.pick(&[integer, integer, mask]);
                let extension = self.pick(&[Conversion::ZeroExtend, Conversion::SignExtend]);
                let value = self.value(from, depth);
                return self.builder.resize(extension, value, ty.scalar);
            }
            7 if ty.bytes() >= integer.scalar.bytes() => {
                let from = integer.with_lanes((ty.bytes() / integer.scalar.bytes()) as u16);
                let value = self.value(from, depth);
                return self.builder.convert(Conversion::Bitcast, value, ty);
            }
            8 if ty.lanes == 4 => {
                let (access, lanes) = (Access::aligned(8), self.pick(&[1, 4]));
                let op = if lanes == 1 { Op::MaskedLoad(access) } else { Op::Gather(access) };
                let args = [self.address(lanes, 8), self.value(mask, depth)];
                return self.builder.value(op, &args, ty);
            }
            9 if ty == VECTOR
                && let Some(callee) = self.callee =>
            {
                let args = [self.memory, self.value(ty, depth)];
                return self.builder.call(callee.into(), &args, &[ty])[0];
            }
            _ => {
                let op = self.pick(&[
                    Add, Sub, Mul, SDiv, UDiv, SRem, URem, And, Or, Xor, Shl, LShr, AShr,
                    RotateLeft, SMin, SMax, UMin, UMax,
                ]);
                (Op::Binary(op, Default::default()), vec![ty; 2])
            }
        };
        let args: Vec<_> = types.into_iter().map(|ty| self.value(ty, depth)).collect();
        self.builder.value(op, &args, ty)
    }
}
