//! What the runtime needs to know about a kernel before any code exists.

use ferrocl_ir::abi::{
    ACCESS_PREFIX, ALIGN, GROUP_SCRATCH_BYTES, HOST_PREFIX, RARE_PREFIX, SUB_GROUP_SIZE,
};
use ferrocl_ir::{ArgumentKind, BlockData, Function, Inst, Module, Op, Query, Space, Variable};
use ferrocl_passes::Cfg;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Traits {
    /// Whether the kernel can tell one work-group from another. If not, a tile may be any box.
    pub observes_groups: bool,
    pub has_barriers: bool,
    pub has_loops: bool,
    pub may_wait: bool,
    pub has_data_loops: bool,
    pub calls_host: bool,
    pub sub_group_size: u32,
    /// The size of the kernel's own local variables, a multiple of [`ALIGN`].
    pub local_bytes: u64,
    /// The private variables of one work-item that need memory.
    pub private_bytes: u64,
    pub instructions: u64,
}

pub fn inspect(module: &Module) -> Traits {
    let kernel = &module.kernels[0];
    let ops = || module.functions.values().flat_map(Function::insts).map(|inst| &inst.op);
    let variables = module.variables.values().filter(|variable| variable.space == Space::Local);
    let scratch = ops().any(|op| *op == Op::Query(Query::GroupScratch));
    let local_bytes = variables
        .map(local_footprint)
        .fold(if scratch { GROUP_SCRATCH_BYTES } else { 0 }, u64::saturating_add);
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
    Traits {
        observes_groups: local_bytes > 0 || has_local_arguments || ops().any(observes),
        has_barriers: ops().any(|op| *op == Op::Barrier),
        has_loops: module.functions.values().any(has_cycle),
        may_wait: module.functions.values().any(has_cycle)
            && ops().any(|op| matches!(op, Op::Atomic(_))),
        has_data_loops: module.functions.values().any(has_cycle),
        calls_host: ops().any(|op| matches!(op, Op::Call(name) if name.starts_with(HOST_PREFIX))),
        sub_group_size: sub_group_size(module),
        local_bytes,
        private_bytes: slots.map(|slot| slot.size).fold(0, u64::saturating_add),
        instructions: ops().count() as u64,
    }
}

pub(crate) fn tells_of_access(inst: &Inst) -> bool {
    matches!(&inst.op, Op::Call(name) if name.starts_with(ACCESS_PREFIX))
}

/// Whether a block reports a fault, or stops the kernel.
pub(crate) fn is_alarm(block: &BlockData) -> bool {
    block
        .insts
        .iter()
        .any(|inst| matches!(&inst.op, Op::Call(name) if name.starts_with(RARE_PREFIX)))
}

pub(crate) fn sub_group_size(module: &Module) -> u32 {
    module.kernels[0].required_sub_group_size.unwrap_or(SUB_GROUP_SIZE)
}

pub(crate) fn is_sub_group_op(op: &Op) -> bool {
    matches!(op, Op::SubGroupBallot | Op::SubGroupShuffle)
}

/// The room that a local variable takes in the arena, with the slack to align it there.
pub(crate) fn local_footprint(variable: &Variable) -> u64 {
    let slack = u64::from(variable.align).saturating_sub(ALIGN);
    variable.size.saturating_add(slack).checked_next_multiple_of(ALIGN).unwrap_or(u64::MAX)
}

pub(crate) fn has_cycle(function: &Function) -> bool {
    let mut seen = vec![false; function.blocks.len()];
    Cfg::new(function).order().iter().any(|&block| {
        seen[block.as_u32() as usize] = true;
        function.blocks[block].terminator.successors().any(|next| seen[next.as_u32() as usize])
    })
}
