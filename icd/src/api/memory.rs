//! What buffers, images and pipes have in common: flags, storage, references and migration.

use ferrocl_runtime::capacity::{self, Share};
use ferrocl_runtime::heap::Allocation;
use ferrocl_runtime::memory::{Attributes, Block, HostMemory, Place, Separate, Storage};

use super::prelude::*;

pub const ENTRIES: &[Entry] = entries![
    clRetainMemObject,
    clReleaseMemObject,
    clSetMemObjectDestructorCallback,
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
    let unknown = flags & !(KERNEL_ACCESS | HOST_ACCESS | HOST_POINTER);
    ensure!(unknown == 0, InvalidValue, "flags has the unknown bits {unknown:#x}");
    let homes = if flags & CL_MEM_USE_HOST_PTR == 0 { 0 } else { HOST_POINTER };
    for (exclusive, names) in [
        (KERNEL_ACCESS, "CL_MEM_READ_WRITE, CL_MEM_WRITE_ONLY and CL_MEM_READ_ONLY"),
        (HOST_ACCESS, "CL_MEM_HOST_WRITE_ONLY, CL_MEM_HOST_READ_ONLY and CL_MEM_HOST_NO_ACCESS"),
        (homes, "CL_MEM_USE_HOST_PTR, and CL_MEM_ALLOC_HOST_PTR or CL_MEM_COPY_HOST_PTR"),
    ] {
        let count = (flags & exclusive).count_ones();
        ensure!(count <= 1, InvalidValue, "flags ({flags:#x}) has more than one of {names}");
    }
    Ok(())
}

pub fn check_host_pointer(flags: cl_mem_flags, host: *mut c_void) -> Result<()> {
    const NAMES: &str = "CL_MEM_USE_HOST_PTR or CL_MEM_COPY_HOST_PTR";
    let is_wanted = flags & (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR) != 0;
    ensure!(
        !is_wanted || !host.is_null(),
        InvalidHostPtr,
        "host_ptr is NULL, and flags has {NAMES}"
    );
    ensure!(
        is_wanted || host.is_null(),
        InvalidHostPtr,
        "host_ptr is not NULL, and flags lacks {NAMES}"
    );
    Ok(())
}

/// The attributes of an object of its own, whose flags have been checked.
pub fn attributes(flags: cl_mem_flags, properties: Vec<cl_mem_properties>) -> Attributes {
    Attributes { flags: if flags == 0 { CL_MEM_READ_WRITE } else { flags }, properties }
}

/// The flags of an object on the memory of `parent`, which may narrow its access but not widen it.
pub fn inherit_flags(flags: cl_mem_flags, parent: &Memory) -> Result<cl_mem_flags> {
    check_flags(flags)?;
    ensure!(
        flags & HOST_POINTER == 0,
        InvalidValue,
        "flags ({flags:#x}) has a CL_MEM_*_HOST_PTR flag, which only the parent can have"
    );
    let inherited = parent.attributes.flags;
    let wider = || {
        error!(
            InvalidValue,
            "flags ({flags:#x}) allows what those of the parent ({inherited:#x}) forbid"
        )
    };
    let kernel = match (flags & KERNEL_ACCESS, inherited & KERNEL_ACCESS) {
        (0, access) | (access, 0 | CL_MEM_READ_WRITE) => access,
        (own, access) if own == access => access,
        _ => return Err(wider()),
    };
    let host = match (flags & HOST_ACCESS, inherited & HOST_ACCESS) {
        (0, access) | (access, 0) | (access @ CL_MEM_HOST_NO_ACCESS, _) => access,
        (own, access) if own == access => access,
        _ => return Err(wider()),
    };
    Ok(kernel | host | inherited & HOST_POINTER)
}

/// Checks that one object or allocation may have `size` bytes.
pub fn check_size(size: usize) -> Result<()> {
    let limit = capacity::allocation_bytes();
    ensure!(size > 0, InvalidBufferSize, "size is 0");
    ensure!(
        size <= limit,
        InvalidBufferSize,
        "size ({size}) is more than CL_DEVICE_MAX_MEM_ALLOC_SIZE ({limit})"
    );
    Ok(())
}

/// New memory that starts where the device says that it does.
pub fn allocate(context: &Context, size: usize, alignment: usize) -> Result<Allocation> {
    Allocation::new(
        &context.heap,
        size,
        alignment.max(profile::get().limits.alignment_bytes as usize),
    )
}

