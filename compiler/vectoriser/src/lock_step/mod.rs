//! Keeps the work-items of a warp in lock-step wherever a kernel could tell.
//!
//! The warp becomes the kernel's sub-group, and each access that [conflicts] with another between two
//! barriers gets a *mark* before it. A mark is a sub-group operation that does nothing. It makes a
//! packet of the warp in both tiers, and LLVM neither copies it nor moves an access past it.

mod conflicts;

use std::collections::BTreeSet;

use conflicts::SharedMemory;
use ferrocl_ir::abi::{HOST_PREFIX, RARE_PREFIX};
use ferrocl_ir::{ArgumentKind, Builder, Function, Inst, Location, Module, Name, Op, Space, Type};
use rustc_hash::FxHashSet;

/// No more calls are inlined into a kernel of this many instructions. Each of the others then counts
/// as one access.
const MOST_INSTRUCTIONS: usize = 200_000;

/// Appends a mark.
pub fn mark_step(builder: &mut Builder) {
    let never = builder.constant(Type::BOOL, 0);
    builder.value(Op::SubGroupBallot, &[never], Type::I64);
}

/// Whether an instruction is a mark: a ballot whose result is known.
pub(crate) fn is_mark(function: &Function, inst: &Inst) -> bool {
    inst.op == Op::SubGroupBallot && function.bits(inst.args[0]) == Some(0)
}

/// Gives the kernel of a linked module sub-groups of a warp's size, unless it requires another, and
/// marks the accesses that need lock-step. A kernel with no such access keeps its code.
pub fn keep_in_step(module: &mut Module, warp_size: u32) {
    module.kernels[0].required_sub_group_size.get_or_insert(warp_size);
    if !may_communicate(module) {
        return;
    }
    let (mut opened, name) = (module.clone(), module.kernels[0].name.clone());
    inline_accesses(&mut opened, &name);
    let conflicting = conflicts::find(&opened, &opened.functions[&name]);
    if conflicting.is_empty() {
        return;
    }
    let function = opened.functions.get_mut(&name).expect("a kernel has a function");
    // A check tells the host of an access beforehand, which must not happen too early either.
    let locations =
        conflicting.iter().map(|&(block, at)| function.blocks[block].insts[at].location);
    let locations: FxHashSet<Location> = locations.collect();
    let is_told = |inst: &Inst| match &inst.op {
        Op::Call(name) if name.starts_with(HOST_PREFIX) && !name.starts_with(RARE_PREFIX) => {
            locations.contains(&inst.location)
        }
        _ => false,
    };
    for block in function.blocks.keys() {
        let insts = std::mem::take(&mut function.blocks[block].insts);
        let mut builder = Builder::new(function, block);
        for (position, inst) in insts.into_iter().enumerate() {
            if conflicting.contains(&(block, position)) || is_told(&inst) {
                builder.location = inst.location;
                mark_step(&mut builder);
            }
            builder.push(inst);
        }
    }
    ferrocl_passes::prune(&mut opened, &[name]);
    *module = opened;
}

/// Whether a kernel has local memory, or orders its accesses to global memory.
fn may_communicate(module: &Module) -> bool {
    let mut ops = module.functions.values().flat_map(Function::insts).map(|inst| &inst.op);
    module.variables.values().any(|variable| variable.space == Space::Local)
        || module.kernels[0]
            .arguments
            .iter()
            .any(|it| it.kind == ArgumentKind::Pointer(Space::Local))
        || ops.any(|op| matches!(op, Op::Store(access) if access.volatile) || *op == Op::Fence)
}

/// The functions that have a barrier, a fence, a local variable or an ordered access, and their callers.
fn communicating_functions(module: &Module) -> BTreeSet<Name> {
    let mut found = BTreeSet::new();
    loop {
        let communicates = |inst: &Inst| match &inst.op {
            Op::Barrier | Op::Fence | Op::Atomic(..) => true,
            Op::Load(access) | Op::Store(access) => access.volatile,
            Op::Address(name) => {
                module.variables.get(name).is_some_and(|it| it.space == Space::Local)
            }
            Op::Call(name) => found.contains(name),
            _ => false,
        };
        let others = module.functions.iter().filter(|(name, _)| !found.contains(*name));
        let more = others.filter(|(_, function)| function.insts().any(communicates));
        let more: Vec<Name> = more.map(|(name, _)| name.clone()).collect();
        if more.is_empty() {
            return found;
        }
        found.extend(more);
    }
}

/// Brings every barrier and every access that may conflict into the kernel's own function.
fn inline_accesses(module: &mut Module, kernel: &Name) {
    let always = communicating_functions(module);
    let mut given_local_memory = BTreeSet::new();
    loop {
        let is_chosen = |name: &Name| always.contains(name) || given_local_memory.contains(name);
        ferrocl_passes::inline(module, kernel, is_chosen);
        let function = module.functions.get_mut(kernel).expect("a kernel has a function");
        ferrocl_passes::simplify(function);
        ferrocl_passes::promote(function);
        ferrocl_passes::simplify(function);

        let function = &module.functions[kernel];
        let memory = SharedMemory::new(module, function);
        let callees = function.insts().filter_map(|inst| match &inst.op {
            Op::Call(name) if module.functions.contains_key(name) => {
                memory.may_pass_local_memory(inst).then(|| name.clone())
            }
            _ => None,
        });
        given_local_memory = callees.collect();
        if given_local_memory.is_empty() || function.insts().count() > MOST_INSTRUCTIONS {
            return;
        }
    }
}
