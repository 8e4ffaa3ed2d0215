//! The features of 64-bit Arm, and what the back ends are told about them.

use std::ffi::CStr;

use crate::facts::{DotProduct, Feature, MaskedAccesses, Permutation, features};
use crate::level::Level;

/// The levels of this architecture, from the lowest.
pub const LEVELS: &[Level] = &[Level::Neon];

pub(crate) const FEATURES: &[Feature] = features! { is_aarch64_feature_detected:
    "neon" Neon false None;
    "lse" Neon true Some("has_lse");
    "rcpc" Neon true None;
    "fp16" Neon true None;
    "dotprod" Neon true None;
};

pub const TRIPLE: &str = "aarch64-unknown-linux-gnu";
pub const LLVM_PROCESSOR: &str = "generic";

/// The name of the target in LLVM's functions.
#[macro_export]
macro_rules! llvm_target {
    () => {
        "AArch64"
    };
}

/// Options for all of LLVM.
pub const LLVM_OPTIONS: &[&CStr] = &[];

pub const LLVM_PREFERENCES: &[&str] = &[];

pub const LLVM_PASS_PREFERENCES: &[&str] = &[];

pub const HALF_ARITHMETIC: Option<&str> = Some("fp16");

pub const DOT_PRODUCTS: &[DotProduct] = &[
    DotProduct {
        feature: "dotprod",
        intrinsic: "llvm.aarch64.neon.sdot",
        overloads: 2,
        signs: [true; 2],
    },
    DotProduct {
        feature: "dotprod",
        intrinsic: "llvm.aarch64.neon.udot",
        overloads: 2,
        signs: [false; 2],
    },
];

pub const PERMUTATIONS: &[Permutation] = &[];

pub fn llvm_name(feature: &'static str) -> &'static str {
    if feature == "fp16" { "fullfp16" } else { feature }
}

/// The generic tuning schedules for a core that runs instructions in order, and servers have none.
pub fn llvm_tuning(_: Level) -> &'static str {
    "neoverse-n1"
}

pub fn masked_accesses(_: Level) -> MaskedAccesses {
    MaskedAccesses::default()
}
