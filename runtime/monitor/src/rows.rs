//! The quick way for the plain reads and writes of a row of work-items.
//!
//! Nearly all of them touch written memory whose records are plainly older. Those are settled here,
//! in a loop that has everything else worked out beforehand. The rest are left to the worker.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use ferrocl_instrument::{Action, Site};

use crate::order::Recent;
use crate::record::COPIER;
use crate::shadow::Shadow;

/// The flags of the most bytes that a row can touch here.
static WRITTEN: [u8; 64 * 16] = [1; _];

/// The operands of a host function for some lanes: first all items, then all tags, and so on.
#[derive(Clone, Copy)]
pub struct Row<'a> {
    pub operands: &'a [u64],
    pub lanes: usize,
    /// A bit for each lane that takes part.
    pub mask: u64,
    /// As [`ROW_FUNCTION`](ferrocl_ir::abi::ROW_FUNCTION) is told.
    pub stride: i64,
}

impl Row<'_> {
    pub const ITEM: usize = 0;
    pub const TAG: usize = 1;
    pub const ADDRESS: usize = 2;
    pub const OFFSET: usize = 3;
    /// The first of the two words of a write.
    pub const VALUE: usize = 4;

    #[inline(always)]
    pub fn get(&self, operand: usize, lane: usize) -> u64 {
        self.operands[operand * self.lanes + lane]
    }

    #[inline(always)]
    pub fn words(&self, lane: usize) -> [u64; 2] {
        [self.get(Self::VALUE, lane), self.get(Self::VALUE + 1, lane)]
    }

    #[inline(always)]
    pub fn active(&self) -> impl Iterator<Item = usize> + use<> {
        let rest = std::iter::successors(Some(self.mask), |rest| Some(rest & rest.wrapping_sub(1)));
        rest.take_while(|&rest| rest != 0).map(|rest| rest.trailing_zeros() as usize)
    }
}

/// Settles the lanes that have this tag and can be, and gives the mask of the others.
///
/// # Safety
/// The shadow's storage is alive, and the kernel is about to make these accesses.
#[inline(always)]
pub unsafe fn settle(row: Row, tag: u64, site: Site, shadow: &Shadow, recent: Recent) -> u64 {
    let each = match (site.action, site.bytes) {
        (Action::Read, 1) => each::<1, false>,
        (Action::Read, 2) => each::<2, false>,
        (Action::Read, 4) => each::<4, false>,
        (Action::Read, 8) => each::<8, false>,
        (Action::Read, 12) => each::<12, false>,
        (Action::Read, 16) => each::<16, false>,
        (Action::Write, 1) => each::<1, true>,
        (Action::Write, 2) => each::<2, true>,
        (Action::Write, 4) => each::<4, true>,
        (Action::Write, 8) => each::<8, true>,
        (Action::Write, 16) => each::<16, true>,
        _ => return row.mask,
    };
    // SAFETY: the caller's promise.
    unsafe { each(&row, tag, shadow, &recent) }
}

