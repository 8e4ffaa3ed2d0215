//! Cuts a long function into pieces, each of which becomes a function that the rest calls.
//!
//! A piece is a run of blocks, in preorder of the dominator tree, that is entered only at its first.
//! Its function takes the values that it uses from outside. It returns the number of the block
//! that it left for, the values that are used after it, and the arguments for that block.

use cranelift_entity::SecondaryMap;
use ferrocl_ir::{
    BinaryOp, Block, BlockData, Builder, Cfg, Dominators, Edge, Function, Inst, Name, Op,
    Terminator, Type, Value,
};
use rustc_hash::FxHashMap;

use crate::{lower_switches, remove_unreachable_blocks, repair_ssa, simplify};

/// A piece is made of about this many blocks at least, and is not made if it is as short as one.
const BLOCKS_IN_PIECE: usize = 8;

/// The most instructions in an index or address that is computed outside the pieces.
const INDEX_COST: u32 = 16;

/// Moves pieces of about `size` instructions into new functions, which `name` names by their number.
/// The instructions for which `stays` holds remain where they are.
pub fn outline_pieces(
    function: &mut Function,
    size: usize,
    stays: impl Fn(&Inst) -> bool,
    name: impl Fn(usize) -> Name,
) -> Vec<(Name, Function)> {
    lower_switches(function);
    cut_blocks(function, size.div_ceil(BLOCKS_IN_PIECE));
    let cfg = remove_unreachable_blocks(function);
    let pieces = choose_pieces(function, &cfg, size, stays);
    let mut owners = SecondaryMap::new();
    for (number, piece) in pieces.iter().enumerate() {
        piece.iter().for_each(|&block| owners[block] = Some(number));
    }
    hoist_indices(function, &cfg, &owners);
    let leaves = leaving_values(function, &owners);
    let outline = |(number, piece): (usize, &Vec<Block>)| {
        let repeats = cfg.predecessors(piece[0]).iter().any(|&it| owners[it] == Some(number));
        let name = name(number);
        (name.clone(), outline(function, piece, repeats, &leaves, name))
    };
    pieces.iter().enumerate().map(outline).collect()
}

/// Leaves the entry block without instructions, and no block with more than `longest`.
fn cut_blocks(function: &mut Function, longest: usize) {
    for block in function.blocks.keys() {
        let kept = if block == function.entry() { 0 } else { longest };
        while let Some(excess @ 1..) = function.blocks[block].insts.len().checked_sub(kept) {
            let rest = function.add_block();
            let data = &mut function.blocks[block];
            let insts = data.insts.split_off(data.insts.len() - excess.min(longest));
            let terminator = std::mem::replace(&mut data.terminator, Terminator::Jump(rest.into()));
            let location = data.location;
            function.blocks[rest] = BlockData { insts, terminator, location, ..Default::default() };
        }
    }
}

fn choose_pieces(
    function: &Function,
    cfg: &Cfg,
    size: usize,
    stays: impl Fn(&Inst) -> bool,
) -> Vec<Vec<Block>> {
    let dominators = Dominators::new(cfg);
    let (order, mut pieces, mut start) = (dominators.preorder(), Vec::new(), 1);
    while start < order.len() {
        // The longest run so far that has one entry, with its size.
        let (mut end, mut taken) = (start + 1, 0);
        let (mut length, mut last_source) = (0, start);
        for (position, &block) in order.iter().enumerate().skip(start) {
            let data = &function.blocks[block];
            let sources = cfg.predecessors(block).iter().filter(|_| position > start);
            let sources = sources.map(|&source| dominators.position(source));
            if taken >= size
                || length >= 2 * size
                || sources.clone().any(|source| source < start)
                || data.terminator.edges().is_empty()
                || data.insts.iter().any(&stays)
            {
                break;
            }
            length += 1 + data.insts.len();
            last_source = sources.fold(last_source, usize::max);
            if last_source <= position {
                (end, taken) = (position + 1, length);
            }
        }
        if taken > size.div_ceil(BLOCKS_IN_PIECE) + 1 {
            pieces.push(order[start..end].to_vec());
        }
        start = end;
    }
    pieces
}

/// The values that are defined in one piece and used outside it.
fn leaving_values(
    function: &Function,
    owners: &SecondaryMap<Block, Option<usize>>,
) -> SecondaryMap<Value, bool> {
    let (mut homes, mut leaves) = (SecondaryMap::new(), SecondaryMap::new());
    for (block, data) in &function.blocks {
        data.definitions().for_each(|value| homes[value] = owners[block]);
    }
    for (block, data) in &function.blocks {
        let foreign = data.uses().filter(|&it| homes[it].is_some() && homes[it] != owners[block]);
        foreign.for_each(|value| leaves[value] = true);
    }
    leaves
}

