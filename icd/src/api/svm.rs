//! Shared virtual memory.

use std::fmt::Display;

use ferrocl_device::profile::Profile;
use ferrocl_runtime::Scheduler;
use ferrocl_runtime::capacity::Share;
use ferrocl_runtime::heap::{SharedAllocation, Sharing};
use ferrocl_runtime::kernel::Kernel;
use ferrocl_runtime::memory::{Block, Fill, Place, Transfer, map_shared, unmap_shared};

use super::prelude::*;
use super::{buffer_commands, mapping, memory};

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
    memory::check_size(size)?;
    ensure!(
        alignment.count_ones() <= 1 && alignment <= MAX_ALIGNMENT,
        InvalidValue,
        "alignment ({alignment}) is neither 0 nor a power of two up to {MAX_ALIGNMENT}"
    );
    let no_room = |error: Error| error.with_code(Code::OutOfResources);
    let share =
        Share::take(if sharing == Sharing::UnifiedHost { 0 } else { size }).map_err(no_room)?;
    let allocation = memory::allocate(context, size, alignment as usize).map_err(no_room)?;
    let is_coarse = sharing.is_virtual() && flags & CL_MEM_SVM_FINE_GRAIN_BUFFER == 0;
    let shared =
        SharedAllocation::new(&context.heap, allocation, sharing, is_coarse, device, flags, share)
            .map_err(no_room)?;
    Ok(context.shared_memory.insert(shared).cast())
}

