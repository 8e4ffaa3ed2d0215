//! The math functions and their quicker forms at the edges of their domains.

use super::accuracy::{EXPONENTIAL, POWERS, TRIGONOMETRIC};
use super::{assert_none, evaluate};
use crate::back_ends::in_both_tiers;

const EDGES: [f32; 7] = [0.0, 1.0, 1e-45, 3e-39, f32::MIN_POSITIVE, f32::INFINITY, f32::NAN];

const UNARY: [&str; 11] =
    ["cos", "exp", "exp2", "exp10", "log", "log2", "log10", "rsqrt", "sin", "sqrt", "tan"];

/// A zero or an infinity must be that very number, and anything else close.
fn agrees(quick: f64, exact: f64) -> bool {
    let is_close = exact != 0.0 && exact.is_finite() && (quick / exact - 1.0).abs() < 1e-4;
    is_close || quick.to_bits() == exact.to_bits() || (quick.is_nan() && exact.is_nan())
}

#[test]
fn native_and_half_forms_agree_with_the_exact_functions() {
    let edges = || EDGES.into_iter().flat_map(|x| [x, -x]).map(f64::from);
    let rows: Vec<[f64; 2]> = edges().flat_map(|x| edges().map(move |y| [x, y])).collect();
    let mut forms: Vec<[String; 2]> =
        UNARY.iter().map(|name| [0; 2].map(|_| format!("{name}(x)"))).collect();
    let others = [["recip(x)", "1 / x"], ["divide(x, y)", "x / y"], ["powr(x, y)"; 2]];
    forms.extend(others.map(|pair| pair.map(String::from)));
    let expressions = forms.iter().flat_map(|[quick, exact]| {
        [exact.clone(), format!("native_{quick}"), format!("half_{quick}")]
    });
    let expressions: Vec<String> = expressions.collect();
    let expressions: Vec<&str> = expressions.iter().map(String::as_str).collect();
    let columns = evaluate("", "float x = IN(0), y = IN(1);", &expressions, &rows);
    let mut faults = Vec::new();
    for (index, column) in columns.iter().enumerate() {
        for ((&quick, &exact), row) in column.iter().zip(&columns[index / 3 * 3]).zip(&rows) {
            if !agrees(quick, exact) {
                faults
                    .push(format!("{} of {row:?} is {quick:e}, not {exact:e}", expressions[index]));
            }
        }
    }
    assert_none(faults);
}

#[test]
fn a_native_quotient_that_underflows_is_a_signed_zero() {
    let least = f64::from(f32::MIN_POSITIVE);
    let rows = [[f64::from(f32::MAX)], [f64::from(-f32::MAX)], [1.0 / least]];
    for column in
        evaluate("", "float x = IN(0);", &["native_recip(x)", "native_divide(1.0f, x)"], &rows)
    {
        let bits = Vec::from_iter(column.into_iter().map(f64::to_bits));
        assert_eq!(bits, [0.0, -0.0, least].map(f64::to_bits));
    }
}

#[test]
fn fast_normalize_keeps_a_vector_whose_squares_underflow() {
    let rows = [[0.0], [f64::from(1e-25_f32)], [f64::from(-3e-20_f32)]];
    let columns = evaluate("", "", &["fast_normalize((float2)(IN(0), 0)).x"], &rows);
    assert_eq!(columns[0], rows.as_flattened());
}

/// On x86, the CPU's own result of 0 / 0 is the negative NaN.
#[test]
fn a_computed_nan_gives_what_the_positive_nan_gives() {
    in_both_tiers(|| {
        let exact = [EXPONENTIAL, POWERS, TRIGONOMETRIC].concat();
        let quick = ["native_log(x)", "native_rsqrt(x)", "native_sin(x)", "native_powr(x, y)"];
        for (ty, quick) in [("float", &quick[..]), ("double", &[])] {
            let expressions = Vec::from_iter(exact.iter().map(|it| it.0).chain(quick.to_vec()));
            // Each function gets an operand of its own, which no other has had tested.
            let prologue = format!(
                "typedef {ty} T; volatile T given = IN(0), zero = 0; T x, y = IN(1), w; int n = y, k;"
            );
            let rows = [-1.0, 0.0, 2.5, 3.0].map(|y| [f64::NAN.abs(), y]);
            let [given, computed] = ["given", "zero / zero"].map(|x| {
                let calls = Vec::from_iter(expressions.iter().map(|it| format!("x = {x}, {it}")));
                let calls = Vec::from_iter(calls.iter().map(String::as_str));
                let columns = evaluate("", &prologue, &calls, &rows);
                let shown = |it: &f64| format!("{} {it}", it.is_sign_negative());
                Vec::from_iter(columns.iter().map(|it| Vec::from_iter(it.iter().map(shown))))
            });
            for ((expression, given), computed) in expressions.iter().zip(given).zip(computed) {
                assert_eq!(computed, given, "{ty} {expression}");
            }
        }
    });
}
