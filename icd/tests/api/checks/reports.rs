//! The text of a report, and what becomes of the launch.

use super::{Checked, in_each_tier, outcome, rerun};
use crate::binary::{binary, load};
use crate::harness::*;
use crate::program::{build, compile, link};

const ALL: (&str, &str) = ("FERROCL_CHECK", "1");

const BLUR: &str = "kernel void blur(global int *out) {
    int i = get_global_id(0);
    out[i] = i + 1;
}";

const PLACE: &str = "ferrocl: out-of-bounds: kernel 'blur', <source>:3:12, work-item (64,0,0): \
                     write of 4 bytes at offset 256 of argument 'out' (size 256 bytes)";

fn whole_report() -> String {
    format!("{PLACE}\n     3 |     out[i] = i + 1;")
}

/// The reports of 128 work-items on a buffer of 64 numbers.
fn overrun(checked: &Checked, kernel: &Owned) -> Vec<String> {
    let out = checked.rig.zeros::<i32>(64);
    set_arguments(kernel, &[&out]);
    assert_eq!(outcome(&checked.rig, kernel, &[128], &[]), CL_OUT_OF_RESOURCES);
    checked.reports()
}

#[test]
fn a_location_is_reported_once_and_fails_every_launch() {
    let errors = in_each_tier(ALL, |checked| {
        let kernel = checked.rig.kernel(BLUR);
        assert_eq!(overrun(&checked, &kernel), [whole_report()]);
        assert_eq!(overrun(&checked, &kernel), [""; 0]);
    });
    errors.iter().for_each(|text| assert_eq!(*text, whole_report() + "\n"));
}

#[test]
fn a_stray_access_is_left_out_and_the_queue_goes_on() {
    in_each_tier(ALL, |checked| {
        let rig = &checked.rig;
        let whole = rig.buffer(&[7; 96]);
        let region = cl_buffer_region { origin: 0, size: 128 };
        let (parent, kind) = (whole.memory.raw, CL_BUFFER_CREATE_TYPE_REGION);
        let part = cl_create!(clCreateSubBuffer(parent, 0, kind, (&raw const region).cast()));
        let (part, out) = (Owned::memory(part.unwrap()), rig.zeros::<i32>(64));
        let kernel = rig.kernel(
            "kernel void swap(global int *part, global int *out) {
                 int i = get_global_id(0);
                 out[i] = part[i] + 1;
                 part[i] = 2;
             }",
        );
        set_arguments(&kernel, &[&part, &out]);
        let gate = rig.user_event();
        marker(&rig.queue, &[&gate]);
        let launch = rig.launch(&kernel, &[], &[64], &[]).unwrap();
        let follower = marker(&rig.queue, &[]);
        let dependant = marker(&rig.queue, &[&launch]);
        complete(&gate);
        rig.finish();
        assert_eq!([launch, follower, dependant].map(|it| status_of(&it) < 0), [true, false, true]);
        assert_eq!(rig.read(&out), [[8; 32], [1; 32]].concat());
        assert_eq!(rig.read(&whole), [[2; 32], [7; 32], [7; 32]].concat());
    });
}

#[test]
fn a_proof_for_one_launch_does_not_serve_another() {
    in_each_tier(("FERROCL_CHECK", "bounds"), |checked| {
        let (kernel, out) = (checked.rig.kernel(BLUR), checked.rig.zeros::<i32>(128));
        checked.rig.run(&kernel, &[128], &[], &[&out]);
        assert_eq!(overrun(&checked, &kernel), [whole_report()]);
    });
}

#[test]
fn a_race_names_both_locations_and_shows_both_lines() {
    in_each_tier(ALL, |checked| {
        let kernel = checked.rig.kernel(
            "kernel void pass(global int *out) {
  local int box;
  if (get_local_id(1) == 1) box = 1;
  if (get_local_id(1) == 0) *out = box;
}",
        );
        let out = checked.rig.zeros::<i32>(1);
        set_arguments(&kernel, &[&out]);
        assert!(outcome(&checked.rig, &kernel, &[1, 2], &[1, 2]) < 0);
        let expected = "ferrocl: data-race: kernel 'pass', <source>:4:36, work-item (0,0,0): \
            read of 4 bytes at offset 0 of local variable 'box' (size 4 bytes) races with the \
            write at <source>:3:33 by work-item (0,1,0) of the same work-group
     4 |   if (get_local_id(1) == 0) *out = box;
     3 |   if (get_local_id(1) == 1) box = 1;";
        assert_eq!(checked.reports(), [expected]);
    });
}

