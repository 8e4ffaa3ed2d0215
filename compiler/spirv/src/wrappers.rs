//! Sees through entry points that only call another function.
//!
//! SPIR-V forbids a call of an entry point, so the LLVM translator moves each kernel's body into a
//! function of its own. Taking that body for the kernel's saves copying each struct among the
//! arguments, and lets later passes see which of its members are read.

use ferrocl_ir::Linkage;
use rspirv::spirv::Op;

use crate::binary::Instruction;
use crate::declarations::{Declarations, SourceFunction};

/// The function that an entry point passes its parameters to, if it does nothing else.
fn callee<'d, 'a>(
    declarations: &'d Declarations<'a>,
    entry: &SourceFunction,
) -> Option<&'d SourceFunction<'a>> {
    let code = entry.blocks.iter().filter(|it| declarations.debug_instruction(it).is_none());
    let [label, call, end] = code.take(4).collect::<Vec<_>>()[..] else { return None };
    let (&id, arguments) = call.operands.split_first()?;
    let callee = declarations.functions.get(&id)?;
    let form = |it: &&Instruction| (it.result_type, declarations.decorations.get(&it.result));
    let is_wrapper = [label.op, call.op, end.op] == [Op::Label, Op::FunctionCall, Op::Return]
        && entry.parameters.iter().map(|it| &it.result).eq(arguments)
        && entry.parameters.iter().map(form).eq(callee.parameters.iter().map(form))
        && entry.header.result_type == callee.header.result_type
        && callee.is_defined()
        && declarations.check_decorations(id).is_ok();
    is_wrapper.then_some(callee)
}

/// An entry point with the parameters and blocks that do its work.
pub fn unwrapped<'a>(
    declarations: &Declarations<'a>,
    entry: &SourceFunction<'a>,
) -> SourceFunction<'a> {
    let SourceFunction { parameters, blocks, .. } = callee(declarations, entry).unwrap_or(entry);
    SourceFunction { parameters: parameters.clone(), blocks, name: entry.name.clone(), ..*entry }
}

/// Whether a function is needed only as the body of kernels.
pub fn is_absorbed(declarations: &Declarations, source: &SourceFunction) -> bool {
    let is_wrapper = |id| {
        let caller = &declarations.functions[id];
        declarations.entry_names.contains_key(id)
            && !declarations.callers.contains_key(id)
            && caller.linkage == Linkage::Internal
            && callee(declarations, caller).is_some()
    };
    let id = source.header.result;
    // The entry points of blocks stay ordinary functions.
    declarations.blocks.is_empty()
        && source.linkage == Linkage::Internal
        && !declarations.entry_names.contains_key(&id)
        && declarations.callers.get(&id).is_some_and(|callers| callers.iter().all(is_wrapper))
}
