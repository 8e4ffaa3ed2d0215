//! Turns `Copy` and `Fill` into loads and stores.

use cranelift_entity::SecondaryMap;
use ferrocl_ir::{
    Access, BinaryOp, Builder, Cfg, Conversion, Edge, Flags, Function, Inst, Name, Op, Predicate,
    Scalar, Slot, Type, Value,
};

/// A constant size of up to this many elements needs no loop.
const STRAIGHT_ELEMENTS: u64 = 32;

/// What an address is known to point into.
#[derive(Clone, PartialEq)]
enum Object {
    Slot(Slot),
    Variable(Name),
    /// Memory that existed before the call, so no slot.
    Outside,
}

/// Moves memory in elements as large as the alignment allows, up to eight bytes.
pub fn expand_memory_ops(function: &mut Function) {
    let is_expanded = |inst: &Inst| matches!(inst.op, Op::Copy(_) | Op::Fill(_));
    if !function.insts().any(is_expanded) {
        return;
    }
    let mut objects = SecondaryMap::<Value, Option<Object>>::new();
    function.params().iter().for_each(|&param| objects[param] = Some(Object::Outside));
    for &block in Cfg::new(function).order() {
        let data = &mut function.blocks[block];
        let (insts, terminator) =
            (std::mem::take(&mut data.insts), std::mem::take(&mut data.terminator));
        let location = data.location;
        let mut builder = Builder::new(function, block);
        for inst in insts {
            match &inst.op {
                Op::SlotAddress(slot) => objects[inst.result()] = Some(Object::Slot(*slot)),
                Op::Address(name) => objects[inst.result()] = Some(Object::Variable(name.clone())),
                Op::Offset { .. } => objects[inst.result()] = objects[inst.args[0]].clone(),
                &(Op::Copy(access) | Op::Fill(access)) => {
                    builder.location = inst.location;
                    let [destination, source, bytes] = [0, 1, 2].map(|index| inst.args[index]);
                    let is_fill = matches!(inst.op, Op::Fill(_));
                    let is_apart = is_fill || are_apart(&objects[destination], &objects[source]);
                    Transfer { access, destination, source, is_fill }.expand(
                        &mut builder,
                        bytes,
                        is_apart,
                    );
                    continue;
                }
                _ => {}
            }
            builder.push(inst);
        }
        builder.location = location;
        builder.terminate(terminator);
    }
}

fn are_apart(a: &Option<Object>, b: &Option<Object>) -> bool {
    match (a, b) {
        (Some(Object::Outside), Some(other)) | (Some(other), Some(Object::Outside)) => {
            matches!(other, Object::Slot(_))
        }
        (Some(a), Some(b)) => a != b,
        _ => false,
    }
}

struct Transfer {
    access: Access,
    destination: Value,
    /// An address, or the byte of a fill.
    source: Value,
    is_fill: bool,
}

/// The elements `first..end` of one size.
#[derive(Clone, Copy)]
struct Run {
    size: u32,
    first: Value,
    end: Value,
}

impl Transfer {
    fn expand(&self, builder: &mut Builder, bytes: Value, is_apart: bool) {
        let size = self.access.align.min(8);
        let known = builder.function.bits(bytes);
        if let Some(bytes) = known.filter(|&bytes| bytes <= STRAIGHT_ELEMENTS * u64::from(size)) {
            return self.straight(builder, size, bytes as u32);
        }
        let first = builder.constant(Type::I64, 0);
        let end = builder.binary_constant(BinaryOp::LShr, bytes, size.ilog2().into());
        let mut runs = vec![Run { size, first, end }];
        if size > 1 && known.is_none_or(|bytes| !bytes.is_multiple_of(size.into())) {
            let first = builder.binary_constant(BinaryOp::And, bytes, !u64::from(size - 1));
            runs.push(Run { size: 1, first, end: bytes });
        }
        if is_apart {
            return runs.into_iter().for_each(|run| self.repeat(builder, run, false));
        }
        let [rising, falling, done] = [(); 3].map(|()| builder.function.add_block());
        let may_rise = builder.compare(Predicate::ULe, self.destination, self.source);
        builder.branch(may_rise, rising, falling);
        for block in [rising, falling] {
            builder.block = block;
            runs.iter().for_each(|&run| self.repeat(builder, run, block == falling));
            builder.jump(done);
            runs.reverse();
        }
        builder.block = done;
    }

    /// Loads everything before it stores anything, which is right for any overlap.
    fn straight(&self, builder: &mut Builder, mut size: u32, bytes: u32) {
        let (mut pieces, mut done) = (Vec::new(), 0);
        while done < bytes {
            size = size.min(1 << (bytes - done).ilog2());
            let index = builder.constant(Type::I64, (done / size).into());
            pieces.push((size, index, self.read(builder, size, index)));
            done += size;
        }
        pieces.into_iter().for_each(|(size, index, value)| self.write(builder, size, index, value));
    }

    fn repeat(&self, builder: &mut Builder, run: Run, falls: bool) {
        let [header, body, done] = [(); 3].map(|()| builder.function.add_block());
        let position = builder.function.add_param(header, Type::I64);
        builder.jump(Edge::new(header, [if falls { run.end } else { run.first }]));
        builder.block = header;
        let (low, high) = if falls { (run.first, position) } else { (position, run.end) };
        let has_more = builder.compare(Predicate::ULt, low, high);
        builder.branch(has_more, body, done);
        builder.block = body;
        let one = builder.constant(Type::I64, 1);
        let step = if falls { BinaryOp::Sub } else { BinaryOp::Add };
        let next = builder.binary_with(step, Flags::NO_WRAP, position, one);
        let index = if falls { next } else { position };
        let value = self.read(builder, run.size, index);
        self.write(builder, run.size, index, value);
        builder.jump(Edge::new(header, [next]));
        builder.block = done;
    }

    fn read(&self, builder: &mut Builder, size: u32, index: Value) -> Value {
        let ty = Type::new(Scalar::integer(8 * size).unwrap_or(Scalar::I8), 1);
        if self.is_fill {
            let byte = builder.convert(Conversion::ZeroExtend, self.source, ty);
            return builder.binary_constant(BinaryOp::Mul, byte, u64::MAX / 0xff);
        }
        let address = builder.offset(self.source, index, size.into());
        builder.value(Op::Load(Access { align: size, ..self.access }), &[address], ty)
    }

    fn write(&self, builder: &mut Builder, size: u32, index: Value, value: Value) {
        let address = builder.offset(self.destination, index, size.into());
        builder.effect(Op::Store(Access { align: size, ..self.access }), &[address, value]);
    }
}
