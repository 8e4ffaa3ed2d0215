//! What the importers share: chiefly instruction sequences for what LLVM IR and SPIR-V both have,
//! and our IR has not.
#![forbid(unsafe_code)]

pub mod blocks;
mod components;
mod known;

use ferrocl_ir::BinaryOp::{self, *};
use ferrocl_ir::Conversion::{Bitcast, ZeroExtend};
use ferrocl_ir::{Access, AtomicOp, Builder, Edge, Op, Order, Predicate, Scalar, Type, Value};

/// The names of the kernels that construct objects at program scope start with this. They take no
/// arguments, and the host API does not list them.
pub const CONSTRUCTOR_PREFIX: &str = "__ferrocl_constructor_";

/// A call of a function with this prefix stands for code that could not be translated. The rest of
/// the name is the line of the build log that a kernel which reaches the call gets.
pub const REFUSAL_PREFIX: &str = "__ferrocl_refusal_";

/// A variable with this prefix holds the address of another, which the host may read and write
/// under the rest of the name.
pub const HOST_ACCESS_PREFIX: &str = "__ferrocl_host_access_";

pub use components::{lane_runs, narrow_stores};
pub use known::{Known, evaluate};

/// `int (format, records, count)`: the library's `printf`.
///
/// A record is a `ulong` of `lanes | lane_bytes << 8 | kind << 16`, where the kind is 0 for an
/// integer, 1 for a float and 2 for a pointer, and then the lanes, padded to 8 bytes.
pub const PRINTF: &str = "__ferrocl_printf";

/// Calls [`PRINTF`]. No argument is a `Bool`.
pub fn printf(builder: &mut Builder, format: Value, arguments: &[Value]) -> Value {
    let record_size = |ty: Type| 8 + u64::from(ty.bytes()).next_multiple_of(8);
    let size = arguments.iter().map(|&argument| record_size(builder.ty(argument))).sum::<u64>();
    let slot = builder.function.add_slot(size.max(8), 8);
    let records = builder.slot_address(slot);
    let mut offset = 0;
    for &argument in arguments {
        let ty = builder.ty(argument);
        let kind = if ty.scalar == Scalar::Ptr { 2 } else { u64::from(ty.scalar.is_float()) };
        let header = u64::from(ty.lanes) | u64::from(ty.scalar.bytes()) << 8 | kind << 16;
        for (value, start) in [(builder.constant(Type::I64, header), 0), (argument, 8)] {
            let address = builder.offset_bytes(records, offset + start);
            builder.store(address, value);
        }
        offset += record_size(ty) as i64;
    }
    let count = builder.constant(Type::I32, arguments.len() as u64);
    builder.call(PRINTF.into(), &[format, records, count], &[Type::I32])[0]
}

/// The address of a new slot with a copy of some memory.
pub fn private_copy(builder: &mut Builder, original: Value, size: u64, align: u32) -> Value {
    let slot = builder.function.add_slot(size, align);
    let copy = builder.slot_address(slot);
    let size = builder.constant(Type::I64, size);
    builder.effect(Op::Copy(Access::aligned(align)), &[copy, original, size]);
    copy
}

/// The lane at an index that need not be constant; the first if there is no such lane.
pub fn extract_dynamic(builder: &mut Builder, vector: Value, index: Value) -> Value {
    let lanes = builder.ty(vector).lanes;
    if let Some(index) = builder.function.bits(index) {
        return builder.extract(vector, if index < lanes.into() { index as u16 } else { 0 });
    }
    (1..lanes).fold(builder.extract(vector, 0), |result, lane| {
        let chosen = builder.compare_constant(Predicate::Eq, index, lane.into());
        let candidate = builder.extract(vector, lane);
        builder.select(chosen, candidate, result)
    })
}

/// Replaces the lane at an index that need not be constant, if there is such a lane.
pub fn insert_dynamic(builder: &mut Builder, vector: Value, scalar: Value, index: Value) -> Value {
    let ty = builder.ty(vector);
    match builder.function.bits(index) {
        _ if !ty.is_vector() => scalar,
        Some(index) if index >= ty.lanes.into() => vector,
        Some(index) => builder.value(Op::Insert(index as u16), &[vector, scalar], ty),
        None => {
            let index = builder.resize(ZeroExtend, index, Scalar::I32);
            let indices = builder.splat(index, ty.lanes);
            let positions: Vec<_> = (0..ty.lanes.into()).collect();
            let positions = builder.function.constant_lanes(builder.ty(indices), &positions);
            let chosen = builder.compare(Predicate::Eq, indices, positions);
            let scalars = builder.splat(scalar, ty.lanes);
            builder.select(chosen, scalars, vector)
        }
    }
}

pub fn negate(builder: &mut Builder, integer: Value) -> Value {
    let zero = builder.constant(builder.ty(integer), 0);
    builder.binary(Sub, zero, integer)
}

/// The larger or the smaller of two floats; a NaN only if both are.
pub fn float_extreme(builder: &mut Builder, largest: bool, a: Value, b: Value) -> Value {
    let (low, high) = if largest { (a, b) } else { (b, a) };
    let better = builder.compare(Predicate::FLt, low, high);
    let missing = builder.compare(Predicate::FUnordered, a, a);
    let second = builder.binary(Or, better, missing);
    builder.select(second, b, a)
}

