//! Generated programs: those below the limits give right results, and those past them an error.

use super::*;

fn repeat(count: u32, line: impl Fn(u32) -> String) -> String {
    (0..count).map(line).collect::<Vec<_>>().join("\n")
}

/// What each of two groups of four work-items makes of `x`, which starts as its id.
fn results(body: &str) -> Vec<u32> {
    let rig = Rig::new();
    let kernel = rig.kernel(format!(
        "kernel void k(global uint *out) {{
            uint x = get_global_id(0);
            {body}
            out[get_global_id(0)] = x;
        }}"
    ));
    let out = rig.zeros::<u32>(8);
    rig.run(&kernel, &[8], &[4], &[&out]);
    rig.read(&out)
}

#[test]
fn twenty_thousand_statements_run() {
    in_own_process(NO_CACHE, || {
        let step = |x: u32, i: u32| x.wrapping_mul(2 * i + 3) ^ x >> 7;
        let body = repeat(20_000, |i| format!("x = x * {}u ^ x >> 7;", 2 * i + 3));
        assert_eq!(results(&body), Vec::from_iter((0..8).map(|id| (0..20_000).fold(id, step))));
    });
}

#[test]
fn thousands_of_values_live_through_thousands_of_loops() {
    const COUNT: u32 = 1200;
    in_own_process(NO_CACHE, || {
        let types = ["uint", "uchar", "double", "ulong"];
        let values =
            repeat(COUNT, |i| format!("{} v{i} = (x + {i}) % 251;", types[i as usize % 4]));
        let loops =
            repeat(COUNT, |i| format!("for (int n = x & 3; n >= 0; n--) x = x * 3 + (uint)v{i};"));
        let step = |start: u32| {
            move |x: u32, i| {
                (0..=x & 3)
                    .fold(x, |x, _| x.wrapping_mul(3).wrapping_add(start.wrapping_add(i) % 251))
            }
        };
        let pass = |x| (0..COUNT).fold(x, step(x));
        let body = format!("for (int pass = 0; pass < 2; pass++) {{ {values} {loops} }}");
        assert_eq!(results(&body), Vec::from_iter((0..8).map(pass).map(pass)));
    });
}

#[test]
fn a_thousand_barriers_keep_their_order() {
    in_own_process(&[NO_CACHE[0], ("FERROCL_TIER", "cranelift")], || {
        let swap = |i| {
            format!(
                "shared[me] = x; barrier(CLK_LOCAL_MEM_FENCE);
                x = x * 3 + shared[(me + {i}) % 4]; barrier(CLK_LOCAL_MEM_FENCE);"
            )
        };
        let body =
            format!("local uint shared[4]; uint me = get_local_id(0); {}", repeat(500, swap));
        let step = |all: [u32; 4], i| {
            std::array::from_fn(|me| all[me].wrapping_mul(3).wrapping_add(all[(me + i) % 4]))
        };
        let expected = [[0, 1, 2, 3], [4, 5, 6, 7]].map(|group| (0..500).fold(group, step));
        assert_eq!(results(&body), expected.concat());
    });
}

#[test]
fn programs_past_a_limit_fail_to_build_with_the_reason() {
    in_own_process(NO_CACHE, || {
        let kernel = |start: &str, value: &str| {
            format!("{start}\nkernel void k(global int *x) {{ *x = {value}; }}")
        };
        let macros = repeat(60, |i| format!("#define M{} M{i} M{i}", i + 1));
        let calls = repeat(40, |i| format!("int f{}(int x) {{ return f{i}(f{i}(x)); }}", i + 1));
        let calls_of =
            |leaf| kernel(&format!("int f0(int x) {{ return {leaf}; }}{calls}"), "f40(1)");
        let rig = Rig::new();
        for (source, reason) in [
            (kernel("", &format!("{}1{}", "(".repeat(20_000), ")".repeat(20_000))), "nest"),
            (kernel("", &format!("{}1", "*x + ".repeat(20_000))), "nested too deeply"),
            (kernel(&format!("#define M0\n{macros}"), "M60"), "macros"),
            (calls_of("barrier(0), sub_group_any(x)"), "limit of 2000000 instructions"),
            ("struct S { char a[1 << 30]; }; kernel void k(struct S s) {}".into(), "of arguments"),
            (" ".repeat((64 << 20) + 1), "over the limit"),
        ] {
            let log = rig.try_build(source, "").err().unwrap();
            assert!(log.starts_with("error -11: ") && log.contains(reason), "{log:.300}");
        }
        // These calls can stay calls.
        rig.build(calls_of("barrier(0), x + get_global_id(0)"), "");
    });
}

#[test]
fn too_many_conditional_barriers_are_refused_at_the_enqueue() {
    in_own_process(&[NO_CACHE[0], ("FERROCL_TIER", "cranelift")], || {
        let rig = Rig::new();
        let body = repeat(1500, |i| format!("if (x[{i}]) barrier(CLK_GLOBAL_MEM_FENCE); x[0]++;"));
        let kernel = rig.kernel(format!("kernel void k(global int *x) {{ {body} }}"));
        let numbers = rig.zeros::<i32>(1500);
        set_arguments(&kernel, &[&numbers]);
        assert_eq!(rig.launch(&kernel, &[], &[1], &[]).err(), Some(CL_OUT_OF_RESOURCES));
    });
}

#[test]
fn a_kernel_that_needs_more_stack_than_its_caller_has_still_runs() {
    in_own_process(&[NO_CACHE[0], ("FERROCL_TIER", "cranelift")], || {
        let link = |i| {
            let own = "volatile int own[120]; own[x % 120] = 1;";
            format!("int f{}(int x) {{ {own} return f{i}(x + 1) + own[x % 120]; }}", i + 1)
        };
        let chain = format!("int f0(int x) {{ return x; }} {}", repeat(3000, link));
        let source = format!("{chain} kernel void fill(global int *out) {{ *out = f3000(*out); }}");
        let rig = Rig::new();
        let program = rig.build(source, "");
        let thread = std::thread::Builder::new().stack_size(1200 << 10);
        let result = thread.spawn(move || crate::program::filled(&rig, &program)).unwrap().join();
        assert_eq!(result.unwrap(), 6000);
    });
}

#[test]
fn a_private_alignment_holds_or_is_refused() {
    in_own_process(NO_CACHE, || {
        let source = "kernel void fill(global int *out) {
            volatile int own __attribute__((aligned(1 << SHIFT))) = 7;
            *out = own + (size_t)&own % (1 << SHIFT);
        }";
        let rig = Rig::new();
        assert_eq!(crate::program::filled(&rig, &rig.build(source, "-DSHIFT=21")), 7);
        let (kernel, out) = (rig.kernel_with(source, "-DSHIFT=28"), rig.zeros::<i32>(1));
        set_arguments(&kernel, &[&out]);
        assert_eq!(rig.launch(&kernel, &[], &[1], &[]).err(), Some(CL_OUT_OF_RESOURCES));
    });
}
