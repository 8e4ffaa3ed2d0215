//! Instructions and terminators, with their meaning.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::{Block, Name, Slot, Value};

/// A location in the source. Line 0 means unknown, as in the built-in library.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Location {
    /// An index into [`Module::files`](crate::Module::files).
    pub file: u16,
    pub column: u16,
    pub line: u32,
}

/// Promises about the operands of an instruction. Dropping one is always right.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Flags {
    /// `Add`, `Sub`, `Mul`, `Shl`: the signed result fits. `SDiv`, `SRem`: the divisor is not
    /// zero and the quotient fits. `FloatToSigned`: the number is in range.
    pub no_signed_wrap: bool,
    /// The same for the unsigned operations.
    pub no_unsigned_wrap: bool,
    /// `Bitcast` of a float: if it is a NaN, the bits of any NaN will do.
    pub any_nan: bool,
}

impl Flags {
    pub const NONE: Self = Self::new(false, false);
    pub const NO_SIGNED_WRAP: Self = Self::new(true, false);
    pub const NO_UNSIGNED_WRAP: Self = Self::new(false, true);
    pub const NO_WRAP: Self = Self::new(true, true);
    pub const ANY_NAN: Self = Self { any_nan: true, ..Self::NONE };

    pub const fn new(no_signed_wrap: bool, no_unsigned_wrap: bool) -> Self {
        Self { no_signed_wrap, no_unsigned_wrap, any_nan: false }
    }
}

/// Operations on one operand that keep its type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum UnaryOp {
    FNeg,
    FAbs,
    Sqrt,
    Floor,
    Ceil,
    Trunc,
    /// Rounds to the nearest whole number, ties to even.
    Rint,
    /// Counts leading zeros; the width for 0.
    Clz,
    /// Counts trailing zeros; the width for 0.
    Ctz,
    Popcount,
}

/// Operations on two operands of the result's type.
///
/// Integers wrap. Shifts and rotations take their amount modulo the width. A division whose
/// divisor is zero, or whose quotient does not fit, divides by one instead. Floats follow
/// IEEE 754, round to nearest even and keep subnormals. `Bool` has `And`, `Or` and `Xor` alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    SMulHigh,
    UMulHigh,
    SDiv,
    UDiv,
    SRem,
    URem,
    And,
    Or,
    Xor,
    Shl,
    LShr,
    AShr,
    RotateLeft,
    SMin,
    SMax,
    UMin,
    UMax,
    FAdd,
    FSub,
    FMul,
    FDiv,
    CopySign,
    /// On `I32` alone: the sum of the four products of their bytes, which are signed.
    SDot,
    /// The same with unsigned bytes.
    UDot,
    /// The same where only the first operand's bytes are unsigned.
    USDot,
}

impl BinaryOp {
    /// For a dot product, whether the bytes of each operand are signed.
    pub fn dot_signs(self) -> Option<[bool; 2]> {
        match self {
            Self::SDot => Some([true, true]),
            Self::UDot => Some([false, false]),
            Self::USDot => Some([false, true]),
            _ => None,
        }
    }
}

/// Comparisons of integers or pointers, and of floats. With a NaN, only `FNe` and `FUnordered` hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Predicate {
    Eq,
    Ne,
    SLt,
    SLe,
    ULt,
    ULe,
    FEq,
    FNe,
    FLt,
    FLe,
    FUnordered,
}

/// Changes of type. All but `Bitcast` keep the number of lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Conversion {
    /// To a narrower integer; never to `Bool`.
    Truncate,
    /// From a narrower integer or `Bool`.
    ZeroExtend,
    /// From a narrower integer or `Bool`.
    SignExtend,
    /// Between float types, with one rounding to nearest even.
    FloatResize,
    /// Rounds toward zero and saturates; a NaN gives 0.
    FloatToSigned,
    /// Rounds toward zero and saturates; a NaN gives 0.
    FloatToUnsigned,
    SignedToFloat,
    UnsignedToFloat,
    /// Between types of the same size, little-endian; `Ptr` pairs with `I64` alone. Never `Bool`.
    Bitcast,
}

/// How an atomic operation orders its thread's other accesses for other threads, as in C11. An order
/// that does not suit its operation, such as that of a load that releases, counts as `Sequential`.
/// Whatever the order, no pass moves an access past the operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Order {
    Relaxed,
    Acquire,
    Release,
    AcquireRelease,
    Sequential,
}

impl Order {
    /// The weakest order that gives what both do.
    pub fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::Relaxed, order) | (order, Self::Relaxed) => order,
            (Self::Sequential, _) | (_, Self::Sequential) => Self::Sequential,
            _ if self == other => self,
            _ => Self::AcquireRelease,
        }
    }
}

