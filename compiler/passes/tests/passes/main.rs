//! Tests of the passes: on files, on whole modules, and on random and huge functions.

mod generate;
mod interpret;
mod modules;
mod properties;

use ferrocl_ir::{Function, Inst, Module, Op};
use ferrocl_passes as passes;

/// A name that files may use, and what it does.
type Pass = (&'static str, fn(&mut Module));

fn each(module: &mut Module, pass: impl FnMut(&mut Function)) {
    module.functions.values_mut().for_each(pass);
}

const PASSES: &[Pass] = &[
    ("canonicalise_loops", |module| each(module, passes::canonicalise_loops)),
    ("expand_memory_ops", |module| each(module, passes::expand_memory_ops)),
    ("inline", |module| passes::inline(module, &"main".into(), |name| &**name != "kept")),
    ("lower_switches", |module| each(module, passes::lower_switches)),
    ("make_reducible", |module| each(module, passes::make_reducible)),
    ("merge", |module| passes::merge(module, &"main".into(), |_| true)),
    ("outline_pieces", |module| {
        let number = |name: &str| name.strip_prefix("piece")?.parse::<usize>().ok();
        let first = module.functions.keys().filter_map(|it| number(it)).max().map_or(0, |n| n + 1);
        let main = module.functions.get_mut("main").unwrap();
        let is_fence = |inst: &Inst| inst.op == Op::Fence;
        let pieces =
            passes::outline_pieces(main, 8, is_fence, |n| format!("piece{}", first + n).into());
        module.functions.extend(pieces);
    }),
    ("promote", |module| each(module, passes::promote)),
    ("prune", |module| passes::prune(module, &["main".into()])),
    ("remove_dead_code", |module| each(module, passes::remove_dead_code)),
    ("repair_ssa", |module| each(module, passes::repair_ssa)),
    ("scalarise", |module| each(module, |function| passes::scalarise(function, false))),
    ("scalarise_arithmetic", |module| each(module, |function| passes::scalarise(function, true))),
    ("simplify", |module| each(module, passes::simplify)),
];

#[test]
fn files_give_their_expected_output() {
    ferrocl_filetest::run(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/files"), |case| {
        let mut module = case.module()?;
        for name in case.directive("passes") {
            let pass = PASSES.iter().find(|(known, _)| *known == name);
            pass.ok_or_else(|| format!("there is no pass `{name}`"))?.1(&mut module);
            ferrocl_ir::verify(&module).map_err(|error| format!("after {name}: {error}"))?;
        }
        Ok(module.to_string())
    });
}
