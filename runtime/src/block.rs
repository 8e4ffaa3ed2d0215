//! Boxes of bytes, which transfers, maps and images cover.

use std::ops::Range;

use crate::{Result, ensure, error};

/// A box of bytes in a linear memory: slices of rows that ascend and do not overlap.
#[derive(Clone, Copy, Debug)]
pub struct Block {
    offset: usize,
    end: usize,
    /// Bytes in a row, rows in a slice, and slices.
    extent: [usize; 3],
    /// The distances between rows and between slices.
    pitches: [usize; 2],
}

impl Block {
    pub fn linear(offset: usize, size: usize) -> Result<Self> {
        ensure!(size > 0, InvalidValue, "the size is 0");
        let end = offset.checked_add(size).filter(|&end| isize::try_from(end).is_ok());
        let end = end.ok_or_else(|| error!(InvalidValue, "{size} bytes at {offset} overflow"))?;
        Ok(Self { offset, end, extent: [size, 1, 1], pitches: [size; 2] })
    }

    /// A box that is not empty. A pitch of zero means the tightest.
    pub fn new(origin: [usize; 3], extent: [usize; 3], pitches: [usize; 2]) -> Result<Self> {
        ensure!(!extent.contains(&0), InvalidValue, "the region {extent:?} is empty");
        let overflow = || {
            error!(InvalidValue, "{extent:?} bytes at {origin:?} with pitches {pitches:?} overflow")
        };
        let pitch = |given: usize, least: usize, part: &str| {
            ensure!(
                given == 0 || given >= least,
                InvalidValue,
                "the {part} pitch ({given}) is less than the {least} bytes of a {part}"
            );
            Ok(given.max(least))
        };
        let row = pitch(pitches[0], extent[0], "row")?;
        let slice = pitch(pitches[1], row.checked_mul(extent[1]).ok_or_else(overflow)?, "slice")?;
        let position = |[x, y, z]: [usize; 3]| {
            x.checked_add(y.checked_mul(row)?)?.checked_add(z.checked_mul(slice)?)
        };
        let offset = position(origin).ok_or_else(overflow)?;
        let span = position([extent[0], extent[1] - 1, extent[2] - 1]).ok_or_else(overflow)?;
        let end = Self::linear(offset, span)?.end;
        Ok(Self { offset, end, extent, pitches: [row, slice] })
    }

    /// Checks that it lies in an object of `size` bytes.
    pub fn check_within(&self, size: usize) -> Result<()> {
        let Self { offset, end, .. } = self;
        ensure!(
            *end <= size,
            InvalidValue,
            "bytes {offset} to {end} end past the object's size of {size}"
        );
        Ok(())
    }

    /// The position of the first byte.
    pub fn offset(&self) -> usize {
        self.offset
    }

    /// The position after the last byte.
    pub fn end(&self) -> usize {
        self.end
    }

    pub fn extent(&self) -> [usize; 3] {
        self.extent
    }

    pub fn pitches(&self) -> [usize; 2] {
        self.pitches
    }

    /// The number of bytes in the box.
    pub fn size(&self) -> usize {
        self.extent.iter().product()
    }

    pub(crate) fn rows(&self) -> usize {
        self.extent[1] * self.extent[2]
    }

    /// The positions of a row's bytes, counting rows through all slices.
    pub(crate) fn row(&self, index: usize) -> Range<usize> {
        let Self { offset, extent: [width, height, _], pitches: [row, slice], .. } = *self;
        let start = offset + index % height * row + index / height * slice;
        start..start + width
    }

    pub(crate) fn each_row(&self) -> impl Iterator<Item = Range<usize>> {
        (0..self.rows()).map(|index| self.row(index))
    }

    /// The same box, `bytes` further on. Its end must not overflow.
    pub(crate) fn shifted(self, bytes: usize) -> Self {
        Self { offset: self.offset + bytes, end: self.end + bytes, ..self }
    }

    /// Whether the two have a byte in common.
    pub(crate) fn overlaps(&self, other: &Self) -> bool {
        let meet = |a: &Range<usize>, b: &Range<usize>| a.start < b.end && b.start < a.end;
        if !meet(&(self.offset..self.end), &(other.offset..other.end)) {
            return false;
        }
        let (mut own_index, mut other_index) = (0, 0);
        while own_index < self.rows() && other_index < other.rows() {
            let (own_row, other_row) = (self.row(own_index), other.row(other_index));
            if meet(&own_row, &other_row) {
                return true;
            }
            *(if own_row.start < other_row.start { &mut own_index } else { &mut other_index }) += 1;
        }
        false
    }

    pub(crate) fn has_gaps(&self) -> bool {
        self.end - self.offset != self.size()
    }
}
