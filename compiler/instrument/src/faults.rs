//! Mistakes in values. Early passes mark them, and the marks become reports once the code has been
//! simplified, when most conditions have turned out to be false.

use ferrocl_ir::{Builder, Conversion, Function, Type, Value};

use crate::emit::{Mark, rewrite, when, word};
use crate::emitter::Emitter;
use crate::protocol::Hook;
use crate::{Action, Fault};

/// Has a fault reported where a condition holds. The operands are words or pointers, and `bytes`
/// goes to the site.
pub fn mark(builder: &mut Builder, condition: Value, fault: Fault, bytes: u32, [a, b]: [Value; 2]) {
    let number = Fault::ALL.iter().position(|&it| it == fault).expect("the list is whole");
    let [number, bytes] = [number as u64, bytes.into()].map(|bits| word(builder, bits));
    builder.effect(Mark::Fault.op(), &[condition, number, bytes, a, b]);
}

pub fn lower(function: &mut Function, emitter: &mut Emitter) {
    rewrite(function, |builder, inst| {
        if !Mark::Fault.is(&inst) {
            return builder.push(inst);
        }
        let constant = |at: usize| builder.function.bits(inst.args[at]).expect("it is a constant");
        let (action, bytes) = (Action::Fault(Fault::ALL[constant(1) as usize]), constant(2) as u32);
        when(builder, inst.args[0], |builder| {
            let site = word(builder, emitter.site(inst.location, action, bytes));
            let [a, b] =
                [3, 4].map(|at| builder.convert(Conversion::Bitcast, inst.args[at], Type::I64));
            emitter.report(builder, Hook::Fault, &[site, a, b]);
        });
    });
}
