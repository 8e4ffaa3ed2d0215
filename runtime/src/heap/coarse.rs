//! The bytes of a shared allocation, which a device with its own memory hides from the host.
//!
//! Host and device must use the same address, because the allocation may hold pointers. So while no
//! map is open and no command uses the allocation, its contents are kept elsewhere, and the address
//! holds the pattern of new memory. The host then reads garbage, and what it writes is lost.

use std::sync::Arc;

use ferrocl_system::settings;
use ferrocl_system::sync::Mutex;

use super::allocation::{Allocation, PATTERN};

pub(super) struct SharedBytes {
    pub visible: Allocation,
    /// Where the contents are while nobody may see them. It is as large as `visible`.
    hidden: Option<Allocation>,
    viewers: Mutex<usize>,
}

/// Keeps the contents of an allocation at its address.
pub struct Revealed {
    bytes: Arc<SharedBytes>,
    /// Whether the `mapping` check has found that the host wrote while they were hidden.
    pub(crate) was_written: bool,
}

impl SharedBytes {
    pub fn new(visible: Allocation, hidden: Option<Allocation>) -> Arc<Self> {
        assert!(hidden.as_ref().is_none_or(|hidden| hidden.size() == visible.size()));
        Arc::new(Self { visible, hidden, viewers: Mutex::new(0) })
    }

    /// Brings the contents to their address, unless they never leave it.
    pub fn reveal(self: &Arc<Self>) -> Option<Revealed> {
        let (hidden, mut viewers) = (self.hidden.as_ref()?, self.viewers.lock());
        let (start, size, mut was_written) = (self.visible.address(), self.visible.size(), false);
        if *viewers == 0 {
            // SAFETY: both allocations have this size, and with no viewer nobody may use them.
            unsafe {
                was_written = settings::get().checks.mapping
                    && std::slice::from_raw_parts(start, size).iter().any(|&byte| byte != PATTERN);
                start.copy_from_nonoverlapping(hidden.address(), size);
            }
        }
        *viewers += 1;
        Some(Revealed { bytes: self.clone(), was_written })
    }
}

impl Drop for Revealed {
    fn drop(&mut self) {
        let SharedBytes { visible, hidden, viewers } = &*self.bytes;
        let mut viewers = viewers.lock();
        *viewers -= 1;
        if let (0, Some(hidden)) = (*viewers, hidden) {
            // SAFETY: both allocations have this size, and with no viewer nobody may use them.
            unsafe {
                hidden.address().copy_from_nonoverlapping(visible.address(), visible.size());
                visible.address().write_bytes(PATTERN, visible.size());
            }
        }
    }
}
