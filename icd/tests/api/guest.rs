//! Living in other programs' processes. Each test has a process of its own.

use std::fs;
use std::sync::mpsc;

use crate::harness::*;

/// Builds a program that no other call has, and checks a launch that is large enough for all threads.
fn work(rig: &Rig, salt: u32) {
    let source = format!(
        "kernel void mix(global uint *x) {{ uint i = get_global_id(0); x[i] = i * i + {salt}u; }}"
    );
    let numbers = rig.zeros::<u32>(1 << 18);
    rig.run(&rig.kernel(source), &[numbers.length], &[], &[&numbers]);
    assert!(
        (0u32..).zip(rig.read(&numbers)).all(|(i, x)| x == i.wrapping_mul(i).wrapping_add(salt))
    );
}

/// The `status` files of the library's threads.
fn our_threads() -> Vec<String> {
    let threads = fs::read_dir("/proc/self/task").unwrap();
    let statuses =
        threads.filter_map(|thread| fs::read_to_string(thread.ok()?.path().join("status")).ok());
    statuses.filter(|status| field(status, "Name").starts_with("ferrocl")).collect()
}

fn field<'a>(status: &'a str, name: &str) -> &'a str {
    status.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':')).unwrap().trim()
}

fn own_field(name: &str) -> String {
    field(&fs::read_to_string("/proc/thread-self/status").unwrap(), name).to_owned()
}

/// Runs a command and its callback on the library's threads.
fn start_threads(rig: &Rig) {
    let (gate, (tell, told)) = (rig.user_event(), mpsc::channel());
    on_status(&native(&rig.queue, &[&gate], || ()), CL_COMPLETE, move |_| tell.send(()).unwrap());
    complete(&gate);
    told.recv().unwrap();
}

const NO_CACHE: &[(&str, &str)] = &[("FERROCL_CACHE_DIR", "off")];

