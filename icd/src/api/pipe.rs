//! Pipes.

use ferrocl_driver::capabilities::offers;
use ferrocl_runtime::machine::MACHINE;
use ferrocl_runtime::memory::Attributes;

use crate::prelude::*;

pub const ENTRIES: &[Entry] = entries![clCreatePipe, clGetPipeInfo];

pub const MAX_PACKET_BYTES: cl_uint = 64 << 10;

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clCreatePipe(
    context: Handle<Context>,
    flags: cl_mem_flags,
    packet_size: cl_uint,
    capacity: cl_uint,
    properties: *const cl_pipe_properties,
    error_code: *mut cl_int,
) -> cl_mem {
    create(error_code, || {
        const FLAGS: cl_mem_flags = CL_MEM_READ_WRITE | CL_MEM_HOST_NO_ACCESS;
        let context = context.get()?;
        ensure(offers("__opencl_c_pipes"), Error::InvalidOperation)?;
        ensure(flags & !FLAGS == 0 && properties.is_null(), Error::InvalidValue)?;
        ensure(
            (1..=MAX_PACKET_BYTES).contains(&packet_size) && capacity > 0,
            Error::InvalidPipeSize,
        )?;
        ensure(
            packet_size as usize * capacity as usize <= MACHINE.largest_allocation(),
            Error::MemObjectAllocationFailure,
        )?;
        let attributes =
            Attributes { flags: if flags == 0 { FLAGS } else { flags }, properties: Vec::new() };
        Memory::with_pipe(context, attributes, packet_size, capacity).map(Arc::new)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clGetPipeInfo(
    pipe: Handle<Memory>,
    name: cl_pipe_info,
    capacity: usize,
    value: *mut c_void,
    size: *mut usize,
) -> cl_int {
    status(|| {
        let (packet_size, packets) = pipe.get()?.packets().ok_or(Error::InvalidMemObject)?;
        let answer = Answer::new(capacity, value, size);
        match name {
            CL_PIPE_PACKET_SIZE => answer.value::<cl_uint>(packet_size),
            CL_PIPE_MAX_PACKETS => answer.value::<cl_uint>(packets),
            CL_PIPE_PROPERTIES => answer.array::<cl_pipe_properties>(&[]),
            _ => Err(Error::InvalidValue),
        }
    })
}
