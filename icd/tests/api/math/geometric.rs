//! The geometric functions, also on vectors whose squares overflow or underflow.

use super::evaluate;
use super::format::{FLOAT, FORMATS, Format};

/// The components of the vectors `p` and `q`, four each.
type Row = [f64; 8];

/// Evaluates expressions for each row. `FIRST` gives the first component of a vector.
fn results(format: Format, lanes: usize, expressions: &[&str], rows: &[Row]) -> Vec<Vec<f64>> {
    let (name, components) = (format.name, &"xyzw"[..lanes]);
    let (width, first) = if lanes == 1 { (String::new(), "") } else { (lanes.to_string(), ".x") };
    let prologue = format!(
        "#define FIRST(v) (v){first}
         {name}4 wide_p = {{IN(0), IN(1), IN(2), IN(3)}}, wide_q = {{IN(4), IN(5), IN(6), IN(7)}};
         {name}{width} p = wide_p.{components}, q = wide_q.{components};"
    );
    evaluate("", &prologue, expressions, rows)
}

fn rows(format: Format, exponents: std::ops::Range<i32>) -> Vec<Row> {
    let mut rng = fastrand::Rng::with_seed(3);
    let mut row = |_| {
        let exponent = rng.i32(exponents.clone());
        [(); 8].map(|()| format.round(libm::ldexp(2.0 * rng.f64() - 1.0, exponent)))
    };
    (0..2000).map(&mut row).collect()
}

fn length(components: impl IntoIterator<Item = f64>) -> f64 {
    components.into_iter().fold(0.0, libm::hypot)
}

#[test]
fn lengths_and_directions_hold_at_every_scale() {
    for (format, lanes) in FORMATS.into_iter().flat_map(|f| (1..=4).map(move |lanes| (f, lanes))) {
        let rows = rows(format, 6 - format.bias - format.precision..format.bias);
        let expressions = ["length(p)", "distance(p, q)", "FIRST(normalize(p))"];
        let columns = results(format, lanes, &expressions, &rows);
        for (index, row) in rows.iter().enumerate() {
            let p = &row[..lanes];
            let octaves = libm::frexp(length(p.iter().copied())).1;
            let scaled = p.iter().map(|&x| libm::ldexp(x, -octaves));
            let expected = [
                length(p.iter().copied()),
                length((0..lanes).map(|n| row[n] - row[n + 4])),
                libm::ldexp(p[0], -octaves) / length(scaled).max(0.25),
            ];
            for ((column, exact), expression) in columns.iter().zip(expected).zip(expressions) {
                let error = format.error(column[index], exact);
                assert!(
                    error <= 4.0,
                    "{}{lanes} {expression}: {error} ulps at {row:?}",
                    format.name
                );
            }
        }
    }
}

#[test]
fn normalize_treats_zeros_infinities_and_nans_as_specified() {
    let (infinity, nan) = (f64::INFINITY, f64::NAN);
    let cases = [
        ([-0.0, 0.0], [-0.0, 0.0], 0.0),
        ([-infinity, -5.0], [-1.0, -0.0], infinity),
        ([infinity, -infinity], [0.5_f64.sqrt(), -(0.5_f64.sqrt())], infinity),
        ([1.0, nan], [nan, nan], nan),
    ];
    let rows = cases.map(|([x, y], ..)| [x, y, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0]);
    for format in FORMATS {
        let columns = results(format, 3, &["normalize(p).x", "normalize(p).y", "length(p)"], &rows);
        for (index, (input, [x, y], length)) in cases.into_iter().enumerate() {
            for (column, exact) in columns.iter().zip([x, y, length]) {
                assert!(format.error(column[index], exact) <= 2.0, "{} {input:?}", format.name);
            }
        }
    }
}

#[test]
fn normalize_keeps_a_small_component_beside_a_huge_one() {
    for format in FORMATS {
        let small = format.round(libm::ldexp(1.1, -format.bias * 9 / 20));
        let huge = format.greatest();
        let pairs = (0..format.bias).map(|n| (small, libm::ldexp(huge, -n)));
        let rows: Vec<_> = pairs.map(|(x, y)| [x, y, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0]).collect();
        let column = results(format, 2, &["normalize(p).x"], &rows).remove(0);
        for (row, got) in rows.iter().zip(column) {
            let exact = row[0] / row[0].hypot(row[1]);
            assert!(format.error(got, exact) <= 3.0, "{} {row:?}", format.name);
        }
    }
}

#[test]
fn dot_and_cross_are_close() {
    for format in FORMATS {
        let rows = rows(format, 0..1);
        let dots = ["dot(p.x, q.x)", "dot(p.xy, q.xy)", "dot(p.xyz, q.xyz)", "dot(p, q)"];
        let crosses = ["cross(p, q).x", "cross(p, q).y", "cross(p.xyz, q.xyz).z", "cross(p, q).w"];
        let columns = results(format, 4, &[dots, crosses].concat(), &rows);
        for (index, row) in rows.iter().enumerate() {
            let (p, q) = row.split_at(4);
            let dots = [1, 2, 3, 4].map(|lanes| (0..lanes).map(|n| p[n] * q[n]).sum());
            let crosses = [(1, 2), (2, 0), (0, 1), (0, 0)].map(|(a, b)| p[a] * q[b] - p[b] * q[a]);
            for (column, exact) in columns.iter().zip([dots, crosses].concat()) {
                let error = (column[index] - exact).abs() / format.ulp(1.0);
                assert!(error <= 3.0, "{}: {error} epsilons at {row:?}", format.name);
            }
        }
    }
}

#[test]
fn fast_forms_are_close_and_keep_the_zero_vector() {
    let mut rows = rows(FLOAT, -20..20);
    rows.push([0.0; 8]);
    let expressions = [
        ["fast_length(p)", "length(p)"],
        ["fast_distance(p, q)", "distance(p, q)"],
        ["FIRST(fast_normalize(p))", "FIRST(normalize(p))"],
    ];
    for lanes in 1..=4 {
        let columns = results(FLOAT, lanes, expressions.as_flattened(), &rows);
        for (pair, [expression, _]) in columns.chunks(2).zip(expressions) {
            for (&fast, &precise) in pair[0].iter().zip(&pair[1]) {
                assert!(FLOAT.error(fast, precise) <= 32.0, "{expression}: {fast}, not {precise}");
            }
        }
    }
}
