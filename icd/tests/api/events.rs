//! The event graph: order, progress, failure and callbacks.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex, mpsc};

use crate::harness::*;

const OUT_OF_ORDER: cl_command_queue_properties = CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;

#[test]
fn a_command_runs_with_no_further_call_and_its_enqueue_does_not_wait() {
    let rig = Rig::new();
    let (go, may_go) = mpsc::channel();
    let (done, is_done) = mpsc::channel();
    native(&rig.queue, &[], move || done.send(may_go.recv().unwrap()).unwrap());
    go.send(7).unwrap();
    assert_eq!(is_done.recv(), Ok(7));
}

#[test]
fn a_wait_does_not_take_on_a_command_that_it_does_not_need() {
    let rig = Rig::new();
    let other = rig.new_queue(0);
    let (go, may_go) = mpsc::channel();
    let blocked = native(&other, &[], move || may_go.recv().unwrap());
    wait(&native(&rig.queue, &[], || ())).unwrap();
    assert!(status_of(&blocked) > CL_COMPLETE);
    go.send(()).unwrap();
    wait(&blocked).unwrap();
}

#[test]
fn random_graphs_run_in_an_order_that_their_edges_allow() {
    let rig = Rig::new();
    for seed in 0..40 {
        let mut random = fastrand::Rng::with_seed(seed);
        let queues = [0, OUT_OF_ORDER, OUT_OF_ORDER].map(|mode| rig.new_queue(mode));
        let (gate, order) = (rig.user_event(), Arc::new(Mutex::new(Vec::new())));
        // For each command its queue, its event, and the native kernels that it must follow.
        let mut commands: Vec<(usize, Owned, u128)> = Vec::new();
        let mut barriers = [0u128; 3];
        let mut kernels = 0u128;
        for index in 0..128 {
            let queue = random.usize(..3);
            let named: Vec<_> =
                (0..random.usize(..3).min(index)).map(|_| random.usize(..index)).collect();
            let mut after: Vec<_> = named.iter().map(|&earlier| &commands[earlier].1).collect();
            let kind = random.usize(..8);
            if kind > 1 && random.usize(..16) == 0 {
                after.push(&gate);
            }
            let joins = queue == 0 || (kind < 2 && after.is_empty());
            let follows = |earlier: &usize| {
                named.contains(earlier) || (joins && commands[*earlier].0 == queue)
            };
            let before = (0..index)
                .filter(follows)
                .fold(barriers[queue], |all, earlier| all | commands[earlier].2 | 1 << earlier);
            let event = match kind {
                0 => marker(&queues[queue], &after),
                1 => {
                    barriers[queue] = before;
                    let after = WaitList::of(&after);
                    with_event(|event| {
                        cl!(clEnqueueBarrierWithWaitList(
                            queues[queue].raw,
                            after.count(),
                            after.address(),
                            event
                        ))
                    })
                    .unwrap()
                }
                _ => {
                    kernels |= 1 << index;
                    let order = order.clone();
                    native(&queues[queue], &after, move || order.lock().unwrap().push(index))
                }
            };
            commands.push((queue, event, before));
        }
        complete(&gate);
        queues.iter().for_each(|queue| check(cl!(clFinish(queue.raw))));
        let ran = order.lock().unwrap().iter().fold(0u128, |ran, &index| {
            assert_eq!(commands[index].2 & kernels & !ran, 0, "seed {seed}, command {index}");
            ran | 1 << index
        });
        assert_eq!(ran, kernels, "seed {seed}");
    }
}

#[test]
fn an_out_of_order_queue_passes_a_blocked_command() {
    let rig = Rig::new();
    let (queue, gate) = (rig.new_queue(OUT_OF_ORDER), rig.user_event());
    let blocked = native(&queue, &[&gate], || ());
    wait(&native(&queue, &[], || ())).unwrap();
    assert_eq!(status_of(&blocked), CL_SUBMITTED);
    complete(&gate);
    wait(&blocked).unwrap();
}

#[test]
fn a_long_chain_completes_or_fails_on_a_small_stack() {
    let chain = |status| {
        let rig = Rig::new();
        let (queue, gate) = (rig.new_queue(OUT_OF_ORDER), rig.user_event());
        let last = (0..200_000).fold(marker(&queue, &[&gate]), |last, _| marker(&queue, &[&last]));
        check(cl!(clSetUserEventStatus(gate.raw, status)));
        wait(&last)
    };
    let thread = std::thread::Builder::new().stack_size(128 << 10);
    let outcomes = thread.spawn(move || [CL_COMPLETE, -1].map(chain)).unwrap().join().unwrap();
    assert_eq!(outcomes, [Ok(()), Err(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)]);
}

