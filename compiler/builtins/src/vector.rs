//! The built-ins whose vector forms are not their scalar forms in each lane.

use ferrocl_ir::{BinaryOp, Conversion, Function, Op, Predicate, Scalar, Type};

use crate::lanes::function;

/// The integers with as many lanes as `lanes`, each as wide as those of `ty`.
fn control(ty: Type, lanes: u16) -> Option<Type> {
    Some(Type::new(Scalar::integer(ty.scalar.bits()).filter(|scalar| scalar.is_integer())?, lanes))
}

/// `select`, which for vectors goes by the top bit of each lane.
pub fn select(ty: Type) -> Option<Function> {
    Some(function(&[ty, ty, control(ty, ty.lanes)?], |b, args| {
        let is_negative = b.compare_constant(Predicate::SLt, args[2], 0);
        Some(b.select(is_negative, args[1], args[0]))
    }))
}

/// `any` or `all`.
pub fn sign_test(ty: Type, any: bool) -> Function {
    function(&[ty], |b, args| {
        let mut holds = b.compare_constant(Predicate::SLt, args[0], 0);
        if ty.is_vector() {
            let op = if any { BinaryOp::Or } else { BinaryOp::And };
            holds = b.value(Op::Reduce(op), &[holds], Type::BOOL);
        }
        Some(b.convert(Conversion::ZeroExtend, holds, Type::I32))
    })
}

/// `shuffle` or `shuffle2`, as a tree of selections, which a constant mask folds away.
pub fn shuffle(source: Type, sources: usize, lanes: u16) -> Option<Function> {
    let mut params = vec![source; sources];
    params.push(control(source, lanes)?);
    Some(function(&params, |b, args| {
        let mut choices = Vec::new();
        for &vector in &args[..sources] {
            for lane in 0..source.lanes {
                let scalar = b.extract(vector, lane);
                choices.push(b.splat(scalar, lanes));
            }
        }
        for bit in 0..choices.len().ilog2() {
            let masked = b.binary_constant(BinaryOp::And, args[sources], 1 << bit);
            let is_set = b.compare_constant(Predicate::Ne, masked, 0);
            choices = choices.chunks(2).map(|pair| b.select(is_set, pair[1], pair[0])).collect();
        }
        Some(choices[0])
    }))
}
