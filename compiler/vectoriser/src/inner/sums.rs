//! Recognises the variables that a loop only adds to.
//!
//! The order of a sum of floats decides its bits. So the passes work out their terms side by side,
//! and the terms are then added one after another. A pass that skips an addition gives a term that
//! changes nothing.

use ferrocl_ir::{BinaryOp, Block, Function, Inst, Op, Type, Value};
use rustc_hash::FxHashMap;

/// One addition to a variable.
pub struct Addition {
    pub inst: Inst,
    /// Which of its operands is the variable.
    pub position: usize,
    /// The bits of its other operands that leave the variable as it is.
    pub neutral: Vec<u64>,
    /// The select that keeps its result or the earlier value, and the operand that is the result.
    pub choice: Option<(Inst, usize)>,
}

pub struct Sum {
    /// In the order in which a pass does those that it does.
    pub additions: Vec<Addition>,
}

fn neutral(inst: &Inst, position: usize, ty: Type) -> Option<Vec<u64>> {
    let sign = 1 << (ty.scalar.bits() - 1);
    Some(match (&inst.op, position) {
        (Op::Binary(BinaryOp::FAdd, _), _) => vec![sign],
        (Op::Binary(BinaryOp::FSub | BinaryOp::Sub, _), 0) => vec![0],
        (Op::Binary(BinaryOp::Add | BinaryOp::Or | BinaryOp::Xor, _), _) => vec![0],
        (Op::Fma, 2) => vec![sign, 0],
        _ => return None,
    })
}

impl Sum {
    /// Follows a parameter of the first block to `next`. Each block must start with the value that
    /// those before it ended with, and nothing but the next addition may use a value on the way.
    pub fn follow(
        function: &Function,
        blocks: &[Block],
        param: Value,
        next: Value,
    ) -> Option<Self> {
        let (mut additions, mut versions) = (Vec::<Addition>::new(), vec![param]);
        let mut at_end = FxHashMap::<Block, Value>::default();
        for &block in blocks {
            let data = &function.blocks[block];
            let sources = blocks.iter().filter_map(|it| Some((it, *at_end.get(it)?)));
            let arrivals = Vec::from_iter(sources.flat_map(|(&source, value)| {
                let edges = function.blocks[source].terminator.edges().iter();
                edges.filter(|edge| edge.target == block).map(move |edge| (edge, value))
            }));
            let mut current = arrivals.first().map_or(param, |arrival| arrival.1);
            let carries = |&at: &usize| arrivals.iter().any(|it| versions.contains(&it.0.args[at]));
            match Vec::from_iter((0..data.params.len()).filter(carries))[..] {
                [] if arrivals.iter().all(|arrival| arrival.1 == current) => {}
                [at] if arrivals.iter().all(|(edge, value)| edge.args[at] == *value) => {
                    current = data.params[at];
                    versions.push(current);
                }
                _ => return None,
            }
            // The value before the latest addition, while a select may still go back to it.
            let mut before = None;
            for inst in &data.insts {
                let is_version = |&at: &usize| versions.contains(&inst.args[at]);
                match Vec::from_iter((0..inst.args.len()).filter(is_version))[..] {
                    [] => continue,
                    [position] if inst.args[position] == current => {
                        let neutral = neutral(inst, position, function.ty(param))?;
                        additions.push(Addition {
                            inst: inst.clone(),
                            position,
                            neutral,
                            choice: None,
                        });
                        before = Some(current);
                    }
                    [1, 2] if inst.op == Op::Select => {
                        let kept = [1, 2].into_iter().find(|&at| inst.args[at] == current)?;
                        (before.take()? == inst.args[3 - kept]).then_some(())?;
                        additions.last_mut()?.choice = Some((inst.clone(), kept));
                    }
                    _ => return None,
                }
                current = inst.result();
                versions.push(current);
            }
            if data.terminator.operands().iter().any(|operand| versions.contains(operand)) {
                return None;
            }
            at_end.insert(block, current);
        }
        (at_end[blocks.last()?] == next).then_some(Self { additions })
    }
}
