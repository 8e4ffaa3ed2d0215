//! Translates the functions of a module, and leaves out those that reach something unsupported.

use std::collections::BTreeMap;
use std::collections::hash_map::Entry;
use std::fmt;

use ferrocl_idioms::{CONSTRUCTOR_PREFIX, blocks};
use ferrocl_ir::{Function, Kernel, Linkage, Module, Name};
use rspirv::spirv::{ExecutionMode, StorageClass};
use rustc_hash::FxHashMap;

use crate::binary::{Id, Instruction};
use crate::declarations::{Declarations, SourceFunction};
use crate::describe::{Translated, describe};
use crate::error::{Error, ErrorKind, Result};
use crate::types::Shape;
use crate::{body, kernels, locations, wrappers};

#[derive(Debug, PartialEq)]
pub struct Imported {
    pub module: Module,
    pub omissions: Vec<Omission>,
}

/// A kernel or an exported function that was left out of the module.
#[derive(Debug, PartialEq)]
pub struct Omission {
    pub name: Name,
    pub is_kernel: bool,
    /// The unsupported thing that it reaches.
    pub reason: Error,
}

impl fmt::Display for Omission {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let what = if self.is_kernel { "kernel" } else { "function" };
        write!(out, "the {what} '{}' is left out of the program: {}", self.name, self.reason)
    }
}

/// What one function of SPIR-V becomes. It may be called, and also be several kernels.
#[derive(Default)]
struct Definitions<'a> {
    functions: Vec<(Function, Translated<'a>)>,
    kernels: Vec<Kernel>,
}

pub fn define_all(declarations: &Declarations, all: &[Instruction]) -> Result<Imported> {
    let mut definitions = BTreeMap::new();
    let mut pending = Vec::new();
    for (&id, source) in &declarations.functions {
        if !source.is_defined() || wrappers::is_absorbed(declarations, source) {
            continue;
        }
        match define(declarations, source).map_err(|error| source.header.blame(error)) {
            Ok(defined) => drop(definitions.insert(id, defined)),
            Err(error) if error.kind == ErrorKind::Unsupported => pending.push((id, error)),
            Err(error) => return Err(error),
        }
    }
    let mut reasons = FxHashMap::default();
    while let Some((id, reason)) = pending.pop() {
        if let Entry::Vacant(entry) = reasons.entry(id) {
            let callers = declarations.callers.get(&id).into_iter().flatten();
            pending.extend(callers.map(|&caller| (caller, reason.clone())));
            definitions.remove(&id);
            entry.insert(reason);
        }
    }

    let (mut module, mut origins) = (declarations.module.clone(), Vec::new());
    for Definitions { functions, kernels } in definitions.into_values() {
        for (function, origin) in functions {
            module.functions.insert(origin.name.clone(), function);
            origins.push(origin);
        }
        module.kernels.extend(kernels);
    }
    if declarations.is_described {
        module.debug = Some(describe(declarations, all, &module, &origins).into());
    }
    locations::defer_to_callers(&mut module, declarations);
    let positions = declarations.entry_points.iter().zip(0..).map(|(entry, at)| (&entry.name, at));
    let positions: BTreeMap<_, u32> = positions.collect();
    module.kernels.sort_by_key(|kernel| positions.get(&kernel.name).unwrap_or(&u32::MAX));

    let omissions = omissions(declarations, &reasons)?;
    let has_kernels = module.kernels.iter().any(|kernel| positions.contains_key(&kernel.name));
    match omissions.iter().find(|omission| omission.is_kernel) {
        Some(first) if !has_kernels => {
            Err(first.reason.clone().within(format_args!("the kernel '{}'", first.name)))
        }
        _ => Ok(Imported { module, omissions }),
    }
}

/// What a user would miss of the functions that were left out for these reasons.
fn omissions(declarations: &Declarations, reasons: &FxHashMap<Id, Error>) -> Result<Vec<Omission>> {
    let mut omissions = Vec::new();
    for entry in &declarations.entry_points {
        let Some(reason) = reasons.get(&entry.function).cloned() else { continue };
        // Every kernel depends on the variables that an initializer sets.
        if declarations.mode(entry.function, ExecutionMode::Initializer).is_some() {
            return Err(reason);
        }
        omissions.push(Omission { name: entry.name.clone(), is_kernel: true, reason });
    }
    for (id, source) in &declarations.functions {
        if let Some(reason) = reasons.get(id).cloned()
            && source.linkage != Linkage::Internal
        {
            omissions.push(Omission { name: source.name.clone(), is_kernel: false, reason });
        }
    }
    Ok(omissions)
}

fn define<'a>(
    declarations: &Declarations<'a>,
    source: &SourceFunction<'a>,
) -> Result<Definitions<'a>> {
    let (id, mut defined) = (source.header.result, Definitions::default());
    let entry_names = declarations.entry_names.get(&id);
    let entry_names = entry_names.filter(|_| !runs_a_block(declarations, source));
    for name in entry_names.into_iter().flatten() {
        let source = &wrappers::unwrapped(declarations, source);
        let (mut function, homes) = body::function(declarations, source, true)?;
        let mut kernel = kernels::describe(declarations, source, name)?;
        function.linkage = Linkage::External;
        if declarations.mode(id, ExecutionMode::Initializer).is_some() {
            if !kernel.arguments.is_empty() {
                return Err(Error::invalid("an Initializer has parameters"));
            }
            kernel.name = format!("{CONSTRUCTOR_PREFIX}{name}").into();
            function.linkage = Linkage::Internal;
        }
        defined.functions.push((
            function,
            Translated { name: kernel.name.clone(), blocks: source.blocks, homes },
        ));
        defined.kernels.push(kernel);
    }
    if let Some(name) = declarations.blocks.get(&id) {
        let (mut function, homes) = body::function(declarations, source, false)?;
        function.linkage = Linkage::External;
        defined.kernels.push(blocks::kernel(name.clone(), function.params().len().max(1)));
        defined
            .functions
            .push((function, Translated { name: name.clone(), blocks: source.blocks, homes }));
    }
    // Older translators let one entry point call another.
    let is_called = declarations.callers.contains_key(&id);
    if entry_names.is_none() || is_called || source.linkage != Linkage::Internal {
        let (function, homes) = body::function(declarations, source, false)?;
        defined.functions.push((
            function,
            Translated { name: source.name.clone(), blocks: source.blocks, homes },
        ));
    }
    Ok(defined)
}

/// Translators make each block of device-side enqueue an entry point. The host cannot launch one,
/// because it cannot pass the block's captured values.
fn runs_a_block(declarations: &Declarations, source: &SourceFunction) -> bool {
    let first = source.parameters.first().and_then(|it| declarations.ty(it.result_type).ok());
    !declarations.blocks.is_empty()
        && first.is_some_and(|ty| {
            matches!(ty.shape, Shape::Pointer { storage: StorageClass::Generic, .. })
        })
}
