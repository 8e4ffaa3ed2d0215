//! Samplers.

use std::sync::Arc;

use crate::{Context, Header};

/// What lies beyond an image's edge. The numbers are the `CLK_ADDRESS_*` values of OpenCL C.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Addressing {
    None = 0,
    ClampToEdge = 2,
    Clamp = 4,
    Repeat = 6,
    MirroredRepeat = 8,
}

pub struct Sampler {
    pub header: Header,
    pub context: Arc<Context>,
    pub normalized_coordinates: bool,
    pub addressing: Addressing,
    pub linear_filter: bool,
    /// The properties as the application gave them.
    pub properties: Vec<u64>,
}

impl Sampler {
    /// The `CLK_*` bits that a kernel gets as its argument.
    pub fn bits(&self) -> u64 {
        let filter = if self.linear_filter { 0x20 } else { 0x10 };
        u64::from(self.normalized_coordinates) | self.addressing as u64 | filter
    }
}
