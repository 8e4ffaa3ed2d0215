//! Kernels that enqueue kernels, and queues on the device.

use crate::harness::*;

const ON_DEVICE: cl_command_queue_properties =
    CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_ON_DEVICE;

fn try_queue(
    rig: &Rig,
    modes: cl_command_queue_properties,
    size: Option<u64>,
) -> Result<Owned, cl_int> {
    let mut properties = vec![CL_QUEUE_PROPERTIES.into(), modes];
    properties.extend(size.into_iter().flat_map(|size| [CL_QUEUE_SIZE.into(), size]));
    properties.push(0);
    cl_create!(clCreateCommandQueueWithProperties(
        rig.context.raw,
        rig.device.raw,
        properties.as_ptr()
    ))
    .map(Owned::queue)
}

pub fn default_queue(rig: &Rig) -> Owned {
    try_queue(rig, ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT, None).unwrap()
}

/// Runs one work-item of a kernel body, and gives the status of its event and `out`.
fn run(rig: &Rig, functions: &str, body: &str) -> (cl_int, Vec<i32>) {
    let source = format!(
        "{functions} kernel void k(global int *out) {{ queue_t queue = get_default_queue(); {body} }}"
    );
    let (kernel, out) = (rig.kernel_with(source, "-cl-std=CL2.0"), rig.zeros::<i32>(4));
    set_arguments(&kernel, &[&out]);
    let event = rig.launch(&kernel, &[], &[1], &[]).unwrap();
    let status = cl!(clWaitForEvents(1, &event.raw));
    assert_eq!(cl!(clFinish(rig.queue.raw)) == CL_SUCCESS, status == CL_SUCCESS);
    (status, rig.read(&out))
}

#[test]
fn a_launch_ends_with_its_last_descendant() {
    let rig = Rig::new();
    let _queue = default_queue(&rig);
    let descend = "void descend(global int *out, int depth, int4 kept) {
        atomic_inc(out);
        if (depth == 0) out[1] = kept.w;
        else enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_NO_WAIT, ndrange_1D(2),
                            ^{ descend(out, depth - 1, kept + 1); });
    }";
    assert_eq!(run(&rig, descend, "descend(out, 6, (int4)10);"), (CL_SUCCESS, vec![127, 16, 0, 0]));
}

#[test]
fn a_child_has_its_range_and_local_memory() {
    let rig = Rig::new();
    let _queue = default_queue(&rig);
    let body = "size_t offset[] = {5, 7}, size[] = {4, 6}, group[] = {2, 3};
        void (^block)(local void *) = ^(local void *memory) {
            local int *ids = memory;
            ids[get_local_linear_id()] = get_global_id(0) * get_global_id(1);
            barrier(CLK_LOCAL_MEM_FENCE);
            atomic_add(out, ids[5 - get_local_linear_id()]);
        };
        out[1] = enqueue_kernel(queue, CLK_ENQUEUE_FLAGS_WAIT_KERNEL, ndrange_2D(offset, size, group), block, 24u);
        out[2] = get_kernel_work_group_size(block);
        out[3] = enqueue_kernel(queue, 0, ndrange_1D(4096, 4096), ^{ out[0] = 0; });";
    assert_eq!(run(&rig, "", body), (CL_SUCCESS, vec![26 * 57, 0, 1024, -101]));
}

#[test]
fn events_order_children_and_their_descendants() {
    let rig = Rig::new();
    let _queue = default_queue(&rig);
    let body = "clk_event_t gate = create_user_event(), first, marker;
        enqueue_kernel(queue, 0, ndrange_1D(1), 1, &gate, &first, ^{
            enqueue_kernel(get_default_queue(), 0, ndrange_1D(1), ^{ *out = *out * 10 + 2; });
        });
        enqueue_marker(queue, 1, &first, &marker);
        enqueue_kernel(queue, 0, ndrange_1D(1), 1, &marker, NULL, ^{ *out = *out * 10 + 3; });
        enqueue_kernel(queue, 0, ndrange_1D(1), ^{
            *out = 1;
            set_user_event_status(gate, CL_COMPLETE);
            release_event(gate);
            out[2] = is_valid_event(gate);
        });
        out[1] = is_valid_event(first) + 2 * is_valid_event(CLK_NULL_EVENT);
        release_event(first);
        release_event(marker);";
    assert_eq!(run(&rig, "", body), (CL_SUCCESS, vec![123, 1, 0, 0]));
}

