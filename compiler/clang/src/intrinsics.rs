//! The undefined functions that stand for operations of our IR in LLVM IR.
//!
//! The built-in library calls them, `tidy` puts the divisions in place of LLVM's, and the importer
//! turns them into instructions. Arguments beyond those listed are ignored. A name that ends in `_`
//! is a prefix: any suffix may follow, so that each scalar or vector type can have its own function.

use ferrocl_ir::{BinaryOp, Query};

/// Every name below starts with this.
pub const PREFIX: &str = "__ferrocl_";

/// `void ()`: [`Op::Barrier`](ferrocl_ir::Op::Barrier).
pub const BARRIER: &str = "__ferrocl_barrier";
/// `ulong (bool)`: [`Op::SubGroupBallot`](ferrocl_ir::Op::SubGroupBallot).
pub const BALLOT: &str = "__ferrocl_ballot";
/// `T (T, uint)`: [`Op::SubGroupShuffle`](ferrocl_ir::Op::SubGroupShuffle).
pub const SHUFFLE: &str = "__ferrocl_shuffle_";
/// `T (T, T, T)`: [`Op::MulAdd`](ferrocl_ir::Op::MulAdd).
pub const MUL_ADD: &str = "__ferrocl_mul_add_";
/// `integer (float)`: a signed conversion of a number that is promised to be in range.
pub const TO_INT_IN_RANGE: &str = "__ferrocl_to_int_in_range_";
/// `integer (float)`: the bits of a float, or of any NaN if it is one.
pub const LOOSE_BITS: &str = "__ferrocl_loose_bits_";
/// `opaque (ulong)`: the queue, event or reservation with these bits.
pub const HANDLE: &str = "__ferrocl_handle_";
const SMUL_HIGH: &str = "__ferrocl_smul_high_";
const UMUL_HIGH: &str = "__ferrocl_umul_high_";
pub const SDIV: &str = "__ferrocl_sdiv_";
pub const UDIV: &str = "__ferrocl_udiv_";
pub const SREM: &str = "__ferrocl_srem_";
pub const UREM: &str = "__ferrocl_urem_";

/// `T (T, T)`. Unlike LLVM's own, the divisions are defined for every divisor.
pub const BINARY: [(&str, BinaryOp); 9] = [
    (SMUL_HIGH, BinaryOp::SMulHigh),
    (UMUL_HIGH, BinaryOp::UMulHigh),
    ("__ferrocl_sdot_", BinaryOp::SDot),
    ("__ferrocl_udot_", BinaryOp::UDot),
    ("__ferrocl_usdot_", BinaryOp::USDot),
    (SDIV, BinaryOp::SDiv),
    (UDIV, BinaryOp::UDiv),
    (SREM, BinaryOp::SRem),
    (UREM, BinaryOp::URem),
];

macro_rules! queries {
    ($($single:literal $plain:ident,)* ; $($name:literal $query:ident,)*) => {[
        $((concat!("__ferrocl_", $single), Query::$plain),)*
        $(
            (concat!("__ferrocl_", $name, "_0"), Query::$query(0)),
            (concat!("__ferrocl_", $name, "_1"), Query::$query(1)),
            (concat!("__ferrocl_", $name, "_2"), Query::$query(2)),
        )*
    ]};
}

/// `ulong ()` or `void *()`: [`Op::Query`](ferrocl_ir::Op::Query).
const QUERIES: [(&str, Query); 29] = queries![
    "work_dim" WorkDim,
    "local_linear_id" LocalLinearId,
    "max_sub_group_size" MaxSubGroupSize,
    "group_scratch" GroupScratch,
    "launch" Launch,
    ;
    "global_id" GlobalId,
    "global_size" GlobalSize,
    "global_offset" GlobalOffset,
    "local_id" LocalId,
    "local_size" LocalSize,
    "enqueued_local_size" EnqueuedLocalSize,
    "group_id" GroupId,
    "num_groups" NumGroups,
];

pub fn query(name: &str) -> Option<Query> {
    QUERIES.iter().find(|entry| entry.0 == name).map(|entry| entry.1)
}
