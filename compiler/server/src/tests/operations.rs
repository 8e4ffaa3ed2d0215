//! Every lane-wise operation, on every type, against the constant folder.

use ferrocl_ir::{BinaryOp, Conversion, Flags, Module, Op, Predicate, Scalar, Type, UnaryOp, eval};

use super::{compile_every_way, module_with};

const INTEGERS: [Scalar; 4] = [Scalar::I8, Scalar::I16, Scalar::I32, Scalar::I64];
const FLOATS: [Scalar; 3] = [Scalar::F16, Scalar::F32, Scalar::F64];

/// The room for each operand and result.
const STRIDE: usize = 128;

struct Case {
    op: Op,
    operands: usize,
    result: Scalar,
    /// The second operand, where it is a constant.
    constant: Option<u64>,
}

fn cases(scalar: Scalar) -> Vec<Case> {
    use {BinaryOp::*, Conversion::*, Predicate::*, UnaryOp::*};
    let case = |op, operands, result| Case { op, operands, result, constant: None };
    let convert = |conversion, to| case(Op::Convert(conversion, Flags::NONE), 1, to);
    let binary = |op| case(Op::Binary(op, Flags::NONE), 2, scalar);
    let unary = |op| case(Op::Unary(op), 1, scalar);
    let compare = |predicate| case(Op::Compare(predicate), 2, Scalar::Bool);
    let mut cases = Vec::new();
    if scalar.is_float() {
        cases.extend([FNeg, FAbs, Sqrt, Floor, Ceil, Trunc, Rint].map(unary));
        cases.extend([FAdd, FSub, FMul, FDiv, CopySign].map(binary));
        cases.extend([FEq, FNe, FLt, FLe, FUnordered].map(compare));
        cases.push(case(Op::Fma, 3, scalar));
        cases.extend(
            FLOATS.into_iter().filter(|&to| to != scalar).map(|to| convert(FloatResize, to)),
        );
        for to in INTEGERS {
            cases.extend([convert(FloatToSigned, to), convert(FloatToUnsigned, to)]);
        }
        return cases;
    }
    cases.extend([Clz, Ctz, Popcount].map(unary));
    cases.extend(
        [Add, Sub, Mul, SMulHigh, UMulHigh, And, Or, Xor, SMin, SMax, UMin, UMax].map(binary),
    );
    cases.extend([SDot, UDot, USDot].map(binary).into_iter().filter(|_| scalar == Scalar::I32));
    cases.extend([Eq, Ne, SLt, SLe, ULt, ULe].map(compare));
    for op in [SDiv, UDiv, SRem, URem, Shl, LShr, AShr, RotateLeft] {
        let constants = [None, Some(0), Some(7), Some(scalar.mask())];
        cases.extend(constants.map(|constant| Case { constant, ..binary(op) }));
    }
    for to in INTEGERS {
        cases.extend((to < scalar).then(|| convert(Truncate, to)));
        cases.extend(
            [ZeroExtend, SignExtend]
                .map(|how| convert(how, to))
                .into_iter()
                .filter(|_| to > scalar),
        );
    }
    for to in FLOATS {
        cases.extend([convert(SignedToFloat, to), convert(UnsignedToFloat, to)]);
    }
    cases
}

fn edge_values(scalar: Scalar) -> Vec<u64> {
    let mut values = Vec::new();
    if scalar.is_float() {
        let powers = [-1074, -149, -126, -25, -24, -14, 7, 8, 15, 16, 31, 32, 63, 64, 128];
        let plain = [0.0, 0.5, 1.0, 1.5, 2.5, 65520.0, 1.0 + 2f64.powi(-11), f64::INFINITY];
        for number in powers.map(|power| f64::from(power).exp2()).into_iter().chain(plain) {
            let bits =
                eval::convert(Conversion::FloatResize, Scalar::F64, scalar, number.to_bits());
            let near = [bits.saturating_sub(1), bits, bits + 1];
            values
                .extend(near.into_iter().flat_map(|bits| [bits, bits | 1 << (scalar.bits() - 1)]));
        }
    } else {
        let ties = [(1 << 24) + 1, (1 << 53) + 1, (1 << 63) + (1 << 39), 65520, 2049];
        for number in
            [0, 3, 7, 8, 15, 16, 31, 32, 63].map(|power| 1u64 << power).into_iter().chain(ties)
        {
            values.extend(
                [number - 1, number, number + 1].into_iter().flat_map(|n| [n, n.wrapping_neg()]),
            );
        }
    }
    values.iter_mut().for_each(|value| *value &= scalar.mask());
    values.sort_unstable();
    values.dedup();
    values
}

