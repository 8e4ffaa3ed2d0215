//! The assembly code of [`crate::stubs`].

use std::arch::naked_asm;
use std::ffi::c_void;
use std::mem::offset_of;

use crate::record::{Call, Record};

/// A stub: `br x16; br x17; br x16`.
pub const CODE: [u8; 12] = [0, 2, 0x1f, 0xd6, 0x20, 2, 0x1f, 0xd6, 0, 2, 0x1f, 0xd6];

/// DWARF's numbers for `x19`, `x29` and the return address.
pub const RECORD_REGISTER: u16 = 19;
pub const FRAME_REGISTER: u16 = 29;
pub const RETURN_ADDRESS: u16 = 30;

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
        "stp x29, x30, [sp, #-16]!",
        ".cfi_def_cfa_offset 16; .cfi_offset x29, -16; .cfi_offset x30, -8",
        "mov x29, sp",
        ".cfi_def_cfa_register x29",
        "stp x19, x19, [sp, #-16]!",
        "add x9, x29, #16",
        "str x9, [x5, #{outer_frame}]",
        "ldr x9, [x5, #{stack_bytes}]",
        "sub sp, sp, x9",
        "stp xzr, xzr, [sp, #-16]!",
        "mov x9, sp",
        "str x9, [x5, #{link}]",
        "ldr x9, [x5, #{entry}]",
        // For the time of the call, the link is this function's frame.
        ".cfi_def_cfa sp, 16; .cfi_offset x19, -16; .cfi_same_value x29",
        "blr x9",
        "nop",
        ".cfi_def_cfa x29, 16; .cfi_same_value x19; .cfi_offset x29, -16",
        "mov sp, x29",
        "ldp x29, x30, [sp], #16",
        ".cfi_def_cfa sp, 0; .cfi_same_value x29; .cfi_same_value x30",
        "ret",
        ".cfi_endproc",
        outer_frame = const offset_of!(Call, outer_frame),
        stack_bytes = const offset_of!(Call, stack_bytes),
        link = const offset_of!(Call, link),
        entry = const offset_of!(Call, entry),
    )
}

/// Runs the jump at `from` and then that at `to`, with `result` where a function would return it.
#[unsafe(naked)]
pub unsafe extern "C" fn jump_through(record: *mut Record, from: usize, to: usize, result: u64) {
    naked_asm!(
        ".cfi_startproc",
        "stp x19, x30, [sp, #-16]!",
        ".cfi_def_cfa_offset 16; .cfi_offset x19, -16; .cfi_offset x30, -8",
        "mov x19, x0",
        "mov x0, x3; fmov d0, x3",
        "adrp x16, {run_line}; add x16, x16, :lo12:{run_line}",
        "mov x17, x2",
        "mov x9, sp",
        "blr x1",
        "ldp x19, x30, [sp], #16",
        ".cfi_def_cfa_offset 0; .cfi_same_value x19; .cfi_same_value x30",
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
        ".cfi_def_cfa x19, {frame_end}; .cfi_offset x30, -8",
        // The stack is elsewhere if a user has had the debugger call a stub, which has no result.
        "cmp sp, x9",
        "b.ne 2f",
        "ret",
        "2: udf #0",
        ".cfi_endproc",
        frame_end = const offset_of!(Record, position) + 8,
    )
}
