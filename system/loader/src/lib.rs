//! Maps relocatable code into the process with no linker.
//!
//! An [`Image`] is relocatable machine code: one run of bytes, code and read-only data together, in which every relative
//! reference is already settled. All that is left to do when it is loaded is to write absolute
//! addresses, so it can be stored and loaded again anywhere.

mod code;
mod debugger;
mod elf;
mod join;
mod libcalls;
mod symbol_file;

use std::ops::Range;

use ferrocl_cpu::Patch;
use serde::{Deserialize, Serialize};

pub use code::{Code, LoadError};
pub use elf::ElfError;
pub use libcalls::names as libcall;

/// Code and its read-only data, ready to be loaded at the start of a page.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Image {
    pub bytes: Vec<u8>,
    /// The offset of the function that [`Code::entry`] gives.
    pub entry: usize,
    pub relocations: Vec<Relocation>,
    /// The name and the bytes of each function, for debuggers.
    pub functions: Vec<(String, Range<usize>)>,
    /// The bytes that tell a debugger how to unwind, in the form of `.eh_frame`. There are none if
    /// every function has a frame pointer.
    pub unwind_tables: Range<usize>,
}

/// Eight bytes of an image that hold an absolute address.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Relocation {
    pub offset: usize,
    /// What the address is counted from: a symbol, or else the start of the image.
    pub symbol: Option<String>,
    pub addend: i64,
}

impl Image {
    /// The strictest alignment that loading keeps: that of the smallest page.
    pub const MAX_ALIGN: usize = 4096;

    /// Appends bytes at the next multiple of `align`, and returns their offset.
    pub fn append(&mut self, bytes: &[u8], align: usize) -> usize {
        let offset = self.bytes.len().next_multiple_of(align.max(1));
        self.bytes.resize(offset, 0);
        self.bytes.extend_from_slice(bytes);
        offset
    }

    /// Points the four bytes at `offset` at `target`, if that is in their reach.
    #[must_use]
    pub fn patch(&mut self, patch: Patch, offset: usize, target: i64) -> Option<()> {
        let bytes = self.bytes.get_mut(offset..)?.first_chunk_mut()?;
        *bytes = patch(u32::from_le_bytes(*bytes), offset as i64, target)?.to_le_bytes();
        Some(())
    }
}
