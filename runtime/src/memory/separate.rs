//! The storage of an object on a device that has its own memory, as a discrete GPU has.
//!
//! Kernels and commands use the device's copy. The host sees a second copy, which is the
//! application's own memory for `CL_MEM_USE_HOST_PTR`. Only maps and unmaps copy between the two.

use std::sync::OnceLock;

use ferrocl_system::sync::Mutex;

use super::{HostMemory, HostPointer};
use crate::block::Block;
use crate::heap::{Allocation, PATTERN};
use crate::views::View;
use crate::{Context, Result, ensure};

/// Programs expect a map to start on a page, as pinned memory does.
const STAGING_ALIGNMENT: usize = 4096;

pub struct Separate {
    /// Watches the host's copy while no map is open. Declared first, so that it ends first.
    view: OnceLock<Option<View>>,
    pub(super) device: Allocation,
    pub(super) lent: Option<HostMemory>,
    /// The host's copy if the application lent none. The first map makes it.
    staging: OnceLock<Allocation>,
    /// The maps that have run, and whose unmaps have not.
    open_maps: Mutex<usize>,
}

impl Separate {
    pub fn new(device: Allocation, lent: Option<HostMemory>) -> Result<Self> {
        let fits = lent.as_ref().is_none_or(|lent| lent.size >= device.size());
        ensure!(fits, InvalidHostPtr, "host_ptr has fewer bytes than the object");
        let (view, staging, open_maps) = Default::default();
        Ok(Self { view, device, lent, staging, open_maps })
    }

    /// The start of the host's copy.
    pub(super) fn host(&self, context: &Context) -> Result<HostPointer> {
        if let Some(lent) = &self.lent {
            return Ok(lent.address);
        }
        if self.staging.get().is_none() {
            let made = Allocation::new(&context.heap, self.device.size(), STAGING_ALIGNMENT)?;
            let host = HostPointer(self.staging.get_or_init(|| made).address());
            self.watch(context, host, Block::linear(0, self.device.size())?);
        }
        Ok(HostPointer(self.staging.wait().address()))
    }

    fn watch(&self, context: &Context, host: HostPointer, block: Block) {
        let [device, host] =
            [self.device.address(), host.0].map(|it| block.shifted(it.expose_provenance()));
        // SAFETY: the block lies in both copies, which outlive the view.
        self.view.get_or_init(|| unsafe { context.views.add(device, host) });
    }

    fn view(&self) -> Option<&View> {
        self.view.get()?.as_ref()
    }

    /// Notes that the device has been given its first contents, which fill `block`.
    pub(super) fn initialised(&self, context: &Context, block: Block) {
        if let Some(lent) = &self.lent {
            self.watch(context, lent.address, block);
            self.view().inspect(|view| view.seal());
        }
    }

    pub(super) fn begin_map(&self) {
        let mut open_maps = self.open_maps.lock();
        *open_maps += 1;
        self.view().inspect(|view| view.release());
    }

    /// Ends a map of these addresses of the host's copy. If the object `is_released`, that copy is
    /// not watched again, since programs free it without waiting for the unmap.
    ///
    /// # Safety
    /// The block lies in the host's copy.
    pub(super) unsafe fn end_map(&self, block: &Block, is_released: bool) {
        let mut open_maps = self.open_maps.lock();
        *open_maps -= 1;
        if *open_maps == 0 {
            // SAFETY: the caller's promise, and no map is open.
            unsafe { self.spoil(block) };
            self.view().filter(|_| !is_released).inspect(|view| view.seal());
        }
    }

    /// Overwrites addresses of the host's copy whose contents are undefined, unless they are the
    /// application's own.
    ///
    /// # Safety
    /// The block lies in the host's copy, and the host has no right to its contents.
    pub(super) unsafe fn spoil(&self, block: &Block) {
        for row in block.each_row().filter(|_| self.lent.is_none()) {
            let start = std::ptr::with_exposed_provenance_mut::<u8>(row.start);
            // SAFETY: the caller's promise.
            unsafe { start.write_bytes(PATTERN, row.len()) };
        }
    }
}
