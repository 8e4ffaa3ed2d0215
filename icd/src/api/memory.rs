//! What buffers, images and pipes have in common: flags, storage, queries and unmapping.

use ferrocl_runtime::machine::MACHINE;
use ferrocl_runtime::memory::{Allocation, Attributes, Block, HostPointer, Storage};

use super::image;
use crate::prelude::*;
use crate::properties;

pub const ENTRIES: &[Entry] = entries![
    clRetainMemObject,
    clReleaseMemObject,
    clGetMemObjectInfo,
    clSetMemObjectDestructorCallback,
    clEnqueueUnmapMemObject,
    clEnqueueMigrateMemObjects,
];

pub const KERNEL_ACCESS: cl_mem_flags = CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY;
const HOST_ACCESS: cl_mem_flags =
    CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS;
const HOST_POINTER: cl_mem_flags =
    CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR;

/// The property that lets the application ask for a buffer's address, which never changes.
pub const ADDRESSABLE: cl_mem_properties = CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT as cl_mem_properties;

pub fn check_flags(flags: cl_mem_flags) -> Result<()> {
    let at_most_one = |of: cl_mem_flags| (flags & of).count_ones() <= 1;
    let known = flags & !(KERNEL_ACCESS | HOST_ACCESS | HOST_POINTER) == 0;
    let one_home = flags & CL_MEM_USE_HOST_PTR == 0 || at_most_one(HOST_POINTER);
    ensure(
        known && one_home && at_most_one(KERNEL_ACCESS) && at_most_one(HOST_ACCESS),
        Error::InvalidValue,
    )
}

pub fn check_host_pointer(flags: cl_mem_flags, host: *mut c_void) -> Result<()> {
    ensure(
        (flags & (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR) == 0) == host.is_null(),
        Error::InvalidHostPtr,
    )
}

/// The attributes of an object of its own, whose flags have been checked.
pub fn attributes(flags: cl_mem_flags, properties: Vec<cl_mem_properties>) -> Attributes {
    Attributes { flags: if flags == 0 { CL_MEM_READ_WRITE } else { flags }, properties }
}

/// The flags of an object on the memory of `parent`, which may narrow its access but not widen it.
pub fn inherit_flags(flags: cl_mem_flags, parent: &Memory) -> Result<cl_mem_flags> {
    check_flags(flags)?;
    ensure(flags & HOST_POINTER == 0, Error::InvalidValue)?;
    let inherited = parent.attributes.flags;
    let kernel = match (flags & KERNEL_ACCESS, inherited & KERNEL_ACCESS) {
        (0, access) | (access, 0 | CL_MEM_READ_WRITE) => access,
        (own, access) if own == access => access,
        _ => return Err(Error::InvalidValue),
    };
    let host = match (flags & HOST_ACCESS, inherited & HOST_ACCESS) {
        (0, access) | (access, 0) | (access @ CL_MEM_HOST_NO_ACCESS, _) => access,
        (own, access) if own == access => access,
        _ => return Err(Error::InvalidValue),
    };
    Ok(kernel | host | inherited & HOST_POINTER)
}

/// Storage of `size` bytes: the application's if the flags say so, or else new.
pub unsafe fn storage(
    flags: cl_mem_flags,
    host: *mut c_void,
    size: usize,
    too_large: Error,
) -> Result<Storage> {
    ensure(size <= MACHINE.largest_allocation(), too_large)?;
    if flags & CL_MEM_USE_HOST_PTR != 0 {
        return Ok(Storage::Host(HostPointer::new(host)));
    }
    Allocation::new(size).map(Storage::Owned)
}

/// What the host does with an object's contents.
#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Read,
    Write,
}

impl Access {
    pub fn check(self, memory: &Memory) -> Result<()> {
        let other_only = match self {
            Self::Read => CL_MEM_HOST_WRITE_ONLY,
            Self::Write => CL_MEM_HOST_READ_ONLY,
        };
        ensure(
            memory.attributes.flags & (other_only | CL_MEM_HOST_NO_ACCESS) == 0,
            Error::InvalidOperation,
        )
    }

    /// Orders a place in an object and one in the host's memory as source and target.
    pub fn direct<T>(self, object: T, host: T) -> (T, T) {
        if self == Self::Read { (object, host) } else { (host, object) }
    }
}

pub fn check_map_flags(flags: cl_map_flags) -> Result<()> {
    ensure(
        flags & !(CL_MAP_READ | CL_MAP_WRITE) == 0 || flags == CL_MAP_WRITE_INVALIDATE_REGION,
        Error::InvalidValue,
    )
}

