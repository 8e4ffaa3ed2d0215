//! Launches of kernels.

use ferrocl_runtime::kernel::Kernel;
use ferrocl_runtime::launch::Range;
use ferrocl_runtime::nd_range::Launch;

use super::prelude::*;
use crate::submission::check_on_host;

pub const ENTRIES: &[Entry] =
    entries![clEnqueueNDRangeKernel, clEnqueueTask, clGetKernelSuggestedLocalWorkSize];

pub const EXTENSION_ENTRIES: &[Entry] = extension_entries![
    clGetKernelSuggestedLocalWorkSizeKHR as clGetKernelSuggestedLocalWorkSizeKHR_t
];

/// Reads an ND-range. With no global size it is empty.
pub unsafe fn range(
    dimensions: cl_uint,
    offset: *const usize,
    global: *const usize,
    local: *const usize,
) -> Result<Range> {
    ensure!(
        (1..=3).contains(&dimensions),
        InvalidWorkDimension,
        "work_dim ({dimensions}) is not 1, 2 or 3"
    );
    let read = |sizes: *const usize, unused: u64| {
        let sizes = optional_list(dimensions, sizes)?;
        Some([0, 1, 2].map(|dimension| sizes.get(dimension).map_or(unused, |&size| size as u64)))
    };
    Ok(Range {
        dimensions,
        offset: read(offset, 0).unwrap_or_default(),
        global: read(global, 1).unwrap_or_default(),
        local: read(local, 1),
    })
}

fn check_not_empty(range: &Range) -> Result<()> {
    let global = &range.global[..range.dimensions as usize];
    ensure!(
        !global.contains(&0),
        InvalidGlobalWorkSize,
        "global_work_size {global:?} is NULL or has a 0"
    );
    Ok(())
}

unsafe fn suggest(
    queue: Handle<Queue>,
    kernel: Handle<Kernel>,
    dimensions: cl_uint,
    offset: *const usize,
    global: *const usize,
    suggested: *mut usize,
) -> Result<()> {
    let (queue, kernel) = (queue.get()?, kernel.get()?);
    check_on_host(&queue)?;
    check_context("kernel", kernel.context(), &queue.context)?;
    let range = range(dimensions, offset, global, std::ptr::null())?;
    check_not_empty(&range)?;
    ensure!(!suggested.is_null(), InvalidValue, "suggested_local_work_size is NULL");
    let local = Launch::local_size(&kernel, &queue.device, &range)?;
    for (dimension, &size) in local[..dimensions as usize].iter().enumerate() {
        store(suggested.add(dimension), size as usize);
    }
    Ok(())
}

fn enqueue(
    submission: Submission,
    command_type: cl_command_type,
    kernel: Handle<Kernel>,
    range: impl FnOnce() -> Result<Range>,
) -> Result<()> {
    let kernel = kernel.get()?;
    check_context("kernel", kernel.context(), submission.context())?;
    let (range, profile) = (range()?, profile::get());
    if !profile.is_at_least(2, 1) {
        check_not_empty(&range).about("before OpenCL 2.1")?;
        let is_offset = range.offset != [0; 3] && !profile.is_at_least(1, 1);
        ensure!(
            !is_offset,
            InvalidGlobalOffset,
            "global_work_offset is not NULL, as OpenCL 1.0 requires"
        );
    }
    let launch = Launch::new(&kernel, &submission.queue.device, &range, submission.is_timed())?;
    submission.enqueue(command_type, launch)
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clEnqueueNDRangeKernel(
    queue: Handle<Queue>,
    kernel: Handle<Kernel>,
    dimensions: cl_uint,
    offset: *const usize,
    global: *const usize,
    local: *const usize,
    wait_count: cl_uint,
    wait_list: *const Handle<Event>,
    event: *mut cl_event,
) -> cl_int {
    status("clEnqueueNDRangeKernel", queue, || {
        let submission = Submission::new(queue, wait_count, wait_list, event)?;
        let range = || range(dimensions, offset, global, local);
        enqueue(submission, CL_COMMAND_NDRANGE_KERNEL, kernel, range)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clEnqueueTask(
    queue: Handle<Queue>,
    kernel: Handle<Kernel>,
    wait_count: cl_uint,
    wait_list: *const Handle<Event>,
    event: *mut cl_event,
) -> cl_int {
    status("clEnqueueTask", queue, || {
        let range = Range { dimensions: 1, offset: [0; 3], global: [1; 3], local: Some([1; 3]) };
        let submission = Submission::new(queue, wait_count, wait_list, event)?;
        enqueue(submission, CL_COMMAND_TASK, kernel, || Ok(range))
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clGetKernelSuggestedLocalWorkSize(
    queue: Handle<Queue>,
    kernel: Handle<Kernel>,
    dimensions: cl_uint,
    offset: *const usize,
    global: *const usize,
    suggested: *mut usize,
) -> cl_int {
    status("clGetKernelSuggestedLocalWorkSize", queue, || {
        suggest(queue, kernel, dimensions, offset, global, suggested)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clGetKernelSuggestedLocalWorkSizeKHR(
    queue: Handle<Queue>,
    kernel: Handle<Kernel>,
    dimensions: cl_uint,
    offset: *const usize,
    global: *const usize,
    suggested: *mut usize,
) -> cl_int {
    status("clGetKernelSuggestedLocalWorkSizeKHR", queue, || {
        suggest(queue, kernel, dimensions, offset, global, suggested)
    })
}
