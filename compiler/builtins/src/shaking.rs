//! Gives a program the built-ins that err as far as they may, which `shaken.cl` defines.

use ferrocl_ir::{BinaryOp, Function, Module, Name, Op, Scalar, Type, UnaryOp};

use crate::rules::Recipe;
use crate::signature::{Parameter, Signature, key};

/// The function that filters an image, and its form with the 8-bit weights of a GPU.
pub const FILTER: &str = "__ferrocl_filter";
pub const COARSE_FILTER: &str = "__ferrocl_coarse_filter";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Shaking {
    pub seed: u64,
    /// Whether the program asks for correctly rounded division and square roots.
    pub rounds_division_correctly: bool,
}

impl Shaking {
    /// The key of the shaken form of a built-in, if it has one.
    fn form(self, key: &str, is_relaxed: bool) -> Option<Name> {
        let is_exact = self.rounds_division_correctly
            && ["divide.", "sqrt."].iter().any(|name| key.starts_with(name));
        let prefixes = is_relaxed.then_some("relaxed_").into_iter().chain([""]);
        let mut forms = prefixes.map(|prefix| format!("__shaken_{prefix}{key}uint."));
        forms.find(|form| !is_exact && Recipe::find(form).is_some()).map(Name::from)
    }

    /// Has a function of the program call the shaken forms, also for its divisions.
    pub(crate) fn apply(
        self,
        function: &mut Function,
        is_relaxed: bool,
        is_own: impl Fn(&Name) -> bool,
    ) {
        let bits = (self.seed ^ self.seed >> 32).wrapping_mul(0x9E37_79B9);
        let seed = function.constant(Type::I32, bits);
        for block in function.blocks.keys() {
            for index in 0..function.blocks[block].insts.len() {
                let inst = &function.blocks[block].insts[index];
                let of_floats = |name| {
                    let Type { scalar, lanes } = function.ty(inst.result());
                    let parameters = vec![Parameter::value("float", lanes); inst.args.len()];
                    (scalar == Scalar::F32).then(|| Signature { name, parameters }.to_string())
                };
                let plain = match &inst.op {
                    Op::Binary(BinaryOp::FDiv, _) => of_floats("divide"),
                    Op::Unary(UnaryOp::Sqrt) => of_floats("sqrt"),
                    Op::Call(symbol) if !is_own(symbol) => Some(key(symbol)),
                    _ => None,
                };
                if let Some(form) = plain.and_then(|plain| self.form(&plain, is_relaxed)) {
                    let inst = &mut function.blocks[block].insts[index];
                    inst.op = Op::Call(form);
                    inst.args.push(seed);
                }
            }
        }
    }
}

/// Puts the coarse filter, which the module has, in the place of the usual one.
pub fn replace_filter(module: &mut Module) {
    let coarse = module.functions.remove(COARSE_FILTER);
    module.functions.extend(coarse.map(|coarse| (FILTER.into(), coarse)));
}
