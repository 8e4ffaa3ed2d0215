//! The address space of a generic pointer that another thread has made.

use crate::harness::*;

/// Each group publishes three pointers, waits for the other, and looks at the other's.
const SOURCE: &str = "
typedef struct { int numbers[4]; } Numbers;
kernel void exchange(global ulong *pointers, global atomic_int *arrived, global int *out, Numbers given) {
    local int shared;
    int own[OWN], group = get_group_id(0);
    pointers[4 * group] = (ulong)(int *)&shared;
    pointers[4 * group + 1] = (ulong)(int *)&own[OWN - 1];
    pointers[4 * group + 2] = (ulong)(int *)given.numbers;
    pointers[4 * group + 3] = (ulong)(int *)out;
    atomic_fetch_add(arrived, 1);
    while (atomic_load(arrived) < get_num_groups(0)) {}
    for (int k = 0; k < 4; k++) {
        int *theirs = (int *)pointers[4 * (get_num_groups(0) - 1 - group) + k];
        out[4 * group + k] = !!to_global(theirs) + 2 * !!to_local(theirs) + 4 * !!to_private(theirs);
    }
}";

#[test]
fn memory_of_another_work_group_keeps_its_address_space() {
    for tier in ["cranelift", "llvm"] {
        in_own_process(&[("FERROCL_TIER", tier)], || {
            let rig = Rig::new();
            let units =
                cl_info!(cl_uint, clGetDeviceInfo(rig.device.raw, CL_DEVICE_MAX_COMPUTE_UNITS));
            let groups = units.min(2) as usize;
            for own in [1, 5000] {
                let kernel = rig.kernel_with(SOURCE, &format!("-cl-std=CL2.0 -DOWN={own}"));
                let (pointers, arrived) = (rig.zeros::<u64>(4 * groups), rig.zeros::<i32>(1));
                let out = rig.zeros::<i32>(4 * groups);
                rig.run(&kernel, &[groups], &[1], &[&pointers, &arrived, &out, &[0i32; 4]]);
                assert_eq!(rig.read(&out), [2, 4, 4, 1].repeat(groups));
            }
        });
    }
}
