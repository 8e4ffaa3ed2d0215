//! Every `convert_` function, on values around the limits of each type.

use super::format::{FORMATS, Format, Rounding};
use super::{assert_none, evaluate_words};

const INTEGERS: [(&str, i128, i128); 8] = [
    ("char", i8::MIN as i128, i8::MAX as i128),
    ("uchar", 0, u8::MAX as i128),
    ("short", i16::MIN as i128, i16::MAX as i128),
    ("ushort", 0, u16::MAX as i128),
    ("int", i32::MIN as i128, i32::MAX as i128),
    ("uint", 0, u32::MAX as i128),
    ("long", i64::MIN as i128, i64::MAX as i128),
    ("ulong", 0, u64::MAX as i128),
];

const MODES: [(&str, Option<Rounding>); 5] = [
    ("", None),
    ("_rte", Some(Rounding::Nearest)),
    ("_rtz", Some(Rounding::Zero)),
    ("_rtp", Some(Rounding::Up)),
    ("_rtn", Some(Rounding::Down)),
];

#[derive(Clone, Copy, Debug)]
enum Number {
    Integer(i128),
    Float(f64),
}

impl Number {
    fn word(self) -> u64 {
        match self {
            Self::Integer(n) => n as u64,
            Self::Float(x) => x.to_bits(),
        }
    }

    /// The expected word, unless the specification leaves it open.
    fn to_integer(self, low: i128, high: i128, saturate: bool, mode: Rounding) -> Option<u64> {
        let whole = match self {
            Self::Integer(n) if !saturate => (n - low).rem_euclid(high - low + 1) + low,
            Self::Integer(n) => n,
            Self::Float(x) if x.is_nan() && !saturate => return None,
            Self::Float(x) => mode.whole(x) as i128,
        };
        (saturate || (low..=high).contains(&whole)).then_some(whole.clamp(low, high) as u64)
    }

    fn to_float(self, format: Format, mode: Rounding) -> f64 {
        match self {
            Self::Float(x) => format.round_towards(x, mode),
            Self::Integer(n) => {
                let width = 128 - n.abs().leading_zeros() as i32;
                let unit = 1 << (width - format.precision).max(0);
                // The last kept bit and the dropped ones decide, and they fit an `f64`.
                let tail = n % (2 * unit);
                let rounded = n - tail + mode.whole(tail as f64 / unit as f64) as i128 * unit;
                format.round_towards(rounded as f64, mode)
            }
        }
    }
}

/// Numbers near powers of two, and near the ties that each float type has above them.
fn integers() -> impl Iterator<Item = i128> {
    let ties = |power: i128| [0, power >> 11, power >> 24, power >> 53].map(|tie| (power, tie));
    let centres = (0..=64).flat_map(move |n| ties(1 << n));
    let centres = centres.flat_map(|(power, tie)| [power - tie / 2, power + tie, power + 3 * tie]);
    centres.flat_map(|n| [n - 1, n, n + 1]).flat_map(|n| [n, -n])
}

fn floats(format: Format) -> Vec<Number> {
    let mut rng = fastrand::Rng::with_seed(2);
    let mut values: Vec<f64> = FORMATS.iter().flat_map(|format| format.edges()).collect();
    values.extend(integers().map(|n| n as f64 / 2.0));
    for narrow in FORMATS.iter().cycle().take(600) {
        let x = narrow.random(&mut rng);
        let tie = x + narrow.ulp(x) / 2.0;
        values.extend([x, tie, tie - format.ulp(tie), tie + format.ulp(tie)]);
    }
    values.into_iter().map(|x| Number::Float(format.round(x))).collect()
}

fn faults(source: &str, value: &str, numbers: &[Number]) -> Vec<String> {
    let mut cases: Vec<(String, Vec<Option<u64>>)> = Vec::new();
    for (suffix, mode) in MODES {
        for (target, low, high) in INTEGERS {
            for (saturation, saturate) in [("", false), ("_sat", true)] {
                let mode = mode.unwrap_or(Rounding::Zero);
                let expected = numbers.iter().map(|n| n.to_integer(low, high, saturate, mode));
                cases
                    .push((format!("convert_{target}{saturation}{suffix}(x)"), expected.collect()));
            }
        }
        for format in FORMATS {
            let expected =
                numbers.iter().map(|n| n.to_float(format, mode.unwrap_or(Rounding::Nearest)));
            let expected = expected.map(|x| Some(if x.is_nan() { 1 } else { x.to_bits() }));
            let call = format!("convert_{}{suffix}(x)", format.name);
            cases.push((format!("w = {call}, isnan(w) ? 1 : as_ulong(w)"), expected.collect()));
        }
    }
    let expressions: Vec<_> = cases.iter().map(|case| case.0.as_str()).collect();
    let words: Vec<_> = numbers.iter().map(|number| number.word()).collect();
    let prologue = format!("{source} x = {value}; double w;");
    let columns = evaluate_words("", &prologue, &expressions, &words, 1);
    let check = |((expression, expected), got): (&(String, Vec<Option<u64>>), Vec<u64>)| {
        let wrong = (0..got.len()).find(|&n| expected[n].is_some_and(|word| word != got[n]))?;
        let (number, got, expected) = (numbers[wrong], got[wrong], expected[wrong]?);
        Some(format!("{expression} of {source} {number:?} is {got:#x}, not {expected:#x}"))
    };
    cases.iter().zip(columns).filter_map(check).collect()
}

#[test]
fn integers_convert_in_every_mode() {
    assert_none(INTEGERS.iter().flat_map(|&(name, low, high)| {
        let numbers = integers().filter(|n| (low..=high).contains(n)).map(Number::Integer);
        faults(name, "in[0]", &numbers.collect::<Vec<_>>())
    }));
}

#[test]
fn floats_convert_in_every_mode() {
    assert_none(FORMATS.iter().flat_map(|&format| faults(format.name, "IN(0)", &floats(format))));
}
