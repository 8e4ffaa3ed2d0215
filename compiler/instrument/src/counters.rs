//! Coverage: a counter for each block of the program, and for each way out of a branch.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use ferrocl_ir::{
    AtomicOp, Block, Builder, Cfg, Function, Location, Module, Name, Op, Order, Type,
};
use serde::{Deserialize, Serialize};

use crate::emit::{Mark, Parameters, prepend, rewrite, word};
use crate::protocol::Hidden;

/// What the counters of one function count. The first counts its calls.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Counters {
    pub function: Name,
    pub count: usize,
    pub lines: Vec<Line>,
    pub branches: Vec<Branch>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Line {
    pub file: u16,
    pub line: u32,
    /// The counters of the blocks that have code on the line.
    pub blocks: Vec<usize>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Branch {
    pub location: Location,
    /// A counter for each way out.
    pub ways: Range<usize>,
}

impl Counters {
    pub fn of(name: &Name, function: &Function) -> Self {
        let cfg = Cfg::new(function);
        let (mut count, mut branches) = (cfg.order().len(), Vec::new());
        let [mut lines, mut jumps] = [(); 2].map(|()| BTreeMap::<_, BTreeSet<usize>>::new());
        for (counter, data) in cfg.order().iter().map(|&block| &function.blocks[block]).enumerate()
        {
            // What computes a constant stands in the first block, wherever it is used.
            let insts = data.insts.iter().filter(|inst| counter > 0 || !inst.op.is_pure());
            for Location { file, line, .. } in insts.map(|inst| inst.location) {
                lines.entry((file, line)).or_default().insert(counter);
            }
            let ways = data.terminator.edges().len();
            let table = if ways > 1 { &mut lines } else { &mut jumps };
            table.entry((data.location.file, data.location.line)).or_default().insert(counter);
            if ways > 1 {
                branches.push(Branch { location: data.location, ways: count..count + ways });
                count += ways;
            }
        }
        // A jump may have the line of a statement that it skips, so it counts only as a line of its own.
        jumps.extend(lines);
        let lines = jumps.into_iter().filter(|((_, line), _)| *line != 0);
        let lines =
            lines.map(|((file, line), blocks)| Line { file, line, blocks: Vec::from_iter(blocks) });
        Self { function: name.clone(), count, lines: lines.collect(), branches }
    }
}

/// Marks what is to be counted in the program's functions, before anything changes their blocks.
pub fn mark(module: &mut Module, own: &BTreeSet<Name>) -> Vec<Counters> {
    let mut first = 0;
    let functions = module.functions.iter_mut().filter(|(name, _)| own.contains(*name));
    let mark_function = |(name, function): (&Name, &mut Function)| {
        let counters = Counters::of(name, function);
        let mut count = |builder: &mut Builder| {
            let counter = word(builder, first);
            builder.effect(Mark::Count.op(), &[counter]);
            first += 1;
        };
        let blocks: Vec<Block> = Cfg::new(function).order().into();
        blocks.iter().for_each(|&block| prepend(function, block, &mut count));
        for block in blocks {
            let mut terminator = std::mem::take(&mut function.blocks[block].terminator);
            let ways = Some(terminator.edges_mut()).filter(|edges| edges.len() > 1);
            for edge in ways.into_iter().flatten() {
                let way = function.add_block();
                let mut builder = Builder::new(function, way);
                count(&mut builder);
                builder.jump(std::mem::replace(edge, way.into()));
            }
            function.blocks[block].terminator = terminator;
        }
        counters
    };
    functions.map(mark_function).collect()
}

/// Turns the marks into additions. The counters are local memory, whose atomics take no lock, and
/// the vectoriser makes one of them for a whole row.
pub fn count(function: &mut Function, hidden: &Parameters) {
    rewrite(function, |builder, inst| {
        if !Mark::Count.is(&inst) {
            return builder.push(inst);
        }
        let address = builder.offset(hidden.get(Hidden::Counters), inst.args[0], 8);
        let one = word(builder, 1);
        builder.value(Op::Atomic(AtomicOp::Add, Order::Sequential), &[address, one], Type::I64);
    });
}
