//! `cl_khr_command_buffer`: recording commands. Each is checked and made as its enqueue does it.

use ferrocl_runtime::Command;
use ferrocl_runtime::command_buffer::{CommandBuffer, Phase};
use ferrocl_runtime::kernel::Kernel;
use ferrocl_runtime::memory::Fill;

use super::buffer_commands::{self, Span, Triple};
use super::memory::Access;
use super::prelude::*;
use super::{image_commands, launch, mutable_dispatch, svm};

pub const EXTENSION_ENTRIES: &[Entry] = extension_entries![
    clCommandBarrierWithWaitListKHR as clCommandBarrierWithWaitListKHR_t,
    clCommandCopyBufferKHR as clCommandCopyBufferKHR_t,
    clCommandCopyBufferRectKHR as clCommandCopyBufferRectKHR_t,
    clCommandCopyBufferToImageKHR as clCommandCopyBufferToImageKHR_t,
    clCommandCopyImageToBufferKHR as clCommandCopyImageToBufferKHR_t,
    clCommandCopyImageKHR as clCommandCopyImageKHR_t,
    clCommandFillBufferKHR as clCommandFillBufferKHR_t,
    clCommandFillImageKHR as clCommandFillImageKHR_t,
    clCommandSVMMemcpyKHR as clCommandSVMMemcpyKHR_t,
    clCommandSVMMemFillKHR as clCommandSVMMemFillKHR_t,
    clCommandNDRangeKernelKHR as clCommandNDRangeKernelKHR_t,
];

/// The command buffer, if a command with these arguments may be recorded in it.
///
/// A synchronisation point is its command's position plus one.
unsafe fn open(
    buffer: Handle<CommandBuffer>,
    queue: Handle<Queue>,
    wait_count: cl_uint,
    wait_list: *const cl_uint,
) -> Result<Arc<CommandBuffer>> {
    let buffer = buffer.get()?;
    ensure!(queue.is_null(), InvalidCommandQueue, "command_queue is not NULL");
    ensure!(buffer.phase() == Phase::Recording, InvalidOperation, "command_buffer is finalized");
    let points = 1..=buffer.recorded();
    let waited = list("sync_point_wait_list", wait_count, wait_list)
        .map_err(|error| error.with_code(Code::InvalidSyncPointWaitList))?;
    for (index, &point) in waited.iter().enumerate() {
        ensure!(
            points.contains(&(point as usize)),
            InvalidSyncPointWaitList,
            "sync_point_wait_list[{index}] ({point}) is no point of command_buffer"
        );
    }
    Ok(buffer)
}

/// Has a recorded command wait for a list that [`open`] has checked, and stores its own point.
unsafe fn conclude(
    buffer: &CommandBuffer,
    position: usize,
    is_barrier: bool,
    (wait_count, wait_list): (cl_uint, *const cl_uint),
    point: *mut cl_uint,
) {
    let points = optional_list(wait_count, wait_list).unwrap_or_default();
    buffer.order(position, points.iter().map(|&point| point as usize - 1).collect(), is_barrier);
    store(point, position as cl_uint + 1);
}

/// Defines the functions for commands that cannot be updated. Each row has the arguments that are
/// the function's own, and makes the command from them and the context. Only a barrier has none.
macro_rules! recorders {
    ($($name:ident($($argument:ident: $type:ty),*) => |$context:pat_param| $command:expr;)*) => {$(
        unsafe extern "C" fn $name(
            buffer: Handle<CommandBuffer>,
            queue: Handle<Queue>,
            properties: *const cl_properties,
            $($argument: $type,)*
            wait_count: cl_uint,
            wait_list: *const cl_uint,
            point: *mut cl_uint,
            handle: *mut RawHandle,
        ) -> cl_int {
            status(stringify!($name), buffer, || {
                let buffer = open(buffer, queue, wait_count, wait_list)?;
                Properties::read(properties, &[], Code::InvalidValue)?;
                ensure!(handle.is_null(), InvalidValue, "mutable_handle is not NULL");
                let $context = &buffer.queue.context;
                let is_barrier = stringify!($($argument)*).is_empty();
                let position = buffer.record($command?)?;
                conclude(&buffer, position, is_barrier, (wait_count, wait_list), point);
                Ok(())
            })
        }
    )*};
}

