//! Checks on SYCL programs: they show the names and lines of the user's C++, and allow for oneMKL.

use super::kernel;
use crate::harness::*;

/// As DPC++ makes it without optimisation: the user's kernel calls a header's function, which stores.
const MODULE: &str = "
    %debug = OpExtInstImport \"NonSemantic.Shader.DebugInfo.200\"
    OpEntryPoint Kernel %main \"_ZTSZ4mainE4Fill\"
    OpName %put \"_ZN4sycl3_V13putEPi\"
    %own_name = OpString \"SOURCE\"
    %header_name = OpString \"/opt/include/sycl/put.hpp\"
    %captured = OpString \"_arg_cells\"
    %void = OpTypeVoid
    %int = OpTypeInt 32 0
    %1 = OpConstant %int 1
    %2 = OpConstant %int 2
    %5 = OpConstant %int 5
    %global = OpTypePointer CrossWorkgroup %int
    %private = OpTypePointer Function %global
    %signature = OpTypeFunction %void %global
    %own = OpExtInst %void %debug 35 %own_name
    %header = OpExtInst %void %debug 35 %header_name
    %variable = OpExtInst %void %debug 26 %captured %int %own %1 %1 %own %1 %1
    %put = OpFunction %void None %signature
    %to = OpFunctionParameter %global
    %put_entry = OpLabel
    %put_line = OpExtInst %void %debug 103 %header %5 %5 %1 %1
    %beyond = OpPtrAccessChain %global %to %1
    OpStore %beyond %5
    OpReturn
    OpFunctionEnd
    %main = OpFunction %void None %signature
    %cells = OpFunctionParameter %global
    %entry = OpLabel
    %home = OpVariable %private Function
    OpStore %home %cells
    %bound = OpExtInst %void %debug 28 %variable %home %own
    %line = OpExtInst %void %debug 103 %own %2 %2 %5 %5
    OpStore %cells %1
    %call = OpFunctionCall %void %put %cells
    OpReturn
    OpFunctionEnd";

#[test]
fn a_stray_access_in_a_header_is_shown_at_the_users_call() {
    let folder = tempfile::tempdir().unwrap();
    let [source, coverage, trace] = ["fill.cpp", "coverage.info", "trace.json"]
        .map(|name| folder.path().join(name).display().to_string());
    std::fs::write(&source, "// Fills.\n    put(cells);\n").unwrap();
    let variables = [
        ("FERROCL_CHECK", "1"),
        ("FERROCL_COVERAGE", &coverage),
        ("FERROCL_TRACE", &trace),
        ("SOURCE", &source),
    ];
    let Some(output) = in_own_process(&variables, || {
        let (rig, text) = (Rig::new(), MODULE.replace("SOURCE", &std::env::var("SOURCE").unwrap()));
        let (kernel, cells) = (kernel(&rig, &text, "_ZTSZ4mainE4Fill"), rig.zeros::<i32>(1));
        set_arguments(&kernel, &[&cells]);
        assert!(wait(&rig.launch(&kernel, &[], &[1], &[]).unwrap()).is_err());
    }) else {
        return;
    };
    let errors = String::from_utf8_lossy(&output.stderr);
    let start = format!("kernel 'main::Fill', {source}:2:5, work-item (0,0,0): write of 4 bytes");
    for expected in [&start, "of argument 'cells'", "2 |     put(cells);"] {
        assert!(errors.contains(expected), "{errors}");
    }
    let [coverage, trace] = [coverage, trace].map(|path| std::fs::read_to_string(path).unwrap());
    assert!(coverage.contains("FNDA:1,main::Fill\n") && coverage.contains("DA:2,1"), "{coverage}");
    assert!(trace.contains("\"main::Fill\"") && !trace.contains("_ZTS"), "{trace}");
}

#[test]
fn what_the_host_writes_straight_into_device_memory_is_initialized() {
    in_own_process(&[("FERROCL_CHECK", "uninitialized")], || {
        let rig = Rig::new();
        let allocate = extension::<clDeviceMemAllocINTEL_t>("clDeviceMemAllocINTEL").unwrap();
        let copy = extension::<clEnqueueMemcpyINTEL_t>("clEnqueueMemcpyINTEL").unwrap();
        let (context, device, queue) = (rig.context.raw, rig.device.raw, rig.queue.raw);
        // SAFETY: on this device the host can reach both allocations, which have 4000 numbers each.
        let memories = unsafe {
            let [own, copied] =
                [(); 2].map(|()| allocate(context, device, null(), 16000, 0, null_mut()));
            own.cast::<i32>().add(2000).write_bytes(0, 1500);
            check(copy(queue, CL_TRUE, copied, own, 12000, 0, null(), null_mut()));
            [own, copied]
        };
        let kernel = rig.kernel(
            "kernel void k(global int *x, global int *y) { y[x[get_global_id(0)] & 1] = 1; }",
        );
        let out = rig.zeros::<i32>(2);
        set_arguments(&kernel, &[&out, &out]);
        let is_written = memories.map(|memory| {
            check(cl!(clSetKernelArgSVMPointer(kernel.raw, 0, memory)));
            [1990, 2000, 2999, 3499, 3510]
                .map(|at| wait(&rig.launch(&kernel, &[at], &[1], &[]).unwrap()).is_ok())
        });
        let expected = [[false, true, true, true, false], [false, true, true, false, false]];
        assert_eq!(is_written, expected);
    });
}
