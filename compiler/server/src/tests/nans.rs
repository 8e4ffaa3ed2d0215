//! Random float code on operands that make NaNs of both signs, against the IR's evaluator.

use ferrocl_ir::{BinaryOp, Conversion, Edge, Flags, Op, Predicate, Scalar, Type, UnaryOp, eval};

use super::{compile_every_way, module_with};

const NUMBERS: [f64; 8] =
    [f64::NAN, -f64::NAN, f64::INFINITY, f64::NEG_INFINITY, 0.0, -0.0, 1.0, -1.0];
const INPUTS: usize = 4;
const STEPS: usize = 60;

/// An operation, the positions of its operands among the values so far, and whether it is stored.
type Step = (Op, Vec<usize>, bool);

fn steps(random: &mut fastrand::Rng) -> Vec<Step> {
    use BinaryOp::{CopySign, FAdd, FDiv, FMul, FSub};
    use UnaryOp::{FAbs, FNeg, Floor, Sqrt};
    let step = |number| {
        let (op, count) = match random.usize(..13) {
            kind @ 0..5 => (Op::Binary([FAdd, FSub, FMul, FDiv, CopySign][kind], Flags::NONE), 2),
            kind @ 5..10 => (Op::Unary([FNeg, FNeg, FAbs, Sqrt, Floor][kind - 5]), 1),
            10 => (Op::Fma, 3),
            _ => (Op::Select, 3),
        };
        let known = NUMBERS.len() + INPUTS + number;
        let operand = |_| {
            let first = if random.bool() { known - INPUTS } else { 0 };
            random.usize(first..known)
        };
        (op, (0..count).map(operand).collect(), random.bool())
    };
    (0..STEPS).map(step).collect()
}

fn bits(scalar: Scalar, number: f64) -> u64 {
    eval::convert(Conversion::FloatResize, Scalar::F64, scalar, number.to_bits())
}

#[test]
fn a_nan_has_the_same_sign_in_every_tier() {
    let mut random = fastrand::Rng::with_seed(3);
    let types =
        [(Scalar::F32, 1), (Scalar::F32, 16), (Scalar::F64, 1), (Scalar::F64, 4), (Scalar::F16, 8)];
    for (scalar, lanes) in types.repeat(2) {
        let (ty, steps) = (Type::new(scalar, lanes), steps(&mut random));
        let (size, width) = (ty.bytes() as usize, scalar.bytes() as usize);
        let module = module_with(|builder, input, output| {
            let mut values = NUMBERS.map(|it| builder.constant(ty, bits(scalar, it))).to_vec();
            for position in 0..INPUTS {
                let address = builder.offset_bytes(input, (position * size) as i64);
                values.push(builder.load(ty, address));
            }
            for (position, (op, operands, is_stored)) in steps.iter().enumerate() {
                let mut args: Vec<_> = operands.iter().map(|&it| values[it]).collect();
                if *op == Op::Select {
                    args[0] = builder.compare(Predicate::FNe, args[0], values[NUMBERS.len()]);
                }
                values.push(builder.value(op.clone(), &args, ty));
                if *is_stored {
                    let address = builder.offset_bytes(output, (position * size) as i64);
                    builder.store(address, values[values.len() - 1]);
                }
            }
        });
        let ways = compile_every_way(&module, |_| None);
        for _ in 0..100 {
            let mut values = NUMBERS.map(|it| bits(scalar, it)).to_vec();
            values.extend([(); INPUTS].map(|()| bits(scalar, NUMBERS[random.usize(..8)])));
            let in_every_lane = |it: &u64| it.to_le_bytes()[..width].repeat(lanes.into());
            let input: Vec<_> = values[NUMBERS.len()..].iter().flat_map(in_every_lane).collect();
            let mut expected = Vec::new();
            for (op, operands, is_stored) in &steps {
                let mut args: Vec<_> = operands.iter().map(|&it| values[it]).collect();
                if *op == Op::Select {
                    args[0] = eval::compare(Predicate::FNe, scalar, args[0], values[NUMBERS.len()])
                        .into();
                }
                values.push(eval::lane(op, scalar, scalar, &args).unwrap());
                expected.push(in_every_lane(if *is_stored {
                    &values[values.len() - 1]
                } else {
                    &0
                }));
            }
            // The highest byte has the sign, and none of a wide NaN's payload.
            let tops =
                |bytes: &[u8]| bytes.chunks(width).map(|it| it[width - 1]).collect::<Vec<_>>();
            for compiled in &ways {
                let mut output = vec![0; STEPS * size];
                compiled.run(&input, &mut output);
                for ((got, wanted), step) in output.chunks(size).zip(&expected).zip(&steps) {
                    assert_eq!(tops(got), tops(wanted), "{ty}, {step:?}, {}", compiled.way);
                }
            }
        }
    }
}

#[test]
fn a_nan_that_passes_a_loop_by_keeps_its_bits() {
    let module = module_with(|builder, input, output| {
        let [head, body, exit] = [(); 3].map(|()| builder.function.add_block());
        let [sum, left] = [Type::F32, Type::I32].map(|ty| builder.function.add_param(head, ty));
        let count = builder.offset_bytes(input, 4);
        let start = [builder.load(Type::F32, input), builder.load(Type::I32, count)];
        builder.jump(Edge::new(head, start));
        builder.block = head;
        let is_done = builder.compare_constant(Predicate::Eq, left, 0);
        builder.branch(is_done, exit, body);
        builder.block = body;
        let next = [
            builder.binary(BinaryOp::FAdd, sum, sum),
            builder.binary_constant(BinaryOp::Sub, left, 1),
        ];
        builder.jump(Edge::new(head, next));
        builder.block = exit;
        builder.store(output, sum);
    });
    for compiled in compile_every_way(&module, |_| None) {
        for (rounds, expected) in [(0, u32::MAX), (3, 0x7fc0_0000)] {
            let mut output = [0; 4];
            compiled.run(&[u32::MAX, rounds].map(u32::to_le_bytes).concat(), &mut output);
            assert_eq!(u32::from_le_bytes(output), expected, "{rounds} rounds, {}", compiled.way);
        }
    }
}
