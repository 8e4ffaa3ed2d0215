//! A GPU's warps: lock-step, what the race check makes of it, registers and private memory.

use crate::harness::*;

const BUILT_IN: &str = include_str!("../../../../device/src/profile/gpu.clinfo");

/// Runs the calling test again on the built-in GPU with further answers and larger groups. Gives what
/// the process wrote to standard error.
fn rerun(answers: &str, settings: &[(&str, &str)]) -> String {
    let file = tempfile::NamedTempFile::new().unwrap();
    let answers: String = answers.lines().map(|line| format!("[GPU/0] {line}\n")).collect();
    std::fs::write(&file, BUILT_IN.replace("  256", "  1024") + &answers).unwrap();
    let settings = [&[("FERROCL_PROFILE", file.path().to_str().unwrap())], settings].concat();
    let output = in_own_process(&settings, || unreachable!("a child runs no children"));
    String::from_utf8(output.unwrap().stderr).unwrap()
}

/// Runs two groups of 128, and gives the event's outcome with what is then in `out`.
fn run(rig: &Rig, kernel: &Owned) -> (Result<(), cl_int>, Vec<i32>) {
    let [out, words] = [(); 2].map(|()| rig.zeros::<i32>(256));
    set_arguments(kernel, &[&out, &words, &Local(512)]);
    (wait(&rig.launch(kernel, &[], &[256], &[128]).unwrap()), rig.read(&out))
}

fn kernel_of(rig: &Rig, qualifier: &str, body: &str) -> Owned {
    rig.kernel(format!(
        "kernel void k(global int *out, global int *words, {qualifier} local int *tile) {{
            int id = get_local_id(0), seen = 0;
            {body}
            out[get_global_id(0)] = seen;
        }}"
    ))
}

#[test]
fn warps_run_in_lock_step_in_both_tiers_and_waiting_ends() {
    if !is_child() {
        let wide = "CL_DEVICE_WAVEFRONT_WIDTH_AMD 64";
        let cases = [
            ("", "cranelift", "1"),
            ("", "llvm", "0"),
            (wide, "cranelift", "0"),
            (wide, "llvm", "1"),
        ];
        for (answers, tier, checks) in cases {
            let warp = if answers == wide { "64" } else { "32" };
            let settings = [("FERROCL_TIER", tier), ("FERROCL_CHECK", checks), ("WARP", warp)];
            assert_eq!(rerun(answers, &settings), "");
        }
        return;
    }
    let (rig, source, warp) =
        (Rig::new(), include_str!("lock_step.cl"), std::env::var("WARP").unwrap());
    let most = cl_info!(cl_uint, clGetDeviceInfo(rig.device.raw, CL_DEVICE_MAX_NUM_SUB_GROUPS));
    assert_eq!((1024 / most).to_string(), warp);
    let program = rig.build(source, &format!("-cl-std=CL3.0 -w -DWARP={warp}"));
    for name in source.lines().filter_map(|it| it.strip_prefix("kernel void ")?.split('(').next()) {
        assert_eq!(run(&rig, &program.kernel(name)), (Ok(()), vec![1; 256]), "{name}");
    }
}

#[test]
fn plain_local_memory_is_in_lock_step_too_but_only_within_a_warp() {
    if !is_child() {
        return ["cranelift", "llvm"]
            .iter()
            .for_each(|tier| _ = rerun("", &[("FERROCL_TIER", tier)]));
    }
    let rig = Rig::new();
    let body = "tile[id] = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        tile[id] = 1;
        seen = tile[id ^ 31] + 2 * tile[id ^ 32];
        barrier(CLK_LOCAL_MEM_FENCE);
        if (id % 32 == 5) tile[id - 5] = 4;
        seen += tile[id & ~31];";
    let expected = Vec::from_iter((0..256).map(|id| if id & 32 == 0 { 5 } else { 7 }));
    assert_eq!(run(&rig, &kernel_of(&rig, "", body)), (Ok(()), expected));
}

#[test]
fn what_lock_step_does_not_order_is_a_race() {
    const RACES: [(&str, &str); 5] = [
        ("", "tile[id] = id; seen = tile[id ^ 1];"),
        ("volatile", "tile[id] = id; seen = tile[id ^ 32];"),
        ("volatile", "tile[id / 32] = id;"),
        ("volatile", "if (id & 1) tile[id] = id; else seen = tile[id + 1];"),
        ("", "tile[id] = id; mem_fence(CLK_LOCAL_MEM_FENCE); seen = tile[id ^ 32];"),
    ];
    if !is_child() {
        let reports = rerun("", &[("FERROCL_CHECK", "race")]);
        return assert_eq!(reports.matches("ferrocl: data-race").count(), RACES.len(), "{reports}");
    }
    let rig = Rig::new();
    for (qualifier, body) in RACES {
        assert!(run(&rig, &kernel_of(&rig, qualifier, body)).0.is_err(), "{body}");
    }
}

