use std::ffi::CString;

use super::{Argument, Kind, format};

const LIMIT: usize = 4096;

fn text(pattern: &str, kind: Kind, lane_bytes: usize, bytes: &[u8]) -> Option<String> {
    let arguments = std::iter::once(Argument { kind, lane_bytes, bytes });
    let text = format(pattern.as_bytes(), arguments, |_| Some(b"string"), LIMIT).ok()?;
    Some(String::from_utf8(text).unwrap())
}

#[test]
fn scalars_print_as_in_the_c_library() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..30_000 {
        let mut pattern: String = "-+ #0".chars().filter(|_| random.u8(..4) == 0).collect();
        pattern.insert(0, '%');
        pattern.extend(random.bool().then(|| random.u8(1..30).to_string()));
        pattern.extend(random.bool().then(|| format!(".{}", random.u8(..20))));
        let is_float = random.bool();
        if !is_float {
            pattern += random.choice(["hh", "h", "", "l", "z", "t"]).unwrap();
        }
        pattern.extend(
            random.choice(Vec::from_iter(if is_float { "fFeEgGaA" } else { "diuoxX" }.chars())),
        );
        let bits = random.u64(..).checked_shr(random.u32(..70)).unwrap_or(0);
        let value = match random.u8(..8) {
            0 => f64::from_bits(bits),
            1 => random.choice([0.0, -0.0, f64::INFINITY, f64::NEG_INFINITY, f64::NAN]).unwrap(),
            2..5 => f64::from(random.i16(..)) / 64.0,
            _ => f64::from_bits(random.u64(..) >> 2 | 1 << 61) * 1e100,
        };
        if value.is_nan() && value.is_sign_negative() {
            continue;
        }
        let (c_pattern, mut buffer) = (CString::new(&*pattern).unwrap(), [0u8; 512]);
        let (start, size) = (buffer.as_mut_ptr().cast(), buffer.len());
        // SAFETY: the pattern has one conversion, which takes the argument's class of register.
        let length = unsafe {
            match is_float {
                true => libc::snprintf(start, size, c_pattern.as_ptr(), value),
                false => libc::snprintf(start, size, c_pattern.as_ptr(), bits),
            }
        };
        let ours = match is_float {
            true => text(&pattern, Kind::Float, 8, &value.to_le_bytes()),
            false => text(&pattern, Kind::Integer, 8, &bits.to_le_bytes()),
        };
        assert_eq!(ours.as_deref(), str::from_utf8(&buffer[..length as usize]).ok(), "{pattern}");
    }
}

#[test]
fn vectors_print_with_commas() {
    assert_eq!(text("%+3v3hhd!", Kind::Integer, 1, &[1, 255, 128]).unwrap(), " +1, -1,-128!");
    assert_eq!(text("%.1v2hf", Kind::Float, 2, &[0, 0x3C, 0, 0xC1]).unwrap(), "1.0,-2.5");
}

#[test]
fn a_format_that_does_not_fit_prints_nothing() {
    for pattern in
        ["%", "%s", "%f", "%d %d", "%v2hld", "%v5d", "%n", "%5000d", "%.99999999999999999999d"]
    {
        assert_eq!(text(pattern, Kind::Integer, 4, &[0; 4]), None, "{pattern}");
    }
}

#[test]
fn any_format_keeps_within_the_limit() {
    let mut random = fastrand::Rng::with_seed(2);
    let mut printed = 0;
    for _ in 0..50_000 {
        let alphabet = b"%%%%-+ #012469.*vhlzdioxfegacsp\xFF";
        let pattern: Vec<u8> =
            (0..random.usize(..10)).map(|_| *random.choice(alphabet).unwrap()).collect();
        let bytes: Vec<u8> = (0..random.usize(..40)).map(|_| random.u8(..)).collect();
        let kind = random.choice([Kind::Integer, Kind::Float, Kind::Pointer]).unwrap();
        let argument = Argument { kind, lane_bytes: random.usize(..10), bytes: &bytes };
        if let Ok(text) = format(&pattern, std::iter::repeat(argument), |_| None, LIMIT) {
            assert!(text.len() <= LIMIT);
            printed += 1;
        }
    }
    assert!(printed > 10_000);
}
