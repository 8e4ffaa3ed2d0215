//! Checks on a project that has known faults: suppressions, going on, the summary and report files.

use serde_json::Value;

use super::*;

/// The first two overrun a buffer of 16 numbers, and the last never ends without its input.
const FAULTY: &str = "#line 1 \"vendor lib/a&b.cl\"
kernel void theirs(global int *data) { data[get_global_id(0) + 1] = 1; /* <\"\x01\"> */ }
#line 1 \"ours.cl\"
kernel void ours(global int *out) { out[get_global_id(0) + 2] = 1; }
kernel void sound(global int *out) { out[get_global_id(0)] = 1; }
kernel void endless(global int *out) { while (out[16] == 0) out[get_global_id(0)]++; }";

/// Launches the kernels that `$KERNELS` names, twice each.
#[test]
fn faulty_client() {
    let Ok(names) = std::env::var("KERNELS") else {
        return drop(run(&Place::new(), "--check", "sound").is(0, &["ran sound", "2 launches"]));
    };
    let queue = Device::first().unwrap().queue().unwrap();
    assert!(queue.build("not a program", "none").is_err());
    for name in names.split(',') {
        let kernel = queue.build(FAULTY, name).unwrap();
        let memory = queue.memory(64, None).unwrap();
        queue.write(&memory, &[0; 64]).unwrap();
        kernel.set_memory(0, &memory).unwrap();
        (0..2).for_each(|_| kernel.enqueue(&[16], &[16]).unwrap());
        queue.read(&memory).unwrap();
        println!("ran {name}");
    }
}

fn run(place: &Place, flags: &str, kernels: &str) -> Outcome {
    let program = std::env::current_exe().unwrap();
    let client = format!("{} --exact --nocapture adoption::faulty_client", program.display());
    place.run(&format!("KERNELS={kernels} ferrocl run {flags} {client}"))
}

#[test]
fn keeping_going_checks_the_whole_program_and_still_fails() {
    let summary = "ferrocl: checked 6 launches of 3 kernels
  kernel  buffer           reports
  ours    argument 'out'   1 out-of-bounds
  theirs  argument 'data'  1 out-of-bounds
ferrocl: the run has 2 reports\n";
    let outcome = run(&Place::new(), "--check --keep-going", "theirs,ours,sound");
    assert!(outcome.is(1, &["ran sound"]).errors.ends_with(summary));
}

#[test]
fn after_writing_suppressions_only_new_reports_fail() {
    let place = Place::new();
    place.write("known", "undefined * old.cl # keep me");
    for _ in 0..2 {
        run(&place, "--check --write-suppressions known", "theirs,sound")
            .is(0, &["out-of-bounds", "1 report was recorded"]);
    }
    let expected = "undefined * old.cl # keep me\nout-of-bounds theirs vendor lib/a&b.cl\n";
    assert_eq!(fs::read_to_string(place.path("known")).unwrap(), expected);
    let errors =
        run(&place, "--check --suppress known", "theirs,sound").is(0, &["ran sound"]).errors;
    assert_eq!(
        errors,
        "ferrocl: checked 4 launches of 2 kernels\nferrocl: 1 report was suppressed\n"
    );
    run(&place, "--check --keep-going --suppress known", "theirs,ours").is(1, &["has 1 report"]);
}

#[test]
fn a_misuse_of_the_api_is_suppressed_by_function_and_code() {
    let place = Place::new();
    place.run("MISUSE=1 ferrocl run --check --write-suppressions known $CLIENT").is(0, &[]);
    let known = fs::read_to_string(place.path("known")).unwrap();
    assert!(known.ends_with("\napi-misuse clSetKernelArg CL_INVALID_ARG_INDEX\n"), "{known}");
    place.run("MISUSE=1 FERROCL_SUPPRESS=known ferrocl run --check $CLIENT").is(0, &["suppressed"]);
}

#[test]
fn a_launch_that_is_cut_short_is_reported_whatever_is_suppressed() {
    let place = Place::new();
    place.write("all", "* * *");
    run(&place, "--check --suppress all", "theirs,endless")
        .is(1, &["out-of-bounds: kernel 'endless'", "has 1 report"]);
}

#[test]
fn a_bad_file_of_suppressions_stops_the_run_with_its_line() {
    let place = Place::new();
    place.write("bad", "# fine\nraces scan *\n");
    place.run("ferrocl run --check --suppress bad true").is(2, &["bad:2: 'races'"]);
    place.run("FERROCL_SUPPRESS=bad ferrocl run --check true").is(2, &["bad:2: 'races'"]);
    place.run("ferrocl run --check --write-suppressions bad true").is(125, &["bad:2: 'races'"]);
    place.run("ferrocl run --check --suppress absent true").is(2, &["absent: No such file"]);
}

#[test]
fn a_checked_run_without_launches_fails_unless_that_is_expected() {
    let place = Place::new();
    place.run("ferrocl run --check --report r.xml true").is(1, &["no kernel launch was checked"]);
    assert!(fs::read_to_string(place.path("r.xml")).unwrap().contains("failures=\"1\""));
    place.run("ferrocl run --check --allow-no-launches true").is(0, &["checked 0 launches"]);
    let nested = place.run("ferrocl run --check sh -c 'ferrocl run $CLIENT; $CLIENT'");
    nested.is(0, &["checked 6 launches of 1 kernel"]);
}

#[test]
fn report_files_keep_the_text_of_users_as_text() {
    let place = Place::new();
    run(&place, "--check --report r.txt", "sound").is(2, &[".sarif"]);
    run(&place, "--check --keep-going --report r.sarif --report r.xml", "theirs,sound").is(1, &[]);

    let sarif: Value = serde_json::from_slice(&fs::read(place.path("r.sarif")).unwrap()).unwrap();
    let [result] = &sarif["runs"][0]["results"].as_array().unwrap()[..] else { panic!("{sarif}") };
    let location = &result["locations"][0]["physicalLocation"];
    assert_eq!(result["ruleId"], "out-of-bounds");
    assert_eq!(location["artifactLocation"]["uri"], "vendor%20lib/a%26b.cl");
    assert_eq!(location["region"]["startLine"], 1);
    assert_eq!(location["region"]["snippet"]["text"], FAULTY.lines().nth(1).unwrap());

    let xml = fs::read_to_string(place.path("r.xml")).unwrap();
    for part in [
        r#"<testsuite name="ferrocl" tests="2" failures="1""#,
        r#"<testcase classname="theirs" name="out-of-bounds at vendor lib/a&amp;b.cl:1:"#,
        "/* &lt;&quot;\u{fffd}&quot;&gt; */",
        r#"<testcase classname="sound" name="checks"/>"#,
    ] {
        assert!(xml.contains(part), "{part}\n{xml}");
    }
}
