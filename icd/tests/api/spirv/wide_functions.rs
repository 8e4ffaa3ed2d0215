//! Functions, conversions and vectors of integers of unusual widths, compared with Rust's integers.

use super::map;

const HUGE: &str = "%huge = OpTypeInt 128 0\n%double = OpTypeFloat 64";

fn numbers(count: usize) -> Vec<u128> {
    let mut rng = fastrand::Rng::with_seed(7);
    let random = (0..count).map(|_| (rng.i128(..) >> rng.u32(..128) << rng.u32(..70)) as u128);
    [0, u128::MAX, 1 << 64, (1 << 100) + (1 << 47) + 1].into_iter().chain(random).collect()
}

#[test]
fn functions_agree_with_128_bits() {
    for bits in [5, 40, 100, 128] {
        let operations = [
            "ExtInst %t %std clz %p",
            "ExtInst %t %std ctz %p",
            "BitCount %t %p",
            "BitReverse %t %p",
            "ExtInst %t %std s_abs %p",
            "ExtInst %t %std s_min %p %q",
            "ExtInst %t %std u_max %p %q",
            "SMod %t %p %q",
        ];
        let declarations = format!(
            "{HUGE}
             %t = OpTypeInt {bits} 0
             %q = OpConstant %t -7 -1 -1 -1
             %8 = OpConstant %int 8
             %all = OpTypeArray %huge %8"
        );
        let mut body = "%p = OpUConvert %t %x\n".to_owned();
        for (at, operation) in operations.iter().enumerate() {
            body += &format!("%t{at} = Op{operation}\n%r{at} = OpUConvert %huge %t{at}\n");
        }
        body += "%y = OpCompositeConstruct %all %r0 %r1 %r2 %r3 %r4 %r5 %r6 %r7";
        let inputs = numbers(100);
        let outputs: Vec<[u128; 8]> = map(["%huge", "%all"], ["", &declarations, &body], &inputs);
        let unused = 128 - bits;
        let cut = |number: u128| number << unused >> unused;
        for (input, output) in inputs.into_iter().zip(outputs) {
            let (unsigned, signed) = (cut(input), (input << unused) as i128 >> unused);
            let expected = [
                (unsigned.leading_zeros() - unused).into(),
                unsigned.trailing_zeros().min(bits).into(),
                unsigned.count_ones().into(),
                unsigned.reverse_bits() >> unused,
                signed.unsigned_abs(),
                signed.min(-7) as u128,
                unsigned.max(cut(-7i128 as u128)),
                -((7 - signed.rem_euclid(7)) % 7) as u128,
            ];
            assert_eq!(output, expected.map(cut), "{bits} bits, {input:x}");
        }
    }
}

#[test]
fn conversions_to_and_from_floats_agree_with_128_bits() {
    let declarations = format!("{HUGE}\n%all = OpTypeArray %huge %4");
    let body = "%d = OpConvertSToF %double %x
                %f = OpConvertUToF %float %x
                %d_bits = OpBitcast %long %d
                %f_bits = OpBitcast %int %f
                %r0 = OpUConvert %huge %d_bits
                %r1 = OpUConvert %huge %f_bits
                %r2 = OpConvertFToS %huge %d
                %r3 = OpConvertFToU %huge %f
                %y = OpCompositeConstruct %all %r0 %r1 %r2 %r3";
    let inputs = numbers(200);
    let outputs: Vec<[u128; 4]> = map(["%huge", "%all"], ["", &declarations, body], &inputs);
    for (input, output) in inputs.into_iter().zip(outputs) {
        let (double, float) = (input as i128 as f64, input as f32);
        let expected = [double.to_bits().into(), float.to_bits().into(), double as i128 as u128];
        assert_eq!(output[..3], expected, "{input:x}");
        assert!(float.is_infinite() || output[3] == float as u128, "{input:x}");
    }
}

#[test]
fn an_integer_of_several_limbs_selects_a_case() {
    let body = "OpSwitch %x %other 5 0 1 0 %high 5 0 0 0 %low
                %high = OpLabel
                OpBranch %join
                %low = OpLabel
                OpBranch %join
                %other = OpLabel
                OpBranch %join
                %join = OpLabel
                %y = OpPhi %int %1 %high %2 %low %3 %other";
    let outputs: Vec<u32> =
        map(["%huge", "%int"], ["", HUGE, body], &[5, 1 << 64, 5 | 1u128 << 64]);
    assert_eq!(outputs, [2, 3, 1]);
}

#[test]
fn vectors_work_lane_by_lane_and_lie_bit_after_bit() {
    for bits in [3, 24, 31] {
        let declarations = format!(
            "%t = OpTypeInt {bits} 0
             %t4 = OpTypeVector %t 4
             %packed = OpTypeInt {} 0
             %int4 = OpTypeVector %int 4
             %bool4 = OpTypeVector %bool 4
             %t1 = OpConstant %t 1
             %t6 = OpConstant %t 6
             %steps = OpConstantComposite %t4 %t1 %t6 %t6 %t1
             {HUGE}
             %all = OpTypeStruct %int4 %huge",
            4 * bits
        );
        let body = "%v = OpUConvert %t4 %x
                    %sum = OpIAdd %t4 %v %steps
                    %turned = OpVectorShuffle %t4 %sum %v 5 2 3 0
                    %less = OpSLessThan %bool4 %sum %turned
                    %least = OpSelect %t4 %less %sum %turned
                    %index = OpBitwiseAnd %long %i %three
                    %some = OpVectorExtractDynamic %t %least %index
                    %third = OpCompositeExtract %t %v 2
                    %once = OpCompositeInsert %t4 %some %least 1
                    %twice = OpVectorInsertDynamic %t4 %once %third %index
                    OpStore %to %twice
                    %stored = OpLoad %packed %to
                    %again = OpBitcast %t4 %stored
                    %lanes = OpSConvert %int4 %again
                    %whole = OpUConvert %huge %stored
                    %y = OpCompositeConstruct %all %lanes %whole";
        let declarations = declarations + "\n%three = OpConstant %long 3 0";
        let mut rng = fastrand::Rng::with_seed(3);
        let inputs: Vec<[i32; 4]> = (0..40).map(|_| [(); 4].map(|()| rng.i32(..))).collect();
        let outputs: Vec<[u128; 2]> = map(["%int4", "%all"], ["", &declarations, body], &inputs);
        let cut = |number: i32| number << (32 - bits) >> (32 - bits);
        for (id, (input, output)) in inputs.into_iter().zip(outputs).enumerate() {
            let sum = [0, 1, 2, 3].map(|at| cut(input[at].wrapping_add([1, 6, 6, 1][at])));
            let turned = [cut(input[1]), sum[2], sum[3], sum[0]];
            let mut lanes = [0, 1, 2, 3].map(|at| sum[at].min(turned[at]));
            lanes[1] = lanes[id % 4];
            lanes[id % 4] = cut(input[2]);
            let joined = |width: u32| {
                let bits = |&lane: &i32| lane as u128 & ((1 << width) - 1);
                lanes.iter().rev().fold(0, |all, lane| all << width | bits(lane))
            };
            assert_eq!(output, [joined(32), joined(bits)], "{bits} bits, {input:x?}");
        }
    }
}
