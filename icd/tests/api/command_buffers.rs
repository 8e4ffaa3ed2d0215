//! Recording, replaying and updating command buffers.

use crate::harness::*;

/// Calls an extension's function, whose type is named.
macro_rules! call {
    ($type:ident($($argument:expr),*)) => {{
        let function = extension::<$type>(stringify!($type).trim_end_matches("_t")).unwrap();
        // SAFETY: the tests pass what the extension allows, or requires an error for.
        unsafe { function($($argument),*) }
    }};
}

const STEP: &str = "kernel void step(global int *x, int add) { x[get_global_id(0)] = x[get_global_id(0)] * 10 + add; }";

struct Recording(Owned);

impl Recording {
    fn new(rig: &Rig, flags: cl_bitfield) -> Self {
        let properties = [CL_COMMAND_BUFFER_FLAGS_KHR, flags, 0];
        let raw =
            call!(clCreateCommandBufferKHR_t(1, &rig.queue.raw, properties.as_ptr(), null_mut()));
        Self(Owned::new(raw, |raw| call!(clReleaseCommandBufferKHR_t(raw))))
    }

    fn launch(
        &self,
        kernel: &Owned,
        size: usize,
        after: &[cl_uint],
    ) -> Result<cl_mutable_command_khr, cl_int> {
        let (mut handle, count) = (null_mut(), after.len() as cl_uint);
        let code = call!(clCommandNDRangeKernelKHR_t(
            self.0.raw,
            null_mut(),
            null(),
            kernel.raw,
            1,
            null(),
            &size,
            null(),
            count,
            or_null(after),
            null_mut(),
            &mut handle
        ));
        result(code).map(|()| handle)
    }

    fn finalize(&self) {
        check(call!(clFinalizeCommandBufferKHR_t(self.0.raw)));
    }

    fn enqueue(&self) -> cl_int {
        call!(clEnqueueCommandBufferKHR_t(0, null_mut(), self.0.raw, 0, null(), null_mut()))
    }

    /// Sets the second argument of each launch to its bytes.
    fn update(&self, updates: &[(cl_mutable_command_khr, &[u8])]) -> cl_int {
        let argument = |(_, bytes): &(_, &[u8])| cl_mutable_dispatch_arg_khr {
            arg_index: 1,
            arg_size: bytes.len(),
            arg_value: bytes.as_ptr().cast(),
        };
        let arguments: Vec<_> = updates.iter().map(argument).collect();
        let configuration = |(&(command, _), arg_list): (&(_, _), &_)| {
            // SAFETY: it is all numbers and pointers.
            cl_mutable_dispatch_config_khr {
                command,
                num_args: 1,
                arg_list,
                ..unsafe { std::mem::zeroed() }
            }
        };
        let configurations: Vec<_> = updates.iter().zip(&arguments).map(configuration).collect();
        let mut addresses: Vec<_> = configurations.iter().map(std::ptr::from_ref).collect();
        let types = vec![CL_STRUCTURE_TYPE_MUTABLE_DISPATCH_CONFIG_KHR; updates.len()];
        call!(clUpdateMutableCommandsKHR_t(
            self.0.raw,
            types.len() as cl_uint,
            types.as_ptr(),
            addresses.as_mut_ptr().cast()
        ))
    }
}

#[test]
fn a_replay_runs_the_commands_with_the_arguments_that_they_were_recorded_with() {
    let rig = Rig::new();
    let (kernel, numbers, recording) =
        (rig.kernel(STEP), rig.zeros::<i32>(2), Recording::new(&rig, 0));
    assert_eq!(recording.launch(&kernel, 1, &[]), Err(CL_INVALID_KERNEL_ARGS));
    set_arguments(&kernel, &[&numbers, &1]);
    assert_eq!(recording.launch(&kernel, 1, &[77]), Err(CL_INVALID_SYNC_POINT_WAIT_LIST_KHR));
    recording.launch(&kernel, 1, &[]).unwrap();
    let (raw, mut copied) = (numbers.memory.raw, 0);
    check(call!(clCommandCopyBufferKHR_t(
        recording.0.raw,
        null_mut(),
        null(),
        raw,
        raw,
        0,
        4,
        4,
        0,
        null(),
        &mut copied,
        null_mut()
    )));
    set_arguments(&kernel, &[&numbers, &2]);
    recording.launch(&kernel, 1, &[copied]).unwrap();
    assert_eq!(recording.enqueue(), CL_INVALID_OPERATION);
    recording.finalize();
    assert_eq!(recording.launch(&kernel, 1, &[]), Err(CL_INVALID_OPERATION));
    check(recording.enqueue());
    check(recording.enqueue());
    drop((recording, kernel));
    assert_eq!(rig.read(&numbers), [1212, 121]);
}

