//! Estimates how many 32-bit words of a GPU's registers the values of one work-item need at once.
//!
//! A GPU's compiler reorders code to save registers, so values are counted only where it cannot: at the
//! header of a loop, at a barrier and at a write to memory. The estimate is meant to err on the low
//! side, since too high a figure would refuse a launch that the GPU runs.

use cranelift_entity::SecondaryMap;
use ferrocl_ir::{ArgumentKind, Block, Function, Inst, Module, Op, Scalar, Slot, Value};
use ferrocl_passes::{Cfg, Dominators, Loop, Loops};
use rustc_hash::FxHashSet;

use crate::barrier::live_values;
use crate::definitions::Definitions;

/// A larger private variable stays in memory on every GPU.
const LARGEST_VARIABLE_BYTES: u64 = 1024;

/// The most words that are live at once in the kernel of a linked module.
pub fn live_words(module: &Module) -> u64 {
    let mut module = module.clone();
    crate::inlining::flatten(&mut module);
    let (kernel, function) = (&module.kernels[0], &module.functions[&module.kernels[0].name]);
    let (cfg, definitions) = (Cfg::new(function), Definitions::new(function));
    let loops = Loops::new(function, &cfg, &Dominators::new(&cfg));
    let arguments = kernel.arguments.iter().zip(function.params());
    let structs = arguments.filter(|it| matches!(it.0.kind, ArgumentKind::Aggregate { .. }));
    let holders = holders(function, &cfg, &definitions, &structs.map(|it| *it.1).collect());
    let unrolled = Unrolled::new(function, &cfg, &loops);
    let variables = variables(function, &cfg, &definitions, &unrolled);

    let words = |live: &FxHashSet<Value>| -> u64 {
        let held: FxHashSet<Value> = live.iter().filter_map(|&value| holders[value]).collect();
        let types = held.into_iter().map(|value| function.ty(value));
        types.filter(|ty| ty.scalar != Scalar::Bool).map(|ty| u64::from(ty.bytes())).sum::<u64>()
            / 4
    };
    let kept_words = |position: usize| -> u64 {
        let kept =
            variables.iter().filter(|it| it.first_write < position && position <= it.last_read);
        kept.map(|it| it.words).sum()
    };
    let entering = live_values(function, &cfg, &definitions, cfg.order());
    let mut most = 0;
    for (position, &block) in cfg.order().iter().enumerate() {
        let data = &function.blocks[block];
        let onward = data.terminator.successors().flat_map(|next| &entering[cfg.position(next)]);
        let mut live: FxHashSet<Value> = onward.copied().chain(data.terminator.uses()).collect();
        for inst in data.insts.iter().rev() {
            inst.results.iter().for_each(|result| _ = live.remove(result));
            live.extend(&inst.args);
            match inst.op {
                Op::Barrier => most = most.max(words(&live) + kept_words(position)),
                Op::Store(_) | Op::Atomic(..) if slots(&definitions, inst.args[0]).is_empty() => {
                    most = most.max(words(&live));
                }
                _ => {}
            }
        }
        if let Some(cycle) = loops.of(block).filter(|&cycle| loops.header(cycle) == block) {
            let is_innermost = loops.blocks(cycle).iter().all(|&it| loops.of(it) == Some(cycle));
            let vanishes = is_innermost && unrolled.loops.contains(&cycle);
            most = most.max(words(&live) + if vanishes { 0 } else { kept_words(position) });
        }
    }
    most
}

/// For each value, the one that must be kept for it. A value that follows from one other needs no
/// register of its own, and one that follows from ids and arguments needs none at all.
fn holders(
    function: &Function,
    cfg: &Cfg,
    definitions: &Definitions,
    structs: &FxHashSet<Value>,
) -> SecondaryMap<Value, Option<Value>> {
    let mut holders = SecondaryMap::<Value, Option<Value>>::new();
    let reads_argument = |inst: &Inst| {
        matches!(inst.op, Op::Load(_))
            && definitions.roots(inst.args[0]).iter().all(|root| structs.contains(root))
    };
    for &block in cfg.order() {
        for &param in function.blocks[block].params.iter().filter(|_| block != function.entry()) {
            holders[param] = Some(param);
        }
        for inst in &function.blocks[block].insts {
            let mut sources = inst.args.iter().filter_map(|&arg| holders[arg]);
            let first = sources.next();
            let is_derived =
                (inst.op.is_pure() || reads_argument(inst)) && sources.all(|it| Some(it) == first);
            for &result in &inst.results {
                let is_smaller = |it| function.ty(result).bytes() < function.ty(it).bytes();
                let is_own = !is_derived || first.is_some_and(is_smaller);
                holders[result] = if is_own { Some(result) } else { first };
            }
        }
    }
    holders
}

