//! Keeps LLVM's simplification from moving plain accesses past a volatile load that may wait.
//!
//! OpenCL 1 programs guard data with a volatile flag and `mem_fence`. A fence for local memory needs
//! no instruction, as one thread runs the group. But other work-items do run while a loop yields, and
//! LLVM, which then sees the code of one work-item, would take that data for unchanged. So it is
//! shown a call of an unknown function after each such load.

use ferrocl_ir::{Function, Op, Value};

use crate::definitions::rewrite_insts;
use crate::observations::synchronises;

const MARKER: &str = "__ferrocl_host_others_may_run";

pub fn mark_polls(function: &mut Function) {
    if !synchronises(function) {
        return;
    }
    // A call can change the memory of a `restrict` parameter only if it is given the pointer.
    let pointers = function.restrict.iter().map(|&at| function.params()[at as usize]);
    let pointers: Vec<Value> = pointers.collect();
    rewrite_insts(function, |builder, inst| {
        let is_poll = matches!(inst.op, Op::Load(access) if access.volatile);
        builder.push(inst);
        if is_poll {
            builder.call(MARKER.into(), &pointers, &[]);
        }
    });
}

pub fn unmark_polls(function: &mut Function) {
    for data in function.blocks.values_mut() {
        data.insts.retain(|inst| !matches!(&inst.op, Op::Call(name) if **name == *MARKER));
    }
}
