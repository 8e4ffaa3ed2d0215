//! Kernels as the LLVM translator writes them: an entry point that calls the body, structs by
//! value, and ids that are read through pointers.

use super::kernel;
use crate::harness::*;

/// Stores the sum of the id in dimension 1 and a struct's second member, after `change`.
fn sums(change: &str) -> Vec<u64> {
    let text = format!(
        "OpEntryPoint Kernel %wrapper \"k\"
         OpDecorate %id BuiltIn GlobalInvocationId
         OpDecorate %body LinkageAttributes \"k\" Export
         OpDecorate %pair FuncParamAttr ByVal
         OpDecorate %outer_pair FuncParamAttr ByVal
         %void = OpTypeVoid
         %bool = OpTypeBool
         %int = OpTypeInt 32 0
         %long = OpTypeInt 64 0
         %1 = OpConstant %int 1
         %long3 = OpTypeVector %long 3
         %struct = OpTypeStruct %long %long
         %by_value = OpTypePointer Function %struct
         %private = OpTypePointer Function %long
         %global = OpTypePointer CrossWorkgroup %long
         %id_pointer = OpTypePointer CrossWorkgroup %long3
         %id = OpVariable %id_pointer CrossWorkgroup
         %signature = OpTypeFunction %void %by_value %global
         %body = OpFunction %void None %signature
         %pair = OpFunctionParameter %by_value
         %out = OpFunctionParameter %global
         %entry = OpLabel
         %ids = OpBitcast %global %id
         %second_id = OpInBoundsPtrAccessChain %global %ids %1
         %y = OpLoad %long %second_id
         %member = OpInBoundsAccessChain %private %pair %1
         %old = OpLoad %long %member
         %doubled = OpIAdd %long %old %old
         {change}
         %new = OpLoad %long %member
         %sum = OpIAdd %long %new %y
         %to = OpPtrAccessChain %global %out %y
         OpStore %to %sum
         OpReturn
         OpFunctionEnd
         %wrapper = OpFunction %void None %signature
         %outer_pair = OpFunctionParameter %by_value
         %outer_out = OpFunctionParameter %global
         %outer_entry = OpLabel
         %call = OpFunctionCall %void %body %outer_pair %outer_out
         OpReturn
         OpFunctionEnd"
    );
    let rig = Rig::new();
    let out = rig.zeros::<u64>(3);
    rig.run(&kernel(&rig, &text, "k"), &[1, 3], &[], &[&[5u64, 70], &out]);
    rig.read(&out)
}

#[test]
fn each_work_item_has_its_own_copy_of_a_struct_that_it_changes() {
    assert_eq!(sums(""), [70, 71, 72]);
    assert_eq!(sums("OpStore %member %doubled"), [140, 141, 142]);
    let chosen = "%same = OpPtrEqual %bool %member %member
                  %hidden = OpSelect %private %same %member %member
                  OpStore %hidden %doubled";
    assert_eq!(sums(chosen), [140, 141, 142]);
}
