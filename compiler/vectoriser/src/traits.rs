//! What the runtime needs to know about a kernel before any code exists, and the tests of single
//! functions and instructions that the passes share with [`inspect`](crate::inspect()).

use ferrocl_ir::abi::{ACCESS_PREFIX, ALIGN, LOCAL_GAP, RARE_PREFIX, SUB_GROUP_SIZE};
use ferrocl_ir::{BlockData, Function, Inst, Module, Op, Variable};
use ferrocl_passes::Cfg;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Traits {
    /// Whether the kernel can tell one work-group from another. If not, a tile may be any box.
    pub observes_groups: bool,
    /// Whether it has a local or group id, even one that it only hands around.
    pub names_groups: bool,
    pub has_barriers: bool,
    pub has_loops: bool,
    /// Whether some loop may go round until another work-item, another group or the host ends it.
    /// The work-items of a tile then take turns, and each keeps its private memory meanwhile.
    pub may_wait: bool,
    /// Whether some loop's trip count may depend on anything but ids, sizes, constants and scalar
    /// integer arguments. It holds whenever `may_wait` does.
    pub has_data_loops: bool,
    /// For each dimension, a bit for each argument that bounds a grid-stride loop along it.
    pub stride_bounds: [u64; 3],
    /// A bit for each buffer argument that is only added to, by atomics whose results have no use.
    pub tallies: u64,
    /// Those of them whose elements have 64 bits. The others have 32.
    pub wide_tallies: u64,
    /// A bit for each argument that is only stored to.
    pub outputs: u64,
    pub calls_host: bool,
    pub sub_group_size: u32,
    /// The size of the kernel's own local variables, a multiple of [`ALIGN`].
    pub local_bytes: u64,
    /// The private variables of one work-item that need memory.
    pub private_bytes: u64,
    pub instructions: u64,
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

pub fn uses_sub_groups(module: &Module) -> bool {
    module.functions.values().flat_map(Function::insts).any(|inst| is_sub_group_op(&inst.op))
}

/// The room that a local variable takes in the arena, with the slack to align it and its gap.
pub(crate) fn local_footprint(variable: &Variable) -> u64 {
    let slack = u64::from(variable.align).saturating_sub(ALIGN);
    variable
        .size
        .saturating_add(slack + LOCAL_GAP)
        .checked_next_multiple_of(ALIGN)
        .unwrap_or(u64::MAX)
}

pub(crate) fn has_cycle(function: &Function) -> bool {
    let mut seen = vec![false; function.blocks.len()];
    Cfg::new(function).order().iter().any(|&block| {
        seen[block.as_u32() as usize] = true;
        function.blocks[block].terminator.successors().any(|next| seen[next.as_u32() as usize])
    })
}
