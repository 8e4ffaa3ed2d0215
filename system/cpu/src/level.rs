//! The levels of all architectures. Any machine can plan code for any of them.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A set of features that code is generated for. Each includes the earlier ones of its architecture.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Level {
    Sse42,
    Avx2,
    Avx512,
    Neon,
}

/// What the vectoriser needs to know about the CPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Target {
    pub level: Level,
    pub vector_bits: u32,
    pub vector_registers: u32,
    pub has_fma: bool,
    /// Whether it has instructions for gathers and for loads under a mask.
    pub has_gathers: bool,
    /// Whether a mask makes loads, stores and arithmetic no slower.
    pub has_cheap_masks: bool,
}

impl Level {
    pub const ALL: [Self; 4] = [Self::Sse42, Self::Avx2, Self::Avx512, Self::Neon];

    pub const fn name(self) -> &'static str {
        match self {
            Self::Sse42 => "sse4.2",
            Self::Avx2 => "avx2",
            Self::Avx512 => "avx512",
            Self::Neon => "neon",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|level| level.name().eq_ignore_ascii_case(name))
    }

    pub const fn target(self) -> Target {
        let (vector_bits, vector_registers) = match self {
            Self::Sse42 => (128, 16),
            Self::Avx2 => (256, 16),
            Self::Avx512 => (512, 32),
            Self::Neon => (128, 32),
        };
        Target {
            level: self,
            vector_bits,
            vector_registers,
            has_fma: !matches!(self, Self::Sse42),
            has_gathers: matches!(self, Self::Avx2 | Self::Avx512),
            has_cheap_masks: matches!(self, Self::Avx512),
        }
    }
}

impl fmt::Display for Level {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}