/// # Safety
/// As for [`settle`].
unsafe fn each<const BYTES: usize, const WRITES: bool>(
    row: &Row,
    tag: u64,
    shadow: &Shadow,
    recent: &Recent,
) -> u64 {
    if !shadow.atomics.is_null() {
        return row.mask;
    }
    let (shadow, recent, row, mut left) = (*shadow, *recent, *row, 0);
    let cells = if shadow.writes.is_null() { 0 } else { BYTES >> shadow.shift };
    let record = |lane| {
        recent.stamp
            | (row.get(Row::ITEM, lane) & (COPIER - 1)) << recent.local_shift
            | u64::from(tag as u32)
    };
    let offset = |lane| (row.get(Row::ADDRESS, lane) as usize).wrapping_sub(shadow.start);
    // SAFETY: it is given only offsets that `has_bytes` has passed.
    let try_cells = |lane, offset: usize, record, cells| unsafe {
        let cells = offset >> shadow.shift..(offset >> shadow.shift) + cells;
        let is_settled =
            cells.clone().all(|cell| try_cell::<WRITES>(&shadow, &recent, cell, record));
        if WRITES && is_settled && !cells.is_empty() {
            let target = std::ptr::with_exposed_provenance_mut::<u8>(shadow.start + offset);
            target.copy_from_nonoverlapping(row.words(lane).as_ptr().cast(), BYTES);
            cells.for_each(|cell| (*shadow.writes.add(cell)).store(record, Release));
        }
        is_settled
    };

    let (first, count) = (row.mask.trailing_zeros() as usize, row.mask.count_ones() as usize);
    let is_run = first + count + row.mask.leading_zeros() as usize == 64;
    let is_dense = is_run && row.stride == BYTES as i64;
    // SAFETY: the caller's promise.
    if is_dense && unsafe { has_bytes::<WRITES>(&shadow, offset(first), count * BYTES) } {
        let (mut offset, mut record) = (offset(first), record(first));
        for lane in first..first + count * cells.min(1) {
            // One cell is the usual case, and needs no inner loop.
            let is_settled = if cells == 1 {
                try_cells(lane, offset, record, 1)
            } else {
                try_cells(lane, offset, record, cells)
            };
            left |= u64::from(!is_settled) << lane;
            (offset, record) = (offset + BYTES, record + (1 << recent.local_shift));
        }
        return left;
    }
    // A cell has room for two readers. Should those be in doubt, so are the others.
    let (all, has_one_address) = (row.mask, !WRITES && row.stride == 0);
    let lanes = row.active().take(if has_one_address { 2 } else { 64 });
    for lane in lanes {
        // SAFETY: the caller's promise.
        let is_plain = row.get(Row::TAG, lane) == tag
            && unsafe { has_bytes::<WRITES>(&shadow, offset(lane), BYTES) };
        left |=
            u64::from(!(is_plain && try_cells(lane, offset(lane), record(lane), cells))) << lane;
    }
    if has_one_address && left != 0 { all } else { left }
}

/// Whether some bytes lie in a shadow and are written. A write makes them so.
///
/// # Safety
/// The shadow's storage is alive.
#[inline(always)]
unsafe fn has_bytes<const WRITES: bool>(shadow: &Shadow, offset: usize, bytes: usize) -> bool {
    if offset >= shadow.size || bytes > shadow.size - offset {
        return false;
    }
    if shadow.flags.is_null() || offset + bytes <= shadow.prefix {
        return true;
    }
    // SAFETY: there is a flag for each byte.
    unsafe {
        let flags = shadow.flags.add(offset);
        if WRITES {
            flags.write_bytes(1, bytes);
        }
        WRITES || std::slice::from_raw_parts(flags, bytes) == &WRITTEN[..bytes]
    }
}

/// Whether an access to a cell plainly races with nothing. A read is then remembered.
///
/// # Safety
/// The cell is one of the shadow's, whose storage is alive.
#[inline(always)]
unsafe fn try_cell<const WRITES: bool>(
    shadow: &Shadow,
    recent: &Recent,
    cell: usize,
    record: u64,
) -> bool {
    // SAFETY: the caller's promise.
    let (write, reads) = unsafe {
        (&*shadow.writes.add(cell), (!shadow.reads.is_null()).then(|| &*shadow.reads.add(cell)))
    };
    let is_doubtful = |slot: &AtomicU64| recent.may_race(slot.load(Acquire), record);
    if is_doubtful(write) {
        return false;
    }
    let Some([one, other]) = reads else { return true };
    if WRITES {
        return !is_doubtful(one) && !is_doubtful(other);
    }
    if !is_doubtful(one) {
        one.store(record, Relaxed);
    } else if !is_doubtful(other)
        || recent.are_of_one_other_group([one.load(Relaxed), other.load(Relaxed)])
    {
        other.store(record, Relaxed);
    }
    true
}
