//! Commands that fail after their enqueue, and callbacks when no thread can start.

use std::ffi::{CStr, c_char};
use std::sync::{Arc, Mutex};

use super::*;
use crate::device_enqueue::default_queue;

/// Its child waits for an event that has failed.
const FAILING: &str = "kernel void parent(global int *out) {
    clk_event_t gate = create_user_event();
    enqueue_kernel(get_default_queue(), 0, ndrange_1D(1), 1, &gate, NULL, ^{ *out = 1; });
    set_user_event_status(gate, -1);
}";

static HEARD: Mutex<Vec<String>> = Mutex::new(Vec::new());

/// A rig whose context's callback adds to `HEARD`.
fn listening() -> Rig {
    extern "C" fn listen(text: *const c_char, _: *const c_void, _: usize, _: *mut c_void) {
        // SAFETY: the text ends with a null.
        HEARD.lock().unwrap().push(unsafe { CStr::from_ptr(text) }.to_str().unwrap().into());
    }
    let device = Rig::new().device;
    let context = cl_create!(clCreateContext(null(), 1, &device.raw, Some(listen), null_mut()));
    let context = Owned::context(context.unwrap());
    let queue = cl_create!(clCreateCommandQueue(context.raw, device.raw, 0)).unwrap();
    Rig { queue: Owned::queue(queue), context, device }
}

fn read(queue: &Owned, buffer: &Buffer<i32>) -> cl_int {
    let (mut value, memory) = (0i32, buffer.memory.raw);
    let host = (&raw mut value).cast();
    cl!(clEnqueueReadBuffer(queue.raw, memory, CL_TRUE, 0, 4, host, 0, null(), null_mut()))
}

#[test]
fn a_failed_launch_is_reported_and_fails_the_next_blocking_call_once() {
    let output = in_own_process(&[], || {
        let rig = listening();
        let (_default, out) = (default_queue(&rig), rig.zeros::<i32>(1));
        let (kernel, other) = (rig.kernel_with(FAILING, "-cl-std=CL2.0"), rig.new_queue(0));
        set_arguments(&kernel, &[&out]);
        let launch = || rig.launch(&kernel, &[], &[1], &[]).unwrap();
        let failed = || {
            let event = launch();
            eventually(|| status_of(&event) < 0);
            event
        };
        let finish = |queue: &Owned| cl!(clFinish(queue.raw));
        let once = [CL_OUT_OF_RESOURCES, CL_SUCCESS];

        launch();
        assert_eq!([finish(&rig.queue), finish(&rig.queue)], once);
        launch();
        assert_eq!([read(&rig.queue, &out), read(&rig.queue, &out)], once);
        let event = failed();
        assert_eq!(finish(&other), CL_SUCCESS);
        assert_eq!([read(&rig.queue, &out), finish(&rig.queue)], once);

        // Another queue has lost the command that waited for it.
        marker(&other, &[&event]);
        assert_eq!([finish(&other), finish(&other)], once);

        // A program that only ever waits for its last event hears of it too.
        failed();
        let waits = [(); 2].map(|()| wait(&marker(&rig.queue, &[])));
        assert_eq!(waits, once.map(result));
        assert_eq!(finish(&rig.queue), CL_OUT_OF_RESOURCES);

        let heard = HEARD.lock().unwrap();
        assert_eq!(heard.len(), 4, "{heard:?}");
        assert!(
            heard[0].starts_with("ferrocl: command-failed: CL_OUT_OF_RESOURCES: "),
            "{heard:?}"
        );
    });
    if let Some(output) = output {
        let errors = String::from_utf8(output.stderr).unwrap();
        assert_eq!(errors.matches("ferrocl: command-failed: ").count(), 4, "{errors}");
    }
}

#[test]
fn a_launch_that_is_refused_its_memory_is_reported_with_checks_or_without() {
    let body = || {
        let rig = listening();
        let kernel = rig.kernel(
            "kernel void hungry(global int *out) {
                int table[12000];
                for (int i = 0; i < 12000; i++) table[i] = i + out[0];
                barrier(CLK_LOCAL_MEM_FENCE);
                out[1 + get_global_id(0)] = table[out[0] + 7];
            }",
        );
        let out = rig.zeros::<i32>(1025);
        rig.run(&kernel, &[1], &[1], &[&out]);
        leave_address_space(20 << 20);
        rig.launch(&kernel, &[], &[1024], &[1024]).unwrap();
        assert_eq!(read(&rig.queue, &out), CL_OUT_OF_RESOURCES);
        let heard = HEARD.lock().unwrap();
        assert!(heard.len() == 1 && heard[0].contains("memory"), "{heard:?}");
    };
    // One arena keeps the C library from having room in reserve for each thread.
    for check in ["0", "bounds"].into_iter().take(if is_child() { 1 } else { 2 }) {
        let tier = ("FERROCL_TIER", "cranelift");
        in_own_process(&[("FERROCL_CHECK", check), ("MALLOC_ARENA_MAX", "1"), tier], body);
    }
}

#[test]
fn callbacks_are_called_in_order_when_their_thread_cannot_start() {
    in_own_process(&[], || {
        let rig = Rig::new();
        let (gate, seen) = (rig.user_event(), Arc::new(Mutex::new(Vec::new())));
        let note = |name: &'static str| {
            let seen = seen.clone();
            move |_| seen.lock().unwrap().push(name)
        };
        let (command, nested) = (native(&rig.queue, &[&gate], || ()), note("nested"));
        let ended = marker(&rig.new_queue(0), &[]);
        on_status(&gate, CL_COMPLETE, note("gate"));
        on_status(&gate, CL_COMPLETE, move |_| on_status(&ended, CL_COMPLETE, nested));
        on_status(&command, CL_COMPLETE, note("complete"));
        on_status(&command, CL_RUNNING, note("running"));
        leave_address_space(16 << 10);
        complete(&gate);
        rig.finish();
        assert_eq!(our_threads().len(), 0);
        assert_eq!(*seen.lock().unwrap(), ["gate", "nested", "running", "complete"]);
    });
}

#[test]
fn a_user_event_that_is_released_unset_calls_its_callbacks() {
    let (event, (tell, told)) = (Rig::new().user_event(), mpsc::channel());
    on_status(&event, CL_COMPLETE, move |status| tell.send(status).unwrap());
    drop(event);
    assert_eq!(told.recv(), Ok(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST));
}
