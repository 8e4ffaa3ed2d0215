//! Hosts with their own signals, modes, locales, folders and descriptors.

use std::io::Read;
use std::os::unix::net::UnixStream;

use super::*;

#[test]
fn signal_handling_stays_as_it_was_and_our_threads_take_no_signals() {
    in_own_process(NO_CACHE, || {
        // SAFETY: no handler is involved.
        unsafe { libc::signal(libc::SIGCHLD, libc::SIG_IGN) };
        // The C library keeps signals from 32 on for itself, and sets them up with a first thread.
        let masks = || {
            ["SigBlk", "SigIgn", "SigCgt"]
                .map(|name| u64::from_str_radix(&own_field(name), 16).unwrap() & 0x7fff_ffff)
        };
        let (before, rig) = (masks(), Rig::new());
        start_threads(&rig);
        work(&rig, 1);
        assert_eq!(masks(), before);
        let threads = our_threads();
        assert!(threads.len() >= 2);
        for status in threads {
            let blocked = u64::from_str_radix(field(&status, "SigBlk"), 16).unwrap();
            assert!(
                [libc::SIGINT, libc::SIGALRM].iter().all(|signal| blocked >> (signal - 1) & 1 == 1),
                "{status}"
            );
        }
    });
}

/// Sets a mode that flushes subnormal numbers and rounds towards zero, and gives the earlier one. On
/// x86 it also traps on every exception.
fn make_float_mode_hostile() -> u64 {
    let mut earlier = 0u64;
    // SAFETY: it writes `earlier`, and the thread does no floating-point arithmetic of its own from here on.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        std::arch::asm!("stmxcsr [{}]", "ldmxcsr [{}]", in(reg) &raw mut earlier, in(reg) &0xe040u32);
        #[cfg(target_arch = "aarch64")]
        std::arch::asm!("mrs {}, fpcr", "msr fpcr, {}", inout(reg) earlier, in(reg) 7u64 << 22);
    }
    earlier
}

#[test]
fn the_floating_point_mode_neither_changes_nor_reaches_kernels() {
    in_own_process(NO_CACHE, || {
        let (usual, hostile) = (make_float_mode_hostile(), make_float_mode_hostile());
        assert_ne!(usual, hostile);
        let rig = Rig::new();
        let kernel = rig
            .kernel("kernel void scale(global float *x) { x[get_global_id(0)] *= 1.0f + 0.5f; }");
        for size in [1, 1 << 20] {
            let denormals = rig.buffer(&vec![1u32; size]);
            rig.run(&kernel, &[size], &[], &[&denormals]);
            assert!(rig.read(&denormals).iter().all(|&bits| bits == 2));
        }
        assert_eq!(make_float_mode_hostile(), hostile);
    });
}

#[test]
fn a_bare_environment_and_a_deleted_folder_work_in_silence() {
    if is_child() {
        let (rig, folder) = (Rig::new(), tempfile::tempdir().unwrap());
        std::env::set_current_dir(&folder).unwrap();
        drop(folder);
        return work(&rig, 1);
    }
    for cache in ["", "/dev/null/cache"] {
        let mut command = child();
        for name in ["HOME", "XDG_CACHE_HOME", "FERROCL_LOG"] {
            command.env_remove(name);
        }
        assert_eq!(passes(command.env("PATH", "").env("FERROCL_CACHE_DIR", cache)), "");
    }
}

#[test]
fn includes_follow_the_working_directory() {
    in_own_process(&[], || {
        let rig = Rig::new();
        for value in 1..4 {
            let folder = tempfile::tempdir().unwrap();
            fs::write(folder.path().join("value.h"), value.to_string()).unwrap();
            std::env::set_current_dir(&folder).unwrap();
            let source = "kernel void fill(global int *out) { *out =\n#include \"value.h\"\n; }";
            assert_eq!(crate::program::filled(&rig, &rig.build(source, "")), value);
        }
    });
}

