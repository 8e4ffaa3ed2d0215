//! Events, and the commands that only order others.

use ferrocl_runtime::{Order, Stage, Status};
use smallvec::SmallVec;

use crate::prelude::*;

pub const ENTRIES: &[Entry] = entries![
    clCreateUserEvent,
    clSetUserEventStatus,
    clRetainEvent,
    clReleaseEvent,
    clWaitForEvents,
    clSetEventCallback,
    clGetEventInfo,
    clGetEventProfilingInfo,
    clEnqueueMarkerWithWaitList,
    clEnqueueBarrierWithWaitList,
    clEnqueueMarker,
    clEnqueueBarrier,
    clEnqueueWaitForEvents,
];

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clCreateUserEvent(
    context: Handle<Context>,
    error_code: *mut cl_int,
) -> cl_event {
    create(error_code, || Ok(Event::user(context.get()?, CL_COMMAND_USER)))
}

#[unsafe(no_mangle)]
pub extern "C" fn clSetUserEventStatus(event: Handle<Event>, new_status: cl_int) -> cl_int {
    status(|| event.get()?.set_user_status(Status(new_status)))
}

#[unsafe(no_mangle)]
pub extern "C" fn clRetainEvent(event: Handle<Event>) -> cl_int {
    event.retain()
}

#[unsafe(no_mangle)]
pub extern "C" fn clReleaseEvent(event: Handle<Event>) -> cl_int {
    event.release()
}

/// A list of at least one event, all of one context.
unsafe fn required_events(
    count: cl_uint,
    handles: *const Handle<Event>,
) -> Result<SmallVec<[Arc<Event>; 4]>> {
    let handles = list(count, handles).filter(|_| count > 0).ok_or(Error::InvalidValue)?;
    let events = handles.iter().map(|handle| handle.get()).collect::<Result<SmallVec<[_; 4]>>>()?;
    let together = events.iter().all(|event| Arc::ptr_eq(event.context(), events[0].context()));
    ensure(together, Error::InvalidContext)?;
    Ok(events)
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clWaitForEvents(count: cl_uint, events: *const Handle<Event>) -> cl_int {
    status(|| {
        let worst = required_events(count, events)?.iter().map(Event::wait).min();
        ensure(!worst.is_some_and(Status::has_failed), Error::ExecStatusErrorForEventsInWaitList)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn clSetEventCallback(
    event: Handle<Event>,
    wanted: cl_int,
    callback: Option<extern "C" fn(cl_event, cl_int, UserData)>,
    user_data: UserData,
) -> cl_int {
    status(|| {
        let event = event.get()?;
        let callback = callback.ok_or(Error::InvalidValue)?;
        ensure(matches!(wanted, CL_SUBMITTED | CL_RUNNING | CL_COMPLETE), Error::InvalidValue)?;
        event.on_status(Status(wanted), move |event, status| {
            callback(event.handle(), status.0, user_data)
        });
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clGetEventInfo(
    event: Handle<Event>,
    name: cl_event_info,
    capacity: usize,
    value: *mut c_void,
    size: *mut usize,
) -> cl_int {
    status(|| {
        let (event, answer) = (event.get()?, Answer::new(capacity, value, size));
        match name {
            CL_EVENT_COMMAND_QUEUE => answer.object(event.queue()),
            CL_EVENT_CONTEXT => answer.object(event.context()),
            CL_EVENT_COMMAND_TYPE => answer.value::<cl_command_type>(event.command_type),
            CL_EVENT_REFERENCE_COUNT => answer.value(event.reference_count()),
            CL_EVENT_COMMAND_EXECUTION_STATUS => {
                // Whoever polls is not going to run the command by waiting for it.
                if let Some(queue) = event.queue().filter(|_| event.status() == Status::SUBMITTED) {
                    queue.flush();
                }
                answer.value::<cl_int>(event.status().0)
            }
            _ => Err(Error::InvalidValue),
        }
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clGetEventProfilingInfo(
    event: Handle<Event>,
    name: cl_profiling_info,
    capacity: usize,
    value: *mut c_void,
    size: *mut usize,
) -> cl_int {
    status(|| {
        let event = event.get()?;
        let stage = match name {
            CL_PROFILING_COMMAND_QUEUED | CL_PROFILING_COMMAND_SUBMIT => Stage::Queued,
            CL_PROFILING_COMMAND_START => Stage::Started,
            CL_PROFILING_COMMAND_END | CL_PROFILING_COMMAND_COMPLETE => Stage::Ended,
            _ => return Err(Error::InvalidValue),
        };
        let time = event.time(stage).ok_or(Error::ProfilingInfoNotAvailable)?;
        Answer::new(capacity, value, size).value::<cl_ulong>(time)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clEnqueueMarkerWithWaitList(
    queue: Handle<Queue>,
    wait_count: cl_uint,
    wait_list: *const Handle<Event>,
    event: *mut cl_event,
) -> cl_int {
    status(|| {
        let order = Order { after_earlier: wait_count == 0, before_later: false };
        Submission::new(queue, wait_count, wait_list, event)?
            .ordered(order)
            .enqueue_empty(CL_COMMAND_MARKER)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clEnqueueBarrierWithWaitList(
    queue: Handle<Queue>,
    wait_count: cl_uint,
    wait_list: *const Handle<Event>,
    event: *mut cl_event,
) -> cl_int {
    status(|| {
        let order = Order { after_earlier: wait_count == 0, before_later: true };
        Submission::new(queue, wait_count, wait_list, event)?
            .ordered(order)
            .enqueue_empty(CL_COMMAND_BARRIER)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clEnqueueMarker(queue: Handle<Queue>, event: *mut cl_event) -> cl_int {
    if event.is_null() && queue.get().is_ok() {
        return CL_INVALID_VALUE;
    }
    clEnqueueMarkerWithWaitList(queue, 0, std::ptr::null(), event)
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clEnqueueBarrier(queue: Handle<Queue>) -> cl_int {
    clEnqueueBarrierWithWaitList(queue, 0, std::ptr::null(), std::ptr::null_mut())
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clEnqueueWaitForEvents(
    queue: Handle<Queue>,
    count: cl_uint,
    events: *const Handle<Event>,
) -> cl_int {
    match status(|| queue.get().and_then(|_| required_events(count, events)).map(drop)) {
        CL_SUCCESS => clEnqueueBarrierWithWaitList(queue, count, events, std::ptr::null_mut()),
        error => error,
    }
}
