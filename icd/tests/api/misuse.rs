//! The reasons that checked mode gives for error codes.

use std::ffi::{CStr, c_char};
use std::sync::Mutex;

use crate::harness::*;

const CHECKED: &[(&str, &str)] = &[("FERROCL_CHECK", "api")];

static HEARD: Mutex<Vec<String>> = Mutex::new(Vec::new());

/// A rig whose context adds its reports to [`HEARD`].
fn listening() -> Rig {
    extern "C" fn hear(text: *const c_char, _: *const c_void, _: usize, _: *mut c_void) {
        // SAFETY: a report is a C string.
        HEARD.lock().unwrap().push(unsafe { CStr::from_ptr(text) }.to_string_lossy().into());
    }
    let Rig { device, .. } = Rig::new();
    let context = cl_create!(clCreateContext(null(), 1, &device.raw, Some(hear), null_mut()));
    let context = Owned::context(context.unwrap());
    let queue = Owned::queue(cl_create!(clCreateCommandQueue(context.raw, device.raw, 0)).unwrap());
    Rig { queue, context, device }
}

/// Checks the code of a call, and that it alone was reported, with these words.
#[track_caller]
fn reported(code: cl_int, expected: cl_int, words: &str) {
    let heard = std::mem::take(&mut *HEARD.lock().unwrap());
    assert!(matches!(&heard[..], [only] if only.contains(words)), "{heard:?}");
    assert_eq!(code, expected);
}

fn read(rig: &Rig, buffer: &Owned, offset: usize, size: usize) -> cl_int {
    let (queue, mut host) = (rig.queue.raw, [0u8; 64]);
    let host = host.as_mut_ptr().cast();
    cl!(clEnqueueReadBuffer(queue, buffer.raw, CL_TRUE, offset, size, host, 0, null(), null_mut()))
}

#[test]
fn errors_on_memory_name_the_function_the_argument_and_the_rule() {
    in_own_process(CHECKED, || {
        let (rig, other) = (listening(), Rig::new());
        let (buffer, queue) = (rig.zeros::<u8>(64).memory, rig.queue.raw);
        let create =
            |flags, size| cl_create!(clCreateBuffer(rig.context.raw, flags, size, null_mut()));
        let words = "ferrocl: api-misuse: clCreateBuffer: CL_INVALID_BUFFER_SIZE: size is 0";
        reported(create(0, 0).unwrap_err(), CL_INVALID_BUFFER_SIZE, words);
        let words =
            "clEnqueueReadBuffer: CL_INVALID_VALUE: offset and size: bytes 60 to 68 end past";
        reported(read(&rig, &buffer, 60, 8), CL_INVALID_VALUE, words);
        reported(read(&rig, &buffer, usize::MAX, 2), CL_INVALID_VALUE, "overflow");
        let words = "buffer is a cl_command_queue, not a cl_mem";
        reported(read(&rig, &rig.queue, 0, 1), CL_INVALID_MEM_OBJECT, words);
        let foreign = other.zeros::<u8>(1).memory;
        reported(
            read(&rig, &foreign, 0, 1),
            CL_INVALID_CONTEXT,
            "buffer belongs to another context",
        );
        let hidden = Owned::memory(create(CL_MEM_HOST_NO_ACCESS, 8).unwrap());
        reported(
            read(&rig, &hidden, 0, 0),
            CL_INVALID_OPERATION,
            "made with CL_MEM_HOST_NO_ACCESS",
        );

        let [from, to, region] = [[0; 3], [32, 0, 0], [4, 2, 1]];
        let copy = |row, other_row| {
            let (raw, [from, to, region]) =
                (buffer.raw, [&from, &to, &region].map(|it| it.as_ptr()));
            cl!(clEnqueueCopyBufferRect(
                queue,
                raw,
                raw,
                from,
                to,
                region,
                row,
                16,
                other_row,
                16,
                0,
                null(),
                null_mut()
            ))
        };
        let words = "dst_row_pitch and dst_slice_pitch: the row pitch (2) is less than the 4 bytes";
        reported(copy(4, 2), CL_INVALID_VALUE, words);
        reported(copy(4, 8), CL_INVALID_VALUE, "src_buffer is dst_buffer");

        let flat = image_description(CL_MEM_OBJECT_IMAGE2D, [4, 0, 1]);
        let code = rig.try_image(0, (CL_R, CL_FLOAT), &flat, null_mut()).unwrap_err();
        reported(code, CL_INVALID_IMAGE_SIZE, "clCreateImage: CL_INVALID_IMAGE_SIZE: the width");
        let pipe =
            Owned::memory(cl_create!(clCreatePipe(rig.context.raw, 0, 4, 4, null())).unwrap());
        let code = cl!(clEnqueueUnmapMemObject(queue, pipe.raw, null_mut(), 0, null(), null_mut()));
        reported(code, CL_INVALID_MEM_OBJECT, "memobj is a pipe");
        assert!(cl!(clSVMAlloc(rig.context.raw, 0, 8, 3)).is_null());
        reported(0, 0, "clSVMAlloc: CL_INVALID_VALUE: alignment (3)");
    });
}

