//! `cl_intel_unified_shared_memory` and `cl_ext_buffer_device_address`: other names for what shared
//! virtual memory does.

use ferrocl_ir::{ArgumentKind, Space};
use ferrocl_runtime::heap::Sharing;
use ferrocl_runtime::kernel::Kernel;

use super::prelude::*;
use super::{kernel, memory, svm};

pub const EXTENSION_ENTRIES: &[Entry] = extension_entries![
    clHostMemAllocINTEL as clHostMemAllocINTEL_t,
    clDeviceMemAllocINTEL as clDeviceMemAllocINTEL_t,
    clSharedMemAllocINTEL as clSharedMemAllocINTEL_t,
    clMemFreeINTEL as clMemFreeINTEL_t,
    clMemBlockingFreeINTEL as clMemBlockingFreeINTEL_t,
    clGetMemAllocInfoINTEL as clGetMemAllocInfoINTEL_t,
    clSetKernelArgMemPointerINTEL as clSetKernelArgMemPointerINTEL_t,
    clEnqueueMemFillINTEL as clEnqueueMemFillINTEL_t,
    clEnqueueMemsetINTEL as clEnqueueMemsetINTEL_t,
    clEnqueueMemcpyINTEL as clEnqueueMemcpyINTEL_t,
    clEnqueueMigrateMemINTEL as clEnqueueMigrateMemINTEL_t,
    clEnqueueMemAdviseINTEL as clEnqueueMemAdviseINTEL_t,
    clSetKernelArgDevicePointerEXT as clSetKernelArgDevicePointerEXT_t,
];

unsafe fn allocate(
    context: Handle<Context>,
    sharing: Sharing,
    device: Handle<Device>,
    properties: *const cl_properties,
    size: usize,
    alignment: cl_uint,
) -> Result<*mut c_void> {
    let context = context.get()?;
    let device = (sharing == Sharing::UnifiedDevice || !device.is_null())
        .then(|| device.get_in(&context))
        .transpose()?;
    let flags = Properties::read(properties, &[CL_MEM_ALLOC_FLAGS_INTEL], Code::InvalidProperty)?
        .get(CL_MEM_ALLOC_FLAGS_INTEL)
        .unwrap_or(0);
    let placed = match flags & !CL_MEM_ALLOC_WRITE_COMBINED_INTEL {
        CL_MEM_ALLOC_INITIAL_PLACEMENT_DEVICE_INTEL | CL_MEM_ALLOC_INITIAL_PLACEMENT_HOST_INTEL => {
            sharing == Sharing::UnifiedShared
        }
        other => other == 0,
    };
    ensure!(
        placed,
        InvalidProperty,
        "CL_MEM_ALLOC_FLAGS_INTEL ({flags:#x}) does not suit this allocation"
    );
    svm::allocate(&context, sharing, device, flags, size, alignment)
}

unsafe extern "C" fn clHostMemAllocINTEL(
    context: Handle<Context>,
    properties: *const cl_properties,
    size: usize,
    alignment: cl_uint,
    error_code: *mut cl_int,
) -> *mut c_void {
    with_error_code("clHostMemAllocINTEL", context, error_code, || {
        allocate(context, Sharing::UnifiedHost, Handle::NULL, properties, size, alignment)
    })
}

unsafe extern "C" fn clDeviceMemAllocINTEL(
    context: Handle<Context>,
    device: Handle<Device>,
    properties: *const cl_properties,
    size: usize,
    alignment: cl_uint,
    error_code: *mut cl_int,
) -> *mut c_void {
    with_error_code("clDeviceMemAllocINTEL", context, error_code, || {
        allocate(context, Sharing::UnifiedDevice, device, properties, size, alignment)
    })
}

unsafe extern "C" fn clSharedMemAllocINTEL(
    context: Handle<Context>,
    device: Handle<Device>,
    properties: *const cl_properties,
    size: usize,
    alignment: cl_uint,
    error_code: *mut cl_int,
) -> *mut c_void {
    with_error_code("clSharedMemAllocINTEL", context, error_code, || {
        allocate(context, Sharing::UnifiedShared, device, properties, size, alignment)
    })
}

extern "C" fn clMemFreeINTEL(context: Handle<Context>, address: *mut c_void) -> cl_int {
    status("clMemFreeINTEL", context, || {
        svm::free(&*context.get()?, "ptr", address, Sharing::is_unified)
    })
}

extern "C" fn clMemBlockingFreeINTEL(context: Handle<Context>, address: *mut c_void) -> cl_int {
    status("clMemBlockingFreeINTEL", context, || {
        let context = context.get()?;
        // Any kernel may reach the allocation through a pointer in memory.
        context.queues.drain();
        svm::free(&context, "ptr", address, Sharing::is_unified)
    })
}