#[test]
fn a_user_event_that_fails_or_is_never_set_fails_the_launch() {
    for ending in ["set_user_event_status(gate, -1);", ""] {
        let rig = Rig::new();
        let _queue = default_queue(&rig);
        let body = format!(
            "clk_event_t gate = create_user_event();
             enqueue_kernel(queue, 0, ndrange_1D(1), 1, &gate, NULL, ^{{ *out = 1; }}); {ending}"
        );
        assert_eq!(
            run(&rig, "", &body),
            (CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, vec![0; 4])
        );
    }
}

#[test]
fn without_a_default_queue_an_enqueue_fails() {
    let body = "*out = enqueue_kernel(queue, 0, ndrange_1D(1), ^{ out[1] = 1; });";
    assert_eq!(run(&Rig::new(), "", body), (CL_SUCCESS, vec![-101, 0, 0, 0]));
}

#[test]
fn device_queues_serve_kernels_alone() {
    let rig = Rig::new();
    let (default, other) = (default_queue(&rig), try_queue(&rig, ON_DEVICE, Some(4096)).unwrap());
    assert_eq!(default_queue(&rig).raw, default.raw);
    assert_eq!(try_queue(&rig, CL_QUEUE_ON_DEVICE, None).unwrap_err(), CL_INVALID_VALUE);
    assert_eq!(try_queue(&rig, ON_DEVICE, Some(1 << 40)).unwrap_err(), CL_INVALID_VALUE);
    assert_eq!(
        cl!(clEnqueueMarkerWithWaitList(other.raw, 0, null(), null_mut())),
        CL_INVALID_COMMAND_QUEUE
    );

    let make_default = |queue: &Owned| {
        cl!(clSetDefaultDeviceCommandQueue(rig.context.raw, rig.device.raw, queue.raw))
    };
    assert_eq!(
        [make_default(&rig.queue), make_default(&other)],
        [CL_INVALID_COMMAND_QUEUE, CL_SUCCESS]
    );
    assert_eq!(default_queue(&rig).raw, other.raw);

    let source = "kernel void k(global int *out, queue_t queue) {
        enqueue_kernel(queue, 0, ndrange_1D(3), ^{ atomic_inc(out); });
    }";
    let (program, out) = (rig.build(source, "-cl-std=CL3.0"), rig.zeros::<i32>(1));
    let mut count = 0;
    check(cl!(clCreateKernelsInProgram(program.0.raw, 0, null_mut(), &raw mut count)));
    assert_eq!(count, 1);
    let kernel = program.kernel("k");
    let (size, value) = rig.queue.bytes();
    assert_eq!(cl!(clSetKernelArg(kernel.raw, 1, size, value)), CL_INVALID_DEVICE_QUEUE);
    rig.run(&kernel, &[2], &[], &[&out, &default]);
    assert_eq!(rig.read(&out), [6]);
}

#[test]
fn a_parent_ends_before_its_child_and_is_complete_after_it() {
    let rig = Rig::new();
    let (_queue, timed) = (default_queue(&rig), rig.new_queue(CL_QUEUE_PROFILING_ENABLE));
    let source = "kernel void k(global int *out) {
        enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_WAIT_KERNEL, ndrange_1D(1000), ^{ atomic_inc(out); });
    }";
    let (kernel, out) = (rig.kernel_with(source, "-cl-std=CL2.0"), rig.zeros::<i32>(1));
    set_arguments(&kernel, &[&out]);
    let event =
        with_event(|event| cl!(clEnqueueTask(timed.raw, kernel.raw, 0, null(), event))).unwrap();
    wait(&event).unwrap();
    let [start, end, complete] =
        [CL_PROFILING_COMMAND_START, CL_PROFILING_COMMAND_END, CL_PROFILING_COMMAND_COMPLETE]
            .map(|name| cl_info!(u64, clGetEventProfilingInfo(event.raw, name)));
    assert!(start < end && end < complete);
    assert_eq!(rig.read(&out), [1000]);
}