/// Atomic operations. The first operand is the address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum AtomicOp {
    /// `(address) -> value`
    Load,
    /// `(address, value)`
    Store,
    /// `(address, expected, new) -> old`, on integers.
    CompareExchange,
    /// `(address, value) -> old` on integers, like those below.
    Exchange,
    Add,
    Sub,
    And,
    Or,
    Xor,
    SMin,
    SMax,
    UMin,
    UMax,
}

/// What a work-item can ask about itself. Dimensions are 0 to 2; answers are `I64` unless noted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Query {
    WorkDim,
    GlobalId(u8),
    GlobalSize(u8),
    GlobalOffset(u8),
    LocalId(u8),
    /// The size of this group, which is smaller at the edge of a non-uniform range.
    LocalSize(u8),
    EnqueuedLocalSize(u8),
    GroupId(u8),
    NumGroups(u8),
    LocalLinearId,
    /// The kernel's sub-group size. Sub-groups are runs of this many local linear ids.
    MaxSubGroupSize,
    /// A `Ptr` to [`GROUP_SCRATCH_BYTES`](crate::abi::GROUP_SCRATCH_BYTES) of local memory, for
    /// the library's work-group functions.
    GroupScratch,
    /// A `Ptr` to the [`Launch`](crate::abi::Launch), for host functions.
    Launch,
}

/// How memory is read or written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Access {
    /// A power of two that divides the address.
    pub align: u32,
    pub volatile: bool,
}

impl Access {
    pub const fn aligned(align: u32) -> Self {
        Self { align, volatile: false }
    }
}

/// What an instruction does. Operations on vectors work lane by lane unless they say otherwise.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Op {
    Unary(UnaryOp),
    Binary(BinaryOp, Flags),
    /// `(a, b, c)`: `a * b + c` with one rounding.
    Fma,
    /// `(a, b, c)`: `Fma`, or `FMul` and `FAdd`, whichever the CPU does faster. It is settled
    /// before any back end or constant folding sees it.
    MulAdd,
    Compare(Predicate),
    /// `(condition, if_true, if_false)`. The condition has one lane or as many as the result.
    Select,
    Convert(Conversion, Flags),
    /// `(base, index)`: `base + index * scale` bytes, where the index is a signed `I32` or `I64`.
    /// Either operand of a vector result may be a scalar.
    Offset {
        scale: i64,
    },

    /// `(scalar)`: a vector with the scalar in every lane.
    Splat,
    /// A vector of its scalar operands.
    Build,
    /// `(vector)`: one lane.
    Extract(u16),
    /// `(vector, scalar)`: the vector with one lane replaced.
    Insert(u16),
    /// `(a, b)`, two vectors of one type: the listed lanes (two or more) of `a` followed by `b`.
    Shuffle(Box<[u16]>),
    /// `(vector)`: its lanes combined by `Add`, `And`, `Or`, `Xor` or an integer minimum or maximum.
    Reduce(BinaryOp),
    /// `(conditions)`: an `I64` with bit `n` set where lane `n` is true. At most 64 lanes.
    MaskBits,

    /// The address of a slot of this function.
    SlotAddress(Slot),
    /// The address of a variable of the module.
    Address(Name),
    /// `(address)`
    Load(Access),
    /// `(address, value)`
    Store(Access),
    /// `(address, mask)`: a vector load that touches no lane outside the mask, and gives 0 there.
    MaskedLoad(Access),
    /// `(address, value, mask)`
    MaskedStore(Access),
    /// `(addresses, mask)`: a load for each lane of the mask, and 0 in the others.
    Gather(Access),
    /// `(addresses, value, mask)`: a store for each lane of the mask, in rising order.
    Scatter(Access),
    /// `(destination, source, bytes: I64)`. The ranges may overlap.
    Copy(Access),
    /// `(destination, byte: I8, bytes: I64)`
    Fill(Access),
    /// `(address, value)`: a store of [whole cache lines](crate::abi::STREAMED_BYTES) that may go around
    /// the caches. Other threads are sure to see it only after a fence. LLVM's tier alone has it.
    Stream,
    /// `(address)`: a hint that memory will be read. The address need not be valid.
    Prefetch,
    Atomic(AtomicOp, Order),
    /// A sequentially consistent fence.
    Fence,

    /// Calls a function of the module, a built-in (by its mangled name) or a host function.
    Call(Name),
    Query(Query),
    /// Waits for the whole work-group, and orders all memory within it.
    Barrier,
    /// `(condition)`: an `I64` with a bit for each active work-item of the sub-group for which the
    /// condition holds. It also orders memory within the sub-group, like a sub-group barrier.
    SubGroupBallot,
    /// `(scalar, lane: I32)`: the scalar of that work-item of the sub-group, modulo its size.
    SubGroupShuffle,
}

