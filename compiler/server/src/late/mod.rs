//! Rewrites of vector code that suit LLVM's instruction selection, which sees one block at a time.
//!
//! They run after all of LLVM's own passes on IR, since those would fold them back.

mod blocks;
mod lanes;
mod masks;
mod order;
mod slices;

use ferrocl_vectoriser::Target;

use crate::sys::Unit;

pub fn run(unit: &Unit, target: &Target) {
    blocks::cut_long(unit);
    slices::localise_addresses(unit);
    masks::reform(unit, target);
    lanes::read_from_memory(unit);
    order::keep_rising(unit);
}
