//! Kinds of valid program that OpenCL devices are known to get wrong, each in both tiers.

use crate::binary::{binary, load};
use crate::harness::*;

/// Makes a module with one test of the function of the same name for each tier.
macro_rules! in_both_tiers {
    ($($name:ident),* $(,)?) => {$(
        mod $name {
            #[test]
            fn cranelift() {
                super::in_own_process(&[("FERROCL_TIER", "cranelift")], || super::$name(&super::Rig::new()));
            }

            #[test]
            fn llvm() {
                super::in_own_process(&[("FERROCL_TIER", "llvm")], || super::$name(&super::Rig::new()));
            }
        }
    )*};
}

in_both_tiers![
    arguments_switch_barriers_on_and_off_inside_loops,
    whole_groups_return_before_and_between_barriers,
    large_private_arrays_outlive_barriers_in_the_largest_group,
    goto_leaves_and_restarts_nested_loops,
    each_work_item_has_its_own_copy_of_a_struct_argument,
    compare_exchange_loops_lose_no_update,
    reads_outside_an_image_follow_the_sampler,
    sub_buffers_of_odd_sizes_share_a_launch,
    a_binary_tells_kernels_of_similar_names_apart,
];

fn table<T>(count: usize, element: impl FnMut(usize) -> T) -> Vec<T> {
    (0..count).map(element).collect()
}

fn arguments_switch_barriers_on_and_off_inside_loops(rig: &Rig) {
    let kernel = rig.kernel(
        "kernel void mix(global uint *out, uint outer, uint stages) {
            local uint shared[64];
            uint me = get_local_id(0), size = get_local_size(0), value = get_global_id(0);
            for (uint round = 0; round < outer; round++)
                for (uint stage = 0; stage <= round; stage++) {
                    value = value * 5 + stage;
                    if (!(stages >> stage & 1)) continue;
                    shared[me] = value;
                    barrier(CLK_LOCAL_MEM_FENCE);
                    value ^= shared[(me + stage + 1) % size];
                    barrier(CLK_LOCAL_MEM_FENCE);
                }
            if (stages & 8) barrier(CLK_GLOBAL_MEM_FENCE);
            out[get_global_id(0)] = value;
        }",
    );
    for (size, outer, stages) in [(64, 3, 0u32), (64, 4, 5), (37, 4, 15), (5, 3, 2), (37, 0, 8)] {
        let mut values = table(2 * size, |i| i as u32);
        for stage in (0..outer).flat_map(|round| 0..=round) {
            values.iter_mut().for_each(|value| *value = value.wrapping_mul(5).wrapping_add(stage));
            if stages >> stage & 1 == 1 {
                let other = |i| values[i / size * size + (i + stage as usize + 1) % size];
                values = table(2 * size, |i| values[i] ^ other(i));
            }
        }
        let out = rig.zeros::<u32>(2 * size);
        rig.run(&kernel, &[2 * size], &[size], &[&out, &outer, &stages]);
        assert_eq!(rig.read(&out), values, "groups of {size}, {outer} rounds, stages {stages:b}");
    }
}

fn whole_groups_return_before_and_between_barriers(rig: &Rig) {
    let kernel = rig.kernel(
        "kernel void leave(global const uint *exits, global uint *out) {
            local uint ids[20];
            uint me = get_local_id(0), i = get_global_id(0);
            for (uint step = 0; step < 3; step++) {
                // The same for the whole group, but no compiler can tell.
                if (exits[i] == step) return;
                ids[me] = i + step;
                barrier(CLK_LOCAL_MEM_FENCE);
                out[i] += ids[19 - me];
                barrier(CLK_LOCAL_MEM_FENCE);
            }
        }",
    );
    let exits = table(100, |i| [2, 0, 3, 1, 0][i / 20]);
    let out = rig.zeros::<u32>(100);
    rig.run(&kernel, &[100], &[20], &[&rig.buffer(&exits), &out]);
    let mirror = |i: usize| (i / 20 * 20 + 19 - i % 20) as u32;
    assert_eq!(
        rig.read(&out),
        table(100, |i| (0..exits[i]).map(|step| mirror(i) + step).sum::<u32>())
    );
}

fn large_private_arrays_outlive_barriers_in_the_largest_group(rig: &Rig) {
    let kernel = rig.kernel(
        "kernel void keep(global ulong *out) {
            ulong history[700];
            size_t i = get_global_id(0);
            for (int k = 0; k < 700; k++) history[(k + i) % 700] = i << 20 | k;
            barrier(CLK_LOCAL_MEM_FENCE);
            out[i] = history[out[i]];
        }",
    );
    let group = cl_info!(
        usize,
        clGetKernelWorkGroupInfo(kernel.raw, rig.device.raw, CL_KERNEL_WORK_GROUP_SIZE)
    );
    let out = rig.buffer(&table(3 * group, |i| 2 * i % 700));
    rig.run(&kernel, &[3 * group], &[group], &[&out]);
    assert_eq!(rig.read(&out), table(3 * group, |i| (i << 20) | (i % 700)));
}

