//! The memory of program-scope variables: one home for each, whichever code refers to it.

use std::collections::BTreeMap;

use ferrocl_ir::{Name, Space, Variable};
use memmap2::{MmapMut, MmapRaw};

/// Initialised variables, which kernels may write until this is dropped.
#[derive(Debug, Default)]
pub struct Variables {
    addresses: BTreeMap<Name, usize>,
    memory: Option<MmapRaw>,
}

impl Variables {
    /// Places and initialises all but the local variables, or fails for lack of memory.
    pub fn allocate(variables: &BTreeMap<Name, Variable>) -> Option<Self> {
        let placed = || variables.iter().filter(|(_, variable)| variable.space != Space::Local);
        let align = |variable: &Variable| variable.align.max(16) as usize;
        let size = |variable: &Variable| variable.size.max(1) as usize;
        let total = placed().try_fold(0usize, |total, (_, variable)| {
            total.checked_add(size(variable))?.checked_add(align(variable))
        })?;
        if total == 0 {
            return Some(Self::default());
        }
        let mut memory = MmapMut::map_anon(total).ok()?;
        let base = memory.as_mut_ptr().expose_provenance();
        let mut end = base;
        let mut addresses = BTreeMap::new();
        for (name, variable) in placed() {
            // With a gap, a pointer to the end of one variable is not one into the next.
            let start = (end + 1).next_multiple_of(align(variable));
            addresses.insert(name.clone(), start);
            end = start + size(variable);
        }
        for (name, variable) in placed() {
            let bytes = &mut memory[addresses[name] - base..][..size(variable)];
            bytes.get_mut(..variable.bytes.len())?.copy_from_slice(&variable.bytes);
            for relocation in &variable.relocations {
                // A target may be undefined only in a variable that no kernel reaches.
                let target = addresses.get(&relocation.target).copied().unwrap_or(0) as u64;
                *bytes.get_mut(relocation.offset as usize..)?.first_chunk_mut()? =
                    target.wrapping_add_signed(relocation.addend).to_le_bytes();
            }
        }
        Some(Self { addresses, memory: Some(memory.into()) })
    }

    /// The addresses of all the variables. A kernel can hand one out, and get it back as an argument.
    pub fn span(&self) -> std::ops::Range<usize> {
        self.memory.as_ref().map_or(0..0, |it| it.as_ptr().addr()..it.as_ptr().addr() + it.len())
    }

    pub fn address(&self, name: &str) -> Option<usize> {
        self.addresses.get(name).copied()
    }
}
