//! What is verified between passes, and before a back end.

use ferrocl_ir::abi::{ENTRY, HOST_PREFIX};
use ferrocl_ir::{Function, Inst, Module, Op, Scalar, Space, Type, verify, verify_function};
use ferrocl_vectoriser::{Goal, Lowering};

use crate::linking::Linking;

/// A state that holds IR.
pub trait Verify {
    /// The error says what is wrong, and where.
    fn verify(&self) -> Result<(), String>;
}

impl Verify for Module {
    fn verify(&self) -> Result<(), String> {
        verify(self).map_err(|error| error.to_string())
    }
}

impl Verify for Linking {
    fn verify(&self) -> Result<(), String> {
        self.module.verify()
    }
}

impl Verify for Lowering {
    fn verify(&self) -> Result<(), String> {
        if !self.is_kernel_taken() {
            return self.module.verify();
        }
        // The calls between these functions are checked once all of them are back in the module.
        let own = self.module.functions.iter().map(|(name, body)| (format!("@{name}"), body));
        own.chain(self.detached_functions()).try_for_each(|(name, function)| {
            verify_function(function).map_err(|error| format!("{name}: {error}"))
        })
    }
}

/// Checks that a well-formed module has nothing left in it that only the passes understand.
pub fn fit_for_back_end(module: &Module, goal: Goal) -> Result<(), String> {
    let entry = module.functions.get(ENTRY).ok_or("there is no entry function")?;
    let params = entry.params().iter().map(|&param| entry.ty(param));
    if !params.eq([Type::PTR, Type::PTR, Type::PTR, Type::I64, Type::I64]) {
        return Err("the entry function has the wrong parameters".into());
    }
    if !module.kernels.is_empty() || module.variables.values().any(|it| it.space == Space::Local) {
        return Err("a kernel or a local variable is left".into());
    }
    for (name, function) in &module.functions {
        for inst in function.insts() {
            if let Some(problem) = left_over(module, function, inst, goal) {
                return Err(format!("function @{name}: `{}`: {problem}", inst.op));
            }
        }
    }
    Ok(())
}

fn left_over(
    module: &Module,
    function: &Function,
    inst: &Inst,
    goal: Goal,
) -> Option<&'static str> {
    let mut types = inst.args.iter().chain(&inst.results).map(|&value| function.ty(value));
    match &inst.op {
        Op::Query(_) | Op::Barrier | Op::SubGroupBallot | Op::SubGroupShuffle | Op::MulAdd => {
            Some("no back end has this operation")
        }
        Op::Load(_) | Op::Store(_) if function.ty(inst.accessed()).scalar == Scalar::Bool => {
            Some("a bool is in memory")
        }
        Op::Call(name)
            if !module.functions.contains_key(name) && !name.starts_with(HOST_PREFIX) =>
        {
            Some("the function is not defined")
        }
        Op::MaskedLoad(_) | Op::MaskedStore(_) | Op::Gather(_) | Op::Scatter(_)
            if !types.clone().any(Type::is_vector) =>
        {
            Some("a masked access has one lane")
        }
        _ if goal == Goal::Latency && types.any(Type::is_vector) => {
            Some("Cranelift takes no vectors")
        }
        _ => None,
    }
}
