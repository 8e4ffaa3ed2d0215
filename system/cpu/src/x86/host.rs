//! What the library itself needs of an x86-64 CPU.

use std::arch::asm;
use std::arch::x86_64::{__m128i, _mm_loadu_si128, _mm_sfence, _mm_stream_si128};

use crate::facts::{Identity, field, leading_number, read_start};

const LINE_BYTES: usize = 64;

pub fn identity() -> Identity {
    // The first processor's block is enough, and the kernel is slow to write them all.
    let text = read_start("/proc/cpuinfo");
    let number = |name| field(&text, name).and_then(leading_number);
    Identity {
        name: field(&text, "model name").map(str::to_owned),
        megahertz: number("cpu MHz"),
        cache_bytes: number("cache size").map(|kibibytes| u64::from(kibibytes) << 10),
    }
}

/// Makes code that was written as data ready to run. x86 keeps its instruction cache coherent.
pub fn make_code_visible(_code: &[u8]) {}

/// Calls `body`, which may use wider vectors than the library's other code if it is inlined.
#[inline(always)]
pub fn with_wide_vectors<T>(body: impl FnOnce() -> T) -> T {
    #[target_feature(enable = "avx2")]
    fn wide<T>(body: impl FnOnce() -> T) -> T {
        body()
    }
    // SAFETY: the CPU has the feature.
    if is_x86_feature_detected!("avx2") { unsafe { wide(body) } } else { body() }
}

/// As [`std::ptr::copy_nonoverlapping`], but faster where the bytes are too many to stay cached. It
/// goes around the caches, and so need not read what it overwrites.
///
/// # Safety
/// Both ranges are valid, and they do not overlap.
pub unsafe fn copy_streaming(from: *const u8, to: *mut u8, length: usize) {
    let start = to.align_offset(LINE_BYTES).min(length);
    let end = length - (length - start) % LINE_BYTES;
    // SAFETY: all offsets are below `length`, and those of the streaming stores are aligned.
    unsafe {
        to.copy_from_nonoverlapping(from, start);
        for at in (start..end).step_by(size_of::<__m128i>()) {
            _mm_stream_si128(to.add(at).cast(), _mm_loadu_si128(from.add(at).cast()));
        }
        // Nothing else orders those stores before the thread's later ones.
        _mm_sfence();
        to.add(end).copy_from_nonoverlapping(from.add(end), length - end);
    }
}

/// The MXCSR register: a thread's floating-point mode and its exception flags.
#[derive(Clone, Copy)]
pub struct FloatState(u32);

impl FloatState {
    pub const NEUTRAL: u32 = 0x1f80;
    /// With "flush to zero" and "denormals are zero".
    pub const FLUSHING: u32 = Self::NEUTRAL | 0x8000 | 0x40;
    const FLAGS: u32 = 0x3f;

    #[inline]
    pub fn read() -> Self {
        let mut value = 0;
        // SAFETY: writes the four bytes of `value`.
        unsafe { asm!("stmxcsr [{}]", in(reg) &raw mut value, options(nostack)) };
        Self(value)
    }

    #[inline]
    pub fn with_mode(self, mode: u32) -> Self {
        Self(self.0 & Self::FLAGS | mode)
    }

    /// Takes the thread from this state to another.
    #[inline]
    pub fn change_to(self, new: Self) {
        if new.0 != self.0 {
            // SAFETY: the value has no reserved bit set.
            unsafe { asm!("ldmxcsr [{}]", in(reg) &raw const new.0, options(nostack)) };
        }
    }
}
