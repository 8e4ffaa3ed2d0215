//! The geometry of images. Every image is a box of pixels; an array's layers are its slices.

use ferrocl_device::image::{Descriptor, Format};
use ferrocl_device::limits::Limits;
use ferrocl_device::profile;

use super::Block;
use crate::{Code, Result, ensure};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Line,
    LineOnBuffer,
    LineArray,
    Plane,
    PlaneArray,
    Volume,
}

impl Shape {
    /// The largest width, height and number of slices.
    pub fn limits(self) -> [usize; 3] {
        let Limits { plane_pixels: [width, height], volume_pixels, layers, buffer_pixels, .. } =
            profile::get().limits;
        let limits = match self {
            Self::Line => [width, 1, 1],
            Self::LineOnBuffer => [buffer_pixels, 1, 1],
            Self::LineArray => [width, 1, layers],
            Self::Plane => [width, height, 1],
            Self::PlaneArray => [width, height, layers],
            Self::Volume => volume_pixels,
        };
        limits.map(|limit| limit as usize)
    }

    pub fn has_rows(self) -> bool {
        matches!(self, Self::Plane | Self::PlaneArray | Self::Volume)
    }

    pub fn has_slices(self) -> bool {
        self.is_array() || self == Self::Volume
    }

    pub fn is_array(self) -> bool {
        matches!(self, Self::LineArray | Self::PlaneArray)
    }

    /// Turns coordinates as the API gives them, where a line's layer comes second, into a box's.
    fn as_box(self, [x, y, z]: [usize; 3]) -> [usize; 3] {
        if self == Self::LineArray { [x, z, y] } else { [x, y, z] }
    }
}

#[derive(Clone, Copy)]
pub struct Image {
    pub shape: Shape,
    pub format: Format,
    /// Width, height and slices.
    pub extent: [usize; 3],
    /// All of its pixels.
    pub block: Block,
}

impl Image {
    /// An image with these pitches, where zero means the tightest.
    pub fn new(
        shape: Shape,
        format: Format,
        extent: [usize; 3],
        pitches: [usize; 2],
    ) -> Result<Self> {
        let limits = shape.limits();
        ensure!(
            extent.iter().zip(limits).all(|(size, limit)| (1..=limit).contains(size)),
            InvalidImageSize,
            "the width, height and slices {extent:?} are not within 1 and the device's {limits:?}"
        );
        let [width, height, slices] = extent;
        let pixel = format.element_size();
        let block = Block::new([0; 3], [width * pixel, height, slices], pitches)
            .map_err(|error| error.with_code(Code::InvalidImageDescriptor))?;
        let [row, slice] = block.pitches();
        ensure!(
            row.is_multiple_of(pixel) && slice.is_multiple_of(pixel),
            InvalidImageDescriptor,
            "the pitches {pitches:?} are not multiples of the {pixel} bytes of a pixel"
        );
        let fits = slice.checked_mul(slices).is_some();
        ensure!(fits, InvalidImageDescriptor, "the slice pitch ({slice}) overflows");
        Ok(Self { shape, format, extent, block })
    }

    /// The size of its memory, with the padding after the last row.
    pub fn size(&self) -> usize {
        self.block.pitches()[1] * self.extent[2]
    }

    /// The bytes of the pixels at `origin` and `region`, which are in the API's order.
    pub fn part(&self, origin: [usize; 3], region: [usize; 3]) -> Result<Block> {
        let extent = self.shape.as_box(self.extent);
        let inside = |axis: usize| {
            origin[axis].checked_add(region[axis]).is_some_and(|end| end <= extent[axis])
        };
        ensure!(!region.contains(&0), InvalidValue, "the region {region:?} is empty");
        ensure!(
            (0..3).all(inside),
            InvalidValue,
            "{region:?} pixels at {origin:?} are not within the image's {extent:?}"
        );
        let (mut origin, mut region) = (self.shape.as_box(origin), self.shape.as_box(region));
        origin[0] *= self.format.element_size();
        region[0] *= self.format.element_size();
        Block::new(origin, region, self.block.pitches())
    }

    /// As `part`, but always with the API's second coordinate as the rows, so that parts of images
    /// of different shapes match.
    pub fn part_in_api_order(&self, origin: [usize; 3], region: [usize; 3]) -> Result<Block> {
        let part = self.part(origin, region)?;
        if self.shape != Shape::LineArray {
            return Ok(part);
        }
        Block::new([part.offset(), 0, 0], self.shape.as_box(part.extent()), [part.pitches()[1], 0])
    }

    pub(super) fn descriptor(&self, data: *mut u8) -> Descriptor {
        let [row_pitch, slice_pitch] = self.block.pitches().map(|pitch| pitch as u64);
        let [width, height, depth] = self.extent.map(|size| size as u32);
        Descriptor {
            layout: self.format.layout(),
            data,
            row_pitch,
            slice_pitch,
            width,
            height,
            depth,
        }
    }
}
