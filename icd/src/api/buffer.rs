//! Buffers and sub-buffers, and the commands on them.

use ferrocl_ir::abi;
use ferrocl_runtime::memory::{Attributes, Block, Fill, PATTERN_BYTES, Place, Storage, Transfer};

use super::memory::{self, Access};
use crate::prelude::*;

pub const ENTRIES: &[Entry] = entries![
    clCreateBuffer,
    clCreateBufferWithProperties,
    clCreateSubBuffer,
    clEnqueueReadBuffer,
    clEnqueueWriteBuffer,
    clEnqueueCopyBuffer,
    clEnqueueReadBufferRect,
    clEnqueueWriteBufferRect,
    clEnqueueCopyBufferRect,
    clEnqueueFillBuffer,
    clEnqueueMapBuffer,
];

/// An origin or a region.
pub type Triple<'a> = Option<&'a [usize; 3]>;

pub fn triple(given: Triple) -> Result<[usize; 3]> {
    given.copied().ok_or(Error::InvalidValue)
}

impl Handle<Memory> {
    /// The buffer, which must belong to `context`.
    pub fn buffer_in(self, context: &Arc<Context>) -> Result<Arc<Memory>> {
        let memory = self.get_in(context)?;
        ensure(memory.is_buffer(), Error::InvalidMemObject)?;
        Ok(memory)
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clCreateBuffer(
    context: Handle<Context>,
    flags: cl_mem_flags,
    size: usize,
    host: *mut c_void,
    error_code: *mut cl_int,
) -> cl_mem {
    clCreateBufferWithProperties(context, std::ptr::null(), flags, size, host, error_code)
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clCreateBufferWithProperties(
    context: Handle<Context>,
    properties: *const cl_mem_properties,
    flags: cl_mem_flags,
    size: usize,
    host: *mut c_void,
    error_code: *mut cl_int,
) -> cl_mem {
    create(error_code, || {
        let context = context.get()?;
        let properties =
            Properties::read(properties, &[memory::ADDRESSABLE], Error::InvalidProperty)?;
        memory::check_flags(flags)?;
        ensure(size > 0, Error::InvalidBufferSize)?;
        memory::check_host_pointer(flags, host)?;
        let overrun =
            flags & CL_MEM_USE_HOST_PTR != 0 && context.shared_memory.is_overrun(host.addr(), size);
        ensure(!overrun, Error::InvalidBufferSize)?;
        let storage = memory::storage(flags, host, size, Error::InvalidBufferSize)?;
        let buffer =
            Arc::new(Memory::new(context, memory::attributes(flags, properties.0), storage, size));
        if flags & CL_MEM_COPY_HOST_PTR != 0 {
            let all = Block::linear(0, size)?;
            buffer.initialise(all, Place::in_host(host, all)?)?;
        }
        Ok(buffer)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clCreateSubBuffer(
    buffer: Handle<Memory>,
    flags: cl_mem_flags,
    create_type: cl_buffer_create_type,
    region: *const cl_buffer_region,
    error_code: *mut cl_int,
) -> cl_mem {
    create(error_code, || {
        let parent = buffer.get()?;
        ensure(parent.is_buffer() && parent.parent().is_none(), Error::InvalidMemObject)?;
        let attributes =
            Attributes { flags: memory::inherit_flags(flags, &parent)?, properties: Vec::new() };
        ensure(
            create_type == CL_BUFFER_CREATE_TYPE_REGION && !region.is_null(),
            Error::InvalidValue,
        )?;
        let cl_buffer_region { origin: offset, size } = *region;
        ensure(size > 0, Error::InvalidBufferSize)?;
        ensure(Block::linear(offset, size)?.end() <= parent.size(), Error::InvalidValue)?;
        ensure(offset.is_multiple_of(abi::ALIGN as usize), Error::MisalignedSubBufferOffset)?;
        let context = parent.context.clone();
        Ok(Arc::new(Memory::new(context, attributes, Storage::Part { parent, offset }, size)))
    })
}

/// Enqueues a read or a write.
unsafe fn exchange(
    submission: Submission,
    command_type: cl_command_type,
    access: Access,
    buffer: &Arc<Memory>,
    block: Block,
    host: Place,
) -> Result<()> {
    let (from, to) = access.direct(Place::within(buffer, block)?, host);
    access.check(buffer)?;
    submission.enqueue(command_type, Transfer::new(from, to)?)
}

unsafe fn exchange_linear(
    submission: Submission,
    command_type: cl_command_type,
    access: Access,
    buffer: Handle<Memory>,
    offset: usize,
    size: usize,
    host: *const c_void,
) -> Result<()> {
    let buffer = buffer.buffer_in(&submission.queue.context)?;
    // Array libraries transfer their empty arrays like any other.
    if size == 0 && offset <= buffer.size() && !host.is_null() {
        return submission.enqueue_empty(command_type);
    }
    let host = Place::in_host(host, Block::linear(0, size)?)?;
    exchange(submission, command_type, access, &buffer, Block::linear(offset, size)?, host)
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clEnqueueReadBuffer(
    queue: Handle<Queue>,
    buffer: Handle<Memory>,
    blocking: cl_bool,
    offset: usize,
    size: usize,
    host: *mut c_void,
    wait_count: cl_uint,
    wait_list: *const Handle<Event>,
    event: *mut cl_event,
) -> cl_int {
    status(|| {
        let submission = Submission::new(queue, wait_count, wait_list, event)?.blocking(blocking);
        exchange_linear(
            submission,
            CL_COMMAND_READ_BUFFER,
            Access::Read,
            buffer,
            offset,
            size,
            host,
        )
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clEnqueueWriteBuffer(
    queue: Handle<Queue>,
    buffer: Handle<Memory>,
    blocking: cl_bool,
    offset: usize,
    size: usize,
    host: *const c_void,
    wait_count: cl_uint,
    wait_list: *const Handle<Event>,
    event: *mut cl_event,
) -> cl_int {
    status(|| {
        let submission = Submission::new(queue, wait_count, wait_list, event)?.blocking(blocking);
        exchange_linear(
            submission,
            CL_COMMAND_WRITE_BUFFER,
            Access::Write,
            buffer,
            offset,
            size,
            host,
        )
    })
}

/// One side of a rectangle command.
pub fn rectangle(origin: Triple, region: Triple, pitches: [usize; 2]) -> Result<Block> {
    let block = Block::new(triple(origin)?, triple(region)?, pitches)?;
    let [row, slice] = block.pitches();
    ensure(slice.is_multiple_of(row), Error::InvalidValue)?;
    Ok(block)
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clEnqueueReadBufferRect(
    queue: Handle<Queue>,
    buffer: Handle<Memory>,
    blocking: cl_bool,
    origin: Triple,
    host_origin: Triple,
    region: Triple,
    row_pitch: usize,
    slice_pitch: usize,
    host_row_pitch: usize,
    host_slice_pitch: usize,
    host: *mut c_void,
    wait_count: cl_uint,
    wait_list: *const Handle<Event>,
    event: *mut cl_event,
) -> cl_int {
    status(|| {
        let submission = Submission::new(queue, wait_count, wait_list, event)?.blocking(blocking);
        let buffer = buffer.buffer_in(&submission.queue.context)?;
        let block = rectangle(origin, region, [row_pitch, slice_pitch])?;
        let host = Place::in_host(
            host,
            rectangle(host_origin, region, [host_row_pitch, host_slice_pitch])?,
        )?;
        exchange(submission, CL_COMMAND_READ_BUFFER_RECT, Access::Read, &buffer, block, host)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clEnqueueWriteBufferRect(
    queue: Handle<Queue>,
    buffer: Handle<Memory>,
    blocking: cl_bool,
    origin: Triple,
    host_origin: Triple,
    region: Triple,
    row_pitch: usize,
    slice_pitch: usize,
    host_row_pitch: usize,
    host_slice_pitch: usize,
    host: *const c_void,
    wait_count: cl_uint,
    wait_list: *const Handle<Event>,
    event: *mut cl_event,
) -> cl_int {
    status(|| {
        let submission = Submission::new(queue, wait_count, wait_list, event)?.blocking(blocking);
        let buffer = buffer.buffer_in(&submission.queue.context)?;
        let block = rectangle(origin, region, [row_pitch, slice_pitch])?;
        let host = Place::in_host(
            host,
            rectangle(host_origin, region, [host_row_pitch, host_slice_pitch])?,
        )?;
        exchange(submission, CL_COMMAND_WRITE_BUFFER_RECT, Access::Write, &buffer, block, host)
    })
}

/// A copy from one block of a buffer to another.
pub fn copy(
    context: &Arc<Context>,
    (source, from): (Handle<Memory>, Result<Block>),
    (target, to): (Handle<Memory>, Result<Block>),
) -> Result<Transfer> {
    let (source, target) = (source.buffer_in(context)?, target.buffer_in(context)?);
    let (from, to) = (from?, to?);
    let [rows_agree, slices_agree] = [0, 1].map(|axis| from.pitches()[axis] == to.pitches()[axis]);
    ensure(!Arc::ptr_eq(&source, &target) || rows_agree || slices_agree, Error::InvalidValue)?;
    Transfer::disjoint(Place::within(&source, from)?, Place::within(&target, to)?)
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clEnqueueCopyBuffer(
    queue: Handle<Queue>,
    source: Handle<Memory>,
    target: Handle<Memory>,
    source_offset: usize,
    target_offset: usize,
    size: usize,
    wait_count: cl_uint,
    wait_list: *const Handle<Event>,
    event: *mut cl_event,
) -> cl_int {
    status(|| {
        let submission = Submission::new(queue, wait_count, wait_list, event)?;
        let (from, to) = (Block::linear(source_offset, size), Block::linear(target_offset, size));
        let transfer = copy(&submission.queue.context, (source, from), (target, to))?;
        submission.enqueue(CL_COMMAND_COPY_BUFFER, transfer)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clEnqueueCopyBufferRect(
    queue: Handle<Queue>,
    source: Handle<Memory>,
    target: Handle<Memory>,
    source_origin: Triple,
    target_origin: Triple,
    region: Triple,
    source_row_pitch: usize,
    source_slice_pitch: usize,
    target_row_pitch: usize,
    target_slice_pitch: usize,
    wait_count: cl_uint,
    wait_list: *const Handle<Event>,
    event: *mut cl_event,
) -> cl_int {
    status(|| {
        let submission = Submission::new(queue, wait_count, wait_list, event)?;
        let from = rectangle(source_origin, region, [source_row_pitch, source_slice_pitch]);
        let to = rectangle(target_origin, region, [target_row_pitch, target_slice_pitch]);
        let transfer = copy(&submission.queue.context, (source, from), (target, to))?;
        submission.enqueue(CL_COMMAND_COPY_BUFFER_RECT, transfer)
    })
}

/// The pattern of a fill that starts at `position`, which its size must divide.
pub unsafe fn pattern_at<'a>(
    position: usize,
    pattern: *const c_void,
    size: usize,
) -> Result<&'a [u8]> {
    let fits = PATTERN_BYTES.is_multiple_of(size) && position.is_multiple_of(size);
    ensure(fits && !pattern.is_null(), Error::InvalidValue)?;
    Ok(std::slice::from_raw_parts(pattern.cast(), size))
}

/// A fill of part of a buffer, unless that part is empty.
pub unsafe fn fill(
    context: &Arc<Context>,
    buffer: Handle<Memory>,
    pattern: *const c_void,
    pattern_size: usize,
    offset: usize,
    size: usize,
) -> Result<Option<Fill>> {
    let buffer = buffer.buffer_in(context)?;
    let pattern = pattern_at(offset, pattern, pattern_size)?;
    if size == 0 && offset <= buffer.size() {
        return Ok(None);
    }
    Fill::new(Place::within(&buffer, Block::linear(offset, size)?)?, pattern).map(Some)
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clEnqueueFillBuffer(
    queue: Handle<Queue>,
    buffer: Handle<Memory>,
    pattern: *const c_void,
    pattern_size: usize,
    offset: usize,
    size: usize,
    wait_count: cl_uint,
    wait_list: *const Handle<Event>,
    event: *mut cl_event,
) -> cl_int {
    status(|| {
        let submission = Submission::new(queue, wait_count, wait_list, event)?;
        let fill = fill(&submission.queue.context, buffer, pattern, pattern_size, offset, size)?;
        submission.enqueue(CL_COMMAND_FILL_BUFFER, fill)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clEnqueueMapBuffer(
    queue: Handle<Queue>,
    buffer: Handle<Memory>,
    blocking: cl_bool,
    flags: cl_map_flags,
    offset: usize,
    size: usize,
    wait_count: cl_uint,
    wait_list: *const Handle<Event>,
    event: *mut cl_event,
    error_code: *mut cl_int,
) -> *mut c_void {
    with_error_code(error_code, || {
        let submission = Submission::new(queue, wait_count, wait_list, event)?.blocking(blocking);
        let buffer = buffer.buffer_in(&submission.queue.context)?;
        memory::map(submission, CL_COMMAND_MAP_BUFFER, &buffer, flags, Block::linear(offset, size)?)
    })
}
