//! Shared virtual memory. Kernels can use any address, so only allocation has real work to do.

use ferrocl_runtime::Scheduler;
use ferrocl_runtime::machine::MACHINE;
use ferrocl_runtime::memory::{
    Allocation, Block, Fill, Place, SharedAllocation, Sharing, Transfer,
};

use super::{buffer, memory};
use crate::prelude::*;

pub const ENTRIES: &[Entry] = entries![
    clSVMAlloc,
    clSVMFree,
    clEnqueueSVMFree,
    clEnqueueSVMMemcpy,
    clEnqueueSVMMemFill,
    clEnqueueSVMMap,
    clEnqueueSVMUnmap,
    clEnqueueSVMMigrateMem,
];

/// The largest alignment that may be asked for.
const MAX_ALIGNMENT: cl_uint = 64 << 10;

pub fn allocate(
    context: &Context,
    sharing: Sharing,
    device: Option<Arc<Device>>,
    flags: cl_bitfield,
    size: usize,
    alignment: cl_uint,
) -> Result<*mut c_void> {
    ensure((1..=MACHINE.largest_allocation()).contains(&size), Error::InvalidBufferSize)?;
    ensure(alignment.count_ones() <= 1 && alignment <= MAX_ALIGNMENT, Error::InvalidValue)?;
    let allocation =
        Allocation::aligned(size, alignment as usize).map_err(|_| Error::OutOfResources)?;
    Ok(context
        .shared_memory
        .insert(SharedAllocation { allocation, size, sharing, device, flags })
        .cast())
}

#[unsafe(no_mangle)]
pub extern "C" fn clSVMAlloc(
    context: Handle<Context>,
    flags: cl_svm_mem_flags,
    size: usize,
    alignment: cl_uint,
) -> *mut c_void {
    let made = guarded(|| {
        const COHERENT: cl_svm_mem_flags = CL_MEM_SVM_FINE_GRAIN_BUFFER | CL_MEM_SVM_ATOMICS;
        let grain =
            matches!(flags & !memory::KERNEL_ACCESS, 0 | CL_MEM_SVM_FINE_GRAIN_BUFFER | COHERENT);
        ensure(grain && (flags & memory::KERNEL_ACCESS).count_ones() <= 1, Error::InvalidValue)?;
        allocate(&*context.get()?, Sharing::Virtual, None, flags, size, alignment)
    });
    made.unwrap_or_default()
}

#[unsafe(no_mangle)]
pub extern "C" fn clSVMFree(context: Handle<Context>, address: *mut c_void) {
    status(|| context.get()?.shared_memory.free(address.addr()));
}

type Free = unsafe extern "C" fn(cl_command_queue, cl_uint, *mut usize, UserData);

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clEnqueueSVMFree(
    queue: Handle<Queue>,
    count: cl_uint,
    addresses: *const usize,
    callback: Option<Free>,
    user_data: UserData,
    wait_count: cl_uint,
    wait_list: *const Handle<Event>,
    event: *mut cl_event,
) -> cl_int {
    status(|| {
        let submission = Submission::new(queue, wait_count, wait_list, event)?;
        let addresses = list(count, addresses).ok_or(Error::InvalidValue)?.to_vec();
        let queue = submission.queue.clone();
        submission.enqueue(CL_COMMAND_SVM_FREE, move |_: &Scheduler| {
            match callback {
                Some(callback) => {
                    callback(queue.handle(), count, addresses.clone().as_mut_ptr(), user_data)
                }
                None => addresses
                    .iter()
                    .for_each(|&address| _ = queue.context.shared_memory.free(address)),
            }
            Ok(())
        })
    })
}

/// `size` bytes at `address`, unless there are none. They may not run out of an allocation.
pub unsafe fn place(
    context: &Context,
    address: *const c_void,
    size: usize,
) -> Result<Option<Place>> {
    ensure(!context.shared_memory.is_overrun(address.addr(), size), Error::InvalidValue)?;
    (size > 0).then(|| Place::in_host(address, Block::linear(0, size)?)).transpose()
}

