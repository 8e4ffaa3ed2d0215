//! A thread's floating-point mode.

use std::marker::PhantomData;

use crate::arch::host::FloatState;

/// While this lives, the thread rounds to nearest, keeps denormals and traps on nothing.
/// Afterwards its mode and exception flags are as they were.
pub struct NeutralFloatMode {
    saved: FloatState,
    this_thread: PhantomData<*const ()>,
}

impl NeutralFloatMode {
    #[inline]
    pub fn enter() -> Self {
        Self::with(FloatState::NEUTRAL)
    }

    #[inline]
    fn with(mode: u32) -> Self {
        let saved = FloatState::read();
        saved.change_to(saved.with_mode(mode));
        Self { saved, this_thread: PhantomData }
    }
}

impl Drop for NeutralFloatMode {
    #[inline]
    fn drop(&mut self) {
        FloatState::read().change_to(self.saved);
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
        Self { _restore: NeutralFloatMode::with(FloatState::FLUSHING) }
    }
}
