//! Rules of the specifications that only SPIR-V can express.

use super::{kernel, map, module_with};
use crate::harness::*;

#[test]
fn a_required_number_of_sub_groups_is_reported_chosen_and_enforced() {
    let rig = Rig::new();
    for mode in ["SubgroupsPerWorkgroup 3", "SubgroupsPerWorkgroupId %3"] {
        let decorations = format!(
            "OpExecutionMode %main 35 8 ; SubgroupSize, which is also the name of a built-in
             OpExecutionMode %main {mode}
             OpDecorate %count BuiltIn NumSubgroups"
        );
        let declarations = "%input = OpTypePointer Input %int\n%count = OpVariable %input Input";
        let body = "%n = OpLoad %int %count\nOpStore %a %n";
        let kernel = kernel(&rig, &module_with(&decorations, declarations, body), "k");
        let name = CL_KERNEL_COMPILE_NUM_SUB_GROUPS;
        let count =
            cl_info!(usize, clGetKernelSubGroupInfo(kernel.raw, rig.device.raw, name, 0, null()));
        assert_eq!(count, 3);
        let out = rig.zeros::<i32>(1);
        rig.run(&kernel, &[48], &[], &[&out, &out]);
        assert_eq!(rig.read(&out), [3]);
        let errors = [16, 17, 24, 25].map(|size| rig.launch(&kernel, &[], &[size], &[size]).err());
        let refusal = Some(CL_INVALID_WORK_GROUP_SIZE);
        assert_eq!(errors, [refusal, None, None, refusal]);
        rig.finish();
    }
}

#[test]
fn a_buffer_must_end_at_the_largest_offset() {
    let rig = Rig::new();
    let decorations = "OpDecorate %a MaxByteOffset 15\nOpDecorateId %b MaxByteOffsetId %3";
    let kernel = kernel(&rig, &module_with(decorations, "", ""), "k");
    let set = |(index, bytes)| {
        let buffer = rig.zeros::<u8>(bytes);
        let (size, value) = buffer.bytes();
        cl!(clSetKernelArg(kernel.raw, index, size, value))
    };
    let refusal = CL_MAX_SIZE_RESTRICTION_EXCEEDED;
    assert_eq!([(0, 16), (0, 17), (1, 4), (1, 5)].map(set), [0, refusal, 0, refusal]);
}

#[test]
fn arguments_are_not_described() {
    let rig = Rig::new();
    let (kernel, mut size) = (kernel(&rig, &module_with("", "", ""), "k"), 0);
    let code = cl!(clGetKernelArgInfo(kernel.raw, 0, CL_KERNEL_ARG_NAME, 0, null_mut(), &mut size));
    assert_eq!(code, CL_KERNEL_ARG_INFO_NOT_AVAILABLE);
}

#[test]
fn a_block_tells_its_number_of_sub_groups_and_the_size_for_one() {
    let declarations = "%int4 = OpTypeVector %int 4
                        %many = OpConstant %int 1073741824
                        %generic = OpTypePointer Generic %char
                        %captures = OpConstantNull %generic
                        %block_type = OpTypeFunction %void %generic
                        %block = OpFunction %void None %block_type
                        %unused = OpFunctionParameter %generic
                        %start = OpLabel
                        OpReturn
                        OpFunctionEnd";
    let body = "%largest = OpGetKernelWorkGroupSize %int %block %captures %1 %1
                %most = OpGetKernelMaxNumSubgroups %int %block %captures %1 %1
                %two = OpGetKernelLocalSizeForSubgroupCount %int %2 %block %captures %1 %1
                %none = OpGetKernelLocalSizeForSubgroupCount %int %many %block %captures %1 %1
                %y = OpCompositeConstruct %int4 %largest %most %two %none";
    let [largest, most, two, none]: [u32; 4] =
        map(["%int", "%int4"], ["", declarations, body], &[0])[0];
    assert!(most > 2);
    assert_eq!([most * two / 2, none], [largest, 0]);
}

#[test]
fn constants_may_be_remainders_of_floats() {
    let declarations = "%pair = OpTypeArray %float %2
                        %dividend = OpSpecConstant %float -7.5
                        %divisor = OpConstant %float 4.0
                        %rem = OpSpecConstantOp %float FRem %dividend %divisor
                        %mod = OpSpecConstantOp %float FMod %dividend %divisor
                        %both = OpSpecConstantComposite %pair %rem %mod
                        %table = OpUntypedVariableKHR %global CrossWorkgroup %pair %both";
    let body = "%y = OpLoad %pair %table";
    let outputs: Vec<[f32; 2]> = map(["%int", "%pair"], ["", declarations, body], &[0]);
    assert_eq!(outputs, [[-3.5, 0.5]]);
}
