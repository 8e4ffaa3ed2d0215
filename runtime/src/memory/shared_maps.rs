//! The commands that map and unmap coarse-grain shared memory.

use std::sync::Arc;

use crate::block::Block;
use crate::heap::{SharedAllocation, SharedMap};
use crate::views::{self, MapMode, Use};
use crate::{Command, Context, Result, Scheduler};

/// An address in a coarse-grain allocation.
struct Position {
    context: Arc<Context>,
    shared: Arc<SharedAllocation>,
    address: usize,
}

impl Position {
    /// Gives `None` if a map there has nothing to do.
    fn find(context: &Arc<Context>, address: usize) -> Option<Self> {
        let shared = context.shared_memory.find(address)?;
        (views::is_listed() && shared.is_coarse).then(|| Self {
            context: context.clone(),
            shared,
            address,
        })
    }

    fn used(&self, block: Block, mode: MapMode) -> Use {
        Use::of_map(self.shared.addresses().start, block, mode)
    }
}

struct Map(Position, Block, MapMode);

impl Command for Map {
    fn reach(&self, uses: &mut Vec<Use>) {
        uses.push(self.0.used(self.1, self.2));
    }

    fn run(&self, _: &Scheduler) -> Result<()> {
        let Self(Position { ref context, ref shared, address }, block, mode) = *self;
        let revealed = context.reveal(address, "the memory of clEnqueueSVMMap");
        // SAFETY: the block lies in the allocation, which owns the view.
        let view = unsafe { context.views.add(block, block) };
        view.iter().for_each(|view| context.views.begin_map(view, mode));
        shared.maps.lock().push(SharedMap { block, mode, view, _revealed: revealed });
        Ok(())
    }
}

struct Unmap(Position);

impl Unmap {
    /// Where the latest map at the address is in a list.
    fn latest(&self, maps: &[SharedMap]) -> Option<usize> {
        maps.iter().rposition(|map| map.block.offset() == self.0.address)
    }
}

impl Command for Unmap {
    fn reach(&self, uses: &mut Vec<Use>) {
        let maps = self.0.shared.maps.lock();
        let ended = self.latest(&maps).map(|at| &maps[at]).filter(|map| map.mode != MapMode::Read);
        uses.extend(ended.map(|map| self.0.used(map.block, map.mode)));
    }

    fn run(&self, _: &Scheduler) -> Result<()> {
        let mut maps = self.0.shared.maps.lock();
        let ended = self.latest(&maps).map(|at| maps.remove(at));
        drop(maps);
        let view = ended.as_ref().and_then(|map| map.view.as_ref());
        self.0.context.report_mapping(view.and_then(|view| view.give_back("clEnqueueSVMUnmap")));
        Ok(())
    }
}

/// The command that maps `size` bytes at `address`, if there is anything to do.
pub fn map_shared(
    context: &Arc<Context>,
    address: usize,
    size: usize,
    mode: MapMode,
) -> Option<impl Command + use<>> {
    let position = Position::find(context, address)?;
    let block = Block::linear(address, size.min(position.shared.addresses().end - address)).ok()?;
    Some(Map(position, block, mode))
}

/// The command that ends the latest map at `address`, if there is anything to do.
pub fn unmap_shared(context: &Arc<Context>, address: usize) -> Option<impl Command + use<>> {
    Position::find(context, address).map(Unmap)
}
