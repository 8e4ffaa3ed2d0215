//! The built-in function library and its linker.
//!
//! The library is scalar OpenCL C under `src/cl`, which the build script compiles to our IR.
//! [`link`] adds what a module calls, and derives the overloads that the sources leave out.
#![forbid(unsafe_code)]

mod archive;
mod lanes;
mod memory;
mod orders;
mod rules;
mod shaking;
mod signature;
mod vector;
mod widen;

use ferrocl_ir::abi::HOST_PREFIX;
use ferrocl_ir::{Function, Inst, Module, Name, Op, Type};

pub use orders::weaken_atomics;
use rules::Recipe;
pub use shaking::Shaking;
use signature::{Passing, Signature, key};

/// A function with this prefix stands in for the one without, under relaxed math.
const RELAXED_PREFIX: &str = "__relaxed_";

/// What a program's build options, and shaking, change in the library.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Options {
    /// Whether the program's own calls may use the less accurate variants.
    pub relaxed_math: bool,
    pub shaking: Option<Shaking>,
}

/// A call of a function that neither the program nor the library has, with those types.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("undefined function '{}'", describe(.0))]
pub struct Undefined(pub Name);

/// Whether [`link`] has a function for this symbol.
pub fn provides(symbol: &str) -> bool {
    Recipe::find(&key(symbol)).is_some()
}

/// A symbol as a person would write it: `fract(float4, float4 *)`.
pub fn describe(symbol: &str) -> String {
    let Some(signature) = Signature::demangle(symbol).or_else(|| Signature::parse(symbol)) else {
        return symbol.to_owned();
    };
    let parameters = signature.parameters.iter().map(|parameter| {
        let lanes = if parameter.lanes > 1 { parameter.lanes.to_string() } else { String::new() };
        let star = if parameter.passing == Passing::Value { "" } else { " *" };
        format!("{}{lanes}{star}", parameter.base)
    });
    format!("{}({})", signature.name, parameters.collect::<Vec<_>>().join(", "))
}

/// Defines every built-in that the module calls, and what those need in turn. Afterwards each
/// call is of a function of the module or of the host.
///
/// A call names its built-in by the Itanium symbol or by the key, such as `max.float4.float.`.
pub fn link(module: &mut Module, options: &Options) -> Result<(), Undefined> {
    let mut program = std::mem::take(&mut module.functions);
    let own: Vec<Name> = program.keys().cloned().collect();
    let linked = program.values_mut().try_for_each(|function| {
        let is_own = |callee: &Name| own.binary_search(callee).is_ok();
        if let Some(shaking) = options.shaking {
            shaking.apply(function, options.relaxed_math, is_own);
        }
        link_calls(function, module, options, is_own)
    });
    let is_coarse = options.shaking.is_some() && module.functions.contains_key(shaking::FILTER);
    module.functions.append(&mut program);
    if is_coarse {
        define(module, &shaking::COARSE_FILTER.into())?;
        shaking::replace_filter(module);
    }
    linked
}

/// Points a function of the program at the built-ins that it calls.
fn link_calls(
    function: &mut Function,
    library: &mut Module,
    options: &Options,
    is_own: impl Fn(&Name) -> bool,
) -> Result<(), Undefined> {
    for block in function.blocks.keys() {
        for index in 0..function.blocks[block].insts.len() {
            let inst = &function.blocks[block].insts[index];
            let Op::Call(symbol) = &inst.op else { continue };
            if is_own(symbol) || symbol.starts_with(HOST_PREFIX) {
                continue;
            }
            let exact = key(symbol);
            let relaxed = options.relaxed_math.then(|| format!("{RELAXED_PREFIX}{exact}"));
            let name = Name::from(relaxed.filter(|key| provides(key)).unwrap_or(exact));
            define(library, &name)?;
            if !library.functions.get(&name).is_some_and(|callee| fits(function, inst, callee)) {
                return Err(Undefined(symbol.clone()));
            }
            function.blocks[block].insts[index].op = Op::Call(name);
        }
    }
    Ok(())
}

/// Whether a call has its callee's types, which a program's own declaration need not.
fn fits(caller: &Function, call: &Inst, callee: &Function) -> bool {
    let types = |function: &Function, values: &[_]| -> Vec<Type> {
        values.iter().map(|&value| function.ty(value)).collect()
    };
    types(caller, &call.args) == types(callee, callee.params())
        && types(caller, &call.results) == callee.results
}

/// Adds a definition of the library and all that it refers to.
fn define(module: &mut Module, key: &Name) -> Result<(), Undefined> {
    let mut wanted = vec![key.clone()];
    while let Some(key) = wanted.pop() {
        let is_there = module.functions.contains_key(&key) || module.variables.contains_key(&key);
        if is_there || key.starts_with(HOST_PREFIX) {
            continue;
        }
        match Recipe::find(&key).and_then(Recipe::make).ok_or_else(|| Undefined(key.clone()))? {
            Ok(function) => {
                wanted.extend(function.insts().filter_map(|inst| match &inst.op {
                    Op::Call(name) | Op::Address(name) => Some(name.clone()),
                    _ => None,
                }));
                module.functions.insert(key, function);
            }
            Err(variable) => {
                wanted.extend(variable.relocations.iter().map(|it| it.target.clone()));
                module.variables.insert(key, variable);
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests;
