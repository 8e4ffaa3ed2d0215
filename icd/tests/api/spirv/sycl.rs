//! What SYCL's `assert`, `device_global` and `bfloat16` need of the device.

use std::ffi::{CStr, c_char};

use super::{build, create, kernel, map, module_with};
use crate::harness::*;

type Transfer = unsafe extern "C" fn(
    cl_command_queue,
    cl_program,
    *const c_char,
    cl_bool,
    usize,
    usize,
    *mut i32,
    cl_uint,
    *const cl_event,
    *mut cl_event,
) -> cl_int;

#[test]
fn the_host_reads_and_writes_a_variable_by_its_name() {
    let rig = Rig::new();
    let declarations = "%pair = OpTypeArray %int %2
                        %variable = OpUntypedVariableKHR %global CrossWorkgroup %pair";
    let body = "%second = OpUntypedAccessChainKHR %global %pair %variable %1
                %old = OpAtomicIAdd %int %second %1 %0 %3";
    let [read, write] = ["Read", "Write"].map(|verb| {
        extension::<Option<Transfer>>(&format!("clEnqueue{verb}GlobalVariableINTEL")).unwrap()
    });
    let forms = ["HostAccessINTEL 3 \"n\"", "6147 2 \"n\"", "LinkageAttributes \"n\" Export"];
    for decoration in forms.map(|form| format!("OpDecorate %variable {form}")) {
        let program = create(&rig, &module_with(&decoration, declarations, body));
        let transfer = |function: Transfer, name: &CStr, offset, number: &mut i32| {
            let (queue, program, name) = (rig.queue.raw, program.0.raw, name.as_ptr());
            // SAFETY: the number has the four bytes, and the call blocks.
            unsafe { function(queue, program, name, 1, 4, offset, number, 0, null(), null_mut()) }
        };
        let mut number = 30;
        assert_eq!(transfer(write, c"n", 4, &mut number), CL_INVALID_PROGRAM_EXECUTABLE);
        check(build(&program));
        check(transfer(write, c"n", 4, &mut number));
        let unused = rig.zeros::<i32>(1);
        rig.run(&program.kernel("k"), &[4], &[], &[&unused, &unused]);
        check(transfer(read, c"n", 4, &mut number));
        assert_eq!(number, 42);
        assert_eq!(transfer(read, c"n", 5, &mut number), CL_INVALID_VALUE);
        assert_eq!(transfer(read, c"m", 0, &mut number), CL_INVALID_ARG_VALUE);
    }
}

#[test]
fn a_false_assertion_is_shown_and_fails_the_launch() {
    let Some(output) = in_own_process(&[], || {
        let decorations = "OpDecorate %fail LinkageAttributes \"__assert_fail\" Import";
        let declarations = "%constant = OpTypeUntypedPointerKHR UniformConstant
                            %word = OpConstant %int \"i<4\"
                            %text = OpUntypedVariableKHR %constant UniformConstant %int %word
                            %name = OpConstant %int \"a.c\"
                            %file = OpUntypedVariableKHR %constant UniformConstant %int %name
                            %none = OpConstantNull %constant
                            %fail_type = OpTypeFunction %void %constant %constant %int %constant
                            %fail = OpFunction %void None %fail_type
                            OpFunctionEnd";
        let body = "%narrow = OpUConvert %int %i
                    %holds = OpULessThan %bool %narrow %4
                    OpBranchConditional %holds %end %false
                    %false = OpLabel
                    %call = OpFunctionCall %void %fail %text %file %3 %none
                    OpUnreachable
                    %end = OpLabel";
        let rig = Rig::new();
        let kernel = kernel(&rig, &module_with(decorations, declarations, body), "k");
        let unused = rig.zeros::<i32>(1);
        rig.run(&kernel, &[4], &[], &[&unused, &unused]);
        assert!(wait(&rig.launch(&kernel, &[], &[5], &[]).unwrap()).is_err());
    }) else {
        return;
    };
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(errors.contains("a.c:3, work-item (4,0,0): assertion `i<4` failed"), "{errors}");
}

#[test]
fn the_device_supplies_the_conversions_of_bfloat16() {
    let decorations = "OpDecorate %narrow LinkageAttributes \"__devicelib_ConvertFToBF16INTEL\" Import
                       OpDecorate %widen LinkageAttributes \"__devicelib_ConvertBF16ToFINTELVec1\" Import";
    let declarations = "%narrow_type = OpTypeFunction %short %global
                        %narrow = OpFunction %short None %narrow_type
                        OpFunctionEnd
                        %widen = OpFunction %void None %signature
                        OpFunctionEnd";
    let body = "%half = OpFunctionCall %short %narrow %from
                OpStore %to %half
                %call = OpFunctionCall %void %widen %to %to
                %y = OpLoad %float %to";
    let outputs: Vec<f32> =
        map(["%float"; 2], [decorations, declarations, body], &[257f32, 259.0, -1.5]);
    assert_eq!(outputs, [256.0, 260.0, -1.5]);
}