/// All pairs of edge values, then random operands of all sizes, then small ones.
fn operands(scalar: Scalar) -> Vec<[u64; 3]> {
    let mut random = fastrand::Rng::with_seed(1);
    let edges = edge_values(scalar);
    let mut rows = Vec::new();
    for &a in &edges {
        rows.extend(edges.iter().map(|&b| [a, b, edges[random.usize(..edges.len())]]));
    }
    for least_shift in [0, scalar.bits() / 2 + 1] {
        let mut number =
            || (random.u64(..) & scalar.mask()) >> random.u32(least_shift..least_shift + 3);
        rows.extend((0..2000).map(|_| [number(), number(), number()]));
    }
    rows
}

fn module(ty: Type, cases: &[Case]) -> Module {
    module_with(|builder, input, output| {
        let loaded = [0, 1, 2].map(|position| {
            let address = builder.offset_bytes(input, (position * STRIDE) as i64);
            builder.load(ty, address)
        });
        for (position, case) in cases.iter().enumerate() {
            let mut args = loaded;
            args[1] = case.constant.map_or(args[1], |bits| builder.constant(ty, bits));
            let mut result =
                builder.value(case.op.clone(), &args[..case.operands], ty.with_scalar(case.result));
            if case.result == Scalar::Bool {
                result = builder.resize(Conversion::ZeroExtend, result, Scalar::I8);
            }
            let address = builder.offset_bytes(output, (position * STRIDE) as i64);
            builder.store(address, result);
        }
    })
}

/// The bytes of one lane of the operand or result at `position`.
fn place(position: usize, lane: usize, scalar: Scalar) -> std::ops::Range<usize> {
    let start = position * STRIDE + lane * scalar.bytes() as usize;
    start..start + scalar.bytes() as usize
}

/// The first wrong result of each operation, in each way to compile it.
fn faults(ty: Type) -> Vec<String> {
    let mut faults = std::collections::BTreeMap::new();
    let (scalar, cases) = (ty.scalar, cases(ty.scalar));
    let ways = compile_every_way(&module(ty, &cases), |_| None);
    let (mut input, mut output) = (vec![0; 3 * STRIDE], vec![0; cases.len() * STRIDE]);
    for rows in operands(scalar).chunks(ty.lanes.into()) {
        for (lane, row) in rows.iter().enumerate() {
            for (position, bits) in row.iter().enumerate() {
                let bytes = &bits.to_le_bytes()[..scalar.bytes() as usize];
                input[place(position, lane, scalar)].copy_from_slice(bytes);
            }
        }
        for compiled in &ways {
            compiled.run(&input, &mut output);
            for (position, case) in cases.iter().enumerate() {
                for (lane, &[a, b, c]) in rows.iter().enumerate() {
                    let args = &[a, case.constant.unwrap_or(b), c][..case.operands];
                    let expected = eval::lane(&case.op, scalar, case.result, args).unwrap();
                    let bytes = output[place(position, lane, case.result)].iter().rev();
                    let actual = bytes.fold(0, |bits, &byte| bits << 8 | u64::from(byte));
                    let both_nan = || {
                        let is_nan = |x| eval::compare(Predicate::FUnordered, case.result, x, x);
                        case.result.is_float() && is_nan(actual) && is_nan(expected)
                    };
                    if actual != expected && !both_nan() {
                        let Case { op, result, .. } = case;
                        faults.entry((&compiled.way, position)).or_insert_with(|| {
                            let what = format!("{}: {op:?} of {args:x?} in {ty:?}", compiled.way);
                            format!("{what} to {result:?} is {actual:x}, not {expected:x}")
                        });
                    }
                }
            }
        }
    }
    faults.into_values().collect()
}

fn check(scalars: &[Scalar]) {
    let types = scalars.iter().flat_map(|&scalar| [1, 2, 3, 16].map(|it| Type::new(scalar, it)));
    let faults: Vec<_> = types.flat_map(faults).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn integer_operations_agree_with_the_folder() {
    check(&INTEGERS);
}

#[test]
fn float_operations_agree_with_the_folder() {
    check(&FLOATS);
}

#[test]
fn two_bytes_make_a_half() {
    let module = module_with(|builder, input, output| {
        let words = builder.load(Type::I32.with_lanes(2), input);
        let sums = builder.binary(BinaryOp::Add, words, words);
        let bytes = builder.convert(Conversion::Truncate, sums, Type::I8.with_lanes(2));
        let half = builder.convert(Conversion::Bitcast, bytes, Type::new(Scalar::F16, 1));
        let double = builder.binary(BinaryOp::FAdd, half, half);
        builder.store(output, double);
    });
    for compiled in compile_every_way(&module, |_| None) {
        let mut output = [0; 2];
        compiled.run(&[1, 0, 0, 0, 0x1e, 0, 0, 0], &mut output);
        assert_eq!(u16::from_le_bytes(output), 0x4002, "{}", compiled.way);
    }
}
