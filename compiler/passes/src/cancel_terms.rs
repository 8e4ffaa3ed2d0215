//! Turns `(a + b) - a` into `b`, as the compilers of GPUs do under relaxed math. That undoes
//! compensated sums and rounding by a large constant, so only shaking asks for it.

use ferrocl_ir::abi::VARIABLE_PREFIX;
use ferrocl_ir::{BinaryOp, Function, Op, Value};
use rustc_hash::FxHashMap;

use crate::{Replacements, promote};

/// The operands of each instruction of one kind, by its result.
fn operands(function: &Function, wanted: BinaryOp) -> FxHashMap<Value, [Value; 2]> {
    let insts =
        function.insts().filter(|inst| matches!(inst.op, Op::Binary(op, _) if op == wanted));
    insts.map(|inst| (inst.result(), [inst.args[0], inst.args[1]])).collect()
}

pub fn cancel_terms(function: &mut Function) {
    // Checks need the function's variables as they are, so only a copy has them promoted.
    let mut promoted = function.clone();
    for data in promoted.blocks.values_mut() {
        data.insts
            .retain(|it| !matches!(&it.op, Op::Call(name) if name.starts_with(VARIABLE_PREFIX)));
    }
    promote(&mut promoted);
    let (sums, as_written) =
        (operands(&promoted, BinaryOp::FAdd), operands(function, BinaryOp::FAdd));
    let mut cancelled = Replacements::default();
    for (difference, [sum, term]) in operands(&promoted, BinaryOp::FSub) {
        if let Some(at) = sums.get(&sum).and_then(|terms| terms.iter().position(|&it| it == term)) {
            cancelled.insert(difference, as_written[&sum][1 - at]);
        }
    }
    cancelled.apply(function);
}
