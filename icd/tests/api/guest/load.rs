//! Many threads, small stacks, and objects that go while they are in use.

use super::*;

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
fn work_ends_well_though_all_that_it_needs_was_released_while_it_was_queued() {
    in_own_process(&[], || {
        let mut results = vec![0u32; 1 << 16];
        let rig = Rig::new();
        let (gate, buffer) = (rig.user_event(), rig.buffer(&vec![3u32; results.len()]));
        let kernel = rig.kernel(
            "constant uint gain = 5;
            kernel void k(global uint *x) { x[get_global_id(0)] *= *(volatile constant uint *)&gain; }",
        );
        marker(&rig.queue, &[&gate]);
        set_arguments(&kernel, &[&buffer]);
        rig.launch(&kernel, &[], &[results.len()], &[]).unwrap();
        let (queue, memory) = (rig.queue.raw, buffer.memory.raw);
        let (size, host) = (size_of_val(&results[..]), results.as_mut_ptr().cast());
        let read = with_event(|event| {
            cl!(clEnqueueReadBuffer(queue, memory, CL_FALSE, 0, size, host, 0, null(), event))
        });
        drop((kernel, buffer, rig));
        complete(&gate);
        drop(gate);
        wait(&read.unwrap()).unwrap();
        assert!(results.iter().all(|&x| x == 15));
    });
}

#[test]
fn threads_share_one_program_and_one_queue_as_they_make_and_release_the_rest() {
    in_own_process(NO_CACHE, || {
        let rig = Rig::new();
        let program =
            rig.build("kernel void add(global int *x, int n) { x[get_global_id(0)] += n; }", "");
        let churn = |seed| {
            let mut random = fastrand::Rng::with_seed(seed);
            for _ in 0..100 {
                let (size, amount) = (1 << random.u8(..15), random.i32(..1000));
                let (kernel, numbers) = (program.kernel("add"), rig.zeros::<i32>(size));
                set_arguments(&kernel, &[&numbers, &amount]);
                let event = rig.launch(&kernel, &[], &[size], &[]).unwrap();
                let side = rig.new_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
                on_status(&marker(&side, &[&event]), CL_COMPLETE, move |_| drop((kernel, side)));
                assert!(random.bool() || rig.read(&numbers) == vec![amount; size]);
            }
        };
        std::thread::scope(|scope| (0..6).for_each(|seed| _ = scope.spawn(move || churn(seed))));
        rig.finish();
    });
}

#[test]
fn a_deep_graph_runs_where_the_system_refuses_every_thread() {
    in_own_process(&[], || {
        let rig = Rig::new();
        let (queue, gate) =
            (rig.new_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE), rig.user_event());
        let rung = |last: Owned, _| {
            marker(&queue, &[&last]);
            marker(&queue, &[&last])
        };
        let last = (0..20_000).fold(marker(&queue, &[&gate]), rung);
        leave_address_space(3 << 20);
        complete(&gate);
        wait(&last).unwrap();
        assert_eq!(our_threads().len(), 0);
    });
}
