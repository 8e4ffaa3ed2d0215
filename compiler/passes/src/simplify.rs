//! The cheap clean-up that runs between other passes. It never changes a value.

mod blocks;
mod identities;
mod numbering;

use ferrocl_ir::Function;

use crate::dead_code::{remove_unused_slots, sweep};

/// A round follows facts forward through the whole function, and only those that go around a loop
/// need another. The limit keeps the time linear.
const MAX_ROUNDS: usize = 8;

/// Folds constants and branches, applies identities, shares equal pure instructions, removes dead
/// code and unused slots, and joins blocks. Unreachable blocks are left empty.
///
/// `Build` is never folded, so what [`scalarise`](crate::scalarise()) promises stays true.
pub fn simplify(function: &mut Function) {
    for _ in 0..MAX_ROUNDS {
        let changed = numbering::run(function) | blocks::join(function) | sweep(function);
        if !changed {
            break;
        }
    }
    remove_unused_slots(function);
}
