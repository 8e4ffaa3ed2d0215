//! Images as kernels see them, and the one table of image formats.
//!
//! `image.h` in the built-in library reads the [`Descriptor`] and the bits of [`Format::layout`].

use std::ops::Range;

use half::f16;

/// The bits of a sampler, as kernels see it.
pub mod sampler {
    /// `CLK_NORMALIZED_COORDS_TRUE`.
    pub const NORMALIZED: u64 = 1;
    /// Those of the addressing mode, which are zero for `CLK_ADDRESS_NONE`.
    pub const ADDRESSING: u64 = 0xE;
    /// `CLK_ADDRESS_REPEAT`. The only higher mode is `CLK_ADDRESS_MIRRORED_REPEAT`.
    pub const REPEAT: u64 = 6;
    /// `CLK_FILTER_LINEAR`.
    pub const LINEAR: u64 = 0x20;
}

/// What an image argument points to. Sizes are in pixels, pitches in bytes.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Descriptor {
    /// [`Format::layout`].
    pub layout: u64,
    pub data: *mut u8,
    pub row_pitch: u64,
    /// The distance between the slices of a 3D image, or the layers of a 1D or 2D array.
    pub slice_pitch: u64,
    pub width: u32,
    /// 1 for 1D images and 1D arrays.
    pub height: u32,
    /// The slices of a 3D image, or the layers of a 1D or 2D array; 1 for other images.
    pub depth: u32,
}

// SAFETY: a descriptor is plain data, and never reads through its pointer.
unsafe impl Send for Descriptor {}
// SAFETY: as above.
unsafe impl Sync for Descriptor {}

/// Where a component of a colour comes from: a stored channel, or one of these constants.
const ZERO: u8 = 4;
const ONE: u8 = 5;

#[derive(Debug, PartialEq, Eq)]
struct Order {
    code: u32,
    /// For each stored channel, the component (red is 0, alpha 3) that is written to it.
    stored: &'static [u8],
    /// For each component, the channel that it is read from.
    read: [u8; 4],
    /// Whether the colour components are stored on the sRGB curve.
    srgb: bool,
    types: &'static [&'static [ChannelType]],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Encoding {
    Snorm,
    Unorm,
    Signed,
    Unsigned,
    Float,
    /// Red, green and blue as unsigned fractions of these widths in one word, blue lowest.
    Packed([u32; 3]),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct ChannelType {
    code: u32,
    encoding: Encoding,
    /// The size of a channel, or of the whole pixel if it is packed.
    bytes: usize,
}

const fn channel(code: u32, encoding: Encoding, bytes: usize) -> ChannelType {
    ChannelType { code, encoding, bytes }
}

const SNORM_INT8: ChannelType = channel(0x10D0, Encoding::Snorm, 1);
const SNORM_INT16: ChannelType = channel(0x10D1, Encoding::Snorm, 2);
const UNORM_INT8: ChannelType = channel(0x10D2, Encoding::Unorm, 1);
const UNORM_INT16: ChannelType = channel(0x10D3, Encoding::Unorm, 2);
const UNORM_SHORT_565: ChannelType = channel(0x10D4, Encoding::Packed([5, 6, 5]), 2);
const UNORM_SHORT_555: ChannelType = channel(0x10D5, Encoding::Packed([5, 5, 5]), 2);
const UNORM_INT_101010: ChannelType = channel(0x10D6, Encoding::Packed([10, 10, 10]), 4);
const SIGNED_INT8: ChannelType = channel(0x10D7, Encoding::Signed, 1);
const SIGNED_INT16: ChannelType = channel(0x10D8, Encoding::Signed, 2);
const SIGNED_INT32: ChannelType = channel(0x10D9, Encoding::Signed, 4);
const UNSIGNED_INT8: ChannelType = channel(0x10DA, Encoding::Unsigned, 1);
const UNSIGNED_INT16: ChannelType = channel(0x10DB, Encoding::Unsigned, 2);
const UNSIGNED_INT32: ChannelType = channel(0x10DC, Encoding::Unsigned, 4);
const HALF_FLOAT: ChannelType = channel(0x10DD, Encoding::Float, 2);
const FLOAT: ChannelType = channel(0x10DE, Encoding::Float, 4);

/// The channel types that kernels read and write as `int`, and as `uint`. The rest hold floats.
pub const SIGNED_TYPES: Range<u32> = SIGNED_INT8.code..SIGNED_INT32.code + 1;
pub const UNSIGNED_TYPES: Range<u32> = UNSIGNED_INT8.code..UNSIGNED_INT32.code + 1;

const REAL: &[ChannelType] = &[UNORM_INT8, UNORM_INT16, SNORM_INT8, SNORM_INT16, HALF_FLOAT, FLOAT];
const INTEGER: &[ChannelType] =
    &[SIGNED_INT8, SIGNED_INT16, SIGNED_INT32, UNSIGNED_INT8, UNSIGNED_INT16, UNSIGNED_INT32];
const BYTE: &[ChannelType] = &[UNORM_INT8, SNORM_INT8, SIGNED_INT8, UNSIGNED_INT8];
const PACKED: &[ChannelType] = &[UNORM_SHORT_565, UNORM_SHORT_555, UNORM_INT_101010];

const fn order(
    code: u32,
    stored: &'static [u8],
    read: [u8; 4],
    types: &'static [&'static [ChannelType]],
) -> Order {
    Order { code, stored, read, srgb: false, types }
}

