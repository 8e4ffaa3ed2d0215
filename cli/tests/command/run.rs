//! `ferrocl run`.

use std::io::{BufRead, BufReader};
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

use super::*;

#[test]
fn an_installed_command_finds_its_library_or_says_what_is_missing() {
    let place = Place::new();
    place
        .run("mkdir bin; cp $(command -v ferrocl) bin; bin/ferrocl run true")
        .is(125, &["lib/ferrocl/libferrocl.so"]);
    place.write("lib/ferrocl/libferrocl.so", "");
    let script = r#"OCL_ICD_VENDORS=other OCL_ICD_FILENAMES=other bin/ferrocl run sh -c 'echo $(cat "$OCL_ICD_VENDORS"*) $OCL_ICD_FILENAMES $1; exit 7' sh --help"#;
    let library = place.path("lib/ferrocl/libferrocl.so");
    assert_eq!(place.run(script).is(7, &[]).output, format!("{} --help\n", library.display()));
    place.run("bin/ferrocl run no-such-program").is(127, &["no-such-program"]);
    place.run("bin/ferrocl run ./lib").is(126, &["./lib"]);
    place.run("bin/ferrocl doctor").is(1, &["failed  helper", "failed  kernel", "scripts/install"]);
}

#[test]
fn sycl_programs_may_see_the_device_unless_the_user_has_a_list() {
    let (place, show) = (Place::new(), "ferrocl run printenv SYCL_DEVICE_ALLOWLIST");
    assert_eq!(place.run(show).is(0, &[]).output, "BackendName:opencl\n");
    assert_eq!(place.run(&format!("SYCL_DEVICE_ALLOWLIST=own {show}")).is(0, &[]).output, "own\n");
}

