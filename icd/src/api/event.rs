//! Events, and the commands that only order others.

use ferrocl_runtime::scheduler::late;
use ferrocl_runtime::{Order, Stage, Status};
use smallvec::SmallVec;

use super::prelude::*;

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
    create("clCreateUserEvent", context, error_code, || {
        Ok(Event::user(context.get()?, CL_COMMAND_USER))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn clSetUserEventStatus(event: Handle<Event>, new_status: cl_int) -> cl_int {
    status("clSetUserEventStatus", event, || event.get()?.set_user_status(Status(new_status)))
}

#[unsafe(no_mangle)]
pub extern "C" fn clRetainEvent(event: Handle<Event>) -> cl_int {
    status("clRetainEvent", event, || event.retain())
}

#[unsafe(no_mangle)]
pub extern "C" fn clReleaseEvent(event: Handle<Event>) -> cl_int {
    status("clReleaseEvent", event, || event.release_then(Event::abandon))
}

fn why_untimed(event: &Event) -> Error {
    let because = |reason| error!(ProfilingInfoNotAvailable, "{reason}");
    match event.queue() {
        Some(queue) if !queue.is_profiled() => {
            because("the queue of event was made without CL_QUEUE_PROFILING_ENABLE")
        }
        Some(_) if event.status().has_failed() => because("event has failed").blameless(),
        Some(_) => because("event was not complete, or its queue was not profiled at the time"),
        // Code that times every event of a list cannot tell these from the others beforehand.
        None => because("event is a user event").blameless(),
    }
}

/// Enqueues a marker or a barrier. With no wait list, it waits for all earlier commands.
unsafe fn enqueue_order(
    command_type: cl_command_type,
    queue: Handle<Queue>,
    wait_count: cl_uint,
    wait_list: *const Handle<Event>,
    event: *mut cl_event,
) -> Result<()> {
    let order =
        Order { after_earlier: wait_count == 0, before_later: command_type == CL_COMMAND_BARRIER };
    Submission::new(queue, wait_count, wait_list, event)?.ordered(order).enqueue_empty(command_type)
}

/// A list of at least one event, all of one context.
unsafe fn required_events(
    count: cl_uint,
    handles: *const Handle<Event>,
) -> Result<SmallVec<[Arc<Event>; 4]>> {
    let mut events = SmallVec::<[Arc<Event>; 4]>::new();
    for (index, handle) in required_list("event_list", count, handles)?.iter().enumerate() {
        let name = Item("event_list", index);
        events.push(handle.named(name)?);
        check_context(name, events[index].context(), events[0].context())?;
    }
    Ok(events)
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clWaitForEvents(count: cl_uint, events: *const Handle<Event>) -> cl_int {
    let first = optional_list(count, events).and_then(<[_]>::first).copied();
    status("clWaitForEvents", first.unwrap_or(Handle::NULL), || {
        // All of them are waited for, even after one has failed.
        let mut result = Ok(());
        let events = required_events(count, events)?;
        late::want(events.iter().map(Arc::as_ref));
        for event in events {
            result = result.and(event.wait());
        }
        result
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn clSetEventCallback(
    event: Handle<Event>,
    wanted: cl_int,
    callback: Option<extern "C" fn(cl_event, cl_int, UserData)>,
    user_data: UserData,
) -> cl_int {
    status("clSetEventCallback", event, || {
        let event = event.get()?;
        let callback = callback.ok_or_else(|| error!(InvalidValue, "pfn_notify is NULL"))?;
        ensure!(
            matches!(wanted, CL_SUBMITTED | CL_RUNNING | CL_COMPLETE),
            InvalidValue,
            "command_exec_callback_type ({wanted}) is not CL_SUBMITTED, CL_RUNNING or CL_COMPLETE"
        );
        event.on_status(Status(wanted), move |event, status| {
            event.disclose(status);
            callback(event.handle(), status.0, user_data)
        });
        late::watch(&event);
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
    status("clGetEventInfo", event, || {
        let (event, answer) = (event.get()?, Answer::new(name, capacity, value, size)?);
        match name {
            CL_EVENT_COMMAND_QUEUE => answer.object(event.queue().as_ref()),
            CL_EVENT_CONTEXT => answer.object(event.context()),
            CL_EVENT_COMMAND_TYPE => answer.value::<cl_command_type>(event.command_type),
            CL_EVENT_REFERENCE_COUNT => answer.value(event.reference_count()),
            CL_EVENT_COMMAND_EXECUTION_STATUS => answer.value::<cl_int>(event.poll().0),
            _ => answer.unknown(),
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
    status("clGetEventProfilingInfo", event, || {
        let (event, answer) = (event.get()?, Answer::new(name, capacity, value, size)?);
        let stage = match name {
            CL_PROFILING_COMMAND_QUEUED | CL_PROFILING_COMMAND_SUBMIT => Stage::Queued,
            CL_PROFILING_COMMAND_START => Stage::Started,
            CL_PROFILING_COMMAND_END => Stage::Ended,
            CL_PROFILING_COMMAND_COMPLETE => Stage::Completed,
            _ => return answer.unknown(),
        };
        let time = event.time(stage).ok_or_else(|| why_untimed(&event))?;
        event.disclose(Status::COMPLETE);
        answer.value::<cl_ulong>(time)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clEnqueueMarkerWithWaitList(
    queue: Handle<Queue>,
    wait_count: cl_uint,
    wait_list: *const Handle<Event>,
    event: *mut cl_event,
) -> cl_int {
    status("clEnqueueMarkerWithWaitList", queue, || {
        enqueue_order(CL_COMMAND_MARKER, queue, wait_count, wait_list, event)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clEnqueueBarrierWithWaitList(
    queue: Handle<Queue>,
    wait_count: cl_uint,
    wait_list: *const Handle<Event>,
    event: *mut cl_event,
) -> cl_int {
    status("clEnqueueBarrierWithWaitList", queue, || {
        enqueue_order(CL_COMMAND_BARRIER, queue, wait_count, wait_list, event)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clEnqueueMarker(queue: Handle<Queue>, event: *mut cl_event) -> cl_int {
    status("clEnqueueMarker", queue, || {
        queue.get()?;
        ensure!(!event.is_null(), InvalidValue, "event is NULL");
        enqueue_order(CL_COMMAND_MARKER, queue, 0, std::ptr::null(), event)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clEnqueueBarrier(queue: Handle<Queue>) -> cl_int {
    status("clEnqueueBarrier", queue, || {
        enqueue_order(CL_COMMAND_BARRIER, queue, 0, std::ptr::null(), std::ptr::null_mut())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clEnqueueWaitForEvents(
    queue: Handle<Queue>,
    count: cl_uint,
    events: *const Handle<Event>,
) -> cl_int {
    status("clEnqueueWaitForEvents", queue, || {
        queue.get()?;
        required_events(count, events)?;
        enqueue_order(CL_COMMAND_BARRIER, queue, count, events, std::ptr::null_mut())
    })
}
