//! `ferrocl run --shake`.

use super::*;

#[test]
fn a_failed_run_names_the_seed_that_all_its_processes_had() {
    let place = Place::new();
    let failed = place.run("ferrocl run --shake sh -c 'printf $FERROCL_SHAKE; exit 3'").is(3, &[]);
    let seed: u64 = failed.output.parse().unwrap();
    let notice =
        format!("ferrocl: the run was shaken with seed {seed}; --shake={seed} repeats it\n");
    assert_eq!(failed.errors, notice);
    let reported =
        place.run("MISUSE=1 FERROCL_SHAKE=9 ferrocl run --check $CLIENT").is(1, &["--shake=9"]);
    assert_eq!(reported.errors.matches("was shaken").count(), 1);
    assert_eq!(place.run("ferrocl run --shake=9 $CLIENT").is(0, &[]).errors, "");
    place.run("ferrocl run --shake=-1 true").is(2, &["a seed above 0"]);
    place.run("ferrocl run --shake=0 true").is(0, &["not shaken"]);
}
