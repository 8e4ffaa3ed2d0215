//! The spelling of every keyword, for the printer and the parser alike.

use crate::{
    Access, AccessQualifier, AtomicOp, BinaryOp, Conversion, Linkage, Op, Order, Predicate, Query,
    Scalar, Space, Type, UnaryOp,
};

pub(super) trait Word: Sized {
    fn word(self) -> &'static str;
    fn from_word(word: &str) -> Option<Self>;
}

macro_rules! words {
    ($($ty:ident { $($variant:ident $word:literal)* })*) => {$(
        impl Word for $ty {
            fn word(self) -> &'static str {
                match self {
                    $(Self::$variant => $word,)*
                }
            }

            fn from_word(word: &str) -> Option<Self> {
                match word {
                    $($word => Some(Self::$variant),)*
                    _ => None,
                }
            }
        }
    )*};
}

words! {
    Scalar { Bool "bool" I8 "i8" I16 "i16" I32 "i32" I64 "i64" F16 "f16" F32 "f32" F64 "f64" Ptr "ptr" }
    Linkage { Internal "internal" External "external" Weak "weak" }
    Space { Private "private" Global "global" Constant "constant" Local "local" }
    AccessQualifier {
        None "none" ReadOnly "read_only" WriteOnly "write_only" ReadWrite "read_write"
    }
    UnaryOp {
        FNeg "fneg" FAbs "fabs" Sqrt "sqrt" Floor "floor" Ceil "ceil" Trunc "trunc" Rint "rint"
        Clz "clz" Ctz "ctz" Popcount "popcount"
    }
    BinaryOp {
        Add "add" Sub "sub" Mul "mul" SMulHigh "smul_high" UMulHigh "umul_high"
        SDiv "sdiv" UDiv "udiv" SRem "srem" URem "urem" And "and" Or "or" Xor "xor"
        Shl "shl" LShr "lshr" AShr "ashr" RotateLeft "rotate_left"
        SMin "smin" SMax "smax" UMin "umin" UMax "umax"
        FAdd "fadd" FSub "fsub" FMul "fmul" FDiv "fdiv" CopySign "copy_sign"
        SDot "sdot" UDot "udot" USDot "usdot"
    }
    Predicate {
        Eq "eq" Ne "ne" SLt "slt" SLe "sle" ULt "ult" ULe "ule"
        FEq "feq" FNe "fne" FLt "flt" FLe "fle" FUnordered "funordered"
    }
    Conversion {
        Truncate "truncate" ZeroExtend "zero_extend" SignExtend "sign_extend"
        FloatResize "float_resize" FloatToSigned "float_to_signed"
        FloatToUnsigned "float_to_unsigned" SignedToFloat "signed_to_float"
        UnsignedToFloat "unsigned_to_float" Bitcast "bitcast"
    }
    Order {
        Relaxed "relaxed" Acquire "acquire" Release "release" AcquireRelease "acquire_release"
        Sequential "sequential"
    }
    AtomicOp {
        Load "load" Store "store" CompareExchange "compare_exchange" Exchange "exchange"
        Add "add" Sub "sub" And "and" Or "or" Xor "xor"
        SMin "smin" SMax "smax" UMin "umin" UMax "umax"
    }
}

/// Spells variants that have no field, and variants that have one field of a given type.
macro_rules! variants {
    ($spell:ident $plain:ident $with:ident: $ty:ident, $field:ty;
     { $($a:ident $a_word:literal)* } { $($b:ident $b_word:literal)* } $($rest:tt)*) => {
        pub(super) fn $spell(item: &$ty) -> (&'static str, Option<$field>) {
            match item {
                $($ty::$a => ($a_word, None),)*
                $($ty::$b(field) => ($b_word, Some(*field)),)*
                $($rest)*
            }
        }

        pub(super) fn $plain(word: &str) -> Option<$ty> {
            match word {
                $($a_word => Some($ty::$a),)*
                _ => None,
            }
        }

        pub(super) fn $with(word: &str) -> Option<fn($field) -> $ty> {
            match word {
                $($b_word => Some($ty::$b),)*
                _ => None,
            }
        }
    };
}

variants! {
    spell_query plain_query query_with_dimension: Query, u8;
    {
        WorkDim "work_dim" LocalLinearId "local_linear_id" MaxSubGroupSize "max_sub_group_size"
        GroupScratch "group_scratch" Launch "launch"
    }
    {
        GlobalId "global_id" GlobalSize "global_size" GlobalOffset "global_offset"
        LocalId "local_id" LocalSize "local_size" EnqueuedLocalSize "enqueued_local_size"
        GroupId "group_id" NumGroups "num_groups"
    }
}

variants! {
    spell_op plain_op op_with_access: Op, Access;
    {
        Fma "fma" MulAdd "mul_add" Select "select" Splat "splat" Build "build"
        MaskBits "mask_bits" Prefetch "prefetch" Stream "stream" Fence "fence" Barrier "barrier"
        SubGroupBallot "sub_group_ballot" SubGroupShuffle "sub_group_shuffle"
    }
    {
        Load "load" Store "store" MaskedLoad "masked_load" MaskedStore "masked_store"
        Gather "gather" Scatter "scatter" Copy "copy" Fill "fill"
    }
    Op::Unary(op) => (op.word(), None),
    Op::Binary(op, _) => (op.word(), None),
    Op::Compare(predicate) => (predicate.word(), None),
    Op::Convert(conversion, _) => (conversion.word(), None),
    Op::Query(query) => (spell_query(query).0, None),
    Op::Offset { .. } => ("offset", None),
    Op::Extract(_) => ("extract", None),
    Op::Insert(_) => ("insert", None),
    Op::Shuffle(_) => ("shuffle", None),
    Op::Reduce(_) => ("reduce", None),
    Op::SlotAddress(_) => ("slot_address", None),
    Op::Address(_) => ("address", None),
    Op::Atomic(..) => ("atomic", None),
    Op::Call(_) => ("call", None),
}

pub(super) fn type_from_word(word: &str) -> Option<Type> {
    let (scalar, lanes) = word.split_once('x').unwrap_or((word, "1"));
    Some(Type::new(Scalar::from_word(scalar)?, lanes.parse().ok().filter(|&lanes| lanes > 0)?))
}

/// Whether a byte may be part of a keyword, a number or a name without quotes.
pub(super) fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'-' | b'$')
}