type Mem = Handle<Memory>;

fn barrier() -> Result<impl Command> {
    Ok(None::<Fill>)
}

recorders! {
    clCommandBarrierWithWaitListKHR() => |_| barrier();
    clCommandCopyBufferKHR(source: Mem, target: Mem, from: usize, to: usize, size: usize)
    => |context| {
        let [from, to] = [from, to].map(|offset| Span::Linear { offset, size });
        buffer_commands::copy(context, (source, from), (target, to))
    };
    clCommandCopyBufferRectKHR(
        source: Mem, target: Mem, from: Triple, to: Triple, region: Triple,
        source_row: usize, source_slice: usize, target_row: usize, target_slice: usize
    ) => |context| {
        let from = Span::Rectangle { origin: from, region, pitches: [source_row, source_slice] };
        let to = Span::Rectangle { origin: to, region, pitches: [target_row, target_slice] };
        buffer_commands::copy(context, (source, from), (target, to))
    };
    clCommandCopyBufferToImageKHR(source: Mem, image: Mem, from: usize, to: Triple, region: Triple)
    => |context| {
        let (image, source) = ((image, to), (source, from));
        image_commands::copy_with_buffer(context, Access::Write, image, source, region)
    };
    clCommandCopyImageToBufferKHR(image: Mem, target: Mem, from: Triple, region: Triple, to: usize)
    => |context| {
        let (image, target) = ((image, from), (target, to));
        image_commands::copy_with_buffer(context, Access::Read, image, target, region)
    };
    clCommandCopyImageKHR(source: Mem, target: Mem, from: Triple, to: Triple, region: Triple)
    => |context| image_commands::copy(context, (source, from), (target, to), region);
    clCommandFillBufferKHR(
        target: Mem, pattern: *const c_void, pattern_size: usize, offset: usize, size: usize
    ) => |context| buffer_commands::fill(context, target, pattern, pattern_size, offset, size);
    clCommandFillImageKHR(image: Mem, colour: *const c_void, origin: Triple, region: Triple)
    => |context| image_commands::fill(context, image, colour, origin, region);
    clCommandSVMMemcpyKHR(target: *mut c_void, source: *const c_void, size: usize)
    => |context| svm::copy(context, target, source, size);
    clCommandSVMMemFillKHR(
        target: *mut c_void, pattern: *const c_void, pattern_size: usize, size: usize
    ) => |context| svm::fill(context, ("svm_ptr", target), pattern, pattern_size, size);
}

unsafe extern "C" fn clCommandNDRangeKernelKHR(
    buffer: Handle<CommandBuffer>,
    queue: Handle<Queue>,
    properties: *const cl_properties,
    kernel: Handle<Kernel>,
    dimensions: cl_uint,
    offset: *const usize,
    global: *const usize,
    local: *const usize,
    wait_count: cl_uint,
    wait_list: *const cl_uint,
    point: *mut cl_uint,
    handle: *mut RawHandle,
) -> cl_int {
    status("clCommandNDRangeKernelKHR", buffer, || {
        let (buffer, kernel) = (open(buffer, queue, wait_count, wait_list)?, kernel.get()?);
        check_context("kernel", kernel.context(), &buffer.queue.context)?;
        ensure!(
            handle.is_null() || profile::offers("cl_khr_command_buffer_mutable_dispatch"),
            InvalidValue,
            "mutable_handle is not NULL, and the device lacks cl_khr_command_buffer_mutable_dispatch"
        );
        let range = launch::range(dimensions, offset, global, local)?;
        let dispatch = mutable_dispatch::record(&buffer, kernel, range, properties)?;
        conclude(&buffer, dispatch.position, false, (wait_count, wait_list), point);
        store(handle, dispatch.handle());
        Ok(())
    })
}
