//! `cl_khr_command_buffer`: the object itself.

use ferrocl_runtime::command_buffer::{CommandBuffer, Phase};

use super::prelude::*;
use crate::submission::check_on_host;

pub const EXTENSION_ENTRIES: &[Entry] = extension_entries![
    clCreateCommandBufferKHR as clCreateCommandBufferKHR_t,
    clRetainCommandBufferKHR as clRetainCommandBufferKHR_t,
    clReleaseCommandBufferKHR as clReleaseCommandBufferKHR_t,
    clFinalizeCommandBufferKHR as clFinalizeCommandBufferKHR_t,
    clEnqueueCommandBufferKHR as clEnqueueCommandBufferKHR_t,
    clGetCommandBufferInfoKHR as clGetCommandBufferInfoKHR_t,
];

pub const FLAGS: cl_properties = CL_COMMAND_BUFFER_FLAGS_KHR as cl_properties;

/// `CL_COMMAND_BUFFER_MUTABLE_DISPATCH_ASSERTS_KHR`, for which `opencl-sys` has a wrong number.
pub const ASSERTS: cl_properties = 0x12B7;

/// Whether a list of assertions promises that no update adds work-groups.
pub fn asserts_fixed_groups(asserts: Option<cl_bitfield>) -> Result<bool> {
    match asserts.unwrap_or(0) {
        0 => Ok(false),
        CL_MUTABLE_DISPATCH_ASSERT_NO_ADDITIONAL_WORK_GROUPS_KHR => Ok(true),
        other => Err(error!(InvalidValue, "properties has the unknown assertions {other:#x}")),
    }
}

unsafe extern "C" fn clCreateCommandBufferKHR(
    count: cl_uint,
    queues: *const Handle<Queue>,
    properties: *const cl_properties,
    error_code: *mut cl_int,
) -> RawHandle {
    let first = optional_list(count, queues).and_then(<[_]>::first).copied();
    create("clCreateCommandBufferKHR", first.unwrap_or(Handle::NULL), error_code, || {
        let [queue] = list("queues", count, queues)? else {
            return Err(error!(InvalidValue, "num_queues ({count}) is not 1"));
        };
        let queue = queue.named("queues[0]")?;
        check_on_host(&queue)?;
        let properties = Properties::read(properties, &[FLAGS, ASSERTS], Code::InvalidValue)?;
        let mut unknown =
            properties.get(FLAGS).unwrap_or(0) & !CL_COMMAND_BUFFER_SIMULTANEOUS_USE_KHR;
        if profile::offers("cl_khr_command_buffer_mutable_dispatch") {
            unknown &= !CL_COMMAND_BUFFER_MUTABLE_KHR;
        }
        ensure!(
            unknown == 0,
            InvalidValue,
            "CL_COMMAND_BUFFER_FLAGS_KHR has the unknown bits {unknown:#x}"
        );
        asserts_fixed_groups(properties.get(ASSERTS))?;
        Ok(CommandBuffer::new(queue, properties.0))
    })
}

extern "C" fn clRetainCommandBufferKHR(buffer: Handle<CommandBuffer>) -> cl_int {
    status("clRetainCommandBufferKHR", buffer, || buffer.retain())
}

extern "C" fn clReleaseCommandBufferKHR(buffer: Handle<CommandBuffer>) -> cl_int {
    status("clReleaseCommandBufferKHR", buffer, || buffer.release())
}

extern "C" fn clFinalizeCommandBufferKHR(buffer: Handle<CommandBuffer>) -> cl_int {
    status("clFinalizeCommandBufferKHR", buffer, || buffer.get()?.finalize())
}

unsafe extern "C" fn clEnqueueCommandBufferKHR(
    count: cl_uint,
    queues: *const Handle<Queue>,
    buffer: Handle<CommandBuffer>,
    wait_count: cl_uint,
    wait_list: *const Handle<Event>,
    event: *mut cl_event,
) -> cl_int {
    status("clEnqueueCommandBufferKHR", buffer, || {
        let buffer = buffer.get()?;
        let replay = buffer.replay()?;
        let queue = match list("queues", count, queues)? {
            [] => buffer.queue.clone(),
            [queue] => queue.named("queues[0]")?,
            _ => return Err(error!(InvalidValue, "num_queues ({count}) is neither 0 nor 1")),
        };
        let submission = Submission::in_queue(queue, wait_count, wait_list, event)?;
        check_context("queues[0]", submission.context(), &buffer.queue.context)?;
        ensure!(
            Arc::ptr_eq(&submission.queue.device, &buffer.queue.device),
            InvalidDevice,
            "queues[0] has another device than command_buffer was recorded for"
        );
        submission.enqueue(CL_COMMAND_COMMAND_BUFFER_KHR, replay)
    })
}

unsafe extern "C" fn clGetCommandBufferInfoKHR(
    buffer: Handle<CommandBuffer>,
    name: cl_uint,
    capacity: usize,
    value: *mut c_void,
    size: *mut usize,
) -> cl_int {
    status("clGetCommandBufferInfoKHR", buffer, || {
        let (buffer, answer) = (buffer.get()?, Answer::new(name, capacity, value, size)?);
        match name {
            CL_COMMAND_BUFFER_NUM_QUEUES_KHR => answer.value::<cl_uint>(1),
            CL_COMMAND_BUFFER_QUEUES_KHR => answer.object(&buffer.queue),
            CL_COMMAND_BUFFER_CONTEXT_KHR => answer.object(&buffer.queue.context),
            CL_COMMAND_BUFFER_REFERENCE_COUNT_KHR => answer.value(buffer.reference_count()),
            CL_COMMAND_BUFFER_PROPERTIES_ARRAY_KHR => answer.array(&buffer.properties),
            CL_COMMAND_BUFFER_STATE_KHR => answer.value::<cl_uint>(match buffer.phase() {
                Phase::Recording => CL_COMMAND_BUFFER_STATE_RECORDING_KHR,
                Phase::Incomplete => CL_COMMAND_BUFFER_STATE_FINALIZED_KHR,
                Phase::Executable => CL_COMMAND_BUFFER_STATE_EXECUTABLE_KHR,
            }),
            _ => answer.unknown(),
        }
    })
}
