//! The digits of `%f`, `%e`, `%g` and `%a`, rounded to nearest even from the exact value.

use super::Specification;

/// Past this many decimal places, the digits of every double are zeros.
const EXACT_PLACES: usize = 1100;

const FRACTION_BITS: usize = f64::MANTISSA_DIGITS as usize - 1;

/// The radix prefix and the lower-case text of a number that has no sign.
pub fn magnitude(value: f64, specification: &Specification) -> (&'static str, String) {
    if !value.is_finite() {
        return ("", if value.is_nan() { "nan" } else { "inf" }.to_owned());
    }
    let &Specification { alternate, precision, conversion, .. } = specification;
    let places = precision.unwrap_or(6);
    let conversion = conversion.to_ascii_lowercase();
    let (mut digits, exponent) = match conversion {
        b'f' => (fixed(value, places), None),
        b'e' => scientific(value, places),
        b'a' => hexadecimal(value, precision),
        _ => {
            let places = places.max(1) - 1;
            match scientific(value, places) {
                (_, Some(exponent)) if (-4..=places as i64).contains(&exponent) => {
                    (fixed(value, (places as i64 - exponent) as usize), None)
                }
                large_or_small => large_or_small,
            }
        }
    };
    if !digits.contains('.') {
        digits.push('.');
    }
    if conversion == b'g' && !alternate || conversion == b'a' && precision.is_none() {
        digits.truncate(digits.trim_end_matches('0').len());
    }
    if !alternate {
        digits.truncate(digits.trim_end_matches('.').len());
    }
    match exponent {
        Some(exponent) if conversion == b'a' => ("0x", format!("{digits}p{exponent:+}")),
        Some(exponent) => ("", format!("{digits}e{exponent:+03}")),
        None => ("", digits),
    }
}

fn fixed(value: f64, places: usize) -> String {
    let exact = places.min(EXACT_PLACES);
    format!("{value:.exact$}") + &"0".repeat(places - exact)
}

fn scientific(value: f64, places: usize) -> (String, Option<i64>) {
    let exact = places.min(EXACT_PLACES);
    let text = format!("{value:.exact$e}");
    let (digits, exponent) = text.split_once('e').unwrap_or((&text, ""));
    (digits.to_owned() + &"0".repeat(places - exact), exponent.parse().ok())
}

fn hexadecimal(value: f64, precision: Option<usize>) -> (String, Option<i64>) {
    let biased = (value.to_bits() >> FRACTION_BITS) as i64;
    let exponent = if value == 0.0 { 0 } else { biased.max(1) - 1023 };
    let fraction = value.to_bits() & ((1 << FRACTION_BITS) - 1);
    let significand = fraction | u64::from(biased != 0) << FRACTION_BITS;

    let places = precision.unwrap_or(FRACTION_BITS / 4);
    let exact = places.min(FRACTION_BITS / 4);
    let unit = 1u64 << (FRACTION_BITS - 4 * exact);
    let (kept, dropped) = (significand / unit, significand % unit);
    let rounded = kept + u64::from(2 * dropped + (kept & 1) > unit);
    let mut digits = format!("{rounded:0width$x}", width = exact + 1);
    digits.insert(1, '.');
    (digits + &"0".repeat(places - exact), Some(exponent))
}
