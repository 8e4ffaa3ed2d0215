//! The helper as the library meets it: a process that starts, answers, dies and goes away.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use ferrocl_cpu::Cpu;
use ferrocl_ir::{CompileError, FailureKind};
use ferrocl_protocol::{
    CompileRequest, Compiled, Dumps, Error, GREETING, Helper, OptimiseRequest, Optimised,
};

const KERNEL: &str = "kernel void k(global int *p) { *p = 3; }";

fn helper() -> Helper {
    Helper::new(Some(env!("CARGO_BIN_EXE_ferrocl-llvm").into()))
}

fn compile(helper: &Helper, source: &str) -> Result<Compiled, Error> {
    helper.compile(CompileRequest { source: source.into(), ..CompileRequest::default() })
}

fn optimise(source: &str) -> Optimised {
    optimise_with(source, 1)
}

fn optimise_with(source: &str, threads: usize) -> Optimised {
    let helper = helper();
    let request = OptimiseRequest {
        verify: true,
        module: compile(&helper, source).unwrap().module.unwrap(),
        facts: Default::default(),
        cpu: Cpu::detect(None).unwrap(),
        dumps: Dumps { ir: true, llvm: true, assembly: true },
        threads,
    };
    helper.optimise(request).unwrap()
}

/// What a build gives when this program stands in for the helper.
fn error_of_program(program: &[u8]) -> CompileError {
    let directory = tempfile::tempdir().unwrap();
    let (text, path) = (directory.path().join("text"), directory.path().join("ferrocl-llvm"));
    std::fs::write(&text, program).unwrap();
    // A file that this process has had open for writing may still be open in another test's child.
    assert!(Command::new("cp").args([&text, &path]).status().unwrap().success());
    std::fs::set_permissions(&path, std::fs::Permissions::from_mode(0o700)).unwrap();
    compile(&Helper::new(Some(path)), KERNEL).unwrap_err().into()
}

fn error_of_script(script: &str) -> CompileError {
    error_of_program(format!("#!/bin/sh\n{script}\n").as_bytes())
}

#[test]
fn many_threads_get_their_own_answers() {
    let helper = helper();
    std::thread::scope(|scope| {
        for name in (0..8).map(|number| format!("k{number}")) {
            let helper = &helper;
            scope.spawn(move || {
                let compiled = compile(helper, &format!("kernel void {name}() {{}}")).unwrap();
                assert!(compiled.module.unwrap().kernel(&name).is_some());
            });
        }
    });
}

#[test]
fn a_source_error_is_an_answer() {
    let compiled = compile(&helper(), "kernel void k() { nonsense; }").unwrap();
    assert!(compiled.module.is_none());
    assert!(compiled.log.contains("nonsense"), "{}", compiled.log);
}

#[test]
fn optimised_code_loads_and_can_be_dumped() {
    let optimised = optimise(KERNEL);
    optimised.image.load(|_| None).unwrap();
    for title in ["IR before lowering", "IR after lowering", "LLVM IR", "assembly"] {
        assert!(optimised.dump.contains(&format!("; {title}\n")), "{title}");
    }
}

#[test]
fn a_triangular_nest_over_a_private_array_leaves_no_memory() {
    let dump = optimise(
        "kernel void k(global int *p) {
            int a[9];
            for (int i = 0; i < 9; i++) a[i] = p[i];
            for (int i = 0; i < 5; i++)
                for (int j = i + 1; j < 9; j++)
                    { int x = a[i], y = a[j]; a[i] = x < y ? x : y; a[j] = x < y ? y : x; }
            *p = a[4];
        }",
    )
    .dump;
    assert!(!dump.contains("slot_address"), "{}", &dump[..dump.find("; IR after").unwrap()]);
}

#[test]
fn a_large_kernel_gets_the_same_code_from_any_number_of_threads() {
    let step = |n| format!("x = x * {} ^ x >> 7;", 2 * n + 3).repeat(300);
    let functions = (0..6).map(|n| format!("int f{n}(int x) {{ {} return x; }}", step(n)));
    let calls = String::from_iter((0..60).map(|n| format!("x = f{}(x);", n % 6)));
    let source = format!(
        "{} kernel void k(global int *p) {{ int x = *p; {calls} p[1] = x; }}",
        String::from_iter(functions)
    );
    let [alone, together] = [1, 3].map(|threads| optimise_with(&source, threads));
    assert!(alone.dump.matches("; LLVM IR\n").count() > 1, "it has one part");
    assert_eq!(alone.image.functions.len(), 7);
    assert!(alone.image == together.image);
    alone.image.load(|_| None).unwrap();

    // The joined unwind tables describe each function where it now is.
    let image = alone.image;
    let word = |at: usize| i32::from_le_bytes(*image.bytes[at..].first_chunk().unwrap()) as isize;
    let records = std::iter::successors(Some(image.unwind_tables.start), |&at| {
        Some(at + 4 + word(at) as usize).filter(|&next| next < image.unwind_tables.end)
    });
    let described = records.filter(|&at| word(at + 4) != 0);
    let described = described.map(|at| (at + 8).wrapping_add_signed(word(at + 8)));
    let starts = image.functions.iter().map(|(_, bytes)| bytes.start);
    assert_eq!(BTreeSet::from_iter(described), BTreeSet::from_iter(starts));
}

