//! The assembly code of [`crate::stubs`].

use std::arch::naked_asm;
use std::ffi::c_void;
use std::mem::offset_of;

use crate::record::{Call, Record};

/// A stub: `jmp rcx; jmp rdx; jmp rcx`.
pub const CODE: [u8; 6] = [0xff, 0xe1, 0xff, 0xe2, 0xff, 0xe1];

/// DWARF's numbers for `rbx`, `rbp` and the return address.
pub const RECORD_REGISTER: u16 = 3;
pub const FRAME_REGISTER: u16 = 6;
pub const RETURN_ADDRESS: u16 = 16;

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

/// Runs the jump at `from` and then that at `to`, with `result` where a function would return it.
#[unsafe(naked)]
pub unsafe extern "C" fn jump_through(record: *mut Record, from: usize, to: usize, result: u64) {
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
