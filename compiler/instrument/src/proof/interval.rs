//! Intervals of integers, read as signed. A condition is 0 or 1.

use ferrocl_ir::{BinaryOp, Conversion, Predicate, Scalar, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interval {
    low: i128,
    high: i128,
}

impl Default for Interval {
    fn default() -> Self {
        Self::EMPTY
    }
}

/// How one number stands to another.
#[derive(Clone, Copy, Debug)]
pub enum Relation {
    Equal,
    Differs,
    /// By at least `gap`, which is 0 or 1.
    Below {
        gap: i128,
        signed: bool,
    },
    Above {
        gap: i128,
        signed: bool,
    },
}

impl Relation {
    /// What a comparison of integers with this outcome says of its first operand.
    pub fn of(predicate: Predicate, holds: bool) -> Option<Self> {
        use Predicate::*;
        let (gap, signed) = (matches!(predicate, SLt | ULt).into(), matches!(predicate, SLt | SLe));
        match (predicate, holds) {
            (Eq, true) | (Ne, false) => Some(Self::Equal),
            (Eq, false) | (Ne, true) => Some(Self::Differs),
            (SLt | SLe | ULt | ULe, true) => Some(Self::Below { gap, signed }),
            (SLt | SLe | ULt | ULe, false) => Some(Self::Above { gap: 1 - gap, signed }),
            _ => None,
        }
    }

    pub fn reversed(self) -> Self {
        match self {
            Self::Below { gap, signed } => Self::Above { gap, signed },
            Self::Above { gap, signed } => Self::Below { gap, signed },
            _ => self,
        }
    }

    pub fn is_at_least(self) -> bool {
        matches!(self, Self::Above { .. })
    }
}

impl Interval {
    pub const EMPTY: Self = Self { low: 1, high: 0 };

    pub fn new(low: i128, high: i128) -> Self {
        if low <= high { Self { low, high } } else { Self::EMPTY }
    }

    pub fn is_tracked(ty: Type) -> bool {
        !ty.is_vector() && (ty.scalar.is_integer() || ty.scalar == Scalar::Bool)
    }

    pub fn full(ty: Type) -> Self {
        let half = 1 << (ty.scalar.bits() - 1);
        if ty.scalar == Scalar::Bool { Self::new(0, 1) } else { Self::new(-half, half - 1) }
    }

    pub fn constant(ty: Type, bits: u64) -> Self {
        let number = if ty == Type::BOOL { bits.into() } else { ty.scalar.signed(bits).into() };
        Self::new(number, number)
    }

    pub fn contains(self, number: i128) -> bool {
        (self.low..=self.high).contains(&number)
    }

    pub fn is_natural(self) -> bool {
        self.low >= 0
    }

    pub fn naturals(self) -> Self {
        Self::new(self.low.max(0), self.high)
    }

    /// The same numbers if a type has them all, and otherwise whatever they may wrap to.
    pub fn within(self, ty: Type) -> Self {
        if self.meet(Self::full(ty)) == self { self } else { Self::full(ty) }
    }

    pub fn meet(self, other: Self) -> Self {
        Self::new(self.low.max(other.low), self.high.min(other.high))
    }

    pub fn join(self, other: Self) -> Self {
        match (self, other) {
            (Self::EMPTY, only) | (only, Self::EMPTY) => only,
            _ => Self::new(self.low.min(other.low), self.high.max(other.high)),
        }
    }

    /// A join whose ends move so far that they can do so only a few times.
    pub fn widen(self, other: Self, ty: Type) -> Self {
        let (joined, full) = (self.join(other), Self::full(ty));
        if self == Self::EMPTY {
            return joined;
        }
        let floor = [1, 0, -1].into_iter().find(|&floor| floor <= joined.low).unwrap_or(full.low);
        Self::new(
            if joined.low < self.low { floor } else { self.low },
            if joined.high > self.high { full.high } else { self.high },
        )
    }

    /// The numbers that stand in a relation to some number of another interval.
    pub fn refine(self, relation: Relation, other: Self) -> Self {
        let Self { low, high } = self;
        match relation {
            _ if self == Self::EMPTY || other == Self::EMPTY => Self::EMPTY,
            Relation::Equal => self.meet(other),
            Relation::Differs if other.low == other.high => {
                Self::new(low + i128::from(low == other.low), high - i128::from(high == other.low))
            }
            Relation::Below { gap, signed: true } => Self::new(low, high.min(other.high - gap)),
            Relation::Below { gap, .. } if other.is_natural() => {
                Self::new(low.max(0), high.min(other.high - gap))
            }
            Relation::Above { gap, signed }
                if signed || (self.is_natural() && other.is_natural()) =>
            {
                Self::new(low.max(other.low + gap), high)
            }
            _ => self,
        }
    }

    pub fn convert(self, conversion: Conversion, from: Type, to: Type) -> Self {
        match conversion {
            _ if !Self::is_tracked(from) => Self::full(to),
            _ if self == Self::EMPTY => self,
            Conversion::SignExtend if from == Type::BOOL => Self::new(-self.high, -self.low),
            Conversion::ZeroExtend if !self.is_natural() => Self::new(0, from.scalar.mask().into()),
            Conversion::SignExtend | Conversion::ZeroExtend | Conversion::Truncate => {
                self.within(to)
            }
            _ => Self::full(to),
        }
    }

    pub fn binary(self, op: BinaryOp, other: Self, ty: Type) -> Self {
        use BinaryOp::*;
        let (a, b) = (self, other);
        // For an operation that is monotonic in each operand.
        let corners = |op: fn(i128, i128) -> i128| {
            let ends = [op(a.low, b.low), op(a.low, b.high), op(a.high, b.low), op(a.high, b.high)];
            ends.into_iter().map(|end| Self::new(end, end)).fold(Self::EMPTY, Self::join)
        };
        let are_natural = a.is_natural() && b.is_natural();
        let is_shift = b.is_natural() && b.high < ty.scalar.bits().into();
        let unsigned_high = if a.is_natural() { a.high } else { ty.scalar.mask().into() };
        let result = match op {
            _ if a == Self::EMPTY || b == Self::EMPTY => Self::EMPTY,
            And if ty == Type::BOOL => corners(i128::min),
            Or if ty == Type::BOOL => corners(i128::max),
            Add => corners(|a, b| a + b),
            Sub => corners(|a, b| a - b),
            Mul => corners(|a, b| a * b),
            SMin => corners(i128::min),
            SMax => corners(i128::max),
            UMin if are_natural => corners(i128::min),
            UMax if are_natural => corners(i128::max),
            And | UMin if a.is_natural() || b.is_natural() => {
                let highs = [a, b].into_iter().filter(|it| it.is_natural()).map(|it| it.high);
                Self::new(0, highs.min().unwrap_or(0))
            }
            Or | Xor if are_natural => {
                Self::new(0, ((a.high.max(b.high) + 1) as u128).next_power_of_two() as i128 - 1)
            }
            Shl if is_shift => corners(|a, b| a << b),
            AShr if is_shift => corners(|a, b| a >> b),
            LShr if is_shift && are_natural => corners(|a, b| a >> b),
            LShr if is_shift => Self::new(0, unsigned_high >> b.low),
            SDiv if b.low > 0 => corners(|a, b| a / b),
            UDiv if b.low > 0 && are_natural => corners(|a, b| a / b),
            UDiv if b.low > 0 => Self::new(0, unsigned_high / b.low),
            SRem if b.low > 0 => Self::new(a.low.clamp(1 - b.high, 0), a.high.clamp(0, b.high - 1)),
            URem if b.low > 0 => Self::new(0, unsigned_high.min(b.high - 1)),
            _ => Self::full(ty),
        };
        result.within(ty)
    }
}

#[cfg(test)]
mod tests {
    use ferrocl_ir::eval;

    use super::*;

    const TYPE: Type = Type::I8;

    fn pairs() -> impl Iterator<Item = (Interval, Interval, i128, i128)> {
        let mut random = fastrand::Rng::with_seed(8);
        let mut pick = move || {
            let reach = [4, 16, 127][random.usize(..3)];
            let least = -reach / random.i128(1..20) - 1;
            let mut ends = [(); 3].map(|()| random.i128(least..=reach));
            ends.sort_unstable();
            (Interval::new(ends[0], ends[2]), ends[1])
        };
        (0..4000).map(move |_| {
            let ((a, x), (b, y)) = (pick(), pick());
            (a, b, x, y)
        })
    }

    fn bits(number: i128) -> u64 {
        (number as u8).into()
    }

    #[test]
    fn an_operation_gives_an_interval_with_each_of_its_results() {
        use BinaryOp::*;
        let ops = [
            Add, Sub, Mul, SDiv, UDiv, SRem, URem, And, Or, Xor, Shl, LShr, AShr, SMin, SMax, UMin,
            UMax,
        ];
        for (a, b, x, y) in pairs() {
            for op in ops {
                let result = eval::binary(op, TYPE.scalar, bits(x), bits(y)) as i8;
                assert!(
                    a.binary(op, b, TYPE).contains(result.into()),
                    "{op:?} {a:?} {b:?} {x} {y}"
                );
            }
        }
    }

    #[test]
    fn a_comparison_rules_out_no_number_that_has_its_outcome() {
        use Predicate::*;
        for (a, b, x, y) in pairs() {
            for predicate in [Eq, Ne, SLt, SLe, ULt, ULe] {
                let holds = eval::compare(predicate, TYPE.scalar, bits(x), bits(y));
                let relation = Relation::of(predicate, holds).unwrap();
                let are_kept = a.refine(relation, b).contains(x)
                    && b.refine(relation.reversed(), a).contains(y);
                assert!(are_kept, "{predicate:?} {a:?} {b:?} {x} {y}");
            }
        }
    }
}
