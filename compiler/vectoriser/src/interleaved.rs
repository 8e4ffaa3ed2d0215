//! Accesses to memory whose copies are interleaved: the same piece of every copy lies side by side,
//! so lanes that have a copy each and share an offset make one contiguous access.

use ferrocl_ir::{Access, BinaryOp, Builder, Conversion, Inst, Op, Scalar, Type, Value};

pub struct InterleavedCopies {
    pub start: Value,
    /// Which copy is accessed, and how many there are.
    pub copy: Value,
    pub copies: Value,
    /// The size of the pieces, in bytes.
    pub granule: u32,
}

/// The size of the pieces for lanes of these sizes in bytes, which are a set of bits. A narrower store
/// is a scatter, so where there are lanes of both four and eight bytes, as in a struct that is copied,
/// the wider are split.
pub fn granule_for(sizes: u32) -> u32 {
    if sizes & 4 != 0 { 4 } else { 1 << sizes.max(1).ilog2() }
}

impl InterleavedCopies {
    /// Writes a load or store anew, at an `I64` offset in the copy, and gives what it loads. Its lanes
    /// must be aligned.
    pub fn access(&self, builder: &mut Builder, inst: &Inst, offset: Value) -> Option<Value> {
        let (Op::Load(access) | Op::Store(access)) = inst.op else { return None };
        let Self { start, granule, .. } = *self;
        let stored = inst.args.get(1).copied();
        let ty = builder.ty(inst.accessed());
        let bytes = ty.scalar.bytes().min(granule);
        let access = Access { align: bytes, ..access };
        let offset = builder.resize(Conversion::ZeroExtend, offset, Scalar::I32);
        let copy = builder.resize(Conversion::ZeroExtend, self.copy, Scalar::I32);
        let copy = builder.binary_constant(BinaryOp::Mul, copy, granule.into());
        let copies = builder.resize(Conversion::ZeroExtend, self.copies, Scalar::I32);
        let address = |builder: &mut Builder, step: u32| {
            let offset = builder.binary_constant(BinaryOp::Add, offset, step.into());
            let within = builder.binary_constant(BinaryOp::And, offset, (granule - bytes).into());
            let row = builder.binary(BinaryOp::Sub, offset, within);
            let row = builder.binary(BinaryOp::Mul, row, copies);
            let index = builder.binary(BinaryOp::Add, row, within);
            let index = builder.binary(BinaryOp::Add, index, copy);
            builder.offset(start, index, 1)
        };

        let mut loaded = Vec::new();
        for lane in 0..ty.lanes {
            let step = u32::from(lane) * ty.scalar.bytes();
            let low = address(builder, step);
            let high = (bytes < ty.scalar.bytes()).then(|| address(builder, step + bytes));
            match (stored.map(|value| builder.extract(value, lane)), high) {
                (Some(value), None) => builder.effect(Op::Store(access), &[low, value]),
                (Some(value), Some(high)) => store_halves(builder, access, [low, high], value),
                (None, None) => loaded.push(builder.value(Op::Load(access), &[low], ty.element())),
                (None, Some(high)) => loaded.push(load_halves(builder, access, [low, high], ty)),
            }
        }
        (!loaded.is_empty()).then(|| builder.build(&loaded))
    }
}

/// Stores eight bytes at two addresses.
fn store_halves(builder: &mut Builder, access: Access, addresses: [Value; 2], value: Value) {
    let bits = builder.convert(Conversion::Bitcast, value, Type::I64);
    let halves = [bits, builder.binary_constant(BinaryOp::LShr, bits, 32)];
    for (address, half) in addresses.into_iter().zip(halves) {
        let half = builder.convert(Conversion::Truncate, half, Type::I32);
        builder.effect(Op::Store(access), &[address, half]);
    }
}

/// Loads one lane of a type, of eight bytes, from two addresses.
fn load_halves(builder: &mut Builder, access: Access, addresses: [Value; 2], ty: Type) -> Value {
    let [low, high] = addresses.map(|address| {
        let half = builder.value(Op::Load(access), &[address], Type::I32);
        builder.convert(Conversion::ZeroExtend, half, Type::I64)
    });
    let high = builder.binary_constant(BinaryOp::Shl, high, 32);
    let bits = builder.binary(BinaryOp::Or, low, high);
    builder.convert(Conversion::Bitcast, bits, ty.element())
}
