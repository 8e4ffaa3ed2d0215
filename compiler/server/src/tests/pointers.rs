//! Comparisons and differences of vectors of pointers, whose scalar base is also used for accesses.

use ferrocl_ir::{BinaryOp, Conversion, Predicate, Scalar, Type};

use super::{compile_every_way, module_with};

#[test]
fn vectors_of_pointers_with_a_common_base_compare_and_subtract() {
    const INDICES: [i32; 8] = [3, 4, 0, 6, 9, 8, 1, 10];
    let words = Type::new(Scalar::I64, 8);
    for predicate in [Some(Predicate::Ne), Some(Predicate::ULt), None] {
        let module = module_with(|builder, input, output| {
            let (indices, first) =
                (builder.load(Type::I32.with_lanes(8), input), builder.load(Type::I32, input));
            let (actual, base) =
                (builder.offset(output, indices, 8), builder.offset(output, first, 8));
            let steps = builder.function.constant_lanes(words, &[0, 1, 2, 3, 4, 5, 6, 7]);
            let expected = builder.offset(base, steps, 8);
            let result = if let Some(predicate) = predicate {
                let holds = builder.compare(predicate, actual, expected);
                builder.convert(Conversion::ZeroExtend, holds, words)
            } else {
                let [a, b] =
                    [actual, expected].map(|it| builder.convert(Conversion::Bitcast, it, words));
                builder.binary(BinaryOp::Sub, a, b)
            };
            builder.store(base, result);
        });
        let expected = (3..).zip(INDICES).map(|(regular, index)| match predicate {
            Some(Predicate::Ne) => i64::from(index != regular),
            Some(_) => i64::from(index < regular),
            None => i64::from(index - regular) * 8,
        });
        let expected: Vec<u8> =
            [0; 3].into_iter().chain(expected).flat_map(i64::to_le_bytes).collect();
        for compiled in compile_every_way(&module, |_| None) {
            let mut output = vec![0; expected.len()];
            compiled.run(&INDICES.map(i32::to_le_bytes).concat(), &mut output);
            assert_eq!(output, expected, "{predicate:?}, {}", compiled.way);
        }
    }
}