#[test]
fn a_failure_reaches_dependants_and_their_callbacks_and_spares_the_queue() {
    let rig = Rig::new();
    static RAN: AtomicBool = AtomicBool::new(false);
    let gate = rig.user_event();
    let first = native(&rig.queue, &[&gate], || RAN.store(true, SeqCst));
    let second = marker(&rig.new_queue(0), &[&first]);
    let (tell, told) = mpsc::channel();
    on_status(&second, CL_COMPLETE, move |status| tell.send(status).unwrap());
    check(cl!(clSetUserEventStatus(gate.raw, -1234)));
    assert_eq!(told.recv(), Ok(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST));
    assert_eq!((status_of(&gate), RAN.load(SeqCst)), (-1234, false));
    assert!(wait(&marker(&rig.queue, &[&first])).is_err());
    assert_eq!(rig.read(&rig.buffer(&[5])), [5]);
    assert_eq!(cl!(clSetUserEventStatus(gate.raw, CL_COMPLETE)), CL_INVALID_OPERATION);
}

#[test]
fn releasing_an_unset_user_event_fails_what_waits_for_it() {
    let rig = Rig::new();
    let orphan = marker(&rig.queue, &[&rig.user_event()]);
    assert!(wait(&orphan).is_err());
}

#[test]
fn callbacks_come_in_order_and_may_take_a_lock_that_the_waiter_holds() {
    let rig = Rig::new();
    let (gate, seen) = (rig.user_event(), Arc::new(Mutex::new(Vec::new())));
    let event = native(&rig.queue, &[&gate], || ());
    for status in [CL_COMPLETE, CL_RUNNING, CL_SUBMITTED] {
        let seen = seen.clone();
        on_status(&event, status, move |status| seen.lock().unwrap().push(status));
    }
    eventually(|| !seen.lock().unwrap().is_empty());
    let held = seen.lock().unwrap();
    complete(&gate);
    rig.finish();
    drop(held);
    eventually(|| seen.lock().unwrap().len() == 3);
    assert_eq!(*seen.lock().unwrap(), [CL_SUBMITTED, CL_RUNNING, CL_COMPLETE]);
}

#[test]
fn callbacks_that_enqueue_and_release_do_not_nest() {
    static LEFT: AtomicUsize = AtomicUsize::new(20_000);
    fn step(queue: Owned) {
        if LEFT.fetch_sub(1, SeqCst) > 1 {
            on_status(&marker(&queue, &[]), CL_COMPLETE, move |_| step(queue));
        }
    }
    step(Rig::new().new_queue(0));
    eventually(|| LEFT.load(SeqCst) == 0);
}

#[test]
fn profiling_times_ascend_on_the_host_timer() {
    let rig = Rig::new();
    let now = || {
        let mut time = 0;
        check(cl!(clGetHostTimer(rig.device.raw, &mut time)));
        time
    };
    let time = |event: &Owned, name| cl_array!(cl_ulong, clGetEventProfilingInfo(event.raw, name));
    let (mut times, gate) = (vec![now()], rig.user_event());
    let event = native(&rig.new_queue(CL_QUEUE_PROFILING_ENABLE), &[&gate], || ());
    assert_eq!(time(&event, CL_PROFILING_COMMAND_END), Err(CL_PROFILING_INFO_NOT_AVAILABLE));
    complete(&gate);
    wait(&event).unwrap();
    times.extend(
        (CL_PROFILING_COMMAND_QUEUED..=CL_PROFILING_COMMAND_COMPLETE)
            .flat_map(|name| time(&event, name).unwrap()),
    );
    times.push(now());
    assert!(times.is_sorted(), "{times:?}");
    assert_eq!(
        time(&marker(&rig.queue, &[]), CL_PROFILING_COMMAND_END),
        Err(CL_PROFILING_INFO_NOT_AVAILABLE)
    );
}

#[test]
fn brief_commands_keep_their_place_behind_a_blocked_one_and_among_threads() {
    let rig = Rig::new();
    let kernel = rig.kernel("kernel void count(global int *x) { x[0] += x[1]; }");
    let (counter, gate) = (rig.buffer(&[0, 0]), rig.user_event());
    set_arguments(&kernel, &[&counter]);
    let launch = |times| {
        let [queue, kernel] = [&rig.queue, &kernel].map(|object| object.raw);
        (0..times).for_each(|_| check(cl!(clEnqueueTask(queue, kernel, 0, null(), null_mut()))));
    };
    let (raw, one) = (counter.memory.raw, std::ptr::from_ref(&1).cast());
    check(cl!(clEnqueueFillBuffer(rig.queue.raw, raw, one, 4, 4, 4, 1, &gate.raw, null_mut())));
    launch(1);
    complete(&gate);
    std::thread::scope(|scope| _ = [(); 3].map(|()| scope.spawn(|| launch(5000))));
    assert_eq!(rig.read(&counter), [15_001, 1]);
}
