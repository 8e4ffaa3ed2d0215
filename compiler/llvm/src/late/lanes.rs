//! Takes vectors apart by way of memory.
//!
//! Moving one lane to a scalar register costs two or three operations on the CPU's one shuffle
//! port. Where most lanes are wanted, one store and a load for each is cheaper.

use llvm_sys::LLVMOpcode::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::sys::{Unit, Value};

/// With fewer lanes to read, the wait for the store does not pay.
const LEAST_LANES: usize = 6;

pub fn read_from_memory(unit: &Unit) {
    let is_extract = |value: &Value| {
        value.opcode() == Some(LLVMExtractElement)
            && value.operand(1).is_constant()
            && matches!(value.operand(0).ty().shape(), Some((_, 8 | 16 | 32 | 64)))
    };
    // Each lane is read where it is first used, since all of them at once would not fit the registers.
    let mut groups: Vec<Vec<(Value, Value)>> = Vec::new();
    let (mut numbers, mut seen) = (FxHashMap::default(), FxHashSet::default());
    for user in unit.instructions().into_iter().filter(|user| user.opcode() != Some(LLVMPHI)) {
        for extract in user.operands().filter(is_extract) {
            if extract.block() == user.block() && seen.insert(extract) {
                let key = (extract.operand(0), extract.block());
                let number = *numbers.entry(key).or_insert(groups.len());
                groups.resize_with(groups.len().max(number + 1), Vec::new);
                groups[number].push((extract, user));
            }
        }
    }
    for extracts in groups.into_iter().filter(|extracts| extracts.len() >= LEAST_LANES) {
        let ((first, first_user), (_, last_user)) = (extracts[0], extracts[extracts.len() - 1]);
        let vector = first.operand(0);
        let (lanes, bits) = vector.ty().shape().expect("lanes are extracted from a vector");
        let (bytes, lane_type) = (u64::from(lanes) * u64::from(bits / 8), vector.ty().lane());
        unit.position_at_start(first.block().entry());
        let copy = unit.allocate(bytes, 64);
        unit.position_before(first_user);
        unit.simple("llvm.lifetime.start", &[copy]);
        let store = unit.store(copy, vector);
        store.set_alignment(1);
        for (extract, user) in extracts {
            unit.position_before(user);
            let load = unit.load(lane_type, unit.offset(lane_type, copy, extract.operand(1)));
            // Else the value would be forwarded from the store, as the extraction that it was.
            load.set_volatile(true);
            extract.replace_uses(load);
            extract.delete();
        }
        // Marking its end lets other copies share the place.
        unit.position_before(last_user);
        unit.simple("llvm.lifetime.end", &[copy]);
    }
}
