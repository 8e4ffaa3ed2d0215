//! A thread's tables, which stand in for the buffers that a kernel only adds to.
//!
//! No other thread touches them, so LLVM's code takes no locks, and Cranelift's locks meet no other thread.

use std::ops::Range;
use std::slice;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

use ferrocl_ir::abi;
use ferrocl_vectoriser::Traits;

use super::arena::Arenas;
use super::geometry::Geometry;
use super::layout::{Block, Layout};

/// A table of the first size costs any launch little, and one of the second stays in a core's cache.
const BYTES: (u64, u64) = (16 << 10, 1 << 20);

/// Clearing and reading this much of a table takes far less time than a locked addition.
const BYTES_PER_SUM: u64 = 16;

/// A guess at the additions of a work-item that has loops. Any other is taken to have one.
const SUMS_IN_LOOPS: u64 = 32;

/// The bytes of a table that are tested at once, since much of it may stay zero.
const STRETCH_BYTES: usize = abi::ALIGN as usize;

/// The size of the largest buffer that is worth a table in a launch.
pub fn most_bytes(traits: &Traits, geometry: &Geometry) -> u64 {
    let sums = if traits.has_loops { SUMS_IN_LOOPS } else { 1 };
    geometry.items_per_thread.saturating_mul(sums * BYTES_PER_SUM).clamp(BYTES.0, BYTES.1)
}

/// A buffer that gets a table.
pub struct Tally {
    pub position: usize,
    pub addresses: Range<usize>,
    pub is_wide: bool,
}

impl Tally {
    /// The stretches that hold the buffer. Its table has as many, so their elements are aligned alike.
    fn span(&self) -> Range<usize> {
        let Range { start, end } = self.addresses;
        start - start % STRETCH_BYTES..end.next_multiple_of(STRETCH_BYTES)
    }

    fn room(&self) -> usize {
        self.span().len() + abi::LOCAL_GAP as usize
    }
}

pub struct Tables<'a> {
    tallies: &'a [Tally],
    memory: Arenas,
    /// The launch's arguments, with the tables in the places of their buffers.
    pub block: Block,
}

impl<'a> Tables<'a> {
    /// Tables of zeros, or `None` if the system refuses the memory.
    pub fn new(tallies: &'a [Tally], layout: &Layout, block: &Block) -> Option<Self> {
        let bytes: usize = tallies.iter().map(Tally::room).sum();
        let (mut memory, mut block) = (Arenas::new(bytes as u64, 0)?, block.clone());
        let mut table = memory.local();
        // SAFETY: the arena has this size, and is the thread's own.
        unsafe { table.write_bytes(0, bytes) };
        for tally in tallies {
            let start = table.expose_provenance() + tally.addresses.start % STRETCH_BYTES;
            block.set_word(layout.field(tally.position, 8), start as u64);
            table = table.wrapping_add(tally.room());
        }
        Some(Self { tallies, memory, block })
    }

    /// Adds each table to its buffer.
    ///
    /// # Safety
    /// The buffers are alive.
    pub unsafe fn hand_in(mut self) {
        let mut table = self.memory.local();
        for tally in self.tallies {
            // SAFETY: `new` has laid the table out here, and the kernel's code has returned.
            let bytes = unsafe { slice::from_raw_parts(table, tally.span().len()) };
            // SAFETY: `for_each_sum` gives aligned elements of the buffer.
            unsafe {
                if tally.is_wide {
                    for_each_sum(tally, bytes, |total, sum| {
                        AtomicU64::from_ptr(total).fetch_add(sum, Ordering::Relaxed);
                    });
                } else {
                    for_each_sum(tally, bytes, |total, sum| {
                        AtomicU32::from_ptr(total).fetch_add(sum, Ordering::Relaxed);
                    });
                }
            }
            table = table.wrapping_add(tally.room());
        }
    }
}

/// Visits the elements of a buffer whose sums in its table are not zero.
fn for_each_sum<T: bytemuck::Pod + PartialEq>(
    tally: &Tally,
    table: &[u8],
    visit: impl Fn(*mut T, T),
) {
    let stretches = tally.span().step_by(STRETCH_BYTES).zip(table.as_chunks::<STRETCH_BYTES>().0);
    for (start, stretch) in
        stretches.filter(|(_, it)| it.iter().fold(0, |any, byte| any | byte) != 0)
    {
        for (address, &sum) in
            (start..).step_by(size_of::<T>()).zip(bytemuck::cast_slice::<u8, T>(stretch))
        {
            let is_inside =
                tally.addresses.start <= address && address + size_of::<T>() <= tally.addresses.end;
            if sum != T::zeroed() && is_inside {
                visit(std::ptr::with_exposed_provenance_mut(address), sum);
            }
        }
    }
}
