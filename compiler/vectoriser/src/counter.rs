//! Recognises the variables that a loop moves on by addition.

use ferrocl_ir::{BinaryOp, Builder, Conversion, Function, Op, Scalar, Type, Value};

use crate::definitions::Definitions;

/// How a value comes from an earlier one: by adding `by * factor`, in bytes if it is a pointer.
#[derive(Clone, Copy)]
pub struct Step {
    pub from: Value,
    /// An integer, which may be wider than the value.
    pub by: Value,
    pub factor: i64,
}

impl Step {
    /// The ways to read a value as a step. `i += get_global_size(0)` on an `int` is one too,
    /// although it goes through 64 bits.
    pub fn all(function: &Function, definitions: &Definitions, value: Value) -> Vec<Self> {
        let converted = |value, wanted: &[Conversion]| {
            let inst = definitions.inst(value)?;
            matches!(inst.op, Op::Convert(conversion, _) if wanted.contains(&conversion))
                .then(|| inst.args[0])
        };
        let wide = converted(value, &[Conversion::Truncate]);
        let steps = match definitions.inst(wide.unwrap_or(value)).map(|it| (&it.op, &it.args[..])) {
            Some((Op::Binary(BinaryOp::Add, _), &[a, b])) => vec![(a, b, 1), (b, a, 1)],
            Some((Op::Binary(BinaryOp::Sub, _), &[from, by])) => vec![(from, by, -1)],
            Some((&Op::Offset { scale }, &[from, by])) => vec![(from, by, scale)],
            _ => Vec::new(),
        };
        let step = |(from, by, factor)| {
            let extensions = [Conversion::SignExtend, Conversion::ZeroExtend];
            let from = if wide.is_some() { converted(from, &extensions)? } else { from };
            let ty = function.ty(value);
            (function.ty(from) == ty && !ty.is_vector()).then_some(Self { from, by, factor })
        };
        steps.into_iter().filter_map(step).collect()
    }

    /// The single step that leads from a block parameter to a value.
    pub fn between(
        function: &Function,
        definitions: &Definitions,
        param: Value,
        next: Value,
    ) -> Option<Self> {
        Self::all(function, definitions, next).into_iter().find(|step| step.from == param)
    }

    /// The step by which some edge moves a block parameter on, and the value that the edge passes.
    pub fn of(
        function: &Function,
        definitions: &Definitions,
        param: Value,
    ) -> Option<(Self, Value)> {
        let step = |&next: &Value| Some((Self::between(function, definitions, param, next)?, next));
        definitions.incoming(param).iter().find_map(step)
    }

    pub fn constant(self, function: &Function) -> Option<i64> {
        function.signed(self.by)?.checked_mul(self.factor)
    }

    /// Appends the distance of some steps: an integer as wide as the value.
    pub fn distance(self, builder: &mut Builder, steps: i64) -> Value {
        let ty = builder.ty(self.from);
        let scalar = if ty == Type::PTR { Scalar::I64 } else { ty.scalar };
        let by = builder.resize(Conversion::SignExtend, self.by, scalar);
        builder.binary_constant(BinaryOp::Mul, by, self.factor.wrapping_mul(steps) as u64)
    }
}

/// The operation that adds a [`Step::distance`] to a value of this type.
pub fn addition(ty: Type) -> Op {
    match ty {
        Type::PTR => Op::Offset { scale: 1 },
        _ => Op::Binary(BinaryOp::Add, ferrocl_ir::Flags::NONE),
    }
}
