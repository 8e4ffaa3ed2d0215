//! Integer functions, against 128-bit arithmetic.

use super::{INTEGERS, Integer, run};

/// An expression in `x`, `y` and `z`, and its value before it is wrapped to their type.
type Case = (&'static str, fn(Integer, i128, i128, i128) -> i128);

fn unsigned(ty: Integer, x: i128) -> u128 {
    x as u128 & ((1 << ty.bits) - 1)
}

fn high(ty: Integer, x: i128, y: i128) -> i128 {
    match ty.is_signed {
        true => (x * y) >> ty.bits,
        false => ((x as u128 * y as u128) >> ty.bits) as i128,
    }
}

const CORE: &[Case] = &[
    ("abs(x)", |_, x, _, _| x.abs()),
    ("abs_diff(x, y)", |_, x, y, _| (x - y).abs()),
    ("add_sat(x, y)", |ty, x, y, _| ty.saturate(x + y)),
    ("sub_sat(x, y)", |ty, x, y, _| ty.saturate(x - y)),
    ("hadd(x, y)", |_, x, y, _| (x + y) >> 1),
    ("rhadd(x, y)", |_, x, y, _| (x + y + 1) >> 1),
    ("min(x, y)", |_, x, y, _| x.min(y)),
    ("max(x, (SCALAR)5)", |_, x, _, _| x.max(5)),
    ("clamp(x, min(y, z), max(y, z))", |_, x, y, z| x.clamp(y.min(z), y.max(z))),
    ("clz(x)", |ty, x, _, _| (unsigned(ty, x).leading_zeros() + ty.bits - 128).into()),
    ("ctz(x)", |ty, x, _, _| x.trailing_zeros().min(ty.bits).into()),
    ("popcount(x)", |ty, x, _, _| unsigned(ty, x).count_ones().into()),
    ("mul_hi(x, y)", |ty, x, y, _| high(ty, x, y)),
    ("mad_hi(x, y, z)", |ty, x, y, z| high(ty, x, y) + z),
    ("mad_sat(x, y, z)", |ty, x, y, z| ty.saturate(x.saturating_mul(y).saturating_add(z))),
    ("rotate(x, y)", |ty, x, y, _| {
        let shifted = unsigned(ty, x) << y.rem_euclid(ty.bits.into());
        (shifted | shifted >> ty.bits) as i128
    }),
    ("bitselect(x, y, z)", |_, x, y, z| x & !z | y & z),
];

const BIT_FIELDS: &[Case] = &[
    ("bit_reverse(x)", |ty, x, _, _| (unsigned(ty, x).reverse_bits() >> (128 - ty.bits)) as i128),
    ("bitfield_extract_unsigned(x, 3, 4)", |_, x, _, _| x >> 3 & 15),
    ("bitfield_extract_signed(x, 3, 4)", |_, x, _, _| (x << 121) >> 124),
    ("bitfield_extract_signed(x, BITS, 0)", |_, _, _, _| 0),
    ("bitfield_extract_unsigned(x, 0, BITS)", |_, x, _, _| x),
    ("bitfield_insert(x, y, 2, 5)", |_, x, y, _| x & !0x7C | y << 2 & 0x7C),
    ("bitfield_insert(x, y, 0, BITS)", |_, _, y, _| y),
    ("bitfield_insert(x, y, BITS, 0)", |_, x, _, _| x),
];

/// Every triple of a type's edge values, and random ones up to a multiple of every width.
fn operands(ty: Integer) -> [Vec<i128>; 3] {
    let (least, most) = (ty.saturate(i128::MIN), ty.saturate(i128::MAX));
    let edges = [0, 1, 2, -1, least, least + 1, most, most / 2 + 1];
    let mut random = fastrand::Rng::with_seed(ty.bits.into());
    [1, 8, 64].map(|period| {
        let value = |index: usize| match index {
            ..512 => edges[index / period % 8],
            _ => random.i128(..) >> random.u32(60..128),
        };
        (0..768).map(value).map(|value| ty.wrap(value)).collect()
    })
}

fn check(cases: &[Case]) {
    for (ty, lanes) in INTEGERS.into_iter().zip([16, 3, 2, 8, 4, 3, 2, 8]) {
        let [x, y, z] = operands(ty);
        let (name, count) = (ty.name, x.len());
        let input: Vec<i64> = [&x, &y, &z].into_iter().flatten().map(|&v| v as i64).collect();
        for lanes in [1, lanes] {
            let (vector, load, store) = match lanes {
                1 => (name.to_owned(), "(p)[i]".into(), "(p)[i] = (v)".into()),
                _ => (
                    format!("{name}{lanes}"),
                    format!("convert_{name}{lanes}(vload{lanes}(i, p))"),
                    format!("vstore{lanes}(convert_long{lanes}(v), i, p)"),
                ),
            };
            let stores = cases.iter().enumerate().map(|(index, (expression, _))| {
                format!("STORE({expression}, out + {index} * {count});")
            });
            let body = format!(
                "#define SCALAR {name}\n#define BITS {}\n#define LOAD(p) {load}\n#define STORE(v, p) {store}
                {vector} x = LOAD(in), y = LOAD(in + {count}), z = LOAD(in + 2 * {count}); {}",
                ty.bits,
                stores.collect::<String>()
            );
            let output = run(&body, [count / lanes, 1], &input, count * cases.len());
            for ((expression, model), results) in cases.iter().zip(output.chunks(count)) {
                for (i, &result) in results.iter().enumerate() {
                    let expected = ty.wrap(model(ty, x[i], y[i], z[i]));
                    let operands = [x[i], y[i], z[i]];
                    assert_eq!(
                        ty.wrap(result.into()),
                        expected,
                        "{vector} {expression} {operands:?}"
                    );
                }
            }
        }
    }
}

#[test]
fn integer_functions_are_exact_on_scalars_and_vectors() {
    check(CORE);
}

#[test]
fn bit_fields_work_from_no_bits_to_all() {
    check(BIT_FIELDS);
}

#[test]
fn widening_products_keep_their_signs() {
    super::check_values(&[
        ("upsample((char)-2, (uchar)0xF0)", -0x110),
        ("upsample((uint2)(1, 0x7FFFFFFF), (uint2)(2, 0xFFFFFFFF)).y", i64::MAX),
        ("mul24((int2)(-3, 0x7FFFFF), (int2)(5, 2)).x", -15),
        ("mad24(0xFFFFFFu, 256u, 255u)", 0xFFFF_FFFF),
    ]);
}

#[test]
fn dot_products_keep_their_signs_and_saturate() {
    let body = "
        out[0] = dot((uchar4)(255, 1, 2, 3), (char4)(-128, 1, 1, 1));
        out[1] = dot_4x8packed_ss_int(0x800000FFu, 0x80000002u);
        out[2] = dot_acc_sat((uchar4)255, (uchar4)255, 0xFFFFFF00u);
        out[3] = dot_acc_sat_4x8packed_su_int(0x80u, 0xFFu, INT_MIN + 5);";
    let expected = [-32634, 16382, 0xFFFF_FFFF, i32::MIN.into()];
    assert_eq!(super::run_in_both(body, [1, 1], &[0], 4), expected);
}
