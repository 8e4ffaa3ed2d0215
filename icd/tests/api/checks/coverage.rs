//! Coverage of lines and branches.

use std::fs;
use std::process::Command;

use super::rerun;
use crate::harness::*;

const SOURCE: &str = "#include \"twice.h\"
kernel void sort(global int *out) {
    int i = get_global_id(0);
    if (i < 10)
        out[i] = twice(i);
    else if (i > 1000)
        out[i] = 0;
    for (int k = 0; k < 3; k++) {
        if (k == i)
            break;
    }
}
kernel void never(global int *out) {
    *out = 1;
}";

const FOLDER: &str = "TEST_INCLUDE_FOLDER";

fn launch() {
    let rig = Rig::new();
    let program = rig.build(SOURCE, &format!("-I {}", std::env::var(FOLDER).unwrap()));
    rig.run(&program.kernel("sort"), &[64], &[], &[&rig.zeros::<i32>(64)]);
}

#[test]
fn both_tiers_add_to_one_file_that_genhtml_renders() {
    if is_child() {
        return launch();
    }
    let folder = tempfile::tempdir().unwrap();
    let (header, file) = (folder.path().join("twice.h"), folder.path().join("kernels.info"));
    fs::write(&header, "int twice(int x) {\n    return 2 * x;\n}\n").unwrap();
    for tier in ["cranelift", "llvm"] {
        let [file, folder] = [&file, folder.path()].map(|path| path.to_str().unwrap());
        assert_eq!(
            rerun(&[("FERROCL_TIER", tier), ("FERROCL_COVERAGE", file), (FOLDER, folder)]).1,
            ""
        );
    }
    let text = fs::read_to_string(&file).unwrap();
    let [saved, included] = &text.split_inclusive("end_of_record\n").collect::<Vec<_>>()[..] else {
        panic!("{text}")
    };
    let entries = |record: &str, word: &str| {
        record.lines().filter_map(|line| line.strip_prefix(word)).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(fs::read_to_string(entries(saved, "SF:")).unwrap().trim_end(), SOURCE);
    assert_eq!(entries(saved, "DA:"), "3,128 4,128 5,20 6,108 7,0 8,500 9,378 10,6 14,0");
    assert_eq!(
        entries(saved, "BRDA:"),
        "4,0,0,20 4,0,1,108 6,0,0,0 6,0,1,108 8,0,0,378 8,0,1,122 9,0,0,6 9,0,1,372"
    );
    assert_eq!(entries(saved, "FNDA:"), "0,never 128,sort");
    assert_eq!(entries(included, "SF:"), header.canonicalize().unwrap().to_str().unwrap());
    assert_eq!(entries(included, "DA:"), "2,20");

    let mut genhtml = Command::new("genhtml");
    let output = genhtml
        .args(["--branch-coverage", "kernels.info", "-o", "html"])
        .current_dir(&folder)
        .output()
        .unwrap();
    assert!(
        output.status.success() && folder.path().join("html/index.html").exists(),
        "{output:?}"
    );
}

#[test]
fn a_file_of_another_kind_is_left_as_it_is() {
    if is_child() {
        return drop(Rig::new().kernel("kernel void one(global int *out) { *out = 1; }"));
    }
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("notes.txt");
    fs::write(&file, "precious\n").unwrap();
    let errors = rerun(&[("FERROCL_COVERAGE", file.to_str().unwrap())]).1;
    assert!(errors.contains("notes.txt: its line 1 is not in lcov's format"), "{errors}");
    assert_eq!(fs::read_to_string(&file).unwrap(), "precious\n");
}
