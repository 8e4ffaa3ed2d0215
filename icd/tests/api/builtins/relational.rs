//! Relational functions, selections and shuffles.

use super::{check_values, run};

#[test]
fn a_relation_is_one_for_scalars_and_all_bits_for_vectors() {
    let values = [0.0, -0.0, 1.5, -2.0, f64::INFINITY, f64::NEG_INFINITY, f64::NAN];
    type Relation = (&'static str, fn(f64, f64) -> bool);
    let relations: [Relation; 14] = [
        ("isequal(x, y)", |x, y| x == y),
        ("isnotequal(x, y)", |x, y| x != y),
        ("isgreater(x, y)", |x, y| x > y),
        ("isgreaterequal(x, y)", |x, y| x >= y),
        ("isless(x, y)", |x, y| x < y),
        ("islessequal(x, y)", |x, y| x <= y),
        ("islessgreater(x, y)", |x, y| x.partial_cmp(&y).is_some_and(|order| order.is_ne())),
        ("isordered(x, y)", |x, y| x.partial_cmp(&y).is_some()),
        ("isunordered(x, y)", |x, y| x.partial_cmp(&y).is_none()),
        ("isfinite(x)", |x, _| x.is_finite()),
        ("isinf(x)", |x, _| x.is_infinite()),
        ("isnan(x)", |x, _| x.is_nan()),
        ("isnormal(x)", |x, _| x.is_normal()),
        ("signbit(x)", |x, _| x.is_sign_negative()),
    ];
    let input = values.map(|value| value.to_bits() as i64);
    for ty in ["half", "float", "double"] {
        for (lanes, lane, truth) in [("", "", 1), ("3", ".z", -1)] {
            let stores: String =
                relations.map(|(call, _)| format!("*out++ = {call}{lane};")).concat();
            let body = format!(
                "{ty}{lanes} x = ({ty})as_double(in[i / 7]), y = ({ty})as_double(in[i % 7]);
                out += 14 * i; {stores}"
            );
            for (i, results) in run(&body, [49, 1], &input, 49 * 14).chunks(14).enumerate() {
                let (x, y) = (values[i / 7], values[i % 7]);
                let expected = relations.map(|(_, model)| truth * i64::from(model(x, y)));
                assert_eq!(results, expected, "{ty}{lanes} {x} {y}");
            }
        }
    }
}

#[test]
fn vectors_are_tested_by_their_top_bits() {
    check_values(&[
        ("select(1, 2, 4)", 2),
        ("select((int2)1, (int2)2, (int2)(4, -4)).x", 1),
        ("select((double3)1, (double3)2, (ulong3)(0, 0, 1ul << 63)).z", 2),
        ("any((char16)((char8)127, (char8)(1, 1, 1, 1, 1, 1, 1, -1)))", 1),
        ("any((long3)(1, 2, 3))", 0),
        ("all((short3)(-1, -2, -3))", 1),
        ("all((int4)(-1, -2, 3, -4))", 0),
        ("any(1) + 2 * all(-1)", 2),
        ("isnormal(FLT_MIN / 2) + 2 * isnormal(DBL_MIN)", 2),
        ("as_int(bitselect(1.0f, -0.0f, -0.0f))", (-1f32).to_bits() as i32 as i64),
    ]);
}

#[test]
fn a_shuffle_reads_only_the_low_bits_of_its_mask() {
    let mut random = fastrand::Rng::with_seed(3);
    let masks: Vec<i64> = (0..256).map(|_| random.i64(0..256)).collect();
    let body = "
        float4 a = (float4)(0, 1, 2, 3);
        vstore8(convert_long8(shuffle(a, convert_uint8(vload8(i, in)))), i, out);
        uchar8 low = (uchar8)(0, 1, 2, 3, 4, 5, 6, 7);
        uchar16 b = (uchar16)(low, low + (uchar)8);
        uchar8 mask = convert_uchar8(vload8(i, in));
        vstore8(convert_long8(shuffle2(b, b + (uchar)16, mask)), i, out + 256);";
    let expected = [4, 32].iter().flat_map(|lanes| masks.iter().map(move |mask| mask % lanes));
    assert_eq!(run(body, [32, 1], &masks, 512), expected.collect::<Vec<_>>());
}
