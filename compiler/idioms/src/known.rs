//! Evaluates constant expressions, once they are translated to instructions.

use std::collections::BTreeMap;

use ferrocl_ir::{self as ir, Function, Name, Scalar, Type, Value};

/// A value that is known when the program is built.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Known {
    pub ty: Type,
    /// The variable whose address is added to the only lane.
    pub base: Option<Name>,
    pub lanes: Vec<u64>,
}

impl Known {
    pub fn scalar(ty: Type, bits: u64) -> Self {
        Self { ty, base: None, lanes: vec![bits & ty.scalar.mask()] }
    }
}

/// The results of a verified function, if it is one block that only computes with constants.
pub fn evaluate(function: &Function) -> Option<Vec<Known>> {
    let block = &function.blocks[function.entry()];
    let ir::Terminator::Return(results) = &block.terminator else { return None };
    let mut values: BTreeMap<Value, Known> = BTreeMap::default();
    let get = |values: &BTreeMap<Value, Known>, value: Value| {
        let ty = function.ty(value);
        let lanes =
            (0..ty.lanes).map(|lane| function.lane_bits(value, lane)).collect::<Option<_>>();
        lanes.map(|lanes| Known { ty, base: None, lanes }).or_else(|| values.get(&value).cloned())
    };
    for inst in &block.insts {
        let args: Vec<_> = inst.args.iter().map(|&arg| get(&values, arg)).collect::<Option<_>>()?;
        let &result = inst.results.first()?;
        values.insert(result, step(&inst.op, &args, function.ty(result))?);
    }
    results.iter().map(|&result| get(&values, result)).collect()
}

fn step(op: &ir::Op, args: &[Known], ty: Type) -> Option<Known> {
    use ir::Op::*;
    let base = match (op, args) {
        (Address(name), _) => {
            return Some(Known { base: Some(name.clone()), ..Known::scalar(ty, 0) });
        }
        (Select, [condition, a, b]) if !condition.ty.is_vector() => {
            return Some(if condition.lanes[0] != 0 { a.clone() } else { b.clone() });
        }
        _ if args.iter().all(|arg| arg.base.is_none()) => None,
        (
            Offset { .. } | Binary(ir::BinaryOp::Add | ir::BinaryOp::Sub, _),
            [a, Known { base: None, .. }],
        )
        | (Convert(ir::Conversion::Bitcast, _), [a])
            if matches!(ty.scalar, Scalar::Ptr | Scalar::I64) =>
        {
            a.base.clone()
        }
        _ => return None,
    };
    let mut all: Vec<u64> = args.iter().flat_map(|arg| &arg.lanes).copied().collect();
    let last = args.last()?.ty;
    let lanes = match op {
        Build => all,
        MaskBits => vec![all.iter().rev().fold(0, |bits, lane| bits << 1 | lane)],
        Reduce(op) => vec![
            all.into_iter()
                .reduce(|a, b| ir::eval::binary(*op, ty.scalar, a, b) & ty.scalar.mask())?,
        ],
        Splat => all.repeat(ty.lanes.into()),
        Extract(lane) => vec![all[usize::from(*lane)]],
        Insert(lane) => {
            all.swap_remove((*lane).into());
            all
        }
        Shuffle(lanes) => lanes.iter().map(|&lane| all[usize::from(lane)]).collect(),
        Convert(ir::Conversion::Bitcast, _) => {
            let bytes = all
                .iter()
                .flat_map(|lane| lane.to_le_bytes().into_iter().take(last.scalar.bytes() as usize));
            let bytes: Vec<u8> = bytes.collect();
            let lanes = bytes.chunks(ty.scalar.bytes() as usize);
            lanes
                .map(|lane| lane.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)))
                .collect()
        }
        _ => {
            let lanes = (0..usize::from(ty.lanes)).map(|lane| {
                let operands: Vec<_> =
                    args.iter().map(|arg| arg.lanes[lane % arg.lanes.len()]).collect();
                ir::eval::lane(op, last.scalar, ty.scalar, &operands)
            });
            lanes.collect::<Option<_>>()?
        }
    };
    Some(Known { ty, base, lanes })
}
