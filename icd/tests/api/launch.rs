//! ND-ranges: their checks, their limits, and that each work-item runs once.

use crate::harness::*;

/// Adds to each cell a number that is 1 if the work-item's ids agree with each other.
fn counter(check: &str) -> String {
    format!(
        "kernel void count(global int *cells) {{
            size_t at = 0;
            int agrees = 1;
            for (int d = 2; d >= 0; d--) {{
                size_t id = get_global_id(d) - get_global_offset(d);
                at = at * get_global_size(d) + id;
                agrees &= {check};
            }}
            cells[at] += agrees;
        }}"
    )
}

fn count(rig: &Rig, kernel: &Owned, offset: &[usize], global: &[usize], local: &[usize]) {
    let items = global.iter().product();
    let cells = rig.zeros::<i32>(items + 64);
    set_arguments(kernel, &[&cells]);
    rig.launch(kernel, offset, global, local).unwrap();
    let expected = [vec![1; items], vec![0; 64]].concat();
    assert!(rig.read(&cells) == expected, "{offset:?} {global:?} {local:?}");
}

#[test]
fn every_work_item_runs_once_whatever_the_shape() {
    let (rig, mut random) = (Rig::new(), fastrand::Rng::with_seed(3));
    let grouped = "id == get_group_id(d) * get_local_size(d) + get_local_id(d) \
        && get_num_groups(d) * get_local_size(d) == get_global_size(d)";
    for kernel in ["1", grouped].map(|check| rig.kernel(counter(check))) {
        for global in [&[1][..], &[9001], &[1, 777], &[4099, 3], &[130, 70], &[17, 5, 33]] {
            count(&rig, &kernel, &[], global, &[]);
        }
        for round in 0..40 {
            let local: Vec<_> = (0..=round % 3).map(|_| random.usize(1..=10)).collect();
            let global: Vec<_> = local.iter().map(|size| size * random.usize(1..8)).collect();
            let offset: Vec<_> =
                local.iter().map(|_| random.usize(..2) << random.u32(..40)).collect();
            count(&rig, &kernel, &offset, &global, &local);
        }
    }
}

#[test]
fn the_last_groups_of_a_non_uniform_range_are_smaller() {
    let source = counter(
        "id == get_group_id(d) * get_enqueued_local_size(d) + get_local_id(d) && get_local_size(d) \
            == min(get_enqueued_local_size(d), get_global_size(d) - (id - get_local_id(d)))",
    );
    let rig = Rig::new();
    let kernel = rig.kernel_with(&source, "-cl-std=CL3.0");
    count(&rig, &kernel, &[5, 0, 9], &[37, 10, 3], &[16, 3, 4]);
    let uniform = rig.kernel_with(&source, "-cl-std=CL3.0 -cl-uniform-work-group-size");
    let cells = rig.zeros::<i32>(37);
    set_arguments(&uniform, &[&cells]);
    assert_eq!(rig.launch(&uniform, &[], &[37], &[16]).err(), Some(CL_INVALID_WORK_GROUP_SIZE));
}

#[test]
fn wrong_ranges_get_their_codes() {
    let rig = Rig::new();
    let kernel = rig.kernel("kernel void k() {}");
    let code =
        |offset: &[_], global: &[_], local: &[_]| rig.launch(&kernel, offset, global, local).err();
    assert_eq!(code(&[], &[], &[]), Some(CL_INVALID_WORK_DIMENSION));
    assert_eq!(code(&[], &[1; 4], &[]), Some(CL_INVALID_WORK_DIMENSION));
    assert_eq!(code(&[usize::MAX], &[2], &[]), Some(CL_INVALID_GLOBAL_OFFSET));
    assert_eq!(code(&[], &[1 << 32, 1 << 32], &[]), Some(CL_INVALID_GLOBAL_WORK_SIZE));
    assert_eq!(code(&[], &[10], &[3]), Some(CL_INVALID_WORK_GROUP_SIZE));
    assert_eq!(code(&[], &[10], &[0]), Some(CL_INVALID_WORK_GROUP_SIZE));
    assert_eq!(code(&[], &[64, 64], &[64, 32]), Some(CL_INVALID_WORK_GROUP_SIZE));
    assert_eq!(code(&[], &[2048], &[2048]), Some(CL_INVALID_WORK_ITEM_SIZE));
    assert_eq!(code(&[], &[usize::MAX, 0], &[]), None);
    assert_eq!(Rig::new().launch(&kernel, &[], &[1], &[]).err(), Some(CL_INVALID_CONTEXT));
}

#[test]
fn a_required_group_size_is_the_default_and_the_only_one() {
    let rig = Rig::new();
    let kernel = rig.kernel(
        "kernel __attribute__((reqd_work_group_size(3, 1, 1)))
        void k(global int *size) { *size = get_local_size(0); }",
    );
    let size = rig.zeros::<i32>(1);
    rig.run(&kernel, &[12], &[], &[&size]);
    assert_eq!(rig.read(&size), [3]);
    assert_eq!(rig.launch(&kernel, &[], &[12], &[4]).err(), Some(CL_INVALID_WORK_GROUP_SIZE));
    assert_eq!(rig.launch(&kernel, &[], &[13], &[]).err(), Some(CL_INVALID_WORK_GROUP_SIZE));
}

