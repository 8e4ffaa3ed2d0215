//! Pipes.

use ferrocl_runtime::memory::Attributes;

use super::memory;
use super::prelude::*;

pub const ENTRIES: &[Entry] = entries![clCreatePipe, clGetPipeInfo];

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clCreatePipe(
    context: Handle<Context>,
    flags: cl_mem_flags,
    packet_size: cl_uint,
    capacity: cl_uint,
    properties: *const cl_pipe_properties,
    error_code: *mut cl_int,
) -> cl_mem {
    create("clCreatePipe", context, error_code, || {
        const FLAGS: cl_mem_flags = CL_MEM_READ_WRITE | CL_MEM_HOST_NO_ACCESS;
        let (context, limit) = (context.get()?, profile::get().limits.packet_bytes);
        ensure!(
            flags & !FLAGS == 0,
            InvalidValue,
            "flags ({flags:#x}) has more than CL_MEM_READ_WRITE and CL_MEM_HOST_NO_ACCESS"
        );
        ensure!(properties.is_null(), InvalidValue, "properties is not NULL");
        ensure!(
            (1..=limit).contains(&packet_size.into()),
            InvalidPipeSize,
            "pipe_packet_size ({packet_size}) is not within 1 and CL_DEVICE_PIPE_MAX_PACKET_SIZE ({limit})"
        );
        ensure!(capacity > 0, InvalidPipeSize, "pipe_max_packets is 0");
        let size = packet_size as usize * capacity as usize;
        memory::check_size(size)
            .about("pipe_packet_size and pipe_max_packets")
            .map_err(|error| error.with_code(Code::MemObjectAllocationFailure))?;
        let attributes =
            Attributes { flags: if flags == 0 { FLAGS } else { flags }, properties: Vec::new() };
        memory::counted(size, || Memory::with_pipe(context, attributes, packet_size, capacity))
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
    status("clGetPipeInfo", pipe, || {
        let (packet_size, packets) = pipe
            .named("pipe")?
            .packets()
            .ok_or_else(|| error!(InvalidMemObject, "pipe is a buffer or an image"))?;
        let answer = Answer::new(name, capacity, value, size)?;
        match name {
            CL_PIPE_PACKET_SIZE => answer.value::<cl_uint>(packet_size),
            CL_PIPE_MAX_PACKETS => answer.value::<cl_uint>(packets),
            CL_PIPE_PROPERTIES => answer.array::<cl_pipe_properties>(&[]),
            _ => answer.unknown(),
        }
    })
}
