//! What OpenCL C's operators and functions give for one lane. `None` means undefined behaviour.
//!
//! Lanes are zero-extended bits. Integers are computed exactly and then wrapped: Ferrocl defines
//! signed overflow, except in a division.

use std::cmp::Ordering::{Equal, Greater, Less};

use half::f16;

use crate::types::{Class, Type};

/// The atomic functions, and the operator or function that each applies.
pub const ATOMICS: [(&str, &str); 7] = [
    ("add", "+"),
    ("sub", "-"),
    ("and", "&"),
    ("or", "|"),
    ("xor", "^"),
    ("min", "min"),
    ("max", "max"),
];

pub fn limits(ty: Type) -> (i128, i128) {
    match ty.class {
        Class::Signed => (-(1 << (ty.bits - 1)), (1 << (ty.bits - 1)) - 1),
        _ => (0, (1 << ty.bits) - 1),
    }
}

pub fn integer(ty: Type, bits: u64) -> i128 {
    let number = i128::from(bits);
    if number > limits(ty).1 { number - (1 << ty.bits) } else { number }
}

pub fn real(ty: Type, bits: u64) -> f64 {
    match ty.bits {
        16 => f16::from_bits(bits as u16).into(),
        32 => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits),
    }
}

pub fn from_integer(ty: Type, number: i128) -> u64 {
    match (ty.class, ty.bits) {
        (Class::Float, 16) => from_real(ty, number as f64),
        (Class::Float, 32) => (number as f32).to_bits().into(),
        (Class::Float, _) => (number as f64).to_bits(),
        _ => (number & ((1 << ty.bits) - 1)) as u64,
    }
}

pub fn from_real(ty: Type, number: f64) -> u64 {
    match ty.bits {
        16 => {
            // `f16::from_f64` may round twice, by way of `f32`, so it gets a number that is exact.
            let exponent = (number.abs().to_bits() >> 52) as i32 - 1023;
            let unit = 2f64.powi(exponent.clamp(-14, 16) - 10);
            f16::from_f64((number / unit).round_ties_even() * unit).to_bits().into()
        }
        32 => (number as f32).to_bits().into(),
        _ => number.to_bits(),
    }
}

/// The integer that leaves others as they are under an operator of [`ATOMICS`].
pub fn identity(operator: &str, ty: Type) -> u64 {
    let number = match operator {
        "min" => limits(ty).1,
        "max" => limits(ty).0,
        "&" => -1,
        _ => 0,
    };
    from_integer(ty, number)
}

pub fn is_nan(ty: Type, bits: u64) -> bool {
    ty.is_float() && real(ty, bits).is_nan()
}

fn saturate(ty: Type, number: i128) -> i128 {
    number.clamp(limits(ty).0, limits(ty).1)
}

pub fn convert(from: Type, to: Type, saturates: bool, bits: u64) -> Option<u64> {
    let number = match (from.is_float(), to.is_float()) {
        (true, true) => return Some(from_real(to, real(from, bits))),
        (true, false) => real(from, bits) as i128,
        (false, _) => integer(from, bits),
    };
    if saturates {
        return Some(from_integer(to, saturate(to, number)));
    }
    let is_defined = !from.is_float() || (!is_nan(from, bits) && saturate(to, number) == number);
    is_defined.then(|| from_integer(to, number))
}

/// Applies an operator or a built-in function to operands of type `ty`.
pub fn apply(name: &str, ty: Type, result: Type, args: &[u64]) -> Option<u64> {
    let order = || match ty.is_float() {
        true => real(ty, args[0]).partial_cmp(&real(ty, args[1])),
        false => Some(integer(ty, args[0]).cmp(&integer(ty, args[1]))),
    };
    let holds = match name {
        "==" => order() == Some(Equal),
        "!=" => order() != Some(Equal),
        "<" => order() == Some(Less),
        ">" => order() == Some(Greater),
        "<=" => matches!(order(), Some(Less | Equal)),
        ">=" => matches!(order(), Some(Greater | Equal)),
        "!" => args[0] == 0,
        "select" => {
            let condition = if ty.lanes == 1 { args[2] } else { args[2] >> (ty.bits - 1) };
            return Some(args[usize::from(condition != 0)]);
        }
        _ if ty.is_float() => return Some(float(name, ty, args)),
        _ => return whole(name, ty, args).map(|number| from_integer(result, number)),
    };
    Some(from_integer(result, i128::from(holds) * if ty.lanes == 1 { 1 } else { -1 }))
}