fn goto_leaves_and_restarts_nested_loops(rig: &Rig) {
    let kernel = rig.kernel(
        "kernel void factor(global uint *out) {
            uint n = get_global_id(0), a, b, tries = 0;
        again:
            for (a = 2; a < 9; a++)
                for (b = a; b < 9; b++) {
                    if (a * b == n) goto found;
                    if (a + b == n) { n += 7; tries++; goto again; }
                }
            a = b = 0;
        found:
            out[get_global_id(0)] = 100 * tries + 10 * a + b;
        }",
    );
    fn factor(n: usize) -> u32 {
        let mut pairs = (2..9).flat_map(|a| (a..9).map(move |b| (a, b)));
        match pairs.find(|(a, b)| a * b == n || a + b == n) {
            Some((a, b)) if a * b == n => (10 * a + b) as u32,
            Some(_) => 100 + factor(n + 7),
            None => 0,
        }
    }
    let out = rig.zeros::<u32>(70);
    rig.run(&kernel, &[70], &[35], &[&out]);
    assert_eq!(rig.read(&out), table(70, factor));
}

fn each_work_item_has_its_own_copy_of_a_struct_argument(rig: &Rig) {
    let kernel = rig.kernel(
        "typedef struct { uchar low, high; } Pair;
        typedef struct { uchar flag; uint counts[4]; } Tally;
        kernel void count(Pair pair, ushort between, Tally tally, global uint *out) {
            uint i = get_global_id(0);
            tally.counts[i % 4] += i;
            pair.high += i;
            barrier(CLK_LOCAL_MEM_FENCE);
            out[i] = tally.flag * between + pair.low * pair.high + tally.counts[i % 3];
        }",
    );
    let out = rig.zeros::<u32>(48);
    // The second launch shows that the first changed no argument.
    set_arguments(&kernel, &[&[3u8, 4], &100u16, &[0xffff_ff02u32, 1000, 2000, 3000, 4000], &out]);
    for _ in 0..2 {
        rig.launch(&kernel, &[], &[48], &[24]).unwrap();
    }
    let count = |i| 1000 * (i % 3 + 1) + if i % 3 == i % 4 { i } else { 0 };
    assert_eq!(rig.read(&out), table(48, |i| (200 + 3 * (4 + i) + count(i)) as u32));
}

fn compare_exchange_loops_lose_no_update(rig: &Rig) {
    let kernel = rig.kernel(
        "#define ADD(cell, term) for (int old = as_int(cell), seen; \\
            (seen = atomic_cmpxchg(&cell, old, as_int(as_float(old) + term))) != old;) old = seen
        kernel void add(volatile global int *total) {
            volatile local int sums[3];
            size_t me = get_local_id(0);
            if (me < 3) sums[me] = 0;
            barrier(CLK_LOCAL_MEM_FENCE);
            ADD(sums[me % 3], (float)me);
            barrier(CLK_LOCAL_MEM_FENCE);
            ADD(total[0], as_float(sums[me % 3]));
        }",
    );
    let total = rig.zeros::<f32>(1);
    rig.run(&kernel, &[50 * 42], &[42], &[&total]);
    assert_eq!(rig.read(&total), [(50 * 14 * (0..42).sum::<i32>()) as f32]);
}

fn reads_outside_an_image_follow_the_sampler(rig: &Rig) {
    let kernel = rig.kernel(
        "kernel void around(read_only image2d_t image, sampler_t sampler, global uint4 *out) {
            int2 at = (int2)(get_global_id(0), get_global_id(1));
            uint4 whole = read_imageui(image, sampler, at - 3);
            uint4 real = read_imageui(image, sampler, convert_float2(at) - 2.75f);
            out[at.y * 10 + at.x] = (uint4)(whole.xw, real.xw);
        }",
    );
    let pixels = table(4 * 2, |i| [i as u8 + 1; 4]);
    let image = rig.image(CL_MEM_OBJECT_IMAGE2D, (CL_RGBA, CL_UNSIGNED_INT8), [4, 2, 1], &pixels);
    for mode in [CL_ADDRESS_CLAMP, CL_ADDRESS_CLAMP_TO_EDGE] {
        let sampler =
            cl_create!(clCreateSampler(rig.context.raw, CL_FALSE, mode, CL_FILTER_NEAREST));
        let out = rig.zeros::<[u32; 4]>(10 * 8);
        rig.run(&kernel, &[10, 8], &[], &[&image, &Owned::sampler(sampler.unwrap()), &out]);
        let expected = table(10 * 8, |i| {
            let (x, y) = (i as i32 % 10 - 3, i as i32 / 10 - 3);
            let (column, row) = (x.clamp(0, 3), y.clamp(0, 1));
            let border = mode == CL_ADDRESS_CLAMP && (column, row) != (x, y);
            [if border { 0 } else { (4 * row + column + 1) as u32 }; 4]
        });
        assert_eq!(rig.read(&out), expected, "mode {mode:#x}");
    }
}

