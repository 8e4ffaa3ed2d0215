//! Hosts that fork, and hosts that exit at an awkward moment.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::*;

#[test]
fn a_forked_child_runs_kernels_and_the_parent_goes_on() {
    in_own_process(NO_CACHE, || {
        let rig = Rig::new();
        start_threads(&rig);
        work(&rig, 1);
        let child = forked(|| {
            let own = Rig::new();
            start_threads(&own);
            work(&own, 2);
            work(&rig, 3);
        });
        work(&rig, 4);
        assert_eq!(reap(child), Some(0));
        work(&rig, 5);
    });
}

#[test]
fn children_work_that_were_forked_while_other_threads_start_build_and_run() {
    let cache = tempfile::tempdir().unwrap();
    in_own_process(&[("FERROCL_CACHE_DIR", cache.path().to_str().unwrap())], || {
        platform();
        let is_over = AtomicBool::new(false);
        let statuses = std::thread::scope(|scope| {
            for first in [1000, 2000] {
                let is_over = &is_over;
                scope.spawn(move || {
                    let rig = Rig::new();
                    for salt in (first..).take_while(|_| !is_over.load(Relaxed)) {
                        work(&rig, salt);
                        start_threads(&rig);
                    }
                });
            }
            // The first come while the library is setting itself up, and the rest at any point.
            let statuses = [0, 10].map(|first| {
                let children = [0, 1, 2, 3].map(|salt| forked(|| work(&Rig::new(), first + salt)));
                children.map(reap)
            });
            is_over.store(true, Relaxed);
            statuses
        });
        assert_eq!(statuses, [[Some(0); 4]; 2]);
    });
}

#[test]
fn a_child_gets_the_optimised_code_that_its_parent_was_waiting_for() {
    let cache = tempfile::tempdir().unwrap();
    let settings =
        [("FERROCL_CACHE_DIR", cache.path().to_str().unwrap()), ("FERROCL_TIER", "auto")];
    in_own_process(&settings, || {
        let rig = Rig::new();
        let kernel = rig.kernel("kernel void count(global int *x) { x[get_global_id(0)]++; }");
        let counts = rig.zeros::<i32>(1 << 16);
        let run_until = |condition: &dyn Fn() -> bool| {
            eventually(|| {
                rig.run(&kernel, &[counts.length], &[], &[&counts]);
                condition()
            });
        };
        signal_helper(libc::SIGSTOP);
        run_until(&|| our_threads().iter().any(|status| field(status, "Name") == "ferrocl-tiers"));
        let stored = || entries(std::env::var("FERROCL_CACHE_DIR").unwrap().as_ref()).len();
        let before = stored();
        assert_eq!(reap(forked(|| run_until(&|| stored() > before))), Some(0));
    });
}

#[test]
fn exit_does_not_wait_for_an_endless_kernel() {
    in_own_process(NO_CACHE, || {
        let rig = Rig::new();
        let (kernel, flag) = (
            rig.kernel("kernel void spin(volatile global int *x) { while (!*x); }"),
            rig.zeros::<i32>(1),
        );
        set_arguments(&kernel, &[&flag]);
        let event = rig.launch(&kernel, &[], &[4096], &[]).unwrap();
        eventually(|| status_of(&event) == CL_RUNNING);
        std::process::exit(0);
    });
}

#[test]
fn a_callback_or_a_native_kernel_may_exit_and_an_exit_handler_may_build() {
    extern "C" fn build_and_report() {
        work(&Rig::new(), 2);
        // SAFETY: it takes no pointer.
        unsafe { libc::_exit(42) }
    }
    in_own_process(NO_CACHE, || {
        for is_callback in [true, false] {
            let child = forked(|| {
                // SAFETY: the handler lives as long as the process.
                unsafe { libc::atexit(build_and_report) };
                let rig = Rig::new();
                work(&rig, 1);
                let gate = rig.user_event();
                match is_callback {
                    true => on_status(&gate, CL_COMPLETE, |_| std::process::exit(0)),
                    false => drop(native(&rig.queue, &[&gate], || std::process::exit(0))),
                }
                complete(&gate);
                eventually(|| false);
            });
            assert_eq!(reap(child), Some(42 << 8));
        }
    });
}
