//! When LLVM's code is made, and that no variant runs a launch that it does not suit.

use crate::cache::{entries, passes, without_helper};
use crate::harness::*;

/// Runs `body` in a process with an empty cache, and gives the parent the log.
fn logged(tier: &str, body: impl FnOnce()) -> Option<String> {
    if is_child() {
        body();
        return None;
    }
    let cache = tempfile::tempdir().unwrap();
    let settings = [("FERROCL_TIER", tier), ("FERROCL_LOG", "1")];
    Some(passes(child().envs(settings).env("FERROCL_CACHE_DIR", cache.path().join("cache"))))
}

/// Runs `body` in two processes that share a cache, and gives the parent their logs.
fn logged_twice(body: impl FnOnce(bool)) -> Option<[String; 2]> {
    if is_child() {
        body(std::env::var("IS_SECOND").unwrap() == "true");
        return None;
    }
    let cache = tempfile::tempdir().unwrap();
    Some(["false", "true"].map(|is_second| {
        let settings = [("FERROCL_TIER", "auto"), ("FERROCL_LOG", "1"), ("IS_SECOND", is_second)];
        passes(child().envs(settings).env("FERROCL_CACHE_DIR", cache.path().join("cache")))
    }))
}

/// The number of LLVM's variants in the cache of a process that has one kernel. Its other entries
/// are the program, the kernel and its history.
fn variants() -> usize {
    let entries = entries(std::env::var("FERROCL_CACHE_DIR").unwrap().as_ref());
    entries.iter().filter(|path| path.extension().is_none()).count().saturating_sub(3)
}

fn is_compiling() -> bool {
    let threads = std::fs::read_dir("/proc/self/task").unwrap().flatten();
    threads.flat_map(|it| std::fs::read(it.path().join("comm"))).any(|it| it == b"ferrocl-tiers\n")
}

const MIX: &str = "kernel void mix(global uint *cells, int rounds) {
    uint x = cells[get_global_id(0)] + get_global_id(0);
    for (int i = 0; i < rounds; i++) x = x * 1664525 + 1013904223;
    cells[get_global_id(0)] = x;
}";

/// The factor and the term that `MIX` applies in this many rounds.
fn mixer(rounds: i32) -> impl Fn((u32, u32)) -> u32 {
    let step = |(factor, term): (u32, u32), _| {
        (factor.wrapping_mul(1664525), term.wrapping_mul(1664525).wrapping_add(1013904223))
    };
    let (factor, term) = (0..rounds).fold((1, 0), step);
    move |(id, cell)| cell.wrapping_add(id).wrapping_mul(factor).wrapping_add(term)
}

#[test]
fn a_pinned_cranelift_tier_never_asks_llvm() {
    let log = logged("cranelift", || {
        let rig = Rig::new();
        rig.run(&rig.kernel(MIX), &[1 << 16], &[], &[&rig.zeros::<u32>(1 << 16), &500i32]);
    });
    assert!(log.is_none_or(|log| log.contains("Cranelift took") && !log.contains("LLVM")));
}

#[test]
fn one_long_launch_gets_llvm_and_runs_each_tile_once() {
    logged("auto", || {
        let rig = Rig::new();
        let cells = rig.zeros::<u32>(1 << 18);
        rig.run(&rig.kernel(MIX), &[1 << 18], &[], &[&cells, &1000i32]);
        assert!(rig.read(&cells).into_iter().eq((0..1 << 18).map(|id| (id, 0)).map(mixer(1000))));
        eventually(|| variants() == 1);
    });
}

#[test]
fn small_launches_get_llvm_and_then_their_constants_by_repetition() {
    let log = logged("auto", || {
        let rig = Rig::new();
        let (kernel, cells) = (rig.kernel(MIX), rig.zeros::<u32>(4096));
        let mut expected = vec![0; 4096];
        let mut run = |rounds: i32| {
            rig.run(&kernel, &[4096], &[], &[&cells, &rounds]);
            expected = (0..).zip(expected.clone()).map(mixer(rounds)).collect();
            assert!(rig.read(&cells) == expected);
        };
        eventually(|| {
            (0..20).for_each(|_| run(300));
            variants() == 2
        });
        [300, 7, 300, 0].into_iter().for_each(run);
    });
    assert!(log.is_none_or(|log| log.contains("constants: [(1, 300)]")));
}