#[test]
fn a_decimal_comma_reaches_neither_the_compiler_nor_printf() {
    if is_child() {
        // SAFETY: the names are C strings, and no other thread uses the locale.
        unsafe {
            assert!(!libc::setlocale(libc::LC_NUMERIC, c"".as_ptr()).is_null());
            libc::printf(c"host %.1f\n".as_ptr(), 0.5);
        }
        let rig = Rig::new();
        let source = r#"kernel void k(float x) { printf("kernel %.3f\n", x + 1.5f + MORE); }"#;
        return rig.run(&rig.kernel_with(source, "-DMORE=0.125f"), &[1], &[], &[&0.25f32]);
    }
    let folder = tempfile::tempdir().unwrap();
    let letters: String = (0..128).map(|code| format!("<U{code:04X}> \\x{code:02x}\n")).collect();
    let numbers =
        "LC_NUMERIC\ndecimal_point \",\"\nthousands_sep \".\"\ngrouping 3\nEND LC_NUMERIC\n";
    fs::write(folder.path().join("letters"), format!("CHARMAP\n{letters}END CHARMAP\n")).unwrap();
    fs::write(folder.path().join("numbers"), numbers).unwrap();
    // It complains of the categories that are missing, and writes the locale all the same.
    let arguments = ["-c", "-f", "./letters", "-i", "./numbers", "./comma"];
    Command::new("localedef").args(arguments).current_dir(&folder).output().unwrap();
    let path = folder.path().to_str().unwrap();
    let output = in_own_process(&[("LOCPATH", path), ("LC_ALL", "comma"), NO_CACHE[0]], || ());
    let text = String::from_utf8(output.unwrap().stdout).unwrap();
    assert!(text.contains("host 0,5\nkernel 1.875\n"), "{text}");
}

#[test]
fn a_host_may_close_all_descriptors_and_use_their_numbers_again() {
    in_own_process(NO_CACHE, || {
        let rig = Rig::new();
        rig.build("kernel void first() {}", "");
        // SAFETY: the test owns no descriptor yet.
        (3..100).for_each(|descriptor| _ = unsafe { libc::close(descriptor) });
        let pairs = [(); 8].map(|()| UnixStream::pair().unwrap());
        // SAFETY: it takes no pointer.
        unsafe { libc::alarm(120) };
        work(&rig, 1);
        for mut socket in pairs.iter().flat_map(|(one, other)| [one, other]) {
            socket.set_nonblocking(true).unwrap();
            assert_eq!(socket.read(&mut [0]).unwrap_err().kind(), std::io::ErrorKind::WouldBlock);
        }
    });
}

#[test]
fn a_full_disk_or_a_limit_on_files_only_costs_the_cache() {
    if is_child() {
        if std::env::var_os("MOCK_FULL").is_none() {
            set_limit(libc::RLIMIT_FSIZE, 100);
        }
        return work(&Rig::new(), 1);
    }
    let folder = tempfile::tempdir().unwrap();
    let cache = folder.path().join("cache");
    let mock = [("LD_PRELOAD", mock_library(folder.path())), ("MOCK_FULL", cache.clone())];
    for variables in [&mock[..], &[]] {
        let settings = [("FERROCL_CACHE_DIR", cache.as_os_str()), ("FERROCL_LOG", "1".as_ref())];
        let log = passes(child().envs(variables.to_vec()).envs(settings));
        assert!(log.contains("cannot write to the cache"), "{log}");
        // A background optimisation may have been cut short in its one write.
        assert!(entries(&cache).iter().all(|path| path.extension().is_some()));
    }
}

#[test]
fn idle_threads_and_an_idle_helper_are_never_woken() {
    in_own_process(NO_CACHE, || {
        let rig = Rig::new();
        start_threads(&rig);
        work(&rig, 1);
        let state = |status: String| {
            ["State", "voluntary_ctxt_switches"].map(|name| field(&status, name).to_owned())
        };
        let helpers = || {
            let threads = fs::read_dir(format!("/proc/{}/task", helper_id())).unwrap().flatten();
            threads.filter_map(|thread| fs::read_to_string(thread.path().join("status")).ok())
        };
        let states = || our_threads().into_iter().chain(helpers()).map(state).collect::<Vec<_>>();
        eventually(|| {
            let before = states();
            std::thread::sleep(std::time::Duration::from_millis(300));
            before.iter().all(|[state, _]| state.starts_with('S')) && states() == before
        });
    });
}
