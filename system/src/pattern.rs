//! Filling memory with one byte value, without using physical pages for a large size.

use std::fs::File;
use std::io::{self, Read};

use rustix::fs::{MemfdFlags, memfd_create};
use rustix::mm::{MapFlags, ProtFlags, mmap};

/// The size of the file that is mapped over and over.
const PIECE_BYTES: usize = 16 << 20;

/// A fill of up to this size is simply written.
pub const WRITTEN_BYTES: usize = 4 * PIECE_BYTES;

/// Fills `size` bytes. Most of a large fill becomes copy-on-write mappings of one small file, so a
/// program that allocates far more than it uses still fits in the machine.
///
/// # Safety
/// The bytes are the caller's alone. If there are more than [`WRITTEN_BYTES`], they lie in a private
/// anonymous mapping that the caller will unmap.
pub unsafe fn fill(start: *mut u8, size: usize, byte: u8) -> io::Result<()> {
    let head =
        if size > WRITTEN_BYTES { start.align_offset(rustix::param::page_size()) } else { size };
    let pieces = (size - head) / PIECE_BYTES;
    if pieces > 0 {
        let mut file = File::from(memfd_create("ferrocl-pattern", MemfdFlags::CLOEXEC)?);
        io::copy(&mut io::repeat(byte).take(PIECE_BYTES as u64), &mut file)?;
        let (access, flags) =
            (ProtFlags::READ | ProtFlags::WRITE, MapFlags::PRIVATE | MapFlags::FIXED);
        for piece in 0..pieces {
            let address = start.wrapping_add(head + piece * PIECE_BYTES);
            // SAFETY: it replaces whole pages of the caller's mapping with pages of the same rights.
            unsafe { mmap(address.cast(), PIECE_BYTES, access, flags, &file, 0) }?;
        }
    }
    let tail = head + pieces * PIECE_BYTES;
    // SAFETY: both parts lie in the caller's bytes.
    unsafe {
        start.write_bytes(byte, head);
        start.add(tail).write_bytes(byte, size - tail);
    }
    Ok(())
}