unsafe extern "C" fn clGetMemAllocInfoINTEL(
    context: Handle<Context>,
    address: *const c_void,
    name: cl_uint,
    capacity: usize,
    value: *mut c_void,
    size: *mut usize,
) -> cl_int {
    status("clGetMemAllocInfoINTEL", context, || {
        let found = context.get()?.shared_memory.find(address.addr());
        let found = found.as_deref().filter(|found| found.sharing.is_unified());
        let answer = Answer::new(name, capacity, value, size)?;
        match name {
            CL_MEM_ALLOC_TYPE_INTEL => {
                answer.value::<cl_uint>(match found.map(|found| found.sharing) {
                    Some(Sharing::UnifiedHost) => CL_MEM_TYPE_HOST_INTEL,
                    Some(Sharing::UnifiedDevice) => CL_MEM_TYPE_DEVICE_INTEL,
                    Some(Sharing::UnifiedShared) => CL_MEM_TYPE_SHARED_INTEL,
                    _ => CL_MEM_TYPE_UNKNOWN_INTEL,
                })
            }
            CL_MEM_ALLOC_BASE_PTR_INTEL => {
                answer.value(found.map_or(0, |found| found.addresses().start))
            }
            CL_MEM_ALLOC_SIZE_INTEL => {
                answer.value(found.map_or(0, |found| found.addresses().len()))
            }
            CL_MEM_ALLOC_DEVICE_INTEL => {
                answer.object(found.and_then(|found| found.device.as_ref()))
            }
            _ if cl_properties::from(name) == CL_MEM_ALLOC_FLAGS_INTEL => {
                answer.value(found.map_or(0, |found| found.flags))
            }
            _ => answer.unknown(),
        }
    })
}

unsafe extern "C" fn clSetKernelArgMemPointerINTEL(
    kernel: Handle<Kernel>,
    index: cl_uint,
    address: *const c_void,
) -> cl_int {
    status("clSetKernelArgMemPointerINTEL", kernel, || {
        kernel::set_shared_argument(&*kernel.get()?, index, address)
    })
}

unsafe extern "C" fn clSetKernelArgDevicePointerEXT(
    kernel: Handle<Kernel>,
    index: cl_uint,
    address: cl_ulong,
) -> cl_int {
    status("clSetKernelArgDevicePointerEXT", kernel, || {
        let kernel = kernel.get()?;
        ensure!(
            kernel::declared(&kernel, index)?.kind == ArgumentKind::Pointer(Space::Global),
            InvalidArgIndex,
            "argument {index} is no pointer to global memory"
        );
        kernel::set_shared_argument(
            &kernel,
            index,
            std::ptr::with_exposed_provenance(address as usize),
        )
    })
}

unsafe extern "C" fn clEnqueueMemFillINTEL(
    queue: Handle<Queue>,
    target: *mut c_void,
    pattern: *const c_void,
    pattern_size: usize,
    size: usize,
    wait_count: cl_uint,
    wait_list: *const Handle<Event>,
    event: *mut cl_event,
) -> cl_int {
    status("clEnqueueMemFillINTEL", queue, || {
        let submission = Submission::new(queue, wait_count, wait_list, event)?;
        let fill =
            svm::fill(submission.context(), ("dst_ptr", target), pattern, pattern_size, size)?;
        submission.enqueue(CL_COMMAND_MEMFILL_INTEL, fill)
    })
}

unsafe extern "C" fn clEnqueueMemsetINTEL(
    queue: Handle<Queue>,
    target: *mut c_void,
    value: cl_int,
    size: usize,
    wait_count: cl_uint,
    wait_list: *const Handle<Event>,
    event: *mut cl_event,
) -> cl_int {
    status("clEnqueueMemsetINTEL", queue, || {
        let (submission, byte) =
            (Submission::new(queue, wait_count, wait_list, event)?, value as u8);
        let fill = svm::fill(
            submission.context(),
            ("dst_ptr", target),
            (&raw const byte).cast(),
            1,
            size,
        )?;
        submission.enqueue(CL_COMMAND_MEMFILL_INTEL, fill)
    })
}

unsafe extern "C" fn clEnqueueMemcpyINTEL(
    queue: Handle<Queue>,
    blocking: cl_bool,
    target: *mut c_void,
    source: *const c_void,
    size: usize,
    wait_count: cl_uint,
    wait_list: *const Handle<Event>,
    event: *mut cl_event,
) -> cl_int {
    status("clEnqueueMemcpyINTEL", queue, || {
        let submission = Submission::new(queue, wait_count, wait_list, event)?.blocking(blocking);
        let transfer = svm::copy(submission.context(), target, source, size)?;
        submission.enqueue(CL_COMMAND_MEMCPY_INTEL, transfer)
    })
}

unsafe extern "C" fn clEnqueueMigrateMemINTEL(
    queue: Handle<Queue>,
    address: *const c_void,
    size: usize,
    flags: cl_mem_migration_flags,
    wait_count: cl_uint,
    wait_list: *const Handle<Event>,
    event: *mut cl_event,
) -> cl_int {
    status("clEnqueueMigrateMemINTEL", queue, || {
        let submission = Submission::new(queue, wait_count, wait_list, event)?;
        memory::check_migration_flags(flags)?;
        svm::place(submission.context(), "ptr", address, size)?;
        submission.enqueue_empty(CL_COMMAND_MIGRATEMEM_INTEL)
    })
}

unsafe extern "C" fn clEnqueueMemAdviseINTEL(
    queue: Handle<Queue>,
    address: *const c_void,
    size: usize,
    advice: cl_uint,
    wait_count: cl_uint,
    wait_list: *const Handle<Event>,
    event: *mut cl_event,
) -> cl_int {
    status("clEnqueueMemAdviseINTEL", queue, || {
        let submission = Submission::new(queue, wait_count, wait_list, event)?;
        // The extension defines no advice yet.
        ensure!(advice == 0, InvalidValue, "advice ({advice:#x}) is not 0");
        svm::place(submission.context(), "ptr", address, size)?;
        submission.enqueue_empty(CL_COMMAND_MEMADVISE_INTEL)
    })
}
