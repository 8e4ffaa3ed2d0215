//! Checks that a module is well formed. No module makes it panic.

mod body;
mod typing;

use rustc_hash::FxHashSet;

use crate::{ArgumentKind, Function, Kernel, Module, Space, Type, Variable};

/// What is wrong, and where. Blocks and values have the names that `Display` gives them.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct VerifyError(String);

type Check = Result<(), &'static str>;

fn require(condition: bool, problem: &'static str) -> Check {
    if condition { Ok(()) } else { Err(problem) }
}

fn alignment(align: u32) -> Check {
    require(align.is_power_of_two(), "the alignment is not a power of two")
}

/// Checks types, dominance, edges, calls, variables and kernels. Unreachable blocks are ignored.
pub fn verify(module: &Module) -> Result<(), VerifyError> {
    let error = |kind, name: &str, problem: &str| VerifyError(format!("{kind} @{name}: {problem}"));
    for (name, variable) in &module.variables {
        check_variable(module, name, variable).map_err(|why| error("variable", name, why))?;
    }
    // A call is checked against its callee's parameters, so those must exist first.
    for (name, function) in &module.functions {
        body::check_signature(function).map_err(|why| error("function", name, why))?;
    }
    for (name, function) in &module.functions {
        body::check(module, function).map_err(|why| error("function", name, &why))?;
        let ends = function.blocks.values().map(|block| block.location);
        let mut locations = function.insts().map(|inst| inst.location).chain(ends);
        if locations.any(|at| at.line != 0 && usize::from(at.file) >= module.files.len()) {
            return Err(error("function", name, "a location names no file of the module"));
        }
    }
    let mut names = FxHashSet::default();
    for kernel in &module.kernels {
        require(names.insert(&kernel.name), "it is listed twice")
            .and_then(|()| check_kernel(module, kernel))
            .map_err(|why| error("kernel", &kernel.name, why))?;
    }
    Ok(())
}

/// Checks a function on its own, taking every name that it uses as external.
pub fn verify_function(function: &Function) -> Result<(), VerifyError> {
    body::check_signature(function).map_err(|why| VerifyError(why.into()))?;
    body::check(&Module::default(), function).map_err(VerifyError)
}

fn check_variable(module: &Module, name: &str, variable: &Variable) -> Check {
    require(!module.functions.contains_key(name), "a function has the same name")?;
    alignment(variable.align)?;
    require(variable.bytes.len() as u64 <= variable.size, "the initial value is too long")?;
    let is_blank = variable.bytes.is_empty() && variable.relocations.is_empty();
    require(is_blank || variable.space != Space::Local, "local memory has no initial value")?;
    variable.relocations.iter().try_for_each(|relocation| {
        let fits = relocation.offset.checked_add(8).is_some_and(|end| end <= variable.size);
        require(fits, "a relocation lies outside it")?;
        require(!module.functions.contains_key(&relocation.target), "it points to a function")
    })
}

fn check_kernel(module: &Module, kernel: &Kernel) -> Check {
    let function = module.functions.get(&kernel.name).ok_or("it has no function")?;
    require(function.results.is_empty(), "it returns a value")?;
    require(function.params().len() == kernel.arguments.len(), "the argument count differs")?;
    require(kernel.required_group_size.is_none_or(|size| !size.contains(&0)), "a group is empty")?;
    require(kernel.required_sub_group_size != Some(0), "a sub-group is empty")?;
    kernel.arguments.iter().zip(function.params()).try_for_each(|(argument, &param)| {
        let ty = function.ty(param);
        if let ArgumentKind::Aggregate { align, .. } = argument.kind {
            alignment(align)?;
        }
        match argument.kind {
            ArgumentKind::Value { size } => require(ty.bytes() <= size, "a parameter is too large"),
            _ => require(ty == Type::PTR, "a parameter should be a pointer"),
        }
    })
}
