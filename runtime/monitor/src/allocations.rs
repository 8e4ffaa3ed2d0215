//! The device's allocations by address, and which of their bytes have been written.
//!
//! A byte that counts as written stops doing so only if a copy command puts an unwritten one there.
//! All other memory counts as written.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::{Arc, OnceLock, Weak};

use ferrocl_system::report;
use ferrocl_system::sync::Mutex;

use crate::zeroed::Zeroed;

static ALL: Mutex<BTreeMap<usize, Arc<Allocation>>> = Mutex::new(BTreeMap::new());

/// Rises with each new allocation.
static VERSION: AtomicUsize = AtomicUsize::new(0);

pub(crate) struct Allocation {
    pub addresses: Range<usize>,
    /// How many bytes from the start are written, whatever their flags say.
    prefix: AtomicUsize,
    /// A byte for each byte: 1 once that is written.
    flags: OnceLock<Option<Zeroed>>,
}

/// An allocation's entry, which is removed on drop.
pub struct Registration(usize);

impl Registration {
    /// With `is_unwritten`, reads of the allocation are errors until something writes it.
    pub fn new(addresses: Range<usize>, is_unwritten: bool) -> Self {
        let flags = is_unwritten.then(|| Zeroed::new(addresses.len())).flatten();
        if is_unwritten && flags.is_none() {
            report::deliver(&format!(
                "incomplete: there is no memory to follow which of a buffer's {} bytes are written",
                addresses.len()
            ));
        }
        let prefix = if flags.is_some() { 0 } else { addresses.len() }.into();
        let start = addresses.start;
        let flags = if is_unwritten { OnceLock::from(flags) } else { OnceLock::new() };
        let allocation = Arc::new(Allocation { addresses, prefix, flags });
        ALL.lock().insert(start, allocation);
        VERSION.fetch_add(1, Release);
        Self(start)
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        ALL.lock().remove(&self.0);
    }
}

/// Tells an allocation from a later one at the same addresses.
pub struct Identity(Weak<Allocation>);

impl Identity {
    pub fn of(address: usize) -> Option<Self> {
        find(address).map(|allocation| Self(Arc::downgrade(&allocation)))
    }

    pub fn is_gone(&self) -> bool {
        self.0.strong_count() == 0
    }
}

/// The allocation that an address lies in or ends.
pub(crate) fn find(address: usize) -> Option<Arc<Allocation>> {
    let all = ALL.lock();
    let (_, allocation) = all.range(..=address).next_back()?;
    (address <= allocation.addresses.end).then(|| Arc::clone(allocation))
}

/// The addresses of the allocation that an address lies in or ends.
pub fn around(address: usize) -> Option<Range<usize>> {
    find(address).map(|allocation| allocation.addresses.clone())
}

/// A number that changes whenever an allocation is made.
pub(crate) fn version() -> usize {
    VERSION.load(Acquire)
}

/// The addresses between the allocations on either side of one that lies in none and ends none.
pub(crate) fn gap_around(address: usize) -> Range<usize> {
    let all = ALL.lock();
    let start = all.range(..=address).next_back().map_or(0, |(_, it)| it.addresses.end + 1);
    start..all.range(address..).next().map_or(usize::MAX, |(&start, _)| start)
}

/// Notes that the host has written so many bytes, or may have.
pub fn write(address: usize, bytes: usize) {
    if let Some(allocation) = find(address) {
        allocation.write(address, bytes);
    }
}

/// Notes a copy, whose bytes are written only if their sources are.
pub fn copy(to: usize, from: usize, bytes: usize) {
    let Some(destination) = find(to) else { return };
    let bytes = bytes.min(destination.addresses.end - to);
    let source = find(from).filter(|source| bytes <= source.addresses.end - from);
    let known =
        source.as_ref().map_or(bytes, |it| it.written_until().saturating_sub(from).min(bytes));
    destination.write(to, known);
    let Some(theirs) =
        source.as_ref().filter(|_| known < bytes).and_then(|it| it.flag(from + known))
    else {
        return;
    };
    if let Some(ours) = destination.flags_from(to + known) {
        // SAFETY: both allocations have a flag for each of these bytes.
        unsafe { ours.copy_from(theirs, bytes - known) };
    }
}

impl Allocation {
    /// The flag of an address of this allocation, if it has any.
    pub fn flag(&self, address: usize) -> Option<*mut u8> {
        Some(self.flags.get()?.as_ref()?.start::<u8>().wrapping_add(address - self.addresses.start))
    }

    /// Whether any byte is written.
    pub fn has_data(&self) -> bool {
        let Some(flags) = self.flag(self.addresses.start) else { return true };
        // SAFETY: there is a flag for each byte.
        let flags = unsafe { std::slice::from_raw_parts(flags, self.addresses.len()) };
        self.prefix.load(Relaxed) > 0 || memchr::memchr(1, flags).is_some()
    }

    /// The flag of an address, from which on the flags alone say what is written.
    fn flags_from(&self, address: usize) -> Option<*mut u8> {
        self.flags.get_or_init(|| Zeroed::new(self.addresses.len()));
        let (flags, offset) = (self.flag(address)?, address - self.addresses.start);
        // SAFETY: the prefix lies in the allocation, which has a flag for each byte.
        unsafe { flags.write_bytes(1, self.prefix.load(Relaxed).saturating_sub(offset)) };
        self.prefix.fetch_min(offset, Relaxed);
        Some(flags)
    }

    /// The address of the first byte that is not written, or the end.
    pub fn written_until(&self) -> usize {
        let (known, size) = (self.prefix.load(Relaxed), self.addresses.len());
        let Some(next) = self.flag(self.addresses.start + known).filter(|_| known < size) else {
            return self.addresses.end;
        };
        // SAFETY: the flags from `next` on are those of the allocation's last `size - known` bytes.
        let gap = unsafe { memchr::memchr(0, std::slice::from_raw_parts(next, size - known)) };
        let prefix = gap.map_or(size, |gap| known + gap);
        self.prefix.fetch_max(prefix, Relaxed);
        self.addresses.start + prefix
    }

    fn write(&self, address: usize, bytes: usize) {
        let (offset, bytes) =
            (address - self.addresses.start, bytes.min(self.addresses.end - address));
        if offset <= self.prefix.load(Relaxed) {
            self.prefix.fetch_max(offset + bytes, Relaxed);
        } else if let Some(flags) = self.flag(address) {
            // SAFETY: the bytes lie in the allocation, which has a flag for each.
            unsafe { flags.write_bytes(1, bytes) };
        }
    }
}
