//! Random logic on masks, carried round a loop, over data of mixed widths.

use ferrocl_ir::{Access, BinaryOp, Conversion, Edge, Module, Op, Predicate, Scalar, Type, Value};

use super::{compile_every_way, module_with};

const WIDTHS: [Scalar; 4] = [Scalar::I8, Scalar::I16, Scalar::I32, Scalar::I64];
const ANY: Access = Access::aligned(1);
const STEPS: usize = 24;
const STRIDE: usize = 512;

fn module(lanes: u16, random: &mut fastrand::Rng) -> Module {
    module_with(|builder, input, output| {
        let mask_type = Type::BOOL.with_lanes(lanes);
        let usual = WIDTHS[random.usize(..4)];
        let [body, exit] = [(); 2].map(|()| builder.function.add_block());
        let round = builder.function.add_param(body, Type::I32);
        let mut masks = vec![builder.function.add_param(body, mask_type)];
        let start = [builder.constant(Type::I32, 0), builder.constant(mask_type, 1)];
        builder.jump(Edge::new(body, start));
        builder.block = body;
        let input = builder.offset(input, round, 8);
        for step in 0..STEPS {
            let ty = Type::new(
                if random.u8(..4) == 0 { WIDTHS[random.usize(..4)] } else { usual },
                lanes,
            );
            let source = builder.offset_bytes(input, step as i64);
            let place = builder.offset_bytes(output, (step * STRIDE) as i64);
            let (data, zero) = (builder.load(ty, source), builder.constant(ty, 0));
            let [a, b, c]: [Value; 3] = std::array::from_fn(|_| masks[random.usize(..masks.len())]);
            let fresh = builder.compare(Predicate::SLt, data, zero);
            let mask = match random.u8(..6) {
                0 => builder.binary(BinaryOp::And, a, fresh),
                1 => builder.binary(BinaryOp::Or, a, b),
                2 => builder.select(a, b, fresh),
                3 => {
                    let reduction = if random.bool() { BinaryOp::Or } else { BinaryOp::And };
                    let scalar = builder.value(Op::Reduce(reduction), &[a], Type::BOOL);
                    let splat = builder.splat(scalar, lanes);
                    builder.binary(BinaryOp::Xor, splat, c)
                }
                4 => builder.not(a),
                _ => builder.binary(BinaryOp::Xor, a, fresh),
            };
            masks.push(mask);
            let result = match random.u8(..8) {
                0 => builder.convert(Conversion::SignExtend, mask, ty),
                1 => builder.convert(Conversion::ZeroExtend, mask, ty),
                2 => builder.select(mask, data, zero),
                3 => builder.select(mask, zero, data),
                4 => builder.value(Op::MaskedLoad(ANY), &[source, mask], ty),
                5 => {
                    let indices =
                        builder.convert(Conversion::ZeroExtend, a, ty.with_scalar(Scalar::I32));
                    let addresses = builder.offset(source, indices, 3);
                    builder.value(Op::Gather(ANY), &[addresses, mask], ty)
                }
                6 if random.bool() => {
                    builder.effect(Op::MaskedStore(ANY), &[place, data, mask]);
                    continue;
                }
                6 => {
                    let order: Vec<_> =
                        (0..lanes).map(|_| random.u64(..u64::from(lanes))).collect();
                    let order =
                        builder.function.constant_lanes(ty.with_scalar(Scalar::I32), &order);
                    let addresses = builder.offset(place, order, ty.scalar.bytes().into());
                    let mask = if random.bool() { mask } else { start[1] };
                    builder.effect(Op::Scatter(ANY), &[addresses, data, mask]);
                    continue;
                }
                _ => {
                    let old = builder.load(ty, place);
                    builder.select(mask, data, old)
                }
            };
            builder.store(place, result);
        }
        let next = builder.binary_constant(BinaryOp::Add, round, 1);
        let rounds = builder.constant(Type::I32, 100);
        let again = builder.compare(Predicate::SLt, next, rounds);
        builder.branch(again, Edge::new(body, [next, masks[STEPS]]), exit);
        builder.block = exit;
    })
}

#[test]
fn masks_mean_the_same_in_every_form() {
    let mut random = fastrand::Rng::with_seed(2);
    let input: Vec<_> = (0..4 * STRIDE).map(|_| random.u8(..)).collect();
    for lanes in [4, 6, 8, 16, 64] {
        let mut first = None;
        for compiled in compile_every_way(&module(lanes, &mut random), |_| None) {
            let mut output = vec![0; STEPS * STRIDE];
            compiled.run(&input, &mut output);
            assert!(
                *first.get_or_insert_with(|| output.clone()) == output,
                "{lanes} lanes, {}",
                compiled.way
            );
        }
    }
}
