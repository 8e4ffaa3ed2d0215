use clap::ValueEnum;

use super::{Feature, case};
use crate::case::Case;
use crate::syntax::{Kernel, Kind, Op, Stmt, locate, statements};
use crate::worker::Argument;

#[test]
fn a_kernel_that_does_nothing_is_caught() {
    let is_caught = |&seed: &u64| {
        let case = case(seed, 12, &[]);
        let untouched = case.launch().arguments.into_iter().filter_map(|argument| match argument {
            Argument::Memory { bytes, is_output: true, .. } => Some(bytes),
            _ => None,
        });
        let untouched: Vec<_> = untouched.collect();
        case.difference(&untouched, &untouched).is_some()
    };
    assert!((0..100).filter(is_caught).count() >= 90);
}

/// Whether a loop is left that indexes an array with a long loop's row for each work-item.
fn has_long_loop(kernel: &Kernel) -> bool {
    let length = (kernel.range.global.iter().product::<usize>() + 9) * super::loops::ROW as usize;
    let is_row =
        |op: &Op| matches!(*op, Op::Element(at, _) if kernel.arrays[at].data.len() == length);
    let mut found = false;
    for body in statements(&kernel.body).into_iter().flat_map(|stmt| &stmt.bodies) {
        let exprs = statements(body).into_iter().flat_map(|stmt| &stmt.exprs);
        exprs.for_each(|expr| expr.visit(&mut |expr| found |= is_row(&expr.op)));
    }
    found
}

fn has(kernel: &Kernel, feature: Feature) -> bool {
    let text = kernel.to_string();
    let words: &[_] = match feature {
        Feature::Pointers | Feature::Components => {
            let mut found = false;
            for expr in statements(&kernel.body).into_iter().flat_map(|stmt| &stmt.exprs) {
                expr.visit(&mut |expr| match feature {
                    Feature::Pointers => found |= expr.op == Op::Pointee,
                    _ => found |= expr.is_shared_vector(),
                });
            }
            return found;
        }
        Feature::Overflow => &["21474836", "92233720368547", "& 1023"],
        Feature::Locks => &["*word = "],
        Feature::Waits => &["while (!", "n < ULONG_MAX", "int seen"],
        Feature::Atomics => &["atomic_"],
        Feature::Macros => &["#define"],
        Feature::Half => &["half "],
        Feature::LongLoops => return has_long_loop(kernel),
        Feature::Grids => {
            let is_border = |stmt: &&Stmt| {
                stmt.exprs.first().is_some_and(|it| {
                    it.op == Op::Operator("||") && it.args[0].op == Op::Operator("==")
                })
            };
            return kernel.range.local.is_none() && statements(&kernel.body).iter().any(is_border);
        }
        Feature::SmallGroups => {
            let items = |size: [usize; 3]| size.iter().product::<usize>();
            return kernel
                .range
                .local
                .is_some_and(|it| items(kernel.range.global) > 60 * items(it));
        }
        Feature::Images => &["read_image"],
        Feature::SubGroups => &["= sub_group_", "= !!sub_group_"],
    };
    words.iter().any(|word| text.contains(word))
}

#[test]
fn each_feature_is_left_after_undefined_statements_are_dropped() {
    for &feature in Feature::value_variants() {
        let count = (0..30).filter(|&seed| has(&case(seed, 3, &[feature]).kernel, feature)).count();
        assert!(count >= 24, "only {count} of 30 kernels have {feature:?}");
    }
}

/// How many of 30 kernels become undefined when their first suitable statement is replaced.
fn refusals(feature: Feature, replace: fn(&Stmt) -> Option<Vec<Stmt>>) -> usize {
    let is_refused = |&seed: &u64| {
        let mut kernel = case(seed, 1, &[feature]).kernel;
        let mut all = statements(&kernel.body).into_iter().enumerate();
        let Some((index, new)) = all.find_map(|(index, stmt)| Some((index, replace(stmt)?))) else {
            return false;
        };
        let (list, position) = locate(&mut kernel.body, index).unwrap();
        list.splice(position..=position, new);
        Case::new(&kernel).is_err()
    };
    (0..30).filter(is_refused).count()
}

#[test]
fn a_missing_lock_or_wait_is_a_race() {
    let unlocked =
        |stmt: &Stmt| matches!(stmt.kind, Kind::Lock(..)).then(|| stmt.bodies[0].clone());
    assert!(refusals(Feature::Locks, unlocked) >= 24);
    assert!(
        refusals(Feature::Waits, |stmt| matches!(stmt.kind, Kind::Await(..)).then(Vec::new)) >= 18
    );
}

#[test]
fn a_result_that_depends_on_the_order_of_work_items_is_refused() {
    let multiplies = |stmt: &Stmt| {
        let Kind::Lock(..) = stmt.kind else { return None };
        let (mut stmt, update) = (stmt.clone(), stmt.bodies[0].first()?);
        stmt.bodies[0][0].exprs[1] = update.exprs[1].clone().by("*", 3);
        Some(vec![stmt])
    };
    assert!(refusals(Feature::Locks, multiplies) >= 10);
}