/// The loops with a constant number of passes, and the values that are constants once those are unrolled.
struct Unrolled {
    loops: FxHashSet<Loop>,
    varies: SecondaryMap<Value, bool>,
}

impl Unrolled {
    fn new(function: &Function, cfg: &Cfg, all: &Loops) -> Self {
        let mut unrolled = Self { loops: all.all().collect(), varies: SecondaryMap::new() };
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            let Self { loops, varies } = &mut unrolled;
            for &block in cfg.order() {
                let data = &function.blocks[block];
                let counts =
                    all.of(block).is_some_and(|it| all.header(it) == block && loops.contains(&it));
                data.params.iter().for_each(|&param| varies[param] |= !counts);
                for inst in &data.insts {
                    let is_known = inst.op.is_pure() && !matches!(inst.op, Op::Query(_));
                    let is_known = is_known && inst.args.iter().all(|&arg| !varies[arg]);
                    inst.results.iter().for_each(|&result| varies[result] = !is_known);
                }
                for edge in data.terminator.edges() {
                    for (&param, &arg) in function.blocks[edge.target].params.iter().zip(&edge.args)
                    {
                        has_changed |= varies[arg] && !std::mem::replace(&mut varies[param], true);
                    }
                }
            }
            let count = loops.len();
            loops.retain(|&cycle| {
                all.blocks(cycle).iter().map(|&it| &function.blocks[it].terminator).any(|it| {
                    it.successors().any(|next| !all.contains(cycle, next))
                        && it.operands().iter().all(|&operand| !varies[operand])
                })
            });
            has_changed |= loops.len() < count;
        }
        unrolled
    }
}

fn slots(definitions: &Definitions, pointer: Value) -> Vec<Slot> {
    let slot = |root| match definitions.inst(root)?.op {
        Op::SlotAddress(slot) => Some(slot),
        _ => None,
    };
    definitions.roots(pointer).into_iter().filter_map(slot).collect()
}

/// A private array or struct that a GPU keeps in registers. Blocks are given by their positions.
#[derive(Clone, Copy)]
struct Variable {
    words: u64,
    first_write: usize,
    last_read: usize,
}

/// The variables that hold computed values, and whose indices are all constants after unrolling.
fn variables(
    function: &Function,
    cfg: &Cfg,
    definitions: &Definitions,
    unrolled: &Unrolled,
) -> Vec<Variable> {
    let unused = Variable { words: 0, first_write: usize::MAX, last_read: 0 };
    let mut all = SecondaryMap::<Slot, Variable>::with_default(unused);
    let mut in_memory = FxHashSet::default();
    let insts = |&block: &Block| function.blocks[block].insts.iter().map(move |it| (block, it));
    for (block, inst) in cfg.order().iter().flat_map(insts).filter(|it| !it.1.op.is_pure()) {
        let pointers = (0..).zip(&inst.args).filter(|it| function.ty(*it.1).scalar == Scalar::Ptr);
        for (operand, &pointer) in pointers {
            for slot in slots(definitions, pointer) {
                let (variable, size) = (&mut all[slot], function.slots[slot].size);
                match (&inst.op, operand) {
                    _ if unrolled.varies[pointer] || size > LARGEST_VARIABLE_BYTES => {
                        in_memory.insert(slot);
                    }
                    (Op::Load(_), 0) | (Op::Copy(_), 1) => variable.last_read = cfg.position(block),
                    (Op::Store(_) | Op::Copy(_) | Op::Fill(_), 0) => {
                        variable.first_write = variable.first_write.min(cfg.position(block));
                        if unrolled.varies[inst.args[1]] {
                            variable.words = size / 4;
                        }
                    }
                    // Such a call only names a variable.
                    (Op::Call(name), _) if name.starts_with(ferrocl_ir::abi::VARIABLE_PREFIX) => {}
                    _ => _ = in_memory.insert(slot),
                }
            }
        }
    }
    all.iter().filter(|(slot, _)| !in_memory.contains(slot)).map(|(_, &it)| it).collect()
}
