//! How the accesses of a row lie in memory, and the units in which their records can be moved.
//!
//! What one work-item loads or stores is a *record* of one or more components, such as a `float4`.

use ferrocl_ir::Type;
use ferrocl_ir::abi::{ARENA_MARGIN, LOCAL_GAP};

use super::shape::{Certainty, Shape};

/// How the records of a row lie in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pattern {
    /// One address for the whole row.
    Flat,
    /// One after another, upward or downward.
    Dense {
        reversed: bool,
    },
    /// This many components apart, which is near enough to load everything in between.
    Spaced(u16),
    Scattered,
}

impl Pattern {
    /// The pattern that the shape has, or is likely to have, for records of this type.
    pub fn of(shape: Shape, record: Type) -> Self {
        let record = in_words(record).unwrap_or(record);
        let (size, component) = (i64::from(record.bytes()), i64::from(record.scalar.bytes()));
        let spacing = shape.stride / component;
        match shape.stride {
            _ if shape.certainty == Certainty::Varying => Self::Scattered,
            0 => Self::Flat,
            stride if stride == size || stride == -size => Self::Dense { reversed: stride < 0 },
            stride if stride > size && stride % component == 0 && spacing <= 4 => {
                Self::Spaced(spacing as u16)
            }
            _ => Self::Scattered,
        }
    }
}

/// Whether a row that has one lane in a local object keeps all its lanes to bytes that may be read,
/// or written back. A store must stay clear of other objects, which are taken not to alias it.
pub fn may_stray(stride: i64, lanes: u16, is_store: bool) -> bool {
    stride.unsigned_abs() <= if is_store { LOCAL_GAP } else { ARENA_MARGIN / 2 } / u64::from(lanes)
}

/// The size of the blocks of a register within which shuffles are cheapest.
const BLOCK_BYTES: u32 = 16;

/// The type that holds a record of narrow components in 32-bit words, if its size allows.
pub fn in_words(record: Type) -> Option<Type> {
    let fits = record.scalar.bytes() < 4 && record.bytes().is_multiple_of(4);
    fits.then(|| Type::I32.with_lanes((record.bytes() / 4) as u16))
}

/// How many components of a record fill a block, if records are long enough to move by blocks.
pub fn block_components(record: Type, lanes: u16) -> Option<u16> {
    let components = (BLOCK_BYTES / record.scalar.bytes()) as u16;
    (components <= 4 && record.is_vector() && lanes >= components).then_some(components)
}
