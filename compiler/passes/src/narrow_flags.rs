//! Turns integers that only ever hold 0 or 1 into conditions.
//!
//! C keeps a `bool` in a byte, and programs keep flags in an `int`. In a packet such a value would
//! be packed from a mask and unpacked again at every use.

use cranelift_entity::SecondaryMap;
use ferrocl_ir::{BinaryOp, Builder, Conversion, Flags, Function, Inst, Op, Type, Value};

/// The operands that must be flags for the result to be one, if it can be.
fn flag_operands<'a>(function: &Function, inst: &'a Inst) -> Option<&'a [Value]> {
    match inst.op {
        Op::Binary(BinaryOp::And | BinaryOp::Or | BinaryOp::Xor, _) => Some(&inst.args),
        Op::Select => Some(&inst.args[1..]),
        Op::Convert(conversion, _) if function.ty(inst.args[0]) == Type::BOOL => {
            (conversion == Conversion::ZeroExtend).then_some(&[])
        }
        Op::Convert(Conversion::ZeroExtend | Conversion::SignExtend | Conversion::Truncate, _) => {
            Some(&inst.args)
        }
        _ => None,
    }
}

/// Takes every value for a flag, until one of its sources proves otherwise.
fn find(function: &Function) -> SecondaryMap<Value, bool> {
    let (mut is_flag, mut users) = (SecondaryMap::new(), SecondaryMap::<Value, Vec<Value>>::new());
    let is_integer = |value| matches!(function.ty(value), Type::I8 | Type::I32);
    for data in function.blocks.values() {
        for inst in &data.insts {
            if let Some(operands) = flag_operands(function, inst) {
                is_flag[inst.result()] = is_integer(inst.result());
                operands.iter().for_each(|&operand| users[operand].push(inst.result()));
            }
        }
        for edge in data.terminator.edges() {
            for (&param, &arg) in function.blocks[edge.target].params.iter().zip(&edge.args) {
                is_flag[param] = is_integer(param);
                users[arg].push(param);
            }
        }
    }
    let is_other = |&it: &Value| !is_flag[it] && function.bits(it).is_none_or(|bits| bits > 1);
    let mut others: Vec<Value> = function.values().filter(is_other).collect();
    while let Some(value) = others.pop() {
        others.extend(users[value].iter().filter(|&&user| std::mem::take(&mut is_flag[user])));
    }
    is_flag
}

pub fn narrow_flags(function: &mut Function) {
    let is_flag = find(function);
    // The position of the flag in a product, which is a choice between the other factor and 0.
    let chooser = |inst: &Inst| {
        let is_product = matches!(inst.op, Op::Binary(BinaryOp::Mul, _));
        is_product.then(|| inst.args.iter().position(|&arg| is_flag[arg])).flatten()
    };
    let mut params = function.blocks.values().flat_map(|data| &data.params);
    if !params.any(|&param| is_flag[param]) && function.insts().all(|it| chooser(it).is_none()) {
        return;
    }
    let mut conditions = SecondaryMap::new();
    for value in function.values() {
        conditions[value] = match function.bits(value) {
            Some(bits @ (0 | 1)) => Some(function.constant(Type::BOOL, bits)),
            _ if function.ty(value) == Type::BOOL => Some(value),
            _ => is_flag[value].then(|| function.add_value(Type::BOOL)),
        };
    }
    let condition = |value: Value| conditions[value].expect("a flag comes from flags");
    let widen = |builder: &mut Builder, flag| {
        builder.define(flag, Op::Convert(Conversion::ZeroExtend, Flags::NONE), &[condition(flag)]);
    };
    let params: SecondaryMap<_, Vec<Value>> =
        function.blocks.iter().map(|(block, data)| (block, data.params.clone())).collect();
    for block in function.blocks.keys() {
        let data = &mut function.blocks[block];
        for edge in data.terminator.edges_mut() {
            let pairs = params[edge.target].iter().zip(&mut edge.args);
            pairs.filter(|it| is_flag[*it.0]).for_each(|(_, arg)| *arg = condition(*arg));
        }
        data.params.iter_mut().filter(|it| is_flag[**it]).for_each(|it| *it = condition(*it));
        let insts = std::mem::take(&mut data.insts);
        let mut builder = Builder::new(function, block);
        params[block].iter().filter(|&&it| is_flag[it]).for_each(|&it| widen(&mut builder, it));
        for inst in insts {
            builder.location = inst.location;
            let Some(&flag) = inst.results.first().filter(|&&result| is_flag[result]) else {
                match chooser(&inst) {
                    Some(at) => {
                        let zero = builder.constant(builder.ty(inst.result()), 0);
                        let args = [condition(inst.args[at]), inst.args[1 - at], zero];
                        builder.define(inst.result(), Op::Select, &args);
                    }
                    None => builder.push(inst),
                }
                continue;
            };
            let args = Vec::from_iter(inst.args.iter().map(|&arg| condition(arg)));
            match inst.op {
                Op::Convert(..) => {
                    let copy = Op::Binary(BinaryOp::Or, Flags::NONE);
                    builder.define(condition(flag), copy, &[args[0]; 2]);
                }
                op => builder.define(condition(flag), op.without_promises(), &args),
            }
            widen(&mut builder, flag);
        }
    }
    crate::simplify(function);
}