#[test]
fn signals_reach_the_program_and_its_death_is_passed_on() {
    let place = Place::new();
    let status = place.shell("exec ferrocl run sh -c 'kill -USR2 $$'").status().unwrap();
    assert_eq!(status.signal(), Some(libc::SIGUSR2));

    let script =
        "exec ferrocl run sh -c 'trap \"exit 9\" TERM; echo ready; while :; do sleep 0.01; done'";
    let mut child = place.shell(script).stdout(Stdio::piped()).spawn().unwrap();
    BufReader::new(child.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
    place.run(&format!("kill {}", child.id())).is(0, &[]);
    assert_eq!(child.wait().unwrap().code(), Some(9));
}

#[test]
fn a_report_fails_the_run_from_any_process_and_is_shown_once() {
    let place = Place::new();
    let summary = "ferrocl: checked 3 launches of 1 kernel\n";
    assert_eq!(place.run("ferrocl run --check $CLIENT").is(0, &[]).errors, summary);
    assert_eq!(place.run("MISUSE=1 ferrocl run --check=bounds $CLIENT").is(0, &[]).errors, summary);
    for (script, code) in [
        ("ferrocl run --check $CLIENT", 1),
        ("ferrocl run --check sh -c 'cd /; $CLIENT 2>/dev/null; true'", 1),
        ("ferrocl run sh -c 'ferrocl run --check=api $CLIENT; true'", 1),
        ("FERROCL_CHECK=1 ferrocl run sh -c '$CLIENT; exit 3'", 3),
    ] {
        let errors =
            place.run(&format!("export MISUSE=1; {script}")).is(code, &["1 report"]).errors;
        assert_eq!(errors.matches("clSetKernelArg: CL_INVALID_ARG_INDEX").count(), 1, "{errors}");
    }
}

#[test]
fn flags_become_settings_that_hold_in_every_folder() {
    let place = Place::new();
    place.write("a.clinfo", include_str!("../../../icd/tests/api/profiles/workstation.clinfo"));
    let script = "ferrocl run --profile a.clinfo#large --timeout 90.5 --coverage a.info sh -c 'cd /; env; $CLIENT'";
    let coverage = format!("FERROCL_COVERAGE={}", place.path("a.info").display());
    place.run(script).is(0, &["(as Example Large)", "FERROCL_TIMEOUT=90.5", &coverage]);
}

#[test]
fn a_wrong_flag_stops_the_run_before_it_starts() {
    let place = Place::new();
    place.write("bad", "\n[X/0] CL_DEVICE_NAME x\n[X/0] CL_DEVICE_TYPE y\n");
    for (flag, code, words) in [
        ("--check=rcae", 2, "bounds, barrier, race"),
        ("--timeout soon", 2, "seconds"),
        ("--profile bad", 125, "bad:3: CL_DEVICE_TYPE"),
        ("--profile absent", 125, "absent: No such file"),
        ("--trace no/folder", 125, "no/folder"),
        ("--coverage no/folder", 125, "no/folder"),
    ] {
        assert_eq!(
            place.run(&format!("ferrocl run {flag} echo started")).is(code, &[words]).output,
            ""
        );
    }
}

#[test]
fn a_mistyped_setting_gets_one_warning_for_all_processes() {
    let script = "FERROCL_TEIR=llvm FERROCL_THRAEDS=2 ferrocl run sh -c '$CLIENT; $CLIENT'";
    let errors = Place::new().run(script).is(0, &["FERROCL_TEIR", "FERROCL_THRAEDS"]).errors;
    assert_eq!(errors.lines().count(), 2, "{errors}");
}

#[test]
fn a_bad_value_of_a_setting_stops_the_run_or_leaves_no_device() {
    let place = Place::new();
    let words = ["FERROCL_CHECK=bounds,races is not understood"];
    let run = |rest: &str| place.run(&format!("FERROCL_CHECK=bounds,races {rest}"));
    assert_eq!(run("ferrocl run echo started").is(2, &words).output, "");
    run("FERROCL_QUIET=FERROCL_CHECK ferrocl run true").is(2, &words);
    run("ferrocl doctor").is(1, &words);
    let within = "ferrocl run sh -c 'FERROCL_CHECK=bounds,races $CLIENT; echo status $?'";
    place.run(within).is(1, &[words[0], "no device", "status 101"]);
    place
        .run("FERROCL_CHECK=Yes FERROCL_PROFILE=GPU MISUSE=1 ferrocl run $CLIENT")
        .is(1, &["1 report"]);
}

#[test]
fn reports_are_copied_whole_to_the_users_file_as_text_or_json() {
    let place = Place::new();
    for file in ["all.txt", "all.jsonl"] {
        let script = format!("MISUSE=1 FERROCL_REPORTS={file} ferrocl run --check $CLIENT");
        place.run(&script).is(1, &["1 report"]);
    }
    let read = |name| fs::read_to_string(place.path(name)).unwrap();
    let record: serde_json::Value = serde_json::from_str(&read("all.jsonl")).unwrap();
    assert_eq!(read("all.txt").lines().nth(1), record["text"].as_str());
}

#[test]
fn statistics_say_when_llvm_has_failed() {
    // The program comes from the cache, so only the LLVM tier needs the helper, which this copy lacks.
    let place = Place::new();
    place.run("FERROCL_TIER=cranelift ferrocl run $CLIENT").is(0, &[]);
    let copy = "ferrocl=$(command -v ferrocl); cp $ferrocl $(dirname $ferrocl)/libferrocl.so .";
    let outcome =
        place.run(&format!("{copy}; FERROCL_TIER=llvm ./ferrocl run --stats $CLIENT; true"));
    outcome.is(0, &["LLVM failed to compile kernel 'ramp'", "ferrocl-llvm"]);
}

#[test]
fn statistics_and_the_trace_cover_all_processes() {
    let place = Place::new();
    let script = "FERROCL_TIER=cranelift $CLIENT; FERROCL_TIER=llvm $CLIENT";
    let table = place
        .run(&format!("ferrocl run --stats --trace t.json sh -c '{script}'"))
        .is(0, &[])
        .errors;
    let cells: Vec<_> = table.lines().nth(1).unwrap().split_whitespace().collect();
    assert_eq!([cells[0], cells[1], cells[8]], ["ramp", "6", "cranelift,llvm"], "{table}");
    assert!(cells[9].starts_with("1,"), "{table}");

    let trace: serde_json::Value =
        serde_json::from_slice(&fs::read(place.path("t.json")).unwrap()).unwrap();
    let events = trace["traceEvents"].as_array().unwrap();
    let count = |category: &str| {
        events.iter().filter(|it| it["cat"] == category && it["ph"] == "X").count()
    };
    assert_eq!(["build", "launch", "memory"].map(count), [2, 6, 2]);
    place.run("ferrocl run --stats true").is(0, &["no kernel was launched"]);
}
