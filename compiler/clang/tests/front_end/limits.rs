//! Programs past the limits get an error, and those below them build.

use crate::{assert_refused, compile};

fn function(body: &str) -> String {
    format!("int f(int x) {{ {body} }}")
}

#[test]
fn deep_nesting_is_an_error() {
    let depth = 20_000;
    let nested =
        |open: &str, close: &str| format!("{}x{}", open.repeat(depth), close.repeat(depth));
    for expression in
        [nested("x + ", ""), nested("~", ""), nested("x ? 1 : ", ""), nested("(int)", "")]
    {
        assert_refused(&function(&format!("return {expression};")), "-w", "nested too deeply");
    }
    assert_refused(&function(&format!("return {};", nested("(", ")"))), "", "nest");
    assert_refused(
        &function(&format!("{} return 0;", "if (x) ".repeat(100_000))),
        "",
        "nested too deeply",
    );
}

#[test]
fn long_programs_build() {
    compile(function(&format!("return {}x;", "x * 3 + ".repeat(2000))), "");
    compile(function(&format!("{} return 0;", "if (x++ == 5) return x; else ".repeat(1000))), "");
    compile(format!("constant int table[] = {{ {} }};", "-1, ".repeat(50_000)), "");
}

#[test]
fn a_long_source_may_have_more_tokens_than_a_short_one_may_expand_to() {
    let module = compile(format!("constant char table[] = {{ {} }};", "+1,".repeat(1_400_000)), "");
    assert_eq!(module.variables["table"].bytes, [1; 1_400_000]);
}

#[test]
fn macros_that_explode_are_an_error() {
    let levels = (1..60).map(|level| format!("#define M{level} M{0} M{0}\n", level - 1));
    let by_name = format!("#define M0\n{}M59", levels.collect::<String>());
    let by_argument = format!("#define TWICE(x) x x\n{};{}", "TWICE(".repeat(60), ")".repeat(60));
    let in_condition = by_name.replace("\nM59", "\n#if M59\n#endif");
    for source in [by_name, by_argument, in_condition] {
        assert_refused(&source, "", "macros");
    }
}
