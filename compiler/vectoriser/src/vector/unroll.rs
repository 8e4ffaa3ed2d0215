//! Unrolls the loops in which each work-item walks along memory of its own, such as a matrix row.
//!
//! Lanes then lie far apart, and each step is a gather. With several steps in one block,
//! [`coalesce`](super::coalesce) finds records to load whole. The loop first works out whether it
//! will go round that many more times, and takes a single step if not, so it needs no trip count.

use ferrocl_ir::{BinaryOp, Block, Builder, Edge, Function, Inst, Op, Terminator, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Analysis;
use super::linear::Linear;
use super::pattern::Pattern;
use crate::counter::Step;
use crate::definitions::Definitions;
use crate::item::ItemFunction;

/// The bytes that each work-item walks in one unrolled pass.
const RECORD_BYTES: u32 = 32;

/// The most instructions in the unrolled block.
const UNROLLED_SIZE: usize = 400;

/// A loop of one block and its latch.
struct Walk {
    body: Block,
    latch: Block,
    steps: u32,
    /// The values that decide whether the loop goes on, none of them from memory.
    control: FxHashSet<Value>,
}

/// Unrolls the loops of a function in canonical form, and says whether it did. `analyse` is what has
/// given `analysis`.
pub fn unroll_walks(
    item: &mut ItemFunction,
    analysis: &Analysis,
    analyse: impl Fn(&ItemFunction) -> Analysis,
) -> bool {
    let function = &item.function;
    let definitions = Definitions::new(function);
    let loops = &analysis.flow.loops;
    let walks = loops.all().filter_map(|cycle| match *loops.blocks(cycle) {
        [body, latch]
            if function.blocks[latch].insts.is_empty() && !analysis.flow.is_divergent(body) =>
        {
            find_walk(function, &definitions, analysis, body, latch)
        }
        _ => None,
    });
    let walks: Vec<Walk> = walks.collect();
    if walks.is_empty() {
        return false;
    }
    let mut longer = item.clone();
    for walk in &walks {
        let (unrolled, single) = unroll(&mut longer.function, walk);
        let share = 1.0 / f64::from(walk.steps);
        longer.frequencies.extend([(walk.body, share), (unrolled, share), (single, share / 4.0)]);
    }
    super::canonicalise(&mut longer.function);
    // Where a store keeps the steps from being joined, they would only take longer to compile.
    let pays = joined_accesses(&longer, &analyse(&longer)) > joined_accesses(item, analysis);
    if pays {
        *item = longer;
    }
    pays
}

/// How many accesses [`coalesce`](super::coalesce) would save.
fn joined_accesses(item: &ItemFunction, analysis: &Analysis) -> isize {
    let accesses = |function: &Function| {
        function.insts().filter(|it| matches!(it.op, Op::Load(_) | Op::Store(_))).count() as isize
    };
    let mut joined = item.function.clone();
    super::coalesce(&mut joined, analysis);
    accesses(&item.function) - accesses(&joined)
}

/// The values that the body's parameters get for the next pass.
fn advanced(function: &Function, body: Block, latch: Block) -> Option<Vec<Value>> {
    let onward =
        function.blocks[body].terminator.edges().iter().find(|edge| edge.target == latch)?;
    let latch = &function.blocks[latch];
    let through = |arg: &Value| {
        latch.params.iter().position(|param| param == arg).map_or(*arg, |at| onward.args[at])
    };
    Some(latch.terminator.edges()[0].args.iter().map(through).collect())
}

fn find_walk(
    function: &Function,
    definitions: &Definitions,
    analysis: &Analysis,
    body: Block,
    latch: Block,
) -> Option<Walk> {
    let data = &function.blocks[body];
    let Terminator::Branch(condition, _) = data.terminator else { return None };
    let next = advanced(function, body, latch)?;
    let next_of =
        |param: Value| data.params.iter().position(|&other| other == param).map(|at| next[at]);

    // How far a value moves in each pass, if that is a constant.
    let step_of = |value: Value| {
        if definitions.block(value) != Some(body) {
            return Some(0);
        }
        Step::between(function, definitions, value, next_of(value)?)?.constant(function)
    };
    let walked = data.insts.iter().filter_map(|inst| {
        let (Op::Load(_) | Op::Store(_)) = inst.op else { return None };
        let ty = function.ty(inst.accessed());
        let address = Linear::of(function, definitions, inst.args[0]);
        let terms = address
            .terms
            .iter()
            .map(|(&value, &factor)| step_of(value)?.checked_mul(factor.into()));
        let step = terms
            .chain([step_of(address.root)])
            .try_fold(0_i64, |sum, step| sum.checked_add(step?))?;
        let is_apart = Pattern::of(analysis.shape(inst.args[0]), ty) == Pattern::Scattered;
        // A loop that the source has unrolled once takes two elements in each pass.
        let bytes = [ty.bytes(), 2 * ty.bytes()].into_iter();
        let mut fitting = bytes.filter(|&bytes| u64::from(bytes) == step.unsigned_abs());
        fitting.next().filter(|_| is_apart && !ty.is_vector())
    });
    let steps = (RECORD_BYTES / walked.min()?).min(16);

    let mut control = FxHashSet::default();
    let mut work = vec![condition];
    while let Some(value) = work.pop() {
        if definitions.block(value) == Some(body) && control.insert(value) {
            match definitions.inst(value) {
                Some(inst) if inst.op.is_pure() => work.extend(&inst.args),
                Some(_) => return None,
                None => work.push(next_of(value)?),
            }
        }
    }
    (data.insts.len() * steps as usize <= UNROLLED_SIZE).then_some(Walk {
        body,
        latch,
        steps,
        control,
    })
}

/// Returns the block of several steps and that of a single one.
fn unroll(function: &mut Function, walk: &Walk) -> (Block, Block) {
    let Walk { body, latch, steps, ref control } = *walk;
    let next = advanced(function, body, latch).expect("the walk was found by it");
    let single = function.add_block();
    let mut data = std::mem::take(&mut function.blocks[body]);
    let params = std::mem::take(&mut data.params);
    function.blocks[body].params = params.clone();
    function.blocks[single] = data.clone();
    let continues_if_true = data.terminator.edges()[0].target == latch;

    // Appends one pass, of the instructions that are wanted, moves the parameters on, and returns
    // the terminator of that pass.
    let pass = |builder: &mut Builder,
                copies: &mut FxHashMap<Value, Value>,
                wanted: &dyn Fn(&Inst) -> Option<Op>| {
        for (inst, op) in data.insts.iter().filter_map(|inst| Some((inst, wanted(inst)?))) {
            let args: Vec<Value> =
                inst.args.iter().map(|arg| *copies.get(arg).unwrap_or(arg)).collect();
            let types: Vec<Type> = inst.results.iter().map(|&result| builder.ty(result)).collect();
            builder.location = inst.location;
            copies.extend(inst.results.iter().copied().zip(builder.inst(op, &args, &types)));
        }
        let mut terminator = data.terminator.clone();
        terminator.uses_mut().for_each(|value| *value = *copies.get(value).unwrap_or(value));
        let moved: Vec<Value> =
            next.iter().map(|value| *copies.get(value).unwrap_or(value)).collect();
        copies.extend(params.iter().copied().zip(moved));
        terminator
    };

    let unrolled = function.add_block();
    let mut builder = Builder::new(function, body);
    let mut copies = FxHashMap::default();
    let mut has_room = builder.constant(Type::BOOL, 1);
    for _ in 1..steps {
        let decides = |inst: &Inst| {
            inst.results.iter().any(|r| control.contains(r)).then(|| inst.op.without_promises())
        };
        let taken = pass(&mut builder, &mut copies, &decides).operands()[0];
        let goes_on = if continues_if_true { taken } else { builder.not(taken) };
        has_room = builder.binary(BinaryOp::And, has_room, goes_on);
    }
    builder.branch(has_room, unrolled, single);

    builder.block = unrolled;
    copies.clear();
    for _ in 1..steps {
        pass(&mut builder, &mut copies, &|inst| Some(inst.op.clone()));
    }
    let mut terminator = pass(&mut builder, &mut copies, &|inst| Some(inst.op.clone()));
    let onward = params.iter().map(|param| copies[param]).collect::<Vec<_>>();
    terminator.edges_mut()[usize::from(!continues_if_true)] = Edge::new(body, onward);
    builder.terminate(terminator);
    (unrolled, single)
}
