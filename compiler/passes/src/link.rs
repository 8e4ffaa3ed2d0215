//! Joins modules into one.

use std::sync::Arc;

use ferrocl_ir::{Linkage, Location, Module, Name, Op};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::references;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LinkError {
    #[error("`{0}` is defined more than once")]
    Duplicate(Name),
    #[error("`{user}` declares `{name}` differently from its definition")]
    Mismatch { user: Name, name: Name },
    #[error("the program has too many source files")]
    TooManyFiles,
}

/// Links modules. Names that none of them defines stay external.
pub fn link(modules: Vec<Module>) -> Result<Module, LinkError> {
    let mut mentioned = FxHashSet::default();
    let mut claimed = FxHashSet::default();
    for module in &modules {
        let used = defined(module).flat_map(|name| references(module, name));
        for name in defined(module).chain(used) {
            mentioned.insert(name.clone());
            if linkage(module, name) != Some(Linkage::Internal) {
                claimed.insert(name.clone());
            }
        }
    }

    let mut linked = Module::default();
    let mut suffixes = 1u64..;
    for mut module in modules {
        let mut renamed = FxHashMap::default();
        for name in defined(&module) {
            if linkage(&module, name) == Some(Linkage::Internal) && !claimed.insert(name.clone()) {
                let mut candidates = suffixes.by_ref().map(|n| Name::from(format!("{name}.{n}")));
                let fresh = candidates.find(|candidate| !mentioned.contains(candidate));
                renamed.extend(fresh.map(|fresh| (name.clone(), fresh)));
            }
        }
        let files = merge_files(&mut linked.files, &module.files)?;
        rewrite(&mut module, &renamed, &files);
        absorb(&mut linked, module)?;
    }
    check_declarations(&linked)?;
    Ok(linked)
}

fn defined(module: &Module) -> impl Iterator<Item = &Name> {
    module.functions.keys().chain(module.variables.keys())
}

fn linkage(module: &Module, name: &str) -> Option<Linkage> {
    let of_function = module.functions.get(name).map(|function| function.linkage);
    of_function.or_else(|| Some(module.variables.get(name)?.linkage))
}

/// The index in `all` of each of a module's files.
fn merge_files(all: &mut Vec<String>, own: &[String]) -> Result<Vec<u16>, LinkError> {
    let index_of = |file: &String| {
        let index = all.iter().take_while(|&known| known != file).count();
        if index == all.len() {
            all.push(file.clone());
        }
        u16::try_from(index).map_err(|_| LinkError::TooManyFiles)
    };
    own.iter().map(index_of).collect()
}

fn rewrite(module: &mut Module, renamed: &FxHashMap<Name, Name>, files: &[u16]) {
    let rename = |name: &mut Name| *name = renamed.get(name).unwrap_or(name).clone();
    let relocate = |at: &mut Location| {
        if at.line != 0 {
            at.file = files.get(usize::from(at.file)).copied().unwrap_or_default();
        }
    };
    for block in module.functions.values_mut().flat_map(|function| function.blocks.values_mut()) {
        relocate(&mut block.location);
        for inst in &mut block.insts {
            relocate(&mut inst.location);
            if let Op::Call(name) | Op::Address(name) = &mut inst.op {
                rename(name);
            }
        }
    }
    let relocations = module.variables.values_mut().flat_map(|data| &mut data.relocations);
    relocations.for_each(|relocation| rename(&mut relocation.target));
    module.kernels.iter_mut().for_each(|kernel| rename(&mut kernel.name));
    if let Some(debug) = &mut module.debug {
        Arc::make_mut(debug).rewrite(rename, relocate);
    }
    for (old, new) in renamed {
        let (function, variable) = (module.functions.remove(old), module.variables.remove(old));
        module.functions.extend(function.map(|function| (new.clone(), function)));
        module.variables.extend(variable.map(|variable| (new.clone(), variable)));
    }
}

fn absorb(linked: &mut Module, mut module: Module) -> Result<(), LinkError> {
    let shared = defined(&module).filter(|name| linkage(linked, name).is_some());
    for name in shared.cloned().collect::<Vec<_>>() {
        let loser = match (linkage(linked, &name), linkage(&module, &name)) {
            (_, Some(Linkage::Weak)) => &mut module,
            (Some(Linkage::Weak), _) => &mut *linked,
            _ => return Err(LinkError::Duplicate(name)),
        };
        loser.functions.remove(&name);
        loser.variables.remove(&name);
        loser.kernels.retain(|kernel| kernel.name != name);
        if let Some(debug) = &mut loser.debug {
            Arc::make_mut(debug).functions.remove(&name);
        }
    }
    if let Some(debug) = module.debug {
        Arc::make_mut(linked.debug.get_or_insert_default()).append(Arc::unwrap_or_clone(debug));
    }
    linked.functions.append(&mut module.functions);
    linked.variables.append(&mut module.variables);
    linked.kernels.append(&mut module.kernels);
    Ok(())
}

fn check_declarations(module: &Module) -> Result<(), LinkError> {
    let mismatch =
        |user: &Name, name: &Name| LinkError::Mismatch { user: user.clone(), name: name.clone() };
    for (user, caller) in &module.functions {
        for inst in caller.insts() {
            let (Op::Call(name) | Op::Address(name)) = &inst.op else { continue };
            let fits = match (&inst.op, module.functions.get(name)) {
                (Op::Call(_), Some(callee)) => {
                    let params = callee.params().iter().map(|&param| callee.ty(param));
                    let results = inst.results.iter().map(|&result| caller.ty(result));
                    inst.args.iter().map(|&arg| caller.ty(arg)).eq(params)
                        && results.eq(callee.results.iter().copied())
                }
                (Op::Call(_), None) => !module.variables.contains_key(name),
                (_, function) => function.is_none(),
            };
            if !fits {
                return Err(mismatch(user, name));
            }
        }
    }
    for user in module.variables.keys() {
        if let Some(name) = references(module, user).find(|&n| module.functions.contains_key(n)) {
            return Err(mismatch(user, name));
        }
    }
    Ok(())
}
