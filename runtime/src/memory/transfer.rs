//! Copies and fills of boxes of bytes. Large ones run on all of the device's threads.

use std::sync::Arc;

use ferrocl_monitor::allocations;
use ferrocl_system::trace::{self, Category, Span};
use ferrocl_system::{cpu, settings};

use super::{HostPointer, Memory};
use crate::block::Block;
use crate::pool::Tiles;
use crate::views::{Effect, Use};
use crate::{Command, Result, Scheduler, ensure};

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

/// A block of a memory object, which this keeps alive, or of the application's memory.
#[derive(Clone)]
pub struct Place {
    base: HostPointer,
    block: Block,
    owner: Option<Arc<Memory>>,
}

impl Place {
    pub fn within(memory: &Arc<Memory>, block: Block) -> Result<Self> {
        block.check_within(memory.addressable_bytes())?;
        Ok(Self { base: memory.address, block, owner: Some(memory.clone()) })
    }

    /// # Safety
    /// Unless `base` is null, the block must stay valid until the last command on it has ended.
    pub unsafe fn in_host<T>(base: *const T, block: Block) -> Result<Self> {
        ensure!(!base.is_null(), InvalidValue, "the pointer is NULL");
        let fits = base.addr().checked_add(block.end()).is_some();
        ensure!(fits, InvalidValue, "{} bytes from {base:p} overflow", block.end());
        Ok(Self { base: HostPointer(base.cast_mut().cast()), block, owner: None })
    }

    pub fn block(&self) -> &Block {
        &self.block
    }

    fn row(&self, index: usize) -> *mut u8 {
        self.base.0.wrapping_add(self.block.row(index).start)
    }

    pub(super) fn addresses(&self) -> Block {
        self.block.shifted(self.base.0.expose_provenance())
    }

    /// Whether the two have a byte in common.
    fn overlaps(&self, other: &Self) -> bool {
        self.addresses().overlaps(&other.addresses())
    }

    fn is_brief(&self) -> bool {
        self.block.size() <= BRIEF_BYTES && self.block.rows() <= BRIEF_ROWS
    }

    fn used(&self, effect: Effect, user: &str) -> Use {
        Use {
            block: self.addresses(),
            origin: self.base.0.addr(),
            effect,
            is_on_device: self.owner.is_some(),
            user: user.into(),
        }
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
        let agree = from.block.extent() == to.block.extent();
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
    fn uses(&self, uses: &mut Vec<Use>) {
        uses.push(self.from.used(Effect::Reads, "the source of a transfer"));
        uses.push(self.to.used(Effect::Writes, "the target of a transfer"));
    }

    fn is_brief(&self) -> bool {
        self.to.is_brief()
    }

    fn run(&self, scheduler: &Scheduler) -> Result<()> {
        let Self { from, to } = self;
        let size = to.block.size();
        let _span = traced("copy", size);
        let width =
            if from.block.has_gaps() || to.block.has_gaps() { to.block.extent()[0] } else { size };
        if settings::get().checks.uninitialized {
            for row in 0..size / width {
                let source = from.row(row).addr();
                ferrocl_monitor::host_writes::notice(source..source + width);
                allocations::copy(to.row(row).addr(), source, width);
            }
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
        let (size, pattern_size) = (to.block.extent()[0], pattern.len());
        ensure!(
            fits && size.is_multiple_of(pattern_size),
            InvalidValue,
            "size ({size}) is not a multiple of pattern_size ({pattern_size})"
        );
        Ok(Self { to, stamp: std::array::from_fn(|index| pattern[index & (pattern.len() - 1)]) })
    }
}

impl Command for Fill {
    fn uses(&self, uses: &mut Vec<Use>) {
        uses.push(self.to.used(Effect::Writes, "the target of a fill"));
    }

    fn is_brief(&self) -> bool {
        self.to.is_brief()
    }

    fn run(&self, scheduler: &Scheduler) -> Result<()> {
        let Self { to, stamp } = self;
        let size = to.block.size();
        let _span = traced("fill", size);
        let width = if to.block.has_gaps() { to.block.extent()[0] } else { size };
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
