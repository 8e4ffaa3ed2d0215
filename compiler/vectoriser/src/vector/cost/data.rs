//! Finds what makes a packet's time depend on the data, which no estimate can know.

use ferrocl_ir::{BinaryOp, Function, Inst, Op, Value};
use ferrocl_passes::Loop;
use rustc_hash::FxHashSet;

use crate::definitions::Definitions;
use crate::item::ItemFunction;
use crate::vector::Analysis;
use crate::vector::pattern::Pattern;
use crate::vector::shape::Certainty;

/// Whether a packet's time depends on the data or on the CPU's gathers, which no estimate knows.
pub fn rests_on_data(item: &ItemFunction, analysis: &Analysis) -> bool {
    let (function, flow) = (&item.function, &analysis.flow);
    let definitions = Definitions::new(function);
    let is_by_lane = |inst: &Inst| match inst.op {
        Op::Load(_) | Op::Store(_) => {
            let (shape, ty) = (analysis.shape(inst.args[0]), function.ty(inst.accessed()));
            Pattern::of(shape, ty) == Pattern::Scattered
        }
        Op::Atomic(..) => !analysis.shape(inst.args[0]).is_flat(),
        Op::Call(ref name) if let Some(callee) = item.callees.get(name) => !callee.is_predictable,
        _ => matches!(inst.op, Op::Call(_)) && !crate::traits::tells_of_access(inst),
    };
    let usual = flow.order.iter().filter(|block| !analysis.rare.contains(block));
    usual.flat_map(|&block| &function.blocks[block].insts).any(is_by_lane)
        || flow.loops.all().any(|cycle| {
            !analysis.rare.contains(&flow.loops.header(cycle))
                && ends_by_data(function, &definitions, analysis, cycle)
        })
}

/// Whether work-items leave a loop at quite different times. An exit that follows the ids, as in a
/// grid-stride loop, is taken by all at about one time.
pub(super) fn ends_by_data(
    function: &Function,
    definitions: &Definitions,
    analysis: &Analysis,
    cycle: Loop,
) -> bool {
    let flow = &analysis.flow;
    let terminators = flow.loops.blocks(cycle).iter().filter(|&&block| flow.is_divergent(block));
    let exits = terminators.map(|&block| &function.blocks[block].terminator).filter(|terminator| {
        terminator.successors().any(|target| !flow.loops.contains(cycle, target))
    });
    let mut work: Vec<Value> = exits.map(|terminator| terminator.operands()[0]).collect();
    let mut seen = FxHashSet::default();
    while let Some(value) = work.pop() {
        let shape = analysis.shape(value);
        if shape.certainty == Certainty::Varying {
            return true;
        }
        let is_inside = definitions.block(value).is_some_and(|it| flow.loops.contains(cycle, it));
        if let Some(inst) = definitions.inst(value).filter(|_| is_inside && !shape.has_scalar()) {
            if matches!(inst.op, Op::Binary(BinaryOp::SRem | BinaryOp::URem, _)) {
                return true;
            }
            work.extend(inst.args.iter().filter(|&&arg| seen.insert(arg)));
        }
    }
    false
}
