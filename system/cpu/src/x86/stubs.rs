//! Line stubs: the machine code that a debugger takes for a kernel's source.
//!
//! A stub stands for one piece of a source line, and does nothing. The kernel's real code calls a
//! probe wherever it comes to another line, and the probe jumps through the stubs of the old line and
//! the new one. A stub's frame is not on top of the stack but in the [`Record`] of the work-item,
//! which [`RECORD_REGISTER`] points to. `docs/internals/debugging.md` has the whole method.

use std::arch::naked_asm;
use std::ffi::c_void;
use std::mem::offset_of;

/// Three jumps. At the first a line starts, and seems to call [`run_line`]. That returns to the
/// second, which goes to the next stub. A function that the line calls returns to the third.
pub const CODE: [u8; 6] = [0xff, 0xe1, 0xff, 0xe2, 0xff, 0xe1]; // jmp rcx; jmp rdx; jmp rcx

/// The offsets in a stub of its second and third jump.
const ONWARD: usize = 2;
const AFTER_CALL: usize = 4;

/// DWARF's numbers for `rbx`, `rbp` and the return address.
pub const RECORD_REGISTER: u16 = 3;
pub const FRAME_REGISTER: u16 = 6;
pub const RETURN_ADDRESS: u16 = 16;

/// Where [`call_kernel`] has saved registers, counted from the top of its frame.
pub const SAVED_REGISTERS: [(u16, i32); 2] = [(FRAME_REGISTER, -16), (RECORD_REGISTER, -24)];

/// What an unwinder finds as the caller of the kernel's real code: the stub of the latest probe.
#[repr(C)]
struct Link {
    record: *mut Record,
    return_address: usize,
}

/// The start of a work-item's memory. The frames of its functions follow, callees before their
/// callers, and each ends with a return address.
#[repr(C)]
pub struct Record {
    link: *mut Link,
    /// The top of the frame of [`call_kernel`].
    pub outer_frame: usize,
    stubs: usize,
    /// The second jump of the stub where the work-item is, and the return address of [`run_line`].
    /// lldb would ignore that function's unwind table if this were one of the first two words.
    position: usize,
    /// The global, local and group ids.
    pub ids: [u64; 9],
}

/// A call of a kernel's entry function, with the records of one work-group on the stack.
#[repr(C)]
pub struct Call {
    entry: *const u8,
    stubs: usize,
    record_bytes: usize,
    stack_bytes: usize,
    link: *mut Link,
    outer_frame: usize,
}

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

/// Calls the entry function with the first five arguments.
///
/// # Safety
/// The entry function is safe to call so, and the stack has room for the records.
#[unsafe(naked)]
pub unsafe extern "C" fn call_kernel(
    launch: *const c_void,
    local: *mut u8,
    private: *mut u8,
    first: u64,
    end: u64,
    call: *mut Call,
) {
    naked_asm!(
        ".cfi_startproc",
        // After the usual prologue, lldb would ignore the unwind table.
        "push rbp",
        ".cfi_def_cfa_offset 16; .cfi_offset rbp, -16",
        "lea rbp, [rsp]",
        ".cfi_def_cfa_register rbp",
        // The second keeps the stack aligned.
        "push rbx; push rbx",
        "lea rax, [rbp + 16]",
        "mov [r9 + {outer_frame}], rax",
        "sub rsp, [r9 + {stack_bytes}]",
        "push 0; push 0",
        "mov [r9 + {link}], rsp",
        // For the time of the call, the link is this function's frame.
        ".cfi_def_cfa rsp, 16; .cfi_offset rbx, -16; .cfi_same_value rbp",
        "call [r9 + {entry}]",
        "nop",
        ".cfi_def_cfa rbp, 16; .cfi_same_value rbx; .cfi_offset rbp, -16",
        "leave",
        ".cfi_def_cfa rsp, 8; .cfi_same_value rbp",
        "ret",
        ".cfi_endproc",
        outer_frame = const offset_of!(Call, outer_frame),
        stack_bytes = const offset_of!(Call, stack_bytes),
        link = const offset_of!(Call, link),
        entry = const offset_of!(Call, entry),
    )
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

/// Runs the jump at `from` and then that at `to`, with `result` where a function would return it.
#[unsafe(naked)]
unsafe extern "C" fn jump_through(record: *mut Record, from: usize, to: usize, result: u64) {
    naked_asm!(
        ".cfi_startproc",
        "push rbx",
        ".cfi_def_cfa_offset 16; .cfi_offset rbx, -16",
        "mov rbx, rdi",
        "mov rax, rcx; movq xmm0, rcx",
        "lea rcx, [rip + {run_line}]",
        "lea r8, [rsp - 8]",
        "call rsi",
        "pop rbx",
        ".cfi_def_cfa_offset 8; .cfi_same_value rbx",
        "ret",
        ".cfi_endproc",
        run_line = sym run_line,
    )
}

/// Returns to the kernel's real code. To a debugger it is a function that the stub has called, so a
/// step over it ends when the same work-item reaches its next probe, whatever others do meanwhile.
#[unsafe(naked)]
unsafe extern "C" fn run_line() {
    naked_asm!(
        ".cfi_startproc",
        ".cfi_def_cfa rbx, {frame_end}",
        // The stack is elsewhere if a user has had the debugger call a stub, which has no result.
        "cmp rsp, r8",
        "jne 2f",
        "ret",
        "2: ud2",
        ".cfi_endproc",
        frame_end = const offset_of!(Record, position) + 8,
    )
}