#[test]
fn errors_on_kernels_and_queues_do_so_too() {
    in_own_process(CHECKED, || {
        let rig = listening();
        let program = rig.build("kernel void scale(global int *x, int by) {}", "");
        let code = cl_create!(clCreateKernel(program.0.raw, c"skale".as_ptr())).unwrap_err();
        reported(code, CL_INVALID_KERNEL_NAME, "'skale' is none of the program's kernels (scale)");
        let (kernel, buffer) = (program.kernel("scale"), rig.zeros::<i32>(8));
        let code = cl!(clSetKernelArg(kernel.raw, 1, 8, [0u64].as_ptr().cast()));
        reported(code, CL_INVALID_ARG_SIZE, "argument 1 ('by') of kernel 'scale': arg_size is 8");
        let launch = |local| rig.launch(&kernel, &[], &[8], &[local]).unwrap_err();
        reported(
            launch(1),
            CL_INVALID_KERNEL_ARGS,
            "argument 0 ('x') of kernel 'scale' is not set",
        );
        set_arguments(&kernel, &[&buffer, &2]);
        let words = "local_work_size [3] does not divide global_work_size [8]";
        reported(launch(3), CL_INVALID_WORK_GROUP_SIZE, words);
        reported(launch(4096), CL_INVALID_WORK_ITEM_SIZE, "local_work_size[0] (4096) is more than");

        let event = marker(&rig.queue, &[]);
        let code = cl_array!(u64, clGetEventProfilingInfo(event.raw, CL_PROFILING_COMMAND_END));
        reported(code.unwrap_err(), CL_PROFILING_INFO_NOT_AVAILABLE, "CL_QUEUE_PROFILING_ENABLE");
        let events = [event.raw, null_mut()];
        let code = cl!(clEnqueueBarrierWithWaitList(rig.queue.raw, 2, events.as_ptr(), null_mut()));
        reported(code, CL_INVALID_EVENT_WAIT_LIST, "event_wait_list[1] is NULL");
        let code = cl!(clEnqueueMarker(rig.queue.raw, null_mut()));
        reported(code, CL_INVALID_VALUE, "clEnqueueMarker: CL_INVALID_VALUE: event is NULL");
        let modes = CL_QUEUE_ON_DEVICE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
        let (context, properties) = (rig.context.raw, [CL_QUEUE_PROPERTIES.into(), modes, 0]);
        let queue = cl_create!(clCreateCommandQueueWithProperties(
            context,
            rig.device.raw,
            properties.as_ptr()
        ));
        let queue = Owned::queue(queue.unwrap());
        reported(cl!(clFinish(queue.raw)), CL_INVALID_COMMAND_QUEUE, "is a queue on the device");
    });
}

/// Maps a region, and gives its address.
#[track_caller]
fn map(rig: &Rig, buffer: &Owned, flags: cl_map_flags, offset: usize, size: usize) -> *mut c_void {
    let (queue, raw) = (rig.queue.raw, buffer.raw);
    cl_create!(clEnqueueMapBuffer(queue, raw, CL_TRUE, flags, offset, size, 0, null(), null_mut()))
        .unwrap()
}

