//! Launches of kernels.

use ferrocl_runtime::kernel::Kernel;
use ferrocl_runtime::launch::{Launch, Range};

use crate::prelude::*;

pub const ENTRIES: &[Entry] = entries![clEnqueueNDRangeKernel, clEnqueueTask];

pub const EXTENSION_ENTRIES: &[Entry] =
    extension_entries![clGetKernelSuggestedLocalWorkSize, clGetKernelSuggestedLocalWorkSizeKHR];

/// Reads an ND-range. With no global size it is empty.
pub unsafe fn range(
    dimensions: cl_uint,
    offset: *const usize,
    global: *const usize,
    local: *const usize,
) -> Result<Range> {
    ensure((1..=3).contains(&dimensions), Error::InvalidWorkDimension)?;
    let read = |sizes: *const usize, unused: u64| {
        let sizes = list(dimensions, sizes)?;
        Some([0, 1, 2].map(|dimension| sizes.get(dimension).map_or(unused, |&size| size as u64)))
    };
    Ok(Range {
        dimensions,
        offset: read(offset, 0).unwrap_or_default(),
        global: read(global, 1).unwrap_or_default(),
        local: read(local, 1),
    })
}

fn enqueue(
    submission: Submission,
    command_type: cl_command_type,
    kernel: Handle<Kernel>,
    range: impl FnOnce() -> Result<Range>,
) -> Result<()> {
    let kernel = kernel.get()?;
    submission.check_context(kernel.context())?;
    let launch = Launch::new(&kernel, &submission.queue.device, &range()?)?;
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
    status(|| {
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
    status(|| {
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
    status(|| {
        let (queue, kernel) = (queue.get()?, kernel.get()?);
        ensure(Arc::ptr_eq(&queue.context, kernel.context()), Error::InvalidContext)?;
        let range = range(dimensions, offset, global, std::ptr::null())?;
        ensure(!range.global.contains(&0), Error::InvalidGlobalWorkSize)?;
        ensure(!suggested.is_null(), Error::InvalidValue)?;
        let local = Launch::local_size(&kernel, &queue.device, &range)?;
        for (dimension, &size) in local[..dimensions as usize].iter().enumerate() {
            store(suggested.add(dimension), size as usize);
        }
        Ok(())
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
    clGetKernelSuggestedLocalWorkSize(queue, kernel, dimensions, offset, global, suggested)
}