impl Op {
    /// Whether each lane of the result depends on the same lane of the operands alone.
    pub fn is_elementwise(&self, operand_lanes: u16, result_lanes: u16) -> bool {
        match self {
            Self::Convert(..) => operand_lanes == result_lanes,
            Self::Unary(_)
            | Self::Binary(..)
            | Self::Fma
            | Self::MulAdd
            | Self::Compare(_)
            | Self::Select
            | Self::Offset { .. } => true,
            _ => false,
        }
    }

    /// Whether the result depends on the operands and the work-item alone, with no effect.
    pub fn is_pure(&self) -> bool {
        self.is_elementwise(1, 1)
            || matches!(
                self,
                Self::Splat
                    | Self::Build
                    | Self::Extract(_)
                    | Self::Insert(_)
                    | Self::Shuffle(_)
                    | Self::Reduce(_)
                    | Self::MaskBits
                    | Self::SlotAddress(_)
                    | Self::Address(_)
                    | Self::Query(_)
            )
    }

    /// The same operation with no [`Flags`], which is right for all operands.
    pub fn without_promises(&self) -> Self {
        match *self {
            Self::Binary(op, _) => Self::Binary(op, Flags::NONE),
            Self::Convert(conversion, _) => Self::Convert(conversion, Flags::NONE),
            _ => self.clone(),
        }
    }

    /// Whether the instruction must run even if nothing uses its results.
    pub fn has_effect(&self) -> bool {
        match self {
            Self::Load(access) | Self::MaskedLoad(access) | Self::Gather(access) => access.volatile,
            Self::SubGroupShuffle => false,
            _ => !self.is_pure(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Inst {
    pub op: Op,
    pub args: SmallVec<[Value; 4]>,
    /// At most one, except for a call.
    pub results: SmallVec<[Value; 2]>,
    pub location: Location,
}

impl Inst {
    /// The result of an instruction that has one.
    pub fn result(&self) -> Value {
        self.results[0]
    }

    /// The value that a load gives or a store takes.
    pub fn accessed(&self) -> Value {
        if matches!(self.op, Op::Store(_)) { self.args[1] } else { self.result() }
    }
}

/// A transfer of control, with the arguments for the target's parameters.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Edge {
    pub target: Block,
    pub args: Vec<Value>,
}

impl Edge {
    pub fn new(target: Block, args: impl Into<Vec<Value>>) -> Self {
        Self { target, args: args.into() }
    }
}

impl From<Block> for Edge {
    fn from(target: Block) -> Self {
        Self::new(target, [])
    }
}

/// The end of a block.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Terminator {
    Jump(Edge),
    /// Takes the first edge if the scalar condition holds, and the second if not.
    Branch(Value, [Edge; 2]),
    /// Takes `edges[n]` if the integer equals `cases[n]`, and the last edge if it equals none.
    Switch {
        value: Value,
        cases: Vec<u64>,
        edges: Vec<Edge>,
    },
    Return(Vec<Value>),
    /// No valid program gets here. One that does returns, with zeros as its results.
    #[default]
    Unreachable,
}

impl Terminator {
    pub fn edges(&self) -> &[Edge] {
        match self {
            Self::Jump(edge) => std::slice::from_ref(edge),
            Self::Branch(_, edges) => edges,
            Self::Switch { edges, .. } => edges,
            Self::Return(_) | Self::Unreachable => &[],
        }
    }

    pub fn edges_mut(&mut self) -> &mut [Edge] {
        self.parts_mut().1
    }

    pub fn successors(&self) -> impl Iterator<Item = Block> + '_ {
        self.edges().iter().map(|edge| edge.target)
    }

    /// The values that the terminator itself reads, without the arguments of its edges.
    pub fn operands(&self) -> &[Value] {
        match self {
            Self::Branch(value, _) | Self::Switch { value, .. } => std::slice::from_ref(value),
            Self::Return(values) => values,
            Self::Jump(_) | Self::Unreachable => &[],
        }
    }

    /// The operands, then the arguments of every edge.
    pub fn uses(&self) -> impl Iterator<Item = Value> + '_ {
        let args = self.edges().iter().flat_map(|edge| &edge.args);
        self.operands().iter().chain(args).copied()
    }

    pub fn uses_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        let (operands, edges) = self.parts_mut();
        operands.iter_mut().chain(edges.iter_mut().flat_map(|edge| &mut edge.args))
    }

    fn parts_mut(&mut self) -> (&mut [Value], &mut [Edge]) {
        match self {
            Self::Jump(edge) => (&mut [], std::slice::from_mut(edge)),
            Self::Branch(value, edges) => (std::slice::from_mut(value), edges),
            Self::Switch { value, edges, .. } => (std::slice::from_mut(value), edges),
            Self::Return(values) => (values, &mut []),
            Self::Unreachable => (&mut [], &mut []),
        }
    }
}