const DEPTH: u32 = 0x10BD;

static ORDERS: [Order; 13] = [
    order(0x10B5, &[0, 1, 2, 3], [0, 1, 2, 3], &[REAL, INTEGER]), // CL_RGBA
    order(0x10B6, &[2, 1, 0, 3], [2, 1, 0, 3], &[BYTE]),          // CL_BGRA
    order(0x10B7, &[3, 0, 1, 2], [1, 2, 3, 0], &[BYTE]),          // CL_ARGB
    order(0x10C3, &[3, 2, 1, 0], [3, 2, 1, 0], &[BYTE]),          // CL_ABGR
    order(0x10B0, &[0], [0, ZERO, ZERO, ONE], &[REAL, INTEGER]),  // CL_R
    order(0x10B1, &[3], [ZERO, ZERO, ZERO, 0], &[REAL, INTEGER]), // CL_A
    order(0x10B2, &[0, 1], [0, 1, ZERO, ONE], &[REAL, INTEGER]),  // CL_RG
    order(0x10B4, &[0, 1, 2], [0, 1, 2, ONE], &[PACKED]),         // CL_RGB
    order(0x10B8, &[0], [0, 0, 0, 0], &[REAL]),                   // CL_INTENSITY
    order(0x10B9, &[0], [0, 0, 0, ONE], &[REAL]),                 // CL_LUMINANCE
    order(DEPTH, &[0], [0, ZERO, ZERO, ONE], &[&[UNORM_INT16, FLOAT]]),
    Order { srgb: true, ..order(0x10C1, &[0, 1, 2, 3], [0, 1, 2, 3], &[&[UNORM_INT8]]) }, // CL_sRGBA
    Order { srgb: true, ..order(0x10C2, &[2, 1, 0, 3], [2, 1, 0, 3], &[&[UNORM_INT8]]) }, // CL_sBGRA
];

/// A supported pair of a channel order and a channel type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    order: &'static Order,
    channel: ChannelType,
}

impl Format {
    /// Every supported format.
    pub fn all() -> impl Iterator<Item = Self> {
        ORDERS.iter().flat_map(|order| {
            order.types.iter().copied().flatten().map(move |&channel| Self { order, channel })
        })
    }

    /// The format with this `cl_channel_order` and `cl_channel_type`, if it is supported.
    pub fn find(order: u32, channel_type: u32) -> Option<Self> {
        Self::all().find(|format| (format.order(), format.channel_type()) == (order, channel_type))
    }

    pub fn order(self) -> u32 {
        self.order.code
    }

    pub fn channel_type(self) -> u32 {
        self.channel.code
    }

    /// The size of a pixel, a power of two up to 16.
    pub fn element_size(self) -> usize {
        match self.channel.encoding {
            Encoding::Packed(_) => self.channel.bytes,
            _ => self.channel.bytes * self.order.stored.len(),
        }
    }

