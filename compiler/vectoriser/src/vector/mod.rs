//! Whole-function vectorisation: one call runs a packet of work-items in lock-step.
//!
//! [`analysis`] finds how each value varies over the packet ([`shape`]) and where work-items part
//! ([`flow`]), helped by [`guard`]s that a packet checks before it starts. [`choice`] picks the
//! packet by its [`cost`], and [`widen`] writes the code. The terms are those of Karrenberg and Hack (2012) and of
//! Moll and Hack (2018).

mod analysis;
mod canonical;
mod choice;
mod coalesce;
mod cost;
mod flow;
mod guard;
mod linear;
mod pattern;
mod prefetch;
mod shape;
mod signature;
mod sweeps;
mod unroll;
mod widen;

pub use analysis::Analysis;
pub use canonical::canonicalise;
pub use choice::{Choice, PacketLimits, choose, choose_geometry};
pub use coalesce::coalesce;
pub use cost::{Costs, estimate, rests_on_data};
pub use linear::Linear;
pub use prefetch::look_ahead;
pub use shape::{Certainty, Shape, Signature};
pub use signature::Versions;
pub use unroll::unroll_walks;
pub use widen::{Widened, decode, widen, widen_callee};

/// The work-items that run together: some rows of neighbours.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Packet {
    /// The length of a row, which is the width of a vector: a power of two from 2 to 64.
    pub lanes: u16,
    /// Each row has instructions of its own, except for the values that the rows share.
    pub rows: u16,
}

impl Packet {
    pub fn items(self) -> u32 {
        u32::from(self.lanes) * u32::from(self.rows)
    }
}

/// How packets lie in a tile.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Geometry {
    /// The dimension along a row, the one across rows, and the third.
    pub axes: [u8; 3],
    /// Whether the tile is one long row of local linear ids instead.
    pub flat: bool,
    /// The size of every tile, by dimension, if it is known.
    pub size: Option<[u32; 3]>,
    /// Whether a row has one work-item of each of some [merged](crate::merging) groups. It may then
    /// be shorter than `size` says.
    pub is_merged: bool,
}

impl Geometry {
    pub fn new(size: Option<[u32; 3]>) -> Self {
        Self { axes: [0, 1, 2], flat: false, size, is_merged: false }
    }

    /// The tile's length along one of [`Geometry::axes`], if it is known.
    pub fn extent(&self, axis: usize) -> Option<u32> {
        self.longest(axis).filter(|_| axis > 0 || !self.is_merged)
    }

    /// The width of the groups, if they are patches of a plane rather than parts of a row or two.
    pub fn patch_width(&self) -> Option<u32> {
        self.size.filter(|size| size[1] > 2).map(|size| size[0])
    }

    /// The length that it usually has there, and never exceeds.
    pub fn longest(&self, axis: usize) -> Option<u32> {
        match (self.flat, axis) {
            (true, 0) => self.size.map(|size| size.iter().product()),
            (true, _) => Some(1),
            (false, _) => self.size.map(|size| size[usize::from(self.axes[axis])]),
        }
    }
}

/// The packet that a function is analysed for.
#[derive(Clone, Copy, Debug)]
pub struct PacketConfig {
    pub packet: Packet,
    pub geometry: Geometry,
    pub small_objects: bool,
    /// Whether the code may have guards, and refuse a packet for which they fail.
    pub speculate: bool,
    /// Whether the last lanes may have no work-item, or in a callee any lanes. Such a packet has one row.
    pub partial: bool,
}
