//! Tells whether the time that a kernel takes is settled by its range and its integer arguments.

use ferrocl_ir::{ArgumentKind, Block, Function, Inst, Module, Name, Op, Terminator, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::dependence::{Criterion, Dependences};

/// How a function, with all that it calls, depends on data. Data is whatever comes from memory,
/// the host or other work-items.
#[derive(Default)]
struct DataUse {
    returns_data: bool,
    has_loops: bool,
    has_data_loops: bool,
    /// The positions of the parameters that some trip count depends on.
    loop_params: Vec<usize>,
}

/// Whether some loop's trip count, or the length of some copy, may depend on anything but ids,
/// sizes, constants and scalar integer arguments. A loop that data may skip counts too.
pub fn has_data_loops(module: &Module) -> bool {
    if !module.functions.values().any(repeats) {
        return false;
    }
    let kernel = &module.kernels[0];
    let mut uses = FxHashMap::<&Name, DataUse>::default();
    let (mut work, mut seen) = (vec![(&kernel.name, false)], FxHashSet::default());
    while let Some((name, callees_done)) = work.pop() {
        let Some(function) = module.functions.get(name) else { continue };
        if callees_done {
            let data_use = DataUse::of(function, &uses);
            uses.insert(name, data_use);
        } else if seen.insert(name) {
            work.push((name, true));
            work.extend(ferrocl_passes::references(module, name).map(|callee| (callee, false)));
        }
    }
    let (function, data_use) = (&module.functions[&kernel.name], &uses[&kernel.name]);
    let is_integer = |&position: &usize| {
        let ty = function.ty(function.params()[position]);
        matches!(kernel.arguments[position].kind, ArgumentKind::Value { .. })
            && ty.scalar.is_integer()
            && !ty.is_vector()
    };
    data_use.has_data_loops || !data_use.loop_params.iter().all(is_integer)
}

/// The length of a copy or fill, unless it is a constant.
fn variable_length(function: &Function, inst: &Inst) -> Option<Value> {
    let length = matches!(inst.op, Op::Copy(_) | Op::Fill(_)).then(|| inst.args[2]);
    length.filter(|&length| !function.is_constant(length))
}

/// Whether a function has a loop, or a copy or fill whose length is not a constant.
pub fn repeats(function: &Function) -> bool {
    crate::traits::has_cycle(function)
        || function.insts().any(|inst| variable_length(function, inst).is_some())
}

impl DataUse {
    fn of(function: &Function, callees: &FxHashMap<&Name, Self>) -> Self {
        let dependences = Dependences::new(function);
        let (mut loops, mut results, mut has_data_loops) = (Vec::new(), Vec::new(), false);
        for &block in dependences.cfg.order() {
            let (data, before) = (&function.blocks[block], loops.len());
            let mut repeats = dependences.starts_cycle(block);
            for inst in &data.insts {
                loops.extend(variable_length(function, inst).map(Criterion::Value));
                if let Op::Call(name) = &inst.op
                    && let Some(callee) = callees.get(name)
                {
                    repeats |= callee.has_loops;
                    has_data_loops |= callee.has_data_loops;
                    let steering = callee.loop_params.iter().map(|&at| inst.args[at]);
                    loops.extend(steering.map(Criterion::Value));
                }
            }
            if repeats || loops.len() > before {
                loops.push(Criterion::Block(block));
            }
            if let Terminator::Return(values) = &data.terminator
                && !values.is_empty()
            {
                results.extend(values.iter().map(|&value| Criterion::Value(value)));
                results.push(Criterion::Block(block));
            }
            has_data_loops |= dependences.is_endless(block);
        }

        let is_data = |&value: &Value| match dependences.definitions.inst(value).map(|it| &it.op) {
            Some(Op::Call(name)) => callees.get(name).is_none_or(|callee| callee.returns_data),
            op => op.is_some_and(|op| !op.is_pure()),
        };
        let everywhere = |_: Block| true;
        let has_loops = !loops.is_empty();
        let steering = dependences.slice(loops, everywhere);
        let positions = 0..function.params().len();
        Self {
            returns_data: dependences.slice(results, everywhere).iter().any(is_data),
            has_loops,
            has_data_loops: has_data_loops || steering.iter().any(is_data),
            loop_params: positions
                .filter(|&at| steering.contains(&function.params()[at]))
                .collect(),
        }
    }
}
