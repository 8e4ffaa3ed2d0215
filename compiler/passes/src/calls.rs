//! Walks the graph of names that functions and variables refer to.

use std::collections::BTreeMap;

use ferrocl_ir::{Function, Module, Name, Op};
use rustc_hash::FxHashSet;

/// The names that the definition of `name` calls or takes the address of, with repeats.
pub fn references<'m>(module: &'m Module, name: &str) -> impl Iterator<Item = &'m Name> + use<'m> {
    let insts = module.functions.get(name).into_iter().flat_map(Function::insts);
    let used = insts.filter_map(|inst| match &inst.op {
        Op::Call(name) | Op::Address(name) => Some(name),
        _ => None,
    });
    let relocations = module.variables.get(name).into_iter().flat_map(|data| &data.relocations);
    used.chain(relocations.map(|relocation| &relocation.target))
}

fn reached(module: &Module, roots: &[Name]) -> FxHashSet<Name> {
    let mut reached = FxHashSet::default();
    let mut pending: Vec<_> = roots.iter().collect();
    while let Some(name) = pending.pop() {
        if reached.insert(name.clone()) {
            pending.extend(references(module, name));
        }
    }
    reached
}

/// Drops the functions, variables and kernels that the roots do not reach.
pub fn prune(module: &mut Module, roots: &[Name]) {
    let reached = reached(module, roots);
    module.functions.retain(|name, _| reached.contains(name));
    module.variables.retain(|name, _| reached.contains(name));
    module.kernels.retain(|kernel| reached.contains(&kernel.name));
}

/// A copy of one kernel and of what it reaches. A kernel that it calls is a plain function there.
pub fn extract(module: &Module, kernel: &str) -> Module {
    fn copy<T: Clone>(items: &BTreeMap<Name, T>, names: &FxHashSet<Name>) -> BTreeMap<Name, T> {
        names.iter().filter_map(|name| Some((name.clone(), items.get(name)?.clone()))).collect()
    }
    let reached = reached(module, &[kernel.into()]);
    Module {
        functions: copy(&module.functions, &reached),
        variables: copy(&module.variables, &reached),
        kernels: module.kernel(kernel).into_iter().cloned().collect(),
        files: module.files.clone(),
        debug: module.debug.clone(),
    }
}
