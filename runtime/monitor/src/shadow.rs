//! What is remembered of a range of memory: its latest accesses, and which bytes are written.
//!
//! Each *cell* of the memory has the record of its last plain write, and two each of plain reads
//! and of atomic operations. Threads share the records without locks. Only accesses that race can
//! overtake each other there, and at worst that hides one such pair.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use ferrocl_instrument::{Action, Options, Site, Step, Usage};

use crate::allocations::{self, Allocation};
use crate::order::{Memory, Order};
use crate::zeroed::Zeroed;

/// The owner of the memory that a [`Shadow`] points to.
pub struct Storage {
    pub shadow: Shadow,
    _tables: Vec<Zeroed>,
    _allocation: Option<Arc<Allocation>>,
}

/// It is valid for as long as its [`Storage`] lives. A table that is not needed is null.
#[derive(Clone, Copy)]
pub struct Shadow {
    pub start: usize,
    pub size: usize,
    pub memory: Memory,
    /// The logarithm of the size of a cell.
    pub shift: u32,
    pub writes: *const AtomicU64,
    pub reads: [*const AtomicU64; 2],
    pub atomics: [*const AtomicU64; 2],
    /// A byte for each byte: 1 once that is written.
    pub flags: *mut u8,
    /// How many bytes from the start are written, whatever their flags say.
    pub prefix: usize,
    /// Whether any byte of its allocation was written when the launch began. It is known for those that
    /// have flags and are read.
    pub has_data: bool,
}

// SAFETY: the records are atomics. Two threads touch one flag at once only where the kernel races.
unsafe impl Send for Shadow {}
// SAFETY: as above.
unsafe impl Sync for Shadow {}

impl Storage {
    /// Gives `None` for lack of memory.
    pub fn new(
        addresses: Range<usize>,
        memory: Memory,
        usage: Usage,
        options: Options,
    ) -> Option<Self> {
        let (start, size, shift) = (addresses.start, addresses.len(), usage.granule_shift());
        let (mut shadow, mut tables) =
            (Shadow { start, size, memory, shift, ..Shadow::NONE }, Vec::new());
        let mut table = |is_needed: bool, bytes: usize| {
            if !is_needed {
                return Some(std::ptr::null_mut::<u8>());
            }
            tables.push(Zeroed::new(bytes)?);
            tables.last().map(Zeroed::start)
        };
        if options.race && usage.may_race() {
            let words = ((size >> shift) + 1).checked_mul(16)? / 2;
            shadow.writes = table(true, words)?.cast();
            for at in 0..2 {
                shadow.reads[at] = table(usage.reads, words)?.cast();
                shadow.atomics[at] =
                    table(usage.atomic_reads || usage.atomic_writes, words)?.cast();
            }
        }
        let mut allocation = None;
        // The flags of local memory are in each thread's arena.
        if options.uninitialized && memory == Memory::Global {
            crate::host_writes::notice(addresses.clone());
            allocation = allocations::find(start).filter(|it| addresses.end <= it.addresses.end);
            shadow.prefix =
                allocation.as_ref().map_or(size, |it| it.written_until().saturating_sub(start));
            let flags =
                allocation.as_ref().filter(|_| shadow.prefix < size).and_then(|it| it.flag(start));
            shadow.flags = flags.unwrap_or_default();
            shadow.has_data = flags.is_some()
                && usage.may_read()
                && allocation.as_ref().is_some_and(|it| it.has_data());
        }
        Some(Self { shadow, _tables: tables, _allocation: allocation })
    }
}

/// Bytes that lie within a [`Shadow`].
#[derive(Clone, Copy)]
pub struct Span<'a> {
    pub shadow: &'a Shadow,
    offset: usize,
    bytes: usize,
}