/// Enqueues a map, which has nothing to do: the object's memory is the host's.
pub fn map(
    submission: Submission,
    command_type: cl_command_type,
    memory: &Memory,
    flags: cl_map_flags,
    block: Block,
) -> Result<*mut c_void> {
    check_map_flags(flags)?;
    ensure(block.end() <= memory.size(), Error::InvalidValue)?;
    if flags & CL_MAP_READ != 0 {
        Access::Read.check(memory)?;
    }
    if flags & !CL_MAP_READ != 0 {
        Access::Write.check(memory)?;
    }
    submission.enqueue_empty(command_type)?;
    Ok(memory.map(block.offset()).cast())
}

pub fn check_migration_flags(flags: cl_mem_migration_flags) -> Result<()> {
    ensure(
        flags & !(CL_MIGRATE_MEM_OBJECT_HOST | CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED) == 0,
        Error::InvalidValue,
    )
}

#[unsafe(no_mangle)]
pub extern "C" fn clRetainMemObject(memory: Handle<Memory>) -> cl_int {
    memory.retain()
}

#[unsafe(no_mangle)]
pub extern "C" fn clReleaseMemObject(memory: Handle<Memory>) -> cl_int {
    memory.release()
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clGetMemObjectInfo(
    memory: Handle<Memory>,
    name: cl_mem_info,
    capacity: usize,
    value: *mut c_void,
    size: *mut usize,
) -> cl_int {
    status(|| {
        let (memory, answer) = (memory.get()?, Answer::new(capacity, value, size));
        let on_host_pointer = memory.attributes.flags & CL_MEM_USE_HOST_PTR != 0;
        match name {
            CL_MEM_TYPE => answer.value::<cl_mem_object_type>(match memory.image() {
                Some(image) => image::object_type(image.shape),
                None if memory.is_buffer() => CL_MEM_OBJECT_BUFFER,
                None => CL_MEM_OBJECT_PIPE,
            }),
            CL_MEM_FLAGS => answer.value::<cl_mem_flags>(memory.attributes.flags),
            CL_MEM_PROPERTIES => answer.array(&memory.attributes.properties),
            CL_MEM_SIZE => answer.value::<usize>(memory.size()),
            CL_MEM_HOST_PTR if on_host_pointer => answer.value(memory.address()),
            CL_MEM_HOST_PTR => answer.value(std::ptr::null::<c_void>()),
            CL_MEM_MAP_COUNT => answer.value(memory.map_count() as cl_uint),
            CL_MEM_REFERENCE_COUNT => answer.value(memory.reference_count()),
            CL_MEM_CONTEXT => answer.object(&memory.context),
            CL_MEM_ASSOCIATED_MEMOBJECT => answer.object(memory.parent().map(|(parent, _)| parent)),
            CL_MEM_OFFSET => answer.value::<usize>(memory.parent().map_or(0, |(_, offset)| offset)),
            CL_MEM_DEVICE_ADDRESS_EXT => {
                let root = memory.parent().map_or(&memory, |(parent, _)| parent);
                let asked = properties::find(&root.attributes.properties, ADDRESSABLE)
                    .is_some_and(|value| value != 0);
                ensure(asked && memory.is_buffer(), Error::InvalidOperation)?;
                answer.array(&vec![memory.address(); memory.context.devices.len()])
            }
            CL_MEM_USES_SVM_POINTER => {
                let shared = memory.context.shared_memory.find(memory.address().addr());
                answer.boolean(memory.is_buffer() && shared.is_some())
            }
            _ => Err(Error::InvalidValue),
        }
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn clSetMemObjectDestructorCallback(
    memory: Handle<Memory>,
    callback: Option<Destructor>,
    user_data: UserData,
) -> cl_int {
    status(|| {
        let memory = memory.get()?;
        memory.destructors.push(destructor(&memory, callback, user_data)?);
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clEnqueueUnmapMemObject(
    queue: Handle<Queue>,
    memory: Handle<Memory>,
    address: *mut c_void,
    wait_count: cl_uint,
    wait_list: *const Handle<Event>,
    event: *mut cl_event,
) -> cl_int {
    status(|| {
        let submission = Submission::new(queue, wait_count, wait_list, event)?;
        submission.memory(memory)?.unmap(address.cast())?;
        submission.enqueue_empty(CL_COMMAND_UNMAP_MEM_OBJECT)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clEnqueueMigrateMemObjects(
    queue: Handle<Queue>,
    count: cl_uint,
    objects: *const Handle<Memory>,
    flags: cl_mem_migration_flags,
    wait_count: cl_uint,
    wait_list: *const Handle<Event>,
    event: *mut cl_event,
) -> cl_int {
    status(|| {
        let submission = Submission::new(queue, wait_count, wait_list, event)?;
        for &object in list(count, objects).filter(|_| count > 0).ok_or(Error::InvalidValue)? {
            submission.memory(object)?;
        }
        check_migration_flags(flags)?;
        submission.enqueue_empty(CL_COMMAND_MIGRATE_MEM_OBJECTS)
    })
}
