//! Shaking: the order of work-items and commands, filters, and the seed.

use std::sync::atomic::{AtomicI32, Ordering::SeqCst};
use std::sync::{Arc, Mutex, mpsc};

use crate::harness::*;

const SHAKE: (&str, &str) = ("FERROCL_SHAKE", "5");

/// The line that the calling test prints after `result: `, with these settings.
fn printed(settings: &[(&str, &str)]) -> String {
    let output = in_own_process(settings, || unreachable!("a child runs no children")).unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    text.lines().find_map(|line| line.split_once("result: ")).unwrap().1.into()
}

/// Each work-item's turn, and what its body makes of `x`.
fn turns(rig: &Rig, body: &str, global: &[usize], local: &[usize]) -> (Vec<i32>, Vec<f32>) {
    let source = format!(
        "kernel void k(global int *next, global int *turn, global float *out) {{
             size_t i = get_global_linear_id();
             float x = i + 1;
             turn[i] = atomic_inc(next);
             {body};
             out[i] = x;
         }}"
    );
    let items = global.iter().product();
    let (next, turn, out) = (rig.zeros::<i32>(1), rig.zeros(items), rig.zeros(items));
    rig.run(&rig.kernel_with(source, "-cl-std=CL3.0"), global, local, &[&next, &turn, &out]);
    let mut sorted = rig.read(&turn);
    sorted.sort_unstable();
    assert!(sorted.into_iter().eq(0..items as i32));
    (rig.read(&turn), rig.read(&out))
}

#[test]
fn a_seed_gives_one_order_and_one_result_in_both_tiers_and_on_any_number_of_threads() {
    if !is_child() {
        let run = |seed, tier, threads| {
            printed(&[
                ("FERROCL_SHAKE", seed),
                ("FERROCL_TIER", tier),
                ("FERROCL_THREADS", threads),
            ])
        };
        let first = run("1", "cranelift", "1");
        assert_eq!(first, run("1", "llvm", "5"));
        return assert_ne!(first, run("2", "cranelift", "1"));
    }
    let rig = Rig::new();
    let plain = turns(&rig, "x = sin(x) / 3", &[600], &[]);
    let uneven = turns(&rig, "x = work_group_reduce_add(1)", &[10, 7, 3], &[4, 4, 2]);
    assert_eq!((uneven.1[0], uneven.1[209]), (32.0, 6.0));

    let (groups, _) = turns(&rig, "x += get_local_id(0)", &[128], &[16]);
    let starts = Vec::from_iter(groups.chunks(16).map(|group| group.iter().min()));
    assert!(!starts.is_sorted() && groups.chunks(8).all(|items| !items.is_sorted()));

    // Sub-groups that call their functions stay together.
    let (lanes, sums) = turns(&rig, "x = sub_group_reduce_add(1)", &[64], &[64]);
    let size = sums[0] as usize;
    assert!(
        !lanes.is_sorted() && lanes.chunks(size).all(|it| it[size - 1] - it[0] == size as i32 - 1)
    );
    println!("result: {:?}", (plain, uneven, groups, lanes));
}

#[test]
fn work_items_may_still_wait_for_each_other_and_for_the_host() {
    in_own_process(&[SHAKE, ("FERROCL_THREADS", "3")], || {
        let rig = Rig::new();
        for (awaited, groups) in
            [("get_global_id(0)", 9), ("i / 8 * 8 + 7 - get_local_id(0)", 9), ("23 - i", 3)]
        {
            let kernel = rig.kernel(format!(
                "kernel void k(global int *count) {{
                     int i = get_global_id(0);
                     while (atomic_add(count, 0) != {awaited});
                     atomic_inc(count);
                 }}"
            ));
            let count = rig.zeros::<i32>(1);
            rig.run(&kernel, &[8 * groups], &[8], &[&count]);
            assert_eq!(rig.read(&count), [8 * groups as i32]);
        }

        let flag = AtomicI32::new(0);
        let kernel = rig.kernel(
            "kernel void k(global int *x) { atomic_inc(x); while (atomic_add(x, 0) < 2); }",
        );
        check(cl!(clSetKernelArgSVMPointer(kernel.raw, 0, flag.as_ptr().cast())));
        rig.launch(&kernel, &[], &[1], &[]).unwrap();
        check(cl!(clFlush(rig.queue.raw)));
        eventually(|| flag.load(SeqCst) == 1);
        // The running kernel does not keep another queue's command from starting.
        wait(&marker(&rig.new_queue(0), &[])).unwrap();
        flag.store(2, SeqCst);
        rig.finish();
    });
}