#[test]
fn overlapping_maps_for_writing_succeed_and_are_reported() {
    in_own_process(CHECKED, || {
        let rig = listening();
        let (buffer, queue) = (rig.zeros::<u8>(512).memory, rig.queue.raw);
        let (kind, region) = (CL_BUFFER_CREATE_TYPE_REGION, [128usize, 128]);
        let part = cl_create!(clCreateSubBuffer(buffer.raw, 0, kind, region.as_ptr().cast()));
        let part = Owned::memory(part.unwrap());

        // Neighbours, maps for reading and maps that have been taken back get no report.
        let first = map(&rig, &buffer, CL_MAP_WRITE, 0, 128);
        map(&rig, &part, CL_MAP_WRITE, 0, 8);
        map(&rig, &buffer, CL_MAP_READ, 0, 512);
        check(cl!(clEnqueueUnmapMemObject(queue, buffer.raw, first, 0, null(), null_mut())));
        map(&rig, &buffer, CL_MAP_WRITE, 0, 64);
        assert!(HEARD.lock().unwrap().is_empty());

        map(&rig, &buffer, CL_MAP_WRITE_INVALIDATE_REGION, 63, 2);
        reported(0, 0, "clEnqueueMapBuffer: CL_INVALID_OPERATION: the region in bytes 63 to 65");
        map(&rig, &buffer, CL_MAP_WRITE, 135, 1);
        reported(0, 0, "bytes 135 to 136 of buffer overlaps");
        drop(part);
        map(&rig, &buffer, CL_MAP_WRITE, 128, 1);

        let image = rig.image(CL_MEM_OBJECT_IMAGE2D, (CL_R, CL_FLOAT), [4, 4, 1], &[0f32; 16]);
        for origin in [[0, 0, 0], [2, 0, 0], [1, 1, 0]] {
            assert!(HEARD.lock().unwrap().is_empty());
            let mapped = cl_create!(clEnqueueMapImage(
                queue,
                image.raw,
                CL_TRUE,
                CL_MAP_WRITE,
                origin.as_ptr(),
                [2, 2, 1].as_ptr(),
                &mut 0,
                null_mut(),
                0,
                null(),
                null_mut()
            ));
            assert!(mapped.is_ok());
        }
        reported(0, 0, "clEnqueueMapImage: CL_INVALID_OPERATION");
    });
}

#[test]
fn a_failed_build_is_no_misuse_and_its_callback_may_release_the_program() {
    extern "C" fn release(program: cl_program, _: *mut c_void) {
        check(cl!(clReleaseProgram(program)));
    }
    in_own_process(CHECKED, || {
        let (rig, mut text) = (listening(), c"oops".as_ptr());
        let program =
            cl_create!(clCreateProgramWithSource(rig.context.raw, 1, &raw mut text, null()));
        let code =
            cl!(clBuildProgram(program.unwrap(), 0, null(), null(), Some(release), null_mut()));
        assert_eq!((code, HEARD.lock().unwrap().len()), (CL_BUILD_PROGRAM_FAILURE, 0));
    });
}

#[test]
fn probes_get_no_report_and_a_repeated_error_gets_one() {
    let output = in_own_process(CHECKED, || {
        let rig = listening();
        let (device, mut size) = (rig.device.raw, 0);
        assert_eq!(cl_array!(u8, clGetDeviceInfo(device, 0x4000)), Err(CL_INVALID_VALUE));
        let code =
            cl!(clGetDeviceInfo(device, CL_DEVICE_NAME, 1, [0u8].as_mut_ptr().cast(), &mut size));
        assert_eq!(code, CL_INVALID_VALUE);
        let code = cl!(clGetDeviceIDs(platform(), CL_DEVICE_TYPE_GPU, 0, null_mut(), &mut 0));
        assert_eq!(code, CL_DEVICE_NOT_FOUND);
        assert!(cl_array!(u8, clGetCommandQueueInfo(rig.queue.raw, CL_QUEUE_SIZE)).is_err());
        cl!(clSVMFree(rig.context.raw, null_mut()));
        let program = rig.build("kernel void k() {}", "");
        assert!(cl_create!(clCreateKernel(program.0.raw, c"__deepcopy__".as_ptr())).is_err());
        let cancelled = rig.user_event();
        check(cl!(clSetUserEventStatus(cancelled.raw, -1)));
        assert_eq!(wait(&cancelled), Err(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST));

        let buffer = rig.zeros::<u8>(1).memory;
        assert_eq!([read(&rig, &buffer, 1, 1), read(&rig, &buffer, 1, 1)], [CL_INVALID_VALUE; 2]);
    });
    if let Some(output) = output {
        let text = String::from_utf8(output.stderr).unwrap();
        assert!(text.lines().count() == 1 && text.contains("clEnqueueReadBuffer"), "{text}");
    }
}

#[test]
fn nothing_is_reported_unless_the_check_is_on() {
    let output = in_own_process(&[("FERROCL_CHECK", "0")], || {
        let rig = listening();
        assert_eq!(read(&rig, &rig.queue, 0, 1), CL_INVALID_MEM_OBJECT);
        let buffer = rig.zeros::<u8>(8).memory;
        assert_eq!(map(&rig, &buffer, CL_MAP_WRITE, 0, 8), map(&rig, &buffer, CL_MAP_WRITE, 0, 8));
        assert!(HEARD.lock().unwrap().is_empty());
    });
    assert!(output.is_none_or(|output| output.stderr.is_empty()));
}
