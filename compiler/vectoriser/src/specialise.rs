//! Brings constant arguments into the functions that a large kernel keeps, as inlining would have.
//!
//! An argument that all calls agree on is replaced in the function itself. Calls with further
//! constants get a copy of the function if that folds to a good deal less, as the image functions do
//! for a known sampler and format.

use std::collections::BTreeMap;

use ferrocl_ir::{ArgumentKind, Block, Function, Inst, Module, Name, Op, Type, Value};
use ferrocl_passes::{CallGraph, Replacements};
use rustc_hash::FxHashMap;

use crate::assumptions::Specialisation;
use crate::definitions::rewrite_insts;
use crate::inlining::{ORDINARY_KERNEL, tidy};

/// How many instructions may be copied on trial, for each that the kept copies may have.
const TRIED_FOR_EACH_KEPT: u64 = 16;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Known {
    /// The lanes of a constant.
    Constant(Vec<u64>),
    /// The address of a variable.
    Address(Name),
    /// An image with this layout.
    Image(u64),
}

/// What is known of a call's arguments, by position.
type Arguments = Vec<(usize, Known)>;

struct Call {
    caller: Name,
    block: Block,
    index: usize,
    arguments: Arguments,
}

/// The calls of each function, in the callers that are finished.
type Calls = FxHashMap<Name, Vec<Call>>;

pub fn specialise_calls(module: &mut Module, facts: &Specialisation) {
    if module.functions.len() == 1 {
        return;
    }
    let (graph, kernel) = (CallGraph::of_kernel(module), module.kernels[0].clone());
    let constants = facts.constants.iter().map(|&(at, bits)| (at as usize, Known::Image(bits)));
    let images = constants.filter(|&(at, _)| kernel.arguments[at].kind == ArgumentKind::Image);
    let mut calls = Calls::default();
    note_calls(&kernel.name, &module.functions[&kernel.name], &images.collect(), &mut calls);

    let mut room = ORDINARY_KERNEL + graph.sizes.iter().sum::<u64>();
    let mut effort = TRIED_FOR_EACH_KEPT * room;
    for name in graph.names.iter().rev() {
        let Some(own_calls) = calls.remove(name) else { continue };
        let mut common = own_calls[0].arguments.clone();
        common.retain(|known| own_calls.iter().all(|call| call.arguments.contains(known)));
        let mut original = module.functions.remove(name).expect("it is in the graph");
        substitute(&mut original, &common);
        let size = original.insts().count() as u64;

        let mut groups = BTreeMap::<&Arguments, Vec<&Call>>::new();
        own_calls.iter().for_each(|call| groups.entry(&call.arguments).or_default().push(call));
        let mut is_called = false;
        for (number, (arguments, group)) in groups.into_iter().enumerate() {
            let copy = (*arguments != common && size <= effort).then(|| {
                effort -= size;
                let mut copy = original.clone();
                substitute(&mut copy, arguments);
                let size = copy.insts().count() as u64;
                (copy, size)
            });
            // A function that only passes an image on does not shrink, but its callees do.
            let has_image =
                arguments.iter().any(|it| matches!(it.1, Known::Image(_)) && !common.contains(it));
            let pays =
                |&(_, left): &(Function, u64)| left <= room && (has_image || 3 * left <= 2 * size);
            let Some((copy, left)) = copy.filter(pays) else {
                is_called = true;
                continue;
            };
            room -= left;
            let name = Name::from(format!("__ferrocl_copy_{number}_{name}"));
            for call in group {
                let caller = module.functions.get_mut(&call.caller).expect("callers come first");
                caller.blocks[call.block].insts[call.index].op = Op::Call(name.clone());
            }
            note_calls(&name, &copy, arguments, &mut calls);
            module.functions.insert(name, copy);
        }
        if is_called {
            note_calls(name, &original, &common, &mut calls);
            module.functions.insert(name.clone(), original);
        }
    }
    ferrocl_passes::prune(module, &[kernel.name]);
}

/// Adds the calls of a function, of whose own arguments something is known.
fn note_calls(caller: &Name, function: &Function, own: &Arguments, calls: &mut Calls) {
    let mut known =
        FxHashMap::from_iter(own.iter().map(|(at, it)| (function.params()[*at], it.clone())));
    for inst in function.insts() {
        if let Op::Address(name) = &inst.op {
            known.insert(inst.result(), Known::Address(name.clone()));
        }
    }
    let argument = |(at, arg): (usize, &Value)| match function.lanes(*arg) {
        Some(lanes) => Some((at, Known::Constant(lanes.to_vec()))),
        None => Some((at, known.get(arg)?.clone())),
    };
    for (block, data) in &function.blocks {
        for (index, inst) in data.insts.iter().enumerate() {
            if let Op::Call(callee) = &inst.op {
                let arguments = inst.args.iter().enumerate().filter_map(argument).collect();
                let call = Call { caller: caller.clone(), block, index, arguments };
                calls.entry(callee.clone()).or_default().push(call);
            }
        }
    }
}

/// Puts what is known in place of a function's parameters, and folds what follows.
fn substitute(function: &mut Function, arguments: &Arguments) {
    let (mut replacements, mut layouts) = (Replacements::default(), FxHashMap::default());
    for (at, known) in arguments {
        let (param, entry) = (function.params()[*at], function.entry());
        match known {
            Known::Constant(lanes) => {
                replacements.insert(param, function.constant_lanes(function.ty(param), lanes));
            }
            Known::Address(name) => {
                let (op, address) = (Op::Address(name.clone()), function.add_value(Type::PTR));
                let (args, results, location) =
                    (Default::default(), [address][..].into(), Default::default());
                function.blocks[entry].insts.insert(0, Inst { op, args, results, location });
                replacements.insert(param, address);
            }
            Known::Image(layout) => _ = layouts.insert(param, *layout),
        }
    }
    replacements.apply(function);
    tidy(function);
    if layouts.is_empty() {
        return;
    }
    let mut loaded = Replacements::default();
    rewrite_insts(function, |builder, inst| {
        let is_word = matches!(inst.op, Op::Load(_)) && builder.ty(inst.result()) == Type::I64;
        match inst.args.first().and_then(|address| layouts.get(address)).filter(|_| is_word) {
            Some(&layout) => loaded.insert(inst.result(), builder.constant(Type::I64, layout)),
            None => builder.push(inst),
        }
    });
    loaded.apply(function);
    tidy(function);
}
