//! The features of x86-64, grouped into levels, and what the back ends are told about them.

use std::ffi::CStr;

use crate::facts::{DotProduct, Feature, MaskedAccesses, Permutation, features};
use crate::level::Level;

/// The levels of this architecture, from the lowest.
pub const LEVELS: &[Level] = &[Level::Sse42, Level::Avx2, Level::Avx512];

pub(crate) const FEATURES: &[Feature] = features! { is_x86_feature_detected:
    "sse3" Sse42 false Some("has_sse3");
    "ssse3" Sse42 false Some("has_ssse3");
    "sse4.1" Sse42 false Some("has_sse41");
    "sse4.2" Sse42 false Some("has_sse42");
    "popcnt" Sse42 true Some("has_popcnt");
    "avx" Avx2 false Some("has_avx");
    "avx2" Avx2 false Some("has_avx2");
    "fma" Avx2 false Some("has_fma");
    "f16c" Avx2 false None;
    "bmi1" Avx2 true Some("has_bmi1");
    "bmi2" Avx2 true Some("has_bmi2");
    "lzcnt" Avx2 true Some("has_lzcnt");
    "movbe" Avx2 true None;
    "avx512f" Avx512 false None;
    "avx512vl" Avx512 false None;
    "avx512bw" Avx512 false None;
    "avx512dq" Avx512 false None;
    "avx512cd" Avx512 false None;
    "avx512vbmi" Avx512 true None;
    "avx512vbmi2" Avx512 true None;
    "avx512vnni" Avx512 true None;
    "avx512bitalg" Avx512 true None;
    "avx512vpopcntdq" Avx512 true None;
};

pub const TRIPLE: &str = "x86_64-unknown-linux-gnu";
pub const LLVM_PROCESSOR: &str = "x86-64";

/// The name of the target in LLVM's functions.
#[macro_export]
macro_rules! llvm_target {
    () => {
        "X86"
    };
}

/// Options for all of LLVM. Many of Intel's CPUs cannot cache the decoding of a jump that touches
/// such a boundary.
pub const LLVM_OPTIONS: &[&CStr] = &[c"-x86-branches-within-32B-boundaries"];

/// Even a microcoded gather beats the branch for each lane that LLVM would put in its place.
pub const LLVM_PREFERENCES: &[&str] = &["fast-gather", "idivq-to-divl"];

/// LLVM's vectorisers take gathers and scatters to be far cheaper than they are, so they may add none.
pub const LLVM_PASS_PREFERENCES: &[&str] = &["prefer-no-gather", "prefer-no-scatter"];

pub const HALF_ARITHMETIC: Option<&str> = None;

pub const DOT_PRODUCTS: &[DotProduct] = &[DotProduct {
    feature: "avx512vnni",
    intrinsic: "llvm.x86.avx512.vpdpbusd.512",
    overloads: 0,
    signs: [false, true],
}];

pub const PERMUTATIONS: &[Permutation] = &[
    Permutation {
        feature: "avx512vbmi",
        lane_bits: 8,
        intrinsic: "llvm.x86.avx512.vpermi2var.qi.512",
    },
    Permutation {
        feature: "avx512bw",
        lane_bits: 16,
        intrinsic: "llvm.x86.avx512.vpermi2var.hi.512",
    },
    Permutation {
        feature: "avx512f",
        lane_bits: 32,
        intrinsic: "llvm.x86.avx512.vpermi2var.d.512",
    },
    Permutation {
        feature: "avx512f",
        lane_bits: 64,
        intrinsic: "llvm.x86.avx512.vpermi2var.q.512",
    },
];

pub fn llvm_name(feature: &'static str) -> &'static str {
    if feature == "bmi1" { "bmi" } else { feature }
}

pub fn llvm_tuning(level: Level) -> &'static str {
    match level {
        Level::Avx512 => "x86-64-v4",
        Level::Avx2 => "x86-64-v3",
        _ => "x86-64-v2",
    }
}

pub fn masked_accesses(level: Level) -> MaskedAccesses {
    let (contiguous, gather, scatter) = match level {
        Level::Avx512 => (Some(8), Some(32), Some(32)),
        Level::Avx2 => (Some(32), Some(32), None),
        _ => (None, None, None),
    };
    MaskedAccesses { contiguous, gather, scatter }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Cpu;

    #[test]
    fn a_cap_removes_the_features_above_it() {
        let cpu = Cpu::detect(Some(Level::Sse42)).unwrap();
        assert!(cpu.llvm_features().contains("+sse4.2"));
        assert!(!cpu.llvm_features().contains("avx"));
        assert!(!cpu.cranelift_flags().any(|flag| flag == "has_fma"));
        assert_eq!((cpu.target().vector_bits, cpu.target().has_fma), (128, false));
    }
}
