//! Networks of bitwise logic, which AVX-512 covers with its ternary instruction.

use ferrocl_ir::{BinaryOp, Module, Type};

use super::{compile_every_way, module_with};

const INPUTS: usize = 4;

/// An operation on two earlier values. The first values are all ones and then the inputs.
type Gate = (BinaryOp, usize, usize);

/// Stores the results of the last gates.
fn network(ty: Type, gates: &[Gate], outputs: usize) -> Module {
    module_with(|builder, input, output| {
        let mut values = vec![builder.constant(ty, u64::MAX >> (64 - ty.scalar.bits()))];
        for number in 0..INPUTS as i64 {
            let address = builder.offset_bytes(input, number * i64::from(ty.bytes()));
            values.push(builder.load(ty, address));
        }
        for &(op, a, b) in gates {
            values.push(builder.binary(op, values[a], values[b]));
        }
        for (number, &value) in (0..).zip(&values[values.len() - outputs..]) {
            let address = builder.offset_bytes(output, number * i64::from(ty.bytes()));
            builder.store(address, value);
        }
    })
}

#[test]
fn random_networks_keep_their_bits() {
    let mut random = fastrand::Rng::with_seed(1);
    let types = [(Type::I32, 4), (Type::I8, 32), (Type::I32, 16), (Type::I64, 32)];
    for (ty, lanes) in types.into_iter().cycle().take(16) {
        let (ty, outputs) = (ty.with_lanes(lanes), 6);
        let bytes = ty.bytes() as usize;
        let gates = Vec::from_iter((1 + INPUTS..24).map(|known| {
            let op = [BinaryOp::And, BinaryOp::Or, BinaryOp::Xor, BinaryOp::Xor][random.usize(..4)];
            (op, random.usize(known.saturating_sub(4)..known), random.usize(..known))
        }));
        let input = Vec::from_iter((0..INPUTS * bytes).map(|_| random.u8(..)));
        let mut expected = [vec![0xff; bytes], input.clone()].concat();
        for &(op, a, b) in &gates {
            for at in 0..bytes {
                let (a, b) = (expected[a * bytes + at], expected[b * bytes + at]);
                expected.push(match op {
                    BinaryOp::And => a & b,
                    BinaryOp::Or => a | b,
                    _ => a ^ b,
                });
            }
        }
        for compiled in compile_every_way(&network(ty, &gates, outputs), |_| None) {
            let mut output = vec![0; outputs * bytes];
            compiled.run(&input, &mut output);
            assert!(expected.ends_with(&output), "{gates:?} on {ty}, {}", compiled.way);
        }
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
fn a_majority_takes_one_instruction() {
    use BinaryOp::{And, Or, Xor};
    use ferrocl_cpu::{Cpu, Level};
    use ferrocl_protocol::Dumps;

    use crate::optimise::{self, Log};

    let module =
        network(Type::I32.with_lanes(16), &[(And, 1, 2), (Xor, 1, 2), (And, 3, 6), (Or, 5, 7)], 1);
    let mut log = Log { dumps: Dumps { assembly: true, ..Dumps::default() }, ..Log::default() };
    let machine = super::machine_for(Cpu::least_of(Level::Avx512));
    optimise::generate(&module, 1, &machine, optimise::Terms::default(), &mut log).unwrap();
    let logic = ["vpternlog", "vpand", "vpor", "vpxor"].map(|name| log.text.matches(name).count());
    assert_eq!(logic, [1, 0, 0, 0], "{}", log.text);
}
