//! IR in, IR out: the files in `files/`.

use ferrocl_vectoriser::{Goal, Specialisation, Target, lower, prepare};

const TARGET: Target =
    Target { vector_bits: 128, vector_registers: 16, has_fma: false, has_cheap_masks: false };

fn facts() -> Specialisation {
    Specialisation { local_size: Some([4, 1, 1]), small_objects: true, ..Specialisation::default() }
}

#[test]
fn files_give_their_expected_output() {
    ferrocl_filetest::run(
        concat!(env!("CARGO_MANIFEST_DIR"), "/tests/files"),
        &[
            ("prepare", |module| prepare(module, &facts(), &TARGET, Goal::Latency)),
            ("regions", |module| {
                *module = lower(std::mem::take(module), &facts(), &TARGET, Goal::Speed).module;
                module.functions.remove(ferrocl_ir::abi::ENTRY);
            }),
        ],
    );
}

#[test]
fn a_divergent_branch_at_the_end_of_a_loop_does_not_part_the_group() {
    let kernel = |step: &str| {
        let text = format!(
            "kernel @k {{\n\"out\" \"int*\" pointer global\n}}
            function @k external {{
            block0(out: ptr):
              id: i64 = local_id 0
              jump block1(i64 1)
            block1(step: i64):
              more: bool = ult step, i64 64
              branch more, block2, block4
            block2:
              barrier
              next: i64 = shl step, i64 1
              acts: bool = ult id, next
              branch acts, block3, block1(next)
            block3:
              store align 8 out, id
              jump block1({step})
            block4:
              return
            }}"
        );
        ferrocl_ir::parse(&text).unwrap()
    };
    assert!(!ferrocl_vectoriser::may_part(&kernel("next")));
    assert!(ferrocl_vectoriser::may_part(&kernel("i64 64")));
}