#[test]
fn buffers_that_come_to_overlap_get_another_variant() {
    let log = logged("llvm", || {
        let rig = Rig::new();
        let kernel = rig
            .kernel("kernel void k(global int *a, global int *b) { *a = 1; b[0] = 2; a[1] = *a; }");
        let (a, b) = (rig.zeros::<i32>(2), rig.zeros::<i32>(2));
        let region = cl_buffer_region { origin: 0, size: 4 };
        let (kind, region) = (CL_BUFFER_CREATE_TYPE_REGION, (&raw const region).cast());
        let part =
            Owned::memory(cl_create!(clCreateSubBuffer(a.memory.raw, 0, kind, region)).unwrap());
        for (other, seen) in [(&b.memory, 1), (&a.memory, 2), (&b.memory, 1), (&part, 2)] {
            rig.run(&kernel, &[1], &[], &[&a, other]);
            assert_eq!(rig.read(&a)[1], seen);
        }
    });
    assert!(log.is_none_or(|log| log.contains("disjoint: [0, 1]") && log.contains("disjoint: []")));
}

#[test]
fn a_pointer_from_memory_may_alias_an_argument() {
    let log = logged("llvm", || {
        let rig = Rig::new();
        let program = rig.build(
            "kernel void keep(global int *a, global ulong *kept) { *kept = (ulong)a; }
            kernel void use(global int *a, global ulong *kept) { *a = 1; *(global int *)*kept = 2; a[1] = *a; }",
            "",
        );
        let (a, kept) = (rig.zeros::<i32>(2), rig.zeros::<u64>(1));
        for name in ["keep", "use"] {
            rig.run(&program.kernel(name), &[1], &[], &[&a, &kept]);
        }
        assert_eq!(rig.read(&a), [2, 2]);
    });
    assert!(log.is_none_or(|log| log.contains("small_objects: false")));
}

#[test]
fn variants_are_capped_and_the_general_ones_suit_the_rest() {
    let log = logged("llvm", || {
        let rig = Rig::new();
        let kernel = rig.kernel("kernel void k(global int *sum) { atomic_add(sum, get_local_id(0) + get_global_offset(0)); }");
        for (offset, size) in
            [0, 3].into_iter().flat_map(|offset| (1..20).map(move |size| (offset, size)))
        {
            let sum = rig.zeros::<u32>(1);
            set_arguments(&kernel, &[&sum]);
            rig.launch(&kernel, &[offset], &[2 * size], &[size]).unwrap();
            assert_eq!(rig.read(&sum), [(size * (size - 1) + 2 * size * offset) as u32]);
        }
    });
    assert!(log.is_none_or(|log| (2..=10).contains(&log.matches("LLVM took").count())));
}

#[test]
fn a_variable_has_one_home_for_both_tiers() {
    logged("auto", || {
        let rig = Rig::new();
        let source = "int launches; kernel void k(global int *out) { if (get_global_id(0) == 0) *out = ++launches; }";
        let (kernel, out) = (rig.kernel_with(source, "-cl-std=CL2.0"), rig.zeros::<i32>(1));
        let mut launches = 0;
        let mut run = || {
            launches += 1;
            rig.run(&kernel, &[1 << 20], &[], &[&out]);
            assert_eq!(rig.read(&out), [launches]);
        };
        eventually(|| {
            run();
            variants() > 0
        });
        (0..20).for_each(|_| run());
    });
}

#[test]
fn a_rival_packing_takes_turns_and_every_tile_runs_once() {
    let log = logged("llvm", || {
        let rig = Rig::new();
        let kernel = rig.kernel(
            "kernel void walk(global uint *cells, global const uint *next) {
                uint steps = 0, path[8];
                for (uint at = get_global_id(0); at > 0; at = next[at]) path[steps++ % 8] = at;
                cells[get_global_id(0)] += steps + (steps > 0 && path[0] == 0);
            }",
        );
        let next = rig.buffer(&Vec::from_iter((0..1 << 16).map(|at: u32| at / 2)));
        let (cells, mut launches) = (rig.zeros::<u32>(1 << 16), 0);
        // The third variant is ordered only when the second has had its verdict.
        eventually(|| {
            rig.run(&kernel, &[1 << 16], &[], &[&cells, &next]);
            launches += 1;
            variants() >= 3
        });
        let expected = (0..1 << 16).map(|id: u32| launches * (32 - id.leading_zeros()));
        assert!(rig.read(&cells).into_iter().eq(expected));
    });
    assert!(log.is_none_or(|log| log.contains("of the time, so width")));
}

#[test]
fn the_next_process_starts_on_the_variant_with_the_constants_that_this_one_found() {
    let logs = logged_twice(|is_second| {
        let rig = Rig::new();
        let (kernel, cells) = (rig.kernel(MIX), rig.zeros::<u32>(4096));
        eventually(|| {
            rig.run(&kernel, &[4096], &[], &[&cells, &300i32]);
            is_second || variants() == 2
        });
        // The history is written after the code.
        eventually(|| !is_compiling());
    });
    if let Some([_, second]) = logs {
        assert!(
            second.contains("constants: [(1, 300)]") && !second.contains("Cranelift"),
            "{second}"
        );
    }
}