fn check_flags(flags: cl_svm_mem_flags) -> Result<()> {
    const COHERENT: cl_svm_mem_flags = CL_MEM_SVM_FINE_GRAIN_BUFFER | CL_MEM_SVM_ATOMICS;
    memory::check_flags(flags & memory::KERNEL_ACCESS)?;
    let needed = match flags & !memory::KERNEL_ACCESS {
        0 => 0,
        CL_MEM_SVM_FINE_GRAIN_BUFFER => CL_DEVICE_SVM_FINE_GRAIN_BUFFER,
        COHERENT => CL_DEVICE_SVM_FINE_GRAIN_BUFFER | CL_DEVICE_SVM_ATOMICS,
        _ => {
            return Err(error!(
                InvalidValue,
                "flags ({flags:#x}) has unknown bits, or atomics without fine grain"
            ));
        }
    };
    let offered = profile::get().shared_memory;
    ensure!(
        needed & !offered == 0,
        InvalidValue,
        "flags ({flags:#x}) needs more than CL_DEVICE_SVM_CAPABILITIES ({offered:#x})"
    );
    Ok(())
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clSVMAlloc(
    context: Handle<Context>,
    flags: cl_svm_mem_flags,
    size: usize,
    alignment: cl_uint,
) -> *mut c_void {
    with_error_code("clSVMAlloc", context, std::ptr::null_mut(), || {
        let context = context.get()?;
        check_flags(flags)?;
        allocate(&context, Sharing::Virtual, None, flags, size, alignment)
    })
}

/// Frees an allocation of a kind that `is_own`, or does nothing for a null pointer.
pub fn free(
    context: &Context,
    name: &str,
    address: *mut c_void,
    is_own: fn(Sharing) -> bool,
) -> Result<()> {
    if address.is_null() {
        Ok(())
    } else {
        context.shared_memory.free(address.addr(), is_own).about(name)
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn clSVMFree(context: Handle<Context>, address: *mut c_void) {
    status("clSVMFree", context, || {
        free(&*context.get()?, "svm_pointer", address, Sharing::is_virtual)
    });
}

type Free = unsafe extern "C" fn(cl_command_queue, cl_uint, *mut *mut c_void, UserData);

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clEnqueueSVMFree(
    queue: Handle<Queue>,
    count: cl_uint,
    addresses: *const *mut c_void,
    callback: Option<Free>,
    user_data: UserData,
    wait_count: cl_uint,
    wait_list: *const Handle<Event>,
    event: *mut cl_event,
) -> cl_int {
    status("clEnqueueSVMFree", queue, || {
        let submission = Submission::new(queue, wait_count, wait_list, event)?;
        let addresses = list("svm_pointers", count, addresses.cast::<usize>())?.to_vec();
        let queue = submission.queue.clone();
        submission.enqueue(CL_COMMAND_SVM_FREE, move |_: &Scheduler| {
            match callback {
                Some(callback) => callback(
                    queue.handle(),
                    count,
                    addresses.clone().as_mut_ptr().cast(),
                    user_data,
                ),
                None => addresses.iter().for_each(|&address| {
                    _ = queue.context.shared_memory.free(address, Sharing::is_virtual)
                }),
            }
            Ok(())
        })
    })
}

/// `size` bytes at the argument `name`, unless there are none. They may not run out of an allocation.
pub unsafe fn place(
    context: &Context,
    name: impl Display,
    address: *const c_void,
    size: usize,
) -> Result<Option<Place>> {
    ensure!(!address.is_null(), InvalidValue, "{name} is NULL");
    ensure!(
        !context.shared_memory.is_overrun(address.addr(), size),
        InvalidValue,
        "{size} bytes from {name} reach past the end of its allocation"
    );
    (size > 0).then(|| Place::in_host(address, Block::linear(0, size)?)).transpose().about(name)
}

/// As [`place`], for memory that the device must be able to reach.
unsafe fn shared_place(
    context: &Context,
    name: impl Display,
    address: *const c_void,
    size: usize,
) -> Result<Option<Place>> {
    let place = place(context, &name, address, size)?;
    let reaches_all = profile::get().shared_memory & Profile::SYSTEM_MEMORY != 0;
    ensure!(
        place.is_none() || reaches_all || context.shared_memory.find(address.addr()).is_some(),
        InvalidValue,
        "{name} is in no shared allocation, and the device lacks CL_DEVICE_SVM_FINE_GRAIN_SYSTEM"
    );
    Ok(place)
}

pub unsafe fn copy(
    context: &Context,
    target: *mut c_void,
    source: *const c_void,
    size: usize,
) -> Result<Option<Transfer>> {
    let places =
        place(context, "src_ptr", source, size)?.zip(place(context, "dst_ptr", target, size)?);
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
    status("clEnqueueSVMMemcpy", queue, || {
        let submission = Submission::new(queue, wait_count, wait_list, event)?.blocking(blocking);
        let transfer = copy(submission.context(), target, source, size)?;
        submission.enqueue(CL_COMMAND_SVM_MEMCPY, transfer)
    })
}

pub unsafe fn fill(
    context: &Context,
    (name, target): (&str, *mut c_void),
    pattern: *const c_void,
    pattern_size: usize,
    size: usize,
) -> Result<Option<Fill>> {
    let pattern = buffer_commands::pattern_at((name, target.addr()), pattern, pattern_size)?;
    shared_place(context, name, target, size)?.map(|place| Fill::new(place, pattern)).transpose()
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
    status("clEnqueueSVMMemFill", queue, || {
        let submission = Submission::new(queue, wait_count, wait_list, event)?;
        let fill = fill(submission.context(), ("svm_ptr", target), pattern, pattern_size, size)?;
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
    status("clEnqueueSVMMap", queue, || {
        let submission = Submission::new(queue, wait_count, wait_list, event)?.blocking(blocking);
        let mode = mapping::mode(flags)?;
        ensure!(size > 0, InvalidValue, "size is 0");
        shared_place(submission.context(), "svm_ptr", address, size)?;
        let command = map_shared(submission.context(), address.addr(), size, mode);
        submission.enqueue(CL_COMMAND_SVM_MAP, command)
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
    status("clEnqueueSVMUnmap", queue, || {
        let submission = Submission::new(queue, wait_count, wait_list, event)?;
        ensure!(!address.is_null(), InvalidValue, "svm_ptr is NULL");
        let command = unmap_shared(submission.context(), address.addr());
        submission.enqueue(CL_COMMAND_SVM_UNMAP, command)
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
    status("clEnqueueSVMMigrateMem", queue, || {
        let submission = Submission::new(queue, wait_count, wait_list, event)?;
        memory::check_migration_flags(flags)?;
        for (index, &address) in required_list("svm_pointers", count, addresses)?.iter().enumerate()
        {
            let name = Item("svm_pointers", index);
            let size = optional_list(count, sizes).map_or(0, |sizes| sizes[index]);
            shared_place(submission.context(), name, address, size)?;
        }
        submission.enqueue_empty(CL_COMMAND_SVM_MIGRATE_MEM)
    })
}

/// Takes a value of `clSetKernelExecInfo`. Only coarse-grain memory can be out of a kernel's reach.
pub unsafe fn set_execution_info(
    kernel: &Kernel,
    name: cl_kernel_exec_info,
    size: usize,
    value: *const c_void,
) -> Result<()> {
    let profile = profile::get();
    let (is_list, is_offered) = match name {
        CL_KERNEL_EXEC_INFO_SVM_PTRS => (true, profile.shared_memory != 0),
        CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM => (false, profile.shared_memory != 0),
        CL_KERNEL_EXEC_INFO_DEVICE_PTRS_EXT => {
            (true, profile.offers("cl_ext_buffer_device_address"))
        }
        CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL..=CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL => (
            name == CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL,
            profile.offers("cl_intel_unified_shared_memory"),
        ),
        _ => return Err(error!(InvalidValue, "param_name {name:#x} is unknown")),
    };
    ensure!(
        is_offered,
        InvalidOperation,
        "the device lacks the memory that param_name {name:#x} is about"
    );
    let (size_suits, wanted) = match is_list {
        true => (size.is_multiple_of(size_of::<usize>()), "a list of pointers"),
        false => (size == size_of::<cl_bool>(), "a cl_bool"),
    };
    ensure!(size_suits, InvalidValue, "param_value_size ({size}) is not the size of {wanted}");
    ensure!(size == 0 || !value.is_null(), InvalidValue, "param_value is NULL");
    ensure!(
        name != CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM
            || profile.shared_memory & Profile::SYSTEM_MEMORY != 0
            || value.cast::<cl_bool>().read_unaligned() == CL_FALSE,
        InvalidOperation,
        "param_value is CL_TRUE, and the device lacks CL_DEVICE_SVM_FINE_GRAIN_SYSTEM"
    );
    if name == CL_KERNEL_EXEC_INFO_SVM_PTRS {
        let address = |index| value.cast::<usize>().add(index).read_unaligned();
        kernel.set_indirect((0..size / size_of::<usize>()).map(address).collect());
    }
    Ok(())
}
