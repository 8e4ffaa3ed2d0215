//! The functions that a back end calls for an operation that the CPU lacks.

use half::f16;

macro_rules! libcalls {
    ($($name:ident($($arg:ident: $ty:ty),*) -> $result:ty = $body:expr;)*) => {
        pub fn lookup(name: &str) -> Option<*const u8> {
            $(if name == stringify!($name) {
                extern "C" fn function($($arg: $ty),*) -> $result {
                    $body
                }
                return Some(function as *const u8);
            })*
            match name {
                "memcpy" => Some(libc::memcpy as *const u8),
                "memmove" => Some(libc::memmove as *const u8),
                "memset" => Some(libc::memset as *const u8),
                "memcmp" | "bcmp" => Some(libc::memcmp as *const u8),
                _ => None,
            }
        }
    };
}

libcalls! {
    fma(a: f64, b: f64, c: f64) -> f64 = libm::fma(a, b, c);
    fmaf(a: f32, b: f32, c: f32) -> f32 = libm::fmaf(a, b, c);
    floor(x: f64) -> f64 = libm::floor(x);
    floorf(x: f32) -> f32 = libm::floorf(x);
    ceil(x: f64) -> f64 = libm::ceil(x);
    ceilf(x: f32) -> f32 = libm::ceilf(x);
    trunc(x: f64) -> f64 = libm::trunc(x);
    truncf(x: f32) -> f32 = libm::truncf(x);
    rint(x: f64) -> f64 = libm::roundeven(x);
    rintf(x: f32) -> f32 = libm::roundevenf(x);
    nearbyint(x: f64) -> f64 = libm::roundeven(x);
    nearbyintf(x: f32) -> f32 = libm::roundevenf(x);
    roundeven(x: f64) -> f64 = libm::roundeven(x);
    roundevenf(x: f32) -> f32 = libm::roundevenf(x);
    sqrt(x: f64) -> f64 = libm::sqrt(x);
    sqrtf(x: f32) -> f32 = libm::sqrtf(x);
    fmod(x: f64, y: f64) -> f64 = libm::fmod(x, y);
    fmodf(x: f32, y: f32) -> f32 = libm::fmodf(x, y);
    __extendhfsf2(x: Half) -> f32 = x.get().to_f32();
    __extendhfdf2(x: Half) -> f64 = x.get().to_f64();
    __truncsfhf2(x: f32) -> Half = Half::new(f16::from_f32(x));
    __truncdfhf2(x: f64) -> Half = Half::new(f16::from_f32(round_to_odd(x)));
}

/// A half as C passes it: in the low bits of a floating-point register.
#[repr(transparent)]
struct Half(f32);

impl Half {
    fn new(value: f16) -> Self {
        Self(f32::from_bits(value.to_bits().into()))
    }

    fn get(self) -> f16 {
        f16::from_bits(self.0.to_bits() as u16)
    }
}

/// Narrows so that a second rounding, to a half, gives what one rounding would.
fn round_to_odd(x: f64) -> f32 {
    let nearest = x as f32;
    if f64::from(nearest) == x || x.is_nan() {
        return nearest;
    }
    let toward_zero = nearest.to_bits() - u32::from(f64::from(nearest).abs() > x.abs());
    f32::from_bits(toward_zero | 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_double_just_past_a_tie_rounds_to_the_far_half() {
        let tie = 1.0 + f64::from(f16::EPSILON) / 2.0;
        let narrow = |x| f16::from_f32(round_to_odd(x));
        assert_eq!(narrow(tie), f16::ONE);
        assert_eq!(narrow(tie + f64::EPSILON), f16::ONE + f16::EPSILON);
        assert_eq!(narrow(1e300), f16::INFINITY);
        assert_eq!(narrow(-1e-300).to_bits(), f16::NEG_ZERO.to_bits());
    }
}
