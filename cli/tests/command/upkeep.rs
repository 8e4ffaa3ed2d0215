//! `ferrocl doctor`, the manual page and the completions.

use super::*;

#[test]
fn the_doctor_passes_a_registered_build() {
    let place = Place::new();
    let library = PathBuf::from(env!("CARGO_BIN_EXE_ferrocl")).with_file_name("libferrocl.so");
    place.write("vendors/ferrocl.icd", &format!("{}\n", library.display()));
    let output = place.run("OCL_ICD_VENDORS=vendors ferrocl doctor").is(0, &["both tiers"]).output;
    assert!(output.lines().all(|line| line.starts_with("ok ")), "{output}");
}

#[test]
fn the_doctor_says_how_to_mend_each_fault() {
    let place = Place::new();
    place.write("vendors/ferrocl.icd", "/gone/libferrocl.so\n");
    let script = "mkdir -m 777 cache; OCL_ICD_VENDORS=vendors FERROCL_LGO=1 ferrocl doctor";
    place.run(script).is(
        1,
        &[
            "names /gone/libferrocl.so, which does not exist",
            "libferrocl.so > vendors/ferrocl.icd",
            "chmod 700",
            "is FERROCL_LOG meant?",
            "ok      kernel",
        ],
    );
}

#[test]
fn the_manual_page_and_the_completions_know_every_action() {
    let place = Place::new();
    place
        .run("ferrocl manual")
        .is(0, &[".TH ferrocl 1", "FERROCL DOCTOR", r"\-\-timeout", "FERROCL_TIER"]);
    let complete =
        "ferrocl completions bash > c; bash -c '. ./c; COMP_WORDS=(ferrocl run --st); COMP_CWORD=2
        _ferrocl ferrocl --st run; echo $COMPREPLY'";
    assert_eq!(place.run(complete).is(0, &[]).output, "--stats\n");
}
