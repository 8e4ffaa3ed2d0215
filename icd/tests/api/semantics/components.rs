//! Work-items that each write their own components of one vector.

use super::{UNCHECKED, in_each_tier};
use crate::harness::*;
use crate::languages::Language;

/// Four neighbours share each `int8`, which starts as all tens, and `k` tells them apart.
fn source(statements: &str) -> String {
    format!(
        "typedef struct {{ int8 v; }} Holder;
        void set_last(int8 *p, int x) {{ p->s7 = x; }}
        kernel void test(global int8 *data) {{
            local int8 shared[16];
            int i = get_global_id(0), k = i % 4;
            global int8 *p = data + i / 4;
            local int8 *q = shared + get_local_id(0) / 4;
            {statements}
        }}"
    )
}

const CASES: &[(&str, [i32; 8])] = &[
    (
        "if (k == 0) p->s0 *= 2; else if (k == 1) p->s21 = (int2)(1, 2);
         else if (k == 2) p->hi.even += (int2)(3, 4); else set_last(p, 5);",
        [20, 2, 1, 10, 13, 10, 14, 5],
    ),
    ("(*p)[2 * k] += k; (*p)[2 * k + 1]--;", [10, 9, 11, 9, 12, 9, 13, 9]),
    (
        "volatile global Holder *h = (global Holder *)p; global int3 *t = (global int3 *)p + 1;
         if (k == 0) h->v.s013 = (int3)(1, 2, 3); else if (k == 1) h->v.s2++;
         else if (k == 2) t->zx = (int2)(4, 5); else t->y = 6;",
        [1, 2, 11, 3, 5, 6, 4, 10],
    ),
    (
        "(*q)[k] = k; (*q)[k] += 1;
         if (k == 0) q->hi.lo = (int2)7; else if (k == 3) q->s76 = (int2)(8, 9);
         barrier(CLK_LOCAL_MEM_FENCE);
         if (k == 1) p->even = q->even; else if (k == 2) p->odd = q->odd;",
        [1, 2, 3, 4, 7, 7, 9, 8],
    ),
    // Each statement reads what the one before it wrote.
    (
        "p = data + i % 1024; if (i < 1024) { p->s0 += 1; p->s1 += p->s0; p->s2 += p->s1; p->s0 += p->s2; }",
        [42, 21, 31, 10, 10, 10, 10, 10],
    ),
];

#[track_caller]
fn check(rig: &Rig, program: &Program, (statements, expected): &(&str, [i32; 8])) {
    let data = rig.buffer(&[[10; 8]; 1024]);
    rig.run(&program.kernel("test"), &[4096], &[64], &[&data]);
    assert_eq!(rig.read(&data).into_iter().find(|it| it != expected), None, "{statements}");
}

#[test]
fn a_store_leaves_the_other_components_to_their_work_items() {
    in_each_tier(&[UNCHECKED, "all"], |rig| {
        for case in CASES {
            check(rig, &rig.build(source(case.0), "-cl-std=CL3.0"), case);
        }
    });
}

#[test]
fn so_does_one_in_spirv_or_cxx() {
    in_each_tier(&[UNCHECKED], |rig| {
        for case in &CASES[..2] {
            check(rig, &Language::Spirv.build(rig, &source(case.0)), case);
            check(rig, &rig.build(source(case.0), "-cl-std=CLC++2021"), case);
        }
    });
}
