//! The form of control flow that the analysis needs.

use cranelift_entity::SecondaryMap;
use ferrocl_ir::Function;
use ferrocl_passes::{Cfg, Dominators, Loops};

use crate::definitions::Definitions;

/// Brings control flow into that form, and merges no blocks.
pub fn canonicalise(function: &mut Function) {
    ferrocl_passes::lower_switches(function);
    ferrocl_passes::make_reducible(function);
    ferrocl_passes::lower_switches(function);
    ferrocl_passes::canonicalise_loops(function);
    forward_through_latches(function);
}

/// Replaces each parameter of a latch that gets the same value on every edge. After a divergent
/// branch, the analysis would take the parameter to differ between work-items.
fn forward_through_latches(function: &mut Function) {
    let cfg = Cfg::new(function);
    let loops = Loops::new(function, &cfg, &Dominators::new(&cfg));
    let (definitions, mut same) = (Definitions::new(function), SecondaryMap::new());
    for cycle in loops.all() {
        let sources = cfg.predecessors(loops.header(cycle)).iter();
        let latches = sources.filter(|&&block| loops.contains(cycle, block));
        for &param in latches.flat_map(|&latch| &function.blocks[latch].params) {
            let passed = definitions.incoming(param);
            let is_of_this_loop =
                |value| definitions.block(value).and_then(|home| loops.of(home)) == Some(cycle);
            same[param] = passed
                .first()
                .copied()
                .filter(|&first| is_of_this_loop(first) && passed.iter().all(|&it| it == first));
        }
    }
    function.replace_uses(|value| same[value].unwrap_or(value));
}