impl Shadow {
    pub const NONE: Self = Self {
        start: 0,
        size: 0,
        memory: Memory::Global,
        shift: 0,
        writes: std::ptr::null(),
        reads: [std::ptr::null(); 2],
        atomics: [std::ptr::null(); 2],
        flags: std::ptr::null_mut(),
        prefix: 0,
        has_data: false,
    };

    pub fn is_needed(&self) -> bool {
        !self.writes.is_null() || !self.flags.is_null()
    }

    /// # Safety
    /// The storage outlives the result.
    #[inline]
    pub unsafe fn span(&self, address: usize, bytes: usize) -> Option<Span<'_>> {
        let offset = address.wrapping_sub(self.start);
        (offset < self.size && bytes <= self.size - offset).then_some(Span {
            shadow: self,
            offset,
            bytes,
        })
    }

    /// Whether up to a kilobyte lies within it and is written. A write makes it so.
    ///
    /// # Safety
    /// The storage is alive.
    #[inline(always)]
    pub unsafe fn has_bytes<const WRITES: bool>(&self, offset: usize, bytes: usize) -> bool {
        const WRITTEN: &[u8; 1024] = &[1; _];
        if offset >= self.size || bytes > self.size - offset {
            return false;
        }
        if self.flags.is_null() || offset + bytes <= self.prefix {
            return true;
        }
        // SAFETY: there is a flag for each byte.
        unsafe {
            let flags = self.flags.add(offset);
            if WRITES {
                flags.write_bytes(1, bytes);
            }
            WRITES || std::slice::from_raw_parts(flags, bytes) == &WRITTEN[..bytes]
        }
    }

    /// Makes all of local memory unwritten.
    ///
    /// # Safety
    /// The storage is alive.
    pub unsafe fn forget_writes(&self) {
        if !self.flags.is_null() {
            // SAFETY: there is a flag for each byte.
            unsafe { self.flags.write_bytes(0, self.size) };
        }
    }
}

/// An access that is about to happen.
#[derive(Clone, Copy)]
pub struct Access {
    pub action: Action,
    pub local: u64,
    pub record: u64,
    pub step: Option<Step>,
}

