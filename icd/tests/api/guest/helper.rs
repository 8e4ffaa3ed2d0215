//! The helper as an application meets it: missing, dying, past its limits, and at the very end.

use std::io::Read;
use std::os::fd::AsRawFd;

use super::*;

/// Runs `body` on a copy of the library whose helper is this script, and gives the parent the log.
/// In the script, `$helper` is the real one, and `$flag` a file that [`set_flag`] makes.
fn with_script(script: Option<&str>, body: impl FnOnce()) -> Option<String> {
    if is_child() {
        body();
        return None;
    }
    let (folder, mut command) = without_helper();
    script.inspect(|script| install_script(folder.path(), script));
    Some(passes(
        command
            .envs(NO_CACHE.to_vec())
            .env("FERROCL_LOG", "1")
            .env("FERROCL_TIER", "auto")
            .env("FERROCL_VERIFY", "0"),
    ))
}

fn install_script(folder: &Path, script: &str) {
    let (helper, text) = (library_path().with_file_name("ferrocl-llvm"), folder.join("text"));
    let start = format!("#!/bin/sh\nhelper='{}' flag=${{0%/*}}/flag", helper.display());
    fs::write(&text, format!("{start}\n{script}\n")).unwrap();
    // A file that this process has had open for writing may still be open in another test's child.
    let copy = Command::new("install").arg(text).arg(folder.join("ferrocl-llvm")).status();
    assert!(copy.unwrap().success());
}

fn set_flag(is_set: bool) {
    let flag = library_path().with_file_name("flag");
    if is_set { fs::write(flag, "") } else { fs::remove_file(flag) }.unwrap();
}

#[track_caller]
fn assert_fails(rig: &Rig, source: &str, words: &str) {
    let log = rig.try_build(source, "").err().unwrap();
    assert!(log.starts_with("error -11: ") && log.contains(words), "{log}");
}

const DIES_ON_FLAG: &str = r#"[ -e "$flag" ] && kill -9 $$; exec "$helper" "$@""#;

/// It takes the front end seconds, and hundreds of megabytes.
fn heavy_source() -> String {
    format!(
        "kernel void k(global int *x) {{ {} }}",
        "if (x[1] > *x) x[*x] += x[2];".repeat(150_000)
    )
}

#[test]
fn a_missing_helper_gives_a_log_that_says_what_to_install() {
    with_script(None, || assert_fails(&Rig::new(), "kernel void k() {}", "scripts/install"));
}

#[test]
fn a_missing_llvm_gives_a_log_that_says_what_to_install() {
    let script = "echo 'error while loading shared libraries: libLLVM.so.22' >&2; exit 127";
    with_script(Some(script), || assert_fails(&Rig::new(), "kernel void k() {}", "libllvm22"));
}

#[test]
fn a_helper_that_is_killed_in_the_middle_of_a_build_costs_nothing() {
    in_own_process(NO_CACHE, || {
        let rig = Rig::new();
        rig.build("kernel void first() {}", "");
        signal_helper(libc::SIGSTOP);
        std::thread::scope(|scope| {
            let (tell, told) = mpsc::channel();
            let rig = &rig;
            scope.spawn(move || {
                tell.send(own_field("Pid")).unwrap();
                work(rig, 1);
            });
            let builder = told.recv().unwrap();
            eventually(|| field(&status_of_process(&builder), "State").starts_with('S'));
            signal_helper(libc::SIGKILL);
        });
    });
}

#[test]
fn a_helper_that_keeps_dying_fails_that_build_alone() {
    with_script(Some(DIES_ON_FLAG), || {
        let rig = Rig::new();
        set_flag(true);
        assert_fails(&rig, "kernel void k() {}", "stopped before it finished: signal: 9 (SIGKILL)");
        set_flag(false);
        work(&rig, 1);
    });
}

#[test]
fn a_helper_that_dies_over_an_optimisation_leaves_the_first_code_running() {
    let log = with_script(Some(DIES_ON_FLAG), || {
        let rig = Rig::new();
        let kernel = rig.kernel(
            "kernel void count(volatile global int *x) { for (int i = 0; i < 999; i++) x[get_global_id(0)]++; }",
        );
        set_flag(true);
        signal_helper(libc::SIGKILL);
        let counts = rig.zeros::<i32>(1 << 16);
        (0..2).for_each(|_| rig.run(&kernel, &[counts.length], &[], &[&counts]));
        assert!(rig.read(&counts).iter().all(|&count| count == 1998));
        eventually(|| our_threads().iter().all(|status| field(status, "Name") != "ferrocl-tiers"));
    });
    assert!(log.is_none_or(|log| log.contains("count: no code from LLVM") && !log.contains("LLVM took")));
}