#[test]
fn a_command_starts_when_the_host_waits_or_watches() {
    in_own_process(&[SHAKE], || {
        let (rig, host) = (Rig::new(), AtomicI32::new(1));
        let (queue, buffer, address) = (rig.queue.raw, rig.zeros::<i32>(1), host.as_ptr().cast());
        let memory = buffer.memory.raw;
        check(cl!(clEnqueueWriteBuffer(
            queue,
            memory,
            CL_FALSE,
            0,
            4,
            address,
            0,
            null(),
            null_mut()
        )));
        host.store(2, SeqCst);
        assert_eq!(rig.read(&buffer), [2]);

        host.store(0, SeqCst);
        let earlier = marker(&rig.queue, &[]);
        let read = |event| {
            cl!(clEnqueueReadBuffer(queue, memory, CL_FALSE, 0, 4, address, 0, null(), event))
        };
        let read = with_event(read).unwrap();
        wait(&earlier).unwrap();
        assert_eq!(host.load(SeqCst), 0);
        eventually(|| status_of(&read) == CL_COMPLETE);
        assert_eq!(host.load(SeqCst), 2);

        let (tell, told) = mpsc::channel();
        on_status(&marker(&rig.queue, &[]), CL_COMPLETE, move |status| tell.send(status).unwrap());
        assert_eq!(told.recv(), Ok(CL_COMPLETE));
    });
}

#[test]
fn commands_that_nothing_orders_run_in_another_order() {
    in_own_process(&[SHAKE], || {
        let rig = Rig::new();
        let (queue, log) = (
            rig.new_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE),
            Arc::new(Mutex::new(String::new())),
        );
        let note = |letter, after: &[&Owned]| {
            let log = log.clone();
            native(&queue, after, move || log.lock().unwrap().push(letter))
        };
        let (_, b) = (note('a', &[]), note('b', &[]));
        note('c', &[&b]);
        check(cl!(clFinish(queue.raw)));
        assert_eq!(*log.lock().unwrap(), "bca");

        // A later command of another queue overtakes one whose memory it uses.
        let (other, buffer) = (rig.new_queue(0), rig.zeros::<i32>(1));
        for (queue, value) in [(&rig.queue, 1), (&other, 2)] {
            let (memory, pattern) = (buffer.memory.raw, std::ptr::from_ref::<i32>(&value).cast());
            check(cl!(clEnqueueFillBuffer(
                queue.raw,
                memory,
                pattern,
                4,
                0,
                4,
                0,
                null(),
                null_mut()
            )));
        }
        rig.finish();
        check(cl!(clFinish(other.raw)));
        assert_eq!(rig.read(&buffer), [1]);
    });
}

#[test]
fn a_linear_filter_has_weights_of_eight_bits() {
    in_own_process(&[SHAKE], || {
        let rig = Rig::new();
        let kernel = rig.kernel(
            "kernel void k(read_only image1d_t image, global float *x) {
                 *x = read_imagef(image, CLK_FILTER_LINEAR | CLK_ADDRESS_CLAMP_TO_EDGE, *x).x;
             }",
        );
        let image = rig.image(CL_MEM_OBJECT_IMAGE1D, (CL_R, CL_FLOAT), [2, 0, 0], &[0f32, 256.0]);
        let place = rig.buffer(&[0.8f32]);
        rig.run(&kernel, &[1], &[], &[&image, &place]);
        assert_eq!(rig.read(&place), [77.0]);
    });
}

#[test]
fn the_seed_is_named_when_the_process_fails() {
    if is_child() {
        drop(Rig::new());
        std::process::exit(std::env::var("STATUS").unwrap().parse().unwrap());
    }
    let errors = |seed, status| {
        let output = child().env("FERROCL_SHAKE", seed).env("STATUS", status).output().unwrap();
        String::from_utf8(output.stderr).unwrap()
    };
    assert_eq!(
        errors("42", "3"),
        "ferrocl: the run was shaken with seed 42; FERROCL_SHAKE=42 repeats it\n"
    );
    assert_eq!([errors("42", "0"), errors("off", "3")], ["", ""]);
    assert!(errors("random", "0").contains("shaken with seed"));
}
