//! `printf` from kernels. The formats themselves are tested beside their parser.

use crate::harness::*;

#[test]
fn each_call_prints_whole_before_the_launch_completes() {
    let body = || {
        let rig = Rig::new();
        let kernel = rig.kernel(
            r#"kernel void print(global int *status) {
                int i = get_global_id(0);
                if (i % 3 == 0)
                    status[i] = printf("<%d %s %.1v3hlf %#v2hhx %c %5.2e %ld%%>\n", i, "text",
                        (float3)(i, 0.5f, -1), (uchar2)(255, 0), 'z', 1234.5f, -1l << 40);
                else
                    status[i] = printf("<%s>\n", i);
            }"#,
        );
        let status = rig.zeros::<i32>(300);
        rig.run(&kernel, &[300], &[], &[&status]);
        println!("<end>");
        assert_eq!(rig.read(&status), [0, -1, -1].repeat(100));
    };
    let Some(output) = in_own_process(&[], body) else { return };
    let text = String::from_utf8(output.stdout).unwrap();
    let mut lines: Vec<&str> =
        text.lines().filter_map(|line| line.get(line.find('<')?..)).collect();
    assert_eq!(lines.pop(), Some("<end>"));
    let line = |i| format!("<{i} text {i}.0,0.5,-1.0 0xff,0 z 1.23e+03 -1099511627776%>");
    let mut expected: Vec<String> = (0..300).step_by(3).map(line).collect();
    lines.sort_unstable();
    expected.sort_unstable();
    assert_eq!(lines, expected);
}

#[test]
fn what_a_kernel_printed_before_it_crashed_is_not_lost() {
    if is_child() {
        let rig = Rig::new();
        let kernel = rig.kernel(
            r#"kernel void crash(ulong address) {
                printf("<first %d>\n<second>\n", 1);
                printf("<no line end>");
                *(volatile global int *)address = 1;
            }"#,
        );
        let no_core = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
        // SAFETY: it reads the record, and changes only how this process ends.
        unsafe { libc::setrlimit(libc::RLIMIT_CORE, &no_core) };
        return rig.run(&kernel, &[1], &[], &[&8u64]);
    }
    for tier in ["cranelift", "llvm"] {
        let output = child().env("FERROCL_TIER", tier).output().unwrap();
        assert_eq!(output.status.code(), None, "{output:?}");
        assert!(output.stdout.ends_with(b"<first 1>\n<second>\n<no line end>"), "{output:?}");
    }
}

#[test]
fn output_past_the_buffer_is_reported_once_for_each_launch() {
    let body = || {
        let rig = Rig::new();
        let size = cl_info!(usize, clGetDeviceInfo(rig.device.raw, CL_DEVICE_PRINTF_BUFFER_SIZE));
        let kernel =
            rig.kernel(r#"kernel void chatty(int width) { printf("%*d\n", width - 1, 7); }"#);
        for (items, width) in [(4, size / 4), (7, size / 4), (1, 2 * size)] {
            rig.run(&kernel, &[items], &[], &[&(width as i32)]);
        }
    };
    let Some(output) = in_own_process(&[], body) else { return };
    let [text, errors] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    assert_eq!(text.matches(" 7\n").count(), 8);
    assert_eq!(errors.matches("ferrocl: printf-overflow: kernel 'chatty'").count(), 2, "{errors}");
}
