//! How a GPU runs work-items: in warps, with registers that a group shares.

use super::clinfo::{GPU, Result, Section};

/// The widest warp that kernels can be compiled for.
const WIDEST: u64 = 64;

// The figures below were measured on NVIDIA's H100 and H200.

/// The registers that a work-item needs besides those for its live values, at the least.
const SPARE_REGISTERS: u64 = 8;

/// The most registers that a work-item gets. Further values are spilled to memory.
const MOST_REGISTERS: u64 = 256;

/// A work-item gets registers in multiples of this.
const REGISTER_GRANULE: u64 = 8;

/// A compute unit divides its registers evenly among this many schedulers, each with whole warps.
const SCHEDULERS: u64 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Warps {
    /// How many work-items run in lock-step: a power of two.
    pub size: u32,
    /// How many 32-bit registers a group can have, if the device says.
    pub registers: Option<u64>,
}

impl Warps {
    /// The private memory of a work-item must be less than this.
    pub const PRIVATE_BYTES: u64 = 512 << 10;

    /// The warps of a device, if it is a GPU that shows their size.
    pub(super) fn of(device: &Section) -> Result<Option<Self>> {
        let number = |name| device.get(name).map(|it| it.numbers().map(|[one]| one)).transpose();
        // Intel's compiler chooses among several sizes, so a kernel can rely only on the smallest.
        let sizes = device.get("CL_DEVICE_SUB_GROUP_SIZES_INTEL");
        let sizes = [
            number("CL_DEVICE_WARP_SIZE_NV")?,
            number("CL_DEVICE_WAVEFRONT_WIDTH_AMD")?,
            sizes.and_then(|it| it.words().filter_map(|word| word.parse().ok()).min()),
            number("CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE")?,
            number("CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE")?,
        ];
        let size = sizes.into_iter().flatten().find(|&size| size > 1 && size.is_power_of_two());
        let registers = number("CL_DEVICE_REGISTERS_PER_BLOCK_NV")?.filter(|&count| count > 0);
        let is_gpu = device.device_type()? & GPU != 0;
        Ok(size.filter(|_| is_gpu).map(|size| Self { size: size.min(WIDEST) as u32, registers }))
    }

    /// The registers of a work-item that keeps this many 32-bit words at once.
    pub fn registers_for(live_words: u64) -> u64 {
        (live_words + SPARE_REGISTERS).next_multiple_of(REGISTER_GRANULE).min(MOST_REGISTERS)
    }

    /// The largest group of such work-items, if registers limit it.
    pub fn largest_group(self, live_words: u64) -> Option<u64> {
        let size = u64::from(self.size);
        let warps = self.registers? / (Self::registers_for(live_words) * size);
        Some(size * if warps < SCHEDULERS { warps.max(1) } else { warps - warps % SCHEDULERS })
    }
}
