//! The routines that a back end calls where the CPU has no instruction.

use half::f16;

/// The names that an image gives these routines. No name in a program can start the same way.
pub mod names {
    pub const PREFIX: &str = "libcall ";
    pub const MEMMOVE: &str = "libcall memmove";
    pub const MEMSET: &str = "libcall memset";
    pub const FMA_F32: &str = "libcall fmaf";
    pub const FMA_F64: &str = "libcall fma";
    /// A half travels in the low bits of a float register, here and in the next two.
    pub const HALF_TO_F32: &str = "libcall __extendhfsf2";
    pub const F32_TO_HALF: &str = "libcall __truncsfhf2";
    pub const F64_TO_HALF: &str = "libcall __truncdfhf2";
}

pub(crate) fn address(name: &str) -> Option<usize> {
    let function = match name.strip_prefix(names::PREFIX)? {
        "memcpy" | "memmove" => libc::memmove as *const (),
        "memset" => libc::memset as *const (),
        "fmaf" => fma_f32 as *const (),
        "fma" => fma_f64 as *const (),
        "__extendhfsf2" => half_to_f32 as *const (),
        "__extendhfdf2" => half_to_f64 as *const (),
        "__truncsfhf2" => f32_to_half as *const (),
        "__truncdfhf2" => f64_to_half as *const (),
        _ => return None,
    };
    Some(function as usize)
}

extern "C" fn fma_f32(a: f32, b: f32, c: f32) -> f32 {
    libm::fmaf(a, b, c)
}

extern "C" fn fma_f64(a: f64, b: f64, c: f64) -> f64 {
    libm::fma(a, b, c)
}

extern "C" fn half_to_f32(register: f32) -> f32 {
    f16::from_bits(register.to_bits() as u16).to_f32()
}

extern "C" fn half_to_f64(register: f32) -> f64 {
    half_to_f32(register).into()
}

extern "C" fn f32_to_half(value: f32) -> f32 {
    f32::from_bits(f16::from_f32(value).to_bits().into())
}

/// Goes by way of a float that is rounded to odd, so that the second rounding acts as the only one.
extern "C" fn f64_to_half(value: f64) -> f32 {
    let nearest = value as f32;
    let is_inexact = f64::from(nearest) != value && !value.is_nan();
    let toward_zero = nearest.to_bits() - u32::from(f64::from(nearest).abs() > value.abs());
    f32_to_half(f32::from_bits(toward_zero | u32::from(is_inexact)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_double_is_rounded_to_half_once() {
        let tie = 1.0 + 2f64.powi(-11);
        assert_eq!(f64_to_half(tie).to_bits(), 0x3c00);
        assert_eq!(f64_to_half(tie + 2f64.powi(-50)).to_bits(), 0x3c01);
        assert_eq!(f64_to_half(-1e300).to_bits(), 0xfc00);
        assert_eq!(f64_to_half(1e-300).to_bits(), 0);
    }
}
