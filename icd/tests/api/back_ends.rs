//! What both back ends owe a kernel: valid code, the same NaNs, and a name in a debugger.

use std::process::Command;

use crate::cache::passes;
use crate::harness::*;

const TIERS: [&str; 2] = ["cranelift", "llvm"];

pub fn in_both_tiers(body: impl FnOnce()) {
    if is_child() {
        return body();
    }
    for tier in TIERS {
        passes(child().env("FERROCL_TIER", tier).env("FERROCL_VERIFY", "1"));
    }
}

#[test]
fn pointers_may_be_kept_in_private_arrays_and_compared() {
    in_both_tiers(|| {
        let rig = Rig::new();
        let kernel = rig.kernel(
            "kernel void pick(global int *low, global int *high, global int *out, int which) {
                int i = get_global_id(0);
                global int *both[2] = {low, high}, *here = both[which] + i;
                global int *other = both[which] + low[i] % 512;
                out[i] = *here + 1000 * (other < here) + 10000 * (int)(here - other);
            }",
        );
        let (low, high): (Vec<i32>, Vec<i32>) = (0..512).map(|i| (i * 37, -i)).unzip();
        let (buffers, out) = ([rig.buffer(&low), rig.buffer(&high)], rig.zeros::<i32>(512));
        rig.run(&kernel, &[512], &[64], &[&buffers[0], &buffers[1], &out, &1i32]);
        let expected =
            |i: i32| -i + 1000 * i32::from(i * 37 % 512 < i) + 10000 * (i - i * 37 % 512);
        assert_eq!(rig.read(&out), (0..512).map(expected).collect::<Vec<_>>());
    });
}

#[test]
fn arithmetic_gives_a_positive_nan_and_moves_keep_the_sign() {
    in_both_tiers(|| {
        let rig = Rig::new();
        let kernel = rig.kernel(
            "kernel void signs(global const float *zero, global const float *nan, global float *out) {
                int i = get_global_id(0);
                float z = zero[i], n = nan[i], one[2] = {1, 1}, product = n;
                for (int k = 0; k < 2; k++) product *= one[k];
                float all[8] = {z / z, sqrt(z - 1), z - n, product, copysign(1.0f, z * INFINITY),
                                signbit(fma(-z, n, z)) ? -1 : 1, -(z / z), z == 0 ? n : z * n};
                for (int k = 0; k < 8; k++) out[8 * i + k] = all[k];
            }",
        );
        let (zero, nan) = (rig.zeros::<f32>(64), rig.buffer(&[u32::MAX; 64]));
        let out = rig.zeros::<u32>(8 * 64);
        rig.run(&kernel, &[64], &[], &[&zero, &nan, &out]);
        let (nan, one) = (0x7fc0_0000, 1f32.to_bits());
        assert_eq!(
            rig.read(&out),
            [nan, nan, nan, nan, one, one, nan | 1 << 31, u32::MAX].repeat(64)
        );
    });
}

#[test]
fn kernels_run_where_no_page_may_become_executable() {
    in_both_tiers(|| {
        let refuses = libc::c_ulong::from(libc::PR_MDWE_REFUSE_EXEC_GAIN);
        // SAFETY: it takes no pointer. Linux before 6.3 has no such policy.
        let is_refused = unsafe { libc::prctl(libc::PR_SET_MDWE, refuses, 0u64, 0u64, 0u64) } == 0;
        let rig = Rig::new();
        let kernel = rig.kernel(
            "constant int table[2] = {5, 7}; kernel void k(global int *x) { *x = table[*x]; }",
        );
        let cell = rig.buffer(&[1]);
        rig.run(&kernel, &[1], &[], &[&cell]);
        assert_eq!(rig.read(&cell), [7]);
        let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
        assert_eq!(maps.contains("ferrocl-kernel"), is_refused);
    });
}

#[test]
fn a_debugger_names_a_kernel_that_crashes_and_unwinds_from_it() {
    if is_child() {
        let rig = Rig::new();
        // Its code is unmapped before the crash.
        rig.run(&rig.kernel("kernel void earlier() {}"), &[1], &[], &[]);
        let kernel = rig.kernel(
            "kernel void stray(ulong address) {
                int table[300];
                for (int i = 0; i < 300; i++) table[i] = i * address;
                ((global int *)address)[get_global_id(0)] = table[address % 300];
            }",
        );
        return rig.run(&kernel, &[64], &[64], &[&64u64]);
    }
    for tier in TIERS {
        let (test, mut gdb) = (child(), Command::new("gdb"));
        gdb.args(["-batch", "-nx", "-ex", "run", "-ex", "backtrace", "--args"]);
        gdb.arg(test.get_program()).args(test.get_args()).env("FERROCL_TIER", tier);
        gdb.envs(test.get_envs().filter_map(|(name, value)| Some((name, value?))));
        let text = String::from_utf8(gdb.output().unwrap().stdout).unwrap();
        let frames: Vec<_> = text.lines().filter(|line| line.starts_with('#')).collect();
        assert!(frames.first().is_some_and(|frame| frame.contains(" in stray")), "{text}");
        assert!(frames[1..3].iter().any(|frame| frame.contains("ferrocl_runtime")), "{text}");
        assert!(frames.iter().any(|frame| frame.contains("thread_start")), "{text}");
    }
}
