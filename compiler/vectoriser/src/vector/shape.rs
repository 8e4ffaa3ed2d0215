//! How a value varies over the work-items of a packet, and how instructions pass that on.

use ferrocl_ir::{BinaryOp, Conversion, Function, Inst, Op, Scalar, Value};

use crate::Specialisation;

/// How sure it is that each lane holds the previous lane's value plus the stride.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Certainty {
    /// It holds, in wrapping arithmetic, so the value of lane 0 stands for all.
    #[default]
    Exact,
    /// It holds for the low 32 bits of a 64-bit value, as after extending an `int` index.
    Low32,
    /// It often holds, as for a clamped index, so a test at run time pays.
    Likely,
    /// There is no stride.
    Varying,
}

/// The default is uniform: the same in every work-item.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Shape {
    pub certainty: Certainty,
    pub stride: i64,
    /// Whether the rows of the packet may differ.
    pub per_row: bool,
}

/// What a version of a function assumes of the calls that it serves.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Signature {
    /// Whether some lanes of the packet may not take part.
    pub is_masked: bool,
    /// The shape of each argument.
    pub shapes: Vec<Shape>,
}

impl Shape {
    pub const UNIFORM: Self = Self::new(Certainty::Exact, 0);
    pub const VARYING: Self = Self::new(Certainty::Varying, 0);

    pub const fn new(certainty: Certainty, stride: i64) -> Self {
        let stride = if matches!(certainty, Certainty::Varying) { 0 } else { stride };
        Self { certainty, stride, per_row: false }
    }

    pub const fn strided(stride: i64) -> Self {
        Self::new(Certainty::Exact, stride)
    }

    pub fn is_uniform(self) -> bool {
        self == Self::UNIFORM
    }

    /// Whether the lanes of each row agree.
    pub fn is_flat(self) -> bool {
        self.is_exact() && self.stride == 0
    }

    /// Whether a scalar for each row is all there is to the value.
    pub fn is_exact(self) -> bool {
        self.certainty == Certainty::Exact
    }

    /// Whether the value of lane 0 is computed as a scalar.
    pub fn has_scalar(self) -> bool {
        self.certainty <= Certainty::Low32
    }

    pub fn with_rows(self, per_row: bool) -> Self {
        Self { per_row, ..self }
    }

    /// The same stride, with at best this certainty.
    pub fn at_best(self, certainty: Certainty) -> Self {
        Self::new(self.certainty.max(certainty), self.stride).with_rows(self.per_row)
    }

    /// The shape of a value that is, in all lanes alike, one of two values.
    pub fn join(self, other: Self) -> Self {
        let certainty = self.certainty.max(other.certainty);
        let shape = match (self.stride, other.stride) {
            (a, b) if a == b => Self::new(certainty, a),
            (0, stride) | (stride, 0) => Self::new(certainty.max(Certainty::Likely), stride),
            _ => Self::VARYING,
        };
        shape.with_rows(self.per_row || other.per_row)
    }

    fn plus(self, other: Self) -> Self {
        Self::new(self.certainty.max(other.certainty), self.stride.wrapping_add(other.stride))
    }

    fn times(self, factor: i64) -> Self {
        Self::new(self.certainty, self.stride.wrapping_mul(factor))
    }
}