#[test]
fn a_forked_child_runs_kernels_and_the_parent_goes_on() {
    in_own_process(NO_CACHE, || {
        let rig = Rig::new();
        start_threads(&rig);
        work(&rig, 1);
        // SAFETY: the child ends with `_exit`, and the parent waits for it.
        unsafe {
            let child = libc::fork();
            if child == 0 {
                let passed = std::panic::catch_unwind(|| {
                    let own = Rig::new();
                    start_threads(&own);
                    work(&own, 2);
                    work(&rig, 3);
                });
                libc::_exit(i32::from(passed.is_err()));
            }
            work(&rig, 4);
            let mut status = -1;
            libc::waitpid(child, &mut status, 0);
            assert_eq!(status, 0);
        }
        work(&rig, 5);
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

#[cfg(target_arch = "x86_64")]
#[test]
fn the_floating_point_mode_neither_changes_nor_reaches_kernels() {
    /// Flush to zero, denormals are zero, round towards zero.
    const HOSTILE: u32 = 0x1f80 | 0x8000 | 0x40 | 0x6000;
    in_own_process(NO_CACHE, || {
        let mut mode = HOSTILE;
        // SAFETY: this thread does no floating-point arithmetic of its own from here on.
        unsafe { std::arch::asm!("ldmxcsr [{}]", in(reg) &raw const mode) };
        let rig = Rig::new();
        let kernel = rig
            .kernel("kernel void scale(global float *x) { x[get_global_id(0)] *= 1.0f + 0.5f; }");
        for size in [1, 1 << 20] {
            let denormals = rig.buffer(&vec![1u32; size]);
            rig.run(&kernel, &[size], &[], &[&denormals]);
            assert!(rig.read(&denormals).iter().all(|&bits| bits == 2));
        }
        // SAFETY: writes `mode`.
        unsafe { std::arch::asm!("stmxcsr [{}]", in(reg) &raw mut mode) };
        assert_eq!(mode, HOSTILE);
    });
}

#[test]
fn a_bare_environment_and_a_deleted_folder_work_in_silence() {
    let variables =
        [("HOME", ""), ("PATH", ""), ("FERROCL_LOG", ""), ("FERROCL_CACHE_DIR", "/dev/null/cache")];
    let output = in_own_process(&variables, || {
        let (rig, folder) = (Rig::new(), tempfile::tempdir().unwrap());
        std::env::set_current_dir(&folder).unwrap();
        drop(folder);
        work(&rig, 1);
    });
    assert!(output.is_none_or(|output| output.stderr.is_empty()));
}

#[test]
fn idle_threads_are_never_woken() {
    in_own_process(NO_CACHE, || {
        let rig = Rig::new();
        start_threads(&rig);
        work(&rig, 1);
        let state = |status: &String| {
            ["State", "voluntary_ctxt_switches"].map(|name| field(status, name).to_owned())
        };
        let states = || our_threads().iter().map(state).collect::<Vec<_>>();
        eventually(|| {
            let before = states();
            std::thread::sleep(std::time::Duration::from_millis(300));
            before.iter().all(|[state, _]| state.starts_with('S')) && states() == before
        });
    });
}

#[test]
fn compute_units_and_threads_follow_the_affinity_mask() {
    in_own_process(&[("FERROCL_THREADS", "")], || {
        // SAFETY: all zeros is the empty set, and a core that we run on fits in it.
        unsafe {
            let mut set = std::mem::zeroed();
            libc::CPU_SET(libc::sched_getcpu() as usize, &mut set);
            assert_eq!(libc::sched_setaffinity(0, size_of_val(&set), &set), 0);
        }
        let rig = Rig::new();
        assert_eq!(
            cl_info!(cl_uint, clGetDeviceInfo(rig.device.raw, CL_DEVICE_MAX_COMPUTE_UNITS)),
            1
        );
        start_threads(&rig);
        let core = own_field("Cpus_allowed");
        assert!(our_threads().iter().all(|status| field(status, "Cpus_allowed") == core));
    });
}

#[test]
fn sub_devices_run_on_cores_of_their_own() {
    in_own_process(&[("FERROCL_THREADS", "2")], || {
        let (root, mut parts) = (Rig::new().device, [null_mut(); 2]);
        for (each, code) in
            [(2, CL_DEVICE_PARTITION_FAILED), (3, CL_INVALID_DEVICE_PARTITION_COUNT)]
        {
            let equally = [CL_DEVICE_PARTITION_EQUALLY, each, 0];
            assert_eq!(
                cl!(clCreateSubDevices(root.raw, equally.as_ptr(), 0, null_mut(), &mut 0)),
                code
            );
        }
        let equally = [CL_DEVICE_PARTITION_EQUALLY, 1, 0];
        check(cl!(clCreateSubDevices(
            root.raw,
            equally.as_ptr(),
            2,
            parts.as_mut_ptr(),
            null_mut()
        )));
        let cores = || {
            let words = own_field("Cpus_allowed");
            words.split(',').map(|word| u32::from_str_radix(word, 16).unwrap()).collect::<Vec<_>>()
        };
        let [first, second] = parts.map(|part| {
            let (rig, (tell, told)) = (Rig::on(Owned::device(part)), mpsc::channel());
            work(&rig, 1);
            wait(&native(&rig.queue, &[], move || tell.send(cores()).unwrap())).unwrap();
            told.recv().unwrap()
        });
        let shared: u32 = first.iter().zip(&second).map(|(a, b)| (a & b).count_ones()).sum();
        let single_core = cores().iter().map(|word| word.count_ones()).sum::<u32>() == 1;
        assert_eq!(shared, u32::from(single_core));
        eventually(|| our_threads().iter().all(|status| field(status, "Name") != "ferrocl-worker"));
    });
}

#[test]
fn many_threads_with_small_stacks_build_and_launch_at_once() {
    in_own_process(NO_CACHE, || {
        let shared = &Rig::new();
        std::thread::scope(|scope| {
            for thread in 0..8 {
                let body = move || {
                    (0..3).for_each(|round| {
                        if thread % 2 == 0 {
                            work(shared, thread + round)
                        } else {
                            work(&Rig::new(), thread * round)
                        }
                    })
                };
                std::thread::Builder::new()
                    .stack_size(128 << 10)
                    .spawn_scoped(scope, body)
                    .unwrap();
            }
        });
    });
}

#[test]
fn memory_stays_flat_over_many_cycles_of_objects() {
    in_own_process(&[], || {
        let lasting = Rig::new();
        let resident_after = |cycles| {
            for _ in 0..cycles {
                let rig = Rig::new();
                let (buffer, queue) = (
                    rig.buffer(&[1u8; 100]),
                    lasting.new_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE),
                );
                on_status(&marker(&queue, &[]), CL_COMPLETE, drop);
                rig.read(&buffer);
            }
            own_field("RssAnon").trim_end_matches(" kB").parse::<u64>().unwrap()
        };
        let (early, late) = (resident_after(1000), resident_after(100_000));
        assert!(late < early + 1024, "from {early} to {late} KiB");
    });
}

#[test]
fn an_allocation_that_the_system_refuses_is_an_error_code() {
    in_own_process(&[], || {
        let rig = Rig::new();
        let used = own_field("VmSize").trim_end_matches(" kB").parse::<u64>().unwrap() << 10;
        let limit = libc::rlimit { rlim_cur: used + (32 << 20), rlim_max: libc::RLIM_INFINITY };
        // SAFETY: reads `limit`.
        assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_AS, &limit) }, 0);
        assert_eq!(
            cl_create!(clCreateBuffer(rig.context.raw, 0, 128 << 20, null_mut())),
            Err(CL_MEM_OBJECT_ALLOCATION_FAILURE)
        );
        assert!(cl!(clSVMAlloc(rig.context.raw, 0, 128 << 20, 0)).is_null());
        // There is no room for a thread's stack either, and commands still run.
        assert_eq!(rig.read(&rig.buffer(&vec![3u8; 1 << 20]))[1 << 19], 3);
        wait(&native(&rig.queue, &[], || ())).unwrap();
    });
}
