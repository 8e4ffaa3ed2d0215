//! `-cl-denorms-are-zero`.

use super::{UNCHECKED, in_each_tier, mapped};
use crate::binary::{binary, load};
use crate::harness::*;

const FLUSH: &str = "-cl-denorms-are-zero";

fn source(ty: &str, expression: &str) -> String {
    format!(
        "kernel void test(global {ty} *data) {{
            {ty} x = data[get_global_id(0)];
            data[get_global_id(0)] = {expression};
        }}"
    )
}

#[test]
fn only_the_program_with_the_option_flushes() {
    in_each_tier(&[UNCHECKED], |rig| {
        let halved = source("float", "x * 0.5f");
        let flushing = rig.build(&halved, FLUSH);
        let loaded = load(rig, &binary(&flushing)).unwrap();
        check(crate::program::build(&loaded, ""));
        let numbers = [f32::MIN_POSITIVE, 1e-40, 1.0].repeat(4096);
        for program in [flushing, loaded] {
            assert!(mapped(rig, &program, &numbers) == [0.0, 0.0, 0.5].repeat(4096));
        }
        let exact: Vec<f32> = numbers.iter().map(|x| x * 0.5).collect();
        assert!(mapped(rig, &rig.build(&halved, ""), &numbers) == exact);
    });
}

/// Only LLVM's tier inlines the function, and could work out the product beforehand.
#[test]
fn constants_are_flushed_as_other_numbers_are() {
    in_each_tier(&[UNCHECKED], |rig| {
        let function = "constant float tiny[] = {1e-40f, 1};
            float scale(float x, float by) { return x * by; }";
        let kernel = source("float", "x + scale(1e-40f, 1e38f) + scale(tiny[0], 1e38f)");
        assert_eq!(mapped(rig, &rig.build(function.to_owned() + &kernel, FLUSH), &[1f32]), [1.0]);
    });
}

/// Each function of a subnormal number is that of zero or of the number, and other results stay.
#[test]
fn the_math_functions_work_in_that_mode() {
    let calls = "exp(x) expm1(x) exp2(-x) log(x) log1p(x) log10(x) rsqrt(x) cbrt(x) sin(x) tan(x) atan(x) \
        asinh(x) erf(x) erfc(x) tgamma(x) lgamma(x) logb(x) ilogb(x) ldexp(x,90) pow(x,0.25f) \
        rootn(x,-5) hypot(x,x) atan2(x,3*x) fmod(x,0.75f) remainder(x,3) ceil(x) sign(x)";
    let rig = Rig::new();
    let calls: Vec<&str> = calls.split_whitespace().collect();
    let stores: String = calls.iter().map(|call| format!("*data++ = {call};")).collect();
    let source = format!(
        "kernel void test(global float *data) {{
            data += get_global_id(0) * {};
            float x = *data;
            {stores}
        }}",
        calls.len()
    );
    let numbers = [0.0, 1e-40, 2e-38, 1e-20, 0.3, 7.0, 80.0, 1e20, 1e38_f32];
    let [exact, flushed] = ["", FLUSH].map(|options| {
        let data = rig.buffer(&numbers.map(|x| vec![x; calls.len()]).concat());
        rig.run(&rig.kernel_with(&source, options), &[numbers.len()], &[], &[&data]);
        rig.read(&data)
    });
    let agrees = |got: f32, wanted: f32| {
        let is_close = (got - wanted).abs() <= 1e-6 * wanted.abs() && wanted.is_finite();
        is_close
            || got == wanted
            || (got.is_nan() && wanted.is_nan())
            || (got == 0.0 && wanted.is_subnormal())
    };
    let faults = flushed.iter().enumerate().filter_map(|(at, &got)| {
        let (x, call) = (numbers[at / calls.len()], at % calls.len());
        let is_right = agrees(got, exact[at]) || (x.is_subnormal() && agrees(got, exact[call]));
        (!is_right).then(|| format!("{} of {x:e} is {got:e}, not {:e}", calls[call], exact[at]))
    });
    assert_eq!(faults.collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn subnormal_halves_are_kept() {
    in_each_tier(&[UNCHECKED], |rig| {
        let source = "kernel void test(global half *data) {
            vstore_half(2 * vload_half(get_global_id(0), data), get_global_id(0), data);
        }";
        assert_eq!(mapped(rig, &rig.build(source, FLUSH), &[1u16, 0x8003]), [2, 0x8006]);
    });
}

/// LLVM would drop some of these operations once the function is inlined,
/// and both back ends would make `min` of a select.
#[test]
fn all_arithmetic_flushes_and_no_select_does() {
    in_each_tier(&[UNCHECKED], |rig| {
        let tiny = 1e-40_f32;
        let flushed =
            ["x * same(1)", "x / same(1)", "x - same(0)", "fabs(x * same(-1))", "same(x)"];
        let kept = ["x < 2 ? x : 2", "-2 > x ? -2 : x", "fmin(x, 2)", "fmax(-2, x)", "fabs(-x)"];
        for (expressions, wanted) in [(flushed, 0.0), (kept, tiny)] {
            for expression in expressions {
                let same = "float same(double x) { return x; }".to_owned();
                let program = rig.build(same + &source("float", expression), FLUSH);
                let bits = mapped(rig, &program, &[tiny.to_bits(); 64]);
                assert_eq!(bits, [wanted.to_bits(); 64], "{expression}");
            }
        }
    });
}
