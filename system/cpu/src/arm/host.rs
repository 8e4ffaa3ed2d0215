//! What the library itself needs of a 64-bit Arm CPU.

use std::arch::asm;

use crate::facts::{Identity, field, leading_number, read_start};

/// The makers of Linux's commoner hosts, by their codes in the register `MIDR_EL1`.
const MAKERS: [(&str, &str); 7] = [
    ("0x41", "Arm"),
    ("0x46", "Fujitsu"),
    ("0x48", "HiSilicon"),
    ("0x4e", "NVIDIA"),
    ("0x51", "Qualcomm"),
    ("0x61", "Apple"),
    ("0xc0", "Ampere"),
];

/// `/proc/cpuinfo` has neither a name nor sizes here, only the codes of the maker and the core.
pub fn identity() -> Identity {
    let text = read_start("/proc/cpuinfo");
    let maker = MAKERS.iter().find(|it| field(&text, "CPU implementer") == Some(it.0));
    let core = maker.zip(field(&text, "CPU part"));
    let number =
        |file| leading_number(&read_start(&format!("/sys/devices/system/cpu/cpu0/{file}")));
    let cache = (0..4).rev().find_map(|index| number(format!("cache/index{index}/size")));
    Identity {
        name: Some(match core {
            Some(((_, maker), part)) => format!("AArch64, {maker} {part}"),
            None => "AArch64".to_owned(),
        }),
        megahertz: number("cpufreq/cpuinfo_max_freq".to_owned()).map(|kilohertz| kilohertz / 1000),
        cache_bytes: cache.map(|kibibytes| u64::from(kibibytes) << 10),
    }
}

/// Makes code that was written as data ready to run, on every core. It writes the code's lines out
/// of the data caches and drops them from the instruction caches.
pub fn make_code_visible(code: &[u8]) {
    unsafe extern "C" {
        /// From the C compiler's run-time library. It reads the sizes of lines from the CPU.
        fn __clear_cache(start: *const u8, end: *const u8);
    }
    let range = code.as_ptr_range();
    // SAFETY: the bytes are mapped, and their values stay as they are.
    unsafe { __clear_cache(range.start, range.end) }
}

/// Calls `body`. All of the library's code has NEON.
#[inline(always)]
pub fn with_wide_vectors<T>(body: impl FnOnce() -> T) -> T {
    body()
}

/// As [`std::ptr::copy_nonoverlapping`]. Arm's cores notice by themselves that whole lines are being
/// overwritten, and then do not read them.
///
/// # Safety
/// Both ranges are valid, and they do not overlap.
pub unsafe fn copy_streaming(from: *const u8, to: *mut u8, length: usize) {
    // SAFETY: the caller's promise.
    unsafe { to.copy_from_nonoverlapping(from, length) }
}

/// The registers FPCR and FPSR: a thread's floating-point mode and its exception flags.
#[derive(Clone, Copy)]
pub struct FloatState {
    mode: u64,
    flags: u64,
}

impl FloatState {
    pub const NEUTRAL: u32 = 0;
    /// With "flush to zero", which takes operands too. Halves have a bit of their own, and x86 never
    /// flushes them.
    pub const FLUSHING: u32 = 1 << 24;

    #[inline]
    pub fn read() -> Self {
        let (mode, flags);
        // SAFETY: it only reads the two registers.
        unsafe {
            asm!("mrs {}, fpcr", "mrs {}, fpsr", out(reg) mode, out(reg) flags, options(nostack))
        };
        Self { mode, flags }
    }

    #[inline]
    pub fn with_mode(self, mode: u32) -> Self {
        Self { mode: mode.into(), ..self }
    }

    /// Takes the thread from this state to another.
    #[inline]
    pub fn change_to(self, new: Self) {
        // SAFETY: neither value has a reserved bit set.
        unsafe {
            if new.mode != self.mode {
                asm!("msr fpcr, {}", in(reg) new.mode, options(nostack));
            }
            if new.flags != self.flags {
                asm!("msr fpsr, {}", in(reg) new.flags, options(nostack));
            }
        }
    }
}
