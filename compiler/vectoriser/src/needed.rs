//! Tells the instructions that a kernel needs from those whose results it only hands around.
//!
//! Large programs pass every id to every function, whether that uses it or not.

use cranelift_entity::EntitySet;
use ferrocl_ir::{Cfg, Function, Module, Name, Op};
use ferrocl_passes::CallGraph;
use rustc_hash::FxHashMap;

/// What a call of a function needs, if its results are needed.
#[derive(Default)]
struct Needs {
    params: Vec<bool>,
    has_effect: bool,
    has_wanted: bool,
}

/// Whether the kernel has such an operation with an effect, or with a result that matters.
pub fn has_needed(module: &Module, is_wanted: impl Fn(&Op) -> bool) -> bool {
    if !module.functions.values().flat_map(Function::insts).any(|inst| is_wanted(&inst.op)) {
        return false;
    }
    let mut all = FxHashMap::default();
    for name in CallGraph::of_kernel(module).names {
        let needs = needs_of(&module.functions[&name], &all, &is_wanted);
        all.insert(name, needs);
    }
    all[&module.kernels[0].name].has_wanted
}

fn needs_of(
    function: &Function,
    callees: &FxHashMap<Name, Needs>,
    is_wanted: impl Fn(&Op) -> bool,
) -> Needs {
    let (mut needs, mut values) = (Needs::default(), EntitySet::new());
    for data in Cfg::new(function).order().iter().rev().map(|&block| &function.blocks[block]) {
        data.terminator.uses().for_each(|value| _ = values.insert(value));
        for inst in data.insts.iter().rev() {
            let callee = if let Op::Call(name) = &inst.op { callees.get(name) } else { None };
            let has_effect = callee.map_or(inst.op.has_effect(), |callee| callee.has_effect);
            if !has_effect && !inst.results.iter().any(|&result| values.contains(result)) {
                continue;
            }
            needs.has_effect |= has_effect;
            needs.has_wanted |= callee.map_or(is_wanted(&inst.op), |callee| callee.has_wanted);
            for (position, &arg) in inst.args.iter().enumerate() {
                if callee.is_none_or(|callee| callee.params[position]) {
                    values.insert(arg);
                }
            }
        }
    }
    // Whether a loop ends may matter to other work-items.
    needs.has_effect |= crate::traits::has_cycle(function);
    needs.params = function.params().iter().map(|&param| values.contains(param)).collect();
    needs
}

#[cfg(test)]
mod tests {
    use ferrocl_ir::Query;

    use super::*;

    #[test]
    fn an_id_is_needed_only_if_the_function_that_gets_it_uses_it() {
        let needs_id = |stored: &str| {
            let text = format!(
                "kernel @k {{
                  \"out\" \"long*\" pointer global
                }}
                function @id internal returns i64 {{
                entry:
                  x: i64 = local_id 0
                  return x
                }}
                function @work internal {{
                entry(out: ptr, id: i64):
                  store align 8 out, {stored}
                  return
                }}
                function @k external {{
                entry(out: ptr):
                  id: i64 = call @id
                  call @work out, id
                  return
                }}"
            );
            has_needed(&ferrocl_ir::parse(&text).unwrap(), |op| {
                matches!(op, Op::Query(Query::LocalId(_)))
            })
        };
        assert_eq!([needs_id("id"), needs_id("i64 7")], [true, false]);
    }
}
