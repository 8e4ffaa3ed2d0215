//! Splits a loop variable into a start of its own and a distance that the group shares.
//!
//! In `for (i = lid; ...; i += step) { barrier(); }`, keeping `i` for each work-item would cost
//! memory and hide that neighbours hold neighbouring values. As `lid + distance` it is computed
//! again after the barrier, from a distance that is kept once.

use ferrocl_ir::{BinaryOp, Block, Builder, Conversion, Flags, Function, Op, Scalar, Type, Value};
use ferrocl_passes::{Cfg, Dominators, Loops};

use crate::definitions::Definitions;
use crate::vector::Analysis;

struct Induction {
    header: Block,
    preheader: Block,
    latch: Block,
    position: usize,
    /// How the variable advances, and by what.
    op: Op,
    step: Value,
}

/// Rewrites the loops of a function in canonical form, and says whether any changed.
pub fn separate_uniform_steps(function: &mut Function, analysis: &Analysis) -> bool {
    let inductions = find(function, analysis);
    for induction in &inductions {
        separate(function, induction);
    }
    !inductions.is_empty()
}

fn find(function: &Function, analysis: &Analysis) -> Vec<Induction> {
    let cfg = Cfg::new(function);
    let loops = Loops::new(function, &cfg, &Dominators::new(&cfg));
    let definitions = Definitions::new(function);
    let mut found = Vec::new();
    for cycle in loops.all() {
        let header = loops.header(cycle);
        let &[a, b] = cfg.predecessors(header) else { continue };
        let (preheader, latch) = if loops.contains(cycle, b) { (a, b) } else { (b, a) };
        let advanced = &function.blocks[latch].terminator.edges()[0].args;
        for (position, &param) in function.blocks[header].params.iter().enumerate() {
            let Some(inst) = definitions.inst(advanced[position]) else { continue };
            let step = match (&inst.op, &inst.args[..]) {
                (Op::Binary(BinaryOp::Add, _), &[step, from]) if from == param => step,
                (
                    Op::Binary(BinaryOp::Add | BinaryOp::Sub, _) | Op::Offset { .. },
                    &[from, step],
                ) if from == param => step,
                _ => continue,
            };
            let wanted = !analysis.shape(param).is_uniform() && !function.ty(param).is_vector();
            if wanted && analysis.shape(step).is_uniform() {
                let op = inst.op.clone();
                found.push(Induction { header, preheader, latch, position, op, step });
            }
        }
    }
    found
}

fn separate(function: &mut Function, induction: &Induction) {
    let Induction { header, preheader, latch, position, ref op, step } = *induction;
    let variable = function.blocks[header].params[position];
    let is_pointer = function.ty(variable) == Type::PTR;
    let ty = if is_pointer { Type::I64 } else { function.ty(variable) };
    let distance = function.add_value(ty);
    function.blocks[header].params[position] = distance;

    let zero = function.constant(ty, 0);
    let entering = &mut function.blocks[preheader].terminator.edges_mut()[0];
    let start = std::mem::replace(&mut entering.args[position], zero);

    let mut builder = Builder::new(function, latch);
    let advanced = match *op {
        Op::Offset { scale } => {
            let step = builder.resize(Conversion::SignExtend, step, Scalar::I64);
            let bytes = builder.binary_constant(BinaryOp::Mul, step, scale as u64);
            builder.binary(BinaryOp::Add, distance, bytes)
        }
        Op::Binary(BinaryOp::Sub, _) => builder.binary(BinaryOp::Sub, distance, step),
        _ => builder.binary(BinaryOp::Add, distance, step),
    };
    function.blocks[latch].terminator.edges_mut()[0].args[position] = advanced;

    let sum =
        if is_pointer { Op::Offset { scale: 1 } } else { Op::Binary(BinaryOp::Add, Flags::NONE) };
    Builder::new(function, header).define(variable, sum, &[start, distance]);
    function.blocks[header].insts.rotate_right(1);
}