#[test]
fn the_suggested_local_size_is_the_one_that_a_launch_gets() {
    type Suggest = extern "C" fn(
        cl_command_queue,
        cl_kernel,
        u32,
        *const usize,
        *const usize,
        *mut usize,
    ) -> i32;
    let suggest = extension::<Suggest>("clGetKernelSuggestedLocalWorkSizeKHR");
    let rig = Rig::new();
    let kernel = rig.kernel(
        "kernel void k(global ulong2 *p) { *p = (ulong2)(get_local_size(0), get_local_size(1)); }",
    );
    let (used, mut suggested) = (rig.zeros::<usize>(2), [0; 2]);
    for global in [[4800, 6], [7, 1000], [1, 1]] {
        rig.run(&kernel, &global, &[], &[&used]);
        check(suggest(
            rig.queue.raw,
            kernel.raw,
            2,
            null(),
            global.as_ptr(),
            suggested.as_mut_ptr(),
        ));
        assert_eq!(rig.read(&used), suggested);
    }
}

#[test]
fn all_of_the_local_memory_can_be_used_and_no_more() {
    let rig = Rig::new();
    let kernel = rig.kernel(
        "kernel void k(global int *out, local char *a, local char *b, int size) {
            for (int i = 0; i < size; i++) b[i] = 2;
            for (int i = 0; i < 3; i++) a[i] = 1;
            barrier(CLK_LOCAL_MEM_FENCE);
            for (int i = 0; i < size; i++) *out += b[i];
        }",
    );
    let all = cl_info!(usize, clGetDeviceInfo(rig.device.raw, CL_DEVICE_LOCAL_MEM_SIZE));
    let (out, rest) = (rig.zeros::<i32>(1), all as i32 - 3);
    rig.run(&kernel, &[1], &[], &[&out, &Local(3), &Local(all - 3), &rest]);
    assert_eq!(rig.read(&out), [2 * rest]);
    for size in [all - 2, usize::MAX] {
        set_arguments(&kernel, &[&out, &Local(3), &Local(size)]);
        assert_eq!(rig.launch(&kernel, &[], &[1], &[]).err(), Some(CL_OUT_OF_RESOURCES));
    }
}

#[test]
fn large_private_memory_shrinks_the_group_and_too_much_is_refused() {
    let source = "kernel void k(global uint *out, uint step) {
        uint own[WORDS];
        for (uint i = 0; i < WORDS; i += step) own[i] = i + get_global_id(0);
        barrier(CLK_GLOBAL_MEM_FENCE);
        out[get_global_id(0)] = own[WORDS - step];
    }";
    let rig = Rig::new();
    let kernel = rig.kernel_with(source, "-DWORDS=262144");
    let group = cl_info!(
        usize,
        clGetKernelWorkGroupInfo(kernel.raw, null_mut(), CL_KERNEL_WORK_GROUP_SIZE)
    );
    let out = rig.zeros::<u32>(2 * group);
    rig.run(&kernel, &[2 * group], &[group], &[&out, &4096u32]);
    assert_eq!(rig.read(&out), (258_048..).take(2 * group).collect::<Vec<_>>());
    assert_eq!(
        rig.launch(&kernel, &[], &[2 * group], &[2 * group]).err(),
        Some(CL_INVALID_WORK_GROUP_SIZE)
    );
    let kernel = rig.kernel_with(source, "-DWORDS=(1<<28)");
    set_arguments(&kernel, &[&out, &4096u32]);
    assert_eq!(rig.launch(&kernel, &[], &[1], &[]).err(), Some(CL_OUT_OF_RESOURCES));
}

#[test]
fn a_range_may_have_more_than_four_billion_work_items() {
    in_own_process(&[("FERROCL_TIER", "llvm")], || {
        let rig = Rig::new();
        let kernel = rig.kernel(
            "kernel void k(global ulong *out) {
                size_t id = get_global_id(0);
                if ((uint)id == 5) out[id >> 32] = id;
            }",
        );
        let out = rig.zeros::<u64>(2);
        rig.run(&kernel, &[(1 << 32) + 6], &[], &[&out]);
        assert_eq!(rig.read(&out), [5, (1 << 32) + 5]);
    });
}

#[test]
fn sub_group_queries_agree_with_the_kernel() {
    let rig = Rig::new();
    let source = "kernel void k(global ulong2 *p) { *p = (ulong2)(get_max_sub_group_size(), get_num_sub_groups()); }";
    let (kernel, seen) = (rig.kernel_with(source, "-cl-std=CL3.0"), rig.zeros::<usize>(2));
    let ask = |name, input: &[usize]| {
        let (size, input) = (size_of_val(input), or_null(input).cast());
        cl_array!(usize, clGetKernelSubGroupInfo(kernel.raw, null_mut(), name, size, input))
    };
    for local in [[3, 1], [10, 5], [32, 32]] {
        rig.run(&kernel, &local, &local, &[&seen]);
        let names =
            [CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE, CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE];
        assert_eq!(rig.read(&seen), names.map(|name| ask(name, &local).unwrap()[0]));
    }
    let most = ask(CL_KERNEL_MAX_NUM_SUB_GROUPS, &[]).unwrap()[0];
    assert_eq!(ask(CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT, &[most]), Ok(vec![1024, 1, 1]));
    assert_eq!(ask(CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT, &[most + 1]), Ok(vec![0; 3]));
    assert_eq!(ask(CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE, &[]), Err(CL_INVALID_VALUE));
}
