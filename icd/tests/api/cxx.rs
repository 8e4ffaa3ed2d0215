//! C++ for OpenCL.

use crate::harness::*;

#[test]
fn the_device_reports_the_version_that_kernels_see() {
    let rig = Rig::new();
    let source = "template <typename T> T same(T x) { return x; }
        kernel void version(global uint *out) { *out = same(__OPENCL_CPP_VERSION__); }";
    let out = rig.zeros::<u32>(1);
    rig.run(&rig.kernel_with(source, "-cl-std=CLC++"), &[1], &[], &[&out]);
    let name = CL_DEVICE_CXX_FOR_OPENCL_NUMERIC_VERSION_EXT;
    let version = cl_info!(cl_version, clGetDeviceInfo(rig.device.raw, name));
    assert_eq!(rig.read(&out), [(version >> 22) * 100 + (version >> 12 & 0x3ff) * 10]);
}

#[test]
fn objects_at_program_scope_are_constructed_once_and_in_order() {
    let rig = Rig::new();
    let program = rig.build(
        "global int built;
        struct Counter {
            int value;
            Counter(int start) : value(start + 10 * built++) {}
        };
        Counter first(1), second(2);
        kernel void count(global int *out) { out[0] = first.value++; out[1] = second.value; }
        kernel void total(global int *out) { out[0] = first.value; out[1] = built; }",
        "-cl-std=CLC++",
    );
    assert_eq!(cl_text!(clGetProgramInfo(program.0.raw, CL_PROGRAM_KERNEL_NAMES)), "count;total");
    let out = rig.zeros::<i32>(2);
    for (name, expected) in [("count", [1, 12]), ("count", [2, 12]), ("total", [3, 2])] {
        rig.run(&program.kernel(name), &[1], &[], &[&out]);
        assert_eq!(rig.read(&out), expected);
    }
}
