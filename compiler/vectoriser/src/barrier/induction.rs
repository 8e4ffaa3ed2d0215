//! Splits a loop variable into a start of its own and a distance that the group shares.
//!
//! In `for (i = lid; ...; i += step) { barrier(); }`, keeping `i` for each work-item would cost
//! memory and hide that neighbours hold neighbouring values. As `lid + distance` it is computed
//! again after the barrier, from a distance that is kept once.

use ferrocl_ir::{BinaryOp, Block, Builder, Function, Type, Value};
use ferrocl_passes::{Cfg, Dominators, Loops};

use crate::counter::{self, Step};
use crate::definitions::Definitions;
use crate::vector::Analysis;

struct Induction {
    header: Block,
    preheader: Block,
    latch: Block,
    position: usize,
    /// The steps of one pass, each with the block in which it is worked out: before the loop if it
    /// can be, so that it is seen to be fixed.
    steps: Vec<(Step, Block)>,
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
            if !analysis.shape(param).is_uniform()
                && let Some(steps) =
                    shared_steps(function, &definitions, analysis, param, advanced[position])
            {
                let varies = |by| definitions.block(by).is_some_and(|it| loops.contains(cycle, it));
                let with_home =
                    |step: Step| (step, if varies(step.by) { latch } else { preheader });
                let steps = steps.into_iter().map(with_home).collect();
                found.push(Induction { header, preheader, latch, position, steps });
            }
        }
    }
    found
}

/// The steps that lead from a loop's variable to its next value, if the group shares them all.
fn shared_steps(
    function: &Function,
    definitions: &Definitions,
    analysis: &Analysis,
    variable: Value,
    mut next: Value,
) -> Option<Vec<Step>> {
    let mut steps = Vec::new();
    while next != variable || steps.is_empty() {
        let mut readings = Step::all(function, definitions, next).into_iter();
        let step = readings.find(|step| analysis.shape(step.by).is_uniform())?;
        next = step.from;
        steps.push(step);
    }
    Some(steps)
}

fn separate(function: &mut Function, induction: &Induction) {
    let Induction { header, preheader, latch, position, ref steps } = *induction;
    let variable = function.blocks[header].params[position];
    let sum = counter::addition(function.ty(variable));
    let ty = Some(function.ty(variable)).filter(|&ty| ty != Type::PTR).unwrap_or(Type::I64);
    let distance = function.add_value(ty);
    function.blocks[header].params[position] = distance;

    let zero = function.constant(ty, 0);
    let entering = &mut function.blocks[preheader].terminator.edges_mut()[0];
    let start = std::mem::replace(&mut entering.args[position], zero);

    let advanced = steps.iter().fold(distance, |sum, &(step, home)| {
        let further = step.distance(&mut Builder::new(function, home), 1);
        Builder::new(function, latch).binary(BinaryOp::Add, sum, further)
    });
    function.blocks[latch].terminator.edges_mut()[0].args[position] = advanced;

    Builder::new(function, header).define(variable, sum, &[start, distance]);
    function.blocks[header].insts.rotate_right(1);
}
