//! Making buffers and sub-buffers.

use std::fmt::Display;

use ferrocl_runtime::memory::{Attributes, Block, Storage};

use super::memory;
use super::prelude::*;

pub const ENTRIES: &[Entry] =
    entries![clCreateBuffer, clCreateBufferWithProperties, clCreateSubBuffer];

impl Handle<Memory> {
    /// The buffer, which must belong to `context`.
    pub fn buffer_in(self, context: &Arc<Context>, name: impl Display) -> Result<Arc<Memory>> {
        let memory = self.get_in(context, &name)?;
        ensure!(memory.is_buffer(), InvalidMemObject, "{name} is an image or a pipe");
        Ok(memory)
    }
}

unsafe fn new_buffer(
    context: Arc<Context>,
    properties: *const cl_mem_properties,
    flags: cl_mem_flags,
    size: usize,
    host: *mut c_void,
) -> Result<Arc<Memory>> {
    let is_addressable = !properties.is_null() && profile::offers("cl_ext_buffer_device_address");
    let known = is_addressable.then_some(memory::ADDRESSABLE);
    let properties = Properties::read(properties, known.as_slice(), Code::InvalidProperty)?;
    ensure!(
        matches!(properties.get(memory::ADDRESSABLE), None | Some(0 | 1)),
        InvalidProperty,
        "CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT in properties is neither CL_TRUE nor CL_FALSE"
    );
    memory::check_flags(flags)?;
    memory::check_size(size)?;
    memory::check_host_pointer(flags, host)?;
    ensure!(
        host.is_null() || !context.shared_memory.is_overrun(host.addr(), size),
        InvalidBufferSize,
        "size ({size}) reaches past the shared allocation that host_ptr points into"
    );
    let attributes = memory::attributes(flags, properties.0);
    let all = Block::linear(0, size)?;
    memory::on_storage(&context, flags, (host, all), (size, all), |storage| {
        Memory::new(context.clone(), attributes, storage, size)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clCreateBuffer(
    context: Handle<Context>,
    flags: cl_mem_flags,
    size: usize,
    host: *mut c_void,
    error_code: *mut cl_int,
) -> cl_mem {
    create("clCreateBuffer", context, error_code, || {
        new_buffer(context.get()?, std::ptr::null(), flags, size, host)
    })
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
    create("clCreateBufferWithProperties", context, error_code, || {
        new_buffer(context.get()?, properties, flags, size, host)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clCreateSubBuffer(
    buffer: Handle<Memory>,
    flags: cl_mem_flags,
    create_type: cl_buffer_create_type,
    region: Option<&cl_buffer_region>,
    error_code: *mut cl_int,
) -> cl_mem {
    create("clCreateSubBuffer", buffer, error_code, || {
        let parent = buffer.named("buffer")?;
        ensure!(parent.is_buffer(), InvalidMemObject, "buffer is an image or a pipe");
        ensure!(parent.parent().is_none(), InvalidMemObject, "buffer is a sub-buffer itself");
        let attributes =
            Attributes { flags: memory::inherit_flags(flags, &parent)?, properties: Vec::new() };
        ensure!(
            create_type == CL_BUFFER_CREATE_TYPE_REGION,
            InvalidValue,
            "buffer_create_type ({create_type:#x}) is not CL_BUFFER_CREATE_TYPE_REGION"
        );
        let &cl_buffer_region { origin: offset, size } =
            region.ok_or_else(|| error!(InvalidValue, "buffer_create_info is NULL"))?;
        ensure!(size > 0, InvalidBufferSize, "the size in buffer_create_info is 0");
        Block::linear(offset, size)
            .and_then(|block| block.check_within(parent.size()))
            .about("buffer_create_info")?;
        let alignment = profile::get().limits.alignment_bytes;
        ensure!(
            offset.is_multiple_of(alignment as usize),
            MisalignedSubBufferOffset,
            "the origin in buffer_create_info ({offset}) is not a multiple of {alignment} bytes \
             (CL_DEVICE_MEM_BASE_ADDR_ALIGN)"
        );
        let context = parent.context.clone();
        Memory::new(context, attributes, Storage::Part { parent, offset }, size).map(Arc::new)
    })
}