#[test]
fn a_killed_helper_is_replaced() {
    let helper = helper();
    compile(&helper, KERNEL).unwrap();
    let first = helper.start().unwrap();
    // SAFETY: it takes no pointer, and the process is our child.
    unsafe { libc::kill(first as i32, libc::SIGKILL) };
    assert!(compile(&helper, KERNEL).unwrap().module.is_some());
    assert_ne!(helper.start().unwrap(), first);
}

#[test]
fn the_helper_keeps_no_inherited_file_and_ends_when_dropped() {
    // SAFETY: it takes no pointer. The copy, unlike all that Rust opens, survives `exec`.
    let inherited = unsafe { libc::fcntl(2, libc::F_DUPFD, 200) };
    assert!(inherited >= 200);
    let helper = helper();
    compile(&helper, KERNEL).unwrap();
    let directory = format!("/proc/{}/fd", helper.start().unwrap());
    assert!(Path::new(&directory).exists());
    assert!(Path::new(&format!("{directory}/{inherited}")).read_link().is_err());
    drop(helper);
    assert!(!Path::new(&directory).exists());
}

/// Ignores `SIGCHLD`, loses a helper, and ends abruptly, leaving a child that holds its sockets.
fn be_an_awkward_application() -> ! {
    let helper = helper();
    // SAFETY: the process killed is our child, the byte read into is a live local, and the forked
    // child makes system calls alone.
    unsafe {
        libc::signal(libc::SIGCHLD, libc::SIG_IGN);
        libc::signal(libc::SIGPIPE, libc::SIG_DFL);
        compile(&helper, KERNEL).unwrap();
        libc::kill(helper.start().unwrap() as i32, libc::SIGKILL);
        compile(&helper, KERNEL).unwrap();
        println!("\nhelper {}", helper.start().unwrap());
        if libc::fork() == 0 {
            libc::read(0, std::ptr::from_mut(&mut 0u8).cast(), 1);
        }
        libc::_exit(0)
    }
}

#[test]
fn the_helper_works_for_an_awkward_application_and_ends_with_it() {
    if std::env::var_os("AWKWARD").is_some() {
        be_an_awkward_application();
    }
    let libraries = tempfile::tempdir().unwrap();
    std::fs::write(libraries.path().join("libzstd.so.1"), "not a library").unwrap();
    let mut application = Command::new(std::env::current_exe().unwrap())
        .args(["--nocapture", "awkward_application"])
        .envs([
            ("AWKWARD", Path::new("1")),
            ("PATH", Path::new("")),
            ("LD_LIBRARY_PATH", libraries.path()),
        ])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let _keeps_the_child_alive = application.stdin.take();
    let mut lines = BufReader::new(application.stdout.take().unwrap()).lines();
    let id = lines.find_map(|line| line.unwrap().strip_prefix("helper ").map(str::to_owned));
    assert!(application.wait().unwrap().success());
    // A process that has ended has no executable, even if nobody has reaped it.
    let executable = format!("/proc/{}/exe", id.unwrap());
    let has_ended = |_| {
        std::thread::sleep(Duration::from_millis(10));
        std::fs::read_link(&executable).is_err()
    };
    assert!((0..6000).any(has_ended));
}

#[test]
fn a_missing_llvm_is_named_with_its_package_in_any_language() {
    let CompileError { kind, message } =
        error_of_script("echo 'libLLVM: nicht gefunden' >&2; exit 127");
    assert!(
        message.contains("nicht gefunden") && message.contains("install libllvm22"),
        "{message}"
    );
    assert_eq!(kind, FailureKind::System);
}

#[test]
fn a_helper_that_keeps_dying_is_reported_with_its_error_output() {
    let CompileError { kind, message } = error_of_script("echo 'out of luck' >&2; kill -9 $$");
    assert!(message.contains("SIGKILL") && message.contains("out of luck"), "{message}");
    assert_eq!(kind, FailureKind::System);
}

#[test]
fn a_helper_of_another_build_is_refused() {
    let mut program = std::fs::read(env!("CARGO_BIN_EXE_ferrocl-llvm")).unwrap();
    let digit = GREETING.find("build ").unwrap() + "build ".len();
    for start in 0..program.len() {
        if program[start..].starts_with(GREETING.as_bytes()) {
            program[start + digit] = b'x';
        }
    }
    let CompileError { kind, message } = error_of_program(&program);
    assert!(message.contains("from another build"), "{message}");
    assert_eq!(kind, FailureKind::System);
}

#[test]
fn a_panic_in_the_helper_is_a_bug() {
    let helper = helper();
    let mut module = compile(&helper, KERNEL).unwrap().module.unwrap();
    module.functions.clear();
    let (facts, dumps, cpu) = (Default::default(), Dumps::default(), Cpu::detect(None).unwrap());
    let request = OptimiseRequest { module, facts, cpu, dumps, threads: 1, verify: false };
    assert_eq!(CompileError::from(helper.optimise(request).unwrap_err()).kind, FailureKind::Bug);
}
