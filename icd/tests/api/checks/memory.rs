//! Which bytes of a buffer count as written after the host's commands, and which a kernel can reach.

use super::{Checked, fresh, in_each_tier, outcome};
use crate::harness::*;

const SOURCE: &str =
    "kernel void read(global const uchar *in, global uchar *out) { *out = in[get_global_id(0)]; }
    kernel void write(global uchar *out) { out[get_global_id(0)] = 1; }";

/// For each eight bytes of 64, `w` if a kernel may read the last of them.
fn state(rig: &Rig, program: &Program, buffer: &Owned) -> String {
    let (kernel, out) = (program.kernel("read"), rig.zeros::<u8>(1));
    set_arguments(&kernel, &[buffer, &out]);
    let letter = |part: usize| {
        let event = rig.launch(&kernel, &[8 * part + 7], &[1], &[]).unwrap();
        if wait(&event).is_ok() { 'w' } else { '-' }
    };
    (0..8).map(letter).collect()
}

#[test]
fn writes_fills_maps_copies_and_kernels_all_count() {
    in_own_process(&[("FERROCL_CHECK", "uninitialized")], || {
        let checked = Checked::new();
        let (rig, bytes) = (&checked.rig, [1u8; 16]);
        let (program, buffer) = (rig.build(SOURCE, ""), fresh(rig, 64));
        let (queue, raw, host) = (rig.queue.raw, buffer.raw, bytes.as_ptr().cast());
        assert_eq!(state(rig, &program, &buffer), "--------");

        check(cl!(clEnqueueWriteBuffer(queue, raw, CL_TRUE, 8, 8, host, 0, null(), null_mut())));
        check(cl!(clEnqueueFillBuffer(queue, raw, host, 1, 24, 8, 0, null(), null_mut())));
        for (flags, offset) in [(CL_MAP_READ, 32), (CL_MAP_WRITE, 40)] {
            let mapped = cl_create!(clEnqueueMapBuffer(
                queue,
                raw,
                CL_TRUE,
                flags,
                offset,
                8,
                0,
                null(),
                null_mut()
            ));
            check(cl!(clEnqueueUnmapMemObject(queue, raw, mapped.unwrap(), 0, null(), null_mut())));
        }
        let kernel = program.kernel("write");
        set_arguments(&kernel, &[&buffer]);
        rig.launch(&kernel, &[56], &[8], &[]).unwrap();
        assert_eq!(state(rig, &program, &buffer), "-w-w-w-w");

        let copy = fresh(rig, 64);
        check(cl!(clEnqueueCopyBuffer(queue, raw, copy.raw, 8, 0, 32, 0, null(), null_mut())));
        let [origin, start, region] = [[48, 0, 0], [0; 3], [8, 1, 1]];
        let [origin, start, region] = [&origin, &start, &region].map(|it: &[usize; 3]| it.as_ptr());
        check(cl!(clEnqueueWriteBufferRect(
            queue,
            copy.raw,
            CL_TRUE,
            origin,
            start,
            region,
            0,
            0,
            0,
            0,
            host,
            0,
            null(),
            null_mut()
        )));
        assert_eq!(state(rig, &program, &copy), "w-w---w-");

        set_arguments(&kernel, &[&copy]);
        assert_eq!(outcome(rig, &kernel, &[64], &[]), CL_COMPLETE);
        assert_eq!(state(rig, &program, &copy), "wwwwwwww");
        assert_eq!(checked.reports().len(), 1);
    });
}

#[test]
fn a_stored_pointer_between_two_sub_buffers_may_reach_either_but_not_beyond() {
    in_each_tier(("FERROCL_CHECK", "1"), |checked| {
        let rig = &checked.rig;
        let kernel = rig.kernel(
            "kernel void k(global int *a, global int *b, global int *out, int at) {
                global int *volatile local end;
                end = a + 32;
                *out = end[at];
            }",
        );
        let (whole, out) = (rig.buffer(&Vec::from_iter(0..96)), rig.zeros::<i32>(1));
        let [a, b] = [0, 128].map(|origin| {
            let (kind, region) =
                (CL_BUFFER_CREATE_TYPE_REGION, cl_buffer_region { origin, size: 128 });
            let region = (&raw const region).cast();
            Owned::memory(cl_create!(clCreateSubBuffer(whole.memory.raw, 0, kind, region)).unwrap())
        });
        for (at, reports) in [(-32i32, 0), (-1, 0), (31, 0), (32, 1)] {
            set_arguments(&kernel, &[&a, &b, &out, &at]);
            outcome(rig, &kernel, &[1], &[]);
            assert_eq!(checked.reports().len(), reports, "{at}");
            assert!(reports > 0 || rig.read(&out) == [32 + at]);
        }
    });
}

