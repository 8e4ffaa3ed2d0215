//! The features of x86-64, grouped into levels, and their names in each back end.

pub mod escape;
mod float_mode;
mod streaming;
pub mod stubs;

pub use float_mode::{FlushingFloatMode, NeutralFloatMode};
pub use streaming::copy_streaming;

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::MaskedAccesses;
use crate::Target;

/// A set of features that code is generated for. Each includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Level {
    Sse42,
    Avx2,
    Avx512,
}

impl Level {
    pub const ALL: [Self; 3] = [Self::Sse42, Self::Avx2, Self::Avx512];

    pub const fn name(self) -> &'static str {
        match self {
            Self::Sse42 => "sse4.2",
            Self::Avx2 => "avx2",
            Self::Avx512 => "avx512",
        }
    }

    pub fn target(self) -> Target {
        let (vector_bits, vector_registers) = match self {
            Self::Sse42 => (128, 16),
            Self::Avx2 => (256, 16),
            Self::Avx512 => (512, 32),
        };
        Target {
            vector_bits,
            vector_registers,
            has_fma: self >= Self::Avx2,
            has_cheap_masks: self >= Self::Avx512,
        }
    }
}

impl fmt::Display for Level {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("unknown instruction set `{0}`; the choices are sse4.2, avx2 and avx512")]
pub struct UnknownLevel(String);

impl FromStr for Level {
    type Err = UnknownLevel;

    fn from_str(text: &str) -> Result<Self, UnknownLevel> {
        let named = |level: &Self| level.name().eq_ignore_ascii_case(text);
        Self::ALL.into_iter().find(named).ok_or_else(|| UnknownLevel(text.to_owned()))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("this CPU lacks SSE4.2, which Ferrocl needs")]
pub struct UnsupportedCpu;

struct Feature {
    /// The name in Rust and in LLVM.
    name: &'static str,
    is_present: fn() -> bool,
    /// The lowest level that uses it.
    level: Level,
    /// Whether a CPU reaches that level without it.
    optional: bool,
    cranelift: Option<&'static str>,
}

macro_rules! features {
    ($($name:tt $level:ident $optional:literal $cranelift:expr;)*) => {
        &[$(Feature {
            name: $name,
            is_present: || std::arch::is_x86_feature_detected!($name),
            level: Level::$level,
            optional: $optional,
            cranelift: $cranelift,
        }),*]
    };
}

const FEATURES: &[Feature] = features! {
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
        let level = Level::ALL.into_iter().rfind(|&level| reaches(level)).ok_or(UnsupportedCpu)?;
        Ok(Self::with_features(level, |row| (row.is_present)()))
    }

    /// A CPU with the features that the level requires and no others, whatever this one has.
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
        let (contiguous, gather, scatter) = match self.level {
            Level::Sse42 => (None, None, None),
            Level::Avx2 => (Some(32), Some(32), None),
            Level::Avx512 => (Some(8), Some(32), Some(32)),
        };
        MaskedAccesses { contiguous, gather, scatter }
    }

    /// The triple that both back ends generate code for.
    pub fn triple(self) -> &'static str {
        "x86_64-unknown-linux-gnu"
    }

    /// The settings to enable in Cranelift.
    pub fn cranelift_flags(self) -> impl Iterator<Item = &'static str> {
        self.rows().filter_map(|row| row.cranelift)
    }

    /// The processor in LLVM that has no feature beyond the architecture's own.
    pub fn llvm_processor(self) -> &'static str {
        "x86-64"
    }

    /// The processor in LLVM whose costs guide the choice of instructions.
    pub fn llvm_tuning(self) -> &'static str {
        match self.level {
            Level::Sse42 => "x86-64-v2",
            Level::Avx2 => "x86-64-v3",
            Level::Avx512 => "x86-64-v4",
        }
    }

    /// LLVM's feature string.
    pub fn llvm_features(self) -> String {
        let names = self.rows().map(|row| if row.name == "bmi1" { "bmi" } else { row.name });
        // Even a microcoded gather beats the branch for each lane that LLVM would put in its place.
        names.map(|name| format!("+{name},")).collect::<String>() + "+fast-gather,+idivq-to-divl"
    }

    fn rows(self) -> impl Iterator<Item = &'static Feature> {
        let rows = FEATURES.iter().enumerate();
        rows.filter(move |(bit, _)| self.features >> bit & 1 != 0).map(|(_, row)| row)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cap_removes_the_features_above_it() {
        let cpu = Cpu::detect(Some(Level::Sse42)).unwrap();
        assert!(cpu.llvm_features().contains("+sse4.2"));
        assert!(!cpu.llvm_features().contains("avx"));
        assert!(!cpu.cranelift_flags().any(|flag| flag == "has_fma"));
        assert_eq!((cpu.target().vector_bits, cpu.target().has_fma), (128, false));
    }

    #[test]
    fn levels_parse_from_their_names() {
        for level in Level::ALL {
            assert_eq!(level.to_string().parse(), Ok(level));
        }
        assert!("avx3".parse::<Level>().is_err());
    }
}