/// Moves the addresses of slots to the entry block. So go the ids, indices and addresses that would
/// leave a piece, since a call would hide how they were computed.
fn hoist_indices(function: &mut Function, cfg: &Cfg, owners: &SecondaryMap<Block, Option<usize>>) {
    use BinaryOp::{Add, Mul, Shl, Sub};
    let mut costs = SecondaryMap::<Value, Option<u32>>::new();
    function.params().iter().for_each(|&param| costs[param] = Some(0));
    let insts = || cfg.order().iter().flat_map(|&block| &function.blocks[block].insts);
    for inst in insts().filter(|inst| inst.op.is_pure()) {
        let is_index = matches!(
            inst.op,
            Op::Binary(Add | Sub | Mul | Shl, _) | Op::Convert(..) | Op::Offset { .. }
        );
        let cost = |&arg: &Value| if function.is_constant(arg) { Some(0) } else { costs[arg] };
        let total = inst.args.iter().map(cost).sum::<Option<u32>>().map(|total| total + 1);
        costs[inst.result()] =
            total.filter(|&it| it == 1 && inst.args.is_empty() || is_index && it <= INDEX_COST);
    }
    let (mut is_wanted, mut is_hoisted) = (leaving_values(function, owners), SecondaryMap::new());
    for inst in insts().rev().filter(|inst| inst.op.is_pure() && costs[inst.result()].is_some()) {
        if is_wanted[inst.result()] || matches!(inst.op, Op::SlotAddress(_)) {
            is_hoisted[inst.result()] = true;
            inst.args.iter().for_each(|&arg| is_wanted[arg] = true);
        }
    }
    let mut hoisted = Vec::new();
    for &block in cfg.order() {
        let moves = |inst: &mut Inst| inst.op.is_pure() && is_hoisted[inst.result()];
        hoisted.extend(function.blocks[block].insts.extract_if(.., moves));
    }
    hoisted.iter_mut().for_each(|inst| inst.op = inst.op.without_promises());
    let entry = function.entry();
    function.blocks[entry].insts = hoisted;
}

/// Leaves a call in the first block of a piece, and returns the function that it calls. A piece
/// that `repeats` has an edge back to that block, and so needs the block's parameters for itself.
fn outline(
    function: &mut Function,
    piece: &[Block],
    repeats: bool,
    leaves: &SecondaryMap<Value, bool>,
    name: Name,
) -> Function {
    let mut bodies =
        Vec::from_iter(piece.iter().map(|&it| std::mem::take(&mut function.blocks[it])));
    let (first, location) = (piece[0], bodies[0].location);
    function.blocks[first].is_rare = bodies[0].is_rare;
    let mut callee = Function::new(&[], &[]);
    let (entry, mut args) = (callee.entry(), Vec::new());
    if repeats {
        for &param in &bodies[0].params {
            args.push(function.add_param(first, function.ty(param)));
            callee.add_param(entry, function.ty(param));
        }
    } else {
        function.blocks[first].params = std::mem::take(&mut bodies[0].params);
    }
    let mut blocks = FxHashMap::from_iter(piece.iter().map(|&it| (it, callee.add_block())));
    let start = Edge::new(blocks[&first], callee.params());
    Builder { function: &mut callee, block: entry, location }.jump(start);

    let defined = || bodies.iter().flat_map(BlockData::definitions);
    let mut values =
        FxHashMap::from_iter(defined().map(|it| (it, callee.add_value(function.ty(it)))));
    let outputs = Vec::from_iter(defined().filter(|&value| leaves[value]));
    // Each block that the piece may leave for, its stand-in, and the types of its parameters.
    let mut exits = Vec::<(Block, Block, Vec<Type>)>::new();
    for (block, mut data) in piece.iter().zip(bodies) {
        for edge in data.terminator.edges_mut() {
            edge.target = *blocks.entry(edge.target).or_insert_with(|| {
                let types = edge.args.iter().map(|&arg| function.ty(arg)).collect();
                exits.push((edge.target, callee.add_block(), types));
                exits[exits.len() - 1].1
            });
        }
        let mut rename = |value: &mut Value| {
            let ty = function.ty(*value);
            *value = *values.entry(*value).or_insert_with(|| match function.lanes(*value) {
                Some(lanes) => callee.constant_lanes(ty, lanes),
                None => {
                    args.push(*value);
                    callee.add_param(entry, ty)
                }
            });
        };
        data.uses_mut().for_each(&mut rename);
        let results = data.insts.iter_mut().flat_map(|inst| &mut inst.results);
        data.params.iter_mut().chain(results).for_each(rename);
        callee.blocks[blocks[block]] = data;
    }

    let exit = function.add_value(Type::I32);
    let mut results = [&[exit][..], &outputs].concat();
    let mut returned = vec![exit];
    returned.extend(outputs.iter().map(|output| values[output]));
    let mut edges = Vec::new();
    for (target, _, types) in &exits {
        edges.push(Edge::new(
            *target,
            Vec::from_iter(types.iter().map(|&ty| function.add_value(ty))),
        ));
        results.extend(&edges[edges.len() - 1].args);
        returned.extend(types.iter().map(|&ty| callee.constant(ty, 0)));
    }
    let mut position = 1 + outputs.len();
    for (number, (_, block, types)) in (0..).zip(&exits) {
        let mut returned = returned.clone();
        returned[0] = callee.constant(Type::I32, number);
        for &ty in types {
            returned[position] = callee.add_param(*block, ty);
            position += 1;
        }
        callee.blocks[*block].terminator = Terminator::Return(returned);
    }
    callee.results = results.iter().map(|&result| function.ty(result)).collect();
    repair_ssa(&mut callee);
    simplify(&mut callee);

    let mut builder = Builder { function, block: first, location };
    builder.push(Inst { op: Op::Call(name), args: args.into(), results: results.into(), location });
    builder.terminate(match edges.len() as u64 {
        0 => Terminator::Unreachable,
        count => Terminator::Switch { value: exit, cases: (0..count - 1).collect(), edges },
    });
    callee
}
