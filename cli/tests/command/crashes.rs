//! What `ferrocl run` says when a process dies.

use super::kernel_client::HOST;
use super::*;

const STRAY: &str = "kernel void k(global int *out, int n) { *(global int *)(long)(8 * n) = 1; }";

fn run(source: &str, script: &str) -> Outcome {
    let place = Place::new();
    place.write("k.cl", source);
    place.run(&format!("{HOST} export PROGRAM=k.cl; {script}; echo status $?"))
}

#[test]
fn a_crash_in_a_kernel_names_it_in_both_tiers() {
    let words = ["died of SIGSEGV while kernel 'k' was running", "--check", "status 139"];
    for tier in ["cranelift", "llvm"] {
        run(STRAY, &format!("FERROCL_TIER={tier} ferrocl run $HOST")).is(0, &words);
    }
}

#[test]
fn so_does_a_crash_in_a_process_that_the_program_started() {
    let words = ["ended abruptly while kernel 'k' was running", "--check", "status 0"];
    run(STRAY, "ferrocl run sh -c '$HOST; true'").is(0, &words);
}

#[test]
fn no_kernel_is_blamed_when_none_was_running() {
    let harmless = "kernel void k(global int *out, int n) { out[0] = n; }";
    for (script, status) in [
        ("THEN_ABORT=1 ferrocl run $HOST", "status 134"),
        ("THEN_ABORT=1 ferrocl run sh -c '$HOST; true'", "status 0"),
        ("ferrocl run sh -c 'kill -SEGV $$'", "status 139"),
    ] {
        let errors = run(harmless, script).is(0, &[status]).errors;
        assert!(!errors.contains("ferrocl:"), "{errors}");
    }
}
