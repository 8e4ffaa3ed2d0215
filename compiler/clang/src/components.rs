//! Makes an access to some components of a vector touch only those.
//!
//! Clang writes `p->x = 1` as a load of the whole vector, an insertion and a store of the whole
//! vector, which would undo what another work-item stores to `p->y` meanwhile. This runs before
//! any of LLVM's passes, since afterwards that sequence looks like a deliberate store of a whole
//! vector. Private memory is left alone: nobody else sees it, and whole vectors stay in registers.

use ferrocl_idioms::{displaced, lane_runs};
use ferrocl_ir::Access;
use ferrocl_llvm::{Builder, Shape, Ty, Unit, Val};
use llvm_sys::LLVMOpcode::*;

/// A load or store of a whole vector in memory that other work-items may reach.
struct Whole {
    address: Val,
    access: Access,
    element: Ty,
    element_bytes: u64,
    lanes: u16,
}

impl Whole {
    fn of(unit: Unit, instruction: Val) -> Option<Self> {
        let (ty, address) = match instruction.opcode()? {
            LLVMLoad => (instruction.ty(), instruction.operand(0)),
            LLVMStore => (instruction.operand(0).ty(), instruction.operand(1)),
            _ => return None,
        };
        let Shape::Vector(element, lanes) = ty.shape() else { return None };
        let is_shared = address.ty().address_space()? != 0;
        let access = Access { align: instruction.alignment(), volatile: instruction.is_volatile() };
        let (element_bytes, lanes) = (unit.size(element), lanes.try_into().ok()?);
        (is_shared && element.shape() != Shape::Integer(1) && !instruction.is_atomic())
            .then_some(Self { address, access, element, element_bytes, lanes })
    }

    /// Builds a load or store that starts at the component with this index.
    fn access_from(&self, builder: &Builder, index: Val, make: impl FnOnce(Val) -> Val) -> Val {
        let offset = index.bits().unwrap_or(1).wrapping_mul(self.element_bytes);
        let is_truth = index.ty().shape() == Shape::Integer(1);
        let index =
            if is_truth { builder.cast(LLVMZExt, index, builder.integer_type(32)) } else { index };
        let instruction = make(builder.offset(self.element, self.address, index));
        instruction.set_alignment(displaced(self.access, offset).align);
        instruction.set_volatile(self.access.volatile);
        instruction
    }
}

/// One wide load usually serves several components, so loads are narrowed only in some cases:
///
/// - If they are volatile, or their function stores components. A wide load would have to wait for
///   a narrow store before it.
/// - In a program that is kept as it is written, if the index is not constant. The checks work out
///   for themselves which components of any other load are used.
pub fn narrow(unit: Unit, is_as_written: bool) {
    let (builder, mut replaced) = (Builder::new(unit), Vec::new());
    for function in unit.functions() {
        let code: Vec<Val> = function.blocks().flat_map(|block| block.instructions()).collect();
        let earlier = replaced.len();
        replaced.extend(
            (1..code.len()).filter_map(|at| narrow_store(&builder, &code[..=at])).flatten(),
        );
        let stores_components = replaced.len() > earlier;
        for pair in code.windows(2).filter(|pair| pair[0].opcode() == Some(LLVMLoad)) {
            let is_wanted = match is_as_written {
                true => {
                    pair[1].opcode() == Some(LLVMExtractElement)
                        && !pair[1].operand(1).is_constant()
                }
                false => stores_components || pair[0].is_volatile(),
            };
            if is_wanted {
                replaced.extend(narrow_load(&builder, pair[0], pair[1]).into_iter().flatten());
            }
        }
    }
    unit.delete(replaced);
}

fn is_only_user(user: Val, value: Val) -> bool {
    value.users().eq([user])
}

fn lane_index(builder: &Builder, lane: u16) -> Val {
    builder.integer_type(32).integer(lane.into())
}

/// Narrows the last instruction of some code, and gives the instructions that are to be deleted.
fn narrow_store(builder: &Builder, code: &[Val]) -> Option<[Val; 3]> {
    let (&store, before) = code.split_last().filter(|last| last.0.opcode() == Some(LLVMStore))?;
    let (whole, merged) = (Whole::of(**builder, store)?, store.operand(0));
    let moves_lanes = |it: Val| matches!(it.opcode(), Some(LLVMInsertElement | LLVMShuffleVector));
    let &load = before.iter().rfind(|&&it| !moves_lanes(it))?;
    let is_update = load.opcode() == Some(LLVMLoad)
        && (load.operand(0), load.ty()) == (whole.address, merged.ty())
        && moves_lanes(merged)
        && merged.operand(0) == load;
    if !is_update || !is_only_user(merged, load) || !is_only_user(store, merged) {
        return None;
    }
    builder.position_before(store);
    let new = merged.operand(1);
    let write = |index, part| whole.access_from(builder, index, |to| builder.store(to, part));
    if merged.opcode() == Some(LLVMInsertElement) {
        write(merged.operand(2), new);
        return Some([store, merged, load]);
    }
    let mask: Vec<u16> = merged.mask().collect::<Option<_>>()?;
    if (0..).zip(&mask).any(|(lane, &source)| source != lane && source < whole.lanes) {
        return None;
    }
    for run in lane_runs(whole.lanes, |lane| mask[usize::from(lane)] != lane) {
        let source = |lane: u16| mask[usize::from(lane)] - whole.lanes;
        let part = match run.len() {
            1 => builder.extract(new, source(run.start)),
            _ => builder.shuffle(new, new, run.clone().map(source)),
        };
        write(lane_index(builder, run.start), part);
    }
    Some([store, merged, load])
}

/// Narrows a load to what the next instruction picks from it, and gives the two to be deleted.
fn narrow_load(builder: &Builder, load: Val, user: Val) -> Option<[Val; 2]> {
    let whole = Whole::of(**builder, load).filter(|_| is_only_user(user, load))?;
    builder.position_before(user);
    let read = |index, ty| whole.access_from(builder, index, |from| builder.load(ty, from));
    let part = match user.opcode()? {
        LLVMExtractElement => read(user.operand(1), whole.element),
        LLVMShuffleVector if user.operand(0) == load => {
            let mask: Vec<u16> = user.mask().collect::<Option<_>>()?;
            let (&first, &last) = (mask.iter().min()?, mask.iter().max()?);
            // A `float3` is read as four lanes less one, which is no access to components.
            if last >= whole.lanes || !(1..whole.lanes / 2).contains(&(last - first)) {
                return None;
            }
            let run = read(lane_index(builder, first), whole.element.lanes(last - first + 1));
            builder.shuffle(run, run, mask.iter().map(|lane| lane - first))
        }
        _ => return None,
    };
    user.replace_uses(part);
    Some([user, load])
}
