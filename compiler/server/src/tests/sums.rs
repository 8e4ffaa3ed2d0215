//! Long chains of sums, as in the rounds of a hash function.

use ferrocl_ir::{BinaryOp, Module, Type};
use ferrocl_protocol::Dumps;

use super::{compile_every_way, machine_for, module_with};
use crate::optimise::{self, Log};

const ROUNDS: u32 = 24;

/// Each round is `(a, b) = (b, (a + (b ^ b >> 3) + round) ^ b)`.
fn rounds() -> Module {
    module_with(|builder, input, output| {
        let ty = Type::I32.with_lanes(4);
        let second = builder.offset_bytes(input, 16);
        let (mut a, mut b) = (builder.load(ty, input), builder.load(ty, second));
        for round in 1..=ROUNDS {
            let shifted = builder.binary_constant(BinaryOp::LShr, b, 3);
            let mixed = builder.binary(BinaryOp::Xor, b, shifted);
            let sum = builder.binary(BinaryOp::Add, a, mixed);
            let sum = builder.binary_constant(BinaryOp::Add, sum, round.into());
            (a, b) = (b, builder.binary(BinaryOp::Xor, sum, b));
        }
        builder.store(output, b);
    })
}

#[test]
fn a_reordered_sum_keeps_its_value() {
    let words = [1, 0xffff_fffe, 0x8000_0000, 77, 5, 0xdead_beef, 0x7fff_ffff, 0_u32];
    let round = |(a, b): (u32, u32), n| (b, a.wrapping_add(b ^ b >> 3).wrapping_add(n) ^ b);
    let lane = |at: usize| (1..=ROUNDS).fold((words[at], words[at + 4]), round).1.to_le_bytes();
    for compiled in compile_every_way(&rounds(), |_| None) {
        let mut output = [0; 16];
        compiled.run(words.map(u32::to_le_bytes).as_flattened(), &mut output);
        assert_eq!(output, [0, 1, 2, 3].map(lane).as_flattened(), "{}", compiled.way);
    }
}

#[test]
fn constants_are_added_off_the_chain() {
    let machine = machine_for(ferrocl_cpu::Cpu::detect(None).unwrap());
    let mut log = Log { dumps: Dumps { llvm: true, ..Dumps::default() }, ..Log::default() };
    optimise::generate(&rounds(), 4, &machine, optimise::Terms::default(), &mut log).unwrap();
    let fences = log.text.matches("call <4 x float> @llvm.arithmetic.fence").count();
    assert!(fences >= ROUNDS as usize - 4, "{}", log.text);
}
