//! `cl_khr_command_buffer`: the object itself.

use ferrocl_runtime::command_buffer::{CommandBuffer, Phase};

use super::mutable_dispatch;
use crate::prelude::*;

pub const EXTENSION_ENTRIES: &[Entry] = extension_entries![
    clCreateCommandBufferKHR,
    clRetainCommandBufferKHR,
    clReleaseCommandBufferKHR,
    clFinalizeCommandBufferKHR,
    clEnqueueCommandBufferKHR,
    clGetCommandBufferInfoKHR,
];

object!(CommandBuffer, b"Fcmd", Error::InvalidCommandBuffer);

pub const FLAGS: cl_properties = CL_COMMAND_BUFFER_FLAGS_KHR as cl_properties;

/// `CL_COMMAND_BUFFER_MUTABLE_DISPATCH_ASSERTS_KHR`, for which `opencl-sys` has a wrong number.
pub const ASSERTS: cl_properties = 0x12B7;

unsafe extern "C" fn clCreateCommandBufferKHR(
    count: cl_uint,
    queues: *const Handle<Queue>,
    properties: *const cl_properties,
    error_code: *mut cl_int,
) -> RawHandle {
    create(error_code, || {
        let Some([queue]) = list(count, queues) else { return Err(Error::InvalidValue) };
        let queue = queue.get()?;
        let properties = Properties::read(properties, &[FLAGS, ASSERTS], Error::InvalidValue)?;
        let known = CL_COMMAND_BUFFER_SIMULTANEOUS_USE_KHR | CL_COMMAND_BUFFER_MUTABLE_KHR;
        ensure(properties.get(FLAGS).unwrap_or(0) & !known == 0, Error::InvalidValue)?;
        mutable_dispatch::asserts_fixed_groups(properties.get(ASSERTS))?;
        Ok(CommandBuffer::new(queue, properties.0))
    })
}

extern "C" fn clRetainCommandBufferKHR(buffer: Handle<CommandBuffer>) -> cl_int {
    buffer.retain()
}

extern "C" fn clReleaseCommandBufferKHR(buffer: Handle<CommandBuffer>) -> cl_int {
    buffer.release()
}

extern "C" fn clFinalizeCommandBufferKHR(buffer: Handle<CommandBuffer>) -> cl_int {
    status(|| buffer.get()?.finalize())
}

unsafe extern "C" fn clEnqueueCommandBufferKHR(
    count: cl_uint,
    queues: *const Handle<Queue>,
    buffer: Handle<CommandBuffer>,
    wait_count: cl_uint,
    wait_list: *const Handle<Event>,
    event: *mut cl_event,
) -> cl_int {
    status(|| {
        let buffer = buffer.get()?;
        let replay = buffer.replay()?;
        let queue = match list(count, queues) {
            Some([]) => buffer.queue.clone(),
            Some([queue]) => queue.get()?,
            _ => return Err(Error::InvalidValue),
        };
        let submission = Submission::in_queue(queue, wait_count, wait_list, event)?;
        submission.check_context(&buffer.queue.context)?;
        ensure(Arc::ptr_eq(&submission.queue.device, &buffer.queue.device), Error::InvalidDevice)?;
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
    status(|| {
        let (buffer, answer) = (buffer.get()?, Answer::new(capacity, value, size));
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
            _ => Err(Error::InvalidValue),
        }
    })
}
