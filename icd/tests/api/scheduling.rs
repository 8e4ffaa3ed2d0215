//! What finished in one launch finishes in the next, whatever was measured in between.

use std::sync::atomic::{AtomicU32, Ordering};

use crate::harness::*;

/// Runs `body` on a device with four compute units, in a process that a hang cannot keep alive.
fn with_four_units(body: impl FnOnce(&Rig)) {
    in_own_process(&[("FERROCL_THREADS", "4")], || {
        // SAFETY: it takes no pointer.
        unsafe { libc::alarm(120) };
        body(&Rig::new());
    });
}

#[test]
fn an_enqueue_returns_though_memory_has_made_a_brief_kernel_wait_for_the_host() {
    #[repr(align(128))]
    struct Flag(AtomicU32);
    with_four_units(|rig| {
        let flag = Flag(1.into());
        let (flags, address) = (CL_MEM_USE_HOST_PTR, flag.0.as_ptr().cast());
        let buffer =
            Owned::memory(cl_create!(clCreateBuffer(rig.context.raw, flags, 4, address)).unwrap());
        let kernel = rig.kernel("kernel void k(volatile global uint *flag) { while (!*flag) {} }");
        (0..100).for_each(|_| rig.run(&kernel, &[1], &[], &[&buffer]));
        flag.0.store(0, Ordering::SeqCst);
        let event = rig.launch(&kernel, &[], &[1], &[]).unwrap();
        assert!(status_of(&event) > CL_COMPLETE);
        flag.0.store(1, Ordering::SeqCst);
        wait(&event).unwrap();
    });
}

#[test]
fn a_loop_that_memory_steers_never_runs_inside_the_enqueue() {
    with_four_units(|rig| {
        let kernel = rig.kernel(
            "kernel void k(global ulong *x) { ulong n = *x; for (ulong i = n; i > 0; i--) n = n * n + i; *x = n; }",
        );
        let (brief, endless) = (rig.zeros::<u64>(1), rig.buffer(&[u64::MAX]));
        (0..100).for_each(|_| rig.run(&kernel, &[1], &[], &[&brief]));
        set_arguments(&kernel, &[&endless]);
        let event = rig.launch(&kernel, &[], &[1], &[]).unwrap();
        assert!(status_of(&event) > CL_COMPLETE);
    });
}

const MEET: &str = "kernel void meet(volatile global uint *arrived, uint wanted) {
    if (get_local_id(0) == 0) {
        atomic_inc(arrived);
        while (atomic_add(arrived, 0) < wanted) {}
    }
    barrier(CLK_GLOBAL_MEM_FENCE);
}";

#[test]
fn one_group_for_each_compute_unit_meets_after_launches_that_were_brief() {
    with_four_units(|rig| {
        let kernel = rig.kernel(MEET);
        for _ in 0..3 {
            // All but the first of these find that everybody has arrived.
            let arrived = rig.zeros::<u32>(1);
            (0..50).for_each(|_| rig.run(&kernel, &[32], &[8], &[&arrived, &4u32]));
            assert_eq!(rig.read(&arrived), [200]);
        }
    });
}

#[test]
fn groups_meet_in_launches_that_run_side_by_side_and_across_launches() {
    with_four_units(|rig| {
        let (kernel, queues) = (rig.kernel(MEET), [(); 3].map(|()| rig.new_queue(0)));
        let start = |queue: &Owned, groups: usize, arrived: &Buffer<u32>| {
            set_arguments(&kernel, &[arrived, &4u32]);
            let (global, local, none) = (&(8 * groups), &8, null());
            check(cl!(clEnqueueNDRangeKernel(
                queue.raw,
                kernel.raw,
                1,
                none,
                global,
                local,
                0,
                null(),
                null_mut()
            )));
            check(cl!(clFlush(queue.raw)));
        };
        let finish = || queues.iter().for_each(|queue| check(cl!(clFinish(queue.raw))));
        let counts = [(); 4].map(|()| rig.zeros::<u32>(1));
        queues.iter().zip(&counts).for_each(|(queue, arrived)| start(queue, 4, arrived));
        finish();
        queues[..2].iter().for_each(|queue| start(queue, 2, &counts[3]));
        finish();
        assert!(counts.iter().all(|arrived| rig.read(arrived) == [4]));
    });
}

#[test]
fn a_work_item_may_wait_for_the_one_before_it_in_a_range_of_rows() {
    with_four_units(|rig| {
        let kernel = rig.kernel(
            "kernel void chain(volatile global uint *links) {
                size_t at = get_global_id(1) * get_global_size(0) + get_global_id(0);
                while (links[at] == 0) {}
                links[at + 1] = links[at] + 1;
            }",
        );
        for local in [&[][..], &[16, 1], &[8, 4], &[32, 4]] {
            let links = rig.buffer(&Vec::from_iter((0..=256).map(|at| u32::from(at == 0))));
            rig.run(&kernel, &[32, 8], local, &[&links]);
            assert!(rig.read(&links).into_iter().eq(1..=257));
        }
    });
}
