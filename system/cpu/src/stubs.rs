//! Line stubs: the machine code that a debugger takes for a kernel's source.
//!
//! A stub stands for one piece of a source line, and does nothing. The kernel's real code calls a
//! probe wherever it comes to another line, and the probe jumps through the stubs of the old line and
//! the new one. A stub's frame is not on top of the stack but in the [`Record`] of the work-item,
//! which [`RECORD_REGISTER`] points to. `docs/internals/debugging.md` has the whole method.

use crate::arch::stubs::jump_through;
pub use crate::arch::stubs::{CODE, FRAME_REGISTER, RECORD_REGISTER, RETURN_ADDRESS, call_kernel};
use crate::record::Link;
pub use crate::record::{Call, Record};

/// The offsets in a stub of its second and third jump. At the first a line starts, and seems to call
/// `run_line`. That returns to the second, which goes to the next stub. A function that the line
/// calls returns to the third.
const ONWARD: usize = CODE.len() / 3;
const AFTER_CALL: usize = 2 * ONWARD;

/// Where [`call_kernel`] has saved registers, counted from the top of its frame.
pub const SAVED_REGISTERS: [(u16, i32); 2] = [(FRAME_REGISTER, -16), (RECORD_REGISTER, -24)];

impl Call {
    /// `stubs` is the address of the first stub, which stands for the caller of the kernel.
    /// `record_bytes` includes the frames, and is a multiple of 16.
    pub fn new(entry: *const u8, stubs: *const u8, record_bytes: usize, items: usize) -> Self {
        let (stack_bytes, link) = (record_bytes * items, std::ptr::null_mut());
        Self { entry, stubs: stubs.addr(), record_bytes, stack_bytes, link, outer_frame: 0 }
    }

    /// Makes the record of a work-item.
    ///
    /// # Safety
    /// The call is running, and has room for a work-item of this number.
    pub unsafe fn begin(&self, item: usize, ids: [u64; 9]) -> *mut Record {
        let Self { link, outer_frame, stubs, .. } = *self;
        // SAFETY: the records follow the link.
        unsafe {
            let record = link.add(1).byte_add(item * self.record_bytes).cast::<Record>();
            record.write(Record { link, position: stubs + ONWARD, outer_frame, stubs, ids });
            record
        }
    }
}

/// The probes. Each needs a record from [`Call::begin`] whose call is still running, the index of a
/// stub of that call, and the offset of a frame's end within the record.
impl Record {
    /// The work-item has come to another line of its function.
    ///
    /// # Safety
    /// As above.
    pub unsafe extern "C" fn line(this: *mut Self, stub: usize) {
        // SAFETY: the caller's promise.
        unsafe { Self::go(this, (*this).stubs + stub * CODE.len(), 0, 0) }
    }

    /// The work-item has come to the first line of a function.
    ///
    /// # Safety
    /// As above.
    pub unsafe extern "C" fn enter(this: *mut Self, stub: usize, frame_end: usize) {
        // SAFETY: the caller's promise.
        unsafe {
            *Self::return_address(this, frame_end) = (*this).position - ONWARD + AFTER_CALL;
            Self::line(this, stub);
        }
    }

    /// The work-item returns from a function, with these bits as the result.
    ///
    /// # Safety
    /// As above, and it has entered that function.
    pub unsafe extern "C" fn leave(this: *mut Self, frame_end: usize, result: u64) {
        // SAFETY: the caller's promise.
        unsafe {
            let caller = *Self::return_address(this, frame_end) - AFTER_CALL;
            Self::go(this, caller, AFTER_CALL, result);
        }
    }

    /// Stores the low bytes of a word in a frame.
    ///
    /// # Safety
    /// As above, and they are at most eight.
    pub unsafe extern "C" fn keep(this: *mut Self, offset: usize, word: u64, bytes: usize) {
        // SAFETY: the caller's promise.
        unsafe { this.cast::<u8>().add(offset).copy_from(word.to_le_bytes().as_ptr(), bytes) }
    }

    unsafe fn return_address(this: *mut Self, frame_end: usize) -> *mut usize {
        // SAFETY: the frame is within the record.
        unsafe { this.byte_add(frame_end).cast::<usize>().sub(1) }
    }

    unsafe fn go(this: *mut Self, stub: usize, offset: usize, result: u64) {
        // SAFETY: the record and its link are live, and both addresses are in stubs.
        unsafe {
            let from = std::mem::replace(&mut (*this).position, stub + ONWARD);
            (*this).link.write(Link { record: this, return_address: stub + ONWARD });
            jump_through(this, from, stub + offset, result);
        }
    }
}
