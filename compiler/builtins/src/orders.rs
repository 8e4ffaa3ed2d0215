//! Gives C11's atomic functions the orders that their calls ask for.
//!
//! The library defines each of them once, as sequentially consistent. A call whose orders are
//! constants gets a copy with those.

use ferrocl_ir::{Function, Inst, Module, Name, Op, Order};

use crate::signature::Signature;

/// Applies to a linked module. `is_own` tells the program's functions from the library's.
pub fn weaken_atomics(module: &mut Module, is_own: impl Fn(&Name) -> bool) {
    let own: Vec<Name> = module.functions.keys().filter(|name| is_own(name)).cloned().collect();
    for name in own {
        let mut function = module.functions.remove(&name).expect("it was listed");
        for block in function.blocks.keys() {
            for index in 0..function.blocks[block].insts.len() {
                let inst = &function.blocks[block].insts[index];
                if let Op::Call(callee) = &inst.op
                    && !is_own(callee)
                    && let Some(order) = asked(&function, inst, callee)
                {
                    function.blocks[block].insts[index].op = Op::Call(copy(module, callee, order));
                }
            }
        }
        module.functions.insert(name, function);
    }
}

/// The order that a call asks for, if that is known and weaker than the library's.
fn asked(caller: &Function, call: &Inst, callee: &str) -> Option<Order> {
    let signature = Signature::parse(callee).filter(|it| it.name.ends_with("_explicit"))?;
    let orders =
        signature.parameters.iter().zip(&call.args).filter(|it| it.0.base == "memory_order");
    let orders = orders.map(|(_, &value)| match caller.bits(value) {
        Some(0) => Order::Relaxed,
        Some(2) => Order::Acquire,
        Some(3) => Order::Release,
        Some(4) => Order::AcquireRelease,
        _ => Order::Sequential,
    });
    orders.reduce(Order::and).filter(|&order| order != Order::Sequential)
}

/// The name of a function of the library with this order in its atomics, and in those of its callees.
fn copy(module: &mut Module, key: &Name, order: Order) -> Name {
    let name = Name::from(format!("{key}{order:?}"));
    let Some(original) = module.functions.get(key) else { return key.clone() };
    if !module.functions.contains_key(&name) {
        let mut function = original.clone();
        for inst in function.blocks.values_mut().flat_map(|block| &mut block.insts) {
            match &mut inst.op {
                Op::Atomic(_, own) => *own = order,
                Op::Call(callee) => *callee = copy(module, callee, order),
                _ => {}
            }
        }
        module.functions.insert(name.clone(), function);
    }
    name
}
