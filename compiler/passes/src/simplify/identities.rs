//! What one instruction can become, given the definitions of its operands.
//!
//! Each rule removes the instruction or brings it closer to the sources of its operands, so
//! applying rules until none fits ends.

use std::cmp::Ordering;

use cranelift_entity::SecondaryMap;
use ferrocl_ir::{
    BinaryOp, Block, Conversion, Flags, Function, Inst, Op, Predicate, Scalar, Type, Value, eval,
};
use smallvec::{SmallVec, smallvec};

type Lanes = SmallVec<[u64; 1]>;

pub(super) enum Rewrite {
    Value(Value),
    /// One word for each lane, or one for all.
    Constant(Lanes),
    Inst(Op, SmallVec<[Value; 4]>),
    /// The instruction has no result and does nothing.
    Nothing,
}

/// How many inserts and shuffles an extract looks through, which keeps the time linear.
const MAX_LANE_STEPS: usize = 64;

fn constant(bits: u64) -> Option<Rewrite> {
    Some(Rewrite::Constant(smallvec![bits]))
}

fn value(value: Value) -> Option<Rewrite> {
    Some(Rewrite::Value(value))
}

fn inst(op: Op, args: &[Value]) -> Option<Rewrite> {
    Some(Rewrite::Inst(op, args.into()))
}

fn is_subnormal(scalar: Scalar, bits: u64) -> bool {
    match scalar {
        Scalar::F32 => f32::from_bits(bits as u32).is_subnormal(),
        Scalar::F64 => f64::from_bits(bits).is_subnormal(),
        _ => false,
    }
}

pub(super) fn commutes(op: &Op) -> bool {
    use BinaryOp::{Add, And, FAdd, FMul, Mul, Or, SMax, SMin, UMax, UMin, Xor};
    matches!(
        op,
        Op::Binary(Add | Mul | And | Or | Xor | SMin | SMax | UMin | UMax | FAdd | FMul, _)
            | Op::Compare(Predicate::Eq | Predicate::Ne | Predicate::FEq | Predicate::FNe)
    )
}

/// The block and the index in it of each pure instruction whose operands are final.
pub(super) type Positions = SecondaryMap<Value, Option<(Block, u32)>>;

/// The rules, with the instructions that they may look through.
pub(super) struct Identities<'a> {
    pub function: &'a Function,
    pub positions: &'a Positions,
}

impl<'a> Identities<'a> {
    /// The operation and operands that gave a value.
    pub fn definition(&self, value: Value) -> Option<(&'a Op, &'a [Value])> {
        let (block, index) = self.positions[value]?;
        let inst = &self.function.blocks[block].insts[index as usize];
        Some((&inst.op, &inst.args))
    }

    pub fn rewrite(&self, original: &Inst) -> Option<Rewrite> {
        let Inst { op, args, results, .. } = original;
        let function = self.function;
        let bits = |value| function.bits(value);
        if let &[result] = &results[..]
            && args.iter().all(|&arg| function.is_constant(arg))
            && let Some(lanes) = self.fold(op, args, function.ty(result))
        {
            return Some(Rewrite::Constant(lanes));
        }
        match (op, &args[..]) {
            (_, &[a, b]) if function.is_constant(a) && !function.is_constant(b) && commutes(op) => {
                inst(op.clone(), &[b, a])
            }
            (&Op::Binary(op, _), &[a, b]) => self.binary(op, a, b),
            (&Op::Compare(predicate), &[a, b]) => self.compare(predicate, a, b),
            (Op::Select, &[condition, a, b]) => self.select(condition, a, b),
            (&Op::Convert(conversion, _), &[a]) => {
                self.convert(conversion, a, function.ty(results[0]))
            }
            (&Op::Offset { scale }, &[base, index]) if scale == 0 || bits(index) == Some(0) => {
                value(base).filter(|_| function.ty(base) == function.ty(results[0]))
            }
            (&Op::Extract(lane), &[vector]) => self.extract(vector, lane),
            (Op::Shuffle(lanes), &[a, b]) => {
                let count = function.ty(a).lanes;
                let is_run = |first| lanes.iter().map(|lane| lane.wrapping_sub(first)).eq(0..count);
                if is_run(0) { value(a) } else { value(b).filter(|_| is_run(count)) }
            }
            (Op::Reduce(BinaryOp::And | BinaryOp::Or), &[vector]) => {
                match self.definition(vector)? {
                    (Op::Splat, &[scalar]) => value(scalar),
                    _ => None,
                }
            }
            (Op::MaskedLoad(_) | Op::Gather(_), &[_, mask]) if bits(mask) == Some(0) => constant(0),
            (Op::MaskedStore(_) | Op::Scatter(_), &[_, _, extent])
            | (Op::Copy(_) | Op::Fill(_), &[_, _, extent])
                if bits(extent) == Some(0) =>
            {
                Some(Rewrite::Nothing)
            }
            (&Op::MaskedLoad(access), &[address, mask]) if bits(mask) == Some(1) => {
                inst(Op::Load(access), &[address])
            }
            (&Op::MaskedStore(access), &[address, stored, mask]) if bits(mask) == Some(1) => {
                inst(Op::Store(access), &[address, stored])
            }
            _ => None,
        }
    }

