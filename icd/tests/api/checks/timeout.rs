//! The time limit.

use super::{in_each_tier, outcome};
use crate::harness::*;

const SOURCE: &str = "
kernel void counting(global int *out) {
    for (int i = get_global_id(0); i != -1; i += 2 * *out) {}
}
kernel void with_barriers(global int *out) {
    local int tile[16];
    while (*out == 0) { tile[get_local_id(0)] = 1; barrier(CLK_LOCAL_MEM_FENCE); }
}
kernel void lock_never_released(global int *out) {
    while (atomic_cmpxchg(out, 0, 1) != 0) {}
}
kernel void jumping(global int *out) {
    again: goto again;
}
kernel void from_the_least_long(global int *out) {
    for (long i = LONG_MIN; i < 10; i++) { atomic_inc(out); }
}
kernel void brief(global int *out) { atomic_inc(out); }";

#[test]
fn a_kernel_that_never_ends_is_stopped_in_its_loop_and_the_next_one_runs() {
    in_each_tier(("FERROCL_TIMEOUT", "0.3"), |checked| {
        let (rig, program) = (&checked.rig, checked.rig.build(SOURCE, ""));
        for (name, line) in [
            ("counting", 3),
            ("with_barriers", 7),
            ("lock_never_released", 10),
            ("jumping", 13),
            ("from_the_least_long", 16),
        ] {
            let (kernel, out) = (program.kernel(name), rig.zeros::<i32>(1));
            set_arguments(&kernel, &[&out]);
            assert_eq!(outcome(rig, &kernel, &[4096], &[16]), CL_OUT_OF_RESOURCES);
            let (reports, start) =
                (checked.reports(), format!("ferrocl: timeout: kernel '{name}', <source>:{line}:"));
            assert!(matches!(&reports[..], [only] if only.starts_with(&start)), "{reports:?}");
        }
        let (kernel, out) = (program.kernel("brief"), rig.zeros::<i32>(1));
        rig.run(&kernel, &[64], &[], &[&out]);
        assert_eq!(rig.read(&out), [64]);
        // A range can be endless too.
        assert_eq!(outcome(rig, &kernel, &[1 << 46], &[]), CL_OUT_OF_RESOURCES);
    });
}
