//! A thread's floating-point mode, which is in the MXCSR register.

use std::arch::asm;
use std::marker::PhantomData;

const NEUTRAL: u32 = 0x1f80;
const FLAGS: u32 = 0x3f;
const FLUSH_TO_ZERO: u32 = 0x8000;
const DENORMALS_ARE_ZERO: u32 = 0x40;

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

/// As [`NeutralFloatMode`], but subnormal operands and results count as zero. It is for a call of
/// compiled code, since Rust's own arithmetic assumes the neutral mode.
pub struct FlushingFloatMode {
    _restore: NeutralFloatMode,
}

impl FlushingFloatMode {
    #[inline]
    pub fn enter() -> Self {
        let restore = NeutralFloatMode::enter();
        write(NEUTRAL | FLUSH_TO_ZERO | DENORMALS_ARE_ZERO);
        Self { _restore: restore }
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
    // SAFETY: the value has no reserved bit set.
    unsafe { asm!("ldmxcsr [{}]", in(reg) &raw const value, options(nostack)) };
}
