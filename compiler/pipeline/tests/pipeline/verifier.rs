//! The verifier between passes, and the order of the list.

use ferrocl_ir::{FailureKind, Module, Type};
use ferrocl_pipeline::list::{LINK, LOWER, PREPARE};
use ferrocl_pipeline::{Options, Pass, lower, run, run_by_name};
use ferrocl_system::cpu::Level;
use ferrocl_vectoriser::{Goal, Specialisation};

fn kernel(body: &str) -> Module {
    let head = "kernel @k {\n\"out\" \"int*\" pointer global\n}\nfunction @k external {";
    ferrocl_ir::parse(&format!("{head}\nentry(out: ptr):\n{body}\nreturn\n}}")).unwrap()
}

fn store_through_a_vector(module: &mut Module) {
    let function = module.functions.get_mut("k").unwrap();
    let (entry, addresses) = (function.entry(), function.constant(Type::PTR.with_lanes(4), 0));
    function.blocks[entry].insts[0].args[0] = addresses;
}

const FAULTY: &[Pass<Module>] = &[
    Pass::new("before", |_| {}),
    Pass::new("culprit", store_through_a_vector),
    Pass::new("after", |_| {}),
];

#[test]
fn invalid_ir_is_a_bug_that_names_its_pass() {
    let error = run(FAULTY, &mut kernel("store align 4 out, i32 1"), true).unwrap_err();
    assert_eq!(error.kind, FailureKind::Bug);
    assert!(error.message.starts_with("invalid IR after the pass `culprit`"), "{error}");
    assert!(error.message.contains("ptrx4"), "{error}");
    assert_eq!(run(FAULTY, &mut kernel("store align 4 out, i32 1"), false), Ok(()));
}

#[test]
fn invalid_input_is_not_blamed_on_a_pass() {
    let error = run(FAULTY, &mut kernel("store align 4 i64 0, i32 1"), true).unwrap_err();
    assert!(error.message.starts_with("invalid IR before the pass `before`"), "{error}");
}

#[test]
fn a_panic_is_a_bug_that_names_its_pass() {
    let passes = [Pass::<Module>::new("culprit", |_| panic!("no such block"))];
    let error = run(&passes, &mut kernel(""), false).unwrap_err();
    assert_eq!(error.kind, FailureKind::Bug);
    assert_eq!(&*error.message, "in the pass `culprit`: no such block");
}

#[test]
fn what_no_back_end_takes_is_a_bug() {
    let facts = Specialisation::default();
    let options =
        Options { facts: &facts, target: Level::Avx2.target(), goal: Goal::Speed, verify: true };
    for (body, problem) in [
        (
            "a: f32 = load align 4 out\nb: f32 = mul_add a, a, a\nstore align 4 out, b",
            "no back end",
        ),
        ("store align 1 out, bool 1", "a bool is in memory"),
        ("call @missing out", "not defined"),
    ] {
        let error = lower(kernel(body), &options).err().expect(body);
        assert!(error.kind == FailureKind::Bug && error.message.contains(problem), "{error}");
    }
}

#[test]
fn an_unknown_name_is_refused() {
    let error = run_by_name(&[FAULTY], &["other"], &mut kernel("")).unwrap_err();
    assert!(error.message.contains("there is no pass `other`"), "{error}");
}

#[test]
fn what_a_pass_needs_comes_before_it() {
    fn check<S>(stage: &[Pass<S>]) {
        for (position, pass) in stage.iter().enumerate() {
            let is_earlier = |name| stage[..position].iter().any(|it| it.name == name);
            assert!(pass.needs.is_none_or(is_earlier), "{}", pass.name);
        }
    }
    check(LINK);
    check(PREPARE);
    check(LOWER);
}
