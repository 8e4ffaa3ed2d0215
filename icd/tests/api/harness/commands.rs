//! Rust closures as commands and as callbacks.

use super::*;

/// The count and the address of a wait list.
pub struct WaitList(Vec<cl_event>);

impl WaitList {
    pub fn of(events: &[&Owned]) -> Self {
        Self(events.iter().map(|event| event.raw).collect())
    }

    pub fn count(&self) -> cl_uint {
        self.0.len() as cl_uint
    }

    pub fn address(&self) -> *const cl_event {
        or_null(&self.0)
    }
}

/// Enqueues `body` as a native kernel.
pub fn native<F: FnOnce() + Send + 'static>(queue: &Owned, after: &[&Owned], body: F) -> Owned {
    extern "C" fn call<F: FnOnce()>(arguments: *mut c_void) {
        // SAFETY: the arguments are the box's address, and the kernel runs once.
        unsafe { Box::from_raw(*arguments.cast::<*mut F>())() }
    }
    let (mut body, after) = (Box::into_raw(Box::new(body)), WaitList::of(after));
    let arguments = (&raw mut body).cast();
    with_event(|event| {
        cl!(clEnqueueNativeKernel(
            queue.raw,
            Some(call::<F>),
            arguments,
            size_of::<usize>(),
            0,
            null(),
            null_mut(),
            after.count(),
            after.address(),
            event
        ))
    })
    .unwrap()
}

pub fn marker(queue: &Owned, after: &[&Owned]) -> Owned {
    let after = WaitList::of(after);
    with_event(|event| {
        cl!(clEnqueueMarkerWithWaitList(queue.raw, after.count(), after.address(), event))
    })
    .unwrap()
}

/// Has `body` called with the status when `event` reaches `status`.
pub fn on_status<F: FnOnce(cl_int) + Send + 'static>(event: &Owned, status: cl_int, body: F) {
    extern "C" fn call<F: FnOnce(cl_int)>(_: cl_event, status: cl_int, body: *mut c_void) {
        // SAFETY: it is the box's address, and a callback is called once.
        unsafe { Box::from_raw(body.cast::<F>())(status) }
    }
    let body = Box::into_raw(Box::new(body)).cast();
    check(cl!(clSetEventCallback(event.raw, status, Some(call::<F>), body)));
}

pub fn status_of(event: &Owned) -> cl_int {
    cl_info!(cl_int, clGetEventInfo(event.raw, CL_EVENT_COMMAND_EXECUTION_STATUS))
}

pub fn complete(user_event: &Owned) {
    check(cl!(clSetUserEventStatus(user_event.raw, CL_COMPLETE)));
}

pub fn wait(event: &Owned) -> Result<(), cl_int> {
    result(cl!(clWaitForEvents(1, &event.raw)))
}
