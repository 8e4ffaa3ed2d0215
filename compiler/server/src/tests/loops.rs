//! What becomes of the loops that we leave scalar.

use ferrocl_cpu::{Cpu, LEVELS};
use ferrocl_ir::abi::ENTRY;
use ferrocl_protocol::Dumps;

use super::machine_for;
use crate::optimise::{self, Log, Terms};

#[test]
fn a_loop_over_structs_gets_no_gathers_or_scatters() {
    let field = |at: u32| {
        format!(
            "at{at}: ptr = offset scale 4 record, i64 {at}
             old{at}: f32 = load align 4 at{at}
             new{at}: f32 = fma old{at}, old{at}, old0
             store align 4 at{at}, new{at}
            "
        )
    };
    let fields = [0, 2, 5].map(field).concat();
    let text = format!(
        "function @{ENTRY} external {{
         entry(records: ptr, count: i64):
           jump step(i64 0)
         step(i: i64):
           record: ptr = offset scale 44 records, i
           {fields}
           next: i64 = add i, i64 1
           more: bool = ult next, count
           branch more, step(next), done
         done:
           return
         }}"
    );
    let module = ferrocl_ir::parse(&text).unwrap();
    for &level in LEVELS {
        let mut log = Log { dumps: Dumps { llvm: true, ..Dumps::default() }, ..Log::default() };
        let machine = machine_for(Cpu::least_of(level));
        optimise::generate(&module, 1, &machine, Terms::default(), &mut log).unwrap();
        assert!(
            !log.text.contains("gather") && !log.text.contains("scatter"),
            "{level}: {}",
            log.text
        );
    }
}

#[test]
fn a_short_loop_is_unrolled_with_no_loop_for_the_remainder() {
    let text = format!(
        "function @{ENTRY} external {{
         entry(list: ptr, count: i64):
           jump step(i64 0, list)
         step(i: i64, link: ptr):
           further: ptr = load align 8 link
           next: i64 = add i, i64 1
           more: bool = ult next, count
           branch more, step(next, further), done
         done:
           store align 8 list, further
           return
         }}"
    );
    let mut log = Log { dumps: Dumps { llvm: true, ..Dumps::default() }, ..Log::default() };
    let (module, machine) = (ferrocl_ir::parse(&text), machine_for(Cpu::detect(None).unwrap()));
    optimise::generate(&module.unwrap(), 1, &machine, Terms::default(), &mut log).unwrap();
    let counts = ["load ptr", "br i1"].map(|it| log.text.matches(it).count());
    assert_eq!(counts, [4, 4], "{}", log.text);
}