impl Span<'_> {
    /// How many bytes are written anyway, and the start and number of the flags of the rest.
    #[inline]
    fn flags(self) -> (usize, *mut u8, usize) {
        let Shadow { flags, prefix, .. } = *self.shadow;
        let known = if flags.is_null() {
            self.bytes
        } else {
            prefix.saturating_sub(self.offset).min(self.bytes)
        };
        (known, flags.wrapping_add(self.offset + known), self.bytes - known)
    }

    #[inline]
    pub fn is_written(self) -> bool {
        let (_, flags, count) = self.flags();
        // SAFETY: the span lies within the flags.
        (0..count).all(|at| unsafe { flags.add(at).read() } != 0)
    }

    /// A bit for each of the first 64 bytes that is not written.
    #[inline]
    pub fn unwritten_bytes(self) -> u64 {
        if self.is_written() {
            return 0;
        }
        (0..self.bytes.min(64))
            .fold(0, |mask, at| mask | u64::from(!self.byte(at).is_written()) << at)
    }

    /// One of its bytes.
    #[inline]
    pub fn byte(self, at: usize) -> Self {
        assert!(at < self.bytes);
        Self { offset: self.offset + at, bytes: 1, ..self }
    }

    pub fn is_wholly_unwritten(self) -> bool {
        let (known, flags, count) = self.flags();
        // SAFETY: the span lies within the flags.
        known == 0 && count > 0 && (0..count).all(|at| unsafe { flags.add(at).read() } == 0)
    }

    #[inline]
    pub fn set_written(self) {
        let (_, flags, count) = self.flags();
        // Flags that are set already are left alone, as all threads may share their cache line.
        if !self.is_written() {
            // SAFETY: the span lies within the flags.
            unsafe { flags.write_bytes(1, count) };
        }
    }

    pub fn set_unwritten(self) {
        let (_, flags, count) = self.flags();
        // SAFETY: the span lies within the flags.
        (0..count).for_each(|at| unsafe { flags.add(at).write(0) });
    }

    /// An access that is not aligned counts from the start of its first cell, so two that do not
    /// overlap never share one.
    #[inline]
    pub fn cells(self) -> Range<usize> {
        let first = self.offset >> self.shadow.shift;
        first..first + if self.has_records() { self.bytes >> self.shadow.shift } else { 0 }
    }

    #[inline]
    pub fn has_records(self) -> bool {
        !self.shadow.writes.is_null()
    }

    #[inline]
    fn cell(&self, cell: usize) -> (&AtomicU64, [Option<[&AtomicU64; 2]>; 2]) {
        let Shadow { writes, reads, atomics, .. } = *self.shadow;
        // SAFETY: `cells` gave the cell, so it is in each table that there is.
        unsafe {
            (
                &*writes.add(cell),
                [reads, atomics].map(|it| (!it[0].is_null()).then(|| it.map(|it| &*it.add(cell)))),
            )
        }
    }

    /// The record of an access that this one races with. `is_redundant` tells whether a write
    /// leaves the memory as it is: work-items may all write one value to one address.
    #[inline]
    pub fn race(
        self,
        order: &Order,
        sites: &[Site],
        access: Access,
        is_redundant: impl Fn() -> bool,
    ) -> Option<u64> {
        let (Access { action, local, step, .. }, memory) = (access, self.shadow.memory);
        let is_in_step = |record| {
            let steps = step.and_then(|own| Some([sites[order.format.site(record)].step?, own]));
            steps.is_some_and(|steps| order.is_in_step(record, local, steps))
        };
        let is_unordered = |record| {
            !order.is_plainly_before(record, local, memory)
                && !is_in_step(record)
                && !order.is_released(record, local, memory)
        };
        for cell in self.cells() {
            let (write, [reads, atomics]) = self.cell(cell);
            let write = write.load(Acquire);
            if is_unordered(write) && !is_redundant() {
                return Some(write);
            }
            if let Some(reads) = reads.filter(|_| action.writes()) {
                let found = reads.iter().map(|it| it.load(Relaxed)).find(|&it| is_unordered(it));
                if found.is_some() {
                    return found;
                }
            }
            // A work-item that has drawn the last ticket may reset the counter, and after fences
            // it may read it too.
            let is_last = || order.acquired(local) > u64::from(!action.writes());
            if let Some(atomics) = atomics.filter(|_| !action.is_atomic()) {
                let conflicts =
                    |record| action.writes() || sites[order.format.site(record)].action.writes();
                let mut records = atomics.iter().map(|it| it.load(Relaxed));
                let found = records.find(|&it| is_unordered(it) && conflicts(it) && !is_last());
                if found.is_some() {
                    return found;
                }
            }
        }
        None
    }

    #[inline]
    pub fn remember(self, order: &Order, Access { action, local, record, step }: Access) {
        for cell in self.cells() {
            let (write, shared) = self.cell(cell);
            if action.writes() && !action.is_atomic() {
                write.store(record, Release);
            } else if let Some([first, second]) = shared[usize::from(action.is_atomic())] {
                // Two records that are not ordered cannot both be a later writer's own. One of
                // another group stays unordered for longest.
                let is_spent = |record| order.is_plainly_before(record, local, self.shadow.memory);
                let (one, other) = (first.load(Relaxed), second.load(Relaxed));
                if is_spent(one) {
                    first.store(record, Relaxed);
                } else if is_spent(other)
                    || order.group_of(one) == order.group_of(other) && !order.is_of_group(one)
                    // Lock-step may order a warp's accesses with a later write, but not those of two.
                    || step.is_some() && order.is_of_group(other) && !order.is_of_sub_group(one, local)
                {
                    second.store(record, Relaxed);
                }
            }
        }
    }
}
