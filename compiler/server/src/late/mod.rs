//! Rewrites of vector code that suit LLVM's instruction selection, which sees one block at a time.
//!
//! They run after all of LLVM's own passes on IR, since those would fold them back.

mod blocks;
mod lanes;
mod masks;
mod order;
mod slices;

use ferrocl_ir::CompileError;
use ferrocl_vectoriser::Target;

use crate::sys::Unit;

/// With `verify`, LLVM's verifier checks the result of each pass.
pub fn run(unit: &Unit, target: &Target, verify: bool) -> Result<(), CompileError> {
    let passes: [(&str, &dyn Fn()); 5] = [
        ("cut_long", &|| blocks::cut_long(unit)),
        ("localise_addresses", &|| slices::localise_addresses(unit)),
        ("reform_masks", &|| masks::reform(unit, target)),
        ("read_from_memory", &|| lanes::read_from_memory(unit)),
        ("keep_rising", &|| order::keep_rising(unit)),
    ];
    for (name, pass) in passes {
        pass();
        if verify {
            unit.verify(name)?;
        }
    }
    Ok(())
}
