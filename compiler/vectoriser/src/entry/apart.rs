//! Keeps heavy code out of the entry function.
//!
//! LLVM can then compile the pieces side by side, and finds shallower nests of loops, which its time
//! grows with. A region moves out together with its loops over the tile, so that what its packets
//! share is still worked out once.

use std::cmp::Reverse;

use ferrocl_ir::{Builder, Function, Inst, Module, Name, Terminator};

use super::inputs::Inputs;
use super::{Callee, EntryPlan, RegionCode, RegionPlan, packets};
use crate::traits::has_cycle;
use crate::vector::Geometry;

/// It starts the names of the functions that must not be inlined.
const PREFIX: &str = "__ferrocl_apart_";

/// From this [`weight`] on, code is worth a thread of its own.
pub const LEAST_PART: usize = 80;

/// A region is worth setting apart from this weight on.
const HEAVY_REGION: usize = 250;

/// The weight that a region must run through in each tile, for a call to be a small share of that.
const LEAST_WORK: u64 = 3000;

/// What a loop is taken to multiply the work by, and how many packets a tile of unknown size has.
const USUAL_REPEATS: u64 = 8;

/// About how many machine instructions a function comes to, with registers of this size.
pub fn weight(function: &Function, register_bits: u32) -> usize {
    let registers = |inst: &Inst| {
        let bytes = inst.args.iter().chain(&inst.results).map(|&it| function.ty(it).bytes());
        bytes.max().unwrap_or(1).div_ceil(register_bits / 8) as usize
    };
    function.insts().map(registers).sum()
}

/// Sets apart the general versions that seldom stand in for their fast one, and then the heavy
/// regions, for as long as the entry function keeps a part's worth.
pub fn choose(
    module: &mut Module,
    regions: &mut [RegionPlan],
    geometry: &Geometry,
    register_bits: u32,
) {
    let weigh = |module: &Module, it: &Callee| weight(&module.functions[&it.name], register_bits);
    let loops = |module: &Module, it: &Callee| has_cycle(&module.functions[&it.name]);
    for (index, RegionPlan { code, .. }) in regions.iter_mut().enumerate() {
        // In a group, a test of the local id may refuse one of the few packets every time.
        if let (Some(_), Some(general)) = (&code.fast, &mut code.general)
            && weigh(module, general) >= LEAST_PART
            && (geometry.size.is_none() || loops(module, general))
        {
            let function = module.functions.remove(&general.name).expect("it was just weighed");
            general.name = format!("{PREFIX}general_{index}").into();
            module.functions.insert(general.name.clone(), function);
        }
    }
    let work = |main: &Callee| {
        let items = geometry.size.map(|size| size.into_iter().map(u64::from).product::<u64>());
        let packets = items.map_or(USUAL_REPEATS, |items| items.div_ceil(main.lanes * main.rows));
        weigh(module, main) as u64 * packets * if loops(module, main) { USUAL_REPEATS } else { 1 }
    };
    let mut weighed = Vec::from_iter(regions.iter_mut().enumerate().map(|(index, region)| {
        let inlined = region.code.callees().filter(|it| !it.name.starts_with(PREFIX));
        (inlined.map(|it| weigh(module, it)).sum::<usize>(), index, region)
    }));
    weighed.sort_by_key(|&(weight, ..)| Reverse(weight));
    let mut left: usize = weighed.iter().map(|&(weight, ..)| weight).sum();
    for (weight, index, region) in weighed {
        if weight >= HEAVY_REGION
            && left - weight >= LEAST_PART
            && work(region.code.main()) >= LEAST_WORK
        {
            region.apart = Some(format!("{PREFIX}region_{index}").into());
            left -= weight;
        }
    }
}

/// Writes a call of the function that runs a region for a whole tile, and returns that function.
pub fn run(
    builder: &mut Builder,
    inputs: &Inputs,
    code: &RegionCode,
    plan: &EntryPlan,
    name: &Name,
) -> Function {
    let mut function = Function::new(&[], &[]);
    let entry = function.entry();
    let mut callee = Builder::new(&mut function, entry);
    let (inputs, arguments) = inputs.hand_over(builder.function, &mut callee, code);
    packets::run(&mut callee, &inputs, code, plan);
    callee.terminate(Terminator::Return(Vec::new()));
    ferrocl_passes::simplify(&mut function);
    builder.call(name.clone(), &arguments, &[]);
    function
}
