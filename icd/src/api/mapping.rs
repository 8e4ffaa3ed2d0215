//! Mapping and unmapping buffers and images.

use ferrocl_runtime::heap::assume_written;
use ferrocl_runtime::memory::Block;
use ferrocl_system::settings;

use super::memory::Access;
use super::prelude::*;
use crate::diagnosis;

pub const ENTRIES: &[Entry] = entries![clEnqueueUnmapMemObject];

pub fn check_flags(flags: cl_map_flags) -> Result<()> {
    ensure!(
        flags & !(CL_MAP_READ | CL_MAP_WRITE) == 0 || flags == CL_MAP_WRITE_INVALIDATE_REGION,
        InvalidValue,
        "map_flags ({flags:#x}) is neither CL_MAP_WRITE_INVALIDATE_REGION alone nor made of CL_MAP_READ and CL_MAP_WRITE"
    );
    Ok(())
}

/// Enqueues a map of a block within the object. It has nothing to do: the memory is the host's.
pub fn map(
    submission: Submission,
    command_type: cl_command_type,
    memory: &Memory,
    flags: cl_map_flags,
    block: Block,
) -> Result<*mut c_void> {
    check_flags(flags)?;
    let (function, name) = match memory.is_image() {
        true => ("clEnqueueMapImage", "image"),
        false => ("clEnqueueMapBuffer", "buffer"),
    };
    let writes = flags & !CL_MAP_READ != 0;
    if flags & CL_MAP_READ != 0 {
        Access::Read.check(name, memory)?;
    }
    if writes {
        Access::Write.check(name, memory)?;
    }
    submission.enqueue_empty(command_type)?;
    let (address, clashes) = memory.map(block, writes && settings::get().checks.api);
    if clashes {
        // The specification has this fail, but other devices accept it and programs rely on that.
        let (start, end) = (block.offset(), block.end());
        let error = error!(
            InvalidOperation,
            "the region in bytes {start} to {end} of {name} overlaps another that is mapped for \
             writing; this device maps it all the same"
        );
        diagnosis::explain(function, &error, || Some(memory.context.clone()));
    }
    // Programs that give no flags do so to read and write.
    if flags != CL_MAP_READ {
        assume_written(address, block.end() - block.offset());
    }
    Ok(address.cast())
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
    status("clEnqueueUnmapMemObject", queue, || {
        let submission = Submission::new(queue, wait_count, wait_list, event)?;
        let memory = memory.get_in(submission.context(), "memobj")?;
        ensure!(memory.packets().is_none(), InvalidMemObject, "memobj is a pipe");
        memory.unmap(address.cast())?;
        submission.enqueue_empty(CL_COMMAND_UNMAP_MEM_OBJECT)
    })
}
