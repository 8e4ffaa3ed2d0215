//! The built-in functions other than the math.

mod atomic;
mod group;
mod image;
mod integer;
mod memory;
mod pipe;
mod printf;
mod relational;

use crate::harness::*;
use crate::languages::Language;

#[derive(Clone, Copy)]
struct Integer {
    name: &'static str,
    bits: u32,
    is_signed: bool,
}

const INTEGERS: [Integer; 8] = [
    Integer { name: "char", bits: 8, is_signed: true },
    Integer { name: "uchar", bits: 8, is_signed: false },
    Integer { name: "short", bits: 16, is_signed: true },
    Integer { name: "ushort", bits: 16, is_signed: false },
    Integer { name: "int", bits: 32, is_signed: true },
    Integer { name: "uint", bits: 32, is_signed: false },
    Integer { name: "long", bits: 64, is_signed: true },
    Integer { name: "ulong", bits: 64, is_signed: false },
];

impl Integer {
    fn least(self) -> i128 {
        -(i128::from(self.is_signed) << (self.bits - 1))
    }

    fn saturate(self, value: i128) -> i128 {
        value.clamp(self.least(), self.least() + (1 << self.bits) - 1)
    }

    fn wrap(self, value: i128) -> i128 {
        value.wrapping_sub(self.least()).rem_euclid(1 << self.bits) + self.least()
    }
}

/// Runs a kernel's body, in which `i` is the global id, and gives `out`, which starts as zeros.
#[track_caller]
fn run(body: &str, range: [usize; 2], input: &[i64], outputs: usize) -> Vec<i64> {
    run_in(Language::OpenclC, body, range, input, outputs)
}

/// As [`run`], and checks that the kernel gives the same as SPIR-V.
#[track_caller]
fn run_in_both(body: &str, range: [usize; 2], input: &[i64], outputs: usize) -> Vec<i64> {
    let output = run(body, range, input, outputs);
    assert_eq!(run_in(Language::Spirv, body, range, input, outputs), output, "as SPIR-V: {body}");
    output
}

#[track_caller]
fn run_in(
    language: Language,
    body: &str,
    [items, group]: [usize; 2],
    input: &[i64],
    outputs: usize,
) -> Vec<i64> {
    let source = format!(
        "#pragma OPENCL EXTENSION cl_khr_fp16 : enable
        kernel void test(global const long *in, global long *out) {{
            size_t i = get_global_id(0);
            {body}
        }}"
    );
    let rig = Rig::new();
    let kernel = language.build(&rig, &source).kernel("test");
    let output = rig.zeros(outputs);
    rig.run(&kernel, &[items], &[group], &[&rig.buffer(input), &output]);
    rig.read(&output)
}

/// Checks expressions against their values. `in[0]` is 1.
#[track_caller]
fn check_values(cases: &[(&str, i64)]) {
    let body: String =
        cases.iter().map(|(expression, _)| format!("*out++ = {expression};")).collect();
    for (&(expression, expected), result) in cases.iter().zip(run(&body, [1, 1], &[1], cases.len()))
    {
        assert_eq!(result, expected, "{expression}");
    }
}
