//! Copies and fills of boxes of bytes. Large ones run on all of the device's threads.

use std::ops::Range;
use std::sync::Arc;

use ferrocl_monitor::allocations;
use ferrocl_system::trace::{self, Category, Span};
use ferrocl_system::{cpu, settings};

use super::{HostPointer, Memory};
use crate::pool::Tiles;
use crate::{Command, Result, Scheduler, ensure, error};

/// The unit in which a transfer is shared out. Every fill pattern divides it.
const TILE_BYTES: usize = 64 << 10;

/// A transfer of up to this many tiles is over before another thread could help.
const GRAIN: u64 = 4;

/// A copy of this much, in rows of a tile or more, would not stay in the caches.
const STREAMED_BYTES: usize = 64 << 20;

/// The largest transfer that counts as brief, and its most rows.
const BRIEF_BYTES: usize = 32 << 10;
const BRIEF_ROWS: usize = 64;

/// The size of the largest fill pattern.
pub const PATTERN_BYTES: usize = 128;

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

    fn rows(&self) -> usize {
        self.extent[1] * self.extent[2]
    }

    /// The positions of a row's bytes, counting rows through all slices.
    fn row(&self, index: usize) -> Range<usize> {
        let Self { offset, extent: [width, height, _], pitches: [row, slice], .. } = *self;
        let start = offset + index % height * row + index / height * slice;
        start..start + width
    }

    /// The same box, `bytes` further on. Its end must not overflow.
    pub(super) fn shifted(self, bytes: usize) -> Self {
        Self { offset: self.offset + bytes, end: self.end + bytes, ..self }
    }

    /// Whether the two have a byte in common.
    pub(super) fn overlaps(&self, other: &Self) -> bool {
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

    fn has_gaps(&self) -> bool {
        self.end - self.offset != self.size()
    }

    fn is_brief(&self) -> bool {
        self.size() <= BRIEF_BYTES && self.rows() <= BRIEF_ROWS
    }
}

/// A block of a memory object, which this keeps alive, or of the application's memory.
#[derive(Clone)]
pub struct Place {
    base: HostPointer,
    block: Block,
    _owner: Option<Arc<Memory>>,
}

impl Place {
    pub fn within(memory: &Arc<Memory>, block: Block) -> Result<Self> {
        block.check_within(memory.addressable_bytes())?;
        Ok(Self { base: memory.address, block, _owner: Some(memory.clone()) })
    }

    /// # Safety
    /// Unless `base` is null, the block must stay valid until the last command on it has ended.
    pub unsafe fn in_host<T>(base: *const T, block: Block) -> Result<Self> {
        ensure!(!base.is_null(), InvalidValue, "the pointer is NULL");
        let fits = base.addr().checked_add(block.end).is_some();
        ensure!(fits, InvalidValue, "{} bytes from {base:p} overflow", block.end);
        Ok(Self { base: HostPointer(base.cast_mut().cast()), block, _owner: None })
    }

    pub fn block(&self) -> &Block {
        &self.block
    }

    fn row(&self, index: usize) -> *mut u8 {
        self.base.0.wrapping_add(self.block.row(index).start)
    }

    /// Whether the two have a byte in common.
    fn overlaps(&self, other: &Self) -> bool {
        let addresses = |place: &Self| place.block.shifted(place.base.0.addr());
        addresses(self).overlaps(&addresses(other))
    }
}

fn traced(name: &str, bytes: usize) -> Span {
    trace::span(Category::Memory, || name.into()).with(|details| details.bytes = Some(bytes))
}

/// Calls `piece(row, start, length)` for pieces that cover `size` bytes in rows of `width`.
fn for_each_piece(
    scheduler: &Scheduler,
    size: usize,
    width: usize,
    piece: impl Fn(usize, usize, usize) + Sync,
) -> Result<()> {
    let tiles = Tiles { count: size.div_ceil(TILE_BYTES) as u64, grain: GRAIN, ..Tiles::default() };
    let copy = |tiles: std::ops::Range<u64>| {
        let mut position = tiles.start as usize * TILE_BYTES;
        let end = (tiles.end as usize * TILE_BYTES).min(size);
        while position < end {
            let start = position % width;
            let length = (width - start).min(end - position);
            piece(position / width, start, length);
            position += length;
        }
    };
    Ok(scheduler.pool().for_each(tiles, copy)?)
}

