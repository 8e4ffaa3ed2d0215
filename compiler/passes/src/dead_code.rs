//! Removes what cannot run and what nothing needs.

use cranelift_entity::{PrimaryMap, SecondaryMap};
use ferrocl_ir::{Block, BlockData, Cfg, Function, Op, Value};

use crate::edges::incoming;

/// Empties the blocks that the entry does not reach, and returns the graph of the rest.
pub fn remove_unreachable_blocks(function: &mut Function) -> Cfg {
    let cfg = Cfg::new(function);
    for (_, data) in function.blocks.iter_mut().filter(|(block, _)| !cfg.is_reachable(*block)) {
        *data = BlockData::default();
    }
    cfg
}

/// Removes unreachable code, and the instructions and block parameters that no effect, branch or
/// result depends on. Slots stay.
pub fn remove_dead_code(function: &mut Function) {
    sweep(function);
}

/// Returns whether a value was removed.
pub(crate) fn sweep(function: &mut Function) -> bool {
    let cfg = remove_unreachable_blocks(function);
    let live = live_values(function, &cfg);
    let mut changed = false;
    for &block in cfg.order() {
        let mut terminator = std::mem::take(&mut function.blocks[block].terminator);
        for edge in terminator.edges_mut() {
            let mut params = function.blocks[edge.target].params.iter();
            edge.args.retain(|_| params.next().is_some_and(|&param| live[param]));
        }
        function.blocks[block].terminator = terminator;
    }
    for data in function.blocks.values_mut() {
        let before = data.params.len() + data.insts.len();
        data.params.retain(|&param| live[param]);
        data.insts.retain(|inst| inst.op.has_effect() || live[inst.result()]);
        changed |= data.params.len() + data.insts.len() < before;
    }
    changed
}

#[derive(Clone, Copy, Default)]
enum Origin {
    /// A constant, or the result of an instruction whose operands are live in any case.
    #[default]
    Settled,
    Param(Block, u32),
    Inst(Block, u32),
}

fn live_values(function: &Function, cfg: &Cfg) -> SecondaryMap<Value, bool> {
    let mut origins = SecondaryMap::with_capacity(function.values().len());
    let mut pending = function.params().to_vec();
    for (block, data) in &function.blocks {
        for (index, &param) in (0..).zip(&data.params) {
            origins[param] = Origin::Param(block, index);
        }
        for (index, inst) in (0..).zip(&data.insts) {
            if inst.op.has_effect() {
                pending.extend(&inst.args);
            } else {
                origins[inst.result()] = Origin::Inst(block, index);
            }
        }
        pending.extend(data.terminator.operands());
    }
    let incoming = incoming(function, cfg);
    let mut live = SecondaryMap::with_capacity(function.values().len());
    while let Some(value) = pending.pop() {
        if std::mem::replace(&mut live[value], true) {
            continue;
        }
        match origins[value] {
            Origin::Settled => {}
            Origin::Param(block, index) => {
                pending
                    .extend(incoming[block].iter().map(|at| at.get(function).args[index as usize]));
            }
            Origin::Inst(block, index) => {
                pending.extend(&function.blocks[block].insts[index as usize].args);
            }
        }
    }
    live
}

/// Drops the slots whose address nothing takes, and renumbers the rest.
pub(crate) fn remove_unused_slots(function: &mut Function) {
    let old = std::mem::replace(&mut function.slots, PrimaryMap::new());
    let mut renumbered = SecondaryMap::<_, Option<_>>::new();
    for inst in function.blocks.values_mut().flat_map(|data| &mut data.insts) {
        if let Op::SlotAddress(slot) = &mut inst.op {
            *slot = *renumbered[*slot].get_or_insert_with(|| function.slots.push(old[*slot]));
        }
    }
}
