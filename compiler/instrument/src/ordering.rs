//! Which instructions and built-ins order memory, and who must meet at them.

use ferrocl_ir::{Inst, Op};

use crate::emit::{Mark, callee};
use crate::protocol::{ENDS_ASYNC_COPIES, GLOBAL_FENCE, LOCAL_FENCE, ORDERS_ASYNC_COPIES};

const BOTH_FENCES: u64 = LOCAL_FENCE | GLOBAL_FENCE;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// The whole work-group must meet here.
    Group,
    /// The whole sub-group must meet here.
    SubGroup,
    /// Any part of a sub-group may meet here.
    Exchange,
    Fence,
}

#[derive(Clone, Copy)]
pub enum Flags {
    FirstOperand,
    Fixed(u64),
}

/// The built-ins, by the start of their names. The first row that fits counts.
const FUNCTIONS: [(&str, Kind, Flags); 21] = {
    use {Flags::*, Kind::*};
    [
        ("barrier", Group, FirstOperand),
        ("work_group_barrier", Group, FirstOperand),
        ("wait_group_events", Group, Fixed(LOCAL_FENCE | ENDS_ASYNC_COPIES)),
        ("async_work_group_copy_fence", Group, Fixed(ORDERS_ASYNC_COPIES)),
        ("work_group_", Group, Fixed(BOTH_FENCES)),
        ("sub_group_barrier", SubGroup, FirstOperand),
        ("sub_group_reduce_", SubGroup, Fixed(BOTH_FENCES)),
        ("sub_group_scan_", SubGroup, Fixed(BOTH_FENCES)),
        ("sub_group_any", SubGroup, Fixed(BOTH_FENCES)),
        ("sub_group_all", SubGroup, Fixed(BOTH_FENCES)),
        ("sub_group_broadcast_first", Exchange, Fixed(BOTH_FENCES)),
        ("sub_group_broadcast", SubGroup, Fixed(BOTH_FENCES)),
        ("sub_group_", Exchange, Fixed(BOTH_FENCES)),
        ("intel_sub_group_broadcast", SubGroup, Fixed(BOTH_FENCES)),
        ("intel_sub_group_reduce_", SubGroup, Fixed(BOTH_FENCES)),
        ("intel_sub_group_scan_", SubGroup, Fixed(BOTH_FENCES)),
        ("intel_sub_group_shuffle", Exchange, Fixed(BOTH_FENCES)),
        ("mem_fence", Fence, FirstOperand),
        ("read_mem_fence", Fence, FirstOperand),
        ("write_mem_fence", Fence, FirstOperand),
        ("atomic_work_item_fence", Fence, FirstOperand),
    ]
};

fn find(name: &str) -> Option<(Kind, Flags)> {
    FUNCTIONS.iter().find(|row| name.starts_with(row.0)).map(|row| (row.1, row.2))
}

/// What an instruction is, if it orders memory, and where its flags come from.
pub fn classify(inst: &Inst) -> Option<(Kind, Flags)> {
    let kind = match inst.op {
        // SPIR-V's wait for async copies is one of these.
        Op::Barrier => return Some((Kind::Group, Flags::Fixed(BOTH_FENCES | ENDS_ASYNC_COPIES))),
        Op::SubGroupBallot => Kind::SubGroup,
        Op::Fence => Kind::Fence,
        _ if Mark::Order.is(inst) => Kind::Fence,
        _ => return find(callee(inst)?),
    };
    Some((kind, Flags::Fixed(BOTH_FENCES)))
}

/// Whether a built-in of this name must stay a call for [`classify`] to see it.
pub fn is_known(name: &str) -> bool {
    find(name).is_some()
}

pub fn orders_memory(inst: &Inst) -> bool {
    classify(inst).is_some()
}

pub fn is_collective(inst: &Inst) -> bool {
    classify(inst).is_some_and(|(kind, _)| kind != Kind::Fence)
}
