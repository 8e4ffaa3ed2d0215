//! Ways in which real programs use the API.

use std::sync::mpsc;

use libloading::Library;
use opencl_sys::cl_function_types::*;

use crate::harness::*;

#[test]
fn a_fill_kernel_with_a_global_offset_is_released_by_its_callback() {
    let rig = Rig::new();
    let kernel =
        rig.kernel("kernel void fill(global int *x, int value) { x[get_global_id(0)] = value; }");
    let (numbers, gate, (tell, told)) = (rig.zeros::<i32>(6), rig.user_event(), mpsc::channel());
    set_arguments(&kernel, &[&numbers, &7]);
    marker(&rig.queue, &[&gate]);
    on_status(&rig.launch(&kernel, &[2], &[3], &[]).unwrap(), CL_COMPLETE, move |status| {
        drop(kernel);
        tell.send(status).unwrap();
    });
    complete(&gate);
    assert_eq!(told.recv(), Ok(CL_COMPLETE));
    assert_eq!(rig.read(&numbers), [0, 0, 7, 7, 7, 0]);
}

#[test]
fn a_plug_in_finds_all_that_it_needs_from_a_queue() {
    let queue = Rig::new().new_queue(0);
    let context = cl_info!(cl_context, clGetCommandQueueInfo(queue.raw, CL_QUEUE_CONTEXT));
    let device = cl_info!(cl_device_id, clGetCommandQueueInfo(queue.raw, CL_QUEUE_DEVICE));
    assert_eq!(cl_info!(cl_device_id, clGetContextInfo(context, CL_CONTEXT_DEVICES)), device);
    assert_eq!(cl_info!(cl_platform_id, clGetDeviceInfo(device, CL_DEVICE_PLATFORM)), platform());
    check(cl!(clRetainContext(context)));
    let rig = Rig { queue, context: Owned::context(context), device: Owned::device(device) };
    let numbers = rig.buffer(&[1, 2]);
    rig.run(
        &rig.kernel("kernel void twice(global int *x) { x[get_global_id(0)] *= 2; }"),
        &[2],
        &[],
        &[&numbers],
    );
    assert_eq!(rig.read(&numbers), [2, 4]);
}

#[test]
fn deprecated_functions_work_when_they_are_looked_up_by_name() {
    let rig = Rig::new();
    let (context, queue) = (rig.context.raw, rig.queue.raw);
    let (kernel, count) =
        (rig.kernel("kernel void once(global int *x) { ++*x; }"), rig.zeros::<i32>(1));
    set_arguments(&kernel, &[&count]);
    let format = cl_image_format { image_channel_order: CL_R, image_channel_data_type: CL_FLOAT };
    for name in ["libOpenCL.so".into(), library_path()] {
        // SAFETY: each function has the type that is named, and gets valid arguments.
        unsafe {
            let library = Library::new(name).unwrap();
            macro_rules! named {
                ($type:ident) => {
                    library.get::<$type>(stringify!($type).trim_end_matches("_t")).unwrap().unwrap()
                };
            }
            check(named!(clEnqueueTask_t)(queue, kernel.raw, 0, null(), null_mut()));
            let event = with_event(|event| named!(clEnqueueMarker_t)(queue, event)).unwrap();
            check(named!(clEnqueueWaitForEvents_t)(queue, 1, &event.raw));
            check(named!(clEnqueueBarrier_t)(queue));
            check(named!(clSetCommandQueueProperty_t)(
                queue,
                CL_QUEUE_PROFILING_ENABLE,
                CL_TRUE,
                null_mut(),
            ));
            check(named!(clUnloadCompiler_t)());
            let (host, code) = (null_mut(), null_mut());
            Owned::memory(named!(clCreateImage2D_t)(context, 0, &format, 2, 2, 0, host, code));
            Owned::memory(named!(clCreateImage3D_t)(
                context, 0, &format, 2, 2, 2, 0, 0, host, code,
            ));
            Owned::sampler(named!(clCreateSampler_t)(
                context,
                0,
                CL_ADDRESS_NONE,
                CL_FILTER_NEAREST,
                code,
            ));
        }
    }
    assert_eq!(rig.read(&count), [2]);
}

#[test]
fn a_program_that_asks_only_for_a_gpu_gets_one_under_a_profile() {
    let ask = |device| cl!(clGetDeviceIDs(platform(), CL_DEVICE_TYPE_GPU, 1, device, null_mut()));
    let mut device = null_mut();
    let device = &raw mut device;
    let parent = in_own_process(&[("FERROCL_PROFILE", "gpu")], || {
        check(ask(device));
        let made =
            cl_create!(clCreateContextFromType(null(), CL_DEVICE_TYPE_GPU, None, null_mut()));
        let context = Owned::context(made.unwrap());
        let rig = Rig::on(Owned::device(cl_info!(
            cl_device_id,
            clGetContextInfo(context.raw, CL_CONTEXT_DEVICES)
        )));
        assert_eq!(rig.read(&rig.buffer(&[5])), [5]);
    });
    if parent.is_some() {
        assert_eq!(ask(device), CL_DEVICE_NOT_FOUND);
    }
}