#[test]
fn a_failure_of_the_llvm_tier_fails_launches_only_where_the_compiler_is_verified() {
    if is_child() {
        let rig = Rig::new();
        let (kernel, cells) = (rig.kernel(MIX), rig.zeros::<u32>(1 << 16));
        set_arguments(&kernel, &[&cells, &300i32]);
        let fails = || rig.launch(&kernel, &[], &[1 << 16], &[]).and_then(|it| wait(&it)).is_err();
        let is = |name, value| std::env::var(name).is_ok_and(|own| own == value);
        return match is("FERROCL_TIER", "auto") && is("FERROCL_VERIFY", "1") {
            true => eventually(fails),
            false => assert!((0..20).all(|_| !fails())),
        };
    }
    for verify in ["0", "1"] {
        let (folder, mut helperless) = without_helper();
        let run = |command: &mut std::process::Command, tier| {
            command.envs([
                ("FERROCL_TIER", tier),
                ("FERROCL_LOG", "1"),
                ("FERROCL_VERIFY", verify),
            ]);
            passes(command.env("FERROCL_CACHE_DIR", folder.path().join("cache")))
        };
        run(&mut child(), "cranelift");
        assert!(run(&mut helperless, "auto").contains("mix: no code from LLVM"));
    }
}

fn profiling_rig() -> Rig {
    let mut rig = Rig::new();
    rig.queue = rig.new_queue(CL_QUEUE_PROFILING_ENABLE);
    rig
}

#[test]
fn a_timed_launch_never_runs_on_cranelifts_code_unless_it_is_tiny() {
    let log = logged("auto", || {
        let rig = profiling_rig();
        let cells = rig.zeros::<u32>(256);
        let tiny =
            rig.kernel("kernel void tiny(global uint *cells) { cells[get_global_id(0)] = 0; }");
        set_arguments(&tiny, &[&cells]);
        wait(&rig.launch(&tiny, &[], &[256], &[]).unwrap()).unwrap();
        let kernel = rig.kernel(MIX);
        set_arguments(&kernel, &[&cells, &100i32]);
        wait(&rig.launch(&kernel, &[], &[256], &[]).unwrap()).unwrap();
        assert!(rig.read(&cells).into_iter().eq((0..256).map(|id| (id, 0)).map(mixer(100))));
    });
    if let Some(log) = log {
        assert!(log.contains("mix: LLVM took") && !log.contains("mix: Cranelift"), "{log}");
        assert!(log.contains("tiny: Cranelift") && !log.contains("tiny: LLVM"), "{log}");
    }
}

#[test]
fn a_wait_for_llvm_has_idle_cores_compile_a_kernel_that_has_no_launch_yet() {
    if !is_child() {
        let cache = tempfile::tempdir().unwrap();
        let settings = [("FERROCL_TIER", "auto"), ("FERROCL_LOG", "1"), ("FERROCL_THREADS", "2")];
        let log = passes(child().envs(settings).env("FERROCL_CACHE_DIR", cache.path().join("c")));
        return assert!(
            log.contains("next: LLVM took") && !log.contains("next: Cranelift"),
            "{log}"
        );
    }
    let rig = profiling_rig();
    let source = format!("{MIX} kernel void next(global uint *cells) {{ *cells = 7; }}");
    let (program, cells) = (rig.build(source, ""), rig.zeros::<u32>(256));
    let (first, next) = (program.kernel("mix"), program.kernel("next"));
    set_arguments(&first, &[&cells, &100i32]);
    wait(&rig.launch(&first, &[], &[256], &[]).unwrap()).unwrap();
    // The second kernel adds three entries to the cache, as the first does.
    eventually(|| variants() == 4 && !is_compiling());
    rig.run(&next, &[1], &[], &[&cells]);
    assert_eq!(rig.read(&cells)[0], 7);
}

#[test]
fn only_a_large_buffer_has_a_kernel_compiled_when_it_is_created() {
    let log = logged("auto", || {
        let rig = Rig::new();
        let _small = rig.zeros::<u32>(1 << 10);
        rig.kernel(MIX);
        assert!(!is_compiling() && variants() == 0);
        let _large = rig.zeros::<u32>(1 << 20);
        let _kernel = rig.kernel(MIX);
        eventually(|| variants() > 0);
    });
    assert!(log.is_none_or(|log| log.contains("mix: LLVM took")));
}
