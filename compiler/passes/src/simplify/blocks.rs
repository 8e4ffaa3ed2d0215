//! Skips empty blocks and joins straight lines of blocks.

use ferrocl_ir::{Function, Terminator};

use crate::{Replacements, remove_unreachable_blocks};

/// Returns whether anything changed.
pub(super) fn join(function: &mut Function) -> bool {
    let cfg = remove_unreachable_blocks(function);
    let mut changed = false;
    let mut replacements = Replacements::default();
    for &block in cfg.order() {
        while let Terminator::Jump(edge) = &function.blocks[block].terminator
            && cfg.predecessors(edge.target).len() == 1
        {
            let target = edge.target;
            let mut next = std::mem::take(&mut function.blocks[target]);
            let data = &mut function.blocks[block];
            for (param, arg) in next.params.into_iter().zip(data.terminator.uses()) {
                replacements.insert(param, arg);
            }
            data.insts.append(&mut next.insts);
            (data.terminator, data.location) = (next.terminator, next.location);
            changed = true;
        }
    }
    replacements.apply(function);

    for &block in cfg.order().iter().rev() {
        let mut terminator = std::mem::take(&mut function.blocks[block].terminator);
        for edge in terminator.edges_mut() {
            let data = &function.blocks[edge.target];
            // An empty loop header stays, or its loop would fuse with one inside it.
            if let Terminator::Jump(onward) = &data.terminator
                && (data.params.is_empty() && data.insts.is_empty())
                && let Some(&last) = cfg.predecessors(edge.target).last()
                && cfg.position(last) < cfg.position(edge.target)
            {
                edge.clone_from(onward);
                changed = true;
            }
        }
        function.blocks[block].terminator = terminator;
    }
    changed
}