    /// Whether this is `CL_DEPTH`, which only 2D images and 2D arrays can have.
    pub fn is_depth(self) -> bool {
        self.order.code == DEPTH
    }

    /// Whether kernels can write it, as well as read it.
    pub fn is_writable(self) -> bool {
        !self.order.srgb
    }

    /// All that a kernel needs to know about the format, in one word, so that one constant
    /// specialises a kernel for it.
    ///
    /// From the lowest: a byte each of the channel type and the order; four bits each for the
    /// logarithm of the pixel's size, the number of channels, and sRGB, then four unused; four
    /// bits for the source of each component; four bits for the component of each channel.
    pub fn layout(self) -> u64 {
        let nibbles = |items: &[u8]| items.iter().rfold(0, |all, &item| all << 4 | u64::from(item));
        let Order { code, stored, read, srgb, .. } = self.order;
        let shape = [self.element_size().ilog2() as u8, stored.len() as u8, u8::from(*srgb)];
        u64::from(self.channel.code & 0xFF | (code & 0xFF) << 8)
            | nibbles(&shape) << 16
            | nibbles(read) << 32
            | nibbles(stored) << 48
    }

    /// The pixel that `clEnqueueFillImage` writes, in the first [`Format::element_size`] bytes.
    /// The colour is the bits of four floats or integers; a depth image uses only the first.
    pub fn encode(self, colour: [u32; 4]) -> [u8; 16] {
        let bits = 8 * self.channel.bytes as u32;
        let fraction = |value: f32, least: f32, bits: u32| {
            (value.clamp(least, 1.0) * ((1 << bits) - 1) as f32).round_ties_even() as i64
        };
        let mut pixel = 0u128;
        for (index, &component) in self.order.stored.iter().enumerate() {
            let word = colour[usize::from(component)];
            let value = f32::from_bits(word);
            let stored = match self.channel.encoding {
                Encoding::Packed(widths) => {
                    pixel = pixel << widths[index] | fraction(value, 0.0, widths[index]) as u128;
                    continue;
                }
                Encoding::Unorm if self.order.srgb && component < 3 => {
                    fraction(to_srgb(value), 0.0, bits)
                }
                Encoding::Unorm => fraction(value, 0.0, bits),
                Encoding::Snorm => fraction(value, -1.0, bits - 1),
                Encoding::Signed => {
                    i64::from(word as i32).clamp(-1 << (bits - 1), (1 << (bits - 1)) - 1)
                }
                Encoding::Unsigned => i64::from(word).min((1 << bits) - 1),
                Encoding::Float if bits == 16 => f16::from_f32(value).to_bits().into(),
                Encoding::Float => word.into(),
            };
            pixel |= (stored as u128 & ((1 << bits) - 1)) << (index as u32 * bits);
        }
        pixel.to_le_bytes()
    }
}

fn to_srgb(linear: f32) -> f32 {
    let linear = f64::from(linear);
    let curved = 1.055 * libm::pow(linear, 1.0 / 2.4) - 0.055;
    (if linear <= 0.003_130_8 { 12.92 * linear } else { curved }) as f32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_formats_fit_the_arrays_that_clients_read_them_into() {
        assert!(Format::all().count() <= 128);
    }

    #[test]
    fn a_fill_colour_is_ordered_rounded_and_saturated() {
        let encode = |order, channel: ChannelType, colour| {
            Format::find(order, channel.code).unwrap().encode(colour)
        };
        let colour = [1.5f32, 0.5, -1.0, 0.25].map(f32::to_bits);
        assert_eq!(encode(0x10B6, UNORM_INT8, colour)[..4], [0, 128, 255, 64]);
        assert_eq!(encode(0x10B4, UNORM_SHORT_565, colour)[..2], 0xFC00u16.to_le_bytes());
        assert_eq!(encode(0x10C1, UNORM_INT8, colour)[..4], [255, 188, 0, 64]);
        assert_eq!(encode(0x10B2, SIGNED_INT8, [300, -300i32 as u32, 0, 0])[..2], [127, 128]);
    }
}
