//! What LLVM's scalar passes may and may not do to one work-item's code.

use ferrocl_cpu::Cpu;
use ferrocl_ir::{Function, Op, Query};

use super::machine_for;
use crate::optimise;

fn simplified(function: &str) -> Function {
    let module =
        ferrocl_ir::parse(&format!("file \"a\"\nfile \"b\"\nfunction @f external {function}"));
    let machine = machine_for(Cpu::detect(None).unwrap());
    let mut module =
        optimise::simplify(&module.unwrap(), &machine, optimise::Terms::default()).unwrap();
    ferrocl_ir::verify(&module).unwrap();
    module.functions.remove("f").unwrap()
}

fn count(function: &Function, is_counted: impl Fn(&Op) -> bool) -> usize {
    function.insts().filter(|inst| is_counted(&inst.op)).count()
}

#[test]
fn restrict_accesses_do_not_cross_a_barrier() {
    let loads = |between: &str| {
        let function = simplified(&format!(
            "restrict [0, 1] {{
            block0(v0: ptr, v1: ptr):
            store align 4 v0, i32 1
            {between}
            v2: i32 = load align 4 v0
            store align 4 v1, v2
            return
            }}"
        ));
        count(&function, |op| matches!(op, Op::Load(_)))
    };
    assert_eq!(loads("store align 2 v1, i16 2"), 0);
    assert_eq!(loads("barrier"), 1);
    assert_eq!(loads("v9: i64 = sub_group_ballot bool 1"), 1);
}

#[test]
fn queries_are_merged_and_keep_their_location() {
    let function = simplified(
        "{
        block0(v0: ptr):
        v1: i64 = global_id 1 !1:7:3
        barrier
        v2: i64 = global_id 1 !1:7:3
        v3: i64 = udiv v1, v2
        store align 8 v0, v3
        return
        }",
    );
    let ops: Vec<_> = function.insts().map(|inst| inst.op.to_string()).collect();
    assert_eq!(ops, ["global_id 1", "barrier", "udiv", "store align 8"]);
    let query = function.insts().find(|inst| inst.op == Op::Query(Query::GlobalId(1))).unwrap();
    assert_eq!((query.location.file, query.location.line), (1, 7));
}

/// Thirty instructions that lead from `v10` to `v40`.
fn long_work() -> String {
    (10..40).map(|n| format!("v{}: f32 = fmul v{n}, v{n}\n", n + 1)).collect()
}

#[test]
fn a_long_loop_is_unrolled_to_promote_a_private_array() {
    let work = long_work();
    let function = simplified(&format!(
        "{{
        slot slot0 size 128 align 4
        block0(v0: ptr):
        v1: ptr = slot_address slot0
        jump block1(i32 0)
        block1(v2: i32):
        v3: ptr = offset scale 4 v0, v2
        v10: f32 = load align 4 v3
        {work}
        v4: ptr = offset scale 4 v1, v2
        store align 4 v4, v40
        v5: i32 = add nsw v2, i32 1
        v6: bool = slt v5, i32 32
        branch v6, block1(v5), block2
        block2:
        v7: f32 = load align 4 v1
        store align 4 v0, v7
        return
        }}"
    ));
    assert_eq!(count(&function, |op| matches!(op, Op::SlotAddress(_))), 0);
}

#[test]
fn a_loop_that_appends_to_a_private_array_is_not_unrolled() {
    let work = long_work();
    let function = simplified(&format!(
        "{{
        slot slot0 size 128 align 4
        block0(v0: ptr):
        v1: ptr = slot_address slot0
        jump block1(i32 0, i32 0)
        block1(v2: i32, v3: i32):
        v4: ptr = offset scale 4 v0, v2
        v10: f32 = load align 4 v4
        v5: bool = flt v10, f32 0x0
        branch v5, block2, block3(v3)
        block2:
        {work}
        v6: ptr = offset scale 4 v1, v3
        store align 4 v6, v40
        v7: i32 = add nsw v3, i32 1
        jump block3(v7)
        block3(v8: i32):
        v9: i32 = add nsw v2, i32 1
        v41: bool = slt v9, i32 32
        branch v41, block1(v9, v8), block4
        block4:
        copy align 4 v0, v1, i64 128
        return
        }}"
    ));
    assert_eq!(count(&function, |op| matches!(op, Op::Store(_))), 1);
}

#[test]
fn loops_around_a_search_of_a_private_array_are_not_unrolled() {
    let function = simplified(
        "{
        slot slot0 size 128 align 4
        block0(v0: ptr):
        v1: ptr = slot_address slot0
        copy align 4 v1, v0, i64 128
        jump block1(i32 1)
        block1(v2: i32):
        jump block2(v2)
        block2(v3: i32):
        v4: ptr = offset scale 4 v1, v3
        v5: i32 = load align 4 v4
        v6: i32 = add nsw v3, i32 -1
        v7: bool = slt v2, v5
        branch v7, block2(v6), block3
        block3:
        store align 4 v4, v2
        v8: ptr = offset scale 4 v1, v2
        store align 4 v8, v5
        v9: i32 = add nsw v2, i32 1
        v10: bool = slt v9, i32 32
        branch v10, block1(v9), block4
        block4:
        copy align 4 v0, v1, i64 128
        return
        }",
    );
    assert_eq!(count(&function, |op| matches!(op, Op::Store(_))), 2);
}