/// A kernel that keeps so many floats across a loop, in an array or in variables.
fn with_live_floats(rig: &Rig, count: usize, is_array: bool, attribute: &str) -> Owned {
    let each = |statement: &str| -> String {
        if is_array {
            let statement = statement.replace("@I", "a[i]").replace("@N", "a[(i + 1) % COUNT]");
            return format!("for (int i = 0; i < COUNT; i++) {};", statement.replace('#', "i"));
        }
        let one = |at: usize| {
            let statement =
                statement.replace("@I", "a#").replace("@N", &format!("a{}", (at + 1) % count));
            statement.replace('#', &at.to_string()) + ";"
        };
        (0..count).map(one).collect()
    };
    let declared = if is_array { "float a[COUNT];".into() } else { each("float @I") };
    let [start, pass, end] = ["@I = p[#]", "@I = @I * @N + 1", "p[#] = @I"].map(each);
    let source = format!(
        "kernel {attribute} void k(global float *p, int n) {{
            p += COUNT * get_global_id(0);
            {declared} {start} for (int j = 0; j < n; j++) {{ {pass} }} {end}
        }}"
    );
    rig.kernel_with(source, &format!("-DCOUNT={count}"))
}

#[test]
fn registers_limit_a_group_and_private_memory_a_work_item() {
    if !is_child() {
        let answers = "CL_DEVICE_REGISTERS_PER_BLOCK_NV 65536";
        return ["0", "barrier"]
            .iter()
            .for_each(|checks| _ = rerun(answers, &[("FERROCL_CHECK", checks)]));
    }
    let rig = Rig::new();
    let data = rig.zeros::<f32>(1024 * 200);
    let launch = |kernel: &Owned, size: usize| {
        set_arguments(kernel, &[&data, &1i32]);
        rig.launch(kernel, &[], &[size], &[size]).and_then(|event| wait(&event))
    };
    // An H200 runs these arrays in groups of these sizes, and no larger.
    for (count, is_array, largest) in
        [(48, true, 1024), (100, true, 512), (200, true, 256), (100, false, 512)]
    {
        let kernel = with_live_floats(&rig, count, is_array, "");
        let query = CL_KERNEL_WORK_GROUP_SIZE;
        assert_eq!(
            cl_info!(usize, clGetKernelWorkGroupInfo(kernel.raw, rig.device.raw, query)),
            largest
        );
        assert_eq!(launch(&kernel, largest), Ok(()));
        assert!(largest == 1024 || launch(&kernel, largest + 32) == Err(CL_OUT_OF_RESOURCES));
    }
    let required =
        with_live_floats(&rig, 100, true, "__attribute__((reqd_work_group_size(1024, 1, 1)))");
    assert_eq!(launch(&required, 1024), Ok(()));
    // An array with computed indices is in memory.
    let indexed = |words: usize| {
        rig.kernel(format!(
            "kernel void k(global int *p, int n) {{
                int a[{words}];
                for (int i = 0; i < n; i++) a[i] = p[i];
                for (int i = 1; i < n; i++) a[0] += a[i];
                p[get_global_id(0) + 1] = a[n - 1];
            }}"
        ))
    };
    assert_eq!(launch(&indexed(200), 1024), Ok(()));
    assert_eq!(
        [511, 512].map(|it| launch(&indexed(it * 256), 1)),
        [Ok(()), Err(CL_OUT_OF_RESOURCES)]
    );
}

#[test]
fn a_group_that_the_device_chooses_is_the_longest_row() {
    in_own_process(&[("FERROCL_PROFILE", "gpu")], || {
        let rig = Rig::new();
        let kernel = rig.kernel(
            "kernel void k(global int2 *size) {
                if (get_local_id(0) + get_global_id(0) + get_global_id(1) == 0)
                    *size = (int2)(get_local_size(0), get_local_size(1));
            }",
        );
        let size = rig.zeros::<i32>(2);
        rig.run(&kernel, &[400, 4], &[], &[&size]);
        assert_eq!(rig.read(&size), [200, 1]);
    });
}
