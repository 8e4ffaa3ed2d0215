//! What other compilers take beyond OpenCL C, and programs therefore contain.

use super::{UNCHECKED, in_each_tier, mapped};
use crate::harness::*;
use crate::program::{compile, link};

/// An expression in the `unsigned long long`s `a` and `b`, and its value.
type WideCase = (&'static str, fn(u128, u128) -> u128);

const WIDE_CASES: &[WideCase] = &[
    ("a / b", |a, b| a / b.max(1)),
    ("a % b", |a, b| a % b.max(1)),
    ("(long long)a / (long long)b", |a, b| (a as i128).wrapping_div(b.max(1) as i128) as u128),
    ("(long long)a % (long long)b", |a, b| (a as i128).wrapping_rem(b.max(1) as i128) as u128),
    ("(ulong)a / 10ULL + (long)b % 7LL", |a, b| {
        (i128::from(a as u64 / 10) + i128::from(b as i64 % 7)) as u128
    }),
    ("as_uint((float)a)", |a, _| (a as f32).to_bits().into()),
    ("as_ulong((double)a)", |a, _| (a as f64).to_bits().into()),
    ("as_uint((float)(long long)a)", |a, _| (a as i128 as f32).to_bits().into()),
    ("as_ulong((double)(long long)a)", |a, _| (a as i128 as f64).to_bits().into()),
    ("(unsigned long long)((double)a * 1.5)", |a, _| (a as f64 * 1.5) as u128),
    ("(long long)((float)(long long)a * 1.5f)", |a, _| (a as i128 as f32 * 1.5) as i128 as u128),
    ("a ? __builtin_clzll(a) + 256 * __builtin_ctzll(a) : 0", |a, _| {
        if a == 0 { 0 } else { (a.leading_zeros() + 256 * a.trailing_zeros()).into() }
    }),
    ("__builtin_popcountll(a)", |a, _| a.count_ones().into()),
    ("__builtin_llabs(a)", |a, _| (a as i128).unsigned_abs()),
    ("__builtin_mul_overflow(a, b, &t) ? 1 : t", |a, b| a.checked_mul(b).unwrap_or(1)),
    ("choose(a)", |a, _| {
        [0, 1 << 64, u128::MAX].iter().position(|&it| it == a).unwrap_or(9) as u128
    }),
];

#[test]
fn long_long_has_128_bits_and_every_operation() {
    in_each_tier(&[UNCHECKED], |rig| {
        let stores: String =
            WIDE_CASES.iter().map(|case| format!("*out++ = {};", case.0)).collect();
        let kernel = rig.kernel(format!(
            "typedef unsigned long long Wide;
            int choose(Wide x) {{
                switch (x) {{ case 0: return 0; case 1ULL << 64: return 1; case -1: return 2; }}
                return 9;
            }}
            kernel void test(global const Wide *in, global Wide *out) {{
                Wide a = in[get_global_id(0) / 32], b = in[get_global_id(0) % 32], t;
                out += get_global_id(0) * {};
                {stores}
            }}",
            WIDE_CASES.len()
        ));
        let mut random = fastrand::Rng::with_seed(3);
        let halfway = (1 << 100) + (1 << 76);
        let mut numbers =
            vec![0, 1, 1 << 64, u128::MAX, 1 << 127, halfway, halfway + 1, u128::MAX - 6];
        numbers.extend((0..24).map(|step| random.u128(..) >> (5 * step)));
        let out = rig.zeros::<u128>(1024 * WIDE_CASES.len());
        rig.run(&kernel, &[1024], &[], &[&rig.buffer(&numbers), &out]);
        for (item, results) in rig.read(&out).chunks(WIDE_CASES.len()).enumerate() {
            let (a, b) = (numbers[item / 32], numbers[item % 32]);
            for ((expression, model), &result) in WIDE_CASES.iter().zip(results) {
                assert_eq!(result, model(a, b), "{expression} of {a:#x} and {b:#x}");
            }
        }
    });
}

#[test]
fn printf_takes_a_long_long_as_one_argument() {
    let output = in_own_process(&[], || {
        let rig = Rig::new();
        let source =
            r#"kernel void test(long x) { printf("<%lld %llu %d>\n", x * 1LL, 5ULL, 6); }"#;
        rig.run(&rig.kernel_with(source, "-w"), &[1], &[], &[&-4i64]);
    });
    if let Some(output) = output {
        assert!(String::from_utf8_lossy(&output.stdout).contains("<-4 5 6>"), "{output:?}");
    }
}

#[test]
fn long_double_is_double() {
    let rig = Rig::new();
    let source = "kernel void test(global double *x) { long double y = *x / 3.0L; *x = y + 1.0L; }";
    assert_eq!(mapped(&rig, &rig.build(source, ""), &[2.0]), [2.0 / 3.0 + 1.0]);
}

#[test]
fn empty_assembly_keeps_its_operands() {
    in_each_tier(&[UNCHECKED, "all"], |rig| {
        let source = r#"
            uint lane(void) { uint id; __asm__("mov.u32 %0, %%laneid;" : "=r"(id)); return id; }
            ulong unused(ulong x) { __asm__("add.u64 %0, %0, %1;" : "+l"(x) : "f"(1.0f) : "p1"); return x + lane(); }
            kernel void test(global int *data) {
                int a = *data, b = 2, c, d, e = 5;
                float2 f = 6;
                __asm__ volatile("" ::: "memory");
                __asm__ __volatile__(" \n\t");
                __asm__("" : "+r"(a), "+m"(e), "=&r"(c), "+g"(b) : "r"(e), "2"(3) : "cc");
                __asm__("" : "=g"(d), "+v"(f) : "0"(4));
                *data = ((((a * 10 + b) * 10 + c) * 10 + d) * 10 + e) * 10 + f.y;
            }"#;
        assert_eq!(mapped(rig, &rig.build(source, ""), &[1]), [123_456]);
    });
}

#[test]
fn assembly_fails_the_link_that_lets_a_kernel_reach_it() {
    let rig = Rig::new();
    let library = compile(
        &rig,
        "int f(void) { return 1; }\nint g(void) { __asm__(\"nop\"); return 2; }",
        &[],
    );
    let linked = |name: &str| {
        let source =
            format!("int {name}(void); kernel void test(global int *p) {{ *p = {name}(); }}");
        link(&rig, "", &[&compile(&rig, &source, &[]), &library])
    };
    assert_eq!(mapped(&rig, &linked("f").1.unwrap(), &[0]), [1]);
    let (code, program) = linked("g");
    assert_eq!(code, CL_LINK_PROGRAM_FAILURE);
    let log = rig.build_log(&program.unwrap());
    assert!(log.contains("<source>:2:15: error: inline assembly is not supported"), "{log}");
}

const RECURSIVE: &str = "
    typedef struct { int a, b; } Pair;
    int gcd(int a, int b) { return b ? gcd(b, a % b) : a; }
    static int factorial(int n) { if (n < 2) return 1; return n * factorial(n - 1); }
    bool is_odd(int n);
    bool is_even(int n) { return n == 0 ? true : is_odd(n - 1); }
    bool is_odd(int n) { if (n > 9) return is_odd(n - 2); return n == 0 ? false : is_even(n - 1); }
    Pair fibonacci(Pair p, int n) { return n ? fibonacci((Pair){p.b, p.a + p.b}, n - 1) : p; }
    void count(int *total, int n) { if (n > 0) { *total += n; count(total, n - 1); } }
    kernel void test(global int *data) {
        int x = data[get_global_id(0)], total = 0;
        count(&total, x);
        data[get_global_id(0)] =
            gcd(x, 12) + factorial(x % 8) + is_even(x) + fibonacci((Pair){0, 1}, x).a + total;
    }";

#[test]
fn tail_recursion_is_a_loop() {
    in_each_tier(&[UNCHECKED, "all"], |rig| {
        let model = |x: i32| {
            let gcd = (1..=12).rfind(|d| x % d == 0 && 12 % d == 0).unwrap();
            let fibonacci = (0..x).fold((0, 1), |(a, b), _| (b, a + b)).0;
            gcd + (1..=x % 8).product::<i32>() + (1 - x % 2) + fibonacci + x * (x + 1) / 2
        };
        let results = mapped(rig, &rig.build(RECURSIVE, ""), &Vec::from_iter(0..32));
        assert_eq!(results, Vec::from_iter((0..32).map(model)));
    });
}

#[test]
fn a_macro_option_may_name_a_header_or_a_character() {
    let (rig, folder) = (Rig::new(), tempfile::tempdir().unwrap());
    let home = folder.path().join("o'brien");
    std::fs::create_dir(&home).unwrap();
    std::fs::write(home.join("a.h"), "#define A 100").unwrap();
    std::fs::write(home.join("b.h"), "#define B 1000").unwrap();
    let source = "#include H\n#include <b.h>\nkernel void test(global int *p) { *p = A + B + C; }";
    let options = format!(r"-DH=<{0}//a.h> -I {0} -D C='\x41'", home.display());
    assert_eq!(mapped(&rig, &rig.build(source, &options), &[0]), [1165]);
}