/// `Add`, `Sub` or `Mul`, and whether the result did not fit.
pub fn overflowing(
    builder: &mut Builder,
    op: BinaryOp,
    signed: bool,
    a: Value,
    b: Value,
) -> (Value, Value) {
    let result = builder.binary(op, a, b);
    let overflows = match (op, signed) {
        (Add, false) => builder.compare(Predicate::ULt, result, a),
        (Sub, false) => builder.compare(Predicate::ULt, a, b),
        (Add | Sub, true) => {
            let changed = builder.binary(Xor, result, a);
            let opposed = builder.binary(Xor, if op == Add { result } else { a }, b);
            let both = builder.binary(And, changed, opposed);
            builder.compare_constant(Predicate::SLt, both, 0)
        }
        (_, false) => {
            let high = builder.binary(UMulHigh, a, b);
            builder.compare_constant(Predicate::Ne, high, 0)
        }
        (_, true) => {
            let high = builder.binary(SMulHigh, a, b);
            let top = builder.ty(a).scalar.bits() - 1;
            let sign = builder.binary_constant(AShr, result, top.into());
            builder.compare(Predicate::Ne, high, sign)
        }
    };
    (result, overflows)
}

pub fn swap_bytes(builder: &mut Builder, integer: Value) -> Value {
    reverse_groups(builder, integer, 8)
}

pub fn reverse_bits(builder: &mut Builder, integer: Value) -> Value {
    reverse_groups(builder, integer, 1)
}

/// Reverses the order of an integer's groups of `width` bits, by swapping ever larger neighbours.
fn reverse_groups(builder: &mut Builder, mut integer: Value, mut width: u64) -> Value {
    while width < builder.ty(integer).scalar.bits().into() {
        let even = u64::MAX / ((1 << width) + 1);
        let low = builder.binary_constant(And, integer, even);
        let raised = builder.binary_constant(Shl, low, width);
        let high = builder.binary_constant(LShr, integer, width);
        let lowered = builder.binary_constant(And, high, even);
        integer = builder.binary(Or, raised, lowered);
        width *= 2;
    }
    integer
}

/// The integer type that is as large as one of at most 64 bits.
fn bits_type(ty: Type) -> Type {
    Type::new(Scalar::integer(8 * ty.bytes()).unwrap_or(Scalar::I64), 1)
}

/// An atomic operation other than `Store`, on the bits of values of any type that fits a word.
pub fn atomic(
    builder: &mut Builder,
    op: AtomicOp,
    order: Order,
    address: Value,
    operands: &[Value],
    ty: Type,
) -> Value {
    let mut arguments = vec![address];
    arguments.extend(operands.iter().map(|&value| builder.convert(Bitcast, value, bits_type(ty))));
    let old = builder.value(Op::Atomic(op, order), &arguments, bits_type(ty));
    builder.convert(Bitcast, old, ty)
}

/// Atomically replaces a value by `update(old, operand)`, in a loop, and gives the old one.
/// The builder moves on to a new block.
pub fn atomic_update(
    builder: &mut Builder,
    order: Order,
    address: Value,
    operand: Value,
    update: impl FnOnce(&mut Builder, Value, Value) -> Value,
) -> Value {
    let ty = builder.ty(operand);
    let bits = bits_type(ty);
    let first = atomic(builder, AtomicOp::Load, Order::Relaxed, address, &[], bits);
    let (attempt, done) = (builder.function.add_block(), builder.function.add_block());
    builder.jump(Edge::new(attempt, [first]));
    builder.block = attempt;
    let expected = builder.function.add_param(attempt, bits);
    let old = builder.convert(Bitcast, expected, ty);
    let new = update(builder, old, operand);
    let found = atomic(builder, AtomicOp::CompareExchange, order, address, &[expected, new], bits);
    let replaced = builder.compare(Predicate::Eq, found, expected);
    builder.branch(replaced, done, Edge::new(attempt, [found]));
    builder.block = done;
    old
}

/// What an atomic addition stores. For `half` its NaNs are an x86 CPU's, since the CTS compares
/// them bit for bit with a host's.
pub fn atomic_sum(builder: &mut Builder, old: Value, operand: Value) -> Value {
    const NEGATIVE_INFINITY: u64 = 0xfc00;
    const QUIET: u64 = 0x200;
    let (total, ty) = (builder.binary(BinaryOp::FAdd, old, operand), builder.ty(old));
    if ty.scalar != Scalar::F16 {
        return total;
    }
    let bits = ty.with_scalar(Scalar::I16);
    let inspect = |builder: &mut Builder, value| {
        let is_nan = builder.compare(Predicate::FUnordered, value, value);
        (is_nan, builder.convert(Bitcast, value, bits))
    };
    let mut nan = builder.constant(bits, NEGATIVE_INFINITY);
    for value in [operand, old] {
        let (is_nan, own) = inspect(builder, value);
        nan = builder.select(is_nan, own, nan);
    }
    let nan = builder.binary_constant(BinaryOp::Or, nan, QUIET);
    let (is_nan, total) = inspect(builder, total);
    let stored = builder.select(is_nan, nan, total);
    builder.convert(Bitcast, stored, ty)
}

/// A scalar or vector type as OpenCL C spells it.
pub fn spell(ty: Type, signed: bool) -> String {
    let name = match ty.scalar {
        Scalar::Bool => "bool",
        Scalar::I8 => "char",
        Scalar::I16 => "short",
        Scalar::I32 => "int",
        Scalar::I64 => "long",
        Scalar::F16 => "half",
        Scalar::F32 => "float",
        Scalar::F64 => "double",
        Scalar::Ptr => "void",
    };
    let sign = if ty.scalar.is_integer() && !signed { "u" } else { "" };
    let lanes = if ty.is_vector() { ty.lanes.to_string() } else { String::new() };
    format!("{sign}{name}{lanes}")
}

/// The access to what lies `offset` bytes further on.
pub fn displaced(access: Access, offset: u64) -> Access {
    Access { align: 1 << (u64::from(access.align) | offset).trailing_zeros(), ..access }
}
