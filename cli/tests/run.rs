//! `ferrocl run`, from an installation in a temporary prefix.

use std::fs;
use std::process::Command;

#[test]
fn run_hands_over_to_the_program_or_says_what_is_missing() {
    let prefix = tempfile::tempdir().unwrap();
    let prefix = prefix.path().canonicalize().unwrap();
    let (program, library) = (prefix.join("bin/ferrocl"), prefix.join("lib/ferrocl/libferrocl.so"));
    for file in [&program, &library] {
        fs::create_dir_all(file.parent().unwrap()).unwrap();
    }
    fs::copy(env!("CARGO_BIN_EXE_ferrocl"), &program).unwrap();
    let run = |arguments: &[&str]| {
        let mut command = Command::new(&program);
        let output =
            command.arg("run").args(arguments).env("OCL_ICD_VENDORS", "other").output().unwrap();
        (
            output.status.code().unwrap(),
            String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
        )
    };

    let (code, text) = run(&["true"]);
    assert!(code == 125 && text.contains("lib/ferrocl/libferrocl.so"), "{code}: {text}");

    fs::write(&library, "").unwrap();
    let script = r#"echo "$OCL_ICD_VENDORS $1"; exit 7"#;
    assert_eq!(
        run(&["sh", "-c", script, "sh", "--help"]),
        (7, format!("{} --help\n", library.display()))
    );

    let (code, text) = run(&["no-such-program"]);
    assert!(code == 127 && text.contains("no-such-program"), "{code}: {text}");
}
