//! The commands that map and unmap coarse-grain shared memory.

use std::sync::Arc;

use crate::block::Block;
use crate::heap::SharedMap;
use crate::views::{self, MapMode};
use crate::{Command, Context, Scheduler};

/// The command that maps `size` bytes at `address`, if there is anything to do.
pub fn map_shared(
    context: &Arc<Context>,
    address: usize,
    size: usize,
    mode: MapMode,
) -> Option<impl Command + use<>> {
    let shared =
        context.shared_memory.find(address).filter(|it| views::is_followed() && it.is_coarse)?;
    let block = Block::linear(address, size.min(shared.addresses().end - address)).ok()?;
    let context = context.clone();
    Some(move |_: &Scheduler| {
        let revealed = context.reveal(address, "the memory of clEnqueueSVMMap");
        // SAFETY: the block lies in the allocation, which owns the view.
        let view = unsafe { context.views.add(block, block) };
        view.iter().for_each(|view| context.views.begin_map(view, mode));
        shared.maps.lock().push(SharedMap { address, view, _revealed: revealed });
        Ok(())
    })
}

/// The command that ends the latest map at `address`, if there is anything to do.
pub fn unmap_shared(context: &Arc<Context>, address: usize) -> Option<impl Command + use<>> {
    let shared =
        context.shared_memory.find(address).filter(|it| views::is_followed() && it.is_coarse)?;
    let context = context.clone();
    Some(move |_: &Scheduler| {
        let mut maps = shared.maps.lock();
        let ended = maps.iter().rposition(|map| map.address == address).map(|at| maps.remove(at));
        drop(maps);
        let view = ended.as_ref().and_then(|map| map.view.as_ref());
        context.report_mapping(view.and_then(|view| view.end_map("clEnqueueSVMUnmap")));
        Ok(())
    })
}
