//! Native kernels: functions of the application, run as commands.

use ferrocl_runtime::Scheduler;
use ferrocl_runtime::heap::{Allocation, assume_written};

use super::prelude::*;

pub const ENTRIES: &[Entry] = entries![clEnqueueNativeKernel];

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clEnqueueNativeKernel(
    queue: Handle<Queue>,
    function: Option<unsafe extern "C" fn(*mut u8)>,
    arguments: *const u8,
    size: usize,
    count: cl_uint,
    buffers: *const Handle<Memory>,
    places: *const *const u8,
    wait_count: cl_uint,
    wait_list: *const Handle<Event>,
    event: *mut cl_event,
) -> cl_int {
    status("clEnqueueNativeKernel", queue, || {
        let submission = Submission::new(queue, wait_count, wait_list, event)?;
        let function = function.ok_or_else(|| error!(InvalidValue, "user_func is NULL"))?;
        ensure!(
            arguments.is_null() == (size == 0),
            InvalidValue,
            "only one of args and cb_args ({size}) is zero"
        );
        let (buffers, places) =
            (list("mem_list", count, buffers)?, list("args_mem_loc", count, places)?);
        let copy = Allocation::new(&submission.context().heap, size, 1)
            .about("cb_args")
            .map_err(|error| error.with_code(Code::OutOfHostMemory))?;
        if size > 0 {
            copy.address().copy_from_nonoverlapping(arguments, size);
        }
        let mut held = Vec::new();
        for (index, (buffer, place)) in buffers.iter().zip(places).enumerate() {
            let offset = place.addr().wrapping_sub(arguments.addr());
            ensure!(
                offset.saturating_add(size_of::<cl_mem>()) <= size,
                InvalidValue,
                "args_mem_loc[{index}] is not within the {size} bytes of args"
            );
            let buffer = (!buffer.is_null())
                .then(|| buffer.buffer_in(submission.context(), Item("mem_list", index)))
                .transpose()?;
            let address = buffer.as_ref().map_or(std::ptr::null_mut(), |buffer| buffer.address());
            store(copy.address().add(offset).cast(), address);
            assume_written(address, buffer.as_ref().map_or(0, |buffer| buffer.size()));
            held.extend(buffer);
        }
        submission.enqueue(CL_COMMAND_NATIVE_KERNEL, move |_: &Scheduler| {
            let _alive = &held;
            function(if size > 0 { copy.address() } else { std::ptr::null_mut() });
            Ok(())
        })
    })
}
