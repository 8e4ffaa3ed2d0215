//! Integers of unusual widths, compared with Rust's 128-bit arithmetic.

use super::map;

const UNSIGNED: [&str; 11] = [
    "IAdd",
    "ISub",
    "IMul",
    "UDiv",
    "UMod",
    "BitwiseXor",
    "ShiftLeftLogical",
    "ShiftRightLogical",
    "ULessThan",
    "UGreaterThanEqual",
    "IEqual",
];
const SIGNED: [&str; 5] =
    ["SDiv", "SRem", "ShiftRightArithmetic", "SLessThanEqual", "SGreaterThan"];

/// Each result is cut to the width, and then extended as its operands were.
fn model(bits: u32, [a, b, amount]: [u128; 3]) -> [u128; 16] {
    let unused = 128 - bits;
    let (unsigned, signed) = (|x: u128| x << unused >> unused, |x| (x << unused) as i128 >> unused);
    let ([x, y], [a, b]): ([i128; 2], _) = ([a, b].map(signed), [a, b].map(unsigned));
    let wrapping = [a.wrapping_add(b), a.wrapping_sub(b), a.wrapping_mul(b), a / b, a % b, a ^ b];
    let results = wrapping.into_iter().chain([a << amount, a >> amount]).map(unsigned);
    let results = results.chain([a < b, a >= b, a == b].map(u128::from));
    let results = results.chain([x / y, x % y, x >> amount].map(|it| it as u128));
    results.chain([x <= y, x > y].map(u128::from)).collect::<Vec<_>>().try_into().unwrap()
}

#[test]
fn arithmetic_agrees_with_128_bits() {
    let mut rng = fastrand::Rng::with_seed(19);
    for bits in [3, 24, 33, 65, 100, 127, 200] {
        let declarations = format!(
            "%t = OpTypeInt {bits} 0
             %huge = OpTypeInt 128 0
             %no = OpConstantNull %huge
             %yes = OpConstant %huge 1 0 0 0
             %16 = OpConstant %int 16
             %inputs = OpTypeArray %huge %3
             %outputs = OpTypeArray %huge %16"
        );
        let mut body = String::new();
        for (index, name) in ["a", "b", "n"].into_iter().enumerate() {
            body += &format!(
                "%x{name} = OpCompositeExtract %huge %x {index}
                 %U{name} = OpUConvert %t %x{name}
                 %S{name} = OpSConvert %t %x{name}\n"
            );
        }
        let mut results = String::new();
        for (sign, op) in UNSIGNED.map(|op| ("U", op)).into_iter().chain(SIGNED.map(|op| ("S", op)))
        {
            let second = if op.starts_with("Shift") { "n" } else { "b" };
            let (ty, extension) = match op.contains("Than") || op.contains("Equal") {
                true => ("%bool", format!("OpSelect %huge %t{op} %yes %no")),
                false => ("%t", format!("Op{sign}Convert %huge %t{op}")),
            };
            body +=
                &format!("%t{op} = Op{op} {ty} %{sign}a %{sign}{second}\n%{op} = {extension}\n");
            results += &format!(" %{op}");
        }
        body += &format!("%y = OpCompositeConstruct %outputs {results}");

        let modelled = bits.min(128);
        let mut number = || (rng.i128(..) >> rng.u32(..128)) as u128 | 1;
        let pairs: Vec<_> = (0..200).map(|_| [number(), number()]).collect();
        let inputs = pairs.into_iter().zip(0..).map(|([a, b], at)| {
            [a ^ u128::from(at & 2), if at % 16 == 0 { a } else { b }, (at % modelled).into()]
        });
        let inputs: Vec<_> = inputs.collect();
        let outputs: Vec<[u128; 16]> =
            map(["%inputs", "%outputs"], ["", &declarations, &body], &inputs);
        for (input, output) in inputs.into_iter().zip(outputs) {
            assert_eq!(output, model(modelled, input), "{bits} bits, {input:x?}");
        }
    }
}

#[test]
fn a_store_writes_only_the_bytes_that_hold_bits() {
    let declarations = "%t = OpTypeInt 56 0\n%step = OpConstant %t 1 0";
    let body = "OpStore %to %x
                %narrow = OpLoad %t %from
                %next = OpIAdd %t %narrow %step
                OpStore %to %next
                %y = OpLoad %long %to";
    let inputs = [0xab00_ffff_ffff_ffff_u64, 0xcdff_ffff_ffff_ffff];
    let outputs: Vec<u64> = map(["%long"; 2], ["", declarations, body], &inputs);
    assert_eq!(outputs, [0xab01_0000_0000_0000, 0xcd00_0000_0000_0000]);
}

#[test]
fn vectors_are_reinterpreted_and_narrow_integers_select_cases() {
    let declarations = "%two = OpTypeInt 2 0
                        %t = OpTypeInt 24 0
                        %char3 = OpTypeVector %char 3";
    let body = "%whole = OpBitcast %t %x
                %selector = OpUConvert %two %whole
                OpSwitch %selector %join -1 %three
                %three = OpLabel
                %negated = OpSNegate %t %whole
                OpBranch %join
                %join = OpLabel
                %chosen = OpPhi %t %whole %entry %negated %three
                %y = OpBitcast %char3 %chosen";
    let outputs: Vec<u32> = map(["%char3"; 2], ["", declarations, body], &[0x03_0201, 0x00_0107]);
    assert_eq!(outputs, [0x03_0201, 0xff_fef9]);
}
