//! The maps of an object that no unmap has taken back.

use std::sync::{Arc, Weak};

use ferrocl_system::sync::Mutex;

use super::{Block, Memory};
use crate::{Result, error};

#[derive(Default)]
pub(super) struct Mappings {
    open: Mutex<Vec<Mapping>>,
    /// In an object that has no parent: the claims of its maps and of those of the objects on it.
    claims: Mutex<Vec<Weak<Block>>>,
}

struct Mapping {
    address: usize,
    /// The addresses that it has to itself, until it is unmapped or its object is gone.
    claim: Option<Arc<Block>>,
}

impl Memory {
    /// Notes that a block within the object is mapped. Gives its address, and whether it and
    /// another open map have a byte in common and are both `exclusive`.
    pub fn map(&self, block: Block, exclusive: bool) -> (*mut u8, bool) {
        let address = self.address().wrapping_add(block.offset());
        let claim = exclusive.then(|| Arc::new(block.shifted(self.address().addr())));
        let clashes = claim.as_ref().is_some_and(|claim| self.add_claim(claim));
        self.mappings.open.lock().push(Mapping { address: address.addr(), claim });
        (address, clashes)
    }

    /// Tells whether the claim overlaps one that stands.
    fn add_claim(&self, claim: &Arc<Block>) -> bool {
        let ancestors = std::iter::successors(Some(self), |memory| Some(memory.parent()?.0));
        let mut claims = ancestors.last().unwrap_or(self).mappings.claims.lock();
        claims.retain(|other| other.strong_count() > 0);
        let clashes = claims.iter().filter_map(Weak::upgrade).any(|other| other.overlaps(claim));
        claims.push(Arc::downgrade(claim));
        clashes
    }

    /// Takes back a map. An address does not tell which of several is meant, so an exclusive one
    /// goes first: no claim then outlasts its map.
    pub fn unmap(&self, address: *mut u8) -> Result<()> {
        let mut open = self.mappings.open.lock();
        let is_here = |mapping: &Mapping| mapping.address == address.addr();
        let last = open.iter().rposition(is_here).ok_or_else(|| {
            error!(InvalidValue, "mapped_ptr ({address:p}) is no open mapping of memobj")
        })?;
        let exclusive = open.iter().rposition(|it| is_here(it) && it.claim.is_some());
        open.swap_remove(exclusive.unwrap_or(last));
        Ok(())
    }

    pub fn map_count(&self) -> usize {
        self.mappings.open.lock().len()
    }
}