fn sub_buffers_of_odd_sizes_share_a_launch(rig: &Rig) {
    let kernel = rig.kernel(
        "kernel void swap(global uchar *a, global uchar *b) {
            size_t i = get_global_id(0);
            uchar held = a[i];
            a[i] = b[i];
            b[i] = held;
        }",
    );
    let step =
        cl_info!(u32, clGetDeviceInfo(rig.device.raw, CL_DEVICE_MEM_BASE_ADDR_ALIGN)) as usize / 8;
    let mut bytes = table(3 * step, |i| (i % 251) as u8);
    let parent = rig.buffer(&bytes);
    for size in [1, 17, step - 1] {
        let [a, b] = [step, 2 * step].map(|origin| {
            let (kind, region) = (CL_BUFFER_CREATE_TYPE_REGION, cl_buffer_region { origin, size });
            let region = (&raw const region).cast();
            Owned::memory(
                cl_create!(clCreateSubBuffer(parent.memory.raw, 0, kind, region)).unwrap(),
            )
        });
        rig.run(&kernel, &[size], &[], &[&a, &b]);
        (0..size).for_each(|i| bytes.swap(step + i, 2 * step + i));
        assert_eq!(rig.read(&parent), bytes, "size {size}");
    }
}

fn a_binary_tells_kernels_of_similar_names_apart(rig: &Rig) {
    let built = rig.build(
        "kernel void step_1(global int *out, int a) { out[0] = a; }
        kernel void step_10(long a, short b, global int *out) { out[1] = a * b; }
        kernel void step_(global int *out) { out[2] = out[0] + out[1]; }",
        "",
    );
    let other = Rig::new();
    let program = load(&other, &binary(&built)).unwrap();
    check(cl!(clBuildProgram(program.0.raw, 0, null(), null(), None, null_mut())));
    let out = other.zeros::<i32>(3);
    other.run(&program.kernel("step_10"), &[1], &[], &[&6i64, &7i16, &out]);
    other.run(&program.kernel("step_1"), &[1], &[], &[&out, &5]);
    other.run(&program.kernel("step_"), &[1], &[], &[&out]);
    assert_eq!(other.read(&out), [5, 42, 47]);
}

#[test]
fn printf_takes_the_widest_vectors_and_what_follows_them() {
    let Some(output) = in_own_process(&[], || {
        let rig = Rig::new();
        let kernel = rig.kernel(
            r#"kernel void show(global const long16 *p) {
                printf("<%v16ld %c %.1v8lf %v3hd %s>\n", *p, '+', convert_double8(p->hi), (short3)(-2), "last");
            }"#,
        );
        rig.run(&kernel, &[1], &[], &[&rig.buffer(&table(16, |i| i as i64 - 3))]);
    }) else {
        return;
    };
    let expected = "<-3,-2,-1,0,1,2,3,4,5,6,7,8,9,10,11,12 + 5.0,6.0,7.0,8.0,9.0,10.0,11.0,12.0 -2,-2,-2 last>\n";
    let printed = String::from_utf8_lossy(&output.stdout);
    assert!(printed.contains(expected), "{printed}");
}

#[test]
fn a_quoted_include_folder_may_hold_spaces() {
    let folder = tempfile::Builder::new().prefix("two  spaces -D ").tempdir().unwrap();
    std::fs::write(folder.path().join("base.h"), "#define BASE 30").unwrap();
    let rig = Rig::new();
    for gap in ["", " "] {
        let options = format!(r#" -I{gap}"{}" -D{gap}MORE="4 + 5""#, folder.path().display());
        let source = "#include <base.h>\nkernel void sum(global int *out) { *out = BASE + MORE; }";
        let out = rig.zeros::<i32>(1);
        rig.run(&rig.kernel_with(source, &options), &[1], &[], &[&out]);
        assert_eq!(rig.read(&out), [39], "{options}");
    }
}

#[test]
fn an_empty_range_runs_nothing_but_keeps_its_place_in_the_queue() {
    let rig = Rig::new();
    let (kernel, out) =
        (rig.kernel("kernel void mark(global int *out) { *out = 1; }"), rig.zeros::<i32>(1));
    set_arguments(&kernel, &[&out]);
    let status = |event: &Owned| {
        cl_info!(cl_int, clGetEventInfo(event.raw, CL_EVENT_COMMAND_EXECUTION_STATUS))
    };
    for (global, local) in [(&[0][..], &[][..]), (&[0, 6], &[1, 3]), (&[3, 3, 0], &[])] {
        let gate = rig.user_event();
        check(cl!(clEnqueueBarrierWithWaitList(rig.queue.raw, 1, &gate.raw, null_mut())));
        let launch = rig.launch(&kernel, &[], global, local).unwrap();
        check(cl!(clFlush(rig.queue.raw)));
        let held = status(&launch);
        check(cl!(clSetUserEventStatus(gate.raw, CL_COMPLETE)));
        rig.finish();
        assert!(held > CL_COMPLETE && status(&launch) == CL_COMPLETE, "{global:?}");
    }
    assert_eq!(rig.read(&out), [0]);
}
