//! Takes vectors apart by way of memory.
//!
//! Moving one lane to a scalar register costs two or three operations on the CPU's one shuffle
//! port. Where most lanes are wanted, a load for each is cheaper: from where the vector was loaded
//! if that still holds it, and otherwise from a copy.

use ferrocl_llvm::{Builder, Val};
use llvm_sys::LLVMOpcode::*;
use rustc_hash::{FxHashMap, FxHashSet};

/// With fewer lanes to read, the wait for the store does not pay.
const LEAST_LANES: usize = 6;

/// The extractions from one vector in one block.
#[derive(Default)]
struct Group {
    /// Each with its first user, in the order of those. A lane is read there, since all of them at
    /// once would not fit the registers.
    extracts: Vec<(Val, Val)>,
    /// The load that the vector is, or is an extension of, if nothing has been written since.
    source: Option<Val>,
}

pub fn read_from_memory(llvm: &Builder) {
    let mut groups = groups(llvm);
    groups.retain(|group| group.extracts.len() >= LEAST_LANES);
    for Group { extracts, source } in &groups {
        match *source {
            Some(load) => read_lanes(llvm, load.operand(0), load, extracts),
            None => read_from_copy(llvm, extracts),
        }
    }
    llvm.delete(groups.iter().flat_map(|group| &group.extracts).map(|pair| pair.0));
}

fn groups(llvm: &Builder) -> Vec<Group> {
    let is_extract = |value: &Val| {
        value.instruction_opcode() == Some(LLVMExtractElement)
            && value.operand(1).is_constant()
            && matches!(value.operand(0).ty().vector_shape(), Some((_, 8 | 16 | 32 | 64)))
    };
    let mut groups: Vec<Group> = Vec::new();
    let (mut numbers, mut seen) = (FxHashMap::default(), FxHashSet::default());
    let mut intact = FxHashSet::default();
    for user in
        llvm.instructions().into_iter().filter(|user| user.instruction_opcode() != Some(LLVMPHI))
    {
        for extract in user.operands().filter(is_extract) {
            if extract.block() == user.block() && seen.insert(extract) {
                let vector = extract.operand(0);
                let number = *numbers.entry((vector, user.block())).or_insert(groups.len());
                groups.resize_with(groups.len().max(number + 1), Group::default);
                groups[number].extracts.push((extract, user));
                let is_extended = matches!(vector.instruction_opcode(), Some(LLVMZExt | LLVMSExt));
                let source = if is_extended { vector.operand(0) } else { vector };
                let has_bytes = matches!(source.ty().vector_shape(), Some((_, 8 | 16 | 32 | 64)));
                groups[number].source = (has_bytes && intact.contains(&source)).then_some(source);
            }
        }
        match user.instruction_opcode() {
            Some(LLVMLoad) if !user.is_volatile() => _ = intact.insert(user),
            Some(LLVMStore | LLVMCall | LLVMAtomicRMW | LLVMAtomicCmpXchg | LLVMFence)
            | Some(LLVMBr | LLVMSwitch | LLVMRet | LLVMUnreachable) => intact.clear(),
            _ => {}
        }
    }
    groups
}

fn read_from_copy(llvm: &Builder, extracts: &[(Val, Val)]) {
    let ((first, first_user), (_, last_user)) = (extracts[0], extracts[extracts.len() - 1]);
    let vector = first.operand(0);
    let (lanes, bits) = vector.ty().vector_shape().expect("lanes are extracted from a vector");
    llvm.position_at_start(first.block().entry());
    let copy = llvm.allocate(u64::from(lanes) * u64::from(bits / 8), 64);
    llvm.position_before(first_user);
    llvm.effect("llvm.lifetime.start", &[copy]);
    llvm.store(copy, vector).set_alignment(1);
    read_lanes(llvm, copy, vector, extracts);
    // Marking its end lets other copies share the place.
    llvm.position_before(last_user);
    llvm.effect("llvm.lifetime.end", &[copy]);
}

/// Replaces extractions by loads from an address that holds `stored`: their vector, or what that
/// is an extension of.
fn read_lanes(llvm: &Builder, address: Val, stored: Val, extracts: &[(Val, Val)]) {
    let lane_type = stored.ty().lane();
    for &(extract, user) in extracts {
        llvm.position_before(user);
        let load = llvm.load(lane_type, llvm.offset(lane_type, address, extract.operand(1)));
        load.set_alignment(1);
        // Else the value would be forwarded from the vector, as the extraction that it was.
        load.set_volatile(true);
        let vector = extract.operand(0);
        let extension = vector.instruction_opcode().filter(|_| vector != stored);
        extract.replace_uses(extension.map_or(load, |it| llvm.cast(it, load, extract.ty())));
    }
}
