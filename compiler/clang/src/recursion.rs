//! Turns tail recursion into loops.
//!
//! OpenCL forbids recursion, but other compilers look for it only once they have optimised, so
//! programs rely on this. Only recursive functions go through LLVM's passes here, so checked mode
//! still sees all others as they are written.

use ferrocl_ir::CompileError;
use ferrocl_llvm::{Attribute, Unit, Val};
use llvm_sys::LLVMOpcode::LLVMCall;
use llvm_sys::LLVMValueKind::LLVMFunctionValueKind;
use rustc_hash::FxHashSet;

/// A round removes the cycles that a depth-first search finds, and these may hide further ones.
const MAX_ROUNDS: usize = 3;

/// `instcombine` removes the conversions around a call that gives a `bool` or a narrow integer.
const PASSES: &str =
    "function(sroa,early-cse,simplifycfg,instcombine<no-verify-fixpoint>,simplifycfg,tailcallelim)";

/// Functions that lie on cycles of calls.
#[derive(Default)]
struct Cycles {
    members: FxHashSet<Val>,
    /// Every cycle passes through one of these.
    heads: FxHashSet<Val>,
}

pub fn remove_tail_calls(unit: Unit) -> Result<(), CompileError> {
    for _ in 0..MAX_ROUNDS {
        let Cycles { members, heads } = cycles(unit);
        if members.is_empty() {
            break;
        }
        unit.functions().for_each(|function| function.remove_attribute("optnone"));
        unit.functions().filter(|it| !members.contains(it)).for_each(Val::keep_from_passes);
        // Functions that call each other become one that calls itself.
        for function in members.difference(&heads) {
            function.remove_attribute("noinline");
            function.set_attributes(&[Attribute::AlwaysInline]);
        }
        // SAFETY: clang's output is valid, and so is what the last round made of it.
        unsafe { unit.run_passes(&format!("{PASSES},always-inline,{PASSES}")) }?;
        unit.functions().for_each(|function| function.remove_attribute("optnone"));
    }
    Ok(())
}

fn callees(function: Val) -> Vec<Val> {
    let instructions = function.blocks().flat_map(|block| block.instructions());
    let called = instructions.filter(|it| it.opcode() == Some(LLVMCall)).map(Val::callee);
    called.filter(|it| it.kind() == LLVMFunctionValueKind && !it.is_declaration()).collect()
}

fn cycles(unit: Unit) -> Cycles {
    let (mut cycles, mut seen, mut open) =
        (Cycles::default(), FxHashSet::default(), FxHashSet::default());
    let mut roots: Vec<Val> = unit.functions().filter(|it| !it.is_declaration()).collect();
    // Each function on the path of calls, with the callees that are still to be visited.
    let mut path: Vec<(Val, Vec<Val>)> = Vec::new();
    loop {
        match path.last_mut().map_or(&mut roots, |last| &mut last.1).pop() {
            Some(callee) if seen.insert(callee) => {
                open.insert(callee);
                path.push((callee, callees(callee)));
            }
            Some(callee) if open.contains(&callee) => {
                let callers = path.iter().rev().map(|step| step.0);
                cycles.members.extend(callers.take_while(|&it| it != callee).chain([callee]));
                cycles.heads.insert(callee);
            }
            Some(_) => {}
            None => match path.pop() {
                Some((done, _)) => _ = open.remove(&done),
                None => return cycles,
            },
        }
    }
}
