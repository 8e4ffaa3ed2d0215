//! The quick way for the plain reads and writes of a row of work-items.
//!
//! Nearly all of them touch written memory whose records are plainly older. Those are settled here,
//! in a loop that has everything else worked out beforehand. The rest are left to the worker.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use ferrocl_instrument::{Action, Site};

use crate::order::Recent;
use crate::runs;
use crate::shadow::{Shadow, Span};
use crate::told::Row;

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
    if !shadow.atomics[0].is_null() {
        return row.mask;
    }
    let cells = if shadow.writes.is_null() { 0 } else { BYTES >> shadow.shift };
    let mut mask = row.mask;
    if cells == 1 && BYTES == 1 << shadow.shift && row.lanes > 1 && row.stride != 0 {
        // SAFETY: the caller's promise.
        mask = unsafe { runs::settle::<BYTES, WRITES>(row, tag, shadow, recent) };
    }
    if mask == 0 {
        return 0;
    }
    // SAFETY: the caller's promise.
    unsafe { each_lane::<BYTES, WRITES>(Row { mask, ..*row }, tag, shadow, recent, cells) }
}

/// # Safety
/// As for [`settle`].
#[inline(never)]
unsafe fn each_lane<const BYTES: usize, const WRITES: bool>(
    row: Row,
    tag: u64,
    shadow: &Shadow,
    recent: &Recent,
    cells: usize,
) -> u64 {
    let (shadow, recent, mut left) = (*shadow, *recent, 0);
    let record = |lane| recent.record(row.get(Row::ITEM, lane), tag);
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
    if is_dense && unsafe { shadow.has_bytes::<WRITES>(offset(first), count * BYTES) } {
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
            && unsafe { shadow.has_bytes::<WRITES>(offset(lane), BYTES) };
        left |=
            u64::from(!(is_plain && try_cells(lane, offset(lane), record(lane), cells))) << lane;
    }
    if has_one_address && left != 0 { all } else { left }
}

/// Settles one plain access of any size, such as a struct's copy, if it can be. `write` does a write
/// ahead of the kernel.
#[inline(always)]
pub fn settle_span(span: Span, recent: Recent, record: u64, write: Option<impl FnOnce()>) -> bool {
    let (shadow, mut cells) = (*span.shadow, span.cells());
    // SAFETY: the span keeps the storage alive, and these are its cells.
    unsafe {
        match write {
            _ if !shadow.atomics[0].is_null() => false,
            None => cells.all(|cell| try_cell::<false>(&shadow, &recent, cell, record)),
            Some(_) if !cells.clone().all(|it| try_cell::<true>(&shadow, &recent, it, record)) => {
                false
            }
            Some(write) => {
                write();
                cells.for_each(|cell| (*shadow.writes.add(cell)).store(record, Release));
                true
            }
        }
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
        (
            &*shadow.writes.add(cell),
            (!shadow.reads[0].is_null()).then(|| shadow.reads.map(|it| &*it.add(cell))),
        )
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