fn whole(name: &str, ty: Type, args: &[u64]) -> Option<i128> {
    let [a, b, c] = [0, 1, 2].map(|index| args.get(index).map_or(0, |&bits| integer(ty, bits)));
    let promoted = if ty.lanes == 1 && ty.bits < 32 { Type::INT } else { ty };
    let checked = |number| {
        (promoted.class == Class::Unsigned || saturate(promoted, number) == number)
            .then_some(number)
    };
    let amount = b & i128::from(promoted.bits - 1);
    Some(match name {
        "-" if args.len() == 1 => -a,
        "+" => a + b,
        "-" => a - b,
        "*" => a.wrapping_mul(b),
        "/" => checked(a.checked_div(b)?)?,
        "%" => a - b * checked(a.checked_div(b)?)?,
        "~" => !a,
        "&" => a & b,
        "|" => a | b,
        "^" => a ^ b,
        "<<" => a << amount,
        ">>" => a >> amount,
        "min" => a.min(b),
        "max" => a.max(b),
        "clamp" => (b <= c).then(|| a.clamp(b, c))?,
        "add_sat" => saturate(ty, a + b),
        "sub_sat" => saturate(ty, a - b),
        "hadd" => (a + b) >> 1,
        "mul_hi" => a.wrapping_mul(b) >> ty.bits,
        "abs" => checked(a.abs()).filter(|&size| size == saturate(ty, size))?,
        "popcount" => args[0].count_ones().into(),
        "clz" => (args[0].leading_zeros() + u32::from(ty.bits) - 64).into(),
        "rotate" => {
            let doubled = u128::from(args[0]) << (b & i128::from(ty.bits - 1));
            (doubled | doubled >> ty.bits) as i128
        }
        _ => unreachable!("`{name}` has no meaning for integers"),
    })
}

/// Whether `mad` rounds once. The device fuses it exactly where it may use FMA instructions.
fn fuses() -> bool {
    #[cfg(target_arch = "x86_64")]
    return is_x86_feature_detected!("fma")
        && std::env::var("FERROCL_ISA").ok().is_none_or(|cap| cap != "sse4.2");
    #[cfg(not(target_arch = "x86_64"))]
    true
}

fn float(name: &str, ty: Type, args: &[u64]) -> u64 {
    if ty.bits == 16 {
        // A `double` has so many more digits that rounding twice changes nothing.
        let wide: Vec<_> = args.iter().map(|&bits| real(ty, bits).to_bits()).collect();
        return from_real(ty, f64::from_bits(float(name, Type::scalar(Class::Float, 64), &wide)));
    }
    macro_rules! compute {
        ($float:ty) => {{
            let [a, b, c] =
                [0, 1, 2].map(|index| <$float>::from_bits(*args.get(index).unwrap_or(&0) as _));
            let result = match name {
                "-" if args.len() == 1 => -a,
                "+" => a + b,
                "-" => a - b,
                "*" => a * b,
                "/" => a / b,
                "mad" if !fuses() => a * b + c,
                "fma" | "mad" => a.mul_add(b, c),
                "fabs" => a.abs(),
                "sqrt" => a.sqrt(),
                "floor" => a.floor(),
                "ceil" => a.ceil(),
                "trunc" => a.trunc(),
                "round" => a.round(),
                "rint" => a.round_ties_even(),
                _ => unreachable!("`{name}` has no meaning for floats"),
            };
            result.to_bits()
        }};
    }
    if ty.bits == 32 { compute!(f32).into() } else { compute!(f64) }
}
