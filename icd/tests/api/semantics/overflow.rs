//! Signed overflow wraps.

use super::{UNCHECKED, in_each_tier, mapped};
use crate::harness::*;
use crate::languages::Language;

type Case = (&'static str, fn(i32) -> i32);

/// Statements that change `x`, and what they make of it.
const CASES: &[Case] = &[
    ("x = x + 1 > x;", |x| (x != i32::MAX).into()),
    ("x = x * 6 / 3;", |x| x.wrapping_mul(6) / 3),
    ("x = (long)(x * 65599 + 7) >> 16;", |x| x.wrapping_mul(65599).wrapping_add(7) >> 16),
    ("x = (x < 0 ? -x : x) >= 0;", |x| (x != i32::MIN).into()),
    ("x = mad24(x, 4, 1) / 2 + (mul24(x, x) < 0);", |x| {
        x.wrapping_mul(4).wrapping_add(1) / 2 + i32::from(x.wrapping_mul(x) < 0)
    }),
    ("int n = 0; for (int b = x; b > 0; b *= 2) n++; x = n;", |x| {
        if x > 0 { x.leading_zeros() as i32 } else { 0 }
    }),
    ("int n = 0; for (int b = x | 0x7fffff00; b > 0; b++) n++; x = n;", |x| {
        if x < 0 { 0 } else { 256 - x % 256 }
    }),
];

fn source(statements: &str) -> String {
    format!(
        "kernel void test(global int *data) {{
            int x = data[get_global_id(0)];
            {statements}
            data[get_global_id(0)] = x;
        }}"
    )
}

#[test]
fn in_source_and_in_spirv() {
    in_each_tier(&[UNCHECKED], |rig| {
        let mut random = fastrand::Rng::with_seed(2);
        let mut numbers = vec![0, 1, -1, i32::MAX, i32::MIN];
        numbers.extend((0..123).map(|_| random.i32(..)));
        for (statements, model) in CASES {
            let expected: Vec<i32> = numbers.iter().map(|&x| model(x)).collect();
            for language in Language::ALL {
                let program = language.build(rig, &source(statements));
                assert_eq!(mapped(rig, &program, &numbers), expected, "{language:?} {statements}");
            }
        }
    });
}

/// The sample is the second case as the first release built it.
#[test]
fn in_a_binary_that_promises_otherwise() {
    in_each_tier(&[UNCHECKED], |rig| {
        let bytes = include_bytes!("overflow.bin");
        assert!(String::from_utf8_lossy(bytes).contains("mul nsw"));
        let program = crate::binary::load(rig, bytes).unwrap();
        check(crate::program::build(&program, ""));
        let numbers = [i32::MAX, 1 << 29, 5];
        let expected = numbers.map(CASES[1].1);
        assert_eq!(mapped(rig, &program, &numbers), expected);
    });
}

/// An index is in bounds only because its parts wrap, or only in some iterations.
#[test]
fn in_indices() {
    in_each_tier(&[UNCHECKED], |rig| {
        let kernel = rig.kernel(
            "kernel void test(global const int *in, global int *out, int far, int step, int n) {
                int i = get_global_id(0), start = i + far, sum = in[start + far + 1];
                sum += in[start + 0x7fffffff + 3] + in[(start + 1) * 2 - i];
                for (int k = 0; k < n; k++) sum += in[start + (far + k * 3) + 2];
                for (int k = 0; k < n; k++) if ((uint)(i + k * step) < 512) sum += in[i + k * step];
                for (int k = n; k > 0; k -= 2) sum += ((global const uchar *)in)[(start + k) * 4];
                out[i] = sum;
            }",
        );
        let (input, out) = (rig.buffer(&Vec::from_iter(0..512)), rig.zeros::<i32>(100));
        rig.run(&kernel, &[100], &[], &[&input, &out, &i32::MIN, &((1 << 30) + 1), &9]);
        let expected = (0..100).map(|i| {
            let loops = [(0..9).map(|k| i + 3 * k + 2).sum(), 3 * i + 12, 5 * i + 25];
            (i + 1) + 2 * (i + 2) + loops.iter().sum::<i32>()
        });
        assert_eq!(rig.read(&out), Vec::from_iter(expected));
    });
}
