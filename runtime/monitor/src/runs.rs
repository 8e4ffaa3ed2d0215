//! The quickest way of all: neighbouring lanes that access neighbouring cells, with vector instructions.
//!
//! Everything here works on arrays of a fixed size and without branches, which the compiler vectorises.
//! It takes the records for plain words. Threads can then overtake each other only where the kernel's
//! own accesses race, just as they can with the atomic words of the other ways.

use std::array::from_fn;
use std::sync::atomic::Ordering::Release;
use std::sync::atomic::{AtomicU64, fence};

use crate::order::Recent;
use crate::shadow::Shadow;
use crate::told::Row;

/// The lanes of a run: as many words as fill a register of AVX2.
const RUN: usize = 4;

type Words = [u64; RUN];

/// Settles the runs of a row whose lanes are all active and each have one cell. Gives the mask of the
/// lanes that are left.
///
/// # Safety
/// The shadow's storage is alive and has records, and the kernel is about to make these accesses.
#[inline(always)]
pub unsafe fn settle<const BYTES: usize, const WRITES: bool>(
    row: &Row,
    tag: u64,
    shadow: &Shadow,
    recent: &Recent,
) -> u64 {
    ferrocl_cpu::with_wide_vectors(
        #[inline(always)]
        // SAFETY: the caller's promise.
        || unsafe { each_run::<BYTES, WRITES>(row, tag, shadow, recent) },
    )
}

/// # Safety
/// As for [`settle`].
#[inline(always)]
unsafe fn each_run<const BYTES: usize, const WRITES: bool>(
    row: &Row,
    tag: u64,
    shadow: &Shadow,
    recent: &Recent,
) -> u64 {
    let (shadow, recent, mut left) = (*shadow, *recent, row.mask);
    let runs =
        |operand: usize| row.operands[operand * row.lanes..][..row.lanes].as_chunks::<RUN>().0;
    let (items, tags, addresses) = (runs(Row::ITEM), runs(Row::TAG), runs(Row::ADDRESS));
    for (index, ((items, tags), addresses)) in items.iter().zip(tags).zip(addresses).enumerate() {
        let lanes = ((1 << RUN) - 1) << (index * RUN);
        let strays = |at: usize| {
            (tags[at] ^ tag) | (addresses[at] ^ addresses[0].wrapping_add((at * BYTES) as u64))
        };
        let offset = (addresses[0] as usize).wrapping_sub(shadow.start);
        // SAFETY: the caller's promise. The cells are those of bytes that `has_bytes` has passed.
        unsafe {
            if left & lanes != lanes
                || (row.stride != BYTES as i64 && any(from_fn(strays)))
                || !shadow.has_bytes::<WRITES>(offset, RUN * BYTES)
            {
                continue;
            }
            let (cell, records) = (offset / BYTES, from_fn(|at| recent.record(items[at], tag)));
            let table = |table: *const AtomicU64| table.add(cell).cast_mut().cast::<Words>();
            let doubts = |table: *mut Words| -> Words {
                let earlier = table.read();
                from_fn(|at| 0u64.wrapping_sub(recent.may_race(earlier[at], records[at]).into()))
            };
            let mut all = doubts(table(shadow.writes));
            if !shadow.reads[0].is_null() {
                for &reads in &shadow.reads[..if WRITES { 2 } else { 1 }] {
                    let more = doubts(table(reads));
                    all = from_fn(|at| all[at] | more[at]);
                }
            }
            if any(all) {
                continue;
            }
            if WRITES {
                let target = std::ptr::with_exposed_provenance_mut::<u8>(addresses[0] as usize);
                let (low, high) = (runs(Row::VALUE)[index], runs(Row::VALUE + 1)[index]);
                for at in 0..RUN {
                    let words = [low[at], high[at]];
                    target.add(at * BYTES).copy_from_nonoverlapping(words.as_ptr().cast(), BYTES);
                }
                fence(Release);
                table(shadow.writes).write(records);
            } else if !shadow.reads[0].is_null() {
                table(shadow.reads[0]).write(records);
            }
        }
        left &= !lanes;
    }
    left
}

#[inline(always)]
fn any(words: Words) -> bool {
    (words[0] | words[1]) | (words[2] | words[3]) != 0
}
