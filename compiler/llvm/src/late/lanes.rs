//! Takes vectors apart by way of memory.
//!
//! Moving one lane to a scalar register costs two or three operations on the CPU's one shuffle
//! port. Where most lanes are wanted, one store and a load for each is cheaper.

use llvm_sys::LLVMOpcode::*;
use rustc_hash::FxHashMap;

use crate::sys::{Unit, Value};

/// With fewer lanes to read, the wait for the store does not pay.
const LEAST_LANES: usize = 6;

pub fn read_from_memory(unit: &Unit) {
    let mut groups: Vec<Vec<Value>> = Vec::new();
    let mut numbers = FxHashMap::default();
    for instruction in unit.instructions() {
        if instruction.opcode() == Some(LLVMExtractElement)
            && instruction.operand(1).is_constant()
            && matches!(instruction.operand(0).ty().shape(), Some((_, 8 | 16 | 32 | 64)))
        {
            let key = (instruction.operand(0), instruction.block());
            let number = *numbers.entry(key).or_insert(groups.len());
            groups.resize_with(groups.len().max(number + 1), Vec::new);
            groups[number].push(instruction);
        }
    }
    for extracts in groups.into_iter().filter(|extracts| extracts.len() >= LEAST_LANES) {
        let vector = extracts[0].operand(0);
        let (lanes, bits) = vector.ty().shape().expect("lanes are extracted from a vector");
        let (bytes, lane_type) = (u64::from(lanes) * u64::from(bits / 8), vector.ty().lane());
        unit.position_at_start(extracts[0].block().entry());
        let copy = unit.allocate(bytes, 64);
        unit.position_before(extracts[0]);
        unit.simple("llvm.lifetime.start", &[copy]);
        let store = unit.store(copy, vector);
        store.set_alignment(1);
        // Marking its end lets other copies share the place.
        unit.position_after(extracts[extracts.len() - 1]);
        unit.simple("llvm.lifetime.end", &[copy]);
        for extract in extracts {
            unit.position_before(extract);
            let load = unit.load(lane_type, unit.offset(lane_type, copy, extract.operand(1)));
            // Else the value would be forwarded from the store, as the extraction that it was.
            load.set_volatile(true);
            extract.replace_uses(load);
            extract.delete();
        }
    }
}