    /// The lanes of a result whose operands are all constants.
    fn fold(&self, op: &Op, args: &[Value], result: Type) -> Option<Lanes> {
        let at = |value, lane| self.function.lane_bits(value, lane).unwrap_or_default();
        let operand = self.function.ty(*args.last()?);
        let lanes = || (0..operand.lanes).map(|lane| at(args[0], lane));
        Some(match op {
            _ if op.is_elementwise(operand.lanes, result.lanes) => {
                let fold_lane = |lane| {
                    let bits: SmallVec<[_; 3]> = args.iter().map(|&arg| at(arg, lane)).collect();
                    // Whether these are flushed to zero is up to the mode that the kernel runs in.
                    eval::lane(op, operand.scalar, result.scalar, &bits)
                        .filter(|&folded| !is_subnormal(result.scalar, folded))
                        .filter(|_| !bits.iter().any(|&bits| is_subnormal(operand.scalar, bits)))
                };
                (0..result.lanes).map(fold_lane).collect::<Option<_>>()?
            }
            Op::Convert(..) => {
                let size = operand.scalar.bytes() as usize;
                let bytes: Vec<_> =
                    lanes().flat_map(|l| l.to_le_bytes().into_iter().take(size)).collect();
                let join = |bytes: &[u8]| bytes.iter().rfold(0, |all, &b| all << 8 | u64::from(b));
                bytes.chunks(result.scalar.bytes() as usize).map(join).collect()
            }
            Op::Splat => lanes().collect(),
            Op::Insert(replaced) => {
                let source = |lane| args[usize::from(lane == *replaced)];
                (0..result.lanes).map(|lane| at(source(lane), lane)).collect()
            }
            Op::Shuffle(picked) => picked
                .iter()
                .map(|&lane| at(args[usize::from(lane / operand.lanes)], lane))
                .collect(),
            Op::Reduce(op) => {
                smallvec![lanes().reduce(|a, b| eval::binary(*op, result.scalar, a, b))?]
            }
            Op::MaskBits => smallvec![lanes().rfold(0, |all, bit| all << 1 | bit)],
            _ => return None,
        })
    }

    fn binary(&self, op: BinaryOp, a: Value, b: Value) -> Option<Rewrite> {
        use BinaryOp::{
            AShr, Add, And, LShr, Mul, Or, RotateLeft, SDiv, SMax, SMin, SRem, Shl, Sub, UDiv,
            UMax, UMin, URem, Xor,
        };
        let ones = self.function.ty(a).scalar.mask();
        match (op, self.function.bits(b)) {
            (And | Or | SMin | SMax | UMin | UMax, _) if a == b => value(a),
            (Sub | Xor, _) if a == b => constant(0),
            (Add | Sub | Or | Xor | Shl | LShr | AShr | RotateLeft | UMax, Some(0)) => value(a),
            (Mul, Some(1)) | (SDiv | UDiv, Some(0 | 1)) => value(a),
            (Mul | And | UMin, Some(0)) | (SRem | URem, Some(0 | 1)) => constant(0),
            (And, Some(bits)) if bits == ones => value(a),
            (Or, Some(bits)) if bits == ones => value(b),
            (Xor, _) => match self.definition(a)? {
                (Op::Binary(Xor, _), &[inner, same]) if same == b => value(inner),
                _ => None,
            },
            _ => None,
        }
    }

