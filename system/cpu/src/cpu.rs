//! The features that generated code may use, and their names in each back end.

use serde::{Deserialize, Serialize};

use crate::arch::code::{self, FEATURES, LEVELS};
use crate::facts::{DotProduct, Feature, MaskedAccesses, Permutation};
use crate::level::{Level, Target};

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("this CPU lacks {}, which Ferrocl needs", LEVELS[0].name().to_uppercase())]
pub struct UnsupportedCpu;

/// The features that generated code may use. Equal values give equal code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Cpu {
    level: Level,
    /// A bit for each row of [`FEATURES`].
    features: u32,
}

impl Cpu {
    /// The CPU that this runs on, held down to `cap`.
    pub fn detect(cap: Option<Level>) -> Result<Self, UnsupportedCpu> {
        let reaches = |level: Level| {
            let needed = FEATURES.iter().filter(|row| row.level <= level && !row.optional);
            cap.is_none_or(|cap| level <= cap) && needed.into_iter().all(|row| (row.is_present)())
        };
        let level = LEVELS.iter().rfind(|&&level| reaches(level)).ok_or(UnsupportedCpu)?;
        Ok(Self::with_features(*level, |row| (row.is_present)()))
    }

    /// A CPU with the features that one of [`LEVELS`] requires and no others, whatever this one has.
    pub fn least_of(level: Level) -> Self {
        Self::with_features(level, |row| !row.optional)
    }

    fn with_features(level: Level, has: impl Fn(&Feature) -> bool) -> Self {
        let usable = |row: &Feature| row.level <= level && has(row);
        let features =
            FEATURES.iter().rev().fold(0, |bits, row| bits << 1 | u32::from(usable(row)));
        Self { level, features }
    }

    pub fn level(self) -> Level {
        self.level
    }

    pub fn target(self) -> Target {
        self.level.target()
    }

    pub fn masked_accesses(self) -> MaskedAccesses {
        code::masked_accesses(self.level)
    }

    /// Whether it computes with halves as they are, and so fuses them with one rounding.
    pub fn has_half_arithmetic(self) -> bool {
        code::HALF_ARITHMETIC.is_some_and(|feature| self.has(feature))
    }

    pub fn dot_products(self) -> impl Iterator<Item = DotProduct> {
        code::DOT_PRODUCTS.iter().copied().filter(move |it| self.has(it.feature))
    }

    /// Its permutation of lanes of this size, if it has one.
    pub fn permutation(self, lane_bits: u32) -> Option<Permutation> {
        let mut all = code::PERMUTATIONS.iter().copied();
        all.find(|it| it.lane_bits == lane_bits && self.has(it.feature))
    }

    /// The triple that both back ends generate code for.
    pub fn triple(self) -> &'static str {
        code::TRIPLE
    }

    /// The settings to enable in Cranelift.
    pub fn cranelift_flags(self) -> impl Iterator<Item = &'static str> {
        self.rows().filter_map(|row| row.cranelift)
    }

    /// The processor in LLVM that has no feature beyond the architecture's own.
    pub fn llvm_processor(self) -> &'static str {
        code::LLVM_PROCESSOR
    }

    /// The processor in LLVM whose costs guide the choice of instructions.
    pub fn llvm_tuning(self) -> &'static str {
        code::llvm_tuning(self.level)
    }

    /// LLVM's feature string.
    pub fn llvm_features(self) -> String {
        let names = self.rows().map(|row| code::llvm_name(row.name));
        let names = names.chain(code::LLVM_PREFERENCES.iter().copied());
        Vec::from_iter(names.map(|name| format!("+{name}"))).join(",")
    }

    /// The feature string for LLVM's passes on IR.
    pub fn llvm_pass_features(self) -> String {
        code::LLVM_PASS_PREFERENCES
            .iter()
            .fold(self.llvm_features(), |all, it| format!("{all},+{it}"))
    }

    fn has(self, feature: &str) -> bool {
        self.rows().any(|row| row.name == feature)
    }

    fn rows(self) -> impl Iterator<Item = &'static Feature> {
        let rows = FEATURES.iter().enumerate();
        rows.filter(move |(bit, _)| self.features >> bit & 1 != 0).map(|(_, row)| row)
    }
}
