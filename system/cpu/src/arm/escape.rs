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
        "stp x29, x30, [sp, #-160]!",
        ".cfi_def_cfa_offset 160; .cfi_offset x29, -160; .cfi_offset x30, -152",
        "mov x29, sp",
        "stp x19, x20, [sp, #16]; stp x21, x22, [sp, #32]; stp x23, x24, [sp, #48]",
        "stp x25, x26, [sp, #64]; stp x27, x28, [sp, #80]",
        "stp d8, d9, [sp, #96]; stp d10, d11, [sp, #112]",
        "stp d12, d13, [sp, #128]; stp d14, d15, [sp, #144]",
        "str x29, [x2]",
        "blr x1",
        "mov x0, sp",
        "b {leave}",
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
        "mov sp, x0",
        "ldp x19, x20, [sp, #16]; ldp x21, x22, [sp, #32]; ldp x23, x24, [sp, #48]",
        "ldp x25, x26, [sp, #64]; ldp x27, x28, [sp, #80]",
        "ldp d8, d9, [sp, #96]; ldp d10, d11, [sp, #112]",
        "ldp d12, d13, [sp, #128]; ldp d14, d15, [sp, #144]",
        "ldp x29, x30, [sp], #160",
        "ret"
    )
}
