//! What today's compilers put into modules beyond the core of SPIR-V.

use super::{build, create, map, module_with};
use crate::harness::*;

#[test]
fn hints_change_nothing() {
    let decorations = "OpExtension \"SPV_INTEL_memory_access_aliasing\"
                       OpExtension \"SPV_INTEL_optnone\"
                       OpCapability FPFastMathModeINTEL
                       OpExecutionMode %main MaxWorkgroupSizeINTEL 8 1 1
                       OpDecorate %y FPFastMathMode 196608
                       OpDecorate %to CacheControlStoreINTEL 0 1
                       %domain = OpAliasDomainDeclINTEL
                       %scope = OpAliasScopeDeclINTEL %domain
                       %scopes = OpAliasScopeListDeclINTEL %scope";
    let body = "OpCopyMemorySized %to %from %4 196610 4 %scopes %scopes 65538 4 %scopes
                %copy = OpLoad %float %to 131074 4 %scopes
                %fenced = OpArithmeticFenceEXT %float %copy
                OpLoopControlINTEL 1
                OpBranch %next
                %next = OpLabel
                %y = OpFAdd %float %fenced %x";
    let outputs: Vec<f32> = map(["%float"; 2], [decorations, "", body], &[1.5f32, -4.0]);
    assert_eq!(outputs, [3.0, -8.0]);
}

#[test]
fn a_constant_may_point_into_a_built_in_variable() {
    let declarations = "%generic = OpTypeUntypedPointerKHR Generic
                        %cast = OpSpecConstantOp %generic PtrCastToGeneric %id
                        %first = OpSpecConstantOp %generic UntypedAccessChainKHR %long3 %cast %0";
    let body =
        "%own = OpLoad %long %first\n%direct = OpLoad %long %id\n%y = OpIMul %long %own %direct";
    let outputs: Vec<u64> = map(["%long"; 2], ["", declarations, body], &[0u64; 4]);
    assert_eq!(outputs, [0, 1, 4, 9]);
}

#[test]
fn dimensions_beyond_the_third_have_size_1_and_id_0() {
    let declarations = "%size = OpVariable %id_pointer CrossWorkgroup";
    let body = "%sizes = OpLoad %long3 %size
                %own = OpVectorExtractDynamic %long %ids %x
                %all = OpVectorExtractDynamic %long %sizes %x
                %fixed = OpCompositeExtract %long %sizes 4
                %y = OpCompositeConstruct %long3 %own %all %fixed";
    let texts = ["OpDecorate %size BuiltIn GlobalSize", declarations, body];
    let outputs: Vec<[u64; 4]> = map(["%int", "%long3"], texts, &[3, 0, -1]);
    assert_eq!(outputs, [[0, 1, 1, 0], [1, 3, 1, 0], [0, 1, 1, 0]]);
}

#[test]
fn untyped_pointers_reach_variables_atomics_and_the_library() {
    let declarations = "%private = OpTypeUntypedPointerKHR Function
                        %local = OpTypeUntypedPointerKHR Workgroup
                        %event = OpTypeEvent
                        %no_event = OpConstantNull %event
                        %pair = OpTypeArray %float %2
                        %float2 = OpTypeVector %float 2
                        %int4 = OpTypeVector %int 4
                        %count = OpUntypedVariableKHR %global CrossWorkgroup %int %3
                        %shared = OpUntypedVariableKHR %local Workgroup %pair";
    let body = "%slot = OpUntypedVariableKHR %private Function %int
                %fraction = OpExtInst %float %std frexp %x %slot
                %exponent = OpLoad %int %slot
                %old = OpAtomicIAdd %int %count %1 %0 %2
                %copied = OpUntypedGroupAsyncCopyKHR %event %2 %shared %a %4 %2 %1 %no_event
                OpControlBarrier %2 %2 %0
                %total = OpAtomicLoad %int %count %1 %0
                %both = OpExtInst %float2 %std vloadn %0 %shared 2
                %second = OpCompositeExtract %float %both 1
                %whole = OpConvertFToS %int %second
                %bytes = OpPtrDiff %int %from %a
                %y = OpCompositeConstruct %int4 %exponent %total %whole %bytes";
    let outputs: Vec<[i32; 4]> = map(["%float", "%int4"], ["", declarations, body], &[1f32, 20.0]);
    assert_eq!(outputs, [[1, 7, 20, 0], [5, 7, 20, 4]]);
}

#[test]
fn long_composites_are_continued() {
    let declarations = "%triple = OpTypeStruct %int
                        OpTypeStructContinuedINTEL %int %int
                        %y = OpConstantComposite %triple %4 %2
                        OpConstantCompositeContinuedINTEL %3";
    let outputs: Vec<[i32; 3]> = map(["%int", "%triple"], ["", declarations, ""], &[0]);
    assert_eq!(outputs, [[4, 2, 3]]);
}

