//! The assembly code of [`crate::escape`].

use std::arch::naked_asm;

#[unsafe(naked)]
pub unsafe extern "C" fn save_and_call(
    body: &mut &mut dyn FnMut(),
    call: extern "C" fn(&mut &mut dyn FnMut()),
    stack: *mut usize,
) {
    naked_asm!(
        ".cfi_startproc",
        "push rbp; push rbx; push r12; push r13; push r14; push r15",
        // This also aligns the stack for the call.
        "push rax",
        ".cfi_def_cfa_offset 64",
        "mov [rdx], rsp",
        "call rsi",
        "mov rdi, rsp",
        "jmp {leave}",
        ".cfi_endproc",
        leave = sym leave,
    )
}

/// Returns from the call of [`enter`](crate::escape::enter) that stored `stack`.
///
/// # Safety
/// That call is running on this thread, and no frame since then has anything to drop.
#[unsafe(naked)]
pub unsafe extern "C" fn leave(stack: usize) -> ! {
    naked_asm!(
        "mov rsp, rdi",
        "pop rax",
        "pop r15; pop r14; pop r13; pop r12; pop rbx; pop rbp",
        "ret"
    )
}
