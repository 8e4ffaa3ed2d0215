//! Rewrites of vector code that suit LLVM's instruction selection, which sees one block at a time.
//!
//! They run after all of LLVM's own passes on IR, since those would fold them back.

mod blends;
mod blocks;
mod detours;
mod lanes;
mod masks;
mod order;
mod roots;
mod slices;
mod splats;
mod sums;
mod ternary;
mod usual;

use ferrocl_ir::CompileError;
use ferrocl_llvm::{Builder, Unit};

use crate::machine::Machine;

type Pass<'a> = &'a dyn Fn(&Builder);

pub fn run(unit: Unit, machine: &Machine) -> Result<(), CompileError> {
    let target = machine.cpu.target();
    let passes: [(&str, Pass); 11] = [
        ("cut_long", &blocks::cut_long),
        ("localise_addresses", &slices::localise_addresses),
        ("conceal_roots", &roots::conceal),
        ("take_detours", &|llvm| detours::take(llvm, &target)),
        ("keep_blends", &|llvm| blends::keep(llvm, &target)),
        ("combine_as_scalars", &splats::combine_as_scalars),
        ("reform_masks", &|llvm| masks::reform(llvm, &target)),
        ("shorten_sums", &sums::shorten),
        ("join_logic", &|llvm| ternary::join(llvm, &target)),
        ("read_from_memory", &lanes::read_from_memory),
        ("keep_rising", &order::keep_rising),
    ];
    for (name, pass) in passes {
        pass(&Builder::new(unit));
        machine.check(unit, name)?;
    }
    Ok(())
}
