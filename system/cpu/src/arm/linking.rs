//! How AArch64 code refers to other code and to data.
//!
//! An address takes two instructions: `adrp` finds its 4 KiB block, whatever the size of a page, and
//! an addition or an access supplies the low 12 bits.

use object::elf;

pub use crate::facts::distance;
use crate::facts::{Patch, Reference};

pub const ELF_MACHINE: elf::Machine = elf::EM_AARCH64;

/// A jump to the address in the eight bytes that follow: `ldr x16, .+8; br x16`.
pub const FAR_JUMP: [u8; 8] = [0x50, 0, 0, 0x58, 0, 0x02, 0x1f, 0xd6];

/// Points a call instruction at its callee.
pub const CALL: Patch = |word, place, target| {
    Some(word & 0xfc00_0000 | signed_field(target.checked_sub(place)? >> 2, 26)?)
};

/// What a relocation of position-independent code asks for.
pub fn reference(kind: elf::RelocationType) -> Option<Reference> {
    use Reference::{Absolute, Direct, Indirect, Jump};
    Some(match kind {
        elf::R_AARCH64_ABS64 => Absolute,
        elf::R_AARCH64_PREL32 => Direct(distance),
        elf::R_AARCH64_CALL26 | elf::R_AARCH64_JUMP26 => Jump(CALL),
        elf::R_AARCH64_ADR_PREL_PG_HI21 => Direct(block),
        elf::R_AARCH64_ADD_ABS_LO12_NC | elf::R_AARCH64_LDST8_ABS_LO12_NC => Direct(low::<1>),
        elf::R_AARCH64_LDST16_ABS_LO12_NC => Direct(low::<2>),
        elf::R_AARCH64_LDST32_ABS_LO12_NC => Direct(low::<4>),
        elf::R_AARCH64_LDST64_ABS_LO12_NC => Direct(low::<8>),
        elf::R_AARCH64_LDST128_ABS_LO12_NC => Direct(low::<16>),
        elf::R_AARCH64_ADR_GOT_PAGE => Indirect(block),
        elf::R_AARCH64_LD64_GOT_LO12_NC => Indirect(low::<8>),
        _ => return None,
    })
}

/// A number as so many bits, if it fits.
fn signed_field(number: i64, bits: u32) -> Option<u32> {
    matches!(number >> (bits - 1), 0 | -1).then_some(number as u32 & ((1 << bits) - 1))
}

/// `adrp` has the two lowest bits of its distance apart from the others.
fn block(word: u32, place: i64, target: i64) -> Option<u32> {
    let blocks = signed_field((target >> 12) - (place >> 12), 21)?;
    Some(word & 0x9f00_001f | (blocks & 3) << 29 | (blocks >> 2) << 5)
}

/// An access counts the low bits in units of its own size.
fn low<const BYTES: u32>(word: u32, _: i64, target: i64) -> Option<u32> {
    let offset = target as u32 & 0xfff;
    offset.is_multiple_of(BYTES).then_some(word & !(0xfff << 10) | (offset / BYTES) << 10)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn instructions_reach_forwards_and_backwards_and_no_further_than_they_can() {
        const BL: u32 = 0x9400_0000;
        assert_eq!(CALL(BL, 8, 16), Some(0x9400_0002));
        assert_eq!(CALL(BL, 8, 4), Some(0x97ff_ffff));
        assert_eq!(CALL(BL, 0, 128 << 20), None);
        const ADRP_X1: u32 = 0x9000_0001;
        assert_eq!(block(ADRP_X1, 0xffc, 0x5000), Some(0xb000_0021));
        assert_eq!(block(ADRP_X1, 0x1000, 0xfff), Some(0xf0ff_ffe1));
        const LDR_Q0: u32 = 0x3dc0_0000;
        assert_eq!(low::<16>(LDR_Q0, 0, 0x1020), Some(0x3dc0_0800));
        assert_eq!(low::<16>(LDR_Q0, 0, 0x1028), None);
    }
}
