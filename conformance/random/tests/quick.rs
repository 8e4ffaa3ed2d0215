//! A short run of random kernels, on the driver that the workspace has built.

use std::process::Command;

fn agree(arguments: &[&str]) -> bool {
    let mut command = Command::new(env!("CARGO_BIN_EXE_ferrocl-random"));
    // With more threads, the ranges would have too few groups for merging.
    command.env("FERROCL_THREADS", "2");
    command.args(["--reduce", "1"]).args(arguments).status().unwrap().success()
}

#[test]
fn both_tiers_agree_with_the_evaluation() {
    assert!(agree(&["--count", "96"]));
}

#[test]
fn vectorised_inner_loops_agree_with_the_evaluation() {
    assert!(agree(&[
        "--count",
        "48",
        "--size",
        "1",
        "--features",
        "long-loops",
        "--tiers",
        "llvm:larger"
    ]));
}

#[test]
fn merged_groups_agree_with_the_evaluation() {
    let tiers = "llvm:wide,llvm:regrouped";
    assert!(agree(&[
        "--count",
        "32",
        "--size",
        "2",
        "--features",
        "small-groups",
        "--tiers",
        tiers
    ]));
}

#[test]
fn every_packing_agrees_with_the_evaluation() {
    let tiers = "llvm:narrow,llvm:wide,llvm:smaller,llvm:larger,llvm:regrouped";
    assert!(agree(&["--seed", "160", "--count", "16", "--tiers", tiers]));
}
