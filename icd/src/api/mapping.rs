//! Mapping and unmapping buffers and images.

use ferrocl_runtime::heap::assume_written;
use ferrocl_runtime::memory::{Block, NewMap};
use ferrocl_runtime::views::MapMode;
use ferrocl_system::settings;

use super::memory::Access;
use super::prelude::*;
use crate::diagnosis;

pub const ENTRIES: &[Entry] = entries![clEnqueueUnmapMemObject];

/// What a map with these flags is for.
pub fn mode(flags: cl_map_flags) -> Result<MapMode> {
    ensure!(
        flags & !(CL_MAP_READ | CL_MAP_WRITE) == 0 || flags == CL_MAP_WRITE_INVALIDATE_REGION,
        InvalidValue,
        "map_flags ({flags:#x}) is neither CL_MAP_WRITE_INVALIDATE_REGION alone nor made of CL_MAP_READ and CL_MAP_WRITE"
    );
    Ok(match flags {
        CL_MAP_READ => MapMode::Read,
        CL_MAP_WRITE_INVALIDATE_REGION => MapMode::Overwrite,
        // Programs that give no flags do so to read and write.
        _ => MapMode::Write,
    })
}

/// Enqueues a map of a block within the object.
pub fn map(
    submission: Submission,
    command_type: cl_command_type,
    memory: &Arc<Memory>,
    flags: cl_map_flags,
    block: Block,
) -> Result<*mut c_void> {
    let mode = mode(flags)?;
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
    let NewMap { address, clashes, command } =
        memory.map(block, mode, writes && settings::get().checks.api)?;
    submission.enqueue(command_type, command).inspect_err(|_| {
        // The application gets no address, so it cannot end the map itself.
        if let Ok(Some(unmap)) = memory.unmap(address) {
            unmap.end();
        }
    })?;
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
    if mode != MapMode::Read {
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
        submission.enqueue(CL_COMMAND_UNMAP_MEM_OBJECT, memory.unmap(address.cast())?)
    })
}
