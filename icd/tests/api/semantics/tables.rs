//! Tables that are declared inside functions.

use super::{UNCHECKED, in_each_tier, mapped};
use crate::harness::*;
use crate::languages::Language;

/// Builds a kernel in which `x` is a number below 64 and `table` holds the squares of those.
fn build(rig: &Rig, language: Language, statements: &str) -> Program {
    let squares: Vec<String> = (0..64).map(|n| (n * n).to_string()).collect();
    let source = format!(
        "int look_up(const int *table, int x) {{ return table[x]; }}
        void clear(int *entry) {{ *entry = 0; }}
        kernel void test(global int *data) {{
            int x = data[get_global_id(0)], table[] = {{ {} }};
            {statements}
            data[get_global_id(0)] = x;
        }}",
        squares.join(",")
    );
    language.build(rig, &source)
}

fn private_bytes(rig: &Rig, program: &Program) -> cl_ulong {
    let kernel = program.kernel("test");
    cl_info!(
        cl_ulong,
        clGetKernelWorkGroupInfo(kernel.raw, rig.device.raw, CL_KERNEL_PRIVATE_MEM_SIZE)
    )
}

#[test]
fn work_items_share_a_table_only_if_nothing_changes_it() {
    /// Statements, what they make of `x`, and whether each work-item needs a table of its own.
    type Case = (&'static str, fn(i32) -> i32, bool);
    const CASES: &[Case] = &[
        ("x = look_up(table, x) + vload2(0, table + 2).y;", |x| x * x + 9, false),
        ("const int few[64] = {7, 8}; x = few[x];", |x| if x < 2 { 7 + x } else { 0 }, false),
        ("clear(table + x / 2); x = table[x] + table[x / 2];", |x| x * x, true),
        ("x = table[x]; table[1] = 5; x += table[x % 2];", |x| x * x + x % 2 * 5, true),
    ];
    in_each_tier(&[UNCHECKED], |rig| {
        for &(statements, model, is_private) in CASES {
            for language in Language::ALL {
                let program = build(rig, language, statements);
                let results = mapped(rig, &program, &Vec::from_iter(0..64));
                assert_eq!(
                    results,
                    Vec::from_iter((0..64).map(model)),
                    "{language:?} {statements}"
                );
                assert_eq!(
                    private_bytes(rig, &program) >= 256,
                    is_private,
                    "{language:?} {statements}"
                );
            }
        }
    });
}