    fn compare(&self, predicate: Predicate, a: Value, b: Value) -> Option<Rewrite> {
        use Predicate::{Eq, Ne, SLe, SLt, ULe, ULt};
        match (predicate, self.function.bits(a), self.function.bits(b)) {
            (Eq | SLe | ULe, ..) if a == b => constant(1),
            (Ne | SLt | ULt, ..) if a == b => constant(0),
            (ULe, Some(0), _) => constant(1),
            (ULt, _, Some(0)) => constant(0),
            (Ne | SLt, _, Some(0)) => match self.definition(a)? {
                (Op::Convert(extension, _), &[source])
                    if self.function.ty(source).scalar == Scalar::Bool
                        && (predicate == Ne || *extension == Conversion::SignExtend) =>
                {
                    value(source)
                }
                _ => None,
            },
            _ => None,
        }
    }

    fn select(&self, condition: Value, a: Value, b: Value) -> Option<Rewrite> {
        let is_logic = self.function.ty(condition) == self.function.ty(a);
        match [condition, a, b].map(|value| self.function.bits(value)) {
            _ if a == b => value(a),
            [Some(bits), ..] => value(if bits == 1 { a } else { b }),
            [_, Some(1), _] if is_logic => {
                inst(Op::Binary(BinaryOp::Or, Flags::NONE), &[condition, b])
            }
            [_, _, Some(0)] if is_logic => {
                inst(Op::Binary(BinaryOp::And, Flags::NONE), &[condition, a])
            }
            _ => None,
        }
    }

    fn convert(&self, outer: Conversion, operand: Value, to: Type) -> Option<Rewrite> {
        use Conversion::{Bitcast, SignExtend, Truncate, ZeroExtend};
        if self.function.ty(operand) == to {
            return value(operand);
        }
        let (&Op::Convert(inner, _), &[source]) = self.definition(operand)? else { return None };
        let from = self.function.ty(source);
        let directly = |conversion| inst(Op::Convert(conversion, Flags::NONE), &[source]);
        match (inner, outer) {
            (Bitcast, Bitcast) if from == to => value(source),
            (Bitcast, Bitcast) if ![from.scalar, to.scalar].contains(&Scalar::Ptr) => {
                directly(Bitcast)
            }
            (ZeroExtend | SignExtend, Truncate) => {
                match from.scalar.bits().cmp(&to.scalar.bits()) {
                    Ordering::Less => directly(inner),
                    Ordering::Equal => value(source),
                    Ordering::Greater => directly(Truncate),
                }
            }
            (ZeroExtend, ZeroExtend | SignExtend)
            | (SignExtend, SignExtend)
            | (Truncate, Truncate) => directly(inner),
            _ => None,
        }
    }

    fn extract(&self, mut vector: Value, mut lane: u16) -> Option<Rewrite> {
        let original = vector;
        for _ in 0..MAX_LANE_STEPS {
            match self.definition(vector) {
                Some((Op::Splat, &[scalar])) => return value(scalar),
                Some((Op::Build, scalars)) => return value(scalars[usize::from(lane)]),
                Some((&Op::Insert(at), &[_, scalar])) if at == lane => return value(scalar),
                Some((Op::Insert(_), &[rest, _])) => vector = rest,
                Some((Op::Shuffle(lanes), sources)) => {
                    let (picked, count) =
                        (lanes[usize::from(lane)], self.function.ty(sources[0]).lanes);
                    (vector, lane) = (sources[usize::from(picked / count)], picked % count);
                }
                _ if self.function.is_constant(vector) => {
                    return constant(self.function.lane_bits(vector, lane)?);
                }
                _ => return inst(Op::Extract(lane), &[vector]).filter(|_| vector != original),
            }
        }
        None
    }
}
