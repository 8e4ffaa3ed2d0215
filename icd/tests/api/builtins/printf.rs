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