#[test]
fn a_build_that_takes_too_long_fails_and_the_next_one_works() {
    with_script(Some(r#"exec "$helper" serve 1"#), || {
        let rig = Rig::new();
        assert_fails(&rig, &heavy_source(), "more than 1 seconds");
        work(&rig, 1);
    });
}

#[test]
fn a_build_that_takes_too_much_memory_fails_and_the_next_one_works() {
    with_script(Some(r#"exec "$helper" serve 60 64"#), || {
        let rig = Rig::new();
        assert_fails(&rig, &heavy_source(), "more than 64 MiB");
        work(&rig, 1);
    });
}

#[test]
fn a_crash_of_the_helper_is_an_internal_error() {
    // The fourth thread is clang's.
    let crash = "until [ $(ls /proc/$$/task | wc -l) -ge 4 ]; do sleep 0.01; done; kill -ILL $$";
    with_script(Some(&format!(r#"({crash}) & exec "$helper" "$@""#)), || {
        let log = Rig::new().try_build(heavy_source(), "").err().unwrap();
        assert!(log.contains("internal compiler error") && log.contains("SIGILL"), "{log}");
    });
}

#[test]
fn the_cache_remembers_a_passed_limit_and_not_a_killed_helper() {
    if is_child() {
        let rig = Rig::new();
        let loops = "for (int i = 0; i < x[1]; i++) x[i + 2] += x[x[i]];".repeat(300);
        let (kernel, x) = (
            rig.kernel(format!("kernel void k(global int *x) {{ {loops} }}")),
            rig.zeros::<i32>(2),
        );
        set_arguments(&kernel, &[&x]);
        // It fails where there is no code, and the parent reads the reason in the log.
        let _ = rig.launch(&kernel, &[], &[1], &[]).map(|event| wait(&event));
        return;
    }
    let (folder, mut command) = without_helper();
    command.env("FERROCL_CACHE_DIR", folder.path().join("cache")).env("FERROCL_LOG", "1");
    let mut run = |script, tier| {
        install_script(folder.path(), script);
        passes(command.env("FERROCL_TIER", tier))
    };
    run(r#"exec "$helper" serve"#, "cranelift");
    assert!(run("kill -9 $$", "llvm").contains("SIGKILL"));
    let limited = run(r#"exec "$helper" serve 0"#, "llvm");
    assert!(limited.contains("more than 0 seconds") && !limited.contains("SIGKILL"), "{limited}");
    let again = run("kill -9 $$", "llvm");
    assert!(again.contains("more than 0 seconds") && !again.contains("SIGKILL"), "{again}");
}

#[test]
fn the_helper_keeps_no_pipe_of_its_application_open() {
    in_own_process(NO_CACHE, || {
        let (mut reader, writer) = std::io::pipe().unwrap();
        // SAFETY: they take no pointer. The pipe now survives `exec`, as a C program's would.
        unsafe {
            libc::fcntl(writer.as_raw_fd(), libc::F_SETFD, 0);
            libc::alarm(120);
        }
        Rig::new().build("kernel void k() {}", "");
        drop(writer);
        assert_eq!(reader.read(&mut [0]).unwrap(), 0);
        let stream = |id: &str, number| fs::read_link(format!("/proc/{id}/fd/{number}")).unwrap();
        assert!([1, 2].iter().all(|it| stream(&helper_id().to_string(), it) != stream("self", it)));
    });
}

#[test]
fn an_exit_reaps_the_helper_and_a_kill_ends_it() {
    in_own_process(NO_CACHE, || {
        // SAFETY: they take no pointer. Orphans now become our children.
        unsafe {
            libc::prctl(libc::PR_SET_CHILD_SUBREAPER, 1);
            libc::alarm(120);
        }
        let orphans_after = |end: fn()| {
            reap(forked(|| {
                Rig::new().build("kernel void k() {}", "");
                end();
            }));
            std::iter::from_fn(|| reap(-1)).count()
        };
        assert_eq!(orphans_after(|| std::process::exit(0)), 0);
        // SAFETY: it takes no pointer.
        assert_eq!(orphans_after(|| _ = unsafe { libc::raise(libc::SIGKILL) }), 1);
    });
}