pub unsafe fn copy(
    context: &Context,
    target: *mut c_void,
    source: *const c_void,
    size: usize,
) -> Result<Option<Transfer>> {
    let places = place(context, source, size)?.zip(place(context, target, size)?);
    places.map(|(from, to)| Transfer::disjoint(from, to)).transpose()
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clEnqueueSVMMemcpy(
    queue: Handle<Queue>,
    blocking: cl_bool,
    target: *mut c_void,
    source: *const c_void,
    size: usize,
    wait_count: cl_uint,
    wait_list: *const Handle<Event>,
    event: *mut cl_event,
) -> cl_int {
    status(|| {
        let submission = Submission::new(queue, wait_count, wait_list, event)?.blocking(blocking);
        let transfer = copy(&submission.queue.context, target, source, size)?;
        submission.enqueue(CL_COMMAND_SVM_MEMCPY, transfer)
    })
}

pub unsafe fn fill(
    context: &Context,
    target: *mut c_void,
    pattern: *const c_void,
    pattern_size: usize,
    size: usize,
) -> Result<Option<Fill>> {
    let pattern = buffer::pattern_at(target.addr(), pattern, pattern_size)?;
    place(context, target, size)?.map(|place| Fill::new(place, pattern)).transpose()
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clEnqueueSVMMemFill(
    queue: Handle<Queue>,
    target: *mut c_void,
    pattern: *const c_void,
    pattern_size: usize,
    size: usize,
    wait_count: cl_uint,
    wait_list: *const Handle<Event>,
    event: *mut cl_event,
) -> cl_int {
    status(|| {
        let submission = Submission::new(queue, wait_count, wait_list, event)?;
        let fill = fill(&submission.queue.context, target, pattern, pattern_size, size)?;
        submission.enqueue(CL_COMMAND_SVM_MEMFILL, fill)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clEnqueueSVMMap(
    queue: Handle<Queue>,
    blocking: cl_bool,
    flags: cl_map_flags,
    address: *mut c_void,
    size: usize,
    wait_count: cl_uint,
    wait_list: *const Handle<Event>,
    event: *mut cl_event,
) -> cl_int {
    status(|| {
        let submission = Submission::new(queue, wait_count, wait_list, event)?.blocking(blocking);
        memory::check_map_flags(flags)?;
        place(&submission.queue.context, address, size)?.ok_or(Error::InvalidValue)?;
        submission.enqueue_empty(CL_COMMAND_SVM_MAP)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clEnqueueSVMUnmap(
    queue: Handle<Queue>,
    address: *mut c_void,
    wait_count: cl_uint,
    wait_list: *const Handle<Event>,
    event: *mut cl_event,
) -> cl_int {
    status(|| {
        let submission = Submission::new(queue, wait_count, wait_list, event)?;
        ensure(!address.is_null(), Error::InvalidValue)?;
        submission.enqueue_empty(CL_COMMAND_SVM_UNMAP)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clEnqueueSVMMigrateMem(
    queue: Handle<Queue>,
    count: cl_uint,
    addresses: *const *const c_void,
    sizes: *const usize,
    flags: cl_mem_migration_flags,
    wait_count: cl_uint,
    wait_list: *const Handle<Event>,
    event: *mut cl_event,
) -> cl_int {
    status(|| {
        let submission = Submission::new(queue, wait_count, wait_list, event)?;
        memory::check_migration_flags(flags)?;
        let addresses = list(count, addresses).filter(|_| count > 0).ok_or(Error::InvalidValue)?;
        ensure(!addresses.contains(&std::ptr::null()), Error::InvalidValue)?;
        for (&address, &size) in addresses.iter().zip(list(count, sizes).unwrap_or_default()) {
            place(&submission.queue.context, address, size)?;
        }
        submission.enqueue_empty(CL_COMMAND_SVM_MIGRATE_MEM)
    })
}

/// Checks a setting of `clSetKernelExecInfo`. Kernels reach all memory, so none needs remembering.
pub fn check_execution_info(
    name: cl_kernel_exec_info,
    size: usize,
    value: *const c_void,
) -> Result<()> {
    let size_suits = match name {
        CL_KERNEL_EXEC_INFO_SVM_PTRS
        | CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL
        | CL_KERNEL_EXEC_INFO_DEVICE_PTRS_EXT => size.is_multiple_of(size_of::<usize>()),
        CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM
        | CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL
            ..=CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL => size == size_of::<cl_bool>(),
        _ => false,
    };
    ensure(size_suits && (size == 0 || !value.is_null()), Error::InvalidValue)
}