/// The shape of an elementwise instruction's result within a row, from those of its operands.
///
/// If it points into a small object, only the low 32 bits of an index matter to it.
pub fn transfer(
    function: &Function,
    inst: &Inst,
    shape_of: impl Fn(Value) -> Shape,
    is_in_small_object: bool,
) -> Shape {
    let shape = |at: usize| shape_of(inst.args[at]);
    let constant = |at: usize| function.signed(inst.args[at]);
    let scalar = function.ty(inst.result()).scalar;
    let shapes = || inst.args.iter().map(|&arg| shape_of(arg));
    let worst = shapes().map(|shape| shape.certainty).max().unwrap_or_default();
    let level = shapes().all(|shape| shape.stride == 0);
    if level && worst == Certainty::Exact {
        return Shape::UNIFORM;
    }
    // What holds where no rule does: equal operands give equal results.
    let otherwise = match level {
        true => Shape::new(worst, 0).at_best(Certainty::Likely),
        false => Shape::VARYING,
    };
    // Whether an operation that cuts the numbers into blocks of this size mostly keeps a row whole.
    let spares_rows = |block: Option<i64>| {
        let long = |block: i64| block.unsigned_abs() / 16 >= shape(0).stride.unsigned_abs();
        shape(1).stride == 0 && block.is_none_or(long)
    };

    let result = match inst.op {
        Op::Binary(op, _) => match (op, constant(0), constant(1)) {
            (BinaryOp::Add, ..) => shape(0).plus(shape(1)),
            (BinaryOp::Sub, ..) => shape(0).plus(shape(1).times(-1)),
            (BinaryOp::Mul, _, Some(factor)) => shape(0).times(factor),
            (BinaryOp::Mul, Some(factor), _) => shape(1).times(factor),
            (BinaryOp::Shl, _, Some(by)) => shape(0).times(1 << (by as u32 % scalar.bits())),
            (BinaryOp::Xor, _, Some(-1)) if scalar != Scalar::Bool => shape(0).times(-1),
            (BinaryOp::SMin | BinaryOp::SMax | BinaryOp::UMin | BinaryOp::UMax, ..) => {
                shape(0).join(shape(1)).at_best(Certainty::Likely)
            }
            (BinaryOp::SRem | BinaryOp::URem, _, block) if spares_rows(block) => {
                shape(0).plus(shape(1)).at_best(Certainty::Likely)
            }
            (BinaryOp::SDiv | BinaryOp::UDiv, _, block) if spares_rows(block) => {
                Shape::new(worst, 0).at_best(Certainty::Likely)
            }
            (BinaryOp::LShr | BinaryOp::AShr, _, by)
                if spares_rows(by.map(|by| 1 << (by & 63))) =>
            {
                Shape::new(worst, 0).at_best(Certainty::Likely)
            }
            (BinaryOp::And, _, Some(mask)) if spares_rows(Some(lowest_bit(mask))) => {
                Shape::new(worst, 0).at_best(Certainty::Likely)
            }
            (BinaryOp::And, _, mask) if spares_rows(mask.map(|mask| lowest_bit(!mask))) => {
                shape(0).plus(shape(1)).at_best(Certainty::Likely)
            }
            (BinaryOp::Or | BinaryOp::Xor, _, bits) if spares_rows(bits.map(lowest_bit)) => {
                shape(0).plus(shape(1)).at_best(Certainty::Likely)
            }
            (BinaryOp::And | BinaryOp::Or | BinaryOp::Xor, None, _) if shape(0).stride == 0 => {
                shape(0).plus(shape(1)).at_best(Certainty::Likely)
            }
            _ => otherwise,
        },
        Op::Compare(_) => Shape::new(worst, 0).at_best(Certainty::Likely),
        Op::Select if shape(0).is_flat() => shape(1).join(shape(2)),
        // Neighbours mostly choose the same table, even where data decides.
        Op::Select if scalar == Scalar::Ptr => shape(1).join(shape(2)).at_best(Certainty::Likely),
        Op::Select => shape(1).join(shape(2)).at_best(shape(0).certainty.max(Certainty::Likely)),
        Op::Convert(conversion, _) => match (conversion, function.ty(inst.args[0]).scalar) {
            (Conversion::Truncate, _) if shape(0).has_scalar() => Shape::strided(shape(0).stride),
            (Conversion::Truncate, _) | (Conversion::Bitcast, Scalar::Ptr) => shape(0),
            (Conversion::ZeroExtend | Conversion::SignExtend, Scalar::I32) => {
                shape(0).at_best(Certainty::Low32)
            }
            (Conversion::ZeroExtend | Conversion::SignExtend, _) => {
                shape(0).at_best(Certainty::Likely)
            }
            (Conversion::Bitcast, _) if scalar == Scalar::Ptr && shape(0).is_exact() => shape(0),
            _ => otherwise,
        },
        Op::Offset { scale } => {
            let index = shape(1);
            let is_whole = function.ty(inst.args[1]).scalar == Scalar::I64 || index.stride == 0;
            let step = index.times(scale);
            // Lanes outside the mask may hold any index, so a row must not span much.
            let is_near = step.stride.unsigned_abs() <= ((1 << 31) - Specialisation::SMALL) / 64
                && index.stride.unsigned_abs() <= step.stride.unsigned_abs();
            let step = match index.certainty {
                Certainty::Exact if is_whole => step,
                Certainty::Exact | Certainty::Low32 if is_in_small_object && is_near => {
                    Shape::strided(step.stride)
                }
                _ => step.at_best(Certainty::Likely),
            };
            shape(0).plus(step)
        }
        _ => otherwise,
    };
    let significant = if result.certainty == Certainty::Low32 { Scalar::I32 } else { scalar };
    Shape::new(result.certainty, significant.signed(result.stride as u64))
}

/// The value of the lowest set bit; for 0, as large a number as any.
pub fn lowest_bit(bits: i64) -> i64 {
    1 << bits.trailing_zeros().min(62)
}
