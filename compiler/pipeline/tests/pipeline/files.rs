//! IR in, IR or an analysis out: the files in `tests/files`. `docs/internals/ir.md` has their form.

use std::error::Error;

use ferrocl_builtins::Shaking;
use ferrocl_filetest::{Case, Outcome};
use ferrocl_ir::{CompileError, FailureKind};
use ferrocl_pipeline::list::{LINK, LOWER, PREPARE};
use ferrocl_pipeline::{LinkOptions, Linking, run_by_name};
use ferrocl_system::cpu::Level;
use ferrocl_vectoriser::{Goal, Lowering, Packing, Specialisation, report};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/files");

/// What the directive `options` can set.
struct Options {
    level: Level,
    goal: Goal,
    facts: Specialisation,
    link: LinkOptions,
}

fn options(case: &Case) -> Result<Options, Box<dyn Error>> {
    let facts = Specialisation { small_objects: true, ..Specialisation::default() };
    let mut all =
        Options { level: Level::Sse42, goal: Goal::Speed, facts, link: Default::default() };
    for word in case.directive("options") {
        let (key, value) = word.split_once('=').unwrap_or((word, ""));
        let numbers = || value.split(',').map(str::parse).collect::<Result<Vec<u32>, _>>();
        match (key, value) {
            ("isa", _) => all.level = Level::named(value).ok_or("no such level")?,
            ("goal", "latency") => all.goal = Goal::Latency,
            ("local_size", _) => all.facts.local_size = Some(numbers()?[..].try_into()?),
            ("large_objects", "") => all.facts.small_objects = false,
            ("shaken", "") => {
                let shaking = Shaking { seed: 1, rounds_division_correctly: false };
                (all.facts.is_shaken, all.link.builtins.shaking) = (true, Some(shaking));
            }
            ("many_groups", "") => all.facts.many_groups = true,
            ("zero_offset", "") => all.facts.zero_offset = true,
            ("disjoint", _) => all.facts.disjoint = numbers()?,
            ("small_tallies", _) => all.facts.small_tallies = numbers()?,
            ("large_outputs", _) => all.facts.large_outputs = numbers()?,
            ("covered", _) => {
                let [dimension, position] = numbers()?[..].try_into()?;
                all.facts.covered[dimension as usize] |= 1 << position;
                all.facts.small_range = true;
            }
            ("constant", _) => {
                let [position, bits] = numbers()?[..].try_into()?;
                all.facts.constants.push((position, bits.into()));
            }
            ("packing", "narrow") => all.facts.packing = Packing::Narrow,
            ("packing", "wide") => all.facts.packing = Packing::Wide,
            ("packing", "regrouped") => all.facts.packing = Packing::Regrouped,
            ("relaxed_math", "") => all.link.builtins.relaxed_math = true,
            ("warp_size", _) => all.link.warp_size = Some(value.parse()?),
            ("registers", "") => all.link.counts_live_words = true,
            ("probes", "in_memory") => all.link.probes = Some(ferrocl_debug::Scalars::InMemory),
            ("check", "timeout") => all.link.instrumentation.get_or_insert_default().timeout = true,
            _ => return Err(format!("there is no option `{word}`").into()),
        }
    }
    Ok(all)
}

/// A refusal is an output like any other. A bug is never expected.
fn refusal(error: CompileError) -> Outcome {
    match error.kind {
        FailureKind::Bug => Err(error.into()),
        kind => Ok(format!("; {kind:?}: {error}\n")),
    }
}

fn link(case: &Case, options: LinkOptions) -> Outcome {
    let mut linking = Linking::new(case.module()?, options);
    if let Err(error) = run_by_name(&[LINK], &case.directive("passes"), &mut linking) {
        return refusal(error);
    }
    let linked = linking.finish();
    match case.directive("show")[..] {
        [] => Ok(linked.module.to_string()),
        ["pointers"] => Ok(format!("makes pointers: {}\n", linked.makes_pointers)),
        ["live_words"] => Ok(format!("live words: {}\n", linked.live_words)),
        _ => Err("these passes show nothing but the IR, `pointers` or `live_words`".into()),
    }
}

fn output(case: &Case) -> Outcome {
    let (Options { level, goal, facts, link: link_options }, passes) =
        (options(case)?, case.directive("passes"));
    if LINK.iter().any(|pass| pass.name == passes[0]) {
        return link(case, link_options);
    }
    let mut lowering = Lowering::new(case.module()?, facts, level.target(), goal);
    if let Err(error) = run_by_name(&[PREPARE, LOWER], &passes, &mut lowering) {
        return refusal(error);
    }
    let show = |name: &str| match name {
        "ir" => Ok(report::ir(&lowering).to_string()),
        "remarks" => Ok(report::remarks(&lowering).to_string()),
        "choices" => Ok(report::choices(&lowering).to_string()),
        "reach" => Ok(report::reach(&lowering).to_string()),
        "shapes" => Ok(report::shapes(&lowering, false).to_string()),
        "guarded_shapes" => Ok(report::shapes(&lowering, true).to_string()),
        "divergence" => Ok(report::divergence(&lowering).to_string()),
        "costs" => Ok(report::costs(&lowering).to_string()),
        _ => Err(format!("`{name}` cannot be shown").into()),
    };
    match case.directive("show") {
        shown if shown.is_empty() => show("ir"),
        shown => shown.into_iter().map(show).collect(),
    }
}

#[test]
fn files_give_their_expected_output() {
    ferrocl_filetest::run(FOLDER, output);
}

#[test]
fn every_pass_has_a_folder_of_files_that_run_it() {
    let cases = ferrocl_filetest::cases(FOLDER.as_ref());
    let is_tested = |name: &&str| {
        let mut own = cases.iter().filter(|case| case.path.parent().unwrap().ends_with(name));
        own.any(|case| case.directive("passes").contains(name))
    };
    let names = LINK.iter().map(|it| it.name).chain(PREPARE.iter().chain(LOWER).map(|it| it.name));
    assert_eq!(names.filter(|name| !is_tested(name)).collect::<Vec<_>>(), [""; 0]);
}
