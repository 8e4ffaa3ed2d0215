//! Leaves a running kernel from within a host function, with no signal and no unwinding.
//!
//! A kernel's frames own nothing, so it is enough to put back the stack pointer and the registers
//! that a callee must preserve.

pub use crate::arch::escape::leave;
use crate::arch::escape::save_and_call;

/// Calls `body`, and stores in `stack` what [`leave`] needs to return from this call early.
///
/// # Safety
/// `stack` is valid for a write.
pub unsafe fn enter(stack: *mut usize, mut body: &mut dyn FnMut()) {
    extern "C" fn call(body: &mut &mut dyn FnMut()) {
        body();
    }
    // SAFETY: the caller's promise.
    unsafe { save_and_call(&mut body, call, stack) }
}