#[test]
fn bfloat16_conversions_round_to_nearest_even_and_keep_nans() {
    let body =
        "%narrow = OpConvertFToBF16INTEL %short %x\n%y = OpConvertBF16ToFINTEL %float %narrow";
    let inputs = [0x3f80_8000u32, 0x3f81_8000, 0xbf80_8001, 0x7f7f_ffff, 0x7f80_0001, 0xffff_ffff];
    let outputs: Vec<u32> = map(["%float"; 2], ["", "", body], &inputs);
    assert_eq!(outputs, [0x3f80, 0x3f82, 0xbf81, 0x7f80, 0x7fc0, 0xffff].map(|it| it << 16));
}

#[test]
fn work_groups_combine_and_broadcast_narrow_vectors() {
    let run = |body: &str| -> Vec<[i8; 2]> {
        let inputs = [[5i8, -3], [-7, 100], [2, 100]];
        map(["%char2"; 2], ["", "%char2 = OpTypeVector %char 2", body], &inputs)
    };
    assert_eq!(run("%y = OpGroupSMin %char2 %2 ExclusiveScan %x"), [[127, 127], [5, -3], [-7, -3]]);
    assert_eq!(run("%y = OpGroupIAdd %char2 %2 Reduce %x"), [[0, -59]; 3]);
    assert_eq!(run("%y = OpGroupBroadcast %char2 %2 %x %1"), [[-7, 100]; 3]);
}

#[test]
fn uniform_group_instructions_work_in_both_scopes() {
    for scope in ["%2", "%3"] {
        let body = format!(
            "%product = OpGroupIMulKHR %int {scope} InclusiveScan %x
             %bits = OpGroupBitwiseXorKHR %int {scope} Reduce %x
             %large = OpUGreaterThan %bool %x %2
             %seen = OpGroupLogicalOrKHR %bool {scope} ExclusiveScan %large
             %flag = OpSelect %int %seen %1 %0
             %y = OpCompositeConstruct %triple %product %bits %flag"
        );
        let texts = ["", "%triple = OpTypeArray %int %3", &body];
        let outputs: Vec<[i32; 3]> = map(["%int", "%triple"], texts, &[2, 3, 4]);
        assert_eq!(outputs, [[2, 5, 0], [6, 5, 0], [24, 5, 1]], "{scope}");
    }
}

#[test]
fn sub_groups_read_blocks_of_bytes() {
    let body = "%y = OpSubgroupBlockReadINTEL %char %a";
    let inputs: Vec<u8> = (100..116).collect();
    let texts = ["OpExecutionMode %main 35 8 ; SubgroupSize", "", body];
    let outputs: Vec<u8> = map(["%char"; 2], texts, &inputs);
    assert_eq!(outputs, inputs[..8].repeat(2));
}

#[test]
fn a_kernel_runs_beside_one_that_is_unsupported() {
    let odd = "%odd = OpFunction %void None %signature
               %start = OpLabel
               OpEmitVertex
               OpReturn
               OpFunctionEnd";
    let rig = Rig::new();
    let program =
        create(&rig, &module_with("OpEntryPoint Kernel %odd \"odd\"", odd, "OpStore %a %4"));
    check(build(&program));
    let log = rig.build_log(&program);
    assert!(log.contains("'odd' is left out") && log.contains("OpEmitVertex"), "{log}");
    let missing = cl_create!(clCreateKernel(program.0.raw, c"odd".as_ptr()));
    assert_eq!(missing, Err(CL_INVALID_KERNEL_NAME));
    let out = rig.zeros::<i32>(1);
    rig.run(&program.kernel("k"), &[1], &[], &[&out, &out]);
    assert_eq!(rig.read(&out), [4]);
}

#[test]
fn a_bound_on_the_error_is_met_or_refused() {
    let decorations = "OpDecorate %third FPMaxErrorDecorationINTEL 2.5
                       OpDecorate %y FPMaxErrorDecorationINTEL 1.0";
    let declarations = "%three = OpConstant %float 3.0";
    let body = "%third = OpFDiv %float %x %three
                %y = OpExtInst %float %std pow %third %x";
    let inputs: Vec<f32> = (1..200).map(|it| it as f32 / 7.0).collect();
    let outputs: Vec<f32> = map(["%float"; 2], [decorations, declarations, body], &inputs);
    for (x, y) in inputs.into_iter().zip(outputs) {
        assert_eq!(y, f64::from(x / 3.0).powf(x.into()) as f32, "{x}");
    }

    let rig = Rig::new();
    let (decoration, body) =
        ("OpDecorate %y FPMaxErrorDecorationINTEL 0.5", "%y = OpExtInst %float %std sin %three");
    let program = create(&rig, &module_with(decoration, declarations, body));
    assert_eq!(build(&program), CL_BUILD_PROGRAM_FAILURE);
    assert!(rig.build_log(&program).contains("sin to within 0.5 ulps is not supported"));
}

#[test]
fn a_fused_multiply_add_rounds_once() {
    let (x, body) = (1.0 + f32::EPSILON, "%z = OpFNegate %float %c\n%y = OpFmaKHR %float %x %x %z");
    let outputs: Vec<f32> =
        map(["%float"; 2], ["", "%c = OpConstant %float 1.0000002", body], &[x]);
    assert_eq!(outputs, [f32::EPSILON * f32::EPSILON]);
}