#[test]
fn a_check_that_is_not_picked_reports_nothing() {
    in_each_tier(("FERROCL_CHECK", "bounds,barrier"), |checked| {
        let kernel =
            checked.rig.kernel("kernel void all(global int *out) { *out += get_global_id(0); }");
        checked.rig.run(&kernel, &[64], &[], &[&super::fresh(&checked.rig, 4)]);
        assert_eq!(checked.reports(), [""; 0]);
    });
}

#[test]
fn binaries_are_checked_and_keep_the_text_if_they_were_built_for_it() {
    const PLAIN: &str = "TEST_PLAIN_BINARY";
    let checked = Checked::new();
    let own = binary(&checked.rig.build(BLUR, ""));
    let version = cl_text!(clGetDeviceInfo(checked.rig.device.raw, CL_DRIVER_VERSION));
    assert_eq!(version.ends_with(" (checked)"), is_child());
    if !is_child() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, own).unwrap();
        return drop(rerun(&[ALL, (PLAIN, file.path().to_str().unwrap())]));
    }
    let plain = std::fs::read(std::env::var(PLAIN).unwrap()).unwrap();
    for (bytes, report) in [(own, whole_report()), (plain, PLACE.into())] {
        let program = load(&checked.rig, &bytes).unwrap();
        check(build(&program, ""));
        assert_eq!(overrun(&checked, &program.kernel("blur")), [report]);
    }
}

#[test]
fn linked_programs_and_line_directives_show_their_own_lines() {
    in_each_tier(ALL, |checked| {
        let parts = [
            "void put(global int *to);\nkernel void start(global int *out) { put(out); out[64] = 1; }",
            "\nvoid put(global int *to) { to[-1] = 1;\n#line 40 \"far.cl\"\nto[-2] = 2; }",
        ];
        let parts = parts.map(|source| compile(&checked.rig, source, &[]));
        let program = link(&checked.rig, "", &[&parts[0], &parts[1]]).1.unwrap();
        let reports = overrun(&checked, &program.kernel("start")).join("\n");
        for text in ["2 | kernel void start", "2 | void put", "far.cl:40:8", "40 | to[-2] = 2; }"] {
            assert!(reports.contains(text), "{text}\n{reports}");
        }
    });
}

#[test]
fn a_kernel_that_is_enqueued_on_the_device_is_checked() {
    in_each_tier(ALL, |checked| {
        let properties = [
            CL_QUEUE_PROPERTIES.into(),
            CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE
                | CL_QUEUE_ON_DEVICE
                | CL_QUEUE_ON_DEVICE_DEFAULT,
            0,
        ];
        let (context, device) = (checked.rig.context.raw, checked.rig.device.raw);
        let _queue = Owned::queue(
            cl_create!(clCreateCommandQueueWithProperties(context, device, properties.as_ptr()))
                .unwrap(),
        );
        let source = "kernel void parent(global int *out) {
            if (get_global_id(0) == 0)
                enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_WAIT_KERNEL, ndrange_1D(65),
                               ^{ out[get_global_id(0)] = 1; });
        }";
        let reports = overrun(&checked, &checked.rig.kernel_with(source, "-cl-std=CL2.0"));
        assert!(
            matches!(&reports[..], [only] if only.contains(":4:57, work-item (64,0,0)")),
            "{reports:?}"
        );
    });
}

#[test]
fn a_launch_succeeds_if_its_report_is_suppressed_or_the_run_keeps_going() {
    if is_child() {
        let checked = Checked::new();
        let (kernel, out) = (checked.rig.kernel(BLUR), checked.rig.zeros::<i32>(64));
        return (0..2).for_each(|_| checked.rig.run(&kernel, &[128], &[], &[&out]));
    }
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "bounds bl* <source>").unwrap();
    assert_eq!(rerun(&[ALL, ("FERROCL_SUPPRESS", file.path().to_str().unwrap())]).1, "");
    assert_eq!(rerun(&[ALL, ("FERROCL_KEEP_GOING", "yes")]).1, whole_report() + "\n");
}
