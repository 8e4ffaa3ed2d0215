//! The types of values.

use serde::{Deserialize, Serialize};

/// The type of one lane. Integers carry no sign; operations do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Scalar {
    /// A condition. It is never loaded or stored, except in a slot that is about to be promoted.
    Bool,
    I8,
    I16,
    I32,
    I64,
    F16,
    F32,
    F64,
    /// A 64-bit address.
    Ptr,
}

impl Scalar {
    pub const fn bits(self) -> u32 {
        match self {
            Self::Bool => 1,
            Self::I8 => 8,
            Self::I16 | Self::F16 => 16,
            Self::I32 | Self::F32 => 32,
            Self::I64 | Self::F64 | Self::Ptr => 64,
        }
    }

    pub const fn bytes(self) -> u32 {
        self.bits().div_ceil(8)
    }

    /// Whether this is `I8` to `I64`.
    pub const fn is_integer(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64)
    }

    pub const fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::F32 | Self::F64)
    }

    /// The integer type, or `Bool`, that has this many bits.
    pub const fn integer(bits: u32) -> Option<Self> {
        match bits {
            1 => Some(Self::Bool),
            8 => Some(Self::I8),
            16 => Some(Self::I16),
            32 => Some(Self::I32),
            64 => Some(Self::I64),
            _ => None,
        }
    }

    /// A word with this type's bits set.
    pub const fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }

    /// Reads the low bits of a word as a signed number of this type.
    pub const fn signed(self, bits: u64) -> i64 {
        let unused = 64 - self.bits();
        ((bits << unused) as i64) >> unused
    }
}

/// A scalar, which has one lane, or a vector of any number of lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Type {
    pub scalar: Scalar,
    pub lanes: u16,
}

impl Type {
    pub const BOOL: Self = Self::new(Scalar::Bool, 1);
    pub const I8: Self = Self::new(Scalar::I8, 1);
    pub const I16: Self = Self::new(Scalar::I16, 1);
    pub const I32: Self = Self::new(Scalar::I32, 1);
    pub const I64: Self = Self::new(Scalar::I64, 1);
    pub const F16: Self = Self::new(Scalar::F16, 1);
    pub const F32: Self = Self::new(Scalar::F32, 1);
    pub const F64: Self = Self::new(Scalar::F64, 1);
    pub const PTR: Self = Self::new(Scalar::Ptr, 1);

    pub const fn new(scalar: Scalar, lanes: u16) -> Self {
        Self { scalar, lanes }
    }

    pub const fn is_vector(self) -> bool {
        self.lanes > 1
    }

    /// The type of one lane.
    pub const fn element(self) -> Self {
        self.with_lanes(1)
    }

    pub const fn with_lanes(self, lanes: u16) -> Self {
        Self::new(self.scalar, lanes)
    }

    pub const fn with_scalar(self, scalar: Scalar) -> Self {
        Self::new(scalar, self.lanes)
    }

    /// The bytes that a load or store touches: a vector of three lanes has no padding.
    pub const fn bytes(self) -> u32 {
        self.scalar.bytes() * self.lanes as u32
    }
}
