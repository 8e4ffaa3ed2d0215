//! A thread's floating-point mode, which is in the MXCSR register.

use std::arch::asm;
use std::marker::PhantomData;

const NEUTRAL: u32 = 0x1f80;
const FLAGS: u32 = 0x3f;

/// While this lives, the thread rounds to nearest, keeps denormals and traps on nothing.
/// Afterwards its mode and exception flags are as they were.
pub struct NeutralFloatMode {
    saved: u32,
    this_thread: PhantomData<*const ()>,
}

impl NeutralFloatMode {
    #[inline]
    pub fn enter() -> Self {
        let saved = read();
        if saved & !FLAGS != NEUTRAL {
            write(NEUTRAL);
        }
        Self { saved, this_thread: PhantomData }
    }
}

impl Drop for NeutralFloatMode {
    #[inline]
    fn drop(&mut self) {
        if read() != self.saved {
            write(self.saved);
        }
    }
}

#[inline]
fn read() -> u32 {
    let mut value = 0;
    // SAFETY: writes the four bytes of `value`.
    unsafe { asm!("stmxcsr [{}]", in(reg) &raw mut value, options(nostack)) };
    value
}

#[inline]
fn write(value: u32) {
    // SAFETY: the value is the default or one that the register held.
    unsafe { asm!("ldmxcsr [{}]", in(reg) &raw const value, options(nostack)) };
}
