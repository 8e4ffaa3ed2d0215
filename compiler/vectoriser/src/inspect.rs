//! Works out the [`Traits`] of a linked kernel.

use ferrocl_ir::abi::{GROUP_SCRATCH_BYTES, HOST_PREFIX, LOCAL_GAP};
use ferrocl_ir::{ArgumentKind, Function, Module, Op, Query, Space};

use crate::needed::has_needed;
use crate::traits::{Traits, is_sub_group_op, local_footprint, sub_group_size};
use crate::{grid_stride, streams, tallies, trip_counts, waiting};

pub fn inspect(module: &Module) -> Traits {
    let kernel = &module.kernels[0];
    let ops = || module.functions.values().flat_map(Function::insts).map(|inst| &inst.op);
    let variables = module.variables.values().filter(|variable| variable.space == Space::Local);
    let scratch = ops().any(|op| *op == Op::Query(Query::GroupScratch));
    let local_bytes = variables
        .map(local_footprint)
        .fold(if scratch { GROUP_SCRATCH_BYTES + LOCAL_GAP } else { 0 }, u64::saturating_add);
    let has_local_arguments = kernel
        .arguments
        .iter()
        .any(|argument| argument.kind == ArgumentKind::Pointer(Space::Local));
    let observes = |op: &Op| match op {
        Op::Query(Query::LocalSize(_)) => !kernel.uniform_groups,
        Op::Query(Query::LocalId(_) | Query::GroupId(_) | Query::LocalLinearId) => true,
        op => *op == Op::Barrier || is_sub_group_op(op),
    };
    let slots = module.functions.values().flat_map(|function| function.slots.values());
    let may_wait = waiting::may_wait(module);
    let (tallies, wide_tallies) = if may_wait { (0, 0) } else { tallies::arguments(module) };
    Traits {
        observes_groups: local_bytes > 0 || has_local_arguments || has_needed(module, observes),
        names_groups: ops().any(observes),
        has_barriers: ops().any(|op| *op == Op::Barrier),
        has_loops: module.functions.values().any(trip_counts::repeats),
        may_wait,
        has_data_loops: may_wait || trip_counts::has_data_loops(module),
        stride_bounds: grid_stride::bounds(module),
        tallies,
        wide_tallies,
        outputs: if may_wait { 0 } else { streams::outputs(module) },
        calls_host: ops().any(|op| matches!(op, Op::Call(name) if name.starts_with(HOST_PREFIX))),
        sub_group_size: sub_group_size(module),
        local_bytes,
        private_bytes: slots.map(|slot| slot.size).fold(0, u64::saturating_add),
        instructions: ops().count() as u64,
    }
}
