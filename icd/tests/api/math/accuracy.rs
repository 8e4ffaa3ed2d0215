//! Every math and common function against a reference, on edge cases and seeded values.

use std::f64::consts::{FRAC_PI_2, PI};

use super::format::{DOUBLE, FLOAT, FORMATS, Format, HALF, Rounding};
use super::{assert_none, evaluate};

/// An expression of `x`, `y`, `z` and the integer `n`; its limits in ulps for half and for the wider
/// types; and its reference. It may store through `&w` and the integer `&k`.
pub type Case = (&'static str, [f64; 2], fn(Operands) -> f64);

#[derive(Clone, Copy, Debug)]
pub struct Operands {
    pub x: f64,
    pub y: f64,
    z: f64,
    n: i32,
}

const EXACT: [f64; 2] = [0.0, 0.0];

pub const EXPONENTIAL: &[Case] = &[
    ("exp(x)", [2.0, 3.0], |a| pxfm::f_exp(a.x)),
    ("exp2(x)", [2.0, 3.0], |a| pxfm::f_exp2(a.x)),
    ("exp10(x)", [2.0, 3.0], |a| pxfm::f_exp10(a.x)),
    ("expm1(x)", [2.0, 3.0], |a| pxfm::f_expm1(a.x)),
    ("sinh(x)", [2.0, 4.0], |a| pxfm::f_sinh(a.x)),
    ("cosh(x)", [2.0, 4.0], |a| pxfm::f_cosh(a.x)),
    ("tanh(x)", [2.0, 5.0], |a| libm::tanh(a.x)),
    ("erf(x)", [4.0, 16.0], |a| libm::erf(a.x)),
    ("erfc(x)", [4.0, 16.0], |a| libm::erfc(a.x)),
    ("log(x)", [2.0, 3.0], |a| libm::log(a.x)),
    ("log2(x)", [2.0, 3.0], |a| libm::log2(a.x)),
    ("log10(x)", [2.0, 3.0], |a| libm::log10(a.x)),
    ("log1p(x)", [2.0, 2.0], |a| pxfm::f_log1p(a.x)),
    ("asinh(x)", [2.0, 4.0], |a| libm::asinh(a.x)),
    ("acosh(x)", [2.0, 4.0], |a| pxfm::f_acosh(a.x)),
    ("atanh(x)", [2.0, 5.0], |a| libm::atanh(a.x)),
    ("tgamma(x)", [4.0, 16.0], |a| libm::tgamma(a.x)),
    ("lgamma(fabs(x))", [4.0, 16.0], |a| libm::lgamma(a.x.abs())),
    ("fmax(fabs(lgamma(x)), (T)2)", [4.0, 16.0], |a| libm::lgamma(a.x).abs().max(2.0)),
    ("lgamma_r(x, &k), k", EXACT, |a| gamma_sign(a.x)),
];

pub const POWERS: &[Case] = &[
    ("sqrt(x)", EXACT, |a| a.x.sqrt()),
    ("rsqrt(x)", [1.0, 2.0], |a| pxfm::f_rsqrt(a.x)),
    ("cbrt(x)", [2.0, 2.0], |a| libm::cbrt(a.x)),
    ("hypot(x, y)", [2.0, 4.0], |a| libm::hypot(a.x, a.y)),
    ("pow(x, y)", [4.0, 16.0], |a| a.x.powf(a.y)),
    ("pow(x, (T)3)", [4.0, 16.0], |a| libm::pow(a.x, 3.0)),
    ("powr(x, y)", [4.0, 16.0], |a| powr(a.x, a.y)),
    ("pown(x, n)", [4.0, 16.0], |a| a.x.powf(a.n.into())),
    ("rootn(x, n)", [4.0, 16.0], |a| rootn(a.x, a.n)),
];

pub const TRIGONOMETRIC: &[Case] = &[
    ("sin(x)", [2.0, 4.0], |a| libm::sin(a.x)),
    ("cos(x)", [2.0, 4.0], |a| libm::cos(a.x)),
    ("tan(x)", [2.0, 5.0], |a| libm::tan(a.x)),
    ("sincos(x, &w)", [2.0, 4.0], |a| libm::sin(a.x)),
    ("sincos(x, &w), w", [2.0, 4.0], |a| libm::cos(a.x)),
    ("sinpi(x)", [2.0, 4.0], |a| pxfm::f_sinpi(a.x)),
    ("cospi(x)", [2.0, 4.0], |a| pxfm::f_cospi(a.x) + 0.0),
    ("tanpi(x)", [2.0, 6.0], |a| pxfm::f_sinpi(a.x) / (pxfm::f_cospi(a.x) + 0.0)),
    ("asin(x)", [2.0, 4.0], |a| libm::asin(a.x)),
    ("acos(x)", [2.0, 4.0], |a| libm::acos(a.x)),
    ("atan(x)", [2.0, 5.0], |a| libm::atan(a.x)),
    ("atan2(y, x)", [2.0, 6.0], |a| libm::atan2(a.y, a.x)),
    ("asinpi(x)", [2.0, 5.0], |a| pxfm::f_asinpi(a.x)),
    ("acospi(x)", [2.0, 5.0], |a| pxfm::f_acospi(a.x)),
    ("atanpi(x)", [2.0, 5.0], |a| libm::atan(a.x) / PI),
    ("atan2pi(y, x)", [2.0, 6.0], |a| libm::atan2(a.y, a.x) / PI),
];

const PARTS: &[Case] = &[
    ("fabs(x)", EXACT, |a| a.x.abs()),
    ("copysign(x, y)", EXACT, |a| a.x.copysign(a.y)),
    ("floor(x)", EXACT, |a| a.x.floor()),
    ("ceil(x)", EXACT, |a| a.x.ceil()),
    ("trunc(x)", EXACT, |a| a.x.trunc()),
    ("rint(x)", EXACT, |a| a.x.round_ties_even()),
    ("round(x)", EXACT, |a| a.x.round()),
    ("modf(x, &w)", EXACT, |a| libm::modf(a.x).0),
    ("modf(x, &w), w", EXACT, |a| a.x.trunc()),
    ("fract(x, &w)", [1.0, 1.0], |a| fract(a.x)),
    ("fract(x, &w) >= 1", EXACT, |_| 0.0),
    ("fract(x, &w), w", EXACT, |a| a.x.floor()),
    ("frexp(x, &k)", EXACT, |a| libm::frexp(a.x).0),
    ("frexp(x, &k), k", EXACT, |a| libm::frexp(a.x).1.into()),
    ("ldexp(x, n)", EXACT, |a| libm::ldexp(a.x, a.n)),
    ("logb(x)", EXACT, |a| logb(a.x)),
    ("ilogb(x) == (isnan(x) ? FP_ILOGBNAN : convert_int_sat(logb(x)))", EXACT, |_| 1.0),
    ("nan((U)n)", EXACT, |_| f64::NAN),
    ("fmod(x, y)", EXACT, |a| a.x % a.y),
    ("remainder(x, y)", EXACT, |a| libm::remainder(a.x, a.y)),
    ("remquo(x, y, &k)", EXACT, |a| libm::remainder(a.x, a.y)),
    ("remquo(x, y, &k), k % 128", EXACT, |a| (libm::remquo(a.x, a.y).1 % 128).into()),
];

// Adding zero hides the sign of a zero, where either sign is right.
const COMPARING: &[Case] = &[
    ("fmin(x, y) + 0", EXACT, |a| a.x.min(a.y) + 0.0),
    ("fmax(x, y) + 0", EXACT, |a| a.x.max(a.y) + 0.0),
    ("minmag(x, y) + 0", EXACT, |a| libm::fmin(lesser(a.x, a.y), lesser(a.y, a.x)) + 0.0),
    ("maxmag(x, y) + 0", EXACT, |a| libm::fmax(greater(a.x, a.y), greater(a.y, a.x)) + 0.0),
    ("fdim(x, y)", EXACT, |a| libm::fdim(a.x, a.y)),
    ("min(x, y)", EXACT, |a| if a.y < a.x { a.y } else { a.x }),
    ("max(x, y)", EXACT, |a| if a.x < a.y { a.y } else { a.x }),
    ("clamp(x, (T)-1, (T)2)", EXACT, |a| if a.x.is_nan() { -1.0 } else { a.x.clamp(-1.0, 2.0) }),
    ("step(y, x)", EXACT, |a| if a.x < a.y { 0.0 } else { 1.0 }),
    ("sign(x)", EXACT, |a| sign(a.x)),
    ("degrees(x)", [2.0, 2.0], |a| a.x.to_degrees()),
    ("radians(x)", [2.0, 2.0], |a| a.x.to_radians()),
    ("fma(x, y, z)", [0.5, 0.5], |a| libm::fma(a.x, a.y, a.z)),
    ("mad(fabs(x), (T)0.75, (T)1)", [1.0, 1.0], |a| a.x.abs() * 0.75 + 1.0),
    ("mix((T)1, (T)2, fabs(x))", EXACT, |a| 1.0 + a.x.abs()),
    ("smoothstep((T)0, (T)2, fmin(x, (T)3))", [2.0, 4.0], |a| smoothstep(a.x.min(3.0) / 2.0)),
];

fn gamma_sign(x: f64) -> f64 {
    match x <= 0.0 {
        true if x == x.floor() => 0.0,
        true if x.floor() % 2.0 != 0.0 => -1.0,
        _ => 1.0,
    }
}

fn powr(x: f64, y: f64) -> f64 {
    if (y * x.ln()).is_nan() { f64::NAN } else { x.abs().powf(y) }
}

fn rootn(x: f64, n: i32) -> f64 {
    if n == 0 || (x < 0.0 && n % 2 == 0) {
        return f64::NAN;
    }
    // Whole octaves are taken out first, since 1 / n is rounded.
    let (fraction, exponent) = libm::frexp(x.abs());
    let rest = f64::from(exponent % n) / f64::from(n);
    let root = libm::ldexp(libm::pow(fraction, 1.0 / f64::from(n)) * rest.exp2(), exponent / n);
    if n % 2 == 0 { root } else { root.copysign(x) }
}

fn fract(x: f64) -> f64 {
    if x == 0.0 || x.is_infinite() { 0.0_f64.copysign(x) } else { x - x.floor() }
}

fn logb(x: f64) -> f64 {
    if x == 0.0 || !x.is_finite() { x.abs().ln() } else { libm::ilogb(x).into() }
}

fn lesser(x: f64, other: f64) -> f64 {
    if other.abs() < x.abs() { other } else { x }
}

fn greater(x: f64, other: f64) -> f64 {
    if other.abs() > x.abs() { other } else { x }
}

fn sign(x: f64) -> f64 {
    match x {
        0.0 => x,
        _ if x.is_nan() => 0.0,
        _ => x.signum(),
    }
}

fn smoothstep(t: f64) -> f64 {
    let t = t.clamp(0.0, 1.0);
    t * t * (3.0 - 2.0 * t)
}

/// Every pair of edges, then seeded values, among them those that strain powers and angles.
pub fn operands(format: Format) -> Vec<Operands> {
    let mut rng = fastrand::Rng::with_seed(format.bits.into());
    let edges = format.edges();
    let mut pairs: Vec<_> =
        edges.iter().flat_map(|&x| edges.iter().map(move |&y| (x, y))).collect();
    for _ in 0..2000 {
        pairs.push((format.random(&mut rng), format.random(&mut rng)));
        pairs.push((format.random(&mut rng), f64::from(rng.i32(-20..20))));
        let base = 1.0 + libm::ldexp(rng.f64() - 0.5, -rng.i32(0..format.precision).pow(2) / 40);
        pairs.push((base, (2.2 * rng.f64() - 1.1) * f64::from(format.bias) / base.log2()));
        let quarters = libm::ldexp(rng.f64(), rng.i32(0..45)).round();
        pairs.push((quarters * FRAC_PI_2, format.random(&mut rng)));
    }
    let operands = pairs.into_iter().map(|(x, y)| {
        let n = (y as i32).saturating_add((y > 1e7).into());
        Operands { x: format.round(x), y: format.round(y), z: format.random(&mut rng), n }
    });
    operands.collect()
}

/// The value of each expression for each set of operands.
pub fn results(
    format: Format,
    options: &str,
    expressions: &[&str],
    all: &[Operands],
) -> Vec<Vec<f64>> {
    let unsigned = match format.bits {
        16 => "ushort",
        32 => "uint",
        _ => "ulong",
    };
    let prologue = format!(
        "typedef {} T; typedef {unsigned} U; \
         T x = IN(0), y = IN(1), z = IN(2), w; int n = IN(3), k;",
        format.name
    );
    let rows: Vec<_> = all.iter().map(|a| [a.x, a.y, a.z, a.n.into()]).collect();
    evaluate(options, &prologue, expressions, &rows)
}

/// Describes the worst result of each case that is beyond its limit.
pub fn faults(format: Format, options: &str, cases: &[Case], all: &[Operands]) -> Vec<String> {
    let expressions: Vec<_> = cases.iter().map(|case| case.0).collect();
    let columns = results(format, options, &expressions, all);
    let check = |(&(expression, limits, reference), column): (&Case, Vec<f64>)| {
        let errors =
            all.iter().zip(column).map(|(&a, got)| (format.error(got, reference(a)), a, got));
        let (error, a, got) = errors.max_by(|one, other| one.0.total_cmp(&other.0))?;
        (error > limits[usize::from(format != HALF)]).then(|| {
            let (name, exact) = (format.name, reference(a));
            format!("{name} {expression} of {a:?} is {got:?}, {error:.1} ulps from {exact:?}")
        })
    };
    cases.iter().zip(columns).filter_map(check).collect()
}

fn assert_accurate(cases: &[Case]) {
    assert_none(FORMATS.iter().flat_map(|&format| faults(format, "", cases, &operands(format))));
}

#[test]
fn exponentials_and_logarithms_are_within_their_limits() {
    assert_accurate(EXPONENTIAL);
}

#[test]
fn powers_and_roots_are_within_their_limits() {
    assert_accurate(POWERS);
}

#[test]
fn trigonometric_functions_are_within_their_limits() {
    assert_accurate(TRIGONOMETRIC);
}

#[test]
fn rounding_and_remainders_are_exact() {
    assert_accurate(PARTS);
}

#[test]
fn comparing_and_common_functions_are_within_their_limits() {
    assert_accurate(COMPARING);
}

#[test]
fn nextafter_takes_one_step() {
    for format in FORMATS {
        let all = operands(format);
        let column = results(format, "", &["nextafter(x, y)"], &all).remove(0);
        for (Operands { x, y, .. }, got) in all.into_iter().zip(column) {
            let expected = match x.partial_cmp(&y) {
                None => f64::NAN,
                Some(order) if order.is_eq() => y,
                Some(order) if order.is_lt() => format.round_towards(x.next_up(), Rounding::Up),
                Some(_) => format.round_towards(x.next_down(), Rounding::Down),
            };
            assert_eq!(format.error(got, expected), 0.0, "{} from {x:?} to {y:?}", format.name);
        }
    }
}

#[test]
fn familiar_values_are_exact() {
    const FAMILIAR: &[Case] = &[
        ("cos(x)", EXACT, |_| 1.0),
        ("cospi(x + 1)", EXACT, |_| -1.0),
        ("sinpi(x + (T)0.5)", EXACT, |_| 1.0),
        ("sin(x + (T)M_PI_2)", EXACT, |_| 1.0),
        ("tanpi((float)x + 0.25f)", EXACT, |_| 1.0),
        ("exp(x)", EXACT, |_| 1.0),
        ("cosh(x)", EXACT, |_| 1.0),
        ("erfc(x)", EXACT, |_| 1.0),
        ("erf(x + 100)", EXACT, |_| 1.0),
        ("tanh(x + 100)", EXACT, |_| 1.0),
        ("rsqrt(x + 4)", EXACT, |_| 0.5),
        ("cbrt(x + 27)", EXACT, |_| 3.0),
        ("atan2pi(x + INFINITY, x - INFINITY)", EXACT, |_| 0.75),
        ("exp2(y)", EXACT, |a| a.y.exp2()),
        ("log2(exp2(y))", EXACT, |a| a.y),
        ("pow(x + 2, -y)", EXACT, |a| (-a.y).exp2()),
        ("pow(x + 3, y)", EXACT, |a| 3_u32.pow(a.n as u32).into()),
        ("log10(z)", EXACT, |a| a.y),
        ("tgamma(2 * (double)y + 1)", EXACT, |a| (1..=2 * a.n).map(f64::from).product()),
        ("lgamma(x + 1)", EXACT, |_| 0.0),
        ("lgamma(x + 2)", EXACT, |_| 0.0),
    ];
    let powers = |n: i32| Operands { x: 0.0, y: n.into(), z: 10_f64.powi(n), n };
    let all: Vec<_> = (0..=10).map(powers).collect();
    assert_none([FLOAT, DOUBLE].iter().flat_map(|&format| faults(format, "", FAMILIAR, &all)));
}

/// The functions with `native_`, `half_` and relaxed forms. Adding to a result makes its error an
/// absolute one.
macro_rules! quick_forms {
    ($prefix:literal) => {
        &[
            (concat!($prefix, "sin(x) + 4"), [0.0, 8.0], |a| a.x.sin() + 4.0),
            (concat!($prefix, "cos(x) + 4"), [0.0, 8.0], |a| a.x.cos() + 4.0),
            (concat!($prefix, "tan(x)"), [0.0, 5.0], |a| a.x.tan()),
            (concat!($prefix, "exp(x)"), [0.0, 16.0], |a| a.x.exp()),
            (concat!($prefix, "exp2(x)"), [0.0, 3.0], |a| a.x.exp2()),
            (concat!($prefix, "exp10(x)"), [0.0, 32.0], |a| 10_f64.powf(a.x)),
            (concat!($prefix, "log(y)"), [0.0, 32.0], |a| a.y.ln()),
            (concat!($prefix, "log2(y)"), [0.0, 32.0], |a| a.y.log2()),
            (concat!($prefix, "log10(y)"), [0.0, 32.0], |a| a.y.log10()),
            (concat!($prefix, "powr(y, x)"), [0.0, 64.0], |a| a.y.powf(a.x)),
            (concat!($prefix, "sqrt(y)"), EXACT, |a| a.y.sqrt()),
            (concat!($prefix, "rsqrt(y)"), [0.0, 32.0], |a| 1.0 / a.y.sqrt()),
        ]
    };
}

pub fn moderate_operands() -> Vec<Operands> {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut between = |low: f64, high: f64| FLOAT.round(low + (high - low) * rng.f64());
    (0..4000)
        .map(|_| Operands { x: between(-8.0, 8.0), y: between(0.1, 8.0), z: 0.0, n: 0 })
        .collect()
}

#[test]
fn native_and_half_forms_are_close() {
    const DIVISIONS: &[Case] = &[
        ("native_divide(x, y)", EXACT, |a| a.x / a.y),
        ("native_recip(y)", EXACT, |a| 1.0 / a.y),
        ("half_divide(x, y)", EXACT, |a| a.x / a.y),
        ("half_recip(y)", EXACT, |a| 1.0 / a.y),
    ];
    const NATIVE: &[Case] = quick_forms!("native_");
    const HALVED: &[Case] = quick_forms!("half_");
    let cases = [NATIVE, HALVED, DIVISIONS].concat();
    assert_none(faults(FLOAT, "", &cases, &moderate_operands()));
}

#[test]
fn relaxed_forms_are_close() {
    const OTHERS: &[Case] = &[
        ("pow(-y, rint(x))", [0.0, 64.0], |a| (-a.y).powf(a.x.round_ties_even())),
        ("sincos(x, &w)", [0.0, 4.0], |a| a.x.sin()),
        ("sincos(x, &w), w", [0.0, 4.0], |a| a.x.cos()),
    ];
    const PLAIN: &[Case] = quick_forms!("");
    let cases = [PLAIN, OTHERS].concat();
    assert_none(faults(FLOAT, "-cl-fast-relaxed-math", &cases, &moderate_operands()));
}
