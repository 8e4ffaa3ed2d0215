//! Loads and stores of many cache lines.

use ferrocl_cpu::Cpu;
use ferrocl_ir::{BinaryOp, Module, Type};
use ferrocl_protocol::Dumps;

use super::{compile_every_way, machine_for, module_with};
use crate::optimise::{self, Log};

fn doubling(lanes: u16) -> Module {
    module_with(|builder, input, output| {
        let data = builder.load(Type::I32.with_lanes(lanes), input);
        let sum = builder.binary(BinaryOp::Add, data, data);
        builder.store(output, sum);
    })
}

#[test]
fn every_lane_keeps_its_place() {
    for lanes in [96, 128, 160] {
        let input: Vec<u8> = (0..u32::from(lanes)).flat_map(u32::to_le_bytes).collect();
        let doubled: Vec<u8> = (0..u32::from(lanes)).flat_map(|n| (2 * n).to_le_bytes()).collect();
        for compiled in compile_every_way(&doubling(lanes), |_| None) {
            let mut output = vec![0; input.len()];
            compiled.run(&input, &mut output);
            assert_eq!(output, doubled, "{lanes} lanes, {}", compiled.way);
        }
    }
}

#[test]
fn cache_lines_are_touched_in_rising_order() {
    let machine = machine_for(Cpu::detect(None).unwrap());
    let mut log = Log { dumps: Dumps { assembly: true, ..Dumps::default() }, ..Log::default() };
    optimise::generate(&doubling(128), 1, &machine, optimise::Terms::default(), &mut log).unwrap();
    // Each parameter's register, as x86's and Arm's assembly write it in an address.
    for (after, before) in [("(%rdi)", "[x0"), ("(%rsi)", "[x1")] {
        let offsets = log.text.lines().filter_map(|line| match line.split_once(after) {
            Some((start, _)) => start.rsplit(['\t', ' ']).next(),
            None => Some(line.split_once(before)?.1.trim_matches([',', ' ', '#', ']'])),
        });
        let mut pairs: Vec<u32> = offsets.map(|n| n.parse().unwrap_or(0) / 128).collect();
        pairs.dedup();
        assert_eq!(pairs, [0, 1, 2, 3], "{}", log.text);
    }
}
