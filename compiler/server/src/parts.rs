//! Divides a module into parts that LLVM compiles on their own, and side by side if it may.
//!
//! The parts depend on the module alone, so the code is the same for any number of threads.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicUsize, Ordering};

use ferrocl_ir::{CompileError, Function, Module, Name, Op};
use ferrocl_passes::{CallGraph, called};
use ferrocl_vectoriser::LEAST_PART;
use rustc_hash::FxHashMap;

use crate::machine::{Machine, STACK_BYTES};

/// Functions are added to a part until it has this share of the module's size, or [`FULL_PART`].
/// A part costs some milliseconds.
const PARTS_OF_SMALL_MODULE: usize = 4;
const FULL_PART: usize = 2500;

/// Some functions of a module.
#[derive(Default)]
pub struct Part {
    pub functions: BTreeSet<Name>,
    /// Those of them that LLVM is to inline. Other parts have copies of their own.
    pub inlined: BTreeSet<Name>,
    /// Its functions that other parts call, and its variables that other parts use.
    pub shared: BTreeSet<Name>,
    pub size: usize,
}

impl Part {
    /// Adds a function, with those that are inlined into it.
    fn add(
        &mut self,
        module: &Module,
        name: &Name,
        inlined: &BTreeSet<&Name>,
        size: impl Fn(&Function) -> usize,
    ) {
        let mut pending = vec![name];
        while let Some(name) = pending.pop() {
            if self.functions.insert(name.clone()) {
                let function = &module.functions[name];
                self.size += size(function);
                self.inlined.extend(inlined.contains(name).then(|| name.clone()));
                pending.extend(called(function).filter(|callee| inlined.contains(callee)));
            }
        }
    }

    fn mentions<'m>(&self, module: &'m Module) -> BTreeSet<&'m Name> {
        let own = self.functions.iter().filter_map(|name| module.functions.get_key_value(name));
        let used = own.clone().flat_map(|(_, function)| function.insts()).filter_map(|inst| {
            match &inst.op {
                Op::Call(name) | Op::Address(name) => Some(name),
                _ => None,
            }
        });
        own.map(|(name, _)| name).chain(used).collect()
    }
}

/// The largest part comes first. A function that is large for a part has one to itself.
pub fn divide(
    module: &Module,
    is_inlined: impl Fn(&str, &Function) -> bool,
    size: impl Fn(&Function) -> usize,
) -> Vec<Part> {
    let inlined = module.functions.iter().filter(|(name, function)| is_inlined(name, function));
    let inlined: BTreeSet<&Name> = inlined.map(|(name, _)| name).collect();
    let total: usize = module.functions.values().map(&size).sum();
    let enough = (total / PARTS_OF_SMALL_MODULE).clamp(LEAST_PART, FULL_PART);
    let graph = CallGraph::new(module, module.functions.keys());
    let (mut parts, mut open) = (Vec::new(), Part::default());
    for name in graph.names.iter().filter(|name| !inlined.contains(name)) {
        let mut own = Part::default();
        own.add(module, name, &inlined, &size);
        if own.size < enough {
            open.add(module, name, &inlined, &size);
        }
        let full = [&mut own, &mut open].into_iter().find(|part| part.size >= enough);
        parts.extend(full.map(std::mem::take));
    }
    parts.extend(Some(open).filter(|part| !part.functions.is_empty()));
    parts.sort_by_key(|part| std::cmp::Reverse(part.size));

    if parts.len() > 1 {
        let mentions = Vec::from_iter(parts.iter().map(|part| part.mentions(module)));
        let mut counts = FxHashMap::<&Name, usize>::default();
        mentions.iter().flatten().for_each(|name| *counts.entry(name).or_default() += 1);
        for (part, names) in parts.iter_mut().zip(mentions) {
            let shared =
                names.into_iter().filter(|name| counts[name] > 1 && !inlined.contains(name));
            part.shared = shared.cloned().collect();
        }
    }
    parts
}

/// Does the work for each part, on this thread and on up to `threads - 1` more.
pub fn map<T: Send>(
    parts: &[Part],
    machine: &Machine,
    threads: usize,
    work: impl Fn(&Part, &Machine) -> Result<T, CompileError> + Sync,
) -> Result<Vec<T>, CompileError> {
    let (next, cpu, verify) = (AtomicUsize::new(0), machine.cpu, machine.verify);
    let take_parts = |machine: &Machine| {
        let numbers = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        let taken = numbers.map_while(|number| Some((number, parts.get(number)?)));
        taken.map(|(number, part)| Ok((number, work(part, machine)?))).collect()
    };
    let mut done = std::thread::scope(|scope| {
        let start = |_| {
            let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
            thread.spawn_scoped(scope, || Machine::with(cpu, verify, take_parts)).ok()
        };
        // The parts of a thread that the system refuses are left to the others.
        let others = Vec::from_iter((1..threads.min(parts.len())).filter_map(start));
        let mut done: Vec<(usize, T)> = take_parts(machine)?;
        for other in others {
            done.extend(other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?);
        }
        Ok::<_, CompileError>(done)
    })?;
    done.sort_by_key(|&(number, _)| number);
    Ok(done.into_iter().map(|(_, result)| result).collect())
}
