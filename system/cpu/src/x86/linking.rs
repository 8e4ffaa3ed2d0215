//! How x86-64 code refers to other code and to data.

use object::elf;

pub use crate::facts::distance;
use crate::facts::{Patch, Reference};

pub const ELF_MACHINE: elf::Machine = elf::EM_X86_64;

/// A jump to the address in the eight bytes that follow: `jmp *2(%rip)`, and padding.
pub const FAR_JUMP: [u8; 8] = [0xff, 0x25, 2, 0, 0, 0, 0xcc, 0xcc];

/// Points a call instruction at its callee.
pub const CALL: Patch = distance;

/// What a relocation of position-independent code asks for.
pub fn reference(kind: elf::RelocationType) -> Option<Reference> {
    Some(match kind {
        elf::R_X86_64_64 => Reference::Absolute,
        elf::R_X86_64_PC32 => Reference::Direct(distance),
        elf::R_X86_64_PLT32 => Reference::Jump(CALL),
        elf::R_X86_64_GOTPCREL | elf::R_X86_64_GOTPCRELX | elf::R_X86_64_REX_GOTPCRELX => {
            Reference::Indirect(distance)
        }
        _ => return None,
    })
}
