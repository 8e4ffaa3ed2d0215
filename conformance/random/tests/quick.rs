//! A short run of random kernels, on the driver that the workspace has built.

use std::process::Command;

#[test]
fn both_tiers_agree_with_the_evaluation() {
    let mut command = Command::new(env!("CARGO_BIN_EXE_ferrocl-random"));
    assert!(command.args(["--count", "200", "--reduce", "1"]).status().unwrap().success());
}