#[test]
fn an_update_is_all_or_nothing_and_spares_replays_that_are_queued() {
    let rig = Rig::new();
    let (kernel, numbers, gate) = (rig.kernel(STEP), rig.zeros::<i32>(1), rig.user_event());
    let recording = Recording::new(
        &rig,
        CL_COMMAND_BUFFER_MUTABLE_KHR | CL_COMMAND_BUFFER_SIMULTANEOUS_USE_KHR,
    );
    set_arguments(&kernel, &[&numbers]);
    let launch = recording.launch(&kernel, 1, &[]).unwrap();
    recording.finalize();
    assert_eq!(recording.enqueue(), CL_INVALID_OPERATION);
    marker(&rig.queue, &[&gate]);
    for add in [1i32, 2] {
        check(recording.update(&[(launch, &add.to_ne_bytes())]));
        assert_eq!(
            recording.update(&[(launch, &9i32.to_ne_bytes()), (launch, &[0])]),
            CL_INVALID_ARG_SIZE
        );
        check(recording.enqueue());
    }
    complete(&gate);
    assert_eq!(rig.read(&numbers), [12]);
}

#[test]
fn a_recorded_kernel_enqueues_children_in_every_replay() {
    let rig = Rig::new();
    let _queue = crate::device_enqueue::default_queue(&rig);
    let name = CL_DEVICE_COMMAND_BUFFER_CAPABILITIES_KHR;
    let capabilities = cl_info!(cl_bitfield, clGetDeviceInfo(rig.device.raw, name));
    assert_ne!(capabilities & CL_COMMAND_BUFFER_CAPABILITY_DEVICE_SIDE_ENQUEUE_KHR, 0);
    let source = "kernel void parent(global int *count) {
        enqueue_kernel(get_default_queue(), 0, ndrange_1D(5), ^{ atomic_inc(count); });
    }";
    let (kernel, count) = (rig.kernel_with(source, "-cl-std=CL3.0"), rig.zeros::<i32>(1));
    set_arguments(&kernel, &[&count]);
    let recording = Recording::new(&rig, 0);
    recording.launch(&kernel, 2, &[]).unwrap();
    recording.finalize();
    for expected in [10, 20] {
        check(recording.enqueue());
        assert_eq!(rig.read(&count), [expected]);
    }
}

#[test]
fn an_update_may_not_change_whether_groups_are_uniform() {
    let rig = Rig::new();
    let kernel = rig.kernel_with("kernel void nothing() {}", "-cl-std=CL3.0");
    for (recorded, codes) in [(8, [CL_INVALID_OPERATION, 0]), (9, [0, CL_INVALID_OPERATION])] {
        let (recording, mut command) =
            (Recording::new(&rig, CL_COMMAND_BUFFER_MUTABLE_KHR), null_mut());
        let (raw, none) = (recording.0.raw, null_mut());
        check(call!(clCommandNDRangeKernelKHR_t(
            raw,
            none,
            null(),
            kernel.raw,
            1,
            null(),
            &recorded,
            &4,
            0,
            null(),
            null_mut(),
            &mut command
        )));
        recording.finalize();
        let update = |size: usize| {
            // SAFETY: it is all numbers and pointers.
            let zero = unsafe { std::mem::zeroed() };
            let change =
                cl_mutable_dispatch_config_khr { command, global_work_size: &size, ..zero };
            let (kind, mut address) =
                (CL_STRUCTURE_TYPE_MUTABLE_DISPATCH_CONFIG_KHR, (&raw const change).cast());
            call!(clUpdateMutableCommandsKHR_t(raw, 1, &kind, &mut address))
        };
        assert_eq!([10, 12].map(update), codes);
    }
}