/// A copy between two places of the same extent.
pub struct Transfer {
    from: Place,
    to: Place,
}

impl Transfer {
    pub fn new(from: Place, to: Place) -> Result<Self> {
        let agree = from.block.extent == to.block.extent;
        ensure!(
            agree,
            InvalidValue,
            "region has different shapes in the source and the destination"
        );
        Ok(Self { from, to })
    }

    /// As `new`, for the commands that forbid an overlap.
    pub fn disjoint(from: Place, to: Place) -> Result<Self> {
        ensure!(
            !from.overlaps(&to),
            MemCopyOverlap,
            "the source and the destination overlap: they start {} bytes apart",
            from.row(0).addr().abs_diff(to.row(0).addr())
        );
        Self::new(from, to)
    }
}

impl Command for Transfer {
    fn is_brief(&self) -> bool {
        self.to.block.is_brief()
    }

    fn run(&self, scheduler: &Scheduler) -> Result<()> {
        let Self { from, to } = self;
        let size = to.block.size();
        let _span = traced("copy", size);
        let width =
            if from.block.has_gaps() || to.block.has_gaps() { to.block.extent[0] } else { size };
        if settings::get().checks.uninitialized {
            (0..size / width)
                .for_each(|row| allocations::copy(to.row(row).addr(), from.row(row).addr(), width));
        }
        // The places may be the same bytes: a buffer on the application's memory is read into that
        // memory to synchronise it.
        let is_streamed = size >= STREAMED_BYTES && width >= TILE_BYTES && !from.overlaps(to);
        let copy = if is_streamed { cpu::copy_streaming } else { std::ptr::copy };
        for_each_piece(scheduler, size, width, |row, start, length| {
            // SAFETY: the piece lies in both places, which are valid.
            unsafe { copy(from.row(row).add(start), to.row(row).add(start), length) }
        })
    }
}

/// A fill of a place with a pattern.
pub struct Fill {
    to: Place,
    /// The pattern, repeated.
    stamp: [u8; PATTERN_BYTES],
}

impl Fill {
    /// The pattern's size must be a power of two that divides the size of a row.
    pub fn new(to: Place, pattern: &[u8]) -> Result<Self> {
        let fits = PATTERN_BYTES.is_multiple_of(pattern.len());
        let (size, pattern_size) = (to.block.extent[0], pattern.len());
        ensure!(
            fits && size.is_multiple_of(pattern_size),
            InvalidValue,
            "size ({size}) is not a multiple of pattern_size ({pattern_size})"
        );
        Ok(Self { to, stamp: std::array::from_fn(|index| pattern[index & (pattern.len() - 1)]) })
    }
}

impl Command for Fill {
    fn is_brief(&self) -> bool {
        self.to.block.is_brief()
    }

    fn run(&self, scheduler: &Scheduler) -> Result<()> {
        let Self { to, stamp } = self;
        let size = to.block.size();
        let _span = traced("fill", size);
        let width = if to.block.has_gaps() { to.block.extent[0] } else { size };
        if settings::get().checks.uninitialized {
            (0..size / width).for_each(|row| allocations::write(to.row(row).addr(), width));
        }
        let one_byte = stamp[1..] == stamp[..PATTERN_BYTES - 1];
        for_each_piece(scheduler, size, width, |row, start, length| {
            // SAFETY: the piece lies in the place, which is valid.
            unsafe {
                let first = to.row(row).add(start);
                if one_byte {
                    return first.write_bytes(stamp[0], length);
                }
                let (whole, rest) = (length / PATTERN_BYTES, length % PATTERN_BYTES);
                let stamp = *stamp;
                (0..whole)
                    .for_each(|index| first.cast::<[u8; PATTERN_BYTES]>().add(index).write(stamp));
                first.add(length - rest).copy_from_nonoverlapping(stamp.as_ptr(), rest);
            }
        })
    }
}