#[test]
fn copies_between_buffers_carry_their_gaps_along() {
    in_each_tier(("FERROCL_CHECK", "uninitialized"), |checked| {
        let rig = &checked.rig;
        let copier = "kernel void copy(global const int *in, global int *out) {
            out[get_global_id(0)] = in[get_global_id(0)];
        }";
        let program = rig.build(format!("{SOURCE}{copier}"), "");
        let [blank, half, first, second] = [(); 4].map(|()| fresh(rig, 64));
        let (write, copy) = (program.kernel("write"), program.kernel("copy"));
        set_arguments(&write, &[&half]);
        outcome(rig, &write, &[32], &[]);
        let copies = |from: &Owned, to: &Owned| {
            set_arguments(&copy, &[from, to]);
            outcome(rig, &copy, &[16], &[]) == CL_COMPLETE
        };
        assert!(copies(&half, &first));
        assert_eq!(state(rig, &program, &first), "wwww----");
        // A copy of nothing at all is a mistake, and so is one that spoils what was written.
        assert!(!copies(&blank, &second) && !copies(&half, &rig.zeros::<i32>(16).memory));

        let full = rig.zeros::<u8>(64).memory;
        let queue = rig.queue.raw;
        check(cl!(clEnqueueCopyBuffer(
            queue,
            half.raw,
            full.raw,
            24,
            8,
            24,
            0,
            null(),
            null_mut()
        )));
        assert_eq!(state(rig, &program, &full), "ww--wwww");
    });
}

#[test]
fn a_stored_end_pointer_gets_no_report_whatever_lies_beside_its_buffer() {
    in_each_tier(("FERROCL_CHECK", "1"), |checked| {
        let rig = &checked.rig;
        let kernel = rig.kernel(
            "typedef struct { global int *begin, *end; } Range;
            kernel void k(global int *a, global int *b, global Range *range, global int *out) {
                range->begin = a;
                range->end = a + 32;
                volatile global Range *stored = range;
                for (global int *at = stored->end; at != stored->begin;) *out += *--at;
            }",
        );
        let (whole, range) = (fresh(rig, 256), fresh(rig, 16));
        let [a, b] = [0, 128].map(|origin| {
            let (kind, region) =
                (CL_BUFFER_CREATE_TYPE_REGION, cl_buffer_region { origin, size: 128 });
            let region = (&raw const region).cast();
            Owned::memory(cl_create!(clCreateSubBuffer(whole.raw, 0, kind, region)).unwrap())
        });
        let one = std::ptr::from_ref(&1i32).cast();
        check(cl!(clEnqueueFillBuffer(
            rig.queue.raw,
            a.raw,
            one,
            4,
            0,
            128,
            0,
            null(),
            null_mut()
        )));
        // The neighbour is unwritten, and is an argument in the first launch only.
        for beside in [&b, &range] {
            let out = rig.zeros::<i32>(1);
            rig.run(&kernel, &[1], &[], &[&a, beside, &range, &out]);
            assert_eq!((checked.reports(), rig.read(&out)), (vec![], vec![32]));
        }
    });
}

#[test]
fn a_discrete_gpu_reaches_its_own_memory_through_stored_addresses_but_not_the_hosts() {
    const SOURCE: &str = "
        global int variable = 7;
        kernel void keep(global ulong *link) { *link = (ulong)&variable; }
        kernel void follow(global ulong *link, global int *out) { *out = *(global int *)*link; }
        kernel void own(global ulong *link, global int *out) {
            int seven = 7;
            *link = (ulong)&seven;
            *out = *(private int *)*(volatile global ulong *)link;
        }";
    in_own_process(&[("FERROCL_CHECK", "bounds"), ("FERROCL_PROFILE", "gpu")], || {
        let (checked, on_host) = (Checked::new(), Box::new(7));
        let rig = &checked.rig;
        let program = rig.build(SOURCE, "-cl-std=CL2.0");
        let link = rig.buffer(&[std::ptr::from_ref::<i32>(&on_host).expose_provenance()]);
        let run = |name| {
            let (kernel, out) = (program.kernel(name), rig.zeros::<i32>(1));
            set_arguments(&kernel, &[&link, &out]);
            outcome(rig, &kernel, &[1], &[1]);
            (rig.read(&out)[0], checked.reports())
        };
        let (_, reports) = run("follow");
        assert!(reports[0].contains("which only the host can use"), "{reports:?}");
        rig.run(&program.kernel("keep"), &[1], &[], &[&link]);
        assert_eq!([run("follow"), run("own")], [(7, vec![]), (7, vec![])]);
    });
}
