//! Notices what the host writes straight into unified device memory.
//!
//! On a CPU device that memory is the host's own, and libraries such as oneMKL compute into it
//! without any command. So it starts with a pattern, and what has lost the pattern is written.

use std::collections::BTreeSet;
use std::ops::Range;

use ferrocl_system::pattern;
use ferrocl_system::sync::Mutex;

use crate::allocations;

const PATTERN: u8 = 0xa5;

/// A value may share some bytes with the pattern, so one changed byte counts for this many.
const WORD_BYTES: usize = 8;

/// Memory is compared with the pattern in blocks of this size.
const BLOCK_BYTES: usize = 4096;
static UNTOUCHED: [u8; BLOCK_BYTES] = [PATTERN; BLOCK_BYTES];

/// The addresses at which the watched allocations start.
static WATCHED: Mutex<BTreeSet<usize>> = Mutex::new(BTreeSet::new());

/// An allocation is watched until this is dropped, which must be before it is freed.
pub struct Watch(usize);

impl Watch {
    /// # Safety
    /// As for [`pattern::fill`]. The bytes are a whole allocation, which is aligned to a word.
    pub unsafe fn new(start: *mut u8, size: usize) -> std::io::Result<Self> {
        // SAFETY: the caller's promise.
        unsafe { pattern::fill(start, size, PATTERN) }?;
        WATCHED.lock().insert(start.expose_provenance());
        Ok(Self(start.addr()))
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        WATCHED.lock().remove(&self.0);
    }
}

/// Counts as written what the host has changed among some bytes that a command is about to read.
pub fn notice(bytes: Range<usize>) {
    let found = allocations::find(bytes.start);
    let Some(allocation) = found.filter(|it| WATCHED.lock().contains(&it.addresses.start)) else {
        return;
    };
    let start = bytes.start.max(allocation.written_until());
    let end = bytes.end.next_multiple_of(WORD_BYTES).min(allocation.addresses.end);
    for first in (start - start % WORD_BYTES..end).step_by(BLOCK_BYTES) {
        let Some(flags) = allocation.flag(first) else { return };
        let length = BLOCK_BYTES.min(end - first);
        // SAFETY: the bytes lie in the allocation, which has a flag for each. A kernel that is
        // writing to them meanwhile only adds to what counts as written.
        let [contents, flags] = [std::ptr::with_exposed_provenance(first), flags.cast_const()]
            .map(|start| unsafe { std::slice::from_raw_parts::<u8>(start, length) });
        if *contents == UNTOUCHED[..length] || memchr::memchr(0, flags).is_none() {
            continue;
        }
        for (index, word) in contents.chunks(WORD_BYTES).zip(flags.chunks(WORD_BYTES)).enumerate() {
            if word.0.iter().zip(word.1).any(|(&byte, &flag)| byte != PATTERN && flag == 0) {
                allocations::write(first + index * WORD_BYTES, WORD_BYTES);
            }
        }
    }
}
