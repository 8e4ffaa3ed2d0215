//! The math functions under shaking: they err far, and never beyond their limits.

use super::accuracy::{
    Case, EXPONENTIAL, Operands, POWERS, TRIGONOMETRIC, faults, moderate_operands, operands,
    results,
};
use super::assert_none;
use super::format::{DOUBLE, FLOAT, FORMATS};
use crate::binary::{binary, load};
use crate::harness::*;
use crate::program::build;

const SHAKE: &[(&str, &str)] = &[("FERROCL_SHAKE", "7")];

const DIVISIONS: &[Case] =
    &[("x / y", [0.5, 2.5], |a| a.x / a.y), ("sqrt(x)", [0.5, 3.0], |a| a.x.sqrt())];

/// The cases whose largest error for these operands is less than a share of their limit.
fn too_accurate(options: &str, cases: &[Case], all: &[Operands], share: f64) -> Vec<String> {
    let tighter = cases
        .iter()
        .map(|&(text, limits, reference)| (text, limits.map(|it| it * share), reference));
    let beyond = faults(FLOAT, options, &Vec::from_iter(tighter), all);
    let is_within =
        |case: &&Case| !beyond.iter().any(|it| it.starts_with(&format!("float {} of", case.0)));
    cases.iter().filter(is_within).map(|case| format!("{} errs too little", case.0)).collect()
}

#[test]
fn functions_keep_their_limits_and_special_values() {
    in_own_process(&[SHAKE[0], ("FERROCL_TIER", "cranelift")], || {
        let cases = [EXPONENTIAL, &POWERS[1..], TRIGONOMETRIC].concat();
        for format in FORMATS {
            let mut all = operands(format);
            all.truncate(5000);
            assert_none(faults(format, "", &cases, &all));
            let divisions = DIVISIONS.iter().map(|&(text, limits, reference)| {
                (text, if format == DOUBLE { [0.0; 2] } else { limits }, reference)
            });
            assert_none(faults(format, "", &Vec::from_iter(divisions), &all));
        }
    });
}

#[test]
fn functions_use_most_of_their_limits() {
    const LOOSE: &[Case] = &[
        ("half_sin(x)", [0.0, 8192.0], |a| a.x.sin()),
        ("half_divide(x, y)", [0.0, 8192.0], |a| a.x / a.y),
        ("native_sqrt(y)", [0.0, 2.0], |a| a.y.sqrt()),
        ("native_exp(x)", [0.0, 10.5], |a| a.x.exp()),
        ("native_sin(x) + 4", [0.0, 7.0], |a| a.x.sin() + 4.0),
        ("length((float2)(x, y))", [0.0, 3.0], |a| a.x.hypot(a.y)),
        ("fast_normalize((float3)(x, y, 0)).y", [0.0, 8192.0], |a| a.y / a.x.hypot(a.y)),
        ("sin((float4)(0, 0, x, 0)).z", [0.0, 4.0], |a| a.x.sin()),
        ("((float3)(x) / (float3)(y)).y", [0.0, 2.5], |a| a.x / a.y),
    ];
    const RELAXED: &[Case] = &[
        ("sin(x) + 6", [0.0, 1025.0], |a| a.x.sin() + 6.0),
        ("exp(x)", [0.0, 18.0], |a| a.x.exp()),
        ("atan(x)", [0.0, 4096.0], |a| a.x.atan()),
    ];
    in_own_process(SHAKE, || {
        let (all, relaxed) = (moderate_operands(), "-cl-fast-relaxed-math");
        let cases = [&EXPONENTIAL[..9], &POWERS[1..7], TRIGONOMETRIC, DIVISIONS, LOOSE].concat();
        assert_none(too_accurate("", &cases, &all, 0.75));
        assert_none(faults(FLOAT, "", LOOSE, &all));
        assert_none(too_accurate(relaxed, RELAXED, &all, 0.75));
        assert_none(faults(FLOAT, relaxed, RELAXED, &all));
    });
}

#[test]
fn what_is_prescribed_or_asked_for_stays_exact() {
    const EXACT: &[Case] = &[
        ("x / y", [0.0; 2], |a| a.x / a.y),
        ("sqrt(y)", [0.0; 2], |a| a.y.sqrt()),
        ("fma(x, y, x)", [0.0; 2], |a| a.x.mul_add(a.y, a.x)),
        ("pow(x, z) + pow(z + 1, x) + cos(z) + exp(z) + log(z + 1)", [0.0; 2], |_| 4.0),
        ("native_sqrt(rint(9 * y) * rint(9 * y))", [0.0; 2], |a| {
            (9.0 * a.y as f32).round_ties_even().into()
        }),
        ("hypot(x, z)", [0.0; 2], |a| a.x.abs()),
        ("hypot(x, y) - hypot(y, -x) + 1", [0.0; 2], |_| 1.0),
        ("sin(x) + sin(-x) + 1", [0.0; 2], |_| 1.0),
        ("fabs(cos(x / 4096)) > 1", [0.0; 2], |_| 0.0),
    ];
    in_own_process(SHAKE, || {
        let (all, option) = (moderate_operands(), "-cl-fp32-correctly-rounded-divide-sqrt");
        assert_none(faults(FLOAT, option, EXACT, &all));
        let forms =
            results(FLOAT, "", &["mad(x, y, x)", "fma(x, y, x)", "(w = x * y, w + x)"], &all);
        let is_either = |at: usize| [forms[1][at], forms[2][at]].contains(&forms[0][at]);
        assert!((0..all.len()).all(is_either) && forms[0] != forms[1] && forms[0] != forms[2]);

        // A binary remembers the option.
        let rig = Rig::new();
        for (options, is_exact) in [(option, true), ("", false)] {
            let source = "kernel void k(global float *x) { x[0] /= x[1]; }";
            let program = load(&rig, &binary(&rig.build(source, options))).unwrap();
            check(build(&program, ""));
            let numbers = rig.buffer(&[21f32, 3.0]);
            rig.run(&program.kernel("k"), &[1], &[], &[&numbers]);
            assert_eq!(rig.read(&numbers)[0] == 7.0, is_exact);
        }
    });
}
