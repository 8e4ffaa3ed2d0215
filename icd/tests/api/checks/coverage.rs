//! Coverage of lines and branches.

use std::fs;
use std::process::{Command, Stdio};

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

const COUNTED: &str = "kernel void counted(global int *out) {\n    *out = 7;\n}";

#[test]
fn processes_that_are_killed_keep_their_counts_beside_the_records_of_others() {
    if is_child() {
        let rig = Rig::new();
        let (kernel, out) = (rig.kernel(COUNTED), rig.zeros::<i32>(1));
        (0..700).for_each(|_| rig.run(&kernel, &[1], &[], &[&out]));
        // SAFETY: it only ends this process.
        unsafe { libc::raise(libc::SIGKILL) };
    }
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("all.info");
    let host = b"# by lcov 2\r\nTN:unit\r\nSF:h\xf4te.c\r\nVER:1\r\nFNL:0,1,3\r\nFNA:0,1,main\r\n\
                 BRDA:2,e0,f(a,b),-\r\nMCDC:2,2,t,1,0,a\r\nDA:2,1,c2Vj\r\nend_of_record";
    fs::write(&file, host).unwrap();
    let start = || child().env("FERROCL_COVERAGE", &file).stdout(Stdio::null()).spawn();
    for mut process in [(); 3].map(|()| start().unwrap()) {
        assert_eq!(process.wait().unwrap().code(), None);
    }
    let text = fs::read(&file).unwrap();
    let ours = str::from_utf8(text.strip_prefix(host).unwrap()).unwrap();
    assert!(ours.starts_with("\nTN:\nSF:") && ours.contains(".sources/counted-"), "{ours}");
    let counts = "FN:2,counted FNDA:2100,counted FNF:1 FNH:1 BRF:0 BRH:0 DA:2,2100 LF:1 LH:1";
    assert_eq!(
        ours.lines().skip(3).collect::<Vec<_>>().join(" "),
        format!("{counts} end_of_record")
    );
}

#[test]
fn generated_sources_count_under_the_files_that_their_line_directives_name() {
    if is_child() {
        let (rig, folder) = (Rig::new(), std::env::var(FOLDER).unwrap());
        let source = format!(
            "#define KERNEL(name) kernel void name##_float(global int *out)
             KERNEL(fill) {{ out[0] = 1;
             #line 2 \"{folder}/template.cl.in\"
             out[1] = 2;
             out[2] = 3; }}"
        );
        return rig.run(&rig.kernel(source), &[1], &[], &[&rig.zeros::<i32>(3)]);
    }
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path().canonicalize().unwrap().display().to_string();
    fs::write(format!("{folder}/template.cl.in"), "\nout[1] = ${value};\n").unwrap();
    let file = format!("{folder}/k.info");
    rerun(&[("FERROCL_COVERAGE", &file), (FOLDER, &folder)]);
    let text = fs::read_to_string(&file).unwrap();
    for (name, line) in
        [("/template.cl.in\n", "DA:2,1"), ("/template_cl-", "DA:3,1"), ("/fill_float-", "DA:2,1")]
    {
        let record = text.split("end_of_record").find(|record| record.contains(name));
        let lines = record.map(|it| Vec::from_iter(it.lines().filter(|it| it.starts_with("DA:"))));
        assert_eq!(lines, Some(vec![line]), "{name}: {text}");
    }
}
