//! IR in, IR out: the files in `files/`.

use ferrocl_workgroup::{Goal, Specialisation, Target, lower, prepare};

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
