//! The text form, the verifier and the evaluator.

use ferrocl_ir::{BinaryOp, Block, Conversion, Scalar, Terminator, Value, eval, parse, verify};

const SAMPLE: &str = include_str!("sample.ir");

#[test]
fn text_survives_a_round_trip() {
    let module = parse(SAMPLE).unwrap();
    verify(&module).unwrap();
    assert_eq!(module.to_string(), SAMPLE);
    assert_eq!(module.files, ["a \"quoted\" é.cl"]);
}

#[test]
fn damaged_text_is_refused_or_stays_printable() {
    let tokens: Vec<_> = SAMPLE.split_inclusive([' ', '\n', ',', ':', '"', '\\']).collect();
    let mut rng = fastrand::Rng::with_seed(1);
    let mut refused = 0;
    for _ in 0..5000 {
        let mut damaged = tokens.clone();
        damaged[rng.usize(..tokens.len())] = rng.choice(&tokens).unwrap();
        damaged.truncate(rng.usize(..8 * tokens.len()));
        match parse(&damaged.concat()) {
            Ok(module) if verify(&module).is_ok() => {
                let text = module.to_string();
                assert_eq!(parse(&text).unwrap().to_string(), text);
            }
            _ => refused += 1,
        }
    }
    assert!(refused > 2500);
}

#[test]
fn faults_are_named() {
    for (good, bad, problem) in [
        ("v6, i32 1", "v6, i64 1", "does not take or give"),
        ("v6, i32 1", "v17, i32 1", "does not dominate"),
        ("v6, i32 1", "v99, i32 1", "never defines `v99`"),
        ("v6, i32 1", "v6, i32 4294967296", "line 26: expected a constant"),
        ("  return\n", "  prefetch v9\n  return\n", "does not dominate"),
        ("jump block2", "jump block2(v8)", "do not match"),
        ("jump block2", "jump block0", "leads to the entry"),
        ("@helper v5", "@helper v4", "takes other types"),
        ("global_id 2", "global_id 3", "does not take or give"),
        ("[5, 0]", "[6, 0]", "does not take or give"),
        ("[1, 4294967295]", "[1, 1]", "repeated"),
        ("relocation 8", "relocation 9", "outside"),
        ("copy align 8", "copy align 0", "power of two"),
        ("value size 16", "value size 8", "too large"),
        ("!0:3:14", "!1:3:14", "no file"),
    ] {
        let message = match parse(&SAMPLE.replace(good, bad)) {
            Ok(module) => verify(&module).unwrap_err().to_string(),
            Err(error) => error.to_string(),
        };
        assert!(message.contains(problem), "{bad}: {message}");
    }
}

#[test]
fn indices_from_another_function_are_refused() {
    let jump = Terminator::Jump(Block::from_u32(99).into());
    for terminator in [jump, Terminator::Return(vec![Value::from_u32(99)])] {
        let mut module = parse(SAMPLE).unwrap();
        let function = module.functions.get_mut("k").unwrap();
        function.blocks[Block::from_u32(0)].terminator = terminator;
        assert!(verify(&module).is_err());
    }
}

#[test]
fn integer_edge_cases_have_their_defined_results() {
    assert_eq!(eval::binary(BinaryOp::SDiv, Scalar::I8, 0x80, 0xff), 0x80);
    assert_eq!(eval::binary(BinaryOp::SRem, Scalar::I64, 1 << 63, u64::MAX), 0);
    assert_eq!(eval::binary(BinaryOp::UDiv, Scalar::I32, 7, 0), 7);
    assert_eq!(eval::binary(BinaryOp::AShr, Scalar::I16, 0x8000, 17), 0xc000);
    assert_eq!(eval::binary(BinaryOp::RotateLeft, Scalar::I8, 0x81, 9), 0x03);
    assert_eq!(eval::binary(BinaryOp::SMulHigh, Scalar::I32, 0xffff_ffff, 2), 0xffff_ffff);
}

#[test]
fn conversions_round_once_and_saturate() {
    let from_double =
        |conversion, to, x: f64| eval::convert(conversion, Scalar::F64, to, x.to_bits());
    let half = |x| from_double(Conversion::FloatResize, Scalar::F16, x);
    let tie = 1.0 + 2f64.powi(-11);
    assert_eq!([half(tie), half(tie.next_up())], [0x3c00, 0x3c01]);
    assert_eq!([half(65519.9), half(65520.0), half(-1e300)], [0x7bff, 0x7c00, 0xfc00]);
    assert_eq!([half(2f64.powi(-25)), half(2f64.powi(-25).next_up())], [0, 1]);
    let byte = |x| from_double(Conversion::FloatToSigned, Scalar::I8, x);
    assert_eq!([byte(1e9), byte(-1e9), byte(f64::NAN), byte(-1.9)], [0x7f, 0x80, 0, 0xff]);
    let above_tie = (1 << 60) + (1 << 36) + 1;
    let float = eval::convert(Conversion::UnsignedToFloat, Scalar::I64, Scalar::F32, above_tie);
    assert_eq!(float, 2f32.powi(60).next_up().to_bits().into());
}

#[test]
fn the_location_of_a_terminator_must_name_a_file() {
    let module =
        ferrocl_ir::parse("function @f external {\nblock0:\n  return !3:1:1\n}\n").unwrap();
    assert!(ferrocl_ir::verify(&module).unwrap_err().to_string().contains("names no file"));
}
