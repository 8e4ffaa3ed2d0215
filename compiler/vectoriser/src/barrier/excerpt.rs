//! Copies the code of one region out of its kernel, at a cost that does not depend on the rest.
//!
//! Blocks and values are numbered anew, in the order that they had.

use ferrocl_ir::{Block, Function, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::live::{Crossing, CrossingPlan};
use crate::item::ItemFunction;

pub struct Excerpt {
    /// Unless the region is the first, its entry block has the kernel's parameters and no code.
    pub item: ItemFunction,
    /// The blocks that can run before a barrier, from the one where the region starts.
    pub body: Vec<Block>,
    /// The number of the region that starts at each block which follows a barrier.
    pub numbers: FxHashMap<Block, u32>,
    /// What crosses into each of those regions.
    pub crossings: FxHashMap<u32, Vec<(Value, Crossing)>>,
}

/// The blocks that `start` reaches without passing a barrier.
fn reachable(function: &Function, start: Block, plan: &CrossingPlan) -> Vec<Block> {
    let mut body = vec![start];
    let mut seen = FxHashSet::from_iter([start]);
    let mut next = 0;
    while let Some(&block) = body.get(next) {
        let successors = function.blocks[block].terminator.successors();
        body.extend(successors.filter(|it| !plan.numbers.contains_key(it) && seen.insert(*it)));
        next += 1;
    }
    body
}

/// Gives each distinct item, in ascending order, a counterpart.
fn counterparts<T: Copy + Ord + std::hash::Hash>(
    items: impl Iterator<Item = T>,
    mut make: impl FnMut(T) -> T,
) -> FxHashMap<T, T> {
    let mut items: Vec<_> = items.collect();
    items.sort_unstable();
    items.dedup();
    items.into_iter().map(|item| (item, make(item))).collect()
}

impl Excerpt {
    pub fn new(kernel: &ItemFunction, plan: &CrossingPlan, start: Block) -> Self {
        let whole = &kernel.function;
        let body = reachable(whole, start, plan);
        let code = || body.iter().map(|&block| &whole.blocks[block]);
        let mut function = Function::new(&[], &whole.results);
        (function.restrict, function.slots) = (whole.restrict.clone(), whole.slots.clone());
        function.linkage = whole.linkage;

        let targets = code().flat_map(|data| data.terminator.successors()).chain([start]);
        let blocks = counterparts(targets, |it| match it == whole.entry() {
            true => it,
            false => function.add_block(),
        });
        let number = |(old, &new)| Some((new, *plan.numbers.get(old)?));
        let numbers: FxHashMap<_, _> = blocks.iter().filter_map(number).collect();
        let crossing = |&number: &u32| (number, plan.crossings[number as usize - 1].clone());
        let mut crossings: FxHashMap<_, _> = numbers.values().map(crossing).collect();

        let named = code().flat_map(|data| data.definitions().chain(data.uses()));
        let crossed = crossings.values_mut().flatten().flat_map(mentions).map(|value| *value);
        let values =
            counterparts(named.chain(crossed).chain(whole.params().to_vec()), |value| match whole
                .lanes(value)
            {
                Some(lanes) => function.constant_lanes(whole.ty(value), lanes),
                None => function.add_value(whole.ty(value)),
            });
        let rename = |value: &mut Value| *value = values[value];
        crossings.values_mut().flatten().flat_map(mentions).for_each(rename);
        function.blocks[whole.entry()].params =
            whole.params().iter().map(|it| values[it]).collect();
        for block in &body {
            let mut data = whole.blocks[*block].clone();
            data.params.iter_mut().for_each(rename);
            data.insts.iter_mut().flat_map(|inst| &mut inst.results).for_each(rename);
            data.uses_mut().for_each(rename);
            data.terminator.edges_mut().iter_mut().for_each(|it| it.target = blocks[&it.target]);
            function.blocks[blocks[block]] = data;
        }

        let frequency = |it| Some((blocks[it], *kernel.frequencies.get(it)?));
        let frequencies = body.iter().filter_map(frequency).collect();
        let item =
            ItemFunction { frequencies, ..ItemFunction::new(function, kernel.inputs.clone()) };
        Self { item, body: body.iter().map(|block| blocks[block]).collect(), numbers, crossings }
    }
}

/// A value that crosses a barrier, and those that it is computed from.
fn mentions((value, crossing): &mut (Value, Crossing)) -> impl Iterator<Item = &mut Value> {
    let operands = match crossing {
        Crossing::Recomputed(inst) => &mut inst.args[..],
        _ => &mut [],
    };
    operands.iter_mut().chain([value])
}
