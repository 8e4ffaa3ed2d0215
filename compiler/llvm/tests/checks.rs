//! Misuse of a safe function is a panic or an error, where LLVM itself would misbehave.

use std::panic::{AssertUnwindSafe, catch_unwind};

use ferrocl_llvm::{Builder, Context, TargetMachine, Unit, Val};
use llvm_sys::LLVMOpcode::*;

const SOURCE: &str = "
    define i32 @f(i32 %a, <2 x ptr> %p) {
        %b = add i32 %a, 1
        %c = mul i32 %b, 2
        ret i32 %c
    }";

/// The message with which `misuse` panics. It gets the unit and the function's instructions.
fn refusal(misuse: impl FnOnce(Unit, Vec<Val>)) -> String {
    let mut context = Context::new();
    let unit = context.parse(SOURCE).unwrap();
    let payload = catch_unwind(AssertUnwindSafe(|| misuse(unit, unit.instructions()))).unwrap_err();
    let text = payload.downcast_ref::<String>().map(String::as_str);
    text.or(payload.downcast_ref().copied()).unwrap().to_owned()
}

#[test]
fn handles_expire_when_something_may_have_been_freed() {
    let after_deletion = refusal(|unit, all| {
        unit.delete([all[0], all[0]]);
        assert_eq!(unit.instructions()[0].print().trim(), "%c = mul i32 poison, 2");
        all[0].print();
    });
    assert!(after_deletion.contains("expired"), "{after_deletion}");
    let position = refusal(|unit, all| {
        let builder = Builder::new(unit);
        builder.position_before(all[0]);
        unit.delete([all[0]]);
        builder.allocate(1, 1);
    });
    assert!(position.contains("no position"), "{position}");
    let outlived = Context::new().parse(SOURCE).unwrap().instructions()[0];
    assert!(refusal(|_, _| _ = outlived.print()).contains("expired"));
    assert!(refusal(|_, _| drop(Context::new())).contains("one context"));
}

#[test]
fn classes_ranges_and_types_are_checked() {
    assert!(refusal(|_, all| _ = all[0].callee()).contains("is not one of"));
    assert!(refusal(|_, all| _ = all[0].blocks()).contains("wrong class"));
    assert!(refusal(|_, all| _ = all[0].operand(2)).contains("no operand 2"));
    let builds: [fn(&Builder, Val, Val) -> Val; 4] = [
        |builder, number, _| builder.binary(LLVMFAdd, number, number),
        |builder, number, _| builder.cast(LLVMZExt, number, builder.integer_type(8)),
        |builder, number, pointers| builder.store(pointers, number),
        |builder, _, pointers| builder.extract(pointers, 2),
    ];
    for build in builds {
        let message = refusal(|unit, all| {
            let builder = Builder::new(unit);
            builder.position_before(all[1]);
            build(&builder, all[0], unit.function("f").unwrap().parameter(1));
        });
        assert!(message.contains("cannot take"), "{message}");
    }
}

#[test]
fn no_code_is_generated_from_invalid_ir() {
    // SAFETY: other tests use nothing that this sets: neither targets nor passes.
    unsafe { ferrocl_llvm::initialise(&[]) };
    let cpu = ferrocl_cpu::Cpu::detect(None).unwrap();
    let machine = TargetMachine::new(cpu.triple(), cpu.llvm_processor(), "").unwrap();
    let mut context = Context::new();
    let unit = context.parse(SOURCE).unwrap();
    let all = unit.instructions();
    all[0].set_operand(0, all[1]);
    let error = machine.object(unit).unwrap_err();
    assert_eq!(error.kind, ferrocl_ir::FailureKind::Bug);
    assert!(error.message.contains("does not dominate"), "{error}");
}