/// The object that `make` gives, which holds `size` bytes of the device's memory while it lives.
pub fn counted(size: usize, make: impl FnOnce() -> Result<Memory>) -> Result<Arc<Memory>> {
    let share = Share::take(size)?;
    let memory = make()?;
    if let Some(share) = share {
        memory.destructors.push(move || drop(share));
    }
    Ok(Arc::new(memory))
}

/// An object on `size` bytes: the application's if the flags say so, or else new ones. If it is
/// given contents, they are copied from the block `in_host` to the block `in_object`.
pub unsafe fn on_storage(
    context: &Context,
    flags: cl_mem_flags,
    (host, in_host): (*mut c_void, Block),
    (size, in_object): (usize, Block),
    make: impl FnOnce(Storage) -> Result<Memory>,
) -> Result<Arc<Memory>> {
    let lent = (flags & CL_MEM_USE_HOST_PTR != 0).then(|| HostMemory::new(host.cast(), size));
    // An object on shared memory is that memory, on any device.
    let is_separate = profile::get().has_separate_memory()
        && (lent.is_none() || context.shared_memory.find(host.addr()).is_none());
    let is_in_place = lent.is_some() && !is_separate;
    // A GPU leaves such an object in the host's memory.
    let on_device = if flags & CL_MEM_ALLOC_HOST_PTR == 0 { size } else { 0 };
    let memory = counted(on_device, || match lent {
        _ if is_separate => {
            make(Storage::Separate(Box::new(Separate::new(allocate(context, size, 1)?, lent)?)))
        }
        Some(lent) => make(Storage::Host(lent)),
        None => make(Storage::Owned(allocate(context, size, 1)?)),
    })?;
    let revealed = (!host.is_null()).then(|| context.reveal(host.addr(), "host_ptr")).flatten();
    if !host.is_null() && !is_in_place {
        memory.initialise(in_object, Place::in_host(host, in_host).about("host_ptr")?)?;
    } else if let Some(revealed) = revealed {
        memory.destructors.push(move || drop(revealed));
    }
    Ok(memory)
}

/// What the host does with an object's contents.
#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Read,
    Write,
}

impl Access {
    /// Checks that the host may do this with the argument `name`.
    pub fn check(self, name: &str, memory: &Memory) -> Result<()> {
        let (other_only, flag, verb) = match self {
            Self::Read => (CL_MEM_HOST_WRITE_ONLY, "CL_MEM_HOST_WRITE_ONLY", "read"),
            Self::Write => (CL_MEM_HOST_READ_ONLY, "CL_MEM_HOST_READ_ONLY", "write"),
        };
        let forbidding = memory.attributes.flags & (other_only | CL_MEM_HOST_NO_ACCESS);
        ensure!(
            forbidding == 0,
            InvalidOperation,
            "{name} was made with {}, so the host cannot {verb} it",
            if forbidding == other_only { flag } else { "CL_MEM_HOST_NO_ACCESS" }
        );
        Ok(())
    }

    /// Orders a place in an object and one in the host's memory as source and target.
    pub fn direct<T>(self, object: T, host: T) -> (T, T) {
        if self == Self::Read { (object, host) } else { (host, object) }
    }
}

pub fn check_migration_flags(flags: cl_mem_migration_flags) -> Result<()> {
    let unknown = flags & !(CL_MIGRATE_MEM_OBJECT_HOST | CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED);
    ensure!(unknown == 0, InvalidValue, "flags has the unknown bits {unknown:#x}");
    Ok(())
}

#[unsafe(no_mangle)]
pub extern "C" fn clRetainMemObject(memory: Handle<Memory>) -> cl_int {
    status("clRetainMemObject", memory, || memory.retain())
}

#[unsafe(no_mangle)]
pub extern "C" fn clReleaseMemObject(memory: Handle<Memory>) -> cl_int {
    status("clReleaseMemObject", memory, || memory.release())
}

#[unsafe(no_mangle)]
pub extern "C" fn clSetMemObjectDestructorCallback(
    memory: Handle<Memory>,
    callback: Option<Destructor>,
    user_data: UserData,
) -> cl_int {
    status("clSetMemObjectDestructorCallback", memory, || {
        let memory = memory.get()?;
        memory.destructors.push(destructor(&memory, callback, user_data)?);
        Ok(())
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
    status("clEnqueueMigrateMemObjects", queue, || {
        let submission = Submission::new(queue, wait_count, wait_list, event)?;
        for (index, object) in required_list("mem_objects", count, objects)?.iter().enumerate() {
            object.get_in(submission.context(), Item("mem_objects", index))?;
        }
        check_migration_flags(flags)?;
        submission.enqueue_empty(CL_COMMAND_MIGRATE_MEM_OBJECTS)
    })
}
