//! Checks that each access is aligned for its type.
//!
//! What counts is the offset in the object, not the address. A buffer that uses the host's memory
//! may be less aligned here than its copy on another device, and a variable may be more aligned.

use ferrocl_ir::{
    BinaryOp, Builder, Conversion, Function, Inst, Op, Predicate, Space, Type, Value,
};
use ferrocl_vectoriser::Definitions;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::ObjectKind;
use crate::emit::{rewrite, when, word};
use crate::emitter::Emitter;
use crate::objects::Objects;
use crate::protocol::{Hidden, Hook};
use crate::touches::{Extent, Target};

/// How deep into an index its factors are looked for.
const DEPTH: u32 = 5;

pub struct Alignments {
    /// For each address, how many low bits are zero in its distance from where it was derived.
    zeros: FxHashMap<Value, u32>,
    /// Whether the kernel looks at the bits of addresses, and so may align a pointer by itself.
    reads_addresses: bool,
}

/// How many low bits of an integer are sure to be zero.
fn index_zeros(function: &Function, definitions: &Definitions, value: Value, depth: u32) -> u32 {
    if let Some(bits) = function.bits(value) {
        return bits.trailing_zeros();
    }
    let Some(inst) = definitions.inst(value).filter(|_| depth > 0) else { return 0 };
    let of = |at: usize| index_zeros(function, definitions, inst.args[at], depth - 1);
    match inst.op {
        Op::Convert(Conversion::SignExtend | Conversion::ZeroExtend | Conversion::Truncate, _) => {
            of(0)
        }
        Op::Binary(BinaryOp::Add | BinaryOp::Sub, _) => of(0).min(of(1)),
        Op::Binary(BinaryOp::Mul, _) => of(0) + of(1),
        Op::Binary(BinaryOp::Shl, _) => {
            of(0) + function.bits(inst.args[1]).map_or(0, |by| by % 32) as u32
        }
        _ => 0,
    }
}

fn distance_zeros(function: &Function, definitions: &Definitions, pointer: Value) -> u32 {
    let (mut zeros, mut seen, mut work) = (u64::BITS, FxHashSet::default(), vec![pointer]);
    while let Some(value) = work.pop() {
        match definitions.inst(value).map(|inst| (&inst.op, &inst.args)) {
            _ if !seen.insert(value) => {}
            Some((Op::Offset { scale }, args)) => {
                let step =
                    scale.trailing_zeros() + index_zeros(function, definitions, args[1], DEPTH);
                zeros = zeros.min(step);
                work.push(args[0]);
            }
            Some((Op::Select, args)) => work.extend(&args[1..]),
            Some(_) => {}
            None => work.extend(definitions.incoming(value)),
        }
    }
    zeros
}

/// Gives vector accesses to variables the alignment of their type. For a cast such as
/// `*(local float4 *)&tile[i]`, clang only asks for that of the array's elements, while other
/// compilers take the cast at its word. Packed data, which asks for less than a lane's, is left alone.
pub fn restore_vector_alignment(function: &mut Function) {
    let definitions = Definitions::new(function);
    let is_variable = |&root: &Value| {
        definitions
            .inst(root)
            .is_some_and(|inst| matches!(inst.op, Op::Address(_) | Op::SlotAddress(_)))
    };
    let accesses = function.insts().filter(|inst| matches!(inst.op, Op::Load(_) | Op::Store(_)));
    let vectors = accesses.filter(|inst| function.ty(inst.accessed()).is_vector());
    let addresses = vectors.map(|inst| inst.args[0]);
    let direct =
        FxHashSet::from_iter(addresses.filter(|&it| definitions.roots(it).iter().all(is_variable)));
    rewrite(function, |builder, mut inst| {
        let is_direct =
            matches!(inst.op, Op::Load(_) | Op::Store(_)) && direct.contains(&inst.args[0]);
        if let Some(ty) = is_direct.then(|| builder.ty(inst.accessed()))
            && let Op::Load(access) | Op::Store(access) = &mut inst.op
            && ty.lanes.is_power_of_two()
            && access.align >= ty.scalar.bytes().max(2)
        {
            access.align = access.align.max(ty.bytes());
        }
        builder.push(inst);
    });
}

/// Has an access promise no more than the alignment of a lane, so that it can be performed anywhere.
fn relax(function: &Function, inst: &mut Inst) {
    let is_typed = matches!(inst.op, Op::Load(_) | Op::Store(_));
    let lane = if is_typed { function.ty(inst.accessed()).scalar.bytes() } else { 1 };
    if let Op::Load(access) | Op::Store(access) | Op::Copy(access) | Op::Fill(access) = &mut inst.op
    {
        access.align = access.align.min(lane);
    }
}

impl Alignments {
    pub fn new(function: &Function, definitions: &Definitions, addresses: &[Value]) -> Self {
        let zeros = addresses.iter().map(|&it| (it, distance_zeros(function, definitions, it)));
        let reads_addresses = function.insts().any(|inst| {
            matches!(inst.op, Op::Convert(Conversion::Bitcast, _))
                && function.ty(inst.args[0]) == Type::PTR
        });
        Self { zeros: zeros.collect(), reads_addresses }
    }

    /// Appends the check of an access that is within bounds. The instruction loses any promise of
    /// alignment that may not hold.
    pub fn check(
        &self,
        builder: &mut Builder,
        objects: &Objects,
        emitter: &mut Emitter,
        inst: &mut Inst,
        Target { touch, bounds, origins }: Target,
    ) {
        let is_foreign = objects.may_be(origins, |object| object.kind != ObjectKind::Trusted);
        if !emitter.options.alignment || touch.align == 1 || !is_foreign {
            return;
        }
        let has_whole_steps =
            self.zeros[&touch.address] >= touch.align.ilog2() && !origins.contains(&None);
        let may_be_skewed = objects.may_be(origins, |object| {
            object.kind == ObjectKind::Argument
                && matches!(object.space, Space::Global | Space::Constant)
        });
        if has_whole_steps && !may_be_skewed {
            // The variable itself may be less aligned than a vector in it.
            if matches!(inst.op, Op::Load(_) | Op::Store(_)) {
                relax(builder.function, inst);
            }
            return;
        }
        let mut has_low_bits = |number| {
            let number = builder.convert(Conversion::Bitcast, number, Type::I64);
            let low = builder.binary_constant(BinaryOp::And, number, u64::from(touch.align) - 1);
            builder.compare_constant(Predicate::Ne, low, 0)
        };
        // With whole steps only the argument itself can be at fault. Code that is specialised for
        // aligned arguments then has no check left.
        let also = match has_whole_steps {
            true => Some(emitter.hidden.get(Hidden::Skewed)),
            false => self.reads_addresses.then_some(touch.address),
        };
        let (is_off, also) = (has_low_bits(bounds.offset), also.map(has_low_bits));
        let is_wrong = also.map_or(is_off, |also| builder.binary(BinaryOp::And, is_off, also));
        when(builder, is_wrong, |builder| {
            let bytes = match touch.bytes {
                Extent::Fixed(bytes) => bytes,
                Extent::Given(bytes) => builder.function.bits(bytes).unwrap_or(0) as u32,
            };
            let tag = emitter.tag(builder, touch.action, bytes, bounds.object);
            let alignment = word(builder, touch.align.into());
            emitter.report(builder, Hook::Misaligned, &[tag, bounds.offset, alignment]);
        });
        relax(builder.function, inst);
    }
}
