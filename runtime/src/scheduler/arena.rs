//! Each thread's memory for the local and private variables of the work-group that it runs.

use std::cell::Cell;

use ferrocl_ir::abi;
use memmap2::{MmapMut, MmapOptions};

use crate::{Result, error};

/// A thread keeps an arena up to this size for its next launch.
const KEPT_BYTES: usize = 16 << 20;

/// Room around the arenas, so that a kernel that strays a little off an array meets no fault.
const MARGIN_BYTES: usize = 16 << 10;

/// Memory that is the running thread's own, aligned to [`abi::ALIGN`], with unspecified contents.
#[derive(Clone, Copy)]
pub struct Arenas {
    pub local: *mut u8,
    pub private: *mut u8,
}

thread_local!(static KEPT: Cell<Option<MmapMut>> = const { Cell::new(None) });

/// Calls `body` with arenas of these sizes. A nested call gets others.
pub(super) fn with_arenas(
    local_bytes: u64,
    private_bytes: u64,
    body: impl FnOnce(Arenas),
) -> Result<()> {
    let layout = || {
        let local_bytes =
            usize::try_from(local_bytes.checked_next_multiple_of(abi::ALIGN)?).ok()?;
        let private_start = local_bytes.checked_add(2 * MARGIN_BYTES)?;
        let private_end = private_start.checked_add(usize::try_from(private_bytes).ok()?)?;
        Some((
            private_start,
            private_end.checked_add(MARGIN_BYTES)?.checked_next_multiple_of(256 << 10)?,
        ))
    };
    let refusal = || error!(OutOfResources, "the system has no room for local and private memory");
    let (private_start, size) = layout().ok_or_else(refusal)?;
    let kept = KEPT.try_with(Cell::take).ok().flatten().filter(|map| map.len() >= size);
    let mut map = match kept {
        Some(map) => map,
        None => MmapOptions::new().len(size).map_anon().map_err(|_| refusal())?,
    };
    let start = map.as_mut_ptr();
    body(Arenas {
        local: start.wrapping_add(MARGIN_BYTES),
        private: start.wrapping_add(private_start),
    });
    if map.len() <= KEPT_BYTES {
        _ = KEPT.try_with(|kept| kept.set(Some(map)));
    }
    Ok(())
}
