//! Finds the reads of local memory that cannot race, so that the host need not hear of them.
//!
//! A *phase* is all that work-items can do between one barrier for local memory and the next. If
//! all of them meet at the same barriers, and no phase both reads and writes an object, the
//! barriers order every such read with every write. Tiled kernels spend most of their time there.

use ferrocl_ir::{Block, Cfg, Function, Inst, Op, Space, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::objects::{Objects, Origins};
use crate::ordering::{Flags, Kind, classify};
use crate::protocol::LOCAL_FENCE;
use crate::touches::touches;

fn ends_phase(function: &Function, inst: &Inst) -> bool {
    let flags = match classify(inst) {
        Some((Kind::Group, Flags::Fixed(flags))) => flags,
        Some((Kind::Group, Flags::FirstOperand)) => function.bits(inst.args[0]).unwrap_or(0),
        _ => 0,
    };
    flags & LOCAL_FENCE != 0
}

/// The instructions of the phase that starts at a position in a block.
fn phase(function: &Function, start: (Block, usize)) -> Vec<&Inst> {
    let (mut insts, mut seen, mut work) = (Vec::new(), FxHashSet::default(), vec![start]);
    while let Some((block, first)) = work.pop() {
        let data = &function.blocks[block];
        let rest = &data.insts[first..];
        let end = rest.iter().position(|inst| ends_phase(function, inst));
        insts.extend(&rest[..end.unwrap_or(rest.len())]);
        if end.is_none() {
            work.extend(
                data.terminator
                    .successors()
                    .filter(|&next| seen.insert(next))
                    .map(|next| (next, 0)),
            );
        }
    }
    insts
}

/// The results of the loads that cannot race, in a kernel whose work-items all meet at the same
/// barriers. `origins` has every address that is accessed.
pub fn ordered_reads(
    function: &Function,
    objects: &Objects,
    origins: &FxHashMap<Value, Origins>,
) -> FxHashSet<Value> {
    let is_local =
        |origin: &Option<usize>| origin.is_some_and(|at| objects.all[at].space == Space::Local);
    let is_local_read = |inst: &&Inst| {
        matches!(inst.op, Op::Load(_)) && origins[&inst.args[0]].iter().all(is_local)
    };
    // Before the first barrier the host may not have started on the group yet.
    let first = phase(function, (function.entry(), 0));
    let mut doubtful: FxHashSet<Value> =
        first.into_iter().filter(is_local_read).map(Inst::result).collect();
    // An async copy goes on across barriers, until it is waited for.
    let all = function.insts().flat_map(|inst| touches(function, inst));
    let copied = Vec::from_iter(all.filter(|touch| touch.action.is_async()));

    for &block in Cfg::new(function).order() {
        let insts = function.blocks[block].insts.iter().enumerate();
        for (at, _) in insts.filter(|(_, inst)| ends_phase(function, inst)) {
            let phase = phase(function, (block, at + 1));
            let touched =
                phase.iter().flat_map(|inst| touches(function, inst)).chain(copied.iter().copied());
            let writes = touched.filter(|touch| touch.action.writes());
            let written =
                FxHashSet::from_iter(writes.flat_map(|touch| origins[&touch.address].clone()));
            let is_written = |read: &&Inst| {
                written.contains(&None)
                    || origins[&read.args[0]].iter().any(|it| written.contains(it))
            };
            doubtful.extend(
                phase.into_iter().filter(is_local_read).filter(is_written).map(Inst::result),
            );
        }
    }
    let reads = function.insts().filter(is_local_read).map(Inst::result);
    reads.filter(|read| !doubtful.contains(read)).collect()
}
